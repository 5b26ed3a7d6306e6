"""Scores of classifiers. Labels are sequences of names or numbers, one for each example."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, unknown_name

UNKNOWN = "unknown"  # the label of whatever a model declines to name
_DOUBT = 0.01  # about the least chance that training with smoothed labels makes meaningful


def classification_scores(truth: ArrayLike, predicted: ArrayLike) -> dict[str, Any]:
    """Accuracy, macro and weighted F1, each class's F1, and the confusion matrix, all as plain JSON.

    F1 is averaged over the classes in `truth`. The matrix has true classes in rows, ordered as `classes`.
    """
    from sklearn.metrics import confusion_matrix, f1_score

    truth, predicted = np.asarray(truth), np.asarray(predicted)
    if not len(truth):
        raise InputError("there are no labelled examples to score")
    present, counts = np.unique(truth, return_counts=True)
    classes = np.union1d(present, predicted)
    f1 = np.asarray(f1_score(truth, predicted, labels=present, average=None))  # pyright: ignore[reportArgumentType]
    confusion = confusion_matrix(truth, predicted, labels=classes) if len(classes) > 1 else counts[None]
    return {
        "examples": len(truth),
        "accuracy": float(np.mean(truth == predicted)),
        "macro_f1": float(f1.mean()),
        "weighted_f1": float(np.average(f1, weights=counts)),
        "f1": dict(zip(map(str, present), f1.tolist(), strict=True)),
        "classes": classes.tolist(),
        "confusion": confusion.tolist(),
    }


def mean_and_deviation(runs: Sequence[dict[str, Any]]) -> dict[str, float]:
    """Each float score's mean over seeds, folds or draws, with its deviation as `NAME_deviation`."""
    summary = {}
    for name in (name for name, value in runs[0].items() if isinstance(value, float)):
        values = [run[name] for run in runs]
        summary |= {name: float(np.mean(values)), f"{name}_deviation": float(np.std(values))}
    return summary


def calibration_error(confidence: ArrayLike, correct: ArrayLike, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, in equal bins."""
    confidence = np.asarray(confidence, float)
    places = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(places, confidence - np.asarray(correct, float))).sum() / len(confidence))


def fit_temperature(logits: np.ndarray, targets: np.ndarray) -> float:
    """The divisor of held-out `logits` (n, classes) that makes class numbers `targets` (n,) likeliest."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    # Platt's smoothing: a few examples that are all right do not prove certainty.
    doubt = 1 / (len(targets) + 2)

    def surprise(log_temperature: float) -> float:
        log_p = log_softmax(logits / np.exp(log_temperature), axis=1)
        return -(1 - doubt) * log_p[np.arange(len(targets)), targets].mean() - doubt * log_p.mean()

    best: Any = minimize_scalar(surprise, bounds=(-8, 8), method="bounded")
    return float(np.exp(best.x))


def class_mask(classes: Sequence[str], wanted: Sequence[str] | None) -> np.ndarray:
    """Which of a model's `classes` a user allows, in any letter case: all, if `wanted` is empty."""
    folded = [name.casefold() for name in classes]
    for name in wanted or ():
        if name.casefold() not in folded:
            raise unknown_name("class", name, classes)
    return np.isin(folded, [name.casefold() for name in wanted or classes])


def chances_among(logits: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Probabilities (..., classes), which are 0 outside `allowed`.

    Odds between two classes that a model all but rules out are noise. So the more it believes in a class that is not
    allowed, the more even the others become. Their order stays.
    """
    from scipy.special import softmax

    excluded = np.sum(softmax(logits.astype(float), axis=-1), axis=-1, where=~allowed, keepdims=True)
    among = softmax(np.where(allowed, logits, -np.inf), axis=-1)
    chances = np.maximum(1 - excluded, 1e-9) * among + _DOUBT * excluded * allowed
    return chances / chances.sum(axis=-1, keepdims=True)
