"""The person beside the rig, who places objects and follows cues. An emulated rig plays that part itself."""

import json
import math
import socket
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..assets.loading import object_name
from ..errors import HardwareError, InputError
from ..rig.backend import Placed, Setup
from .rig_file import Operator

_EMULATOR_PATIENCE = 300.0  # s; it may have to solve a new object's modes


def place(operator: Operator, setup: Setup) -> Placed:
    """Have the base made as `setup` says."""
    if setup.conditions:
        raise InputError(
            f"only the twin can pin {', '.join(map(str, setup.conditions))}: "
            f"leave that out of reset's options on the hardware backend"
        )
    # As in the twin, contents are there to be shaken, so the operator is asked to leave their container loose.
    mounted = setup.contents is None if setup.mounted is None else setup.mounted
    placed = Placed(object_name(setup.object), bool(mounted), bool(setup.sealed))
    if operator.socket:
        known = isinstance(setup.object, str | Path | Mapping)
        request = {**vars(setup), "object": setup.object if known else placed.name}
        _ask_emulator(operator.socket, "place", request)
    elif any(value is not None for name, value in vars(setup).items() if name not in ("seed", "conditions")):
        _tell(_instruction(setup, placed) + (" Then stand clear and press Enter." if operator.wait else ""))
        if operator.wait and not sys.stdin.readline():
            raise InputError(
                "reset must wait for the operator, but standard input is closed: run in a terminal, "
                "or set operator.wait to false in the rig file if the object is already in place"
            )
    return placed


def confirm(operator: Operator, request: str) -> None:
    """Ask for something that keeps an object safe, and wait for it even when `operator.wait` is off."""
    if operator.socket:
        return
    _tell(f"{request} Then press Enter.")
    if not sys.stdin.readline():
        raise HardwareError(
            "the fingers are closed and may hold something: run in a terminal, to say when they may open"
        )


def give_cue(operator: Operator, cue: str, seconds: float) -> None:
    if operator.socket:
        _ask_emulator(operator.socket, "cue", {"text": cue, "seconds": seconds})
    else:
        _tell(f"Now, within {seconds:g} s: {cue}")


def _instruction(setup: Setup, placed: Placed) -> str:
    details = [
        "fixed to it" if placed.mounted else "loose",
        "sealed" if placed.sealed else "",
        f"holding {setup.contents}" if setup.contents else "",
        f"at x, y = {setup.position[0]:g}, {setup.position[1]:g} m from its axis" if setup.position is not None else "",
        "" if setup.yaw is None else f"turned by {math.degrees(setup.yaw):.0f} degrees",
    ]
    return f"Place {placed.name or 'the object'} on the base: {', '.join(filter(None, details))}."


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _tell(message: str) -> None:
    print(f"sonictap: {message}", file=sys.stderr, flush=True)


def _ask_emulator(path: str, action: str, request: Mapping[str, Any]) -> None:
    def absolute(value: Any) -> Any:
        """The emulator has its own working folder."""
        if isinstance(value, Mapping):
            return {key: absolute(item) for key, item in value.items()}
        is_file = isinstance(value, str | Path) and Path(value).is_file()
        return str(Path(value).resolve()) if is_file else value

    try:
        with socket.socket(socket.AF_UNIX) as link:
            link.settimeout(_EMULATOR_PATIENCE)
            link.connect(path)
            link.sendall(json.dumps([action, absolute(request)], default=_plain).encode() + b"\n")
            refusal = json.loads(link.makefile().readline())
    except (OSError, json.JSONDecodeError) as error:
        raise HardwareError(f"the emulated rig does not answer ({error}): run `sonictap emulate`") from error
    if refusal:
        raise InputError(refusal)
