"""What a classifier is told about a touch: the paper's 23 features, and our own, which ignore the gain."""

from dataclasses import replace
from functools import cache
from typing import cast

import numpy as np
import soxr
from numpy import fft
from scipy.fft import next_fast_len
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.signal import find_peaks

from ...threads import one_thread
from .detector import WINDOW_SECONDS, Touch, window_length

MEASURES = ("pitch", "flux", "roll_off", "centroid", "zero_crossings", "rms", "snr")
PAPER_FEATURES = (
    *(f"{measure}_{summary}" for measure in MEASURES for summary in ("min", "max", "mean")),
    "duration",
    "contacts_a_minute",
)
SAMPLE_RATE = 44_100

_TINY = 1e-30
_HOP, _FRAME = 128, 512
_EDGES = (60, 170, 340, 510, 770, 1100, 1600, 2300, 3300, 4700, 6700, 9500, 14000)  # Hz
COLOUR = slice(len(_EDGES) - 1)  # of `touch_features`: the log energy of the whole touch in each band
_BROAD_BANDS = ((0, 3), (3, 7), (7, 12))
_STRIKE_SPANS = ((-2, 3), (3, 9), (9, 28))  # frames from the strongest onset
_RHYTHM_EDGES = (1.0, 2.5, 5.0, 10.0, 20.0, 40.0, 80.0)  # Hz
_RANGE = 1e-6  # of the strongest band; what lies below is the recorder's and not the touch's


@one_thread()
def paper_features(touch: Touch) -> np.ndarray:
    """(23,), named in `PAPER_FEATURES`, over the active windows. Frequencies are in Hz and duration in s.

    Pitch is the highest peak of a window's autocorrelation after its first dip below zero.
    """
    rate, length = touch.sample_rate, window_length(touch.sample_rate)
    windows = (touch.samples - touch.samples.mean()).astype(float).reshape(-1, length)
    spectra = np.abs(fft.rfft(windows * np.hanning(length)))
    flux = np.square(np.diff(spectra, axis=0, prepend=spectra[:1])).sum(axis=1)[touch.active]
    windows, spectra = windows[touch.active], spectra[touch.active]
    frequencies = fft.rfftfreq(length, 1 / rate)
    energy = np.cumsum(spectra**2, axis=1)
    likeness = fft.irfft(np.abs(fft.rfft(windows, 2 * length)) ** 2)[:, :length]
    lags = np.where(np.cumsum(likeness < 0, axis=1) > 0, likeness, -np.inf).argmax(axis=1)
    rms = np.sqrt(np.mean(windows**2, axis=1))
    measures = np.array(
        [
            rate / np.where(lags > 0, lags, np.inf),
            flux,
            frequencies[np.argmax(energy >= 0.95 * energy[:, -1:], axis=1)],
            spectra @ frequencies / (spectra.sum(axis=1) + _TINY),
            np.diff(windows < 0, axis=1).sum(axis=1) * rate / length,
            rms,
            rms / (touch.noise_rms + _TINY),
        ]
    )
    duration = touch.end - touch.start
    summaries = np.column_stack([measures.min(axis=1), measures.max(axis=1), measures.mean(axis=1)])
    return np.append(summaries, [duration, 60 * touch.contacts / duration])


@one_thread()
def touch_features(touch: Touch) -> np.ndarray:
    """Float32 (features,): the spectrum of the whole and of the strongest onset, and the shape in time."""
    power = _band_power(touch)
    power /= power.max() + _TINY
    broad = np.array([power[:, low:high].sum(axis=1) for low, high in _BROAD_BANDS])
    # Geometric, so that the rumble of the surface does not hide when it was struck.
    loudness = np.exp(np.log(power + _RANGE).mean(axis=1))
    onset = int(np.argmax(loudness - np.r_[np.zeros(3), loudness[:-3]]))
    strike = np.array([power[max(onset + low, 0) : onset + high].sum(axis=0) for low, high in _STRIKE_SPANS])
    strike = np.log(strike / (strike.max() + _TINY) + _RANGE)
    sustained = np.log(np.median(power, axis=0) + _RANGE)
    peaks = np.log(power.max(axis=0) + _RANGE)
    energy = np.maximum(power.sum(axis=0) - len(power) * np.quantile(power, 0.25, axis=0), 0.1 * power.sum(axis=0))
    colour = np.log(energy / (energy.max() + _TINY) + _RANGE)
    clearness = np.log(np.abs(touch.samples - touch.samples.mean()).max() / (touch.noise_rms + _TINY) + 1)
    parts = [
        colour - colour.mean(),
        strike[0] - strike[0].mean(),
        np.diff(strike[0], 2),
        (strike[1:] - strike[0]).ravel(),
        np.log(power.sum(axis=0) + _RANGE) - peaks,
        sustained - peaks,
        *(_shape_in_time(envelope) for envelope in (*broad, loudness)),
        _rhythm(loudness),
        [np.log(touch.end - touch.start + 10 * WINDOW_SECONDS), np.log1p(touch.contacts)],
        [touch.active.mean(), min(clearness, 10.0)],
    ]
    return np.concatenate(parts).astype(np.float32)


def at_rate(touch: Touch, sample_rate: float) -> Touch:
    """The same touch with its samples at another rate."""
    if sample_rate == touch.sample_rate:
        return touch
    samples = soxr.resample(touch.samples - touch.samples.mean(), touch.sample_rate, sample_rate)
    length = len(touch.active) * window_length(sample_rate)
    samples = np.pad(samples[:length], (0, max(length - len(samples), 0)))
    return replace(touch, samples=samples, sample_rate=sample_rate)


def _band_power(touch: Touch) -> np.ndarray:
    """(frames, bands), one frame every 2.9 ms."""
    samples = at_rate(touch, SAMPLE_RATE).samples
    samples = samples - samples.mean()
    samples = np.pad(samples / (np.abs(samples).max() + _TINY), _FRAME // 2).astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(samples, _FRAME)[::_HOP]
    window, bands = _analysis()
    return np.abs(fft.rfft(frames * window)) ** 2 @ bands


@cache
def _analysis() -> tuple[np.ndarray, np.ndarray]:
    band_of_bin = np.digitize(fft.rfftfreq(_FRAME, 1 / SAMPLE_RATE), _EDGES) - 1
    bands = band_of_bin[:, None] == np.arange(len(_EDGES) - 1)
    return np.hanning(_FRAME).astype(np.float32), bands.astype(np.float32)


def _shape_in_time(envelope: np.ndarray) -> np.ndarray:
    """How long a power envelope (frames,) stays near its peak, how it rises, and its separate onsets."""
    envelope = np.maximum(envelope - np.quantile(envelope, 0.05), 0) / (envelope.max() + _TINY) + 1e-4
    level, top = 10 * np.log10(envelope), int(envelope.argmax())
    share = np.cumsum(envelope) / envelope.sum()
    smooth = gaussian_filter1d(level, 1.5)
    found, about = find_peaks(smooth, prominence=3, wlen=61)
    gaps = np.diff(found[about["prominences"] > 8])
    return np.array(
        [
            *(np.log1p(np.count_nonzero(level > -drop)) for drop in (3, 10, 20, 30)),
            np.log(envelope.sum()),
            *np.log1p(np.diff(np.searchsorted(share, (0.05, 0.25, 0.5, 0.75, 0.95)))),
            *((level[top] - level[max(top - back, 0)]) / 10 for back in (3, 12)),
            *(np.log1p(np.count_nonzero(about["prominences"] > rise)) for rise in (3, 8, 16)),
            np.log1p(np.median(gaps)) if len(gaps) else 0.0,
            np.log(envelope.sum() / median_filter(envelope, 21).sum()),
        ]
    )


def _rhythm(envelope: np.ndarray) -> np.ndarray:
    """The share of an envelope's modulation in each band of `_RHYTHM_EDGES`, as logarithms."""
    size = cast(int, next_fast_len(max(len(envelope), 1024)))
    spectrum = np.abs(fft.rfft(np.sqrt(envelope), size)) ** 2
    band_of_bin = np.digitize(fft.rfftfreq(size, _HOP / SAMPLE_RATE), _RHYTHM_EDGES)
    return np.log(np.bincount(band_of_bin, spectrum) / spectrum.sum() + _RANGE)
