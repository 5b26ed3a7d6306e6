"""Evens out a recording's background, across frequency and across its microphones.

The arm's noise reaches every finger from one source, so at each frequency it fills only one of the directions
that the channels span. Whitening the channels together leaves the other directions at the card's own noise,
where faint grains can be heard.
"""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from ...rig.streams import SAMPLE_RATE

WHITE_RATE = SAMPLE_RATE // 2

_WINDOW = 2048  # far longer than the delays between fingers
_BINS_TOGETHER = 4
_QUIET_SHARE = 0.3
_ROUNDS = 3


def whitened(samples: np.ndarray) -> np.ndarray:
    """(channels, n // 2) at `WHITE_RATE`, from (channels, n) at 44.1 kHz of about unit size.

    The quietest moments, whatever they hold, become white noise of about unit power that differs in each channel.
    """
    channels, count = samples.shape
    hop, kept = _WINDOW // 2, _WINDOW // 4
    padded = np.pad(samples, ((0, 0), (hop, hop + -count % hop)), "reflect")
    frames = sliding_window_view(padded, _WINDOW, axis=1)[:, ::hop]
    spectra = np.array([np.asarray(scipy.fft.rfft(each * _sine(_WINDOW)))[:, :kept] for each in frames])
    length = spectra.shape[1]
    # (bands, channels, frames and the bins of a band)
    heard = spectra.reshape(channels, length, -1, _BINS_TOGETHER).transpose(2, 0, 1, 3)
    heard = heard.reshape(-1, channels, length * _BINS_TOGETHER)
    white = _against(heard, np.ones(length, np.float32))
    for _ in range(_ROUNDS - 1):
        parts = white.view(np.float32).reshape(len(heard) * channels, -1)
        power = uniform_filter1d(np.einsum("ij,ij->j", parts, parts).reshape(length, -1).sum(axis=1), 3) + 1e-3
        white = _against(heard, np.minimum(np.quantile(power, _QUIET_SHARE) / power, 1) ** 6)
    white = white.reshape(-1, channels, length, _BINS_TOGETHER).transpose(1, 2, 0, 3).reshape(channels, length, -1)
    pieces = np.asarray(scipy.fft.irfft(white, hop)) * (_sine(hop) * kept**0.5)
    return (pieces[:, 1:, :kept] + pieces[:, :-1, kept:]).reshape(channels, -1)[:, : count // 2]


def _against(heard: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`heard` times the inverse root of each band's covariance over the frames with these `weights` (frames,)."""
    shares = np.repeat(weights / (weights.sum() * _BINS_TOGETHER), _BINS_TOGETHER).astype(np.float32)
    powers, axes = np.linalg.eigh(((heard * shares) @ heard.conj().swapaxes(1, 2)).astype(complex))
    # Copies of one channel, and bands that a recording lacks, must not be raised from rounding errors.
    powers = np.abs(powers) + 1e-5 * np.abs(powers).max(axis=1, keepdims=True) + 1e-4
    return ((axes / np.sqrt(powers)[:, None]) @ axes.conj().swapaxes(1, 2)).astype(np.complex64) @ heard


def _sine(length: int) -> np.ndarray:
    return np.sin(np.pi * (np.arange(length, dtype=np.float32) + 0.5) / length)
