"""The twin's explorations for the material and identity tasks, made on every core and cached."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ...errors import InputError
from ...perception.strike_features import FEATURE_VERSION
from ...perception.taps import Taps
from ...twin.profile import Profile
from . import task_cache
from ._parallel import on_every_core, save_arrays

TRAINING_OBJECTS, VARIANTS, VALIDATION_OBJECTS = 750, 8, 150
_FEWEST_FOR_WORKERS = 20  # objects; starting a worker takes as long as tapping a few


class _Job(NamedTuple):
    """Variants of an object that are `sampled`, or placements in which it is `explored`."""

    way: Literal["sampled", "explored"]
    name: str
    numbers: Sequence[int]


@dataclass(frozen=True)
class TwinTaps:
    seed: int = 0
    profile: Profile | None = None
    mels: bool = False
    progress: bool = False

    @property
    def key(self) -> str:
        """Part of the name of all that is made from these explorations and cached."""
        parts = (FEATURE_VERSION, self.seed, *([self.profile.digest] if self.profile else []))
        return "-".join(map(str, parts))

    def training(self, objects: int) -> list[list[Taps]]:
        """Two short explorations of each variant of so many shapes from the catalogue's training split."""
        jobs = [_Job("sampled", name, range(VARIANTS)) for name in _sample(objects, "train")]
        return [pair for variants in self._made(jobs) for pair in variants]

    def validation(self, training_objects: int, placements: int) -> dict[str, list[Taps]]:
        count = max(training_objects * VALIDATION_OBJECTS // TRAINING_OBJECTS, 3)
        return self.explorations(_sample(count, "validation"), range(placements))

    def test(self, objects: int, placements: int) -> dict[str, list[Taps]]:
        return self.explorations(_sample(objects, "test"), range(placements))

    def explorations(self, names: Sequence[str], placements: Sequence[int]) -> dict[str, list[Taps]]:
        """The paper's whole exploration of each catalogue object, once in each placement."""
        made = self._made([_Job("explored", name, placements) for name in names])
        return {name: [taps for (taps,) in each] for name, each in zip(names, made, strict=True)}

    def _made(self, jobs: Sequence[_Job]) -> list[list[list[Taps]]]:
        wanted = (job._replace(numbers=[n for n in job.numbers if not self._is_cached(job, n)]) for job in jobs)
        missing = [job for job in wanted if job.numbers]
        on_every_core(self._make, missing, _FEWEST_FOR_WORKERS, "tapping", progress=self.progress)
        return [[self._read(self._path(job, number)) for number in job.numbers] for job in jobs]

    def _path(self, job: _Job, number: int) -> Path:
        return task_cache(f"taps/{self.key}-{job.way}") / f"{job.name}-{number}.npz"

    def _is_cached(self, job: _Job, number: int) -> bool:
        if not (path := self._path(job, number)).exists():
            return False
        with np.load(path) as stored:
            return not self.mels or "mels" in stored

    def _make(self, job: _Job) -> None:
        from . import _twin_tapping as twin

        env = _env(self.profile)
        for number in job.numbers:
            which = job.name, number, self.seed
            if job.way == "sampled":
                episodes = twin.narrowed(twin.sampled(env, *which), *which)
            else:
                episodes = [twin.explored(env, *which)]
            explorations = [Taps.from_observations(steps, mels=self.mels) for steps in episodes]
            arrays = {name: array for name, array in vars(Taps.join(explorations)).items() if name in self._names}
            save_arrays(self._path(job, number), ends=np.cumsum(list(map(len, explorations))), **arrays)

    def _read(self, path: Path) -> list[Taps]:
        with np.load(path) as stored:
            ends, arrays = stored["ends"].tolist(), {name: stored[name] for name in self._names}
        taps = Taps(**{"mels": np.zeros((ends[-1], 0, 0), np.float16)} | arrays)
        return [taps[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    @property
    def _names(self) -> list[str]:
        return [field.name for field in fields(Taps) if self.mels or field.name != "mels"]


def _sample(count: int, split: str) -> list[str]:
    from ...assets.catalogue import names
    from ..collect_plan import catalogue_sample

    if not 1 <= count <= len(names(split)):
        raise InputError(f"--objects must be from 1 to {len(names(split))}, the catalogue's {split} split, not {count}")
    return catalogue_sample(count, split)


@functools.lru_cache(maxsize=1)
def _env(profile: Profile | None) -> Any:
    from ...envs.env import SonicTapEnv

    return SonicTapEnv(profile=profile)
