"""Counts of the impacts in a sound. More dice hit no harder, but more often and for longer."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d
from scipy.signal import find_peaks
from scipy.special import expit

from .sounds import part_means

# Levels are natural logarithms of power.
_RISES = (0.6, 1.3, 2.5)  # within two milliseconds
_UNDER_TOP = np.array([1, 2.2, 3.5, 5, 6.5])
_OVER_NOISE = (1.2, 2.5, 4)
_ALONE_FOR = (8, 25, 80)  # blocks on each side
_RANKS = [1, 2, 4, 7, 12, 20, 32]
_PARTS = 24


def block_powers(samples: np.ndarray, length: int) -> np.ndarray:
    """(blocks,) power of (channels, n) in blocks of `length` samples, with each channel's noise at about 1."""
    blocks = samples[:, : samples.shape[1] // length * length].reshape(len(samples), -1, length)
    powers = np.einsum("cij,cij->ci", blocks, blocks).astype(float)
    powers += 1e-7 * powers.mean() + 1e-12
    return (powers / np.quantile(powers, 0.3, axis=1, keepdims=True)).mean(axis=0)


def impact_tallies(power: np.ndarray) -> np.ndarray:
    """From the `power` (blocks,) of each half millisecond: impacts by sharpness, loudness, spacing and time."""
    power = power[1:] + power[:-1]
    power /= np.quantile(power, 0.3)
    level = np.log(power)
    peaks = np.append(find_peaks(level, height=0.7, prominence=0.6, wlen=41)[0], level.argmax())
    heights, rises = level[peaks], (level - minimum_filter1d(level, 5, origin=2))[peaks]
    top = heights.max()
    bars = np.append(top - _UNDER_TOP, _OVER_NOISE)
    counts = [expit(3 * (heights[rises > rise, None] - bars)).sum(axis=0) for rise in _RISES]
    for gap in _ALONE_FOR:
        alone = heights[heights >= maximum_filter1d(level, 2 * gap + 1)[peaks]]
        counts.append((alone[:, None] > [top - 2, top - 4, 1.5]).sum(axis=0))
    ranked = np.sort(np.append(heights, np.zeros(_RANKS[-1])))[::-1][_RANKS] - top
    size = np.sqrt(np.maximum(power - 1.5, 0) + 1e-3)
    # What a block adds to the ringing before it.
    fresh = np.maximum(size[2:] - maximum_filter1d(size, 6, origin=2)[:-2], 0) + 1e-6
    sums = [np.log(np.sum(each**order)) - order * top / 2 for each in (size, fresh) for order in (0.5, 1, 2)]
    timed = np.log(part_means(np.sqrt(np.maximum(fresh - 0.7, 0)), _PARTS) + 0.01)
    return np.concatenate([np.log1p(np.concatenate(counts)), ranked, [top], sums, timed])
