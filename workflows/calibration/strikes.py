"""Fits gains, filters, stiffnesses and the mount by playing the same taps in the twin until they sound alike."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...rig.primitives import Primitive
from ...rig.streams import FINGERS
from ...twin.conditions import SPECTRUM_HZ, VARIED, Conditions
from .replay import Scene
from .sounds import Step, band_levels, from_onset, onset_times, struck_fingers

_EDGES_HZ = np.geomspace(80, 16_000, 24)
_SPANS = (256, 1024, 2048)  # samples: the first blow, its bounces, and the push up to where the servo reacts
_FEATURES = len(_SPANS) * (len(_EDGES_HZ) - 1)
_MODEL_ERROR = 0.7  # dB
_NUDGE = 0.25  # of a logarithm; bounces are chaotic, so a small one would measure only that
_ROUNDS = 3
_MOUNTS = (6e4, 2.5e5, 1e6, 4e6, 1.6e7)  # N/m

# How far each value may be from its start, as the standard deviation of its logarithm.
_OF_EACH_FINGER = {"microphone_gain": 3.0, "highpass_hz": 1.0, "finger_stiffness": 0.3}
_SHARED = {"tip_modulus": 0.5, "mount_stiffness": 1.5, "mount_loss": 0.7}


class StrikeFit(NamedTuple):
    conditions: Conditions
    misfit_db: float  # RMS over fingers, bands and spans


def fit_strikes(
    scene: Scene,
    taps: Sequence[Primitive],
    steps: Sequence[Step],
    known: Conditions,
    unsure: Mapping[str, float],
    *,
    paired: bool = True,
) -> StrikeFit:
    """Make `taps` in `scene` sound like `steps`, which answer them one for one if they are `paired`.

    `known` holds the noise and the resonances. `unsure` gives the object's scales that must be fitted too, each
    with its doubt.
    """
    heard = _features(steps)
    doubts = _OF_EACH_FINGER | _SHARED | dict(unsure)
    usual = {name: VARIED[name].nominal if name in VARIED else np.array(1.0) for name in doubts}
    sizes = [value.size for value in usual.values()]
    places = dict(zip(doubts, np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1]), strict=True))
    centre = np.log(np.hstack([known.get(name, value) for name, value in usual.items()]))
    doubt = np.repeat(list(doubts.values()), sizes)

    def conditions(values: np.ndarray) -> Conditions:
        fitted = {name: np.exp(values[place]).reshape(usual[name].shape) for name, place in places.items()}
        for name in fitted.keys() & VARIED.keys():
            fitted[name] = fitted[name].clip(VARIED[name].least, VARIED[name].most)
        # The servo's noise has been measured, whatever the filter that it comes through.
        old, new = (np.hypot(each["highpass_hz"][:, None], SPECTRUM_HZ) for each in (known, fitted))
        spectrum = known["servo_spectrum"] + 20 * np.log10(new / old)
        return known | fitted | {"servo_spectrum": spectrum - spectrum.mean(axis=1, keepdims=True)}

    def errors(values: np.ndarray) -> np.ndarray:
        """(4, features) dB by which each finger is louder in the twin."""
        made = _features(scene.play(taps, conditions(values) | {"least_mount_hz": 0}))
        return np.ma.filled((made - heard).mean(axis=0) if paired else made.mean(axis=0) - heard.mean(axis=0), 0.0)

    def cost(values: np.ndarray, error: np.ndarray) -> float:
        return float(np.sum(2 * np.hypot(1, error / _MODEL_ERROR)) + np.sum(((values - centre) / doubt) ** 2))

    def levelled(mount: float) -> tuple[float, np.ndarray]:
        values = centre.copy()
        values[places["mount_stiffness"]] = np.log(mount)
        error = errors(values)
        excess = np.median(error, axis=1)
        values[places["microphone_gain"]] -= excess * np.log(10) / 20
        return cost(values, error - excess[:, None]), values

    if paired:
        known = known | {"servo_zero": _head_starts(steps, scene.play(taps, known)) * scene.robot.motion.tap_speed}
    values = min(map(levelled, _MOUNTS), key=lambda tried: tried[0])[1]
    error = errors(values)
    for number in range(_ROUNDS):
        slopes, nudge = np.zeros((FINGERS, _FEATURES, len(values))), _NUDGE * (-0.7) ** number
        for name, place in places.items():
            slope = (errors(values + nudge * np.isin(np.arange(len(values)), place)) - error) / nudge
            # A finger's own values change little but its own sound, so one run serves all four.
            slopes[np.arange(FINGERS), :, place if name in _OF_EACH_FINGER else place[0]] = slope
        slopes, share = slopes.reshape(-1, len(values)), 1.0
        for _ in range(3):
            weights = 1 / (_MODEL_ERROR * np.hypot(_MODEL_ERROR, error.ravel()))
            curvature = (slopes.T * weights) @ slopes + np.diag(doubt**-2.0)
            step = -np.linalg.solve(curvature, (slopes.T * weights) @ error.ravel() + (values - centre) / doubt**2)
            trial = values + share * step / max(np.abs(step).max(), 1)
            tried = errors(trial)
            if cost(trial, tried) < cost(values, error):
                values, error = trial, tried
            else:
                share /= 2.5
    fitted = {name: value for name, value in conditions(values).items() if name != "servo_zero"}
    return StrikeFit(fitted, float(np.sqrt(np.mean(error[error.any(axis=1)] ** 2))))


def _head_starts(heard: Sequence[Step], made: Sequence[Step]) -> np.ndarray:
    """(4,) s by which each finger lands later, beside the others, than in the twin.

    Fingers that land within milliseconds of each other change each other's bounces.
    """
    late = np.ma.masked_invalid([onset_times(a) - onset_times(b) for a, b in zip(heard, made, strict=True)])
    lags = np.zeros(FINGERS)
    late = late[late.count(axis=1) > 1]
    for _ in range(10 if len(late) else 0):
        lags = np.ma.filled(np.ma.median(late - (late - lags).mean(axis=1)[:, None], axis=0), 0.0)
    return (lags - lags.mean()).clip(-0.02, 0.02)


def _features(steps: Sequence[Step]) -> np.ma.MaskedArray:
    """(steps, 4, features) dB, masked for the fingers that struck nothing."""
    features = np.ma.masked_all((len(steps), FINGERS, _FEATURES))
    struck = np.array([struck_fingers(step) for step in steps])
    if struck.any():
        sounds = np.array([from_onset(steps[step]["audio"].samples[finger]) for step, finger in np.argwhere(struck)])
        features[struck] = np.hstack([band_levels(sounds[:, :span], _EDGES_HZ) for span in _SPANS])
    return features
