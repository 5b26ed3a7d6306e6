"""What is kept of a solve: enough to rebuild the modes for other material constants and any mount."""

from dataclasses import dataclass

import numpy as np

RIGID = 6
_LEVELS = 127


@dataclass(frozen=True, eq=False)
class Solution:
    """A reduced model of n coordinates.

    The first six translate the object (m) and turn it about `centre` (rad). Then come `mode_count` free
    modes, and last the static shapes that let the footprint be held still, all mass-normalised.
    """

    mode_count: np.ndarray  # ()
    eigenvalues: np.ndarray  # (n - 6,) rad2/s2
    centre: np.ndarray  # (3,) m
    part_materials: np.ndarray  # (parts,) index of each part's material below
    part_masses: np.ndarray  # (parts,) kg
    stiffness: np.ndarray  # (materials, n, n)
    mass: np.ndarray  # (materials, n, n)
    footprint: np.ndarray  # (j, n); the squares of its motion sum to the footprint's mean squared displacement
    points: np.ndarray  # (p, 3) m, on the surface
    normals: np.ndarray  # (p, 3) unit, turned away from the centre
    thickness: np.ndarray  # (p,) m
    point_parts: np.ndarray  # (p,)
    packed_shapes: np.ndarray  # (p, 3, n - 6) int8
    peaks: np.ndarray  # (n - 6,)

    def shapes(self) -> np.ndarray:
        """Displacements (p, 3, n - 6) float32 at `points`."""
        levels = self.packed_shapes.astype(np.float32)
        levels *= np.abs(levels)
        levels *= (self.peaks / _LEVELS**2).astype(np.float32)
        return levels


def pack(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`packed_shapes` and `peaks`. Square roots keep a mode's quiet regions precise in one byte."""
    peaks = np.abs(shapes).max(axis=(0, 1))
    return np.round(_LEVELS * np.sign(shapes) * np.sqrt(np.abs(shapes) / peaks)).astype(np.int8, order="C"), peaks
