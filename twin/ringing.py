"""Free ringing of damped modes."""

import numpy as np

from ..kernels import kernel_with
from ..rig.streams import SAMPLE_RATE

_LANES = 64
_INAUDIBLE = 1e-9  # of a mode's starting amplitude


def ring(frequencies_hz: np.ndarray, decay_rates: np.ndarray, amplitudes: np.ndarray, samples: int) -> np.ndarray:
    """(samples,) float32 at 44.1 kHz: the sum of `amplitude * exp(-decay * t) * sin(2 pi f t)` over modes.

    Modes above the Nyquist frequency are left out.
    """
    poles = (2j * np.pi * np.asarray(frequencies_hz, float) - np.asarray(decay_rates, float)) / SAMPLE_RATE
    return _ring(poles, np.asarray(amplitudes, float), samples)


@kernel_with(fastmath=True)
def _ring(poles: np.ndarray, amplitudes: np.ndarray, samples: int) -> np.ndarray:
    """Each block is a mix of one tabled sine and cosine, so the inner loop has no recursion to wait for."""
    blocks = -(-samples // _LANES)
    sound = np.zeros((blocks, _LANES), np.float32)
    cosine, sine = np.empty(_LANES, np.float32), np.empty(_LANES, np.float32)
    for mode in range(len(poles)):
        if poles[mode].imag >= np.pi:
            continue
        step, stride = np.exp(poles[mode]), 1 + 0j
        for lane in range(_LANES):
            cosine[lane], sine[lane] = stride.real, stride.imag
            stride *= step
        phasor = amplitudes[mode] + 0j
        floor = _INAUDIBLE * abs(amplitudes[mode])
        for block in range(blocks):
            if abs(phasor.real) + abs(phasor.imag) <= floor:
                break
            real, imaginary = np.float32(phasor.real), np.float32(phasor.imag)
            for lane in range(_LANES):
                sound[block, lane] += real * sine[lane] + imaginary * cosine[lane]
            phasor *= stride
    return sound.reshape(-1)[:samples]
