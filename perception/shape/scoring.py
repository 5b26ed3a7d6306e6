"""Scores of shape models, in metres of Chamfer-L1."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..metrics import calibration_error
from .clouds import CLOUD_POINTS, chamfer_l1
from .examples import Example
from .reconstruction import GOOD_ERROR, Reconstruction, Reconstructor


def mean_error(model: Reconstructor, examples: Sequence[Example]) -> float:
    return float(np.mean([chamfer_l1(model.predict(example.contacts).cloud, example.cloud) for example in examples]))


def sampling_floor(cloud: np.ndarray) -> float:
    """What 2,000 new random points of the very surface would score against `cloud` (n, 3), a random sample of it.

    On a surface, the distance to the nearest of n random points falls as the root of n, so two halves tell it.
    """
    first, second = np.array_split(np.random.default_rng(0).permutation(cloud), 2)
    return chamfer_l1(first, second) / 2 * len(first) ** 0.5 * (CLOUD_POINTS**-0.5 + len(cloud) ** -0.5)


def shape_scores(answers: Sequence[Reconstruction], examples: Sequence[Example]) -> dict[str, Any]:
    """The mean error and its floor, the error in each category and, if it was given, how right confidence was."""
    errors = np.array([chamfer_l1(a.cloud, example.cloud) for a, example in zip(answers, examples, strict=True)])
    categories = np.array([example.category for example in examples])
    scores: dict[str, Any] = {
        "score": float(errors.mean()),
        "floor": float(np.mean([sampling_floor(example.cloud) for example in examples])),
        "worst": float(errors.max()),
        "explorations": len(examples),
    }
    if any(confidences := [answer.confidence for answer in answers]):
        scores["calibration_error"] = calibration_error(confidences, errors <= GOOD_ERROR)
    return scores | {
        "categories": {str(name): float(errors[categories == name].mean()) for name in np.unique(categories)}
    }
