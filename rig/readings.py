"""What a primitive found, worked out from raw streams in the same way on every backend."""

from dataclasses import dataclass, field

import numpy as np

from ..kernels import kernel_with
from .streams import FINGERS, Status, Streams
from .strikes import WINDOW, locate_strike, strike_window

SUMMARY_FRAMES = 16
SUMMARY_BANDS = 16
SILENCE_DB = -120.0
_DETECTION_DELAY = 0.16  # s by which the servo's report can trail the blow
_CLOCK_SLACK = 0.03  # s by which a sound card's timeline can be off
_FRAME = 512
_BAND_EDGES = np.array([1, 2, 3, 4, 6, 8, 11, 15, 20, 28, 38, 52, 72, 99, 136, 186, 257])
_TAPER = np.hanning(_FRAME).astype(np.float32)


@dataclass(eq=False)
class Reading:
    """The result of one primitive. Points and directions are in the arm's base frame, and zero without contact."""

    touch_times: np.ndarray = field(default_factory=lambda: np.full(FINGERS, np.nan))  # (4,) s, NaN for none
    points: np.ndarray = field(default_factory=lambda: np.zeros((FINGERS, 3)))  # (4, 3) m, centres of the pads
    directions: np.ndarray = field(default_factory=lambda: np.zeros((FINGERS, 3)))  # (4, 3) that the pads face
    reached: Status | None = None  # before the fingers opened again
    recording: Streams | None = None
    sustained: bool = False  # the sound of interest is the whole recording, not a strike
    collision: bool = False
    refusal: str | None = None

    @property
    def contact(self) -> np.ndarray:
        return ~np.isnan(self.touch_times)


def strike_windows(reading: Reading) -> tuple[np.ndarray, np.ndarray]:
    """(4, 20000) audio around each finger's strike, and (4,) whether a strike could be heard at all.

    The search is near the time when the servo reported contact, or over the whole recording without one.
    """
    windows, heard = np.zeros((FINGERS, WINDOW), np.float32), np.zeros(FINGERS, np.int8)
    recording = reading.recording
    if recording is None or recording.audio is None:
        return windows, heard
    for finger, (samples, time) in enumerate(zip(recording.audio, reading.touch_times.tolist(), strict=True)):
        first, last = 0, len(samples)
        if not (reading.sustained or np.isnan(time)):
            first, last = (
                recording.sample_at(time - _DETECTION_DELAY),
                recording.sample_at(time + _CLOCK_SLACK),
            )
        peak, heard[finger] = locate_strike(samples, first, last)
        windows[finger] = strike_window(samples, peak)
    return windows, heard


def summarise(audio: np.ndarray) -> np.ndarray:
    """(16, 16) float32 levels in dB of full scale: equal spans of `audio` (channels, n) by frequency bands.

    Bands run from 43 Hz to 22 kHz at 44.1 kHz, and the channels' powers are averaged.
    """
    from scipy.fft import rfft

    count = audio.shape[1] // _FRAME
    if not count:
        return np.full((SUMMARY_FRAMES, SUMMARY_BANDS), SILENCE_DB, np.float32)
    frames = audio[:, : count * _FRAME].reshape(len(audio), count, _FRAME)
    power = _band_powers(np.asarray(rfft(frames * _TAPER)))
    starts = np.arange(SUMMARY_FRAMES) * count // SUMMARY_FRAMES
    spans = np.add.reduceat(power, starts) / np.maximum(np.diff(starts, append=count), 1)[:, None]
    scale = 2 / (len(audio) * _FRAME * float(_TAPER @ _TAPER))
    return np.clip(10 * np.log10(spans * scale + 1e-30), SILENCE_DB, 0).astype(np.float32)


@kernel_with(fastmath=True)
def _band_powers(spectra: np.ndarray) -> np.ndarray:
    power = np.zeros((spectra.shape[1], SUMMARY_BANDS))
    for channel in range(len(spectra)):
        for frame in range(spectra.shape[1]):
            for band in range(SUMMARY_BANDS):
                total = np.float32(0)
                for line in range(_BAND_EDGES[band], _BAND_EDGES[band + 1]):
                    value = spectra[channel, frame, line]
                    total += value.real**2 + value.imag**2
                power[frame, band] += total
    return power
