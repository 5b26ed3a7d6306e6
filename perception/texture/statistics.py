"""Statistics of a rubbing sound or vibration that ignore its gain: its colour, grain and rhythm."""

from functools import cache
from typing import cast

import numpy as np
import soxr
from numpy import fft
from scipy.fft import next_fast_len
from scipy.ndimage import uniform_filter1d

from ...errors import InputError
from ...recordings import Signal
from ...threads import one_thread
from .spectrograms import dft321

SHORTEST = 0.1  # s
LONGEST = 600.0

_FINE = 4096, 1024, 128  # frame, hop and bands for the spectrum
_QUICK = 256, 128, 12  # the same for envelopes
_MOST_SAMPLES = 2**19  # from the loudest part of a long recording
_RHYTHM_EDGES = (0.012, 0.023, 0.046, 0.093, 0.186, 0.32)  # cycles a frame: from 4 to 110 Hz at 44.1 kHz
_OCTAVE_BINS = (12, 24, 48, 96, 192, 384, 768, 1536)  # of the fine spectrum: from 130 Hz to 16.5 kHz at 44.1 kHz
_RANGE = 1e-10  # of the strongest band's power


def one_channel(recording: Signal, sample_rate: float) -> np.ndarray:
    """Float32 (n,) at `sample_rate`. Several axes or microphones are joined by DFT321."""
    samples, seconds = recording.samples, recording.samples.shape[1] / recording.rate
    if not SHORTEST <= seconds <= LONGEST:
        raise InputError(f"a texture needs {SHORTEST:g} to {LONGEST:g} s of signal, not {seconds:.3g} s")
    if not np.isfinite(samples).all():
        raise InputError("the signal has samples that are NaN or infinite")
    joined = dft321(samples - samples.mean(axis=1, keepdims=True)).astype(np.float32)
    return joined if recording.rate == sample_rate else soxr.resample(joined, recording.rate, sample_rate)


@one_thread()
def texture_statistics(samples: np.ndarray) -> np.ndarray:
    """Float32 (features,) of one channel (n,). Frames are counted in samples, so compare only equal rates.

    They are the mean log spectrum, the sharpness of its resonances in each octave, and for 12 bands the envelope's
    modulation, moments and changes, and its likeness to other bands'.
    """
    if len(samples) > _MOST_SAMPLES:
        energy = np.cumsum(np.square(samples, dtype=float))
        samples = samples[np.argmax(energy[_MOST_SAMPLES:] - energy[:-_MOST_SAMPLES]) :][:_MOST_SAMPLES]
    samples = np.resize(samples / (np.abs(samples).max() + 1e-30), max(len(samples), _FINE[0]))
    (power, fine), (_, quick) = _spectra(samples, *_FINE), _spectra(samples, *_QUICK)
    # Loud moments count for more, so that pauses and the background matter little.
    weights = np.exp((fine.mean(axis=1) - fine.mean(axis=1).max()) / 2)
    spectrum = weights @ fine / weights.sum()
    taper = np.hanning(len(quick))[:, None]
    size = cast(int, next_fast_len(max(len(quick), 256)))
    modulation = np.abs(fft.rfft((quick - quick.mean(axis=0)) * taper, size, axis=0)) ** 2 / np.sum(taper**2)
    band_of_bin = np.digitize(fft.rfftfreq(size), _RHYTHM_EDGES)
    grain = quick - uniform_filter1d(quick, 21, axis=0)
    spread = grain.std(axis=0) + 1e-3
    grain /= spread
    squares, likeness = grain * grain, grain.T @ grain / len(grain)
    logged = [
        *(modulation[band_of_bin == band].mean(axis=0) for band in range(1, len(_RHYTHM_EDGES) + 1)),
        *(np.abs(quick[lag:] - quick[:-lag]).mean(axis=0) for lag in (1, 2, 4, 8)),
        spread,
        _sharpness(power.mean(axis=0)),
        (squares * squares).mean(axis=0),
    ]
    parts = [
        spectrum - spectrum.mean(),
        np.log(np.concatenate(logged) + 1e-4),
        (squares * grain).mean(axis=0),
        *(np.diag(likeness, apart) for apart in (1, 3, 6)),
    ]
    return np.concatenate(parts).astype(np.float32)


def _sharpness(power: np.ndarray) -> np.ndarray:
    """How far each octave of a spectrum (bins,) strays from its running means. Little damping makes narrow peaks."""
    level = _log(power)
    ripples = (level - uniform_filter1d(level, width) for width in (9, 41))
    return np.array([octave.std() for ripple in ripples for octave in np.split(ripple, _OCTAVE_BINS)[1:-1]])


def _spectra(samples: np.ndarray, frame: int, hop: int, bands: int) -> tuple[np.ndarray, np.ndarray]:
    """Power (frames, bins), and its logarithm in bands (frames, bands)."""
    window, filters = _analysis(frame, bands)
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(np.float32), frame)[::hop]
    power = np.abs(fft.rfft(frames * window)) ** 2
    return power, _log(power @ filters)


def _log(power: np.ndarray) -> np.ndarray:
    return np.log(power + _RANGE * power.max() + 1e-30)


@cache
def _analysis(frame: int, bands: int) -> tuple[np.ndarray, np.ndarray]:
    """A window, and triangles (bins, bands) that are spaced as mels are at 44.1 kHz."""
    places = np.log1p(fft.rfftfreq(frame) * 44_100 / 700)
    centres, step = np.linspace(places[1], places[-1], bands + 2, retstep=True)
    triangles = np.maximum(1 - np.abs(places[:, None] - centres[1:-1]) / step, 0)
    return np.hanning(frame).astype(np.float32), (triangles / triangles.sum(axis=0)).astype(np.float32)
