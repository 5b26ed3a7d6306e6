"""What the touch and texture tasks share: options, and reading what users give them."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from tqdm import tqdm

from ...errors import InputError
from ...perception.clips import Clip
from ...recordings import Episode, Signal, open_dataset
from ...recordings.importers.audio import read_audio
from ...recordings.importers.series import SERIES_SUFFIXES, read_series

Label = Annotated[str | None, "The label, or the imported table's column, to learn."]
Rate = Annotated[float | None, "Sample rate in Hz of a time series that does not state its own."]


def open_episodes(data: Sequence[Path]) -> list[Episode]:
    folders = [data] if isinstance(data, str | Path) else data
    return [episode for folder in folders for episode in open_dataset(folder)]


def read_clips(clips: Sequence[Clip], progress: bool) -> Iterable[Signal]:
    return (clip.read() for clip in tqdm(clips, "measuring", unit="clip", disable=not progress, leave=False))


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
