"""Finding an object's ringing in what users bring: audio files, imported sets, and knocks on a held object."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...recordings import Dataset, Signal
from ...recordings.importers.audio import AUDIO_SUFFIXES, Audio, read_audio
from ...rig.streams import SAMPLE_RATE
from .rings import MOST_RINGS, Mode, cut_rings, find_modes
from .sounds import Step, has_cue, is_whole

_MOST_READ = 4 * MOST_RINGS
# The fingers' own masses bounce on the object below this frequency, and the tips' resonances are duller than this.
_GRIP_HZ, _GRIP_QUALITY = 650.0, 25.0


def audio_files(paths: Sequence[Path]) -> list[Path]:
    """The files, with each folder replaced by the audio files in it."""
    files = []
    for path in paths:
        inside = [p for p in sorted(path.rglob("[!.]*")) if p.suffix.lower() in AUDIO_SUFFIXES]
        if path.is_dir() and not inside:
            raise InputError(f"{path} is no data set, and holds no audio file ({', '.join(AUDIO_SUFFIXES)})")
        files += inside or [path]
    return files


def modes_in_files(files: Sequence[Path], channel: int | None, notes: list[str]) -> list[Mode]:
    def rings() -> Iterator[np.ndarray]:
        for file in files:
            audio = read_audio(file, channel=channel)
            found = cut_rings(audio.resampled(SAMPLE_RATE)) if audio.usable else []
            if not found:
                notes.append(f"{file}: {audio.flaws[0] if audio.flaws else 'no blow stands out'}; left out.")
            yield from found

    return _modes(rings())


def modes_in_dataset(dataset: Dataset, channel: int | None) -> list[Mode]:
    """From imported recordings, or from listening with microphones on the object."""
    for kind in ("object", "material", "label"):
        names = {str(e.info.object if kind == "object" else e.info.labels.get(kind, "")) for e in dataset} - {""}
        if len(names) > 1:
            listed = ", ".join(sorted(names)[:5])
            raise InputError(f"the set mixes {kind}s ({listed}); give one object's files, or choose with --episode")

    def rings() -> Iterator[np.ndarray]:
        for episode in dataset:
            for step in episode.steps("audio", "recording", "primitive"):
                signal = step.get("recording", step.get("audio"))
                if isinstance(signal, Signal) and step.get("primitive", "listen") == "listen":
                    if channel is not None and channel >= len(signal.samples):
                        raise InputError(f"episode {episode.key} has no channel {channel}; they count from 0")
                    samples = signal.samples if channel is None else signal.samples[[channel]]
                    yield from cut_rings(Audio(samples, round(signal.rate)).resampled(SAMPLE_RATE))

    return _modes(rings())


def is_held_knock(step: Step) -> bool:
    return step.get("primitive") == "listen" and bool(step["holding"][0]) and has_cue(step)


def modes_in_grip(steps: Iterable[Step]) -> list[Mode]:
    """As the fingers that hold the object hear them: a little higher, and dying sooner, than when it is free."""
    knocks = (step for step in steps if is_held_knock(step) and is_whole(step))
    rings = [ring for step in knocks for ring in cut_rings(step["recording"].samples[step["contact"] > 0])]
    modes = [mode for mode in find_modes(rings, _GRIP_QUALITY) if mode.frequency_hz > _GRIP_HZ]
    # A contact is not linear, so a loud mode has a faint octave.
    return [
        mode
        for mode in modes
        if not any(
            abs(mode.frequency_hz / m.frequency_hz - 2) < 0.004 and mode.level_db < m.level_db - 20 for m in modes
        )
    ]


def _modes(rings: Iterator[np.ndarray]) -> list[Mode]:
    found = list(islice(rings, _MOST_READ))
    if not found:
        raise InputError("no blow stands out in these recordings; knock the object sharply, in a quiet room")
    modes = find_modes(found)
    if not modes:
        raise InputError("nothing rings after the blows; the object is too dull, or the recordings too noisy or short")
    return modes
