"""Policies that choose by chance, to measure others against."""

from dataclasses import dataclass, field

from ..assets.loading import HAND_HEIGHTS
from ..assets.robot import Robot, load_robot
from ..envs.moves import STOP, Explorer
from ..envs.survey import LEVELS
from ..rig.primitives import SAFE_CLEARANCE, Tap
from .base import Script, ScriptedPolicy

_WIDEST_SHIFT = 0.06  # m; enough for a finger to reach the axis


@dataclass
class RandomPolicy(ScriptedPolicy):
    """Taps from the left or the back at any height and shift, about as many as the heuristic makes."""

    robot: Robot = field(default_factory=load_robot)
    taps: int = 72
    clearance: float = SAFE_CLEARANCE

    def script(self) -> Script:
        offset = self.robot.hand.joint[1]
        for _ in range(self.taps):
            z, shift = self.rng.uniform((LEVELS[0] + offset, -_WIDEST_SHIFT), (HAND_HEIGHTS[1] - offset, _WIDEST_SHIFT))
            side, x, y = ("left", shift, 0.0) if self.rng.random() < 0.5 else ("back", 0.0, shift)
            if (yield Tap(side, z, x, y, self.clearance))["collision"][0]:
                return


@dataclass
class RandomMoves(ScriptedPolicy):
    """The learner's own moves, drawn evenly. What a trained policy gains on this, it has learnt."""

    robot: Robot = field(default_factory=load_robot)
    clearance: float = SAFE_CLEARANCE

    def script(self) -> Script:
        explorer = Explorer(self.robot, self.clearance)
        while True:
            explorer.see((yield explorer.make(int(self.rng.integers(STOP)))))
