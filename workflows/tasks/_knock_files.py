"""Users' recordings for the material task: whether the hand made them, and the knocks in those it did not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from tqdm import tqdm

from ...errors import InputError
from ...perception.knock.features import Knocks
from ...perception.knock.model import KIND
from ...perception.model_files import load_model
from ...recordings import Episode, Signal, open_dataset
from ...recordings.importers.sources import list_recordings
from ...rig.streams import FINGERS, SAMPLE_RATE
from ...rig.strikes import WINDOW
from ._clip_options import read_recording
from ._inputs import is_data_set
from ._tap_sets import episode_value

Recording = Annotated[
    Literal["auto", "hand", "ordinary"],
    "Whose sound: the hand's fingertips, or an ordinary recording of knocks. Default: told from the files.",
]


@dataclass(frozen=True, eq=False)
class Take:
    """The knocks in one file or episode."""

    name: str
    label: str
    object: str
    knocks: Knocks


def is_ordinary(recording: str, data: Sequence[Path], model: Path | None) -> bool:
    """Whether a job is about ordinary recordings: as the model says, or the user, or the data."""
    if model:
        kind = "ordinary" if load_model(model, "material").kind == KIND else "hand"
        if recording not in ("auto", kind):
            raise InputError(f"{model} is a model for --recording {kind}, not {recording}")
        return kind == "ordinary"
    if recording != "auto":
        return recording == "ordinary"
    kinds = {_holds_ordinary(Path(path)) for path in ([data] if isinstance(data, str | Path) else data)}
    if len(kinds) > 1:
        raise InputError("the data mixes the hand's taps with ordinary recordings; choose with --recording")
    return True in kinds


def _holds_ordinary(path: Path) -> bool:
    if is_data_set(path):
        return not any(map(is_hand_episode, open_dataset(path)))
    if any(entry.sounds is not None for entry in list_recordings(path).entries):
        raise InputError(f"{path} holds the hand's tap files; make a data set of it with `sonictap import`")
    return True


def is_hand_signal(signal: Signal) -> bool:
    """Whether audio has the hand's four channels, or is exactly one of its strike windows."""
    *channels, length = signal.samples.shape
    return channels == [FINGERS] or (length, signal.rate) == (WINDOW, SAMPLE_RATE)


def is_hand_episode(episode: Episode) -> bool:
    if episode.info.source != "import" or "contact" in episode.names or "audio" not in episode.signal_names:
        return True
    first = episode.signal(0, "audio")
    # Importing cuts any recording into windows, so then only the channels tell.
    return len(first.samples) == FINGERS if "strike_time" in episode.names else is_hand_signal(first)


def episode_knocks(episode: Episode) -> Knocks:
    parts = []
    for step in episode.steps(*({"audio", "strike_time"} & set(episode.names))):
        if isinstance(audio := step.get("audio"), Signal):
            knocks = Knocks.from_recording(audio.samples, audio.rate)
            if "strike_time" in step and len(knocks):  # a window about one strike may hold the next too
                knocks = replace(knocks[:1], times=0 * knocks.times[:1] + step["strike_time"])
            parts.append(knocks)
    return Knocks.join(parts)


def labelled_takes(data: Sequence[Path], label: str | None, *, progress: bool) -> tuple[list[Take], list[str]]:
    """What data sets, folders with a sub-folder for each class, or label tables hold; and why any file is left out."""
    takes, skipped, spellings = [], [], {}
    for source in [data] if isinstance(data, str | Path) else data:
        for take in _takes(Path(source).expanduser(), label, skipped, progress):
            if take.label:
                takes.append(replace(take, label=spellings.setdefault(take.label.casefold(), take.label)))
            else:
                skipped.append(f"{take.name}: no label")
    if not takes:
        cause = f" ({skipped[0]})" if skipped else ""
        raise InputError(f"the data holds no labelled knocks{cause}; put each class's recordings in a sub-folder")
    return takes, skipped


def _takes(source: Path, label: str | None, skipped: list[str], progress: bool) -> Iterator[Take]:
    if is_data_set(source):
        for episode in tqdm(open_dataset(source), "measuring", unit="episode", disable=not progress, leave=False):
            named = episode_value(episode, label or "label") or ("" if label else episode_value(episode, "material"))
            yield Take(episode.key, named, episode.info.object, episode_knocks(episode))
        return
    listing = list_recordings(source, label_column=label)
    skipped += [f"{name}: {flaw}" for name, flaw in listing.problems]
    for entry in tqdm(listing.entries, "measuring", unit="file", disable=not progress, leave=False):
        try:
            audio = read_recording(entry.path)
            knocks = Knocks.from_recording(audio.samples, audio.rate)
        except InputError as error:
            skipped.append(f"{entry.path}: {str(error).removeprefix(f'{entry.path}: ')}")
        else:
            yield Take(
                str(entry.path), entry.labels.get("label") or entry.labels.get("material", ""), entry.object, knocks
            )
