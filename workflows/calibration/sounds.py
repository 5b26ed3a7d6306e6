"""The parts of recorded steps that are measured: strikes, servo noise and rest. A step is as data sets store it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.fft import rfft

from ...recordings import Signal
from ...rig.streams import FINGERS, SAMPLE_RATE
from ...rig.strikes import STRIKE_INDEX, locate_strike, strike_window
from ...twin.microphones import CLOSING_SPEED, NEIGHBOUR_SHARE

Step = Mapping[str, Any]

FRAME = 2048
FRAME_HZ = np.fft.rfftfreq(FRAME, 1 / SAMPLE_RATE)
TAPER = np.hanning(FRAME).astype(np.float32)
LEAD = 64  # samples of a strike that come before its onset
STRIKE = 8192  # samples
_MARGIN = 0.06  # s around a frame over which the servos' speeds are judged
_BEFORE_TOUCH = 0.17  # s; the blow comes before the servo reports it
_EARLIEST_ONSET = STRIKE_INDEX - 1500  # a later bounce may be the loudest


def centred(step: Step) -> Step:
    """An imported tap with its strikes where the env puts them. Any other step stays as it is."""
    if "parameters" in step or not {"audio", "contact"} <= step.keys():
        return step
    found = [(samples, *locate_strike(samples, 0, len(samples))) for samples in step["audio"].samples]
    windows = np.array([strike_window(samples, peak) for samples, peak, _ in found])
    return {**step, "audio": Signal(windows, SAMPLE_RATE), "sound_contact": np.array([heard for *_, heard in found])}


def is_whole(step: Step) -> bool:
    """Whether the step has sound, and no card lost any of it."""
    return "audio" in step and not np.size(step.get("recording.lost", ()))


def from_onset(window: np.ndarray) -> np.ndarray:
    """(STRIKE,) samples of a strike's `window` (20000,), from just before its first blow."""
    return window[_onset(window) - LEAD :][:STRIKE] - window[:_EARLIEST_ONSET].mean()


def onset_times(step: Step) -> np.ndarray:
    """(4,) s into a tap's whole recording of each finger's first blow, or NaN."""
    times = np.full(FINGERS, np.nan)
    for finger in np.flatnonzero(struck_fingers(step) & ("recording" in step)):
        window, samples = step["audio"].samples[finger], step["recording"].samples[finger]
        # The window is a copy of part of the recording.
        found = samples.tobytes().find(window[_EARLIEST_ONSET:STRIKE_INDEX].tobytes())
        if found >= 0:
            times[finger] = (found / samples.itemsize - _EARLIEST_ONSET + _onset(window)) / SAMPLE_RATE
    return times


def struck_fingers(step: Step) -> np.ndarray:
    """(4,) which fingers touched something in a tap, and were heard to."""
    if step.get("primitive") != "tap" or not is_whole(step):
        return np.zeros(FINGERS, bool)
    return (step["contact"] > 0) & (step["sound_contact"] > 0)


def band_levels(sounds: np.ndarray, edges_hz: np.ndarray) -> np.ndarray:
    """(..., bands) energy in dB of `sounds` (..., n), which are faded in over LEAD / 2 samples and out over half."""
    count = sounds.shape[-1]
    fade = np.minimum(np.arange(count) / (LEAD / 2), np.linspace(2, 0, count)).clip(max=1)
    size = max(count, FRAME)
    tapered = (sounds * np.sin(np.pi / 2 * fade) ** 2).astype(np.float32)
    return 10 * np.log10(band_sums(np.abs(np.asarray(rfft(tapered, size))) ** 2 / size, edges_hz) + 1e-14)


def band_sums(power: np.ndarray, edges_hz: np.ndarray) -> np.ndarray:
    """(..., bands) from a spectrum (..., n) that runs from 0 Hz to half the sample rate."""
    edges = np.rint(edges_hz / (SAMPLE_RATE / 2) * (power.shape[-1] - 1)).astype(int)
    return np.add.reduceat(power, edges, axis=-1)[..., :-1]


def closing_frames(steps: Sequence[Step], tap_speed: float) -> list[np.ndarray]:
    """For each finger, (n, FRAME) of it closing freely, scaled to the speed at which `servo_noise` is stated."""
    found: list[list[np.ndarray]] = [[] for _ in range(FINGERS)]
    for step in steps:
        if step.get("primitive") != "tap" or not is_whole(step):
            continue
        if "recording" not in step:
            level = np.sqrt(tap_speed / CLOSING_SPEED * (1 + FINGERS * NEIGHBOUR_SHARE**2))
            for finger in np.flatnonzero(struck_fingers(step)):
                before = np.trim_zeros(step["audio"].samples[finger, : _onset(step["audio"].samples[finger]) - LEAD])
                if len(before) >= FRAME:
                    found[finger].append(_frames(before[None])[0] / level)
            continue
        frames, times, speeds = _framed(step)
        powers = np.abs(speeds) / CLOSING_SPEED
        levels = np.sqrt(powers + NEIGHBOUR_SHARE**2 * powers.sum(axis=0))
        free = ~(times > step["touch_times"][:, None] - _BEFORE_TOUCH) & (np.abs(speeds / tap_speed - 1) < 0.12)
        for finger, kept in enumerate(free):
            found[finger].append(frames[finger, kept] / levels[finger, kept, None].astype(np.float32))
    return [_without_clicks(frames) for frames in found]


def is_silence(step: Step) -> bool:
    """Whether the empty hand listened while nothing was asked of anyone."""
    return step.get("primitive") == "listen" and not has_cue(step) and not step["holding"][0]


def has_cue(step: Step) -> bool:
    return bool(json.loads(step["parameters"]).get("cue"))


def resting_frames(steps: Sequence[Step]) -> list[np.ndarray]:
    """For each finger, (n, FRAME) with nothing moving: a silent listen, or else the quietest moments."""
    whole = [step for step in steps if is_whole(step) and "primitive" in step]
    silent = [_frames(step["recording"].samples) for step in whole if is_silence(step)]
    if silent:
        return [_without_clicks([frames[finger] for frames in silent]) for finger in range(FINGERS)]
    framed = [_frames(step.get("recording", step["audio"]).samples) for step in whole if not step.get("sustained")]
    quietest = []
    for finger in range(FINGERS):
        frames = np.concatenate([np.zeros((0, FRAME), np.float32), *(_quietest(own[finger]) for own in framed)])
        powers = frames.var(axis=1)
        least = np.sort(powers)[:4].max(initial=0)
        quietest.append(frames[powers <= 1.3 * least])
    return quietest


def mean_power(frames: np.ndarray) -> np.ndarray:
    """(1025,) spectrum at FRAME_HZ, whose mean is the frames' variance."""
    return np.mean(np.abs(np.asarray(rfft(frames * TAPER))) ** 2, axis=0, dtype=float) / float(TAPER @ TAPER)


def _onset(window: np.ndarray) -> int:
    level = np.abs(window[_EARLIEST_ONSET : STRIKE_INDEX + 1] - window[:_EARLIEST_ONSET].mean())
    return _EARLIEST_ONSET + int(np.argmax(level >= 0.3 * level.max()))


def _frames(samples: np.ndarray) -> np.ndarray:
    """(channels, n, FRAME), overlapping by half."""
    padded = np.pad(samples, ((0, 0), (0, max(FRAME - samples.shape[1], 0))))
    return np.lib.stride_tricks.sliding_window_view(padded, FRAME, axis=1)[:, :: FRAME // 2]


def _framed(step: Step) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A whole recording's frames (4, n, FRAME), their times (n,) and the servos' speeds (4, n) in rad/s."""
    frames = _frames(step["recording"].samples)
    times = step["recording.start"] + (np.arange(frames.shape[1]) + 1) * (FRAME / 2 / SAMPLE_RATE)
    speeds = [
        (np.interp(times + _MARGIN, polled, angles) - np.interp(times - _MARGIN, polled, angles)) / (2 * _MARGIN)
        for polled, angles in zip(step["recording.servo_times"], step["recording.servo_angles"], strict=True)
    ]
    return frames, times, np.array(speeds)


def _quietest(frames: np.ndarray) -> np.ndarray:
    """A window may be padded with zeros, which are no silence of the rig's."""
    recorded = frames[(frames[:, :64].any(axis=1)) & (frames[:, -64:].any(axis=1))]
    return recorded[np.argsort(recorded.var(axis=1))[:3]]


def _without_clicks(pieces: list[np.ndarray]) -> np.ndarray:
    frames = np.concatenate([np.zeros((0, FRAME), np.float32), *pieces])
    powers = frames.var(axis=1)
    return frames[(powers > 0) & (powers < 2 * np.median(powers))] if len(frames) else frames
