"""Random access to a data set's signals. Both classes are map-style data sets for torch's `DataLoader`."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .episode import Episode
from .signals import SAMPLE_TYPES, read_samples

_INDEX = np.dtype(
    [
        ("episode", np.int32),
        ("step", np.int32),
        ("channel", np.int32),
        ("type", np.int8),
        ("batch", np.int32),
        ("channels", np.int32),
        ("rate", np.float64),
    ]
)


def _stack(cells: list[Any]) -> np.ndarray:
    if len({np.shape(cell) for cell in cells}) <= 1:
        return np.array(cells)
    return np.fromiter(cells, dtype=object, count=len(cells))


class Clips:
    """Every step that has the signal `name`, with all its channels. Samples are read only when asked for.

    An item is a dictionary of the samples under `name`, (channels, n), their `rate`, the numbers of its
    `episode` and `step`, and each of `values`. A value is the step's, else the episode's label of that name;
    "object" and "source" are the episode's. `self.values[name]` holds one for every item, and `self.index`
    has the fields `episode`, `step`, `channel` and `rate`.
    """

    def __init__(self, episodes: Iterable[Episode], values: Sequence[str] = (), *, name: str = "audio") -> None:
        self._build(episodes, values, name, where=None)

    def _build(self, episodes: Iterable[Episode], values: Sequence[str], name: str, where: str | None) -> None:
        if isinstance(episodes, str | os.PathLike):
            raise InputError(f"give episodes, such as open_dataset({os.fspath(episodes)!r}), and not their folder")
        self.episodes = list(episodes)
        self.name = name
        names = [values] if isinstance(values, str) else list(values)
        indexes = [np.empty(0, _INDEX)]
        gathered: dict[str, list[np.ndarray]] = {value: [] for value in names}
        for number, episode in enumerate(self.episodes):
            columns = episode.columns(name, *names, *([where] if where else []))
            rows = [
                (
                    number,
                    step,
                    channel,
                    SAMPLE_TYPES.index(at["type"]),
                    at["batch"] + channel,
                    count,
                    at["rate"],
                )
                for step, at in enumerate(columns.get(name, ()))
                if isinstance(at, dict)
                for channel, count in self._parts(at["channels"], columns[where][step] if where in columns else None)
            ]
            if rows:
                indexes.append(np.array(rows, _INDEX))
                for value in names:
                    gathered[value].append(self._gather(episode, columns, value, rows))
        self.index = np.concatenate(indexes)
        if self.episodes and not len(self):
            stored = {signal for episode in self.episodes for signal in episode.signal_names}
            if name not in stored:
                raise InputError(f"no episode has the signal {name!r}; they have {', '.join(sorted(stored)) or 'none'}")
        self.values = {value: self._join(parts) for value, parts in gathered.items()}

    def _gather(self, episode: Episode, columns: dict[str, Any], name: str, rows: list[Any]) -> np.ndarray:
        fallback = ({"object": episode.info.object, "source": episode.info.source} | episode.info.labels).get(name)
        column = columns.get(name, [None] * len(episode))
        cells = []
        for _, step, channel, *_ in rows:
            if column[step] is not None:
                cells.append(self._share(column[step], channel, columns[self.name][step]["channels"]))
            elif fallback is not None:
                cells.append(fallback)
            else:
                known = ", ".join(sorted({*episode.names, *episode.info.labels}))
                raise InputError(f"step {step} of episode {episode.key} has no {name!r}; the episode has {known}")
        return _stack(cells)

    @staticmethod
    def _join(parts: list[np.ndarray]) -> np.ndarray:
        if len({part.shape[1:] for part in parts}) == 1:
            return np.concatenate(parts)
        return _stack([cell for part in parts for cell in part])

    def _parts(self, channels: int, kept: Any) -> list[tuple[int, int]]:
        """The first channel and the number of channels of each item in a step."""
        return [(0, channels)]

    def _share(self, cell: Any, channel: int, channels: int) -> Any:
        """An item's part of a step's value."""
        return cell

    def __len__(self) -> int:
        return len(self.index)

    def samples(self, item: int) -> np.ndarray:
        """Just the samples of an item."""
        episode, _, _, sample_type, batch, channels, _ = self.index[item].item()
        return read_samples(self.episodes[episode].folder, SAMPLE_TYPES[sample_type], batch, channels)

    def __getitem__(self, item: int) -> dict[str, Any]:
        episode, step, channel, _, _, _, rate = self.index[item].item()
        found = {"episode": episode, "step": step, "channel": channel, "rate": rate}
        for name, values in self.values.items():
            value = values[item]
            found[name] = value.item() if isinstance(value, np.generic) else value
        return found | {self.name: self.samples(item)}


class Windows(Clips):
    """Every single channel of the signal `name`, (n,): for taps, one finger's strike window.

    Where a step has the flags `where`, only flagged channels count; `where=None` keeps them all. A value with
    one row for each channel, such as `material` or `contact_points`, gives an item its channel's row.
    """

    def __init__(
        self,
        episodes: Iterable[Episode],
        values: Sequence[str] = (),
        *,
        name: str = "audio",
        where: str | None = "contact",
    ) -> None:
        self._build(episodes, values, name, where)

    def _parts(self, channels: int, kept: Any) -> list[tuple[int, int]]:
        return [(channel, 1) for channel in range(channels) if kept is None or self._share(kept, channel, channels)]

    def _share(self, cell: Any, channel: int, channels: int) -> Any:
        return cell[channel] if np.shape(cell)[:1] == (channels,) else cell

    def samples(self, item: int) -> np.ndarray:
        return super().samples(item)[0]
