"""Reading a data set."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ..assets.files import check_name
from ..errors import InputError, unknown_name
from .episode import Episode
from .files import EPISODES, read_settings
from .writer import recover


class Dataset:
    """A sequence of episodes, from one folder or several (`first + second`)."""

    def __init__(self, episodes: Iterable[Episode], settings: dict[str, Any] | None = None) -> None:
        self.episodes = list(episodes)
        self.settings = settings or {}

    def __len__(self) -> int:
        return len(self.episodes)

    def __iter__(self) -> Iterator[Episode]:
        return iter(self.episodes)

    def __getitem__(self, index_or_key: int | str) -> Episode:
        if not isinstance(index_or_key, str):
            return self.episodes[index_or_key]
        for episode in self:
            if episode.key == index_or_key:
                return episode
        raise unknown_name("episode", index_or_key, (episode.key for episode in self))

    def __add__(self, other: "Dataset") -> "Dataset":
        return Dataset(self.episodes + other.episodes)

    def __repr__(self) -> str:
        return f"<Dataset: {len(self)} episodes, {sum(map(len, self))} steps>"

    def where(self, keep: Callable[[Episode], bool]) -> "Dataset":
        return Dataset(filter(keep, self), self.settings)

    @property
    def objects(self) -> list[str]:
        return sorted({episode.info.object for episode in self} - {""})

    @property
    def digest(self) -> str:
        """Of the content as written, whatever the episodes' keys, order and timing. `verify` checks it."""
        return hashlib.sha256("".join(sorted(episode.digest for episode in self)).encode()).hexdigest()

    def verify(self) -> list[str]:
        """Read everything, and return one message for each damaged episode."""
        problems = []
        for episode in self:
            try:
                episode.verify()
            except InputError as error:
                problems.append(str(error))
        return problems


def open_dataset(folder: str | Path, *, on_damage: Callable[[str], None] | None = None) -> Dataset:
    """The finished episodes in `folder`, in the order of their keys. A run may still be adding to it.

    An episode whose description cannot be read raises `InputError`. With `on_damage` it is left out instead,
    and the message is passed there.
    """
    folder = check_name(Path(folder).expanduser().absolute())
    settings = read_settings(folder)
    recover(folder)
    episodes = []
    for path in sorted(path for path in (folder / EPISODES).glob("[!.@]*") if path.is_dir()):
        try:
            episodes.append(Episode(path))
        except InputError as error:
            if on_damage is None:
                raise
            on_damage(str(error))
    return Dataset(episodes, settings)
