"""Finding an object's ringing in what users bring: audio files, imported sets, and knocks on a held object."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ...errors import InputError
from ...recordings import Dataset, EpisodeInfo, Signal
from ...recordings.importers.audio import AUDIO_SUFFIXES, UNREAD_AUDIO_SUFFIXES, Audio, read_audio
from ...recordings.importers.sources import LABEL_NAMES, Entry, list_recordings
from ...rig.streams import SAMPLE_RATE
from .rings import HIGHEST_HZ, MOST_RINGS, Mode, cut_rings, find_modes
from .sounds import Step, has_cue, is_whole

_MOST_READ = 4 * MOST_RINGS
_MOST_NAMED = 5
_PASSBAND = 0.45  # of a recording's sample rate; the edge of its filter, above this, rings like a mode
# The fingers' own masses bounce on the object below this frequency, and the tips' resonances are duller than this.
_GRIP_HZ, _GRIP_QUALITY = 650.0, 25.0


def audio_files(paths: Sequence[Path], notes: list[str]) -> list[Path]:
    """The files, once each, with each folder replaced by the audio files in it."""
    files = [file for path in paths for file in (_files_in(path, notes) if path.is_dir() else [path])]
    return list({file.resolve(): file for file in files}.values())


def modes_in_files(files: Sequence[Path], channel: int | None, notes: list[str]) -> list[Mode]:
    return _modes(((str(file), read_audio(file, channel=channel)) for file in files), notes)


def modes_in_dataset(dataset: Dataset, channel: int | None, notes: list[str]) -> list[Mode]:
    """From imported recordings, or from listening with microphones on the object."""
    _check_one_object([episode.info for episode in dataset], "the set", "choose with --episode")

    def sounds() -> Iterator[tuple[str, Audio]]:
        for episode in dataset:
            for number, step in enumerate(episode.steps("audio", "recording", "primitive"), 1):
                signal = step.get("recording", step.get("audio"))
                if isinstance(signal, Signal) and step.get("primitive", "listen") == "listen":
                    if channel is not None and not 0 <= channel < len(signal.samples):
                        raise InputError(f"episode {episode.key} has no channel {channel}; they count from 0")
                    samples = signal.samples if channel is None else signal.samples[[channel]]
                    yield f"{episode.key}, step {number}", Audio(samples, round(signal.rate))

    return _modes(sounds(), notes)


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


def _files_in(folder: Path, notes: list[str]) -> list[Path]:
    """As `sonictap import` reads the folder, with the labels of its tables or sub-folders."""
    try:
        listing = list_recordings(folder)
    except InputError as error:
        raise InputError(f"{str(error).partition(';')[0]}; name the audio files themselves") from None
    entries = [e for e in listing.entries if e.path.suffix.lower() in AUDIO_SUFFIXES + UNREAD_AUDIO_SUFFIXES]
    if any(entry.sounds is not None for entry in listing.entries):
        raise InputError(f"{folder} holds tap files; make a data set of them with `sonictap import`")
    if not entries:
        raise InputError(f"{folder} is no data set, and holds no audio file ({', '.join(AUDIO_SUFFIXES)})")
    _check_one_object(entries, str(folder), "name one object's files or folders")
    notes += _left_out([f"{name}: {flaw}" for name, flaw in listing.problems])
    return [entry.path for entry in entries]


def _check_one_object(recordings: Sequence[Entry | EpisodeInfo], holder: str, mend: str) -> None:
    for kind in ("object", *LABEL_NAMES):
        names = {str(each.object if kind == "object" else each.labels.get(kind, "")) for each in recordings} - {""}
        if len(names) > 1:
            kinds = {"category": "categories", "contents": "contents"}.get(kind, f"{kind}s")
            raise InputError(f"{holder} mixes {kinds} ({', '.join(sorted(names)[:_MOST_NAMED])}); {mend}")


def _left_out(problems: list[str]) -> list[str]:
    more = [f"{len(problems) - _MOST_NAMED} more were left out."] if len(problems) > _MOST_NAMED else []
    return [f"{problem}; left out." for problem in problems[:_MOST_NAMED]] + more


def _modes(sounds: Iterator[tuple[str, Audio]], notes: list[str]) -> list[Mode]:
    """From named recordings of one object."""
    rings, problems, highest = [], [], HIGHEST_HZ
    for name, audio in sounds:
        if len(rings) >= _MOST_READ:
            notes.append(f"There were enough knocks before {name}, so the rest were not used.")
            break
        if found := cut_rings(audio.resampled(SAMPLE_RATE)) if audio.usable else []:
            rings += found
            highest = min(highest, _PASSBAND * audio.sample_rate)
            notes += [f"{name}: {flaw}." for flaw in audio.flaws if flaw.kind == "truncated"]
        else:
            problems.append(f"{name}: {next((flaw for flaw in audio.flaws if flaw.fatal), 'no blow stands out')}")
    if not rings:
        if not problems:
            raise InputError("the data set has no sound of the hand's taps or of knocks; record some with --rig")
        others = f" (and {len(problems) - 1} more with no blow)" if len(problems) > 1 else ""
        raise InputError(f"{problems[0]}{others}; record sharp knocks on the object, in a quiet room")
    modes = find_modes(rings[:_MOST_READ], highest_hz=highest)
    if not modes:
        raise InputError("nothing rings after the blows; the object is too dull, or the recordings too noisy or short")
    if highest < HIGHEST_HZ:
        notes.append(f"The sample rate hides any modes above {highest:.0f} Hz.")
    notes += _left_out(problems)
    return modes
