"""The front end of the open-set study: an a-priori-SNR Wiener filter, then 36 MFCC values."""

import librosa
import numpy as np

from ...rig.streams import SAMPLE_RATE
from ..cepstra import mfcc_frames
from .sounds import Sound, samples_of, spectra

_WINDOW, _HOP = 1024, 512
_QUIET_SHARE = 0.2


def wiener_filter(
    samples: np.ndarray, noise: np.ndarray | None = None, *, smoothing: float = 0.98, least_gain: float = 0.1
) -> np.ndarray:
    """`samples` (..., n) without their steady noise, by the decision-directed rule of Scalart and Filho (1996).

    `noise` (..., m) is a recording of the noise alone. Without it, each frequency's quietest moments stand in.
    """
    spectrum = spectra(samples, _WINDOW, _HOP)
    power = np.abs(spectrum) ** 2
    if noise is None:
        # The power of Gaussian noise in a bin is exponentially distributed, which turns a quantile into the mean.
        floor = np.sort(power, axis=-2)[..., int(_QUIET_SHARE * power.shape[-2]), :] / -np.log1p(-_QUIET_SHARE)
    else:
        floor = np.mean(np.abs(spectra(noise, _WINDOW, _HOP)) ** 2, axis=-2)
    posterior = power / np.maximum(floor, 1e-12 * power.max() + 1e-30).astype(power.dtype)[..., None, :]
    gains, cleaned = (1 - smoothing) * np.maximum(posterior - 1, 0), 1.0
    for frame in range(power.shape[-2]):
        prior = smoothing * cleaned + gains[..., frame, :]
        gains[..., frame, :] = gain = prior / (1 + prior)
        cleaned = gain**2 * posterior[..., frame, :]
    spectrum *= np.maximum(gains, least_gain)
    return librosa.istft(spectrum.swapaxes(-1, -2), hop_length=_HOP, length=samples.shape[-1])


def study_features(sound: Sound) -> np.ndarray:
    """(36,) of the filtered sound: the mean of 12 MFCCs, and the RMS of their first and second differences.

    The mean of a difference would be nearly zero for any sound. Channels are averaged.
    """
    frames = np.array([mfcc_frames(channel, SAMPLE_RATE) for channel in wiener_filter(samples_of(sound))])
    return np.append(frames[:, :12].mean(axis=(0, 2)), np.sqrt(np.mean(frames[:, 12:] ** 2, axis=(0, 2))))
