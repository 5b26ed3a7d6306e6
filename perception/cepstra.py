"""Mel-frequency cepstral coefficients with their first and second differences."""

import librosa
import numpy as np

_DELTA_FRAMES = 5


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
    static = librosa.feature.mfcc(
        y=padded, sr=sample_rate, n_mfcc=count + 1, n_fft=frame, hop_length=hop, n_mels=bands
    )[1:]
    changes = [librosa.feature.delta(static, width=_DELTA_FRAMES, order=n, mode="nearest") for n in (1, 2)]
    return np.concatenate([static, *changes])


def mfcc_summary(samples: np.ndarray, sample_rate: int, *, count: int = 20) -> np.ndarray:
    """(2 * count,): the mean and deviation over time of librosa's default MFCCs, for plain baselines."""
    frames = librosa.feature.mfcc(y=samples, sr=sample_rate, n_mfcc=count)
    return np.concatenate([frames.mean(axis=1), frames.std(axis=1)])
