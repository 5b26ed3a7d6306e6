"""Splitting data sets by object, and mixing synthetic with real data on a schedule."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized

import numpy as np

from ..errors import InputError
from .dataset import Dataset
from .episode import Episode


def _family(episode: Episode) -> str:
    return episode.info.metadata.get("family") or episode.info.object or episode.digest


def split_by_object(
    dataset: Dataset,
    fractions: Sequence[float] = (0.7, 0.15, 0.15),
    *,
    seed: int = 0,
    group: Callable[[Episode], object] = _family,
) -> list[Dataset]:
    """One data set for each of `fractions`, none empty, with no group of episodes in two of them.

    By default a group is the episodes that share `metadata["family"]` (variants of one object), else the
    object. An episode with neither is a group of its own.
    """
    shares = np.asarray(fractions, dtype=float)
    if not ((shares > 0).all() and np.isclose(shares.sum(), 1)):
        raise InputError(f"the fractions of a split are positive and add up to 1, not {list(fractions)}")
    groups = [str(group(episode)) for episode in dataset]
    names = sorted(set(groups), key=lambda name: hashlib.sha256(f"{seed}:{name}".encode()).digest())
    if len(names) < len(shares):
        raise InputError(f"cannot split {len(names)} objects into {len(shares)} parts; collect more objects")
    counts = np.ones(len(shares), dtype=int)
    for _ in range(len(names) - len(shares)):
        counts[np.argmax(shares * len(names) - counts)] += 1
    part_of = dict(zip(names, np.repeat(np.arange(len(shares)), counts), strict=True))
    parts = [Dataset([], dataset.settings) for _ in shares]
    for episode, name in zip(dataset, groups, strict=True):
        parts[part_of[name]].episodes.append(episode)
    return parts


class MixedSampler:
    """A torch sampler of indices into `ConcatDataset([synthetic, real])`, mixed on a schedule.

    `schedule` maps an epoch to the share of real examples from that epoch on, and starts at epoch 0. Call
    `set_epoch` before each. An epoch has `size` examples (by default as many as both sets hold), and repeats
    none until its set is used up.
    """

    def __init__(
        self,
        synthetic: Sized,
        real: Sized,
        schedule: Mapping[int, float],
        *,
        size: int | None = None,
        seed: int = 0,
    ) -> None:
        if min(schedule, default=None) != 0 or not all(0 <= share <= 1 for share in schedule.values()):
            raise InputError(f"a schedule maps epochs, from 0, to shares from 0 to 1, not {dict(schedule)}")
        self._lengths = len(synthetic), len(real)
        for name, length, unused in (("synthetic", len(synthetic), 1), ("real", len(real), 0)):
            if not length and any(share != unused for share in schedule.values()):
                raise InputError(f"the schedule draws {name} examples, but that set is empty")
        self._schedule = dict(schedule)
        self._size = sum(self._lengths) if size is None else size
        self._seed = seed
        self._epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    @property
    def real_share(self) -> float:
        return self._schedule[max(epoch for epoch in self._schedule if epoch <= self._epoch)]

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[int]:
        random = np.random.default_rng([self._seed, self._epoch])
        real = round(self.real_share * self._size)
        synthetic_picks = np.resize(random.permutation(self._lengths[0]), self._size - real)
        real_picks = np.resize(random.permutation(self._lengths[1]), real) + self._lengths[0]
        return iter(random.permutation(np.concatenate([synthetic_picks, real_picks])).tolist())
