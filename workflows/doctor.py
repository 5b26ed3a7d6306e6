"""Bringing up a rig: list its devices, check each part, calibrate it and write its rig file."""

import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from serial.tools import list_ports

from ..assets.robot import Robot
from ..errors import HardwareError, InputError
from ..hardware_plugin import calibration
from ..hardware_plugin.hand import Hand
from ..hardware_plugin.microphones import Microphones, survey_cards
from ..hardware_plugin.panda import Panda
from ..hardware_plugin.rig_file import VERSION, MicrophoneSettings, RigFile, RigSource, load_rig, parse_rig
from ..hardware_plugin.servo_bus import ServoBus
from ..rig.streams import FINGERS, SAMPLE_RATE

STEPS = ("zeros", "microphones", "voltage")

_ROUNDS = 20
_LISTENING = 1.0  # s


@dataclass(frozen=True)
class Check:
    part: str
    ok: bool
    detail: str


def list_devices() -> dict[str, list[dict[str, Any]]]:
    """The USB serial ports and sound cards that are plugged in. Nothing is driven or recorded."""
    stable_names = {str(link.resolve()): str(link) for link in Path("/dev/serial/by-id").glob("*")}
    ports = [
        {"port": stable_names.get(port.device, port.device), "description": port.description}
        for port in list_ports.comports()
        if port.vid is not None
    ]
    return {"serial_ports": ports, "sound_cards": survey_cards(MicrophoneSettings())}


def check_rig(source: RigSource, *, recover: bool = False) -> list[Check]:
    """Open each part in turn, without moving it. With `recover`, clear the arm's reflex first."""
    rig = load_rig(source)
    if recover and rig.arm is None:
        raise InputError("the rig file names no arm, so there is no reflex to clear")
    robot = rig.describe_robot()
    parts: dict[str, Callable[[], str]] = {
        "servos": lambda: _check_servos(rig, robot),
        "microphones": lambda: _check_microphones(rig),
        "arm": lambda: _check_arm(rig, robot, recover),
    }
    checks = []
    for part, check in parts.items():
        try:
            checks.append(Check(part, True, check()))
        except HardwareError as error:
            checks.append(Check(part, False, str(error)))
    return checks


def set_up(
    path: Path,
    ask: calibration.Ask,
    *,
    port: str,
    servo_ids: Sequence[int] = (1, 2, 3, 4),
    arm_host: str | None = None,
) -> RigFile:
    """Write a new rig file for the hand on `port`, with its fingers' zeros measured."""
    if path.exists():
        raise InputError(f"{path} exists: name a new file, or renew a part of it with --calibrate")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent} for the rig file")
    fingers = [{"servo": servo, "zero": 0, "direction": 1} for servo in servo_ids]
    arm = {"host": arm_host} if arm_host else None
    rig = parse_rig({"version": VERSION, "servos": {"port": port}, "fingers": fingers, "arm": arm})
    rig = _calibrated(rig, "zeros", ask)
    rig.save(path)
    return rig


def calibrate(path: Path, steps: Sequence[str], ask: calibration.Ask) -> RigFile:
    """Carry out those of `STEPS` that are named, saving after each. The old file is kept as PATH.bak."""
    rig = load_rig(path)
    shutil.copyfile(path, f"{path}.bak")
    for step in sorted(steps, key=STEPS.index):
        rig = _calibrated(rig, step, ask)
        rig.save(path)
    return rig


def _calibrated(rig: RigFile, step: str, ask: calibration.Ask) -> RigFile:
    content = rig.model_dump()
    if step == "zeros":
        measured = calibration.find_zeros(rig.servos, [finger.servo for finger in rig.fingers], ask)
        for entry, finger in zip(content["fingers"], measured, strict=True):
            entry.update(finger.model_dump(exclude={"microphone"}))
    elif step == "microphones":
        mapped = calibration.map_microphones(rig.microphones, ask)
        for entry, microphone in zip(content["fingers"], mapped, strict=True):
            entry["microphone"] = microphone
    else:
        content["robot"].setdefault("servos", {}).update(calibration.measure_contact_drop(rig, ask))
    return parse_rig(content)


def _check_servos(rig: RigFile, robot: Robot) -> str:
    with closing(ServoBus(**dict(rig.servos))) as bus:
        hand = Hand(bus, rig.fingers, robot)
        began = time.monotonic()
        rounds = [[hand.read(finger) for finger in range(FINGERS)] for _ in range(_ROUNDS)]
        rate = _ROUNDS / (time.monotonic() - began)
    _, angles, voltages = np.median(rounds, axis=0).T
    return (
        f"{_listed(np.degrees(angles), '.0f')} degrees; {_listed(voltages, '.2f')} V; "
        f"{rate:.0f} rounds a second; {bus.failed_attempts.total()} retries"
    )


def _check_microphones(rig: RigFile) -> str:
    if not rig.finger_microphones:
        raise HardwareError("none are named: run `sonictap doctor --calibrate microphones`")
    with closing(Microphones(rig.finger_microphones, rig.microphones, SAMPLE_RATE)) as microphones:
        microphones.begin()
        start = time.monotonic()
        time.sleep(_LISTENING)
        audio, lost = microphones.read(start, round(_LISTENING * SAMPLE_RATE))
        microphones.check()
    if len(lost):
        raise HardwareError(f"finger {lost[0, 0]}'s card lost samples: try it on another USB port")
    levels = audio.std(axis=1)
    if not levels.all():
        raise HardwareError(f"finger {levels.argmin()}'s card gives digital silence: unmute it in alsamixer")
    return f"noise {_listed(20 * np.log10(levels), '.0f')} dB of full scale; no samples lost"


def _check_arm(rig: RigFile, robot: Robot, recover: bool) -> str:
    if rig.arm is None:
        return "none: a person moves the hand"
    with closing(Panda(rig.arm, robot.hand, recover=recover)) as arm:
        joints = arm.progress().joints[-1]
    kernel = "" if Path("/sys/kernel/realtime").exists() else "; a physical arm needs a real-time kernel"
    return f"joints {_listed(joints, '.2f')} rad; load and collision thresholds set{kernel}"


def _listed(values: np.ndarray, style: str) -> str:
    return ", ".join(format(value, style) for value in values)
