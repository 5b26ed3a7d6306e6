"""The SonicSense paper's 64 x 64 mel image of a strike window (Supplement C), equal to librosa's."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.fft import rfft

from ..errors import InputError
from ..rig.streams import SAMPLE_RATE
from ..rig.strikes import WINDOW
from ..threads import one_thread

MEL_SIZE = 64
FRAME, HOP, HIGHEST_HZ = 2048, 313, 8192
RANGE_DB = 80.0
_TAPER = np.hanning(FRAME + 1)[:-1].astype(np.float32)


@one_thread()
def mel_power(windows: ArrayLike) -> np.ndarray:
    """(..., 64 bands, 64 frames) float32 mel power of strike `windows` (..., 20000) at 44.1 kHz."""
    windows = np.asarray(windows)
    if windows.shape[-1:] != (WINDOW,):
        raise InputError(f"a mel image needs windows of {WINDOW} samples, not an array of shape {windows.shape}")
    filters, rows = _filters(), windows.reshape(-1, WINDOW)
    power, padded = np.empty((len(rows), MEL_SIZE, MEL_SIZE), np.float32), np.zeros(WINDOW + FRAME, np.float32)
    frames = sliding_window_view(padded, FRAME)[::HOP]
    for row, image in zip(rows, power, strict=True):  # one at a time stays in the processor's cache
        padded[FRAME // 2 : -FRAME // 2] = row
        lines = np.asarray(rfft(frames * _TAPER, overwrite_x=True))[:, : filters.shape[1]]
        np.matmul(filters, (np.real(lines) ** 2 + np.imag(lines) ** 2).T, out=image)
    if not np.isfinite(power).all():
        raise InputError("the audio holds samples that are not finite")
    return power.reshape(*windows.shape[:-1], MEL_SIZE, MEL_SIZE)


def mel_image(windows: ArrayLike, *, standardise: bool = True) -> np.ndarray:
    """`mel_power` in dB below each image's peak, down to -80.

    `standardise` then gives each image zero mean and unit variance, as the paper's networks expect. Silence is zeros.
    """
    decibels = 10 * np.log10(np.maximum(mel_power(windows), 1e-10))
    decibels = np.maximum(decibels - decibels.max(axis=(-2, -1), keepdims=True), -RANGE_DB)
    if standardise:
        decibels -= decibels.mean(axis=(-2, -1), keepdims=True)
        decibels /= np.sqrt(np.mean(decibels**2, axis=(-2, -1), keepdims=True)) + 1e-6
    return decibels


@functools.cache
def _filters() -> np.ndarray:
    """(64, lines) triangles of equal area on Slaney's scale, which is linear below 1 kHz (15 mel)."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(HIGHEST_HZ / 1000) / step, MEL_SIZE + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    lines = np.arange(0, HIGHEST_HZ, SAMPLE_RATE / FRAME)
    corners = sliding_window_view(edges, 3)
    return np.array([np.interp(lines, three, [0, 2 / np.ptp(three), 0]) for three in corners], np.float32)
