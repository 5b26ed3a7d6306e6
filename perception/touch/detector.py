"""Finding touches in a stream of sound, at any gain and in blocks of any size."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import butter
from scipy.special import chdtri

from ...errors import InputError
from ...kernels import fast_kernel, kernel

WINDOW_SECONDS = 256 / 44_100
LEAD_WINDOWS, TAIL_WINDOWS = 6, 18  # kept before and after a touch
LONGEST_TOUCH = 8.0  # s
CALIBRATION = 2.0  # s from the first sound, in which the noise floor is first measured
LEAST_RATE, MOST_RATE = 1_000, 768_000
MOST_CHANNELS = 64

_BAND_EDGES = 62.5 * 2.0 ** np.arange(9)  # Hz
_NOISE_ODDS = 1e-6  # that a window of Gaussian noise reaches the level from which `margin_db` is counted
_SMOOTHING = 7  # windows
_SLOW, _FAST = WINDOW_SECONDS / 3.0, WINDOW_SECONDS / 0.15  # weights of one window in the running means
_CURSOR, _FIRST, _LAST = range(3)
_WAITING, _ENDED, _TOO_LONG = range(3)


@dataclass(frozen=True, eq=False)
class Touch:
    """One gesture, from `start` to `end` in seconds of its stream, on the `channel` that heard it best.

    `samples` (n,) hold whole windows, with a little before and after. `active` (windows,) marks those that
    stood out from the noise, whose level is `noise_rms`.
    """

    start: float
    end: float
    channel: int
    samples: np.ndarray
    sample_rate: float
    active: np.ndarray
    noise_rms: float

    @property
    def contacts(self) -> int:
        return int(np.count_nonzero(np.diff(self.active.astype(int), prepend=0) == 1))


def window_length(sample_rate: float) -> int:
    """256 samples at 44.1 kHz, and as long in time at other rates."""
    return round(WINDOW_SECONDS * sample_rate)


class TouchDetector:
    """Give it each block of sound with `push`, and call `finish` at the end. Memory stays bounded.

    A window is active when an octave band passes the loudest that its noise floor would reach by chance, by
    `margin_db`. Active windows less than `grouping` seconds apart are one touch. The floor follows the quiet
    between touches, and is measured afresh if a sound outlasts `LONGEST_TOUCH`.
    """

    def __init__(self, sample_rate: float, channels: int = 1, *, margin_db: float = 4.5, grouping: float = 0.5) -> None:
        if not LEAST_RATE <= sample_rate <= MOST_RATE:
            raise InputError(f"touches need a rate of {LEAST_RATE:,} to {MOST_RATE:,} Hz, not {sample_rate:g}")
        if not 1 <= channels <= MOST_CHANNELS:
            raise InputError(f"touches are found in 1 to {MOST_CHANNELS} channels, not {channels}")
        if not (0 <= margin_db <= 100 and 0 < grouping <= 5):
            raise InputError(f"margin_db is 0 to 100 and grouping 0 to 5 s, not {margin_db} and {grouping}")
        self.sample_rate = sample_rate
        self._window = window_length(sample_rate)
        self._gap, self._longest, self._calibration = (
            max(round(seconds * sample_rate / self._window), 1) for seconds in (grouping, LONGEST_TOUCH, CALIBRATION)
        )
        self._filters, chance = _filter_bank(sample_rate)
        self._thresholds = np.tile(chance, channels) * 10 ** (margin_db / 10)
        self._filter_state = np.zeros((channels, 5, len(chance)))
        self._floor: np.ndarray | None = None  # the slow and the fast mean of each band's quiet windows
        # One buffer of windows. `_marks` count from its start, which is window `_dropped` of the stream.
        capacity = 2 * (self._longest + self._gap + self._calibration)
        self._samples = np.empty((channels, capacity * self._window), np.float32)
        self._levels = np.empty((capacity, len(self._thresholds)))
        self._ratios = np.empty((capacity, channels))
        self._filled = self._dropped = 0
        self._marks = np.array([0, -1, -1])
        self._judged_again = -1

    def push(self, block: ArrayLike) -> list[Touch]:
        """The touches that end within this block, (n,) or (channels, n), in any unit."""
        block = np.atleast_2d(block)
        if block.ndim != 2 or len(block) != len(self._samples):
            raise InputError(f"a block has shape ({len(self._samples)} channels, n), not {block.shape}")
        if not np.isfinite(block).all():
            raise InputError("the sound has samples that are NaN or infinite")
        touches = []
        while block.shape[1]:
            if self._filled == self._samples.shape[1]:
                self._make_room()
            count = min(block.shape[1], self._samples.shape[1] - self._filled)
            self._samples[:, self._filled : self._filled + count] = block[:, :count]
            before, after = self._filled // self._window, (self._filled + count) // self._window
            self._filled, block = self._filled + count, block[:, count:]
            if after > before:
                if self._dropped + before == 0:
                    self._fade_in()
                _measure(self._samples, before, after, self._filters, self._filter_state, self._levels)
                touches += self._advance(final=False)
        return touches

    def finish(self) -> list[Touch]:
        """The touches still under way when the stream ends."""
        touches = self._advance(final=True)
        return touches + ([self._close()] if self._marks[_FIRST] >= 0 else [])

    def _fade_in(self) -> None:
        """Neither an offset nor the click of a converter that starts is a touch."""
        opening = self._samples[:, : self._window]
        offset = np.median(opening, axis=1, keepdims=True)
        opening[:] = offset + (opening - offset) * np.hanning(2 * self._window)[: self._window]
        self._filter_state[:, 4] = offset

    def _advance(self, *, final: bool) -> list[Touch]:
        marks, end = self._marks, self._filled // self._window
        if self._floor is None:
            while marks[_CURSOR] < end and not self._levels[marks[_CURSOR]].any():
                marks[_CURSOR] += 1
            if end - marks[_CURSOR] < (1 if final else self._calibration):
                return []
            self._floor = _noise_floor(self._levels[marks[_CURSOR] : end][: self._calibration])
        touches = []
        while event := _watch(
            self._levels, end, self._floor, self._thresholds, self._gap, self._longest, marks, self._ratios
        ):
            first = marks[_FIRST]
            if event == _TOO_LONG and first + self._dropped > self._judged_again:
                # Perhaps the noise itself has risen: hear the same stretch again, against its quietest part.
                self._floor = _noise_floor(self._levels[first : marks[_CURSOR]])
                self._judged_again = first + self._dropped + self._longest // 2
                marks[:] = first, -1, -1
            else:
                touches.append(self._close())
        return touches

    def _close(self) -> Touch:
        assert self._floor is not None
        cursor, first, last = self._marks.tolist()
        self._marks[_FIRST:] = -1
        ratios = self._ratios[first : last + 1]
        channel = int(ratios.max(axis=0).argmax())
        low, high = max(first - LEAD_WINDOWS, 0), min(last + 1 + TAIL_WINDOWS, cursor)
        seconds = self._window / self.sample_rate
        return Touch(
            start=(self._dropped + first) * seconds,
            end=(self._dropped + last + 1) * seconds,
            channel=channel,
            samples=self._samples[channel, low * self._window : high * self._window].copy(),
            sample_rate=self.sample_rate,
            active=np.pad(ratios.max(axis=1) > 1, (first - low, high - last - 1)),
            noise_rms=float(np.sqrt(self._floor[0].reshape(len(self._samples), -1)[channel].sum())),
        )

    def _make_room(self) -> None:
        count = int(self._marks[_FIRST if self._marks[_FIRST] >= 0 else _CURSOR]) - LEAD_WINDOWS
        self._samples[:, : -count * self._window] = self._samples[:, count * self._window :]
        self._levels[:-count], self._ratios[:-count] = self._levels[count:], self._ratios[count:]
        self._marks[self._marks >= 0] -= count
        self._filled -= count * self._window
        self._dropped += count


def find_touches(
    samples: ArrayLike, sample_rate: float, *, margin_db: float = 4.5, grouping: float = 0.5
) -> list[Touch]:
    """Every touch in a whole recording, (n,) or (channels, n)."""
    samples = np.atleast_2d(samples)
    detector = TouchDetector(sample_rate, len(samples), margin_db=margin_db, grouping=grouping)
    return detector.push(samples) + detector.finish()


@cache
def _filter_bank(sample_rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Two biquads for each band, (2, 6, bands), and the power over its mean that noise reaches by chance."""
    lows = _BAND_EDGES[:-1][_BAND_EDGES[:-1] < 0.35 * sample_rate]
    highs = np.minimum(2 * lows, 0.47 * sample_rate)
    filters = [butter(2, band, "bandpass", fs=sample_rate, output="sos") for band in np.c_[lows, highs]]
    freedom = np.maximum(2 * (highs - lows) * WINDOW_SECONDS, 1.5)
    return np.moveaxis(np.array(filters), 0, -1).copy(), chdtri(freedom, _NOISE_ODDS) / freedom


def _noise_floor(levels: np.ndarray) -> np.ndarray:
    """(2, bands): twice, the mean of the quietest stretches of `levels` (windows, bands)."""
    least = 1e-10 * levels.max()
    sounding = levels[levels.any(axis=1)]
    # A little digital silence is padding or a dropout. Much of it is the background.
    levels = sounding if 2 * len(sounding) >= len(levels) else levels
    smooth = np.lib.stride_tricks.sliding_window_view(levels, min(_SMOOTHING, len(levels)), axis=0).mean(-1)
    loudness = np.log(smooth + least)[:, levels.any(axis=0)].mean(axis=1)
    floor = smooth[loudness <= loudness.min() + 0.3].mean(axis=0) + least
    return np.array([floor, floor])


@fast_kernel
def _measure(
    samples: np.ndarray,
    first: int,
    end: int,
    filters: np.ndarray,
    state: np.ndarray,
    levels: np.ndarray,
) -> None:
    """Each band's power in the windows from `first`. `state` holds the filters' memory, then the offset."""
    length, bands = samples.shape[1] // len(levels), filters.shape[2]
    for channel in range(len(samples)):
        memory = state[channel]
        for window in range(first, end):
            piece = samples[channel, window * length : (window + 1) * length]
            power = levels[window, channel * bands : (channel + 1) * bands]
            power[:] = 0
            if piece.min() == piece.max():
                memory[:4] = 0
                memory[4, 0] = piece[0]
                continue
            offset = memory[4, 0]
            for sample in piece:
                for band in range(bands):
                    value = sample - offset
                    for stage in range(2):
                        given = value
                        value = filters[stage, 0, band] * given + memory[2 * stage, band]
                        memory[2 * stage, band] = (
                            filters[stage, 1, band] * given
                            - filters[stage, 4, band] * value
                            + memory[2 * stage + 1, band]
                        )
                        memory[2 * stage + 1, band] = filters[stage, 2, band] * given - filters[stage, 5, band] * value
                    power[band] += value * value
            power /= length


@kernel
def _watch(
    levels: np.ndarray,
    end: int,
    floor: np.ndarray,
    thresholds: np.ndarray,
    gap: int,
    longest: int,
    marks: np.ndarray,
    ratios: np.ndarray,
) -> int:
    """Move on through the windows before `end`, stopping early if a touch ends or lasts too long."""
    bands = levels.shape[1] // ratios.shape[1]
    while marks[_CURSOR] < end:
        window = marks[_CURSOR]
        marks[_CURSOR] += 1
        level = levels[window]
        ratios[window] = 0
        for band in range(len(level)):
            ratio = level[band] / (thresholds[band] * floor[0, band])
            ratios[window, band // bands] = max(ratios[window, band // bands], ratio)
        if ratios[window].max() > 1:
            if marks[_FIRST] < 0:
                marks[_FIRST] = window
            marks[_LAST] = window
            if window - marks[_FIRST] >= longest:
                return _TOO_LONG
        elif marks[_FIRST] >= 0:
            if window - marks[_LAST] >= gap:
                return _ENDED
        else:
            for band in range(len(level)):
                if level[band] > 0:
                    floor[1, band] += _FAST * (level[band] - floor[1, band])
                    slow = floor[0, band] + _SLOW * (level[band] - floor[0, band])
                    floor[0, band] = min(slow, 3 * floor[1, band])  # it falls at once when a noise stops
    return _WAITING
