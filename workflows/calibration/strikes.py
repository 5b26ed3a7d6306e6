"""Fits gains, filters, stiffnesses and the mount by playing the same taps in the twin until they sound alike."""

from collections.abc import Mapping, Sequence
from itertools import product, starmap
from typing import NamedTuple

import numpy as np

from ...rig.primitives import Primitive
from ...rig.streams import FINGERS
from ...twin.conditions import MATERIAL_SCALES, SPECTRUM_HZ, VARIED, Conditions
from ...twin.modes import Mount, solve
from .material import scaled
from .replay import Scene
from .sounds import Step, band_levels, from_onset, onset_times, struck_fingers

_EDGES_HZ = np.geomspace(80, 16_000, 24)
_SPANS = (256, 1024, 2048)  # samples: the first blow, its bounces, and the push up to where the servo reacts
_FEATURES = len(_SPANS) * (len(_EDGES_HZ) - 1)
_MODEL_ERROR = 0.7  # dB
_ODD = 1.5  # dB
_INDEPENDENT = 0.15  # share of the features, since neighbouring bands and spans err together
_NUDGE = 0.25  # of a logarithm; bounces are chaotic, so a small one would measure only that
_ROUNDS = 3
_MOUNTS = (6e4, 2.5e5, 1e6, 4e6, 1.6e7)  # N/m

# How far each value may be from its start, as the standard deviation of its logarithm.
_OF_EACH_FINGER = {"microphone_gain": 3.0, "highpass_hz": 0.5, "finger_stiffness": 0.15}
_SHARED = {"tip_modulus": 0.3, "mount_stiffness": 1.5, "mount_loss": 0.7}


class StrikeFit(NamedTuple):
    conditions: Conditions
    misfit_db: float  # RMS over fingers, bands and spans


def fit_strikes(
    scenes: Sequence[Scene],
    taps: Sequence[Primitive],
    steps: Sequence[Step],
    known: Conditions,
    unsure: Mapping[str, float],
    *,
    paired: bool = True,
) -> StrikeFit:
    """Make `taps` in the best of `scenes` sound like `steps`, which answer them one for one if they are `paired`.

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

    def errors(scene: Scene, values: np.ndarray) -> np.ndarray:
        """(4, features) dB by which each finger is louder in the twin."""
        made = _features(scene.play(taps, conditions(values) | {"least_mount_hz": 0}))
        if not paired:
            return np.ma.filled(made.mean(axis=0) - heard.mean(axis=0), 0.0)
        # A grazing blow, or one beside an edge, depends too much on exactly where the object stands.
        odd = np.abs(made - heard - np.ma.median(made - heard, axis=0)).mean(axis=2, keepdims=True)
        weights = 1 / (_ODD**2 + odd**2)
        return np.ma.filled(((made - heard) * weights).sum(axis=0) / weights.sum(axis=0), 0.0)

    def cost(values: np.ndarray, error: np.ndarray) -> float:
        return float(
            np.sum(2 * _INDEPENDENT * np.hypot(1, error / _MODEL_ERROR)) + np.sum(((values - centre) / doubt) ** 2)
        )

    def levelled(scene: Scene, mount: float) -> tuple[float, Scene, np.ndarray]:
        values = centre.copy()
        values[places["mount_stiffness"]] = np.log(mount)
        error = errors(scene, values)
        excess = np.median(error, axis=1)
        values[places["microphone_gain"]] -= excess * np.log(10) / 20
        return cost(values, error - excess[:, None]), scene, values

    if paired:
        known = known | {
            "servo_zero": _head_starts(steps, scenes[0].play(taps, known)) * scenes[0].robot.motion.tap_speed
        }
    _, scene, values = min(starmap(levelled, product(scenes, _MOUNTS)), key=lambda tried: tried[0])
    error = errors(scene, values)
    for number in range(_ROUNDS):
        slopes, nudge = np.zeros((FINGERS, _FEATURES, len(values))), _NUDGE * (-0.7) ** number
        for name, place in places.items():
            slope = (errors(scene, values + nudge * np.isin(np.arange(len(values)), place)) - error) / nudge
            # A finger's own values change little but its own sound, so one run serves all four.
            slopes[np.arange(FINGERS), :, place if name in _OF_EACH_FINGER else place[0]] = slope
        slopes, share = slopes.reshape(-1, len(values)), 1.0
        for _ in range(3):
            weights = _INDEPENDENT / (_MODEL_ERROR * np.hypot(_MODEL_ERROR, error.ravel()))
            curvature = (slopes.T * weights) @ slopes + np.diag(doubt**-2.0)
            step = -np.linalg.solve(curvature, (slopes.T * weights) @ error.ravel() + (values - centre) / doubt**2)
            trial = values + share * step / max(np.abs(step).max(), 1)
            tried = errors(scene, trial)
            if cost(trial, tried) < cost(values, error):
                values, error = trial, tried
            else:
                share /= 2.5
    fitted = {name: value for name, value in conditions(values).items() if name != "servo_zero"}
    fitted |= _mount_for_any_object(scene, fitted)
    return StrikeFit(fitted, float(np.sqrt(np.mean(error[error.any(axis=1)] ** 2))))


def _mount_for_any_object(scene: Scene, fitted: Conditions) -> Conditions:
    """An object that rocks slowly even so was fixed more firmly than most, as the twin does for a narrow foot."""
    least, stiffness = VARIED["least_mount_hz"], fitted["mount_stiffness"]
    materials = scaled(scene.model, **{name: float(fitted[name]) for name in fitted.keys() & MATERIAL_SCALES})
    rocking = solve(scene.model).realise(materials, Mount(float(stiffness))).frequencies_hz[0]
    if rocking > least.nominal * least.spread:
        return {"least_mount_hz": least.nominal}
    return {"least_mount_hz": rocking, "mount_stiffness": np.minimum(stiffness, VARIED["mount_stiffness"].nominal)}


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
