"""What is kept of each side of a comparison: its strikes, contacts, noise and long sounds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...recordings import Signal
from ...recordings.importers.audio import Audio
from ...rig.streams import FINGERS, SAMPLE_RATE
from ...rig.strikes import STRIKE_INDEX, find_strikes, strike_window
from ..calibration.sounds import (
    FRAME,
    STRIKE,
    Step,
    band_levels,
    band_sums,
    closing_frames,
    from_onset,
    is_whole,
    mean_power,
    resting_frames,
)

EDGES_HZ = 1000 * 2 ** (np.arange(-10.5, 13) / 3)  # thirds of octaves, from 100 Hz to 16 kHz
BANDS_HZ = np.sqrt(EDGES_HZ[1:] * EDGES_HZ[:-1])
ENVELOPE_BLOCK = 128  # samples
NOISES = ("closing", "rest", "sustained")
_SPECTRUM_SPAN = 4096  # samples
_DECAY_SPAN = 3072  # samples; after them the servo backs off, and the finger strikes again
_MOST_STRIKES_IN_A_CLIP = 20
_LONG_SOUNDS_KEPT, _LONGEST_KEPT = 4, 5 * SAMPLE_RATE

Place = tuple[int, int, int]  # episode, step, and finger or channel


@dataclass
class Side:
    """Add episodes first, as the measures are worked out only once."""

    name: str
    windows: dict[Place, np.ndarray] = field(default_factory=dict)  # (20000,) around each strike
    contacts: dict[Place, np.ndarray] = field(default_factory=dict)  # (3,) m
    tried: set[Place] = field(default_factory=set)  # every finger that could have touched
    long_sounds: dict[Place, tuple[str, np.ndarray]] = field(default_factory=dict)
    fingered: bool = True  # whether its channels are the four fingers
    _noises: dict[tuple[str, int], list[np.ndarray]] = field(default_factory=dict)

    def add(self, episode: int, numbered: Mapping[int, Step], tap_speed: float) -> None:
        steps = list(numbered.values())
        for number, step in numbered.items():
            if "contact" in step:
                self._add_hand((episode, number), step)
            elif isinstance(signal := step.get("audio"), Signal):
                self.fingered = False
                samples = Audio(signal.samples, round(signal.rate)).resampled(SAMPLE_RATE)
                loudest = samples[samples.std(axis=1).argmax()]
                for count, peak in enumerate(find_strikes(loudest, SAMPLE_RATE)[:_MOST_STRIKES_IN_A_CLIP]):
                    self.windows[episode, number, count] = strike_window(loudest, peak).copy()
        # An imported window need not hold a moment of rest.
        resting = resting_frames([step for step in steps if "parameters" in step])
        for kind, frames in (("closing", closing_frames(steps, tap_speed)), ("rest", resting)):
            for finger, own in enumerate(frames):
                self._add_noise(kind, finger, own)

    def keep_strikes(self, places: set[Place]) -> None:
        self.windows = {place: window for place, window in self.windows.items() if place in places}

    @cached_property
    def places(self) -> np.ndarray:
        """(strikes, 3)"""
        return np.array(list(self.windows), int).reshape(-1, 3)

    @cached_property
    def strikes(self) -> np.ndarray:
        """(strikes, STRIKE) from the onset."""
        return np.array([from_onset(window) for window in self.windows.values()], np.float32).reshape(-1, STRIKE)

    @cached_property
    def spectra(self) -> np.ndarray:
        """(strikes, bands) dB."""
        return band_levels(self.strikes[:, :_SPECTRUM_SPAN], EDGES_HZ)

    @cached_property
    def peaks_db(self) -> np.ndarray:
        return 20 * np.log10(np.abs(self.strikes).max(axis=1) + 1e-6)

    @cached_property
    def envelopes(self) -> np.ndarray:
        """(strikes, blocks) dB of full scale."""
        blocks = self.strikes.reshape(len(self.strikes), STRIKE // ENVELOPE_BLOCK, ENVELOPE_BLOCK)
        return 10 * np.log10(np.mean(blocks**2, axis=2) + 1e-12)

    @cached_property
    def decay_seconds(self) -> np.ndarray:
        """(strikes,) in which nine tenths of the first 70 ms's energy arrive."""
        energy = np.cumsum(self.strikes[:, :_DECAY_SPAN] ** 2, axis=1)
        return np.argmax(energy >= 0.9 * energy[:, -1:], axis=1) / SAMPLE_RATE

    @cached_property
    def features(self) -> np.ndarray:
        """(strikes, n) for a classifier: octave levels of the noise before the strike, and of four spans of it."""
        before = np.array([window[: STRIKE_INDEX // 2] for window in self.windows.values()])
        spans = (before, *(self.strikes[:, :count] for count in (256, 1024, _SPECTRUM_SPAN, STRIKE)))
        return np.hstack([band_levels(span, EDGES_HZ[2::3]) for span in spans])

    def noise(self, kind: str) -> np.ndarray | None:
        """(4, bands) dB of full scale, NaN for a finger with none; None if no finger has any."""
        missing = [np.full(len(BANDS_HZ), np.nan)]
        levels = np.array([np.mean(self._noises.get((kind, finger), missing), axis=0) for finger in range(FINGERS)])
        return None if np.isnan(levels).all() else levels

    def _add_hand(self, at: tuple[int, int], step: Step) -> None:
        touched = np.flatnonzero(step["contact"]).tolist()
        if step.get("sustained") and "recording" in step and is_whole(step):
            samples = step["recording"].samples
            whole_frames = samples[:, : samples.shape[1] // FRAME * FRAME].reshape(FINGERS, -1, FRAME)
            for finger in touched or range(FINGERS):
                self._add_noise("sustained", finger, whole_frames[finger])
            if touched and len(self.long_sounds) < _LONG_SOUNDS_KEPT:
                self.long_sounds[*at, touched[0]] = step["primitive"], samples[touched[0], :_LONGEST_KEPT].copy()
        if step.get("primitive") in ("tap", "probe"):
            self.tried |= {(*at, finger) for finger in range(FINGERS)}
            for finger in touched:
                self.contacts[*at, finger] = step["contact_points"][finger]
                if step["primitive"] == "tap" and is_whole(step):
                    self.windows[*at, finger] = step["audio"].samples[finger].copy()

    def _add_noise(self, kind: str, finger: int, frames: np.ndarray) -> None:
        if len(frames):
            levels = 10 * np.log10(band_sums(mean_power(frames), EDGES_HZ) / (FRAME // 2) + 1e-14)
            self._noises.setdefault((kind, finger), []).append(levels)
