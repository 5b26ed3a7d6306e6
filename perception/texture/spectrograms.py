"""The Gaussian-prototype paper's input: three axes of vibration as one, cut into spectrograms."""

import numpy as np
from numpy import fft

FRAME, HOP, BINS, FRAMES = 500, 250, 250, 50


def dft321(axes: np.ndarray) -> np.ndarray:
    """One signal (n,) with the spectral energy of all `axes` (axes, n), and the phase of their sum."""
    if len(axes) == 1:
        return axes[0]
    spectra = fft.rfft(axes)
    return fft.irfft(np.linalg.norm(spectra, axis=0) * np.exp(1j * np.angle(spectra.sum(axis=0))), axes.shape[1])


def spectrogram_crops(samples: np.ndarray, count: int) -> np.ndarray:
    """Float32 (count, 50 frames, 250 bins) of log magnitude, evenly spread over `samples` (n,).

    A signal shorter than one crop is repeated. The level is kept, and a step of 1 is 20 dB.
    """
    samples = np.resize(samples - samples.mean(), max(len(samples), FRAME + (FRAMES - 1) * HOP))
    frames = np.lib.stride_tricks.sliding_window_view(samples, FRAME)[::HOP]
    starts = np.linspace(0, len(frames) - FRAMES, count).round().astype(int)
    spectra = fft.rfft(frames[starts[:, None] + np.arange(FRAMES)] * np.hanning(FRAME))[..., 1 : BINS + 1]
    return (np.log10(np.abs(spectra) + 1e-6) + 2).astype(np.float32)
