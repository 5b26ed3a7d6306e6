"""What can be made to go wrong with the emulated rig. Faults of one servo or card strike finger 1's."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...rig.streams import SAMPLE_RATE
from .panda import Reflex

if TYPE_CHECKING:
    from .server import RigServer

Fault = Callable[["RigServer"], object]


def _wire(name: str, count: float) -> Fault:
    return lambda rig: setattr(rig.servos.faults, name, count)


def _servo(name: str, value: Any) -> Fault:
    return lambda rig: setattr(rig.servos.servos[1], name, value)


def _card(name: str, value: float) -> Fault:
    def spoil(rig: "RigServer") -> None:
        by_card = getattr(rig.cards, name)
        by_card[1 % len(by_card)] = value

    return spoil


def _arm(name: str, value: Any) -> Fault:
    return lambda rig: setattr(rig.arm, name, value)


ARM_FAULTS: dict[str, Fault] = {
    "collision": _arm("reflex", Reflex.CARTESIAN),
    "lost-packets": _arm("reflex", Reflex.COMMUNICATION),
    "torque-reflex": _arm("reflex", Reflex.TORQUE_DISCONTINUITY),
    "user-stop": _arm("user_stop", True),
    "dead-arm-link": _arm("sends_state", False),
    "wrong-load": _arm("disturbance", (0, -12.0, 0, 0, 0, 0, 0)),
    "old-arm-firmware": _arm("version", 4),
}
FAULTS: dict[str, Fault] = {
    "late-reply": _wire("late", 1),
    "corrupt-replies": _wire("corrupt", 2),
    "missing-replies": _wire("missing", 2),
    "lost-commands": _wire("lost_writes", 2),
    "line-noise": _wire("noisy", math.inf),
    "echo": _wire("echo", True),
    "wrong-id": _wire("misaddressed", math.inf),
    "duplicate-id": lambda rig: setattr(rig.servos.servos[1], "wiring", rig.servos.servos[0].wiring),
    "dead-servo": _servo("awake_at", math.inf),
    "weak-supply": _servo("supply_error", -1.5),
    "brown-out": lambda rig: rig.servos.restart(1),
    "unplugged-port": lambda rig: rig.servos.close(),
    "lost-samples": _card("samples_to_drop", 0.1 * SAMPLE_RATE),
    "card-drift": _card("drifts", 1e-4),
    "stalled-card": _card("samples_to_drop", math.inf),
    "unplugged-cards": lambda rig: rig.cards.unplug(),
    **ARM_FAULTS,
}
