"""A profile: the conditions of one rig, on which the twin centres its draws. docs/calibration.md gives the format."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import yaml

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
_KEYS = ("version", "notes", "spread", "conditions")
_LARGEST_FILE = 100_000  # bytes; a full profile has about 3,000
_DRAWS = 1000  # a stream of random numbers apart from the world's


class Profile:
    """`conditions` are centres, and `spread` is the share of each one's usual range that episodes keep around it.

    What is left out is drawn as usual. Profiles are equal when they give the same episodes, whatever their `notes`.
    """

    def __init__(self, conditions: Mapping[str, Any], spread: float = USUAL_SPREAD, notes: str = "") -> None:
        centres = {name: _centre(name, value) for name, value in conditions.items()}
        self.conditions: Conditions = {name: centres[name] for name in MEANINGS if name in centres}
        self.spread = float(checked("spread", spread, (), 0, 1))
        self.notes = notes

    def record(self) -> dict[str, Any]:
        """Plain JSON values, for a data set's settings or a model's card. `load_profile` takes them back."""
        conditions = {name: value.tolist() for name, value in self.conditions.items()}
        return {"version": VERSION, "spread": self.spread, "conditions": conditions}

    @property
    def digest(self) -> str:
        """Twelve characters that change with any value, for the keys of caches."""
        return hashlib.sha256(json.dumps(self.record(), sort_keys=True).encode()).hexdigest()[:12]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Profile) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<Profile {self.digest}>"

    def draw(self, seed: int) -> Conditions:
        """One episode's values. Leaving a name out of a profile changes no other draw."""
        drawn = {}
        for number, name in enumerate(MEANINGS):
            if name in self.conditions:
                varied, rng = VARIED[name], np.random.default_rng([seed, _DRAWS, number])
                value = varied.around(self.conditions[name], self.spread * rng.uniform(-1, 1, varied.nominal.shape))
                drawn[name] = np.clip(value, varied.least, varied.most)
        return drawn

    def save(self, path: str | os.PathLike[str]) -> None:
        lines = ["# A SonicTap rig profile", f"version: {VERSION}"]
        if self.notes:
            lines.append(yaml.safe_dump({"notes": self.notes}, width=110).rstrip())
        lines += [f"spread: {self.spread!r}  # of each value's usual range, from 0 to 1", "conditions:"]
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
    if isinstance(source, Mapping):
        with _naming("the profile"):
            return _parse(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a profile is the path of a file from `sonictap calibrate`, not {source!r}")
    path = Path(source).expanduser()
    with _naming(f"profile {path}"):
        if not path.is_file():
            raise InputError("there is no such file; `sonictap calibrate` writes one")
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError("a file of over 100 kB is no profile")
        try:
            with path.open("rb") as file:
                root = yaml.compose(file, yaml.BaseLoader)
            content = _plain(root) if root else None
        except (OSError, yaml.YAMLError, RecursionError) as error:
            raise InputError(" ".join(str(error).split())) from None
        return _parse(content)


@contextmanager
def _naming(origin: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def _plain(node: yaml.Node, depth: int = 0) -> Any:
    """Mappings, lists and text. YAML's own rules would make text of 1e-4, and 400 of 0620."""
    line = node.start_mark.line + 1
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if depth > 3:
        raise InputError(f"line {line} is nested too deeply")
    if isinstance(node, yaml.SequenceNode):
        texts = [item.value for item in node.value if isinstance(item, yaml.ScalarNode)]
        gaps = {b.start_mark.index - a.end_mark.index for a, b in zip(node.value, node.value[1:], strict=False)}
        if node.flow_style and 1 in gaps and len(gaps) > 1 and not any("." in text for text in texts):
            raise InputError(f"line {line} seems to have decimal commas; write 0.25 and not 0,25")
        return [_plain(item, depth + 1) for item in node.value]
    mapping = {}
    for key, value in node.value:
        name = re.sub(r"[- ]", "_", str(key.value).strip().lower())
        if name in mapping:
            raise InputError(f"{name} appears again on line {key.start_mark.line + 1}; keep one")
        mapping[name] = _plain(value, depth + 1)
    return mapping


def _parse(content: Any) -> Profile:
    if not isinstance(content, Mapping):
        raise InputError("it must hold the keys version and conditions")
    if "fingers" in content and "servos" in content:
        raise InputError("this is a rig file; `sonictap calibrate --rig` makes a profile with it")
    if "version" not in content:
        raise InputError(f"it needs the line `version: {VERSION}`")
    version = float(checked("version", content["version"], (), 1, np.inf))
    if version != VERSION:
        raise InputError(f"it has version {version:g} and this release reads up to {VERSION}; upgrade SonicTap")
    for key in content:
        if key in MEANINGS:
            raise InputError(f"{key} belongs under `conditions:`; indent it")
        if key not in _KEYS:
            raise unknown_name("key", key, _KEYS)
    conditions = content.get("conditions") or {}
    if not isinstance(conditions, Mapping):
        raise InputError("conditions must be lines such as `mains_hz: 50`")
    return Profile(conditions, content.get("spread", USUAL_SPREAD), str(content.get("notes", "")))


def _centre(name: str, value: Any) -> np.ndarray:
    if name not in MEANINGS:
        raise unknown_name("condition", name, MEANINGS)
    if isinstance(value, str) and re.search(r"\d,\d", value):
        raise InputError(f"{name}: write a decimal point, no thousands' commas, and a list in brackets, not {value}")
    varied = VARIED[name]
    centre = checked(name, value, varied.nominal.shape, varied.least, varied.most) + 0.0  # no -0.0 in the digest
    centre = np.asarray(centre)
    centre.flags.writeable = False
    return centre
