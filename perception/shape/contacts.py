"""What the hand has learnt of a shape: where it touched, and the space that its fingers swept freely."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from ...assets.circles import enclosing_circle
from ...assets.robot import Robot, RobotSource, load_robot
from ...errors import InputError
from ...rig.controller import PROBE_FINGER
from ...rig.kinematics import FINGER_SIGNS, finger_table
from ...rig.streams import FINGERS
from .clouds import even_subset

MOST_CONTACTS = 400_000
LARGEST_SPAN = 0.5  # m between contacts; more means another unit, or several objects

# The observations that tell of shape, and what stands in when a step lacks one.
STEP_DEFAULTS = {
    "contact": np.zeros(FINGERS),
    "contact_points": np.zeros((FINGERS, 3)),
    "contact_directions": np.zeros((FINGERS, 3)),
    "finger_angles": np.full(FINGERS, np.nan),
    "hand_pose": np.full(7, np.nan),
    "holding": np.zeros(1),
    "collision": np.zeros(1),
    "refused": np.zeros(1),
}
Steps = dict[str, np.ndarray]  # each of STEP_DEFAULTS, with a first axis of steps

_SAME_PAD = 0.003  # m within which a contact agrees with the hand's pose and angles
_OPEN = 0.1  # rad
_SWEEP_SHARES = np.linspace(0, 1, 20)
_LAST_ARC, _LAST_LINE = 1.5, 0.15  # rad and m of a finger's way that can be near an object
_CELL_HEIGHT, _CELL_TURNS = 0.008, 20
_LOWEST_TOUCH = 0.014  # m above the base: the lowest that a fingertip can tap
_STEPS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Contacts:
    """Evidence about one upright object that stood still. Places are metres in the frame of the input."""

    points: np.ndarray  # (n, 3) centres of the pads
    directions: np.ndarray  # (n, 3) that the pads faced; zero where unknown
    links: np.ndarray  # (n, k, 3) centres of the spheres along each touching finger; NaN where unknown
    free: np.ndarray  # (m, 4) centres and radii of spheres known to be empty
    robot: Robot
    on_surface: bool = False  # the points are the very places touched, not the centres of this hand's pads

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def from_points(
        cls,
        points: ArrayLike,
        directions: ArrayLike | None = None,
        *,
        robot: RobotSource = None,
        on_surface: bool = False,
    ) -> "Contacts":
        """Bare `points` (n, 3) in metres, in any frame whose z is up. `directions` (n, 3) point into the object."""
        robot, points = load_robot(robot), _vectors(points, "contact points")
        facing = np.zeros_like(points) if directions is None else _vectors(directions, "directions")
        if len(facing) != len(points):
            raise InputError(f"{len(points)} contact points need as many directions, not {len(facing)}")
        if len(points) and (span := np.ptp(points, axis=0).max()) > LARGEST_SPAN:
            raise InputError(
                f"the contacts span {span:.3g} m, and an object at most {LARGEST_SPAN} m; "
                "give the points of one object, in metres"
            )
        facing = facing / np.maximum(np.linalg.norm(facing, axis=1, keepdims=True), 1e-12)
        links = np.full((len(points), len(finger_table(robot.hand)) - 2, 3), np.nan)
        return cls(points, facing, links, np.zeros((0, 4)), robot, on_surface)

    @classmethod
    def from_observations(cls, observations: Iterable[Mapping[str, Any]], *, robot: RobotSource = None) -> "Contacts":
        """From the env's observations or a stored episode's steps. Give those that touched nothing, too."""
        return cls.from_steps(stack_steps(observations), robot=robot)

    @classmethod
    def from_steps(cls, steps: Steps, *, robot: RobotSource = None) -> "Contacts":
        """From `stack_steps`. Steps in which the hand held the object are left out, as it may have moved."""
        robot = load_robot(robot)
        standing = ~(steps["holding"] + steps["refused"]).any(axis=1)
        steps = {name: values[standing] for name, values in steps.items()}
        touched = steps["contact"] != 0
        bare = cls.from_points(steps["contact_points"][touched], steps["contact_directions"][touched], robot=robot)
        links, free = np.full((*touched.shape, *bare.links.shape[1:]), np.nan), bare.free
        poses, angles = steps["hand_pose"], steps["finger_angles"]
        posed = np.isfinite(angles).all(axis=1) & np.isfinite(poses).all(axis=1) & poses[:, 3:].any(axis=1)
        posed = np.flatnonzero(posed & ~steps["collision"].any(axis=1))
        for start in range(0, len(posed), _STEPS_AT_ONCE):
            rows = posed[start : start + _STEPS_AT_ONCE]
            hand = _Hands(robot, poses[rows], angles[rows])
            # After a slide, the hand is no longer where it made its contacts.
            astray = np.linalg.norm(hand.pads() - steps["contact_points"][rows], axis=-1) > _SAME_PAD
            agrees = ~(astray & touched[rows]).any(axis=1)
            links[rows[agrees]] = hand.spheres()[agrees, :, 1:]
            free = _innermost(np.concatenate([free, hand.swept()[agrees].reshape(-1, 4)]), robot)
        return cls(bare.points, bare.directions, links[touched], free, robot)

    def places(self, most: int) -> int:
        """How many different places were touched, counted up to `most`. Repeated taps of one tell no more."""
        spread = self.points[even_subset(self.points, most)]
        gaps = np.linalg.norm(spread[:, None] - spread, axis=-1)
        return int((~np.tril(gaps < _SAME_PAD, -1).any(axis=1)).sum())

    @cached_property
    def on_stage(self) -> bool:
        """Whether these are places above the robot's base, rather than in a frame of the user's own."""
        stage = self.robot.stage
        x, y, z = (self.points - _stage_origin(self.robot)).T
        inside = (np.hypot(x, y) < stage.largest_object_radius + 0.05) & (z > -0.01)
        return bool((inside & (z < stage.largest_object_height + 0.05)).all())

    @cached_property
    def origin(self) -> np.ndarray:
        """(3,) about where the object stands: the centre of the base or, off the stage, a guess."""
        if self.on_stage:
            return _stage_origin(self.robot)
        return np.append(enclosing_circle(self.points[:, :2])[0], self.points[:, 2].min() - _LOWEST_TOUCH)


def stack_steps(observations: Iterable[Mapping[str, Any]]) -> Steps:
    """The parts of the observations that tell of shape, each as one array."""
    observations = list(observations)
    if not all(isinstance(step, Mapping) for step in observations):
        raise InputError("expected a list of the env's observations; for an array, use Contacts.from_points")
    try:
        return {
            name: np.array([np.reshape(step.get(name, absent), absent.shape) for step in observations], float).reshape(
                -1, *absent.shape
            )
            for name, absent in STEP_DEFAULTS.items()
        }
    except (TypeError, ValueError) as error:
        raise InputError(f"an observation does not have the env's shapes: {error}") from None


class _Hands:
    """The fingers of a hand at `poses` (steps, 7) with `angles` (steps, 4), as spheres."""

    def __init__(self, robot: Robot, poses: np.ndarray, angles: np.ndarray) -> None:
        self.table, self.angles = finger_table(robot.hand), angles
        self.positions, self.rotations = poses[:, :3], Rotation.from_quat(poses[:, 3:]).as_matrix()

    def pads(self) -> np.ndarray:
        """(steps, 4, 3)"""
        return self._place(self.angles[..., None], self.table[0, 3], 0.0)[:, :, 0]

    def spheres(self) -> np.ndarray:
        """(steps, 4, spheres, 3), the fingertip's first."""
        return self._place(self.angles[..., None], self.table[1:, 0], self.table[1:, 1])

    def swept(self) -> np.ndarray:
        """(steps, 4, samples, 4) centres and radii along each finger's way to where it stopped."""
        others = np.delete(self.angles, PROBE_FINGER, axis=1)
        probing = (others.max(axis=1) < _OPEN) & (np.abs(self.angles[:, PROBE_FINGER] - np.pi / 2) < 0.5)
        probing &= self.rotations[:, 2, 2] < -0.9
        along, ahead, radii = np.repeat(self.table[1::2, :3], len(_SWEEP_SHARES), axis=0).T
        shares = np.resize(_SWEEP_SHARES, len(radii))
        arcs = np.minimum(self.angles, _LAST_ARC) * ~probing[:, None]
        centres = self._place(self.angles[..., None] - arcs[..., None] * shares, along, ahead)
        # A probe's finger is held out while the hand advances along its own x.
        headings = self.rotations[probing, None, :, 0]
        centres[probing, PROBE_FINGER] -= _LAST_LINE * shares[:, None] * headings
        return np.concatenate([centres, np.broadcast_to(radii[:, None], (*centres.shape[:-1], 1))], axis=-1)

    def _place(self, angles: np.ndarray, along: Any, ahead: Any) -> np.ndarray:
        joint_x, joint_y, joint_z, _, offset = self.table[0]
        cosine, sine = np.cos(angles - offset), np.sin(angles - offset)
        x = FINGER_SIGNS[:, :1] * (joint_x + along * cosine - ahead * sine)
        y = np.broadcast_to(FINGER_SIGNS[:, 1:] * joint_y, x.shape)
        local = np.stack([x, y, joint_z + along * sine + ahead * cosine], axis=-1)
        return local @ self.rotations.transpose(0, 2, 1)[:, None] + self.positions[:, None, None]


def _innermost(spheres: np.ndarray, robot: Robot) -> np.ndarray:
    """Of the `spheres` (n, 4) in each cell of height and bearing, the one that reaches nearest the base's axis."""
    x, y, z = (spheres[:, :3] - _stage_origin(robot)).T
    gaps = np.sqrt(x * x + y * y) - spheres[:, 3]
    near = np.flatnonzero((gaps < 0.075) & (z > 0) & (z < robot.stage.largest_object_height + 0.02))
    near = near[np.argsort(gaps[near], kind="stable")]
    turns = np.floor(np.arctan2(y[near], x[near]) * _CELL_TURNS / (2 * np.pi)) % _CELL_TURNS
    cells = np.floor((z[near] - spheres[near, 3]) / _CELL_HEIGHT) * _CELL_TURNS + turns
    return spheres[near[np.unique(cells, return_index=True)[1]]]


def _stage_origin(robot: Robot) -> np.ndarray:
    return np.array([*robot.stage.centre, robot.stage.height])


def _vectors(values: ArrayLike, what: str) -> np.ndarray:
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numbers of shape (n, 3): {error}") from None
    array = array if array.size else array.reshape(0, 3)
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"{what} must have the shape (n, 3), not {array.shape}")
    if len(array) > MOST_CONTACTS:
        raise InputError(f"an object has at most {MOST_CONTACTS:,} {what}, not {len(array):,}")
    if not np.isfinite(array).all():
        raise InputError(f"{what} must be finite, and row {np.isfinite(array).all(axis=1).argmin()} is not")
    return array
