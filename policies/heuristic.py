"""The SonicSense paper's exploration policy (Liu and Chen, Supplement B), from observations alone."""

from collections.abc import Generator
from dataclasses import dataclass, field

import numpy as np

from ..assets.robot import Robot, load_robot
from ..rig.controller import PROBE_FINGER
from ..rig.grasping import closer_clearance
from ..rig.primitives import SAFE_CLEARANCE, Primitive, Probe, Tap
from .base import Observation, Script, ScriptedPolicy

TOP_TAP_RADIUS = 0.02  # m; a narrower top is not tapped from above
TALL = 0.20  # m; taller objects are swept from the higher start
MOST_CONTACTS = 300
_TALLEST = 0.30
_SIDE_TAP_HEIGHTS = (0.08, 0.21)
_COARSE_PROBE_STEP, _FINE_PROBE_STEP = 0.05, 0.008
_LOWEST_PROBE = 0.015
_TOP_PALM_GAP = 0.025  # above the probed height, as the highest point may lie off the probe's line
_TOP_TAPS = 13
_LEVELS = {False: 22, True: 26}  # heights touched in a sweep, on the lower and on the higher scale
_PALM_MARGIN = 0.015
_USEFUL_STEP = 0.018  # what allows less than this is wide enough to be reached from where the palm is


@dataclass
class HeuristicPolicy(ScriptedPolicy):
    """Two side taps, edge probing for height and radius, then sweeps over the top, the left and the back.

    `clearance` must keep the palm off the object; raise it for one that is more than 14 cm across.
    """

    robot: Robot = field(default_factory=load_robot)
    clearance: float = SAFE_CLEARANCE

    def script(self) -> Script:
        self._points = np.zeros((0, 3))
        for height in _SIDE_TAP_HEIGHTS:
            yield from self._do(Tap("left", height, clearance=self.clearance))
        self.height, self.radius = yield from self._probe_edge(float(self._points[:, 2].max(initial=0)))
        if self.radius > TOP_TAP_RADIUS:
            yield from self._sweep_top()
        for side in ("left", "back"):
            yield from self._sweep_side(side)

    def _do(self, primitive: Primitive) -> Generator[Primitive, Observation, np.ndarray]:
        """Carry out one primitive, unless enough has been found, and give its contacts (k, 3) in the stage frame."""
        if len(self._points) > MOST_CONTACTS - 4:
            return np.zeros((0, 3))
        observation = yield primitive
        touched = observation["contact"].astype(bool)
        if isinstance(primitive, Probe):
            touched &= np.arange(4) == PROBE_FINGER
        points = observation["contact_points"][touched] - (*self.robot.stage.centre, self.robot.stage.height)
        self._points = np.concatenate((self._points, points))
        return points

    def _probe_edge(self, rough_height: float) -> Generator[Primitive, Observation, tuple[float, float]]:
        """Lower the probe until it meets the object, then close in on the highest edge.

        The side taps miss anything slender, so their height is only a floor, and the probe starts above all.
        """
        tip = self.robot.hand.tip_radius
        clear, touched, edge = _TALLEST + tip, max(rough_height - tip, _LOWEST_PROBE), None
        while clear - touched > _FINE_PROBE_STEP:
            height = max(clear - _COARSE_PROBE_STEP, (clear + touched) / 2)
            points = yield from self._do(Probe(height))
            if len(points):
                touched, edge = height, points[0]
            else:
                clear = height
        if edge is None:
            points = yield from self._do(Probe(touched))
            edge = points[0] if len(points) else np.zeros(3)
        return (clear + touched) / 2 - tip, float(np.hypot(*edge[:2]))

    def _sweep_top(self) -> Script:
        reach = min(self.radius + self.robot.hand.joint[1], self.robot.stage.reach)
        for y in np.linspace(reach, -reach, _TOP_TAPS):
            yield from self._do(Tap("top", self.height, y=y, clearance=_TOP_PALM_GAP))

    def _sweep_side(self, side: str) -> Script:
        """From the top down, then again with the palm nearer wherever the object has proved slender."""
        offset, tall = self.robot.hand.joint[1], self.height > TALL
        lowest = 0.004 + self.robot.hand.tip_radius
        highest = max(self.height - 0.003, lowest + 0.01)
        # Each tap touches two levels. Over a short object the upper fingers find nothing.
        top = highest - offset if highest > lowest + 4 * offset else highest + offset
        heights = np.linspace(min(top, _TALLEST), lowest + offset, _LEVELS[tall])
        clearances = dict.fromkeys(heights.tolist(), self.clearance)
        while clearances:
            found = {}
            for height, clearance in clearances.items():
                found[height] = len((yield from self._do(Tap(side, height, clearance=clearance))))
            nearer = {height: self._nearer(height, clearance) for height, clearance in clearances.items()}
            clearances = {
                height: clearance
                for height, clearance in nearer.items()
                if found[height] < (4 if height + offset < highest else 2)
                and clearance < clearances[height] - _USEFUL_STEP
            }

    def _nearer(self, height: float, clearance: float) -> float:
        points, half_palm = self._points, self.robot.hand.palm[1] / 2
        before_palm = points[np.abs(points[:, 2] - height) < half_palm + _PALM_MARGIN]
        nearest = closer_clearance(clearance, np.hypot(*before_palm[:, :2].T))
        return nearest if height > half_palm + 0.003 else max(nearest, self.robot.stage.radius + 0.003)
