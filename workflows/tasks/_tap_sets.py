"""Explorations for the material and identity tasks: users' data sets and files, and cached ones from the twin."""

import functools
import io
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ...errors import InputError
from ...perception.strike_features import FEATURE_VERSION
from ...perception.taps import Taps
from ...recordings import Episode, open_dataset
from ..collect_plan import catalogue_sample
from . import task_cache
from ._clip_options import open_episodes, read_recording

TRAINING_OBJECTS, VARIANTS, VALIDATION_OBJECTS = 150, 10, 60
TWIN_VERSION = f"{version('sonictap')}-{FEATURE_VERSION}"  # part of the names of all that is cached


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


def twin_training(objects: int, seed: int, *, mels: bool = False, progress: bool = False) -> list[list[Taps]]:
    """Two short explorations of each variant of `objects` shapes from the catalogue's training split."""
    from . import _twin_tapping as twin

    def make(name: str, variant: int) -> list[Any]:
        return twin.narrowed(twin.sampled(_env(), name, variant, seed), name, variant, seed)

    jobs = [(name, variant) for name in _sample(objects, "train") for variant in range(VARIANTS)]
    return _made(f"sampled-{seed}", jobs, make, mels, progress)


def twin_explorations(
    names: Sequence[str], placements: Sequence[int], seed: int, *, mels: bool = False, progress: bool = False
) -> dict[str, list[Taps]]:
    """The paper's whole exploration of each catalogue object, once in each placement."""
    from . import _twin_tapping as twin

    jobs = [(name, placement) for name in names for placement in placements]
    made = iter(_made(f"explored-{seed}", jobs, lambda n, k: [twin.explored(_env(), n, k, seed)], mels, progress))
    return {name: [next(made)[0] for _ in placements] for name in names}


def twin_validation(objects: int, seed: int, *, mels: bool = False, progress: bool = False) -> dict[str, list[Taps]]:
    """What goes with a training set of so many `objects`."""
    count = min(max(objects * VALIDATION_OBJECTS // TRAINING_OBJECTS, 3), VALIDATION_OBJECTS)
    return twin_explorations(_sample(count, "validation"), range(2), seed, mels=mels, progress=progress)


def twin_test(
    objects: int, placements: int, seed: int, *, mels: bool = False, progress: bool = False
) -> dict[str, list[Taps]]:
    return twin_explorations(_sample(objects, "test"), range(placements), seed, mels=mels, progress=progress)


def _sample(count: int, split: str) -> list[str]:
    from ...assets.catalogue import names

    if not 1 <= count <= len(names(split)):
        raise InputError(f"--objects must be from 1 to {len(names(split))}, the catalogue's {split} split, not {count}")
    return catalogue_sample(count, split)


@functools.cache
def _env() -> Any:
    from ...envs.env import SonicTapEnv

    return SonicTapEnv()


def _made(
    kind: str, jobs: Sequence[tuple[str, int]], make: Callable[[str, int], list[Any]], mels: bool, progress: bool
) -> list[list[Taps]]:
    folder = task_cache("taps") / f"{TWIN_VERSION}-{kind}{'-mels' if mels else ''}"
    folder.mkdir(exist_ok=True)
    made = []
    for name, number in tqdm(jobs, "tapping", unit="object", disable=not progress, leave=False):
        path = folder / f"{name}-{number}.npz"
        if not path.exists():
            _write(path, [Taps.from_observations(steps, mels=mels) for steps in make(name, number)])
        with np.load(io.BytesIO(path.read_bytes())) as stored:
            arrays = dict(stored)
        ends = arrays.pop("ends")
        made.append([Taps(**arrays)[rows] for rows in np.split(np.arange(ends[-1]), ends[:-1])])
    return made


def _write(path: Path, explorations: Sequence[Taps]) -> None:
    staged = path.with_name(f".{uuid.uuid4().hex}.npz")
    np.savez(staged, ends=np.cumsum(list(map(len, explorations))), **vars(Taps.join(explorations)))
    staged.replace(path)
