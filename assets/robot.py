"""The robot description. `robot.yaml` holds the defaults and explains each value."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from ..errors import InputError
from .yaml_files import read_yaml

_Three = tuple[float, float, float]
_Seven = Annotated[tuple[float, ...], Field(min_length=7, max_length=7)]
_Fraction = Annotated[float, Field(gt=0, le=1)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Postures(_Section):
    top: _Seven
    left: _Seven
    back: _Seven


class Arm(_Section):
    links: Annotated[tuple[_Three, ...], Field(min_length=7, max_length=7)]
    flange: PositiveFloat
    lower: _Seven
    upper: _Seven
    speed: _Seven
    acceleration: _Seven
    limit_margin: _Seven
    link_radius: PositiveFloat
    postures: Postures


class Hand(_Section):
    joint: _Three
    finger_length: PositiveFloat
    finger_offset: float
    finger_travel: PositiveFloat
    palm: _Three
    tip_radius: PositiveFloat
    link_radius: PositiveFloat
    knuckle_setback: float
    tip_mass: PositiveFloat
    mass: PositiveFloat
    centre_of_mass: _Three


class Servos(_Section):
    step: PositiveFloat
    rated_voltage: PositiveFloat
    free_speed: PositiveFloat
    stall_torque: PositiveFloat
    stall_current: PositiveFloat
    supply_voltage: PositiveFloat
    resistor: Annotated[float, Field(ge=0)]
    shared_resistor: bool
    contact_drop: PositiveFloat
    poll_period: Annotated[float, Field(ge=0.006, le=0.1)]


class Stage(_Section):
    centre: tuple[float, float]
    height: PositiveFloat
    radius: PositiveFloat
    largest_object_radius: PositiveFloat
    largest_object_height: PositiveFloat
    margin: PositiveFloat
    reach: PositiveFloat


class MotionSettings(_Section):
    travel_speed: Annotated[float, Field(gt=0, le=1.7)]
    approach_speed: Annotated[float, Field(gt=0, le=1.7)]
    probe_speed: Annotated[float, Field(gt=0, le=0.2)]
    slide_speed: Annotated[float, Field(gt=0, le=0.5)]
    speed_fraction: _Fraction
    acceleration_fraction: _Fraction
    tap_speed: PositiveFloat
    open_speed: PositiveFloat
    dwell: PositiveFloat
    squeeze: PositiveFloat
    slide_press: PositiveFloat
    carry_height: PositiveFloat
    shake_speed_fraction: _Fraction
    shake_acceleration_fraction: _Fraction
    wrist_speed: PositiveFloat
    wrist_acceleration: PositiveFloat
    shake_amplitude: PositiveFloat
    shake_frequency: PositiveFloat
    shake_seconds: PositiveFloat
    upward_shift: PositiveFloat


class Robot(_Section):
    arm: Arm
    hand: Hand
    servos: Servos
    stage: Stage
    motion: MotionSettings


RobotSource = Robot | Mapping[str, Any] | str | Path | None


def load_robot(changes: RobotSource = None) -> Robot:
    """The default rig, with `changes` from a YAML file or a mapping of the same form."""
    if isinstance(changes, Robot):
        return changes
    if isinstance(changes, str | Path):
        changes = read_yaml(Path(changes).expanduser())
    try:
        return Robot.model_validate(_merged(_defaults(), changes or {}))
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise InputError(f"bad robot description: {problems}") from None


@functools.cache
def _defaults() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_name("robot.yaml"))


def _merged(defaults: Any, changes: Any) -> Any:
    if isinstance(defaults, Mapping) and changes is None:  # a section whose lines are all commented out
        return defaults
    if not (isinstance(defaults, Mapping) and isinstance(changes, Mapping)):
        return changes
    return {**defaults, **{key: _merged(defaults.get(key), value) for key, value in changes.items()}}
