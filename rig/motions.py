"""The three motions that a backend carries out. Primitives are planned into these."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .guards import ArmGuard, ContactGuard

if TYPE_CHECKING:
    from scipy.interpolate import CubicSpline

ARM_INTERVAL = 0.02  # s between the rows of an arm move
FINGER_SETTLING = 0.12  # s that a servo needs to catch up with the end of its command


@dataclass(frozen=True, eq=False)
class ArmMove:
    """A timed path from rest to rest, already checked against the limits. A `guard` may end it early."""

    joints: np.ndarray  # (n, 7) rad, one row each ARM_INTERVAL, starting where the arm is
    guard: ArmGuard | None = None

    @property
    def duration(self) -> float:
        return (len(self.joints) - 1) * ARM_INTERVAL

    @cached_property
    def spline(self) -> "CubicSpline":
        """Joints at any time from 0 to `duration`; `spline(t, 1)` gives their speeds."""
        from scipy.interpolate import CubicSpline

        return CubicSpline(np.arange(len(self.joints)) * ARM_INTERVAL, self.joints, bc_type="clamped")


@dataclass(frozen=True, eq=False)
class FingerMove:
    """Each finger runs to its target at a constant `speed`, and the move lasts `duration(angles)`.

    With a `guard`, the backend gives it every servo reading. A finger that it reports is at once commanded
    to the angle just read, and the move ends early when each finger has touched or has had its time.
    """

    targets: np.ndarray  # (4,) rad
    speed: float  # rad/s
    guard: ContactGuard | None = None

    def ramp_seconds(self, angles: np.ndarray) -> np.ndarray:
        """(4,) time to send with each servo's command, from these angles."""
        return np.abs(self.targets - angles) / self.speed

    def duration(self, angles: np.ndarray) -> float:
        return max(self.ramp_seconds(angles).tolist()) + FINGER_SETTLING


@dataclass(frozen=True)
class Wait:
    """Hold still. A `cue` such as "tap" or "pour:100ml" is for a person to carry out meanwhile.

    With `confirm`, the wait lasts until that person says that it is done.
    """

    duration: float
    cue: str | None = None
    confirm: bool = False


Motion = ArmMove | FingerMove | Wait
