"""Turn one of a user's recordings into the steps of an episode."""

import hashlib
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...errors import InputError, unknown_name
from ...rig.streams import FINGERS, SAMPLE_RATE
from ...rig.strikes import WINDOW, find_strikes, locate_strike, strike_window
from ..signals import Signal
from .audio import Audio, Flaw, read_audio
from .numerals import parse_number
from .series import RATE_NAMES, SERIES_SUFFIXES, read_series
from .sources import Entry
from .tap_files import read_taps, tap_and_finger

CUTS = ("none", "strikes", "strike")


@dataclass(frozen=True)
class Reading:
    """How to read recordings. docs/importing.md describes each field as an option of `sonictap import`."""

    cut: Literal["none", "strikes", "strike"] = "none"
    channel: int | None = None
    rate: float | None = None
    name: str = "series"

    def __post_init__(self) -> None:
        if self.cut not in CUTS:
            raise unknown_name("cut", self.cut, CUTS)
        if self.rate is not None and not 0 < self.rate < np.inf:
            raise InputError(f"the rate is a positive number of hertz, not {self.rate}")


@dataclass
class Content:
    """What was read. `part_flaws` are those of a tap file's audio files."""

    steps: list[dict[str, Any]] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    flaws: list[Flaw] = field(default_factory=list)
    part_flaws: list[tuple[Path, Flaw]] = field(default_factory=list)


def read_entry(entry: Entry, reading: Reading) -> Content:
    """Read a recording. One that cannot be used has a fatal flaw, and raises nothing."""
    try:
        if entry.sounds is not None:
            return _tap_content(entry.path, entry.sounds)
        if entry.path.suffix.lower() in SERIES_SUFFIXES:
            return _series_content(entry, reading)
        return _audio_content(read_audio(entry.path, channel=reading.channel), reading)
    except (InputError, OSError) as error:
        return Content(flaws=[_unreadable(entry.path, error)])


def fingerprint(entry: Entry) -> str:
    """A digest of the files that a recording is read from."""
    digest = hashlib.sha256()
    for path in (entry.path, *(entry.sounds or ())):
        with suppress(OSError), path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _unreadable(path: Path, error: Exception) -> Flaw:
    return Flaw("unreadable", str(error).removeprefix(str(path)).lstrip(":, "), fatal=True)


def _audio_content(audio: Audio, reading: Reading) -> Content:
    content = Content(flaws=list(audio.flaws))
    if not audio.usable:
        return content
    if reading.cut == "none":
        content.steps.append({"audio": Signal(audio.samples, audio.sample_rate)})
        return content
    samples = audio.resampled(SAMPLE_RATE)
    peaks = find_strikes(samples, SAMPLE_RATE) if reading.cut == "strikes" else [_main_strike(samples)]
    content.steps = [
        {"audio": Signal(strike_window(samples, peak), SAMPLE_RATE), "strike_time": peak / SAMPLE_RATE}
        for peak in peaks
    ]
    if not content.steps:
        content.flaws.append(Flaw("no-strike", "nothing rises sharply above the background", fatal=True))
    return content


def _main_strike(samples: np.ndarray) -> int:
    loudest = samples[np.ptp(samples, axis=1).argmax()]
    return locate_strike(loudest - loudest.mean(), 0, len(loudest))[0]


def _series_content(entry: Entry, reading: Reading) -> Content:
    listed = next((entry.metadata[name] for name in RATE_NAMES if name in entry.metadata), "")
    series = read_series(entry.path, rate=_hertz(listed) if listed else reading.rate, name=reading.name)
    if series.rate is None:
        series.flaws.append(Flaw("no-rate", "stored as plain arrays; give --rate to store signals"))
        step: dict[str, Any] = series.signals
    else:
        step = {name: Signal(samples, series.rate) for name, samples in series.signals.items()}
    return Content([step], series.metadata, series.flaws)


def _hertz(cell: str) -> float:
    number = cell.lower().removesuffix("hz").strip()
    rate = parse_number(number.removesuffix("k"))
    # 44,100 and 44.100 may be grouped thousands.
    if rate is None or not 0 < rate < np.inf or re.fullmatch(r"\d{1,3}[.,]\d{3}", number):
        raise InputError(f"its rate in the label table, {cell!r}, should be written as 44100 or 44.1 kHz")
    return rate * (1000 if number.endswith("k") else 1)


def _tap_content(path: Path, sounds: list[Path]) -> Content:
    taps = read_taps(path)
    content = Content()
    windows: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
    numbers = set(taps.numbers.tolist())
    for sound in sounds:
        try:
            tap, finger = tap_and_finger(sound)
            if tap not in numbers or finger in windows[tap]:
                cause = "already has a sound" if tap in numbers else f"has no row in {path.name}"
                raise InputError(f"tap {tap}, finger {finger} {cause}")
            audio = read_audio(sound, channel=0)
            content.part_flaws += [(sound, flaw) for flaw in audio.flaws]
            if audio.usable:
                samples = audio.resampled(SAMPLE_RATE)
                is_window = samples.shape[1] == WINDOW
                windows[tap][finger] = samples if is_window else strike_window(samples, _main_strike(samples)).copy()
        except (InputError, OSError) as error:
            content.part_flaws.append((sound, _unreadable(sound, error)))

    unheard = 0
    for tap, points, heard, contact in zip(taps.numbers, taps.points, taps.heard, taps.contact, strict=True):
        step = {"primitive": "tap", "tap": tap, "sound_contact": heard}
        recorded = np.isin(range(FINGERS), list(windows[tap]))
        if recorded.any():
            audio = np.zeros((FINGERS, WINDOW), np.float32)
            for finger, window in windows.pop(tap).items():
                audio[finger] = window
            content.steps.append(step | _contacts(points, contact & recorded) | {"audio": Signal(audio, SAMPLE_RATE)})
        # Contacts with no sound get a step of their own, so that no model learns from a blank window.
        if (contact & ~recorded).any() or not recorded.any():
            content.steps.append(step | _contacts(points, contact & ~recorded))
            unheard += np.count_nonzero(contact & ~recorded)
    if unheard:
        detail = f"{unheard} of {taps.contact.sum()} contacts have no usable audio file in a folder {path.stem!r}"
        content.flaws.append(Flaw("no-audio", detail))
    return content


def _contacts(points: np.ndarray, contact: np.ndarray) -> dict[str, np.ndarray]:
    return {"contact": contact, "contact_points": (points * contact[:, None]).astype(np.float32)}
