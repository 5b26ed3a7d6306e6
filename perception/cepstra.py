"""Mel-frequency cepstral coefficients with their first and second differences."""

from functools import cache

import librosa
import numpy as np

from ..threads import one_thread

_DELTA_FRAMES = 5


@one_thread()
def mfcc_frames(
    samples: np.ndarray,
    sample_rate: int,
    *,
    count: int = 12,
    frame: int = 1024,
    hop: int = 512,
    bands: int = 40,
) -> np.ndarray:
    """(3 * count, frames) for one channel (n,): coefficients 1 to `count`, then their two differences.

    Coefficient 0 is left out, so the gain does not matter.
    """
    padded = librosa.util.fix_length(samples / max(np.abs(samples).max(), 1e-20), size=max(len(samples), frame))
    power = np.abs(librosa.stft(padded, n_fft=frame, hop_length=hop)) ** 2
    levels = librosa.power_to_db(_mel_filters(sample_rate, frame, bands) @ power)
    static = librosa.feature.mfcc(S=levels, n_mfcc=count + 1)[1:]
    changes = [librosa.feature.delta(static, width=_DELTA_FRAMES, order=n, mode="nearest") for n in (1, 2)]
    return np.concatenate([static, *changes])


def mfcc_summary(samples: np.ndarray, sample_rate: int, *, count: int = 20) -> np.ndarray:
    """(2 * count,): the mean and deviation over time of librosa's default MFCCs, for plain baselines."""
    frames = librosa.feature.mfcc(y=samples, sr=sample_rate, n_mfcc=count)
    return np.concatenate([frames.mean(axis=1), frames.std(axis=1)])


@cache
def _mel_filters(sample_rate: int, frame: int, bands: int) -> np.ndarray:
    return librosa.filters.mel(sr=sample_rate, n_fft=frame, n_mels=bands)
