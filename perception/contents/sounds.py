"""One form for the sounds that the features take, and their spectra."""

from functools import cache

import numpy as np
import scipy.fft
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from ...errors import InputError
from ...recordings import Signal
from ...rig.streams import SAMPLE_RATE, Streams

SHORTEST, LONGEST = 0.1, 600.0  # s

Sound = Signal | Streams


def samples_of(sound: Sound) -> np.ndarray:
    """(channels, n) float32 at 44.1 kHz, of a `Signal` at any rate or of a step's `info["recording"]`."""
    if isinstance(sound, Streams):
        if sound.audio is None:
            raise InputError("the recording has no sound; make the env without audio=False")
        sound = Signal(sound.audio, SAMPLE_RATE)
    if not isinstance(sound, Signal):
        raise InputError(
            f"a sound is a Signal(samples, rate) or a shake's info['recording'], not {type(sound).__name__}"
        )
    channels, count = sound.samples.shape
    if not SHORTEST <= count / sound.rate <= LONGEST:
        raise InputError(
            f"a shake or pour lasts from {SHORTEST:g} to {LONGEST:g} s, not {count / sound.rate:.4g} s "
            f"({channels} channels of {count} samples)"
        )
    samples = sound.samples.astype(np.float32, copy=False)
    if not np.isfinite(samples).all():
        raise InputError("the sound holds values that are not finite")
    return samples if sound.rate == SAMPLE_RATE else soxr.resample(samples.T, sound.rate, SAMPLE_RATE).T


def spectra(samples: np.ndarray, window: int, hop: int) -> np.ndarray:
    """(..., frames, bins) complex spectra of centred Hann frames of (..., n), in single precision."""
    padded = np.pad(samples, [(0, 0)] * (samples.ndim - 1) + [(window // 2,) * 2])
    return np.asarray(scipy.fft.rfft(sliding_window_view(padded, window, axis=-1)[..., ::hop, :] * _hann(window)))


def part_means(values: np.ndarray, count: int) -> np.ndarray:
    """(count, ...) the means of equal stretches of (frames, ...)."""
    starts = np.linspace(0, len(values), count, endpoint=False).astype(int)
    return (np.add.reduceat(values, starts).T / np.maximum(np.diff(starts, append=len(values)), 1)).T


@cache
def _hann(window: int) -> np.ndarray:
    return np.hanning(window + 1)[:-1].astype(np.float32)
