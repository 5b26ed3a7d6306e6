"""What the material and identity models hear in a strike window. Nothing here depends on gain or polarity.

The first pulse shows how hard the surface is, the bounces how heavy and lossy the object is, the spectra how it
rings, and the servo's noise both the fingertip's own colouring and how long the finger took to stall.
"""

import functools

import numpy as np
from scipy.fft import rfft

from ..kernels import helper, kernel_with
from ..rig.streams import SAMPLE_RATE
from ..rig.strikes import STRIKE_INDEX, WINDOW
from ..threads import one_thread

FEATURE_VERSION = 1  # stored in model files: raise it with any change to the features

_BEFORE, _AFTER = 2560, 14848  # samples kept around the onset
_FRAME = 512
_SMOOTHING = 32
_HIGHEST_HZ = 18_000
_QUIETEST = 1e-4  # of the servo noise's power
_LEAST_SWINGS = (2.5, 100.0)  # ratios of power over time, under which a window is steady noise
_LONE_CLICK = 1e-5  # energy, in squared full scales, that counts amid digital silence
# Start after the onset, length, share of the taper that rises, lowest frequency in Hz, and number of bands.
_SPECTRA = (
    (-2100, 2048, 0.5, 100, 40),
    (-16, 64, 0.2, 600, 14),
    (-32, 256, 0.1, 150, 24),
    (160, 256, 0.5, 150, 24),
    (350, 512, 0.5, 100, 32),
    (700, 1024, 0.5, 80, 40),
    (1500, 2048, 0.5, 50, 48),
    (3400, 2048, 0.2, 50, 40),
    (5000, 4096, 0.5, 50, 40),
    (64, 4096, 0.06, 50, 160),
)
_TRACK_EDGES = np.array([1, 5, 20, 70, 200])  # lines of a 512-sample frame
_FORCE_TIMES = np.concatenate(([0], np.geomspace(20, 1500, 32), np.linspace(1800, _AFTER - 1, 28))).astype(int)
_BATCH = 8


@one_thread()
def strike_features(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Features (n, k) float32 of strike `windows` (n, 20000) at 44.1 kHz, and (n,) whether each holds any event.

    Silence and steady noise hold none. A tap on foam does, as the servo's noise stops.
    """
    if not len(windows):
        features, eventful = _measure(np.zeros((1, WINDOW), np.float32))
        return features[:0], eventful[:0]
    measured = [_measure(windows[start : start + _BATCH]) for start in range(0, len(windows), _BATCH)]
    return np.concatenate([pair[0] for pair in measured]), np.concatenate([pair[1] for pair in measured])


def _measure(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = len(windows)
    aligned, onsets = np.empty((count, _BEFORE + _AFTER), np.float32), np.empty((count, 2), np.float32)
    _align(np.ascontiguousarray(windows, np.float32), aligned, onsets)
    spectra = []
    for start, length, rise, lowest, bands in _SPECTRA:
        power = _power(aligned[:, _BEFORE + start :][:, :length], rise)
        edges = _band_edges(length, lowest, bands)
        power = power[:, : edges[-1]]
        means = np.add.reduceat(power, edges[:-1], axis=1) / np.diff(edges).astype(np.float32) + _QUIETEST
        levels = np.log(means)
        level = levels.mean(axis=1, keepdims=True)
        spectra += [levels - level, level]
        if length == 4096:  # how far single modes stand out of their bands
            wide = _band_edges(length, 400, 20)
            peaks, sums = (way.reduceat(power + _QUIETEST, wide[:-1], axis=1) for way in (np.maximum, np.add))
            spectra.append(np.log(peaks / sums))
    frames = _power(aligned.reshape(count, -1, _FRAME), 0.5)
    tracks = np.add.reduceat(frames, _TRACK_EDGES, axis=2)[..., :-1] / np.diff(_TRACK_EDGES) + _QUIETEST
    strike = aligned[:, _BEFORE - 16 :]
    sharpness = np.square(np.diff(strike[:, :1537])).reshape(count, -1, 32).mean(axis=2)
    # The piezo and the card's input differentiate the force.
    force = np.add.reduceat(strike, _FORCE_TIMES, axis=1)[:, :-1].cumsum(axis=1)
    parts = (
        onsets,
        _shape_and_level(strike[:, :128].reshape(count, -1, 2).mean(axis=2)),
        _shape_and_level(strike[:, :1024].reshape(count, -1, 16).mean(axis=2)),
        _shape_and_level(force[:, :32]),
        _shape_and_level(force[:, 32:]),
        np.log(sharpness + _QUIETEST),
        np.log(tracks).reshape(count, -1),
        *spectra,
    )
    return np.concatenate(parts, axis=1, dtype=np.float32), _eventful(windows)


def _eventful(windows: np.ndarray) -> np.ndarray:
    """Whether the level swings: a little in the treble, or greatly overall, as rumble swells and fades by chance."""
    blocks = windows.reshape(len(windows), -1, 1000)
    changes = np.diff(blocks)
    filled = changes[..., :100].any(axis=2) & changes[..., -100:].any(axis=2)  # else a short file's padding
    treble, whole = np.einsum("nbs,nbs->nb", changes, changes), blocks.var(axis=2)
    if_treble, if_whole = (
        levels.max(axis=1) > swing * np.where(filled, levels, np.inf).min(axis=1)
        for levels, swing in zip((treble, whole), _LEAST_SWINGS, strict=True)
    )
    return np.where(filled.any(axis=-1), if_treble | if_whole, treble.max(axis=1) > _LONE_CLICK)


def _shape_and_level(curves: np.ndarray) -> np.ndarray:
    level = np.abs(curves).max(axis=1, keepdims=True) + 1e-3
    return np.concatenate((curves / level, np.log(level)), axis=1)


def _power(pieces: np.ndarray, rise: float) -> np.ndarray:
    lines = np.asarray(rfft(pieces * _taper(pieces.shape[-1], rise), overwrite_x=True))
    return np.real(lines) ** 2 + np.imag(lines) ** 2


@functools.cache
def _taper(length: int, rise: float) -> np.ndarray:
    taper = np.sin(np.interp(np.linspace(0, 1, length), [0, rise, 1], [0, np.pi / 2, np.pi])) ** 2
    return (taper / np.linalg.norm(taper)).astype(np.float32)


@functools.cache
def _band_edges(length: int, lowest_hz: float, bands: int) -> np.ndarray:
    return np.unique(np.rint(np.geomspace(lowest_hz, _HIGHEST_HZ, bands + 1) * length / SAMPLE_RATE).astype(int))


@kernel_with(fastmath=True)
def _align(windows: np.ndarray, aligned: np.ndarray, onsets: np.ndarray) -> None:
    """Cut each window around its first impact, in units of the noise before it, with that impact positive.

    `onsets` gets the impact's place, and how it was found: 0 plainly, 1 once smoothed, 2 only as the largest swell.
    """
    for row in range(len(windows)):
        samples = windows[row] - windows[row].mean()
        peak = np.abs(samples).max()
        noise = max(samples[:2000].std(), 5e-4 * peak, 1e-30)
        found, signal = 0, samples
        onset = _first_above(samples, max(5.5 * noise, 0.15 * peak), 2000, 9000)
        if onset < 0:
            sums = np.cumsum(samples)
            found, signal = 1, np.zeros(WINDOW, np.float32)
            for index in range(WINDOW - _SMOOTHING):  # assigning to a slice takes four seconds to compile
                signal[_SMOOTHING // 2 + index] = sums[_SMOOTHING + index] - sums[index]
            swell = np.abs(signal[2000:9000])
            onset = _first_above(signal, max(5.5 * signal[:2000].std(), 0.3 * swell.max()), 2000, 9000)
            if onset < 0:
                found, onset = 2, 2000 + swell.argmax()
        sign = 1.0 if signal[onset] >= 0 else -1.0
        foot = 0.25 * (sign * signal[onset : onset + 24]).max()
        for _ in range(100):
            if sign * signal[onset - 1] > foot:
                onset -= 1
        for index in range(_BEFORE + _AFTER):
            place = abs(onset - _BEFORE + index)  # mirrored at both ends
            aligned[row, index] = samples[min(place, 2 * WINDOW - 2 - place)] / noise * sign
        onsets[row, 0], onsets[row, 1] = (onset - STRIKE_INDEX) / 1000, found


@helper
def _first_above(samples: np.ndarray, level: float, first: int, last: int) -> int:
    for index in range(first, last):
        if abs(samples[index]) > level:
            return index
    return -1
