"""Our description of a shake: what rises above the noise, in which bands, when, and in how many impacts.

Every level is relative to the recording's own noise or peak, so the gain does not matter.
"""

from functools import cache

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ...rig.streams import SAMPLE_RATE
from .sounds import Sound, samples_of, spectra

_WINDOW = 512
_BAND_EDGES = 10 * np.array([8, 25, 42, 60, 85, 110, 140, 175, 215, 260, 320, 390, 470, 570, 700, 860, 1100, 1500])
_WIDE_BANDS = np.array([0, 4, 9, 14])  # edges, in bands
_FLUTTER_EDGES = np.array([0.006, 0.015, 0.032, 0.055, 0.075, 0.1, 0.2, 0.4, 0.7])  # of 86 Hz
_PHASES = 16
_QUIET_PHASES = slice(4, 10)  # of 32 in order of power; in the very quietest the arm is at rest
_BLOCK = 22  # samples, half a millisecond
_JUMPS = (1.0, 2.0, 3.5)  # natural logarithms of power
_AUDIBLE = 1.1
_DEPTHS = (1.5, 3.0, 4.5, 6.0, 8.0)


def shake_features(sound: Sound) -> np.ndarray:
    """(width,) float32: each channel's description, averaged, so any number of microphones will do."""
    samples = samples_of(sound)
    spans = np.ptp(samples, axis=1)
    live = np.flatnonzero(spans) if spans.any() else [0]
    return np.array([_describe(samples[n] / max(spans[n], 1e-30)) for n in live], np.float32).mean(axis=0)


def _describe(samples: np.ndarray) -> np.ndarray:
    power = np.square(np.abs(spectra(samples - samples.mean(), _WINDOW, _WINDOW // 2)[1:-1]))
    power += 1e-9 * power.mean() + 1e-20
    # Each frequency is weighed against its own noise, so the gaps between the motors' tones count in full.
    noise = np.sort(_phase_means(power, 2 * _PHASES), axis=0)[_QUIET_PHASES].mean(axis=0, dtype=np.float32)
    over_noise = power @ (_band_filters() / noise[:, None])
    mean = np.log(power.mean(axis=0) @ _band_filters())
    spectrum = [mean - mean.mean(), np.log(np.maximum(over_noise.mean(axis=0) - 1, 0) + 0.1)]
    return np.concatenate([*spectrum, _course(over_noise), _impacts(samples)])


def _phase_means(values: np.ndarray, count: int) -> np.ndarray:
    """(count, columns) over equal stretches of (frames, columns)."""
    starts = np.linspace(0, len(values), count, endpoint=False).astype(int)
    return np.add.reduceat(values, starts) / np.maximum(np.diff(starts, append=len(values)), 1)[:, None]


def _course(over_noise: np.ndarray) -> np.ndarray:
    """When in the motion the sound comes, which depends on friction and room, and how fast it flutters."""
    wide = np.add.reduceat(over_noise, _WIDE_BANDS, axis=1)[:, :-1] / np.diff(_WIDE_BANDS)
    phases = np.log(np.maximum(np.log(_phase_means(wide, _PHASES)), -0.2) + 0.5)
    levels, envelope = np.log(wide), np.log(wide.mean(axis=1))
    changes = [np.log(np.abs(levels[lag:] - levels[:-lag]).mean(axis=0) + 0.01) for lag in (1, 3, 9)]
    flutter = np.abs(np.fft.rfft(envelope - envelope.mean(), max(len(envelope), 512))) ** 2 / len(envelope)
    rhythms = np.log(np.add.reduceat(flutter, (len(flutter) * _FLUTTER_EDGES).astype(int)) + 1e-3)
    highest = np.maximum.accumulate(np.convolve(envelope, np.ones(3) / 3, "valid"))
    bars = np.minimum(np.maximum(highest[-1] * np.array([0.15, 0.3, 0.6]), [0.5, 0.7, 1]), highest[-1])
    onsets = np.searchsorted(highest, bars) / len(highest)
    return np.concatenate([(phases - phases.mean(axis=0)).ravel(), phases.mean(axis=0), *changes, rhythms, onsets])


def _impacts(samples: np.ndarray) -> np.ndarray:
    """Counts of sudden rises by sharpness and loudness, and how many moments share the sound's energy."""
    slope = np.diff(samples)[: (len(samples) - 1) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    blocks = np.einsum("ij,ij->i", slope, slope)
    power = blocks[1:] + blocks[:-1] + (1e-9 * blocks.mean() + 1e-20)
    level = np.log(power)
    floor, top = np.quantile(level, 0.2), np.log(np.sort(power)[-8:].mean())
    rise = level - minimum_filter1d(level, 5, origin=2)
    peaks = rise == maximum_filter1d(rise, 7)
    heights, jumps = maximum_filter1d(level, 5)[peaks], rise[peaks]
    bars = np.array([*(top - np.array(_DEPTHS)), floor + 2, floor + 3.5])
    counts = [(heights[jumps > jump, None] > bars).sum(axis=0) for jump in _JUMPS]
    excess = np.maximum(power - 2 * np.exp(floor), 0) + 1e-3 * np.exp(floor)
    spread = []
    for length in (2, 8, 32, 128):
        shares = np.add.reduceat(excess, np.arange(0, len(excess), length))
        shares /= shares.sum()
        spread += [-np.sum(shares * np.log(shares)), -np.log(np.sum(shares**2)), 2 * np.log(np.sqrt(shares).sum())]
    ordered = np.sort(heights)[::-1]
    ranked = ordered[np.minimum([1, 3, 7, 15, 31, 63], len(ordered) - 1)] - top
    above = (level[:, None] > bars).sum(axis=0)
    # More dice hit no harder, but they go on hitting for longer in each part of the turn.
    loud = np.maximum(level - np.median(level), 0)
    starts = np.linspace(0, len(level), _PHASES, endpoint=False).astype(int)
    hits = peaks & (rise > _JUMPS[0]) & (maximum_filter1d(loud, 5) > _AUDIBLE)
    timed = [np.add.reduceat(each, starts) for each in (hits, loud > _AUDIBLE)]
    tallies = np.log1p(np.concatenate([*counts, above, *timed]))
    return np.concatenate(
        [tallies, spread, ranked, np.maximum.reduceat(loud, starts), [np.log(max(top - floor, 0) + 0.1)]]
    )


@cache
def _band_filters() -> np.ndarray:
    """(bins, bands), each taking the mean of its bins."""
    bands = np.searchsorted(_BAND_EDGES, np.fft.rfftfreq(_WINDOW, 1 / SAMPLE_RATE)) - 1
    members = bands[:, None] == np.arange(len(_BAND_EDGES) - 1)
    return (members / members.sum(axis=0)).astype(np.float32)
