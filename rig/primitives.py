"""What one step of the env can be.

Places are metres in the stage frame: its origin is the centre of the top of the base, and its axes are the
arm's, with x forwards, y to the left and z up.
"""

import math
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, ClassVar

from ..errors import InputError, unknown_name

SIDES = ("top", "left", "back")
PROBE_SIDES = ("right", "back", "left")
SHAKES = ("wrist", "horizontal", "rotate-90", "rotate-180", "rotate-180-horizontal", "upward")
SAFE_CLEARANCE = 0.078  # keeps the palm off any object that fits the hand and stands within 5 mm of the axis
LEAST_CLEARANCE = 0.02
MOST_CLEARANCE = 0.11
LONGEST_SLIDE = 0.1
LONGEST_LISTEN = 60.0
_BY_SIDE: Any = None  # 0.06 m from a side; from the top, with the palm above anything that fits the hand


@dataclass(frozen=True)
class Primitive:
    """Base of all primitives. It checks that numbers are finite and that choices exist."""

    name: ClassVar[str]
    choices: ClassVar[dict[str, tuple[Any, ...]]] = {}

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is _BY_SIDE and field.name == "z":
                value = 0.25 if getattr(self, "side", None) == "top" else 0.06
            if field.type is float:
                if not (type(value) is float or isinstance(value, Real)) or not math.isfinite(value):
                    raise InputError(f"{self.name}: {field.name} must be a finite number, not {value!r}")
                object.__setattr__(self, field.name, float(value))
            elif field.name in self.choices and value not in self.choices[field.name]:
                raise unknown_name(f"{self.name} {field.name}", value, map(str, self.choices[field.name]))


@dataclass(frozen=True)
class _FromOneSide(Primitive):
    choices: ClassVar = {"side": SIDES}
    side: str = "left"
    z: float = _BY_SIDE
    x: float = 0.0
    y: float = 0.0
    clearance: float = SAFE_CLEARANCE


@dataclass(frozen=True)
class Tap(_FromOneSide):
    """Face (x, y, z) from one `side`, with the palm `clearance` short of it, and close each finger to contact."""

    name = "tap"


@dataclass(frozen=True)
class Probe(Primitive):
    """Point the third finger down and move its pad level, from one side through (x, y, z), until it touches.

    The palm passes over the object 7 cm above the pad, so probe from the top downwards.
    """

    name = "probe"
    choices: ClassVar = {"side": PROBE_SIDES}
    z: float = 0.3
    x: float = 0.0
    y: float = 0.0
    side: str = "right"


@dataclass(frozen=True)
class Grasp(Primitive):
    """Feel for the object from the left, move in as far as is safe, squeeze it and, with `lift`, raise it."""

    name = "grasp"
    choices: ClassVar = {"lift": (True, False)}
    z: float = 0.06
    x: float = 0.0
    y: float = 0.0
    clearance: float = SAFE_CLEARANCE
    lift: bool = True


@dataclass(frozen=True)
class Shake(Primitive):
    """Move a lifted object. Only "horizontal" and "upward" keep it upright."""

    name = "shake"
    choices: ClassVar = {"motion": SHAKES}
    motion: str = "wrist"


@dataclass(frozen=True)
class Release(Primitive):
    """Let go. Without `put_down`, a lifted object would fall, so that is refused."""

    name = "release"
    choices: ClassVar = {"put_down": (True, False)}
    put_down: bool = True


@dataclass(frozen=True)
class Slide(_FromOneSide):
    """Close the fingers as in a tap, press lightly, and draw them `distance` upwards (from the top: leftwards)."""

    name = "slide"
    distance: float = 0.03


@dataclass(frozen=True)
class Listen(Primitive):
    """Hold still and record. A person, real or simulated, acts on the `cue`: a gesture, or "pour:100ml"."""

    name = "listen"
    seconds: float = 1.0
    cue: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.cue, str | None):
            raise InputError(f'listen: a cue is text such as "tap" or "pour:100ml", not {self.cue!r}')


@dataclass(frozen=True)
class Done(Primitive):
    """End the episode."""

    name = "done"


PRIMITIVES: dict[str, type[Primitive]] = {
    kind.name: kind for kind in (Tap, Probe, Grasp, Shake, Release, Slide, Listen, Done)
}
