"""Fixed routines for shaking, pouring, sliding and being touched.

Each names in `reset_options` how its object must stand, for whoever resets the env, and in
`usual_subject` what it is tried on when no object is named.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ..rig.primitives import SAFE_CLEARANCE, Grasp, Listen, Release, Shake, Slide
from .base import Script, ScriptedPolicy


@dataclass
class ShakeProtocol(ScriptedPolicy):
    """Lift the object, shake it in each of `motions`, and put it down. An open one refuses the turns."""

    motions: Sequence[str] = ("wrist", "horizontal")
    clearance: float = SAFE_CLEARANCE
    reset_options: ClassVar[dict[str, Any]] = {"mounted": False}
    usual_subject: ClassVar[dict[str, str]] = {"contents": "dice:3"}

    def script(self) -> Script:
        observation = yield Grasp(clearance=self.clearance)
        for motion in self.motions:
            if observation["holding"][0]:
                observation = yield Shake(motion)
        if observation["holding"][0]:
            yield Release()


@dataclass
class PourProtocol(ScriptedPolicy):
    """Hold an open container while a person pours `portion` into it, `count` times."""

    portion: str = "100ml"
    count: int = 3
    seconds: float = 13.0
    clearance: float = SAFE_CLEARANCE
    reset_options: ClassVar[dict[str, Any]] = {"mounted": False, "sealed": False}
    usual_subject: ClassVar[dict[str, str]] = {"object": "water-bottle"}

    def script(self) -> Script:
        observation = yield Grasp(clearance=self.clearance)
        for _ in range(self.count):
            if observation["holding"][0]:
                observation = yield Listen(self.seconds, f"pour:{self.portion}")
        if observation["holding"][0]:
            yield Release()


@dataclass
class SlideProtocol(ScriptedPolicy):
    """Slide up the object `count` times from random low places, coming nearer while nothing is in reach."""

    count: int = 4
    clearance: float = SAFE_CLEARANCE
    distance: float = 0.04
    reset_options: ClassVar[dict[str, Any]] = {}

    def script(self) -> Script:
        clearance, done = self.clearance, 0
        while done < self.count and clearance > 0.04:
            height = self.rng.uniform(0.058, 0.064)
            observation = yield Slide("left", height, clearance=clearance, distance=self.distance)
            if observation["collision"][0]:
                return
            if observation["contact"].any():
                done += 1
            else:
                clearance -= 0.016


@dataclass
class TouchProtocol(ScriptedPolicy):
    """Listen while a person makes each gesture. It needs microphones on the object: `pickup="object"`."""

    gestures: Sequence[str] = ("stroke", "tickle", "tap", "slap")
    seconds: float = 4.5
    env_options: ClassVar[dict[str, Any]] = {"pickup": "object"}  # for the twin
    usual_subject: ClassVar[dict[str, str]] = {"object": "touch-shell"}
    reset_options: ClassVar[dict[str, Any]] = {}

    def script(self) -> Script:
        for gesture in self.gestures:
            yield Listen(self.seconds, gesture)
