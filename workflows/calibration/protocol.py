"""What calibration records on a rig: silence, the arm in free motion, taps, and knocks on the held object."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...assets.robot import load_robot
from ...errors import InputError
from ...policies.base import Script, ScriptedPolicy
from ...recordings import Dataset
from ...rig.primitives import Grasp, Listen, Probe, Release, Tap
from ..collect import collect

TAPS, KNOCKS = 24, 20
# rad past contact, about 3 N. A firmer grip damps the object more than its own material does.
LIGHT_GRIP = {"motion": {"squeeze": 0.03}}
_LOWEST, _HIGHEST = 0.035, 0.14  # m above the base, of the places that fingers aim at
_ASIDE = (0.005, -0.006, 0.007, -0.005, 0.006, -0.007)  # m
_GOLDEN = 0.618034


@dataclass
class CalibrationProtocol(ScriptedPolicy):
    """A person knocks last of all, so that the arm never moves once a hand may be near it."""

    taps: int = TAPS
    knocks: int = KNOCKS
    has_arm: bool = True  # without one, the hand is taken to be fixed where a plain `Tap()` would put it

    def script(self) -> Script:
        yield Listen(3.0)
        if self.has_arm and (yield Probe(z=0.32))["collision"][0]:
            return
        highest, offset = _HIGHEST, load_robot().hand.joint[1]
        for number in range(self.taps):
            # The upper and the lower pair of fingers take turns, so that a short object meets both.
            level = _LOWEST + (highest - _LOWEST) * (number * _GOLDEN % 1)
            side, across = ("back", "y") if number < self.taps // 2 else ("left", "x")
            # Off centre, one side lands well before the other, and is heard alone.
            aside = {across: _ASIDE[number // 2 % len(_ASIDE)]}
            height = round(level + offset * (-1) ** number, 4)
            observation = yield Tap(side, height, **aside) if self.has_arm else Tap()
            if observation["collision"][0]:
                return
            if not observation["contact"].any():
                highest = max(0.8 * level, _LOWEST)
        if self.knocks and (yield Grasp(z=0.0 if self.has_arm else Tap().z, lift=False))["holding"][0]:
            for _ in range(self.knocks):
                yield Listen(1.0, "knock")
            yield Release()


def record(rig: Any, folder: Path, source: Any, taps: int, knocks: int) -> Dataset:
    """Run the protocol on the rig, with the object `source` if it is known, into a new data set."""
    from ...hardware_plugin.rig_file import load_rig

    rig = load_rig(rig)
    if not rig.finger_microphones:
        raise InputError("the rig file names no microphones; run `sonictap doctor --calibrate microphones`")
    if knocks:
        print(
            f"sonictap: after {taps} taps the hand grips the object, and the arm then stays still. At each of "
            f"{knocks} cues, knock the object's upper half once, lightly, with the end of a pen.",
            file=sys.stderr,
        )
    return collect(
        folder,
        source,
        policy=CalibrationProtocol(taps, knocks, rig.arm is not None),
        reset_options={"mounted": True},
        backend="hardware",
        rig=rig,
        robot=None if "squeeze" in rig.robot.get("motion", {}) else LIGHT_GRIP,
        max_steps=taps + knocks + 5,
    ).dataset
