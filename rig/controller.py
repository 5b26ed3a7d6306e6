"""Carries out primitives on any backend: refuses what is unsafe, plans, moves, and reads the result."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from . import primitives as p
from .backend import Backend, Placed
from .clearance import closing_limits
from .guards import ContactGuard, ProbeGuard
from .kinematics import fingertips, hand_pose
from .motions import ArmMove, FingerMove, Motion, Wait
from .planner import Planner, Refused, Station
from .readings import Reading
from .shakes import plan_shake, tips_over
from .streams import FINGERS, Status, opposed

PROBE_FINGER = 2
_PROBE_ROLLS = {"right": -np.pi / 2, "back": 0.0, "left": np.pi / 2}
_PROBE_OVERRUN = 0.02  # m past the place aimed at
_OPEN = np.zeros(FINGERS)
_OPEN_ENOUGH = 0.05
_GRIPPING = 1.2  # rad; fingers less closed than this cannot hold anything
_STEP_IN = 0.025  # m; closed fingers have swept this much of the space before the palm
_LEAST_STEP, _FEEL_ABOVE = 0.008, 0.025
_SETTLING = 0.3  # s for contents, a grip or a struck object to come to rest


class _Collision(Exception):
    pass


@dataclass(frozen=True)
class Grip:
    """An object in the hand, with the station that it was taken at."""

    station: Station
    targets: np.ndarray  # (4,) rad commanded
    pressing: np.ndarray  # (4,) bool
    lifted: bool = False


def closer_clearance(clearance: float, contact_radii: np.ndarray) -> float:
    """How near the palm may come next, after a tap at `clearance` that touched at these distances from the aim.

    The corner of a box lies 1.42 times as far out as the middle of its face.
    """
    nearest = 1.42 * float(contact_radii.max(initial=0)) + 0.005
    return min(clearance, max(nearest, clearance - _STEP_IN, p.LEAST_CLEARANCE))


class Controller:
    """The one place where primitives become motions. An episode's state is `placed` and `grip`."""

    def __init__(self, backend: Backend) -> None:
        self.backend, self.robot = backend, backend.robot
        self.planner = Planner(backend.robot)
        self.placed = Placed(None)
        self.grip: Grip | None = None
        self._commanded = False
        self.reading = Reading()  # of the latest primitive, kept even when a fault cuts it short

    def perform(self, primitive: p.Primitive) -> Reading:
        with self._attempt():
            getattr(self, f"_{primitive.name}")(primitive)
        return self.reading

    def park(self) -> Reading:
        """Put down what is held, open the fingers and wait above the base, so that the object can be changed."""
        if self.grip:
            self.perform(p.Release())
            if self.grip:
                return self.reading
        with self._attempt():
            closed = self.backend.status().finger_angles > _GRIPPING
            if not self._commanded and self.backend.has_arm and opposed(closed):
                # An earlier run may have ended with an object in the air.
                self._run(Wait(0.02, "The fingers are about to open. Take hold of anything that is in them.", True))
            self._go(self._travel(self.planner.hubs["top"]))
        return self.reading

    def pose(self, status: Status) -> np.ndarray:
        """(4, 4) pose of the hand. One that a person moves is its own frame of reference."""
        return hand_pose(self.planner.table, status.joints) if self.backend.has_arm else np.eye(4)

    def _tap(self, tap: p.Tap) -> None:
        self._go(self._travel(self._station(tap.side, tap)))
        with self._recorded():
            self._close()
            self._open()

    def _probe(self, probe: p.Probe) -> None:
        self._need_arm(probe)
        self._check_place(probe)
        hand, stage, roll = self.robot.hand, self.robot.stage, _PROBE_ROLLS[probe.side]
        if probe.z < hand.tip_radius + 0.004:
            raise Refused("the finger would hit the base")
        heading = np.array([np.cos(roll), -np.sin(roll)])
        # The hand's axis passes beside the aim, so that the probing finger passes through it.
        aim = np.array([probe.x, probe.y]) + hand.joint[1] * np.array([np.sin(roll), np.cos(roll)])
        height = probe.z + hand.joint[2] + hand.finger_length - hand.palm[2]
        first = -(stage.largest_object_radius + stage.margin) - float(aim @ heading)
        centres = (aim + np.add([[first], [_PROBE_OVERRUN]], hand.joint[0]) * heading).tolist()
        start, end = (Station("top", x, y, height, roll) for x, y in centres)
        travel = self._travel(start)
        sweep = self.planner.line(travel[-1], start, end, self.robot.motion.probe_speed)
        self._go(travel)
        extended = np.where(np.arange(FINGERS) == PROBE_FINGER, np.pi / 2 + hand.finger_offset, 0.0)
        self._run(FingerMove(extended, self.robot.motion.tap_speed, self._contact_guard(extended)))
        self._run(Wait(_SETTLING))
        with self._recorded():
            guard = ProbeGuard(self.robot.servos, self.backend.status(), PROBE_FINGER)
            self._run(ArmMove(sweep, guard))
            self._run(Wait(_SETTLING))
            if guard.touch_time is not None:
                self.reading.touch_times[PROBE_FINGER] = guard.touch_time
            self._read_fingertips()
        self._open()

    def _slide(self, slide: p.Slide) -> None:
        self._need_arm(slide)
        if not self.placed.mounted:
            raise Refused("a slide would drag a free object along; mount it")
        if not 0.005 <= slide.distance <= p.LONGEST_SLIDE:
            raise Refused(f"a slide is 0.005 to {p.LONGEST_SLIDE} m long")
        motion, start = self.robot.motion, self._station(slide.side, slide)
        along = "y" if slide.side == "top" else "z"
        end = start._replace(**{along: getattr(start, along) + slide.distance})
        travel = self._travel(start)
        stroke = self.planner.line(travel[-1], start, end, motion.slide_speed)
        self._go(travel)
        limits = np.minimum(*(self._limits(self.planner.pose_at(station)) for station in (start, end)))
        angles = self._close(limits)
        if self.reading.contact.any():
            self._run(FingerMove(np.where(self.reading.contact, angles + motion.slide_press, 0), motion.tap_speed))
            with self._recorded(sustained=True):
                self._run(ArmMove(stroke))
        self._open()

    def _grasp(self, grasp: p.Grasp) -> None:
        motion = self.robot.motion
        lift = grasp.lift and self.backend.has_arm
        if grasp.lift and self.placed.mounted:
            raise Refused("a mounted object cannot be lifted; reset with mounted=False, or grasp with lift=False")
        station = self._station("left", grasp)
        travel = self._travel(station)
        if lift:
            self._lift_path(travel[-1], station)
        self._go(travel)
        with self._recorded():
            angles = self._close()
            while self.backend.has_arm and (nearer := self._step_in(grasp, station)):
                stayed, station, angles = nearer == station, nearer, self._close()
                if stayed:
                    break
            pressing = self.reading.contact
            if not opposed(pressing):
                self._open()
                return
            targets = np.where(pressing, np.minimum(angles + motion.squeeze, self.robot.hand.finger_travel), 0)
            self._run(FingerMove(targets, motion.tap_speed))
            self._run(Wait(_SETTLING))
            self.grip = Grip(station, targets, pressing, lifted=grasp.lift and not lift)
            if lift and self._still_holding():
                self.grip = Grip(station, targets, pressing, lifted=True)
                self._run(ArmMove(self._lift_path(self.backend.status().joints, station)))
                self._run(Wait(_SETTLING))
            self._still_holding()

    def _step_in(self, grasp: p.Grasp, station: Station) -> Station | None:
        """After a closing at `station`, go as much nearer as is safe, with open fingers; or None, without motion."""
        planner, speed = self.planner, self.robot.motion.approach_speed
        aim, clearance = np.add(planner.origin[:2], (grasp.x, grasp.y)), station.y - grasp.y

        def room() -> float:
            radii = np.linalg.norm(self.reading.points[self.reading.contact, :2] - aim, axis=1)
            return clearance - closer_clearance(clearance, radii)

        step, above = room(), station._replace(z=station.z + _FEEL_ABOVE)
        if step < _LEAST_STEP:
            return None
        try:
            joints = self.backend.status().joints
            rise = planner.line(joints, station, above, speed)
            nearest = planner.line(joints, station, station.backed_off(-step), speed)
            if grasp.lift:
                self._lift_path(nearest[-1], station.backed_off(-step))
        except Refused:
            return None
        # The palm is taller than the fingers' span, and a bowl may overhang the stem that they have felt.
        self._open()
        self._run(ArmMove(rise))
        self._close()
        step = min(step, room())
        goal = station.backed_off(-step) if step >= _LEAST_STEP else station
        self._open()
        self._run(ArmMove(planner.line(self.backend.status().joints, above, station, speed)))
        if goal != station:
            self._run(ArmMove(planner.line(self.backend.status().joints, station, goal, speed)))
        return goal

    def _shake(self, shake: p.Shake) -> None:
        self._need_arm(shake)
        if not (self.grip and self.grip.lifted):
            raise Refused("nothing is lifted; grasp the object first")
        if tips_over(shake.motion) and not self.placed.sealed:
            raise Refused(f"{shake.motion!r} would spill an open object; reset with sealed=True if it has a lid")
        joints, here = self._here()
        if here.z < self.robot.motion.carry_height - 0.01:
            raise Refused("the lift was cut short; release the object and grasp it again")
        paths = plan_shake(self.planner, joints, here, shake.motion)
        if len(paths.before) > 1:
            self._run(ArmMove(paths.before))
            self._run(Wait(_SETTLING))
        with self._recorded(sustained=True):
            self._run(ArmMove(paths.shake))
            self._run(Wait(_SETTLING if shake.motion == "upward" else 0.02))
        if len(paths.after) > 1:
            self._run(ArmMove(paths.after))
        self._read_grip()

    def _release(self, release: p.Release) -> None:
        if not self.grip:
            raise Refused("nothing is held")
        lowering = None
        if self.grip.lifted and self.backend.has_arm:
            if not release.put_down:
                raise Refused("the object would fall; release it with put_down=True")
            joints, here = self._here()
            above = self.grip.station._replace(z=here.z)
            upright = self.planner.line(joints, here, above, self.robot.motion.approach_speed)
            lowering = (
                upright,
                self.planner.line(upright[-1], above, self.grip.station, self.robot.motion.approach_speed),
            )
        with self._recorded():
            for rows in lowering or ():
                if len(rows) > 1:
                    self._run(ArmMove(rows))
            self.grip = None
            self._open()

    def _listen(self, listen: p.Listen) -> None:
        if not 0 < listen.seconds <= p.LONGEST_LISTEN:
            raise Refused(f"listening lasts up to {p.LONGEST_LISTEN:g} s")
        with self._recorded(sustained=True):
            self._run(Wait(listen.seconds, listen.cue))
        self._read_grip()

    def _done(self, done: p.Done) -> None:
        pass

    def _station(self, side: str, place: p.Tap | p.Slide | p.Grasp) -> Station:
        self._check_place(place)
        if not p.LEAST_CLEARANCE <= place.clearance <= p.MOST_CLEARANCE:
            raise Refused(f"clearance must be {p.LEAST_CLEARANCE} to {p.MOST_CLEARANCE} m")
        return Station(side, place.x, place.y, place.z).backed_off(place.clearance)

    def _check_place(self, place: p.Tap | p.Slide | p.Grasp | p.Probe) -> None:
        stage = self.robot.stage
        if self.grip:
            raise Refused("the hand is full; release the object first")
        if max(abs(place.x), abs(place.y)) > stage.reach or not 0 <= place.z <= stage.largest_object_height:
            raise Refused(
                f"outside the workspace: x and y within {stage.reach} m of the base's axis, "
                f"z from 0 to {stage.largest_object_height} m above it"
            )

    def _need_arm(self, primitive: p.Primitive) -> None:
        if not self.backend.has_arm:
            raise Refused(f"a {primitive.name} needs an arm")

    def _here(self) -> tuple[np.ndarray, Station]:
        joints = self.backend.status().joints
        station = self.planner.station_of(joints)
        if station is None:
            raise Refused("the arm has been moved from where it held the object")
        return joints, station

    def _travel(self, goal: Station) -> np.ndarray:
        joints = self.backend.status().joints
        if not self.backend.has_arm:
            return joints[None]
        return self.planner.travel(joints, self.planner.station_of(joints), goal)

    def _lift_path(self, joints: np.ndarray, station: Station) -> np.ndarray:
        motion = self.robot.motion
        return self.planner.line(joints, station, station._replace(z=motion.carry_height), motion.approach_speed)

    def _go(self, travel: np.ndarray) -> None:
        if max(self.backend.status().finger_angles.tolist()) > _OPEN_ENOUGH:
            self._open()
        if len(travel) > 1:
            self._run(ArmMove(travel))

    def _limits(self, pose: np.ndarray) -> np.ndarray:
        travel = self.robot.hand.finger_travel
        if not self.backend.has_arm:
            return np.full(FINGERS, travel)
        return closing_limits(self.planner.fingers, pose, self.planner.base, travel)

    def _contact_guard(self, targets: np.ndarray) -> ContactGuard:
        return ContactGuard(self.robot.servos, self.backend.status(), targets, self.robot.motion.tap_speed)

    def _close(self, limits: np.ndarray | None = None) -> np.ndarray:
        """Close to contact and rest there; the angles (4,) are read once the fingers have unbent."""
        targets = self._limits(self.pose(self.backend.status())) if limits is None else limits
        guard = self._contact_guard(targets)
        self._run(FingerMove(targets, self.robot.motion.tap_speed, guard))
        self._run(Wait(self.robot.motion.dwell))
        self.reading.touch_times = guard.touch_times.copy()
        return self._read_fingertips()

    def _open(self) -> None:
        self._run(FingerMove(_OPEN, self.robot.motion.open_speed))

    def _read_fingertips(self) -> np.ndarray:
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

    def _still_holding(self) -> bool:
        if self.grip:
            blocked = self._blocked(self.grip)
            if not opposed(blocked):
                self.grip = None
        return self.grip is not None

    def _read_grip(self) -> None:
        if self.grip and self._still_holding():
            self.reading.touch_times = np.where(self._blocked(self.grip), self.backend.status().time, np.nan)
            self._read_fingertips()

    def _run(self, motion: Motion) -> None:
        if not self.backend.run(motion):
            raise _Collision
        self._commanded = True

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """Start a new reading, which takes note of a refusal or a collision."""
        self.reading = Reading()
        try:
            yield
        except Refused as refusal:
            self.reading.refusal = str(refusal)
        except _Collision:
            self.reading.collision = True

    @contextmanager
    def _recorded(self, *, sustained: bool = False) -> Iterator[None]:
        self.reading.sustained = sustained
        self.backend.start_recording()
        try:
            yield
        finally:
            self.reading.recording = self.backend.stop_recording()
