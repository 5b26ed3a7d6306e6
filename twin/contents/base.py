"""What all contents share: the motion that they feel, and forces that outlast a segment."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ...assets.contents import Contents
from ...errors import InputError
from ...kernels import fast_kernel, helper
from ...rig.streams import SAMPLE_RATE
from ..drive import Drive
from .loading import Loading, ShapesAlong
from .vectors import Vector, cross, dot, norm, plus, put, row, times
from .vessel import Vessel

TICK = 63  # samples
TICK_SECONDS = TICK / SAMPLE_RATE
GRAVITY = 9.81

# Two lags of 3 ms, which stand for the grip's give and hide the corners of poses joined by straight lines.
_SMOOTHING = 1 - math.exp(-TICK_SECONDS / 0.003)

# The rows of one tick's motion, each a vector in the object's frame: gravity less the acceleration of the
# cavity's middle, angular velocity, and angular acceleration.
PULL, SPIN, SPIN_UP = range(3)


class Segment(NamedTuple):
    """Some ticks of motion, and where their forces go."""

    motion: np.ndarray  # (t, 3, 3)
    resting_motion: np.ndarray  # (3, 3) that of the last disturbance
    points: np.ndarray  # (k, 3) m, from the cavity's axis
    directions: np.ndarray  # (k, 3)
    forces: np.ndarray  # (63 t + overhang, k) N


class ContentsModel(ABC):
    """Contents in a moving object. How the poses are cut into segments changes only rounding."""

    overhang = 1024  # samples by which an event may outlast its tick

    def __init__(
        self, contents: Contents, vessel: Vessel, rng: np.random.Generator, on_wall: int, on_each_end: int
    ) -> None:
        self.contents = contents
        self._vessel, self._rng = vessel, rng
        self._points, self._directions = vessel.patches(on_wall, on_each_end)
        self._carried: np.ndarray | None = None
        self._velocities = np.zeros((4, 3))  # linear and angular, in the world, after each stage of smoothing
        self._resting_motion = np.zeros((3, 3))
        self._resting_motion[PULL, 2] = -GRAVITY
        self._resting = True
        self._loading = Loading(vessel)

    @property
    def mass(self) -> float:
        """kg."""
        return self.contents.mass

    @property
    def at_rest(self) -> bool:
        """Whether the contents will stay silent until the object moves."""
        return self._resting and self._carried is None

    def advance(self, rotations: np.ndarray, positions: np.ndarray) -> Drive | None:
        """The forces over t ticks (63 t samples), or None when there are none.

        `rotations` (t + 1, 3, 3) and `positions` (t + 1, 3) in metres are the object's pose in the world, z up,
        at the edges of the ticks. A jump in pose between two calls is not felt; a jump in speed is.
        """
        rotations, positions = np.array(rotations, float, order="C"), np.array(positions, float, order="C")
        if positions.shape[1:] != (3,) or rotations.shape != (len(positions), 3, 3) or not len(positions):
            raise InputError(
                f"poses have shapes (t + 1, 3, 3) and (t + 1, 3), not {rotations.shape} and {positions.shape}"
            )
        if not np.isfinite(rotations.sum() + positions.sum()):
            raise InputError("the object's poses hold a NaN or an infinity")
        motion = _felt_motion(rotations, positions, self._vessel.middle, self._velocities)
        samples = TICK * len(motion)
        idle = self._resting and _undisturbed(motion, self._resting_motion)
        if idle and self._carried is None:
            return None
        forces = np.zeros((samples + self.overhang, len(self._points)), np.float32)
        if self._carried is not None:
            forces[: self.overhang] = self._carried
        if not idle:
            self._resting = self._step(self._segment(motion, forces))
        self._carried = None if _silent(forces[samples:]) else forces[samples:].copy()
        return None if _silent(forces[:samples]) else Drive(self._points, self._directions, forces[:samples])

    def pour(self, volume_m3: float, seconds: float) -> None:
        """Let more liquid arrive at a steady rate over the next `seconds` of ticks."""
        raise InputError(f"only a liquid can be poured, not {self.contents}; start from water:0ml")

    def load_modes(
        self, frequencies_hz: np.ndarray, decay_rates: np.ndarray, shapes_along: ShapesAlong
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The empty object's modes once filled, upright: frequencies, decay rates, and factors on their shapes.

        `shapes_along(points, directions)` gives mass-normalised shapes, (k, modes). Rigid modes are loaded too.
        """
        density, loss_factor = self._load()
        added = np.zeros(len(frequencies_hz))
        if density > 0 and self.contents.volume > 0:
            added = density * self._loading.added_volumes(self.contents.volume, frequencies_hz, shapes_along)
        scales = 1 / np.sqrt(1 + added)
        frequencies = frequencies_hz * scales
        return frequencies, (decay_rates + np.pi * frequencies * loss_factor * added) * scales**2, scales

    def _segment(self, motion: np.ndarray, forces: np.ndarray) -> Segment:
        return Segment(motion, self._resting_motion, self._points - self._vessel.axis, self._directions, forces)

    def _load(self) -> tuple[float, float]:
        """The density in kg/m3 that moves with the wall, and the loss factor of that motion."""
        return 0.0, 0.0

    @abstractmethod
    def _step(self, segment: Segment) -> bool:
        """Add the forces of the motion, and say whether the contents end at rest."""


@helper
def disturbs(motion: np.ndarray, resting_motion: np.ndarray) -> bool:
    """Whether one tick's motion differs enough from the last disturbance to be one, and take its place."""
    disturbed = _differs(motion, resting_motion)
    if disturbed:
        put(resting_motion, PULL, row(motion, PULL))
    return disturbed


@helper
def _differs(motion: np.ndarray, resting_motion: np.ndarray) -> bool:
    change = norm(plus(row(motion, PULL), row(resting_motion, PULL), -1.0))
    return change + 0.05 * norm(row(motion, SPIN_UP)) > 0.01 * GRAVITY or norm(row(motion, SPIN)) > 0.1


@helper
def acceleration(motion: np.ndarray, offset: Vector, velocity: Vector) -> Vector:
    """Of a free body at `offset` from the cavity's middle, as seen from the moving object."""
    spin = row(motion, SPIN)
    pull = plus(row(motion, PULL), cross(row(motion, SPIN_UP), offset), -1.0)
    return plus(pull, cross(spin, plus(cross(spin, offset), velocity, 2.0)), -1.0)


@fast_kernel
def _undisturbed(motion: np.ndarray, resting_motion: np.ndarray) -> bool:
    for tick in range(len(motion)):  # noqa: SIM110 (Numba takes no generator)
        if _differs(motion[tick], resting_motion):
            return False
    return True


@fast_kernel
def _silent(forces: np.ndarray) -> bool:
    for force in forces.flat:  # noqa: SIM110 (stops at the first force, as NumPy does not)
        if force != 0:
            return False
    return True


@fast_kernel
def _felt_motion(
    rotations: np.ndarray, positions: np.ndarray, middle: np.ndarray, velocities: np.ndarray
) -> np.ndarray:
    """(t, 3, 3) by finite differences, carrying on from `velocities` and updating them."""
    motion = np.zeros((len(positions) - 1, 3, 3))
    for tick in range(len(motion)):
        before, after = rotations[tick].T, rotations[tick + 1].T
        step, turn = plus(row(positions, tick + 1), row(positions, tick), -1.0), (0.0, 0.0, 0.0)
        for axis in range(3):
            step = plus(step, plus(row(after, axis), row(before, axis), -1.0), middle[axis])
            turn = plus(turn, cross(row(before, axis), row(after, axis)), 0.5)
        change = _smooth(velocities, 0, times(step, 1 / TICK_SECONDS))
        pull = plus((0.0, 0.0, -GRAVITY), change, -1 / TICK_SECONDS)
        spin_up = times(_smooth(velocities, 2, times(turn, 1 / TICK_SECONDS)), 1 / TICK_SECONDS)
        spin = row(velocities, 3)
        for axis in range(3):
            for world in range(3):
                motion[tick, PULL, axis] += before[axis, world] * pull[world]
                motion[tick, SPIN, axis] += before[axis, world] * spin[world]
                motion[tick, SPIN_UP, axis] += before[axis, world] * spin_up[world]
    return motion


@helper
def _smooth(stages: np.ndarray, first: int, value: Vector) -> Vector:
    """Feed `value` through two rows of `stages`, and return by how much the second changed."""
    change = value
    for stage in range(first, first + 2):
        change = times(plus(value, row(stages, stage), -1.0), _SMOOTHING)
        value = plus(row(stages, stage), change, 1.0)
        put(stages, stage, value if dot(value, value) > 1e-30 else (0.0, 0.0, 0.0))
    return change
