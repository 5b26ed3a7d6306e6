"""Our description of a shake: what rises above the noise, in which bands, when, how grainy, and in how many impacts.

Every level is relative to the recording's own noise or peak, so the gain does not matter.
"""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d

from ...rig.streams import SAMPLE_RATE
from ...threads import one_thread
from .impacts import block_powers, impact_tallies
from .noise import WHITE_RATE, whitened
from .sounds import Sound, part_means, samples_of, spectra

_WINDOW = 256  # samples of the whitened sound
_BLOCK = 11  # samples of it, half a millisecond
_BAND_EDGES = (80, 300, 600, 1000, 1600, 2400, 3500, 5000, 6800, 8800, 11_000)  # Hz
_WIDE_BANDS = (0, 3, 6, 8)  # the first band of each
_TIMBRE_EDGES = (
    80,
    250,
    420,
    600,
    850,
    1100,
    1400,
    1750,
    2150,
    2600,
    3200,
    3900,
    4700,
    5700,
    7000,
    8600,
    11_000,
    15_000,
)
_FLUTTER_EDGES = np.array([0.006, 0.015, 0.032, 0.055, 0.075, 0.1, 0.2, 0.4, 0.7])  # of 86 Hz
_SHARES = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)
_TINY = 1e-4  # of the noise's power


@one_thread()
def shake_features(sound: Sound) -> np.ndarray:
    """(width,) float32, from any number of microphones. Dead ones are left out."""
    samples = samples_of(sound)
    live = np.ptp(samples, axis=1) > 0
    samples = samples[live] if live.any() else samples[:1]
    samples = samples - samples.mean(axis=1, keepdims=True)
    samples /= np.maximum(samples.std(axis=1, keepdims=True), 1e-20)
    white = whitened(samples)
    bands = _band_powers(white, WHITE_RATE, _WINDOW, _WINDOW // 2, _BAND_EDGES) + _TINY
    widths = np.diff(_BAND_EDGES) / np.ptp(_BAND_EDGES)
    around = uniform_filter1d(bands @ widths, 17)
    bands /= bands[around <= np.quantile(around, 0.25)].mean(axis=0)
    total = bands @ widths
    wide = np.add.reduceat(bands * widths, _WIDE_BANDS, axis=1) / np.add.reduceat(widths, _WIDE_BANDS)
    timbre = np.log(_band_powers(samples, SAMPLE_RATE, 512, 512, _TIMBRE_EDGES).mean(axis=0) + _TINY)
    fine = block_powers(white, _BLOCK)
    parts = _spectrum(bands, total), _course(total, wide), _flutter(total), _graininess(fine)
    return np.concatenate([*parts, timbre - timbre.mean(), impact_tallies(fine)], dtype=np.float32)


def _band_powers(samples: np.ndarray, rate: int, window: int, hop: int, edges: tuple[int, ...]) -> np.ndarray:
    """(frames, bands), the mean over channels and over each band's bins. White noise gives about its own power."""
    filters = _band_filters(rate, window, edges)
    return np.mean([np.square(np.abs(spectra(each, window, hop)[1:-1])) @ filters for each in samples], axis=0)


@cache
def _band_filters(rate: int, window: int, edges: tuple[int, ...]) -> np.ndarray:
    bands = np.searchsorted(edges, np.fft.rfftfreq(window, 1 / rate)) - 1
    members = bands[:, None] == np.arange(len(edges) - 1)
    return (members / members.sum(axis=0) / (0.375 * window)).astype(np.float32)


def _spectrum(bands: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The level over the noise and its spread over the bands, with loud moments counting in full and not.

    Here and below, arcsinh is a logarithm that takes the small negative excesses of noise alone.
    """
    levels = np.arcsinh((total.mean() - 1) / 0.02), np.log(max(np.log(total).mean(), 0) + 0.01)
    mean, typical = np.arcsinh((bands.mean(axis=0) - 1) / 0.05), np.log(np.log(bands).mean(axis=0).clip(-0.04) + 0.1)
    return np.concatenate([levels, mean - mean.mean(), typical - typical.mean()])


def _course(total: np.ndarray, wide: np.ndarray) -> np.ndarray:
    """When in the motion the sound comes, which depends on friction, room and how high the contents are piled."""
    excess = part_means(total, 24) - 1
    loud, faint = np.arcsinh(excess / (0.06 + 0.1 * max(excess.mean(), 0))), np.arcsinh(excess / 0.06)
    colours = np.arcsinh((part_means(wide, 6) - 1) / 0.1)
    colours -= colours.mean(axis=0)
    colours -= colours.mean(axis=1, keepdims=True)
    smooth = np.maximum(uniform_filter1d(total, 5), _TINY)
    times = []
    for amounts in (smooth - 1.1, np.log(smooth) - 0.1):
        so_far = np.cumsum(np.maximum(amounts, 0) + _TINY)
        times.append(10 * np.searchsorted(so_far / so_far[-1], _SHARES) / len(so_far))
    return np.concatenate([loud, faint - faint.mean(), colours.ravel(), *times])


def _flutter(total: np.ndarray) -> np.ndarray:
    """How fast the level varies, in bands from 0.5 to 86 Hz."""
    level = np.log(total)
    power = np.abs(np.fft.rfft(level - level.mean(), max(len(level), 512))) ** 2 / len(level)
    return np.log(np.add.reduceat(power, (len(power) * _FLUTTER_EDGES).astype(int)) + 1e-3)


def _graininess(power: np.ndarray) -> np.ndarray:
    """How rough the level is from 0.5 to 160 ms. The more pieces share a sound, the smoother it is."""
    scales = [np.maximum(uniform_filter1d(power, length), _TINY) for length in (1, 4, 12, 36, 108, 324)]
    noise = np.quantile(scales[-2], 0.15)
    scales = [each / noise for each in scales]
    active, roughness = np.maximum(1 - 1 / scales[-1], 0) ** 2 + _TINY, []
    for short, long in pairwise(scales):
        ratios = np.log(short / long) ** 2
        swing = np.mean((short - long) ** 2) / np.mean((long - 1) ** 2 + 0.01)
        roughness += [np.average(ratios, weights=active), ratios.mean(), swing]
    brief = np.log(np.quantile(scales[2], [0.5, 0.7, 0.85, 0.95, 0.99, 0.999])).clip(0)
    lasting = np.log(np.quantile(scales[4], [0.5, 0.7, 0.85, 0.95, 1]))
    return np.concatenate([np.log(np.add(roughness, _TINY)), np.log(brief + 0.1), lasting])
