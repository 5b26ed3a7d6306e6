"""Carries out primitives on any backend: refuses what is unsafe, plans, moves, and reads the result."""

import numpy as np

from . import primitives as p
from .grasping import let_go, shake_held, take_hold
from .guards import ProbeGuard, SlideGuard
from .motions import ArmMove, FingerMove, Wait
from .mover import SETTLING, Mover
from .planner import Refused, Station
from .readings import Reading
from .streams import FINGERS, opposed

PROBE_FINGER = 2
_PROBE_ROLLS = {"right": -np.pi / 2, "back": 0.0, "left": np.pi / 2}
_PROBE_OVERRUN = 0.02  # m past the place aimed at
_GRIPPING = 1.2  # rad; fingers less closed than this cannot hold anything


class Controller(Mover):
    """The one place where primitives become motions."""

    def perform(self, primitive: p.Primitive) -> Reading:
        with self.attempt():
            match primitive:
                case p.Tap():
                    self._tap(primitive)
                case p.Probe():
                    self._probe(primitive)
                case p.Slide():
                    self._slide(primitive)
                case p.Listen():
                    self._listen(primitive)
                case p.Grasp():
                    take_hold(self, primitive)
                case p.Shake():
                    shake_held(self, primitive)
                case p.Release():
                    let_go(self, primitive)
        return self.reading

    def park(self) -> Reading:
        """Put down what is held, open the fingers and wait above the base, so that the object can be changed."""
        if self.grip:
            self.perform(p.Release())
            if self.grip:
                return self.reading
        with self.attempt():
            closed = self.backend.status().finger_angles > _GRIPPING
            if not self._commanded and self.backend.has_arm and opposed(closed):
                # An earlier run may have ended with an object in the air.
                self.run(Wait(0.02, "The fingers are about to open. Take hold of anything that is in them.", True))
            self.go(self.travel(self.planner.hubs["top"]))
        return self.reading

    def _tap(self, tap: p.Tap) -> None:
        self.go(self.travel(self.station(tap.side, tap)))
        with self.recorded():
            self.close_fingers()
            self.open_fingers()

    def _probe(self, probe: p.Probe) -> None:
        self.need_arm(probe)
        self.check_place(probe)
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
        travel = self.travel(start)
        sweep = self.planner.line(travel[-1], start, end, self.robot.motion.probe_speed)
        self.go(travel)
        extended = np.where(np.arange(FINGERS) == PROBE_FINGER, np.pi / 2 + hand.finger_offset, 0.0)
        self.run(FingerMove(extended, self.robot.motion.tap_speed, self.contact_guard(extended)))
        self.run(Wait(SETTLING))
        with self.recorded():
            guard = ProbeGuard(self.robot.servos, self.backend.status(), PROBE_FINGER)
            self.run(ArmMove(sweep, guard))
            self.run(Wait(SETTLING))
            if guard.touch_time is not None:
                self.reading.touch_times[PROBE_FINGER] = guard.touch_time
            self.read_fingertips()
        self.open_fingers()

    def _slide(self, slide: p.Slide) -> None:
        self.need_arm(slide)
        if not self.placed.mounted:
            raise Refused("a slide would drag a free object along; mount it")
        if not 0.005 <= slide.distance <= p.LONGEST_SLIDE:
            raise Refused(f"a slide is 0.005 to {p.LONGEST_SLIDE} m long")
        motion, start = self.robot.motion, self.station(slide.side, slide)
        along = "y" if slide.side == "top" else "z"
        end = start._replace(**{along: getattr(start, along) + slide.distance})
        travel = self.travel(start)
        stroke = self.planner.line(travel[-1], start, end, motion.slide_speed)
        self.go(travel)
        limits = np.minimum(*(self.limits(self.planner.pose_at(station)) for station in (start, end)))
        angles = self.close_fingers(limits)
        if self.reading.contact.any():
            targets = np.where(self.reading.contact, angles + motion.slide_press, 0)
            self.run(FingerMove(targets, motion.tap_speed))
            with self.recorded(sustained=True):
                self.run(ArmMove(stroke, SlideGuard(targets)))
        self.open_fingers()

    def _listen(self, listen: p.Listen) -> None:
        if not 0 < listen.seconds <= p.LONGEST_LISTEN:
            raise Refused(f"listening lasts up to {p.LONGEST_LISTEN:g} s")
        with self.recorded(sustained=True):
            self.run(Wait(listen.seconds, listen.cue))
        self.read_grip()
