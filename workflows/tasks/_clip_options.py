"""What the touch and texture tasks share: options, and reading what users give them."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from tqdm import tqdm

from ...errors import InputError
from ...perception.clips import Clip
from ...perception.model_files import TWIN_CAVEAT
from ...recordings import Episode, Signal, open_dataset
from ...recordings.importers.audio import read_audio
from ...recordings.importers.series import SERIES_SUFFIXES, read_series
from ...twin.profile import Profile, load_profile

Label = Annotated[str | None, "The label, or the imported table's column, to learn."]
Rate = Annotated[float | None, "Sample rate in Hz of a time series that does not state its own."]
Calibration = Annotated[Path | None, "A file from `sonictap calibrate`: the twin imitates that rig."]


def twin_profile(profile: Path | None, data: Sequence[Path]) -> Profile | None:
    if profile and data:
        raise InputError("--profile shapes the twin's recordings, and with --data none are made; leave one out")
    return load_profile(profile) if profile else None


def origin(clips: Sequence[Clip], profile: Profile | None) -> dict[str, Any]:
    """What a model's card says of the clips that it learnt from."""
    card: dict[str, Any] = {
        "trained_on": sorted({clip.episode.info.source for clip in clips}),
        "recordings": dict(sorted(Counter(clip.label for clip in clips).items())),
    }
    card |= {"caveat": TWIN_CAVEAT} if card["trained_on"] == ["twin"] else {}
    return card | ({"profile": profile.record()} if profile else {})


def open_episodes(data: Sequence[Path]) -> list[Episode]:
    folders = [data] if isinstance(data, str | Path) else data
    return [episode for folder in folders for episode in open_dataset(folder)]


def read_clips(clips: Sequence[Clip], progress: bool) -> Iterable[Signal]:
    shown = progress and sys.stderr.isatty()
    return (clip.read() for clip in tqdm(clips, "measuring", unit="clip", disable=not shown, leave=False))


def read_recording(path: str | Path, rate: float | None = None, *, progress: bool = False) -> Signal:
    """An audio file, or a time series such as an accelerometer's. With `progress`, its flaws are printed."""
    if Path(path).suffix.lower() in SERIES_SUFFIXES:
        series = read_series(path, rate=rate)
        if series.rate is None:
            raise InputError(f"{path}: has no times or rate; give --rate")
        if len(series.signals) > 1:
            raise InputError(f"{path}: holds several series ({', '.join(series.signals)}); keep one")
        recording, flaws = Signal(next(iter(series.signals.values())), series.rate), series.flaws
    else:
        audio = read_audio(path)
        recording, flaws = Signal(audio.samples, audio.sample_rate), audio.flaws
    for flaw in flaws:
        if flaw.kind == "silent":  # what little there is, is dither
            recording = Signal(np.zeros_like(recording.samples), recording.rate)
        elif flaw.fatal:
            raise InputError(f"{path}: {flaw}")
        if progress:
            print(f"{path}: {flaw}", file=sys.stderr)
    return recording
