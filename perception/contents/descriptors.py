"""SonicSense's twelve descriptors of a shake or a pour, as librosa defines them, from one shared spectrogram."""

from dataclasses import dataclass
from functools import cache

import librosa
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...errors import unknown_name
from ...rig.streams import SAMPLE_RATE
from ...threads import one_thread
from .sounds import Sound, samples_of, spectra

DESCRIPTORS = (
    *("rms", "centroid", "bandwidth", "contrast", "flatness", "roll-off"),
    *("zero crossings", "tempogram", "polynomial", "mfcc", "chroma", "tonnetz"),
)
WINDOW, MEL_BANDS, POLYNOMIAL_ORDER, ROLL_OFF = 2048, 64, 3, 0.9

_HZ = librosa.fft_frequencies(sr=SAMPLE_RATE, n_fft=WINDOW)
_CONTRAST_EDGES = np.append(0, 200.0 * 2 ** np.arange(6))  # Hz; librosa's octaves, the last open above
_CONTRAST_SHARE = 0.02


@dataclass(frozen=True)
class Settings:
    hop: int  # samples
    highest_hz: float  # of the mel bands


EXPERIMENTS = {
    "dice-number": Settings(512, 16384),
    "dice-shape": Settings(512, 16384),
    "pouring": Settings(2048, 8192),
    "shaking": Settings(1024, 8192),
}


@one_thread()
def descriptors(sound: Sound, experiment: str = "dice-number") -> np.ndarray:
    """(12,) `DESCRIPTORS` with an experiment's settings, each averaged over its rows, time and the channels."""
    if experiment not in EXPERIMENTS:
        raise unknown_name("experiment", experiment, EXPERIMENTS)
    return np.mean([_of_channel(channel, EXPERIMENTS[experiment]) for channel in samples_of(sound)], axis=0)


def summarise_descriptors(rows: np.ndarray, labels: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each label's mean (12,) and standard error (12,), with every descriptor of `rows` (n, 12) rescaled to 0-1."""
    from scipy.stats import sem

    scaled = rescaled(rows)
    return {str(name): (scaled[labels == name].mean(axis=0), sem(scaled[labels == name])) for name in np.unique(labels)}


def rescaled(rows: np.ndarray) -> np.ndarray:
    """Each column from 0 to 1, however small its values are."""
    spans = np.ptp(rows, axis=0)
    return (rows - rows.min(axis=0)) / np.where(spans > 0, spans, 1)


def _of_channel(samples: np.ndarray, settings: Settings) -> list[float]:
    hop = settings.hop
    magnitude = np.abs(spectra(samples, WINDOW, hop))
    power = magnitude**2
    running = magnitude.cumsum(axis=1)
    total = np.where(running[:, -1] > 0, running[:, -1], 1)
    centroid, squared = (magnitude @ np.array([_HZ, _HZ**2], np.float32).T).T / total
    floored = np.maximum(power, 1e-10)
    mel = librosa.power_to_db(_mel_filters(settings.highest_hz) @ power.T)
    onsets = librosa.onset.onset_strength(S=mel, n_fft=WINDOW, hop_length=hop)
    chroma = librosa.util.normalize(_chroma_filters() @ power.T, axis=0)
    positive = np.pad(samples, WINDOW // 2, mode="edge") >= -1e-10
    each_frame = (
        np.sqrt(_frame_sums(np.pad(samples, WINDOW // 2) ** 2, WINDOW, hop) / WINDOW),
        centroid,
        np.sqrt(np.maximum(squared - centroid**2, 0)),
        _contrast(magnitude),
        np.exp(np.log(floored).mean(axis=1)) / floored.mean(axis=1),
        _HZ[(running >= ROLL_OFF * running[:, -1:]).argmax(axis=1)],
        _frame_sums(positive[1:] != positive[:-1], WINDOW - 1, hop) / WINDOW,
        librosa.feature.tempogram(onset_envelope=onsets),
        # These two are linear, so the mean frame gives the mean over frames.
        _polynomial_fitter() @ magnitude.mean(axis=0),
        librosa.feature.mfcc(S=mel.mean(axis=1, keepdims=True)),
        chroma,
        librosa.feature.tonnetz(chroma=chroma),
    )
    return [float(np.mean(values)) for values in each_frame]


def _frame_sums(values: np.ndarray, length: int, hop: int) -> np.ndarray:
    return sliding_window_view(values, length)[::hop].sum(axis=1, dtype=np.float32)


def _contrast(magnitude: np.ndarray) -> np.ndarray:
    """(bands, frames) dB from the lowest to the highest fiftieth of each octave."""
    firsts = np.maximum(np.searchsorted(_HZ, _CONTRAST_EDGES) - 1, 0)
    ends = [*np.searchsorted(_HZ, _CONTRAST_EDGES[1:], side="right") - 1, len(_HZ)]
    peaks, valleys = [], []
    for first, end in zip(firsts, ends, strict=True):
        count = max(round(_CONTRAST_SHARE * (min(end + 1, len(_HZ)) - first)), 1)
        ordered = np.sort(magnitude[:, first:end], axis=1)
        peaks.append(ordered[:, -count:].mean(axis=1))
        valleys.append(ordered[:, :count].mean(axis=1))
    return librosa.power_to_db(np.array(peaks)) - librosa.power_to_db(np.array(valleys))


@cache
def _mel_filters(highest_hz: float) -> np.ndarray:
    return librosa.filters.mel(sr=SAMPLE_RATE, n_fft=WINDOW, n_mels=MEL_BANDS, fmax=highest_hz)


@cache
def _chroma_filters() -> np.ndarray:
    return librosa.filters.chroma(sr=SAMPLE_RATE, n_fft=WINDOW)


@cache
def _polynomial_fitter() -> np.ndarray:
    """(order + 1, bins): the fit to each bin alone, so that its product with a spectrum is the fit to that."""
    return np.polyfit(_HZ, np.eye(len(_HZ)), POLYNOMIAL_ORDER)
