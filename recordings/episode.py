"""One episode's folder: writing it and reading it."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError, unknown_name
from .files import ARRAYS, EPISODE_INFO, STEPS, reading, to_json
from .signals import LOCATION, SampleWriter, Signal, digest_samples, read_samples
from .tables import as_cell, digest_table, from_column, to_table


@dataclass
class EpisodeInfo:
    """What holds for a whole episode. All of it counts towards the digest, so keep clock times out."""

    source: str  # "twin", "hardware" or "import"
    object: str = ""  # what was touched; splits keep an object on one side
    seed: int | None = None
    labels: dict[str, Any] = field(default_factory=dict)  # things to predict: text or numbers
    metadata: dict[str, Any] = field(default_factory=dict)  # anything else, as JSON values
    complete: bool = True  # False for the steps saved from an interrupted episode


@cache
def _release() -> str:
    return version("sonictap")


def _digest(info: EpisodeInfo, steps: pa.Table, arrays: pa.Table, samples: dict[str, str]) -> str:
    content = [asdict(info), digest_table(steps), digest_table(arrays), samples]
    return hashlib.sha256(to_json(content).encode()).hexdigest()


def _traits(value: Signal | np.ndarray) -> dict[str, str]:
    """What must stay the same from step to step. An empty list has no type."""
    if isinstance(value, Signal):
        return {"form": "is a signal"}
    form = {"form": f"has {value.ndim} axes"}
    return form | {"type": "is text" if value.dtype.kind == "U" else "is numeric"} if value.size else form


class EpisodeFiles:
    """Writes an episode into a new `folder`, which is readable after `finish` or its `with` block.

    `info` and `arrays` may be changed until then.
    """

    def __init__(self, folder: Path, info: EpisodeInfo, arrays: Mapping[str, Any] | None = None) -> None:
        to_json(asdict(info))  # refuse now what could not be written at the end
        self.folder = folder
        self.info = info
        self.is_open = True
        self.arrays: dict[str, Any] = {name: as_cell(name, value) for name, value in (arrays or {}).items()}
        self._rows: list[dict[str, Any]] = []
        self._traits: dict[tuple[str, str], str] = {}
        self._samples = SampleWriter(folder)
        folder.mkdir(parents=True)

    def __len__(self) -> int:
        return len(self._rows)

    def add_step(self, step: Mapping[str, Any]) -> None:
        """Append a step: names with a `Signal`, a number, text or an array. None is the same as absent."""
        self._check_open()
        cells = {
            name: value if isinstance(value, Signal) else as_cell(name, value)
            for name, value in step.items()
            if value is not None
        }
        if not cells:
            raise InputError("a step needs at least one value")
        traits = {(name, aspect): trait for name in cells for aspect, trait in _traits(cells[name]).items()}
        for key, trait in traits.items():
            if (earlier := self._traits.get(key, trait)) != trait:
                raise InputError(f"{key[0]!r} {trait} in step {len(self)}, but in earlier steps it {earlier}")
        self._traits |= traits
        try:
            self._store(step, cells)
        except BaseException:  # a half-written step must never be finished into an episode
            self.abandon()
            raise

    def _store(self, step: Mapping[str, Any], cells: dict[str, Any]) -> None:
        for name in sorted(cells):
            if isinstance(cells[name], Signal):
                cells[name] = self._samples.add(cells[name])
        self._rows.append(cells)

    def _check_open(self) -> None:
        if not self.is_open:
            raise InputError("this episode has been finished or abandoned; start another")

    def abandon(self) -> None:
        self.is_open = False
        with suppress(OSError):  # the disk may be full
            self._samples.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def finish(self) -> None:
        self._check_open()
        self.is_open = False
        samples = self._samples.close()
        steps = to_table(self._rows)
        arrays = to_table([{name: as_cell(name, value) for name, value in self.arrays.items()}])
        for name, table in ((STEPS, steps), (ARRAYS, arrays)):
            if table.num_columns:
                pq.write_table(table, self.folder / name, compression="zstd", write_statistics=False)
        info = EpisodeInfo(**json.loads(to_json(asdict(self.info))))
        description = asdict(info) | {
            "steps": len(self),
            "digest": _digest(info, steps, arrays, samples),
            "written": {"at": datetime.now(UTC).isoformat(timespec="seconds"), "sonictap": _release()},
        }
        (self.folder / EPISODE_INFO).write_text(to_json(description, indent=1), encoding="utf-8")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self.finish()
        else:
            self.abandon()


class Episode:
    """A stored episode: a sequence of steps. Only its description is held in memory."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.key = folder.name
        with reading(folder / EPISODE_INFO):
            description = json.loads((folder / EPISODE_INFO).read_bytes())
            self.info = EpisodeInfo(**{item.name: description[item.name] for item in fields(EpisodeInfo)})
            self.digest: str = description["digest"]
            self.written: dict[str, str] = description["written"]
            self._length: int = description["steps"]
            texts = (self.info.source, self.info.object, self.digest)
            if not (
                all(isinstance(text, str) for text in texts)
                and all(isinstance(values, dict) for values in (self.info.labels, self.info.metadata))
                and isinstance(self._length, int)
                and 0 <= self._length < 2**31
            ):
                raise TypeError("a value is of the wrong kind")

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<Episode {self.key}: {self.info.object or self.info.source}, {len(self)} steps>"

    def _table(self, file: str, names: tuple[str, ...] | None = None) -> pa.Table:
        path = self.folder / file
        if (file == STEPS and not len(self)) or (file == ARRAYS and not path.exists()):
            return pa.table({})
        with reading(path), pq.ParquetFile(path) as table:
            return table.read(names, use_threads=False)

    def _schema(self) -> pa.Schema:
        if not len(self):
            return pa.schema([])
        with reading(self.folder / STEPS):
            return pq.read_schema(self.folder / STEPS)

    @property
    def names(self) -> list[str]:
        """The names in this episode's steps, signals included."""
        return self._schema().names

    @property
    def signal_names(self) -> list[str]:
        return [column.name for column in self._schema() if column.type == LOCATION]

    def columns(self, *names: str) -> dict[str, Any]:
        """Those of `names` that the episode has (or all), each as `column` gives it, in one read."""
        table = self._table(STEPS, names or None)
        with reading(self.folder / STEPS):
            return {name: from_column(table, name) for name in table.column_names}

    def column(self, name: str) -> Any:
        """One value of every step, as an array (steps, ...).

        If steps differ in its shape or some lack it, a list with None for those. A signal's column is a list
        of dictionaries with its `channels`, `length` and `rate`; `signal` reads the samples.
        """
        found = self.columns(name)
        if name not in found:
            raise unknown_name(f"value of episode {self.key}", name, self.names)
        return found[name]

    def arrays(self, *names: str) -> dict[str, Any]:
        """The arrays that belong to the whole episode, such as `cloud_points`: those of `names`, or all."""
        table = self._table(ARRAYS, names or None)
        with reading(self.folder / ARRAYS):
            return {name: from_column(table, name)[0] for name in table.column_names}

    def _load(self, location: dict[str, Any]) -> Signal:
        samples = read_samples(self.folder, location["type"], location["batch"], location["channels"])
        return Signal(samples, location["rate"])

    def signal(self, step: int, name: str = "audio") -> Signal:
        """One step's signal. For many, iterate over the episode or use `Clips` or `Windows`."""
        location = self.column(name)[step]
        if not isinstance(location, dict):
            raise InputError(f"step {step} of episode {self.key} has no signal {name!r}")
        return self._load(location)

    def _step(self, columns: dict[str, Any], index: int) -> dict[str, Any]:
        cells = ((name, column[index]) for name, column in columns.items())
        return {name: self._load(cell) if isinstance(cell, dict) else cell for name, cell in cells if cell is not None}

    def steps(self, *names: str) -> Iterator[dict[str, Any]]:
        """Each step as it was given to `add_step`: just `names`, or everything."""
        columns = self.columns(*names)
        return (self._step(columns, index) for index in range(len(self)))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return self.steps()

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self._step(self.columns(), range(len(self))[index])

    def verify(self) -> None:
        """Read everything, and raise `InputError` unless it is what was written."""
        with reading(self.folder):
            steps = self._table(STEPS)
            digest = _digest(self.info, steps, self._table(ARRAYS), digest_samples(self.folder))
        if digest != self.digest or steps.num_rows != len(self):
            raise InputError(f"{self.folder} is damaged: its content no longer matches its digest")
