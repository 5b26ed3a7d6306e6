"""The same touch as another surface and microphone might have heard it."""

from typing import cast

import numpy as np
from numpy import fft
from scipy.fft import next_fast_len

_OCTAVES = np.linspace(-4.5, 4.5, 10)  # from 1 kHz
_LAG, _LAG_HZ = 0.002, 200  # s by which a bending wave of this frequency comes sooner or later from another place


def vary_recording(samples: np.ndarray, sample_rate: float, random: np.random.Generator, reach: float) -> np.ndarray:
    """One channel (n,), with its colour, echoes, dispersion, pitch, background noise and clipping changed.

    `reach`, up to 1, scales dispersion and clipping, which also blur how sharp the blow was.
    """
    size = cast(int, next_fast_len(len(samples), real=True))
    frequencies = fft.rfftfreq(size, 1 / sample_rate).astype(np.float32)
    octaves = np.log2(np.maximum(frequencies, 30) / 1000)

    def colour(ripple_db: float, slope_db: float) -> np.ndarray:
        knots = 10 ** ((random.normal(0, ripple_db, len(_OCTAVES)) + slope_db * _OCTAVES) / 20)
        return np.interp(octaves, _OCTAVES, knots).astype(np.float32)

    echoes = np.zeros(size, np.float32)
    echoes[random.integers(1, max(min(round(0.008 * sample_rate), size), 2), 3)] = random.normal(0, 0.3, 3)
    echoes[0] = 1
    spectrum = fft.rfft(samples - samples.mean(), size) * fft.rfft(echoes) * colour(3, random.normal(0, 1.5))
    turn = 4 * np.pi * random.normal(0, reach * _LAG) * np.sqrt(_LAG_HZ * frequencies)
    spectrum *= np.cos(turn) - 1j * np.sin(turn)
    if random.random() < 0.2:
        spectrum[frequencies > random.uniform(3_500, 12_000)] *= 1e-3  # as at a low sample rate
    varied = fft.irfft(spectrum, next_fast_len(round(size * random.lognormal(0, 0.06)), real=True))
    white = random.standard_normal(size, np.float32)
    noise = np.resize(fft.irfft(fft.rfft(white) * colour(3, random.uniform(-5, 0)), size), len(varied))
    peak = np.abs(varied).max()
    varied += noise * (peak / noise.std() * 10 ** (-random.uniform(40, 80) / 20))
    ceiling = peak * random.uniform(0.4, 1) if random.random() < 0.3 * reach else np.inf
    return varied.clip(-ceiling, ceiling)
