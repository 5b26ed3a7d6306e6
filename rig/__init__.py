"""What every backend shares: geometry, primitives, planning, safety checks and readings."""
