"""An untrained policy that makes whichever move should teach the most, until a perception model is sure."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..assets.robot import Robot, load_robot
from ..envs.knowledge import Confidence
from ..envs.moves import CROSS, STOP, Explorer
from ..envs.survey import CROSSING, LEVELS, Survey, height_information, nearness, spread_information, swept
from ..rig.kinematics import FINGER_SIGNS
from ..rig.primitives import SAFE_CLEARANCE, Tap
from .base import Script, ScriptedPolicy

_CROSS_COST = 1.2  # in taps: its time is shared with those that follow
_FIRM = 0.001  # m by which a finger's path must cut into the likely radius to touch
_TOP_KNOWN = 0.008  # m between the top's bounds before the model is asked
_TAPS_BETWEEN_ASKING = 3


@dataclass
class InformativePolicy(ScriptedPolicy):
    """Stops once the confidence of `model` (by default the shipped one) `about` the object reaches `sure`.

    It asks about "shape", or with sound "material" or "identity". `clearance` must keep the palm off the object.
    """

    robot: Robot = field(default_factory=load_robot)
    about: str = "shape"
    sure: float = 0.95
    model: str | Path | None = None
    clearance: float = SAFE_CLEARANCE

    def __post_init__(self) -> None:
        self._confidence = Confidence(self.about, self.robot, self.model)

    def script(self) -> Script:
        explorer = Explorer(self.robot, self.clearance)
        survey = explorer.survey
        self._confidence.reset()
        while True:
            gains = [expected_information(survey, explorer.tap_for(move)) for move in range(STOP)]
            gains[CROSS] /= _CROSS_COST
            observation = yield explorer.make(int(np.argmax(gains)))
            explorer.see(observation)
            self._confidence.add(observation)
            due = explorer.taps % _TAPS_BETWEEN_ASKING == 0 and survey.high - survey.low < _TOP_KNOWN
            if due and self._confidence() >= self.sure:
                return


def expected_information(survey: Survey, tap: Tap) -> float:
    """The nats that a tap from the left or the back should add, if the object is as wide as it seems."""
    hand, (sides, tiers) = survey.robot.hand, FINGER_SIGNS.T
    levels, aside = tap.z + tiers * hand.joint[1], tap.x + tap.y + sides * hand.joint[0]
    nearest = np.hypot(aside, tap.clearance + hand.palm[2] - hand.joint[2]) - hand.finger_length
    gap = survey.high - survey.low
    present = np.clip((survey.high - levels) / (gap + 1e-9), 0, 1)
    chances = present * (np.interp(levels, LEVELS, survey.radii()) > nearest + _FIRM)
    sweeps = survey.sweeps + swept(levels, aside, back=tap.side == "back")
    after = spread_information(survey.shares(), survey.rings + chances @ nearness(levels), sweeps)
    narrowed = [
        share * height_information(share * gap) + (1 - share) * height_information((1 - share) * gap)
        for share in present[np.abs(aside) < CROSSING].tolist()
    ]
    return after + max(narrowed, default=height_information(gap)) - survey.information()
