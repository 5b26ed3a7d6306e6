"""Adding episodes to a data set so that a crash loses no finished one.

An episode is built in a staging folder and moved into place by one rename. A durable episode also journals
each step as a one-step episode, and a journal left by a crash becomes an episode marked incomplete.
"""

import json
import re
import shutil
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from ..assets.files import check_name
from ..errors import InputError
from .episode import Episode, EpisodeFiles, EpisodeInfo
from .files import (
    EPISODES,
    FORMAT,
    JOURNALS,
    LOCK,
    MANIFEST,
    STAGING,
    VERSION,
    publish,
    read_settings,
    sync,
    to_json,
)

_KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,149}")
_INTERRUPTED = ".interrupted-"
_JOURNAL_START = "start"


def _new_staging_folder(folder: Path) -> Path:
    # Unique, since a killed run's workers may still be writing when the next run starts.
    return folder / STAGING / uuid.uuid4().hex


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / LOCK, timeout=0, thread_local=False)


def _recover_journal(folder: Path, journal: Path) -> None:
    """Turn a journal into an incomplete episode. A crash at any point here only repeats the work."""
    key = journal.name.rpartition(_INTERRUPTED)[0]
    steps = sorted(journal.glob("[0-9]*"))
    if steps and not any((folder / EPISODES / name).exists() for name in (key, journal.name)):
        start = Episode(journal / _JOURNAL_START)
        info = replace(start.info, complete=False)
        with EpisodeFiles(_new_staging_folder(folder), info, start.arrays()) as files:
            for step in steps:
                files.add_step(Episode(step)[0])
        publish(files.folder, folder / EPISODES / journal.name)
    shutil.rmtree(journal)


def recover(folder: Path) -> None:
    """Keep the steps of durable episodes that a crash cut short, unless a run is writing to `folder`."""
    if any((folder / JOURNALS).glob("*")):
        # A full or read-only disk must not keep the finished episodes from being read.
        with suppress(Timeout, OSError), _lock(folder):
            for journal in sorted((folder / JOURNALS).glob("*")):
                _recover_journal(folder, journal)


class EpisodeWriter(EpisodeFiles):
    """An episode in progress, from `DatasetWriter.episode`. Leaving its `with` block finishes it."""

    def __init__(
        self,
        dataset: "DatasetWriter",
        key: str,
        info: EpisodeInfo,
        arrays: Mapping[str, Any] | None,
        durable: bool,
    ) -> None:
        super().__init__(dataset.staging_folder(), info, arrays)
        self.key = key
        self._dataset = dataset
        self._journal = None
        if durable:
            self._journal = dataset.folder / JOURNALS / f"{key}{_INTERRUPTED}{uuid.uuid4().hex[:8]}"
            self._journal.mkdir()
            sync(self._journal.parent)
            self._write_journal(self._journal / _JOURNAL_START, info, [], self.arrays)

    def _write_journal(
        self, entry: Path, info: EpisodeInfo, steps: list[Mapping[str, Any]], arrays: Mapping[str, Any]
    ) -> None:
        with EpisodeFiles(self._dataset.staging_folder(), info, arrays) as files:
            for step in steps:
                files.add_step(step)
        publish(files.folder, entry)

    def _store(self, step: Mapping[str, Any], cells: dict[str, Any]) -> None:
        super()._store(step, cells)
        if self._journal:
            self._write_journal(self._journal / f"{len(self):09d}", EpisodeInfo(self.info.source), [step], {})

    def finish(self) -> None:
        """Make the episode part of the data set."""
        super().finish()
        self._dataset.commit(self.key, self.folder)
        if self._journal:
            shutil.rmtree(self._journal)

    def abandon(self) -> None:
        """Drop the episode. A durable one keeps its steps, under another key and marked incomplete."""
        super().abandon()
        if self._journal:
            # On a full disk the journal waits for the next program that opens the set.
            with suppress(OSError):
                _recover_journal(self._dataset.folder, self._journal)


class DatasetWriter:
    """Creates a data set in `folder`, or adds to one made with equal `settings`. One writer at a time."""

    def __init__(self, folder: str | Path, settings: Mapping[str, Any] | None = None) -> None:
        self.folder = check_name(Path(folder).expanduser().absolute())
        self.settings = json.loads(to_json(dict(settings or {})))
        self._next_number = 0
        self._check_folder()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._lock = _lock(self.folder)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"{folder} is in use by another run; wait, or choose another folder") from None
        try:
            self._prepare()
        except BaseException:
            self._lock.release()
            raise

    def _check_folder(self) -> None:
        if (self.folder / MANIFEST).exists():
            stored = read_settings(self.folder)
            differences = [
                f"{name} was {to_json(stored.get(name)):.60}, now {to_json(self.settings.get(name)):.60}"
                for name in sorted(stored.keys() | self.settings.keys())
                if stored.get(name) != self.settings.get(name)
            ]
            if differences:
                raise InputError(
                    f"{self.folder} was made with other settings ({'; '.join(differences)}); "
                    "repeat those to resume it, or choose another folder"
                )
        elif self.folder.is_file() or any(self.folder.glob("[!.]*")):
            raise InputError(f"{self.folder} exists and is not a data set; choose a new or empty folder")

    def _prepare(self) -> None:
        self._check_folder()  # another run may have made it before we held the lock
        shutil.rmtree(self.folder / STAGING, ignore_errors=True)
        (self.folder / STAGING).mkdir(exist_ok=True)
        self._created = not (self.folder / MANIFEST).exists()
        if self._created:
            manifest = {"format": FORMAT, "version": VERSION, "settings": self.settings}
            staged = self.staging_folder()
            staged.write_text(to_json(manifest, indent=1), encoding="utf-8")
            publish(staged, self.folder / MANIFEST)
        (self.folder / EPISODES).mkdir(exist_ok=True)
        (self.folder / JOURNALS).mkdir(exist_ok=True)
        for journal in sorted((self.folder / JOURNALS).glob("*")):
            _recover_journal(self.folder, journal)

    def __contains__(self, key: str) -> bool:
        """Whether the episode with this key is finished."""
        return (self.folder / EPISODES / key).exists()

    def _check_key(self, key: str) -> None:
        if not self._lock.is_locked:
            raise InputError(f"the writer of {self.folder} has been closed")
        if not _KEY.fullmatch(key):
            raise InputError(f"an episode's key is up to 150 letters, digits and . _ -, not {key!r}")
        if key in self:
            raise InputError(f"{self.folder} already has an episode {key!r}")

    def _free_key(self) -> str:
        while True:
            key = f"{self._next_number:07d}"
            self._next_number += 1
            if key not in self:
                return key

    def episode(
        self,
        info: EpisodeInfo,
        *,
        key: str | None = None,
        arrays: Mapping[str, Any] | None = None,
        durable: bool = False,
    ) -> EpisodeWriter:
        """Start an episode, by default under the next free number.

        `arrays` belong to the whole episode. With `durable`, each step is safe on disk once it is added.
        """
        key = self._free_key() if key is None else key
        self._check_key(key)
        return EpisodeWriter(self, key, info, arrays, durable)

    def write_episode(
        self,
        info: EpisodeInfo,
        steps: Iterable[Mapping[str, Any]],
        *,
        key: str | None = None,
        arrays: Mapping[str, Any] | None = None,
    ) -> str:
        """Write a whole episode and return its key."""
        with self.episode(info, key=key, arrays=arrays) as episode:
            for step in steps:
                episode.add_step(step)
        return episode.key

    def staging_folder(self) -> Path:
        """An unused path where any process may build an episode for `commit`."""
        return _new_staging_folder(self.folder)

    def commit(self, key: str, staged: Path) -> None:
        self._check_key(key)
        publish(staged, self.folder / EPISODES / key)

    def close(self) -> None:
        if self._lock.is_locked:
            shutil.rmtree(self.folder / STAGING, ignore_errors=True)
            self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type and issubclass(error_type, Exception) and self._created and self._lock.is_locked:
            # A run that failed with nothing to keep leaves the folder free for mended settings.
            with suppress(OSError):
                (self.folder / JOURNALS).rmdir()
                (self.folder / EPISODES).rmdir()
                (self.folder / MANIFEST).unlink()
        self.close()
