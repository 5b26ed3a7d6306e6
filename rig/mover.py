"""The moves that primitives are made of, on any backend: checks, travel, closing the fingers and reading them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from . import primitives as p
from .backend import Backend, Placed
from .clearance import closing_limits
from .guards import ContactGuard
from .kinematics import fingertips, hand_pose
from .motions import ArmMove, FingerMove, Motion, Wait
from .planner import Planner, Refused, Station
from .readings import Reading
from .streams import FINGERS, Status, opposed

SETTLING = 0.3  # s for contents, a grip or a struck object to come to rest
_OPEN = np.zeros(FINGERS)
_OPEN_ENOUGH = 0.05


class _Collision(Exception):
    pass


@dataclass(frozen=True)
class Grip:
    """An object in the hand, with the station that it was taken at."""

    station: Station
    targets: np.ndarray  # (4,) rad commanded
    pressing: np.ndarray  # (4,) bool
    lifted: bool = False


class Mover:
    """An episode's state is `placed` and `grip`."""

    def __init__(self, backend: Backend) -> None:
        self.backend, self.robot = backend, backend.robot
        self.planner = Planner(backend.robot)
        self.placed = Placed(None)
        self.grip: Grip | None = None
        self._commanded = False
        self.reading = Reading()  # of the latest primitive, kept even when a fault cuts it short

    def pose(self, status: Status) -> np.ndarray:
        """(4, 4) pose of the hand. One that a person moves is its own frame of reference."""
        return hand_pose(self.planner.table, status.joints) if self.backend.has_arm else np.eye(4)

    def station(self, side: str, place: p.Tap | p.Slide | p.Grasp) -> Station:
        self.check_place(place)
        if not p.LEAST_CLEARANCE <= place.clearance <= p.MOST_CLEARANCE:
            raise Refused(f"clearance must be {p.LEAST_CLEARANCE} to {p.MOST_CLEARANCE} m")
        return Station(side, place.x, place.y, place.z).backed_off(place.clearance)

    def check_place(self, place: p.Tap | p.Slide | p.Grasp | p.Probe) -> None:
        stage = self.robot.stage
        if self.grip:
            raise Refused("the hand is full; release the object first")
        if max(abs(place.x), abs(place.y)) > stage.reach or not 0 <= place.z <= stage.largest_object_height:
            raise Refused(
                f"outside the workspace: x and y within {stage.reach} m of the base's axis, "
                f"z from 0 to {stage.largest_object_height} m above it"
            )

    def need_arm(self, primitive: p.Primitive) -> None:
        if not self.backend.has_arm:
            raise Refused(f"a {primitive.name} needs an arm")

    def travel(self, goal: Station) -> np.ndarray:
        joints = self.backend.status().joints
        if not self.backend.has_arm:
            return joints[None]
        return self.planner.travel(joints, self.planner.station_of(joints), goal)

    def go(self, travel: np.ndarray) -> None:
        if max(self.backend.status().finger_angles.tolist()) > _OPEN_ENOUGH:
            self.open_fingers()
        if len(travel) > 1:
            self.run(ArmMove(travel))

    def limits(self, pose: np.ndarray) -> np.ndarray:
        travel = self.robot.hand.finger_travel
        if not self.backend.has_arm:
            return np.full(FINGERS, travel)
        return closing_limits(self.planner.fingers, pose, self.planner.base, travel)

    def contact_guard(self, targets: np.ndarray) -> ContactGuard:
        return ContactGuard(self.robot.servos, self.backend.status(), targets, self.robot.motion.tap_speed)

    def close_fingers(self, limits: np.ndarray | None = None) -> np.ndarray:
        """Close to contact and rest there; the angles (4,) are read once the fingers have unbent."""
        targets = self.limits(self.pose(self.backend.status())) if limits is None else limits
        guard = self.contact_guard(targets)
        self.run(FingerMove(targets, self.robot.motion.tap_speed, guard))
        self.run(Wait(self.robot.motion.dwell))
        self.reading.touch_times = guard.touch_times.copy()
        return self.read_fingertips()

    def open_fingers(self) -> None:
        self.run(FingerMove(_OPEN, self.robot.motion.open_speed))

    def read_fingertips(self) -> np.ndarray:
        status, reading = self.backend.status(), self.reading
        points, directions = fingertips(self.planner.fingers, self.pose(status), status.finger_angles)
        contact = reading.contact[:, None]
        reading.points, reading.directions = (
            np.where(contact, points, 0.0),
            np.where(contact, directions, 0.0),
        )
        reading.reached = status
        return status.finger_angles

    def _blocked(self, grip: Grip) -> np.ndarray:
        """(4,) which of the pressing fingers are still kept from their targets."""
        return grip.pressing & (grip.targets - self.backend.status().finger_angles > 0.4 * self.robot.motion.squeeze)

    def still_holding(self) -> bool:
        if self.grip:
            blocked = self._blocked(self.grip)
            if not opposed(blocked):
                self.grip = None
        return self.grip is not None

    def read_grip(self) -> None:
        if self.grip and self.still_holding():
            self.reading.touch_times = np.where(self._blocked(self.grip), self.backend.status().time, np.nan)
            self.read_fingertips()

    def run(self, motion: Motion) -> None:
        if not self.backend.run(motion):
            raise _Collision
        self._commanded = True

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Start a new reading, which takes note of a refusal or a collision."""
        self.reading = Reading()
        try:
            yield
        except Refused as refusal:
            self.reading.refusal = str(refusal)
        except _Collision:
            self.reading.collision = True

    @contextmanager
    def recorded(self, *, sustained: bool = False) -> Iterator[None]:
        self.reading.sustained = sustained
        self.backend.start_recording()
        try:
            yield
        finally:
            self.reading.recording = self.backend.stop_recording()
