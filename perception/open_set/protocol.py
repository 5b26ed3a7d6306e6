"""The open-set protocol: train on some classes, test on those and others, and repeat over random draws."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score

from ...errors import InputError
from ..metrics import UNKNOWN, classification_scores, mean_and_deviation


class OpenSetClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier of named classes that may answer "unknown".

    Subclasses write `judge`, and `fit`, which sets `classes_` and `threshold_`.
    """

    classes_: np.ndarray
    threshold_: float

    def judge(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest known class (n,) of each, and its novelty (n,): over `threshold_` for a stranger."""
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        nearest, novelty = self.judge(X)
        return np.where(novelty > self.threshold_, UNKNOWN, nearest.astype(str))


def openness(known: int, total: int) -> float:
    """From 0, when all `total` classes of the test are `known` from training, towards 1."""
    return 1 - math.sqrt(known / total)


def draw_classes(
    labels: ArrayLike, known: int, *, unknown: int | None = None, draws: int = 10, seed: int = 0
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Random pairs of known and unknown classes. By default all that are not known are unknown."""
    classes = np.unique(labels)
    unknown = len(classes) - known if unknown is None else unknown
    if known < 2 or unknown < 0 or known + unknown > len(classes):
        raise InputError(f"cannot draw {known} known classes (at least 2) and the unknown from {len(classes)}")
    random = np.random.default_rng(seed)
    orders = [random.permutation(classes) for _ in range(draws)]
    return [(np.sort(order[:known]), np.sort(order[known : known + unknown])) for order in orders]


def open_set_scores(
    truth: ArrayLike, nearest: ArrayLike, novelty: ArrayLike, threshold: float, known: ArrayLike
) -> dict[str, Any]:
    """`classification_scores` with all strangers as the one class "unknown", and these:

    `known_accuracy` and `known_macro_f1` among known classes with nothing rejected; `known_kept` and
    `unknown_caught`, the shares on the right side of `threshold`; `auc` of novelty. The last two need strangers.
    """
    truth, nearest = np.asarray(truth, str), np.asarray(nearest, str)
    familiar, rejected = np.isin(truth, np.asarray(known, str)), np.asarray(novelty) > threshold
    if not familiar.any():
        names = ", ".join(np.asarray(known, str))
        raise InputError(f"no example is of a class that the model knows: {names}; train one on your classes")
    scores = classification_scores(np.where(familiar, truth, UNKNOWN), np.where(rejected, UNKNOWN, nearest))
    closed = classification_scores(truth[familiar], nearest[familiar])
    scores |= {"known_accuracy": closed["accuracy"], "known_macro_f1": closed["macro_f1"]}
    scores["known_kept"] = float(np.mean(~rejected[familiar]))
    if not familiar.all():
        scores["unknown_caught"] = float(np.mean(rejected[~familiar]))
        scores["auc"] = float(roc_auc_score(~familiar, novelty))
    return scores


def run_protocol(
    fit: Callable[..., OpenSetClassifier],
    train: Sequence[np.ndarray],
    test: Sequence[np.ndarray],
    draws: Sequence[tuple[np.ndarray, np.ndarray]],
) -> dict[str, float]:
    """Mean and deviation of `open_set_scores` over `draws`, with their `openness`.

    `train` and `test` are examples and labels, as arrays; `train` may hold more, such as groups. `fit` gets them
    without the unknown classes. A model's own `fit` method will do.
    """
    runs = []
    for known, unknown in draws:
        taught, asked = np.isin(train[1], known), np.isin(test[1], [*known, *unknown])
        model = fit(*(part[taught] for part in train))
        nearest, novelty = model.judge(test[0][asked])
        scores = open_set_scores(test[1][asked], nearest, novelty, model.threshold_, known)
        runs.append(scores | {"openness": openness(len(known), len(known) + len(unknown))})
    return mean_and_deviation(runs)
