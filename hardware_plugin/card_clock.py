"""Puts a sound card's samples on the computer's clock, from the times at which its blocks arrived.

A block can arrive late but never early, so the lower edge of the arrival times follows the card's crystal.
Its slope is the drift, and a lasting step up in it means that samples were lost, flagged or not.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import soxr
from numpy.typing import NDArray

_SMALLEST_LOSS = 0.02  # s; smaller steps cannot be told from scheduling jitter
_CATCH_UP = 0.4  # s that late blocks must stay late before they count as a loss and not a backlog
_DOUBTFUL = 0.03  # s after a loss that may still hold buffered samples from before it
_SHORTEST_DRIFT_FIT = 8.0  # s; over less, jitter outweighs drift
_LARGEST_DRIFT = 1e-3
_LARGEST_SLIP = 1e-3  # s of drift over one recording that is accepted to keep its samples bit-exact
_FILTER_MARGIN = 512  # samples


@dataclass(frozen=True)
class Run:
    """Samples `first` to `last` (exclusive) of a card, none missing; `first` was taken at `start` s."""

    first: int
    last: int
    start: float
    rate: float  # Hz, by the computer's clock

    @property
    def end(self) -> float:
        return self.start + (self.last - self.first) / self.rate


def find_runs(
    arrivals: NDArray[np.float64], sizes: NDArray[np.int64], overflows: NDArray[np.bool_], rate: float
) -> list[Run]:
    """The unbroken runs in consecutive blocks, leaving out late blocks that may yet prove to be a backlog.

    `arrivals` (s), `sizes` (samples) and `overflows` (samples were lost before it) have one entry a block.
    """
    ends = np.cumsum(sizes)
    lateness = arrivals - ends / rate
    edge = np.minimum.accumulate(lateness[::-1])[::-1]
    starts_run = overflows | (np.diff(edge, prepend=-np.inf) > _SMALLEST_LOSS)
    runs = []
    for low, high in pairwise([*np.flatnonzero(starts_run), len(sizes)]):
        if arrivals[-1] - arrivals[low] < _CATCH_UP:
            break
        first = int(ends[low] - sizes[low])
        card_times = (ends[low:high] - first) / rate
        delays = arrivals[low:high] - card_times
        drift = _drift(card_times, delays)
        start = float(np.min(delays - drift * card_times))
        runs.append(Run(first, int(ends[high - 1]), start, rate / (1 + drift)))
    return runs


def _drift(card_times: NDArray[np.float64], delays: NDArray[np.float64]) -> float:
    """The slope between the most punctual blocks of the first and the last third."""
    if card_times[-1] < _SHORTEST_DRIFT_FIT:
        return 0.0
    third = len(delays) // 3
    early, late = np.argmin(delays[:third]), len(delays) - third + np.argmin(delays[-third:])
    slope = (delays[late] - delays[early]) / (card_times[late] - card_times[early])
    return float(np.clip(slope, -_LARGEST_DRIFT, _LARGEST_DRIFT))


def place(
    samples: NDArray[np.float32], runs: list[Run], start: float, count: int, rate: float
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """`count` samples at `rate` Hz from time `start`, and which of them were lost (those are zero).

    `samples` is (all the blocks' samples, channels); the result is (count, channels) and (count,).
    """
    audio = np.zeros((count, samples.shape[1]), np.float32)
    lost = np.ones(count, bool)
    end = start + count / rate
    for run in runs:
        if run.end <= start or run.start >= end:
            continue
        skipped = max(0, int((start - run.start) * run.rate) - _FILTER_MARGIN)
        needed = int((end - run.start) * run.rate) + _FILTER_MARGIN
        piece = samples[run.first : run.last][skipped:needed]
        if abs(len(piece) / run.rate - len(piece) / rate) > _LARGEST_SLIP:
            piece = np.clip(soxr.resample(piece, run.rate, rate), -1, 1)
        offset = round((run.start + skipped / run.rate - start) * rate)
        low, high = max(offset, 0), min(offset + len(piece), count)
        if low < high:
            audio[low:high] = piece[low - offset : high - offset]
            lost[low:high] = False
    for run in runs[1:]:
        joint = round((run.start - start) * rate)
        doubtful = slice(max(joint, 0), max(joint + round(_DOUBTFUL * rate), 0))
        audio[doubtful], lost[doubtful] = 0, True
    return audio, lost
