"""Users' data sets and files as explorations, for the material and identity tasks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ...errors import InputError
from ...perception.taps import Taps
from ...recordings import Episode
from ._clip_options import open_episodes
from ._inputs import blaming, read_inputs


def stored_taps(data: Sequence[Path], *, mels: bool = False, progress: bool = False) -> list[tuple[Episode, Taps]]:
    """Each episode that has taps, with them."""
    episodes = tqdm(open_episodes(data), "measuring", unit="episode", disable=not progress, leave=False)
    found = [(episode, taps) for episode in episodes if len(taps := Taps.from_observations(episode, mels=mels))]
    if not found:
        raise InputError("the data holds no taps with audio")
    return found


def file_taps(files: Sequence[Path], *, progress: bool = False) -> list[tuple[dict[str, Any], Taps]]:
    """The strikes in each audio file, or in each episode of a data set, with where they came from."""
    found = []
    for origin, source in read_inputs(files, progress=progress):
        with blaming(origin):
            stored = isinstance(source, Episode)
            taps = Taps.from_observations(source) if stored else Taps.from_recording(source.samples, source.rate)
        found.append((origin, taps))
    return found


def episode_value(episode: Episode, name: str) -> str:
    """A label, or a column of the imported table, in any letter case. Empty if the episode has none."""
    values = episode.info.metadata | episode.info.labels | {"object": episode.info.object}
    return next((str(value) for key, value in values.items() if key.casefold() == name.casefold()), "")


def label_choices(episodes: Iterable[Episode]) -> str:
    """What `--label` could name, for a message."""
    values = (episode.info.labels | episode.info.metadata for episode in episodes)
    names = sorted({name for each in values for name, value in each.items() if not isinstance(value, dict | list)})
    return f"--label can name one of: {', '.join(names)}" if names else "the data has no labels"


def relabelled(taps: Taps, label: str) -> Taps:
    return replace(taps, materials=np.full(len(taps), label))
