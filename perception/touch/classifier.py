"""Our classifier of touches: two linear discriminants and a small network, voting on `touch_features`."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupShuffleSplit
from sklearn.neural_network import MLPClassifier
from sklearn.utils.class_weight import compute_sample_weight

from ...errors import InputError
from ...recordings import Signal
from ..metrics import chances_among, class_mask, fit_temperature
from ..model_files import ModelFile, load_model, prefixed, save_model, shipped_model
from .augmentation import vary_recording
from .detector import Touch, find_touches
from .features import COLOUR, SAMPLE_RATE, touch_features

NO_TOUCH = "none"
KIND = "voting-features-2"

_FAINTEST = 0.1  # of a recording's strongest touch; fainter ones are handling noise
_CONTEXT = 0.4  # s of quiet around a touch that is varied with it
_ROWS_WANTED, _LEAST_VARIATIONS, _MOST_VARIATIONS = 4000, 3, 24
_UNVARIED_ROWS = 4  # a touch as it was heard counts as much as this many variations
_COLOUR_VOTES = 4.0
_REMEMBERED = 400  # rows of each class, so that gestures can be added later


def main_touches(recording: Signal) -> list[Touch]:
    """The touches in a recording that are within 20 dB of its strongest, strongest first."""
    return strongest(find_touches(recording.samples, recording.rate))


def strongest(touches: Sequence[Touch]) -> list[Touch]:
    touches = sorted(touches, key=lambda touch: -np.ptp(touch.samples))
    return [touch for touch in touches if np.ptp(touch.samples) >= _FAINTEST * np.ptp(touches[0].samples)]


@dataclass(frozen=True, eq=False)
class TouchExamples:
    """`features` (rows, features) of touches and their variations, with each row's number of `recording`."""

    features: np.ndarray
    recording: np.ndarray

    @classmethod
    def measure(cls, recordings: Iterable[Signal], count: int, seed: int = 0) -> Self:
        """From `count` recordings, read one at a time. The fewer they are, the more each is varied."""
        variations = int(np.clip(_ROWS_WANTED // max(count, 1), _LEAST_VARIATIONS, _MOST_VARIATIONS))
        random, reach, rows, sources = np.random.default_rng(seed), variations / _MOST_VARIATIONS, [], []
        for number, recording in enumerate(recordings):
            rate = recording.rate
            for touch in main_touches(recording):
                span = slice(max(round((touch.start - _CONTEXT) * rate), 0), round((touch.end + _CONTEXT) * rate))
                around, heard = recording.samples[touch.channel, span], []
                for _ in range(variations):
                    heard += main_touches(Signal(vary_recording(around, rate, random, reach), rate))[:1]
                rows += [touch_features(touch)] * _UNVARIED_ROWS + list(map(touch_features, heard))
                sources += [number] * (_UNVARIED_ROWS + len(heard))
        return cls(np.array(rows), np.array(sources, int))


@dataclass(eq=False, repr=False)
class TouchClassifier(ClassifierMixin, BaseEstimator):
    """Names the gesture in a recording, a `Signal` at any rate and level with some quiet around the touch.

    A class whose recordings mostly hold no touch, such as "no hit", becomes the answer for silence.
    """

    random_state: int = 0
    card: dict[str, Any] = field(default_factory=dict)

    def fit(
        self,
        X: Sequence[Signal] | TouchExamples,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        extending: "TouchClassifier | None" = None,
    ) -> Self:
        """Learn one label for each recording, and also the gestures of a model that this one is `extending`.

        `groups`, such as people, are kept whole when the confidence is calibrated.
        """
        examples = X if isinstance(X, TouchExamples) else TouchExamples.measure(X, len(X), self.random_state)
        labels = np.asarray(y, str)
        groups = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
        self.quiet_label_ = _quiet_label(labels, examples) or (extending.quiet_label_ if extending else NO_TOUCH)
        kept = labels[examples.recording] != self.quiet_label_
        rows, sources = examples.features[kept], examples.recording[kept]
        labels, groups = labels[sources], groups[sources]
        if not len(rows):
            raise InputError("no touch was found in the recordings; leave some quiet before or after each")
        if extending:
            old_rows, old_numbers = extending.remembered_
            rows, labels = np.vstack([rows, old_rows]), np.append(labels, extending.classes_[old_numbers])
            groups = np.append(groups, -1 - np.arange(len(old_rows)) // 8)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"touches of two gestures or more are needed, not only {str(self.classes_[0])!r}")
        self.temperature_ = self._calibrate(rows, numbers, groups)
        self.weights_ = _learn(rows, numbers, self.random_state)
        random = np.random.default_rng(self.random_state)
        chosen = [random.permutation(np.flatnonzero(numbers == n))[:_REMEMBERED] for n in range(len(self.classes_))]
        chosen = np.sort(np.concatenate(chosen))
        self.remembered_ = rows[chosen].astype(np.float16), numbers[chosen].astype(np.int16)
        return self

    def name(self, touches: Sequence[Touch], classes: Sequence[str] = ()) -> tuple[str, float]:
        """The one gesture, among `classes` if given, that `touches` show, and the confidence in it."""
        allowed = class_mask(self.classes_.tolist(), classes)
        if not touches:
            return self.quiet_label_, 0.0
        likely = chances_among(self._logits(touches), allowed).mean(axis=0)
        return str(self.classes_[likely.argmax()]), float(likely.max())

    def predict(self, X: Iterable[Signal]) -> np.ndarray:
        return np.array([self.name(main_touches(recording))[0] for recording in X])

    def predict_proba(self, X: Iterable[Signal]) -> np.ndarray:
        """(recordings, classes). A recording with no touch gives every class the same."""
        even = np.zeros((1, len(self.classes_)))
        logits = (self._logits(touches) if touches else even for touches in map(main_touches, X))
        return np.array([softmax(each, axis=1).mean(axis=0) for each in logits])

    def save(self, path: str | Path) -> Path:
        arrays = prefixed("weights", self.weights_) | dict(zip(("rows", "numbers"), self.remembered_, strict=True))
        settings = {"temperature": self.temperature_, "quiet_label": self.quiet_label_}
        preprocessing = {"sample_rate": SAMPLE_RATE, "level": "ignored"}
        file = ModelFile("touch", KIND, arrays, self.classes_.tolist(), preprocessing, settings, self.card)
        return save_model(path, file)

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """A saved model, or the shipped one."""
        file = load_model(path or shipped_model("touch"), "touch", kinds=[KIND])
        model = cls(card=file.card)
        model.classes_, model.weights_ = np.array(file.classes), file.arrays_under("weights")
        model.remembered_ = file.arrays["rows"], file.arrays["numbers"]
        model.temperature_, model.quiet_label_ = file.settings["temperature"], file.settings["quiet_label"]
        return model

    def _logits(self, touches: Sequence[Touch]) -> np.ndarray:
        return _vote(self.weights_, np.array([touch_features(touch) for touch in touches])) / self.temperature_

    def _calibrate(self, rows: np.ndarray, numbers: np.ndarray, groups: np.ndarray) -> float:
        if len(np.unique(groups)) > 1:
            splits = GroupShuffleSplit(20, test_size=0.25, random_state=self.random_state).split(rows, groups=groups)
            for taught, held in splits:
                if len(np.unique(numbers[taught])) == len(self.classes_):
                    trial = _learn(rows[taught], numbers[taught], self.random_state)
                    return max(fit_temperature(_vote(trial, rows[held]), numbers[held]), 1.0)
        return 4.0  # with nothing to hold out, be modest


def _quiet_label(labels: np.ndarray, examples: TouchExamples) -> str | None:
    heard = np.isin(np.arange(len(labels)), examples.recording)
    quiet = [str(label) for label in np.unique(labels) if heard[labels == label].mean() < 0.5]
    if len(quiet) > 1:
        raise InputError(f"most recordings of {', '.join(quiet)} hold no touch; leave some quiet before or after each")
    return quiet[0] if quiet else None


def _learn(rows: np.ndarray, numbers: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    mean, scale = rows.mean(axis=0), rows.std(axis=0) + 0.05
    slopes, offsets = _colour_discriminant(rows[:, COLOUR] - mean[COLOUR], numbers)
    rows, count = (rows - mean) / scale, numbers.max() + 1
    linear = LinearDiscriminantAnalysis("lsqr", 0.1, np.full(count, 1 / count)).fit(rows, numbers)
    network = MLPClassifier((96,), alpha=0.5, learning_rate_init=3e-3, max_iter=40, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(rows, numbers, sample_weight=compute_sample_weight("balanced", numbers))
    # Both models' last layers as one. With two classes, each gives only the second's logit.
    last = np.vstack([linear.coef_.T / 2, network.coefs_[1], linear.intercept_ / 2 + network.intercepts_[1]])
    last = np.pad(last, ((0, 0), (count - last.shape[1], 0)))
    last[COLOUR] += _COLOUR_VOTES * scale[COLOUR, None] * slopes
    last[-1] += _COLOUR_VOTES * offsets
    first = np.vstack([network.coefs_[0], network.intercepts_[0]])
    weights = {"mean": mean, "scale": scale, "first": first, "last": last}
    return {name: each.astype(np.float32) for name, each in weights.items()}


def _colour_discriminant(colours: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slopes (bands, classes) and offsets (classes,) that allow each band 4 dB more spread than was heard.

    The mass and hardness of what strikes set the broad colour. Finer cues may belong to one sitting's place and room.
    """
    means = np.array([colours[numbers == number].mean(axis=0) for number in range(numbers.max() + 1)])
    spread = colours - means[numbers]
    slopes = np.linalg.solve(spread.T @ spread / len(spread) + np.eye(colours.shape[1]), means.T)
    return slopes, -np.sum(means.T * slopes, axis=0) / 2


def _vote(weights: dict[str, np.ndarray], rows: np.ndarray) -> np.ndarray:
    rows = np.clip((rows - weights["mean"]) / weights["scale"], -6, 6)
    hidden = np.maximum(rows @ weights["first"][:-1] + weights["first"][-1], 0)
    return np.hstack([rows, hidden]) @ weights["last"][:-1] + weights["last"][-1]
