"""A profile: the conditions of one rig, on which the twin centres its draws. docs/calibration.md gives the format."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ..assets.yaml_files import read_yaml
from ..errors import InputError, unknown_name
from .conditions import VARIED, Conditions, checked

VERSION = 1
USUAL_SPREAD = 0.15

# What a profile can hold, as its file explains it. Version 1 fixes these names, units and shapes.
MEANINGS = {
    "microphone_gain": "full scale per newton, for each finger",
    "highpass_hz": "Hz, the piezo's high-pass",
    "tip_frequencies": "Hz, a row of four resonances for each finger",
    "tip_losses": "their loss factors",
    "tip_weights": "their shares in the signal",
    "tip_modulus": "Pa, of the fingertips' shell",
    "finger_stiffness": "N/m at the pad",
    "noise_floor": "RMS of full scale, at rest",
    "floor_spectrum": "dB at 16 frequencies from 50 Hz to 20 kHz, evenly spaced in their logarithm",
    "hum": "of full scale, at the mains frequency",
    "mains_hz": "Hz",
    "ambient_db": "dB, sound pressure level in the room",
    "servo_noise": "RMS of full scale, while closing",
    "servo_tone_hz": "Hz, of the gears",
    "servo_spectrum": "dB at the frequencies of floor_spectrum",
    "arm_noise": "RMS of full scale, for one joint at 1 rad/s",
    "servo_zero": "rad, error of the reported angle",
    "servo_friction": "N m",
    "supply_scale": "times the robot description's supply voltage",
    "voltage_noise": "V",
    "mount_stiffness": "N/m, under a mounted object",
    "least_mount_hz": "Hz, the slowest rocking of a mounted object",
    "mount_loss": "the mount's loss factor",
}
_KEYS = ("version", "notes", "spread", "spreads", "conditions")
_LARGEST_FILE = 100_000  # bytes; a full profile has about 3,000
_DRAWS = 1000  # a stream of random numbers apart from the world's


class Profile:
    """`conditions` are centres, and `spread` is the share of each one's usual range that episodes keep around it.

    `spreads` gives single conditions another share. What is left out is drawn as usual. Profiles are equal when
    their values are, whatever their `notes`.
    """

    def __init__(
        self,
        conditions: Mapping[str, Any],
        spread: float = USUAL_SPREAD,
        spreads: Mapping[str, float] | None = None,
        notes: str = "",
    ) -> None:
        spreads = spreads or {}
        for name in (*conditions, *spreads):
            if name not in MEANINGS:
                raise unknown_name("condition", name, MEANINGS)
            if name not in conditions:
                raise InputError(f"spreads names {name}, which has no centre under conditions")
        self.conditions: Conditions = {
            name: _numbers(name, conditions[name], VARIED[name].nominal.shape, VARIED[name].least, VARIED[name].most)
            for name in MEANINGS
            if name in conditions
        }
        self.spread = float(_numbers("spread", spread, (), 0, 1))
        self.spreads = {name: float(_numbers(f"spreads.{name}", spreads[name], (), 0, 1)) for name in spreads}
        self.notes = notes

    def record(self) -> dict[str, Any]:
        """Plain JSON values, as for a model's card. `load_profile` takes them back."""
        conditions = {name: value.tolist() for name, value in self.conditions.items()}
        return {"version": VERSION, "spread": self.spread, "spreads": dict(self.spreads), "conditions": conditions}

    @property
    def digest(self) -> str:
        """Twelve characters that change with any value, for the keys of caches."""
        return hashlib.sha256(json.dumps(self.record(), sort_keys=True).encode()).hexdigest()[:12]

    def settings(self) -> dict[str, Any]:
        """What a data set keeps, and what a run that adds to it must repeat."""
        return {"profile": self.digest, "profile_values": self.record()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Profile) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<Profile {self.digest}>"

    def completed(self) -> Conditions:
        """The centres, and the nominal value of everything else that a profile can hold."""
        return {name: VARIED[name].nominal for name in MEANINGS} | self.conditions

    def draw(self, seed: int) -> Conditions:
        """One episode's values. Leaving a name out of a profile changes no other draw."""
        drawn = {}
        for number, name in enumerate(MEANINGS):
            if name in self.conditions:
                varied, rng = VARIED[name], np.random.default_rng([seed, _DRAWS, number])
                draw = self.spreads.get(name, self.spread) * rng.uniform(-1, 1, varied.nominal.shape)
                drawn[name] = np.clip(varied.around(self.conditions[name], draw), varied.least, varied.most)
        return drawn

    def save(self, path: str | os.PathLike[str]) -> None:
        lines = ["# A SonicTap rig profile", f"version: {VERSION}"]
        if self.notes:
            lines.append(yaml.safe_dump({"notes": self.notes}, width=110).rstrip())
        lines.append(f"spread: {self.spread!r}  # of each value's usual range, from 0 to 1")
        if self.spreads:
            lines += ["spreads:  # exceptions", *(f"  {name}: {share!r}" for name, share in self.spreads.items())]
        lines.append("conditions:")
        for name, value in self.conditions.items():
            if value.ndim == 2:
                lines += [f"  {name}:  # {MEANINGS[name]}", *(f"    - {row}" for row in value.tolist())]
            else:
                lines.append(f"  {name}: {value.tolist()}  # {MEANINGS[name]}")
        path = Path(path).expanduser()
        draft = path.with_name(f".{path.name}.draft")
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")
        draft.replace(path)


ProfileSource = Profile | Mapping[str, Any] | str | os.PathLike[str]


def load_profile(source: ProfileSource) -> Profile:
    """From a file, or from a mapping of the same form."""
    if isinstance(source, Profile):
        return source
    if isinstance(source, str | os.PathLike):
        origin, content = f"profile {source}", read_yaml(Path(source).expanduser(), _LARGEST_FILE)
    elif isinstance(source, Mapping):
        origin, content = "the profile", source
    else:
        raise InputError(f"a profile is the path of a file from `sonictap calibrate`, not {source!r}")
    try:
        return _parse(_section(content, "the file", "version: 1"))
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def _section(content: Any, title: str, example: str) -> dict[str, Any]:
    """Its keys as SonicTap spells them."""
    if not isinstance(content, Mapping | None):
        raise InputError(f"{title} must hold lines such as `{example}`")
    section = {}
    for key, value in (content or {}).items():
        name = re.sub(r"[- ]", "_", str(key).strip().lower())
        if name in section:
            raise InputError(f"{name} appears twice; keep one")
        section[name] = value
    return section


def _parse(content: dict[str, Any]) -> Profile:
    if {"fingers", "servos"} <= content.keys():
        raise InputError("this is a rig file; `sonictap calibrate --rig` makes a profile with it")
    if {"mesh", "object", "objects"} & content.keys():
        raise InputError("this file describes an object; give it where an object's name goes")
    if "version" not in content:
        raise InputError(f"it needs the line `version: {VERSION}`")
    version = float(_numbers("version", content["version"], (), 1, 1e6))
    if version != VERSION:
        raise InputError(f"it has version {version:g} and this release reads up to {VERSION}; upgrade SonicTap")
    for key in content:
        if key in MEANINGS:
            raise InputError(f"{key} belongs under `conditions:`; indent it")
        if key not in _KEYS:
            raise unknown_name("key", key, _KEYS)
    return Profile(
        _section(content.get("conditions"), "conditions", "mains_hz: 50"),
        content.get("spread", USUAL_SPREAD),
        _section(content.get("spreads"), "spreads", "mount_loss: 0.5"),
        str(content.get("notes") or ""),
    )


def _numbers(name: str, value: Any, shape: tuple[int, ...], least: float, most: float) -> np.ndarray:
    if value is None or isinstance(value, bool):
        raise InputError(f"{name} needs a number; to leave it as usual, remove its line")
    try:
        numbers = np.asarray(checked(name, value, shape, least, most) + 0.0)  # no -0.0, which would change the digest
    except InputError as error:
        # In a list, YAML splits 0,025 into two numbers.
        split = isinstance(value, list) and str(value).count(",") > 3 and "." not in str(value)
        if split or re.search(r"\d,\d", str(value)):
            raise InputError(f"{error}; write decimal points, and no commas inside a number") from None
        raise
    numbers.flags.writeable = False
    return numbers
