"""Users' data sets and files as explorations, for the material and identity tasks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ...errors import InputError
from ...perception.taps import Taps
from ...recordings import Episode, open_dataset
from ._clip_options import open_episodes, read_recording


def stored_taps(data: Sequence[Path], *, mels: bool = False, progress: bool = False) -> list[tuple[Episode, Taps]]:
    """Each episode that has taps, with them."""
    episodes = tqdm(open_episodes(data), "measuring", unit="episode", disable=not progress, leave=False)
    found = [(episode, taps) for episode in episodes if len(taps := Taps.from_observations(episode, mels=mels))]
    if not found:
        raise InputError("the data holds no taps with audio")
    return found


def file_taps(files: Sequence[Path], *, progress: bool = False) -> list[tuple[dict[str, Any], Taps]]:
    """The strikes in each audio file, or in each episode of a data set's folder, with where they came from."""
    found = []
    for file in [files] if isinstance(files, str | Path) else files:
        try:
            if Path(file).is_dir():
                found += [
                    ({"file": str(file), "episode": e.key}, Taps.from_observations(e)) for e in open_dataset(file)
                ]
            else:
                recording = read_recording(file, progress=progress)
                found.append(({"file": str(file)}, Taps.from_recording(recording.samples, recording.rate)))
        except InputError as error:
            raise InputError(str(error) if str(file) in str(error) else f"{file}: {error}") from None
    return found


def episode_value(episode: Episode, name: str) -> str:
    """A label, or a column of the imported table, in any letter case. Empty if the episode has none."""
    values = episode.info.metadata | episode.info.labels | {"object": episode.info.object}
    return next((str(value) for key, value in values.items() if key.casefold() == name.casefold()), "")


def relabelled(taps: Taps, label: str) -> Taps:
    return replace(taps, materials=np.full(len(taps), label))
