"""The rig file: which devices make up one physical rig, and their calibration. No address has a default."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from ..assets.robot import Robot, RobotSource, load_robot
from ..assets.yaml_files import read_yaml
from ..errors import InputError
from .servo_protocol import MAX_COUNT, MAX_SERVO_ID

VERSION = 1

_SOUND_SERVERS = ("default", "sysdefault", "pulse", "pipewire")

_Text = Annotated[str, Field(min_length=1)]
_Threshold = Annotated[float, Field(gt=0, le=100)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)


class Bus(_Section):
    port: _Text
    timeout: float = Field(default=0.05, ge=0.005, le=1)  # s for one reply
    attempts: int = Field(default=3, ge=1, le=10)


class Microphone(_Section):
    usb_port: _Text | None = None  # a name in /dev/snd/by-path
    device: _Text | None = None  # a PortAudio name, or a part that only one device has
    channel: int = Field(default=0, ge=0, lt=64)

    @property
    def card(self) -> str:
        return self.usb_port or self.device or ""

    @model_validator(mode="after")
    def _names_one_fixed_card(self) -> Self:
        if (self.usb_port is None) == (self.device is None):
            raise ValueError("give either usb_port or device")
        if self.card.lower() in _SOUND_SERVERS or re.search(r"hw:\d|^\d+$", self.card):
            raise ValueError(f"{self.card!r} can become another microphone when a card is replugged; use usb_port")
        return self


class Finger(_Section):
    servo: int = Field(ge=0, le=MAX_SERVO_ID)
    zero: int = Field(ge=0, le=MAX_COUNT)  # the servo's count with the finger at 0 rad
    direction: Literal[1, -1]  # 1 when the count rises as the finger closes
    microphone: Microphone | None = None


class MicrophoneSettings(_Section):
    sample_rate: int | None = Field(default=None, ge=8_000, le=384_000)  # Hz to ask of the cards
    latency: float = Field(default=0.0, ge=0, le=0.2)  # s from a sound to its earliest delivery
    timeout: float = Field(default=1.0, ge=0.5, le=10)  # s without samples that mean a stalled card
    alsa_config: _Text | None = None


class Arm(_Section):
    host: _Text
    # A reflex stops the arm above these: N m at each joint; N and N m at the hand.
    collision_torques: tuple[_Threshold, ...] = Field(default=(20, 20, 18, 18, 16, 14, 12), min_length=7, max_length=7)
    collision_forces: tuple[_Threshold, ...] = Field(default=(20, 20, 20, 25, 25, 25), min_length=6, max_length=6)
    tolerance: float = Field(default=0.015, gt=0, le=0.04)  # rad by which a joint may miss its goal
    watchdog: float = Field(default=0.5, ge=0.1, le=5)  # s that a moving arm may go unwatched


class Operator(_Section):
    wait: bool = True  # for Enter, whenever a reset asks for an object
    socket: _Text | None = None  # of an emulated rig, which then does the operator's work


class RigFile(_Section):
    version: Literal[1]
    servos: Bus
    fingers: tuple[Finger, ...] = Field(min_length=4, max_length=4)
    microphones: MicrophoneSettings = MicrophoneSettings()
    arm: Arm | None = None  # None for a hand that a person moves
    operator: Operator = Operator()
    robot: dict[str, Any] = {}  # changes to the robot description

    @field_validator("fingers")
    @classmethod
    def _fingers_differ(cls, fingers: tuple[Finger, ...]) -> tuple[Finger, ...]:
        if len({finger.servo for finger in fingers}) < len(fingers):
            raise ValueError("each finger needs a servo ID of its own")
        microphones = [finger.microphone for finger in fingers if finger.microphone]
        if microphones and len(set(microphones)) < len(fingers):
            raise ValueError("each finger needs a card, or a channel, of its own")
        return fingers

    @field_validator("robot")
    @classmethod
    def _robot_loads(cls, changes: dict[str, Any]) -> dict[str, Any]:
        load_robot(changes)
        return changes

    @property
    def finger_microphones(self) -> list[Microphone]:
        """One for each finger, or none."""
        return [finger.microphone for finger in self.fingers if finger.microphone]

    def describe_robot(self, changes: RobotSource = None) -> Robot:
        """The robot description with this file's changes and a script's, which must not disagree."""
        joined = robot_changes(load_robot(self.robot))
        for section, values in robot_changes(load_robot(changes)).items():
            for key, value in values.items():
                if (ours := joined.setdefault(section, {}).setdefault(key, value)) != value:
                    raise InputError(f"robot= sets {section}.{key} to {value}, but the rig file says {ours}")
        return load_robot(joined)

    def save(self, path: str | Path) -> None:
        """Write every setting, so that a later release's defaults cannot change this rig."""
        path = Path(path)
        draft = path.with_name(f".{path.name}.draft")
        draft.write_text(yaml.safe_dump(self.model_dump(mode="json", exclude_none=True), sort_keys=False))
        draft.replace(path)


RigSource = RigFile | str | Path


def robot_changes(robot: Robot) -> dict[str, dict[str, Any]]:
    """The values, by section, in which `robot` differs from the default."""
    default = load_robot().model_dump(mode="json")
    changes = {
        section: {key: value for key, value in values.items() if value != default[section][key]}
        for section, values in robot.model_dump(mode="json").items()
    }
    return {section: values for section, values in changes.items() if values}


def parse_rig(content: Any, origin: str = "rig settings") -> RigFile:
    if not isinstance(content, dict):
        raise InputError(f"{origin} must hold keys such as version, servos and fingers")
    if isinstance(version := content.get("version"), int) and version > VERSION:
        raise InputError(f"{origin} has version {version}, from a later SonicTap: upgrade to read it")
    # A section whose lines are all commented out takes its defaults. An empty `arm:` already means no arm.
    content = {key: value for key, value in content.items() if value is not None}
    try:
        return RigFile.model_validate(content)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc']))}: "
            + ("unknown key" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
            # A finger that fails is also reported as a list that is too short.
            if problem["type"] != "too_short" or len(problem["input"]) < problem.get("ctx", {})["min_length"]
        ]
        raise InputError(f"{origin}: {'; '.join(problems).replace('Value error, ', '')}") from None


def load_rig(source: RigSource | None) -> RigFile:
    if isinstance(source, RigFile):
        return source
    if not isinstance(source, str | Path):
        raise InputError(
            "the hardware backend needs the path of a rig file (rig= or --rig): write one with "
            "`sonictap doctor --setup`, or with `sonictap emulate` to rehearse"
        )
    path = Path(source).expanduser()
    return parse_rig(read_yaml(path), f"rig file {path}")
