"""A knock as numbers: how each band, and each of its strongest resonances, dies away."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, ndimage, signal

from ...rig.streams import SAMPLE_RATE
from ...rig.strikes import find_strikes
from ...threads import one_thread
from ..taps import at_working_rate, evenly

FEATURE_VERSION = 1
BANDS, PEAKS, FINGERPRINT = 22, 20, 384
MOST_KNOCKS = 1000  # of one recording; beyond that, an even sample

_LOW_HZ, _HIGH_HZ = 110.0, 15e3
# Window lengths, and their centres in half windows after the onset: short ones early, and long ones late.
_FRAMES = {128: range(6), 512: range(6), 2048: range(6), 8192: range(1, 7)}
_ENDS = np.concatenate([(np.array(centres) + 0.6) * length / 2 for length, centres in _FRAMES.items()])
_BEFORE, _AFTER = 4096, 28_672
_RANGE_DB = 75.0
_HIGHPASS = signal.butter(2, 70, "highpass", fs=SAMPLE_RATE, output="sos")
TOKEN = len(_ENDS) + 17
TOP, PLACE = -5, -3  # where a token holds its highest level, and its log frequency


@dataclass(frozen=True, eq=False)
class Knocks:
    """One row for each knock."""

    bands: np.ndarray  # (n, BANDS, TOKEN) float16
    peaks: np.ndarray  # (n, PEAKS, TOKEN) float16
    fingerprints: np.ndarray  # (n, 2, FINGERPRINT) float16: early and late spectra in dB, by log frequency
    levels: np.ndarray  # (n,) peak amplitude
    times: np.ndarray  # (n,) s into the recording

    def __len__(self) -> int:
        return len(self.bands)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Knocks":
        return Knocks(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @staticmethod
    def join(parts: Sequence["Knocks"]) -> "Knocks":
        parts = parts or [_NONE]
        return Knocks(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Knocks)))

    @staticmethod
    @one_thread()
    def from_recording(samples: ArrayLike, rate: float) -> "Knocks":
        """Every knock in a recording, (n,) or (channels, n), at any rate and level. The loudest channel is used."""
        channels = at_working_rate(samples, SAMPLE_RATE)  # checked, and as yet unchanged
        sound = channels[channels.std(axis=1).argmax()]
        sound = sound[: max(len(sound) - int(np.argmax(sound[::-1] != 0)), 1)]  # zeros that pad a clip are not heard
        sound = at_working_rate(sound - sound.mean(), rate)[0]  # an offset would become a click at either end
        peaks = find_strikes(sound, SAMPLE_RATE)
        ends = np.append(peaks[1:] - SAMPLE_RATE // 100, len(sound))
        kept = evenly(len(peaks), MOST_KNOCKS)
        return Knocks.join([_measure(sound, peak, end) for peak, end in zip(peaks[kept], ends[kept], strict=True)])


_NONE = Knocks(
    np.zeros((0, BANDS, TOKEN), np.float16),
    np.zeros((0, PEAKS, TOKEN), np.float16),
    np.zeros((0, 2, FINGERPRINT), np.float16),
    np.zeros(0),
    np.zeros(0),
)


def _measure(sound: np.ndarray, peak: int, end: int) -> Knocks:
    segment, heard, level = _segment(sound, peak, end)
    # Only the part of a window that the recording covers can be believed.
    valid = np.maximum(heard, 2048) >= _ENDS
    spectra = [_power(segment, length, _BEFORE + np.array(at) * length // 2) for length, at in _FRAMES.items()]
    background = _power(segment, 2048, np.array([1024, 2560])).min(axis=0, keepdims=True)
    reference = (spectra[1] @ _band_weights(512)).max()

    def scaled(power: np.ndarray) -> np.ndarray:
        return np.maximum(10 * np.log10(power / reference + 1e-12), -_RANGE_DB) / 20

    levels = [scaled(power) for power in spectra]
    by_band = np.vstack([scaled(power @ _band_weights(length)) for length, power in zip(_FRAMES, spectra, strict=True)])
    # The mean of the logarithm lies near the valleys between resonances, where the room and the noise are.
    valleys = np.vstack([levels[2] @ _band_weights(2048), levels[3] @ _band_weights(8192)])
    noise = scaled(background @ _band_weights(2048))[0]
    places = (np.arange(BANDS) + 0.5) / BANDS
    bands = _tokens(by_band, valleys, noise, places, valid)

    early, late = (scaled(_onward_power(segment, start, length)) for start, length in ((-32, 2048), (512, 8192)))
    hertz = np.concatenate([_strongest(early, PEAKS // 2), _strongest(late, PEAKS // 2)])
    bins = [np.round(hertz * length / SAMPLE_RATE).astype(int) for length in _FRAMES]
    places = np.log(hertz / _LOW_HZ) / np.log(_HIGH_HZ / _LOW_HZ)
    near = np.clip((places * BANDS).astype(int), 0, BANDS - 1)
    by_peak = np.vstack([level[:, at] for level, at in zip(levels, bins, strict=True)])
    peaks = _tokens(by_peak, valleys[:, near], scaled(background[0, bins[2]]), places, valid)
    peaks[PEAKS // 2 :, -1] = 1

    prints = 20 * np.array([_by_log_frequency(early), _by_log_frequency(late)])
    arrays = (array[None].astype(np.float16) for array in (bands, peaks, prints))
    return Knocks(*arrays, np.array([level]), np.array([peak / SAMPLE_RATE]))  # pyright: ignore[reportCallIssue]


def _segment(sound: np.ndarray, peak: int, end: int) -> tuple[np.ndarray, int, float]:
    """The samples about a knock's onset at unit peak, how many of them follow it, and the peak's level."""
    first = max(peak - _BEFORE - 1024, 0)
    piece = np.trim_zeros(sound[first : min(end, peak + _AFTER)], "b")
    piece = np.asarray(signal.sosfilt(_HIGHPASS, piece - np.median(piece[::16])), np.float32)
    start = max(peak - first - 256, 0)
    rising = np.abs(piece[start : peak - first + 32])
    floor = np.abs(piece[max(start - 512, 0) : start]).max(initial=0)
    level = float(rising.max())
    onset = start + int(np.argmax(rising >= 0.25 * level + 0.75 * min(floor, 0.9 * level)))
    kept = piece[max(onset - _BEFORE, 0) : onset + _AFTER] / (level + 1e-30)
    segment, lead = np.zeros(_BEFORE + _AFTER, np.float32), max(_BEFORE - onset, 0)
    kept[-64:] *= np.linspace(1, 0, 64)[-len(kept) :]
    segment[lead : lead + len(kept)] = kept
    return segment, len(piece) - onset, level


@cache
def _window(length: int) -> np.ndarray:
    window = np.hanning(length)
    return (window / np.linalg.norm(window)).astype(np.float32)


def _power(segment: np.ndarray, length: int, centres: np.ndarray) -> np.ndarray:
    """Power spectral density (frames, bins)."""
    frames = np.array([segment[at : at + length] for at in centres - length // 2])
    return np.abs(np.asarray(fft.rfft(frames * _window(length)))) ** 2


def _onward_power(segment: np.ndarray, start: int, length: int) -> np.ndarray:
    """Power spectral density (bins,) under a window that opens quickly, since a knock is loudest at first."""
    frame = segment[_BEFORE + start :][:length] * _window(2 * length)[length:]
    frame[: length // 64] *= np.linspace(0, 1, length // 64, dtype=np.float32)
    return np.abs(np.asarray(fft.rfft(frame))) ** 2


@cache
def _band_weights(length: int) -> np.ndarray:
    """(bins, BANDS) that average the bins by their overlap with each band."""
    edges = np.geomspace(_LOW_HZ, _HIGH_HZ, BANDS + 1) * length / SAMPLE_RATE
    bins = np.arange(length // 2 + 1)[:, None]
    overlaps = np.maximum(np.minimum(bins + 0.5, edges[1:]) - np.maximum(bins - 0.5, edges[:-1]), 0)
    return (overlaps / overlaps.sum(axis=0)).astype(np.float32)


def _strongest(levels: np.ndarray, count: int) -> np.ndarray:
    """The frequencies (count,) in Hz of the peaks that are loudest and stand out most."""
    hertz = np.linspace(0, SAMPLE_RATE / 2, len(levels))
    is_peak = (levels == ndimage.maximum_filter1d(levels, 7)) & (levels > -_RANGE_DB / 20)
    merit = 1.5 * levels - ndimage.uniform_filter1d(levels, len(levels) // 20) + 100 * is_peak
    usable = np.flatnonzero((hertz > _LOW_HZ) & (hertz < _HIGH_HZ))
    return hertz[usable[np.argpartition(-merit[usable], count)[:count]]]


def _tokens(
    course: np.ndarray, valleys: np.ndarray, noise: np.ndarray, places: np.ndarray, valid: np.ndarray
) -> np.ndarray:
    """(k, TOKEN) from levels over time (frames, k). Each is measured against its own highest, so colouring cancels."""
    top = course[valid].max(axis=0)
    fading = np.where(valid[:, None], course - top + 1, 0)
    standing_out = np.where(valid[-len(valleys) :, None], 2 * (course[-len(valleys) :] - valleys), 0)
    length = np.full(len(places), 4 * (valid.mean() - 1))
    return np.vstack([fading, standing_out, top + 1, noise - top + 2, 4 * places - 2, length, 0 * top]).T


def _by_log_frequency(levels: np.ndarray) -> np.ndarray:
    edges = np.geomspace(_LOW_HZ, _HIGH_HZ, FINGERPRINT + 1) * 2 * (len(levels) - 1) / SAMPLE_RATE
    return np.maximum.reduceat(levels, np.round(edges).astype(int))[:-1]
