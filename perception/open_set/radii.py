"""How far from its prototype a known example may lie."""

import numpy as np

_POOLED_EXAMPLES = 10  # a class with this many held-out examples trusts them as much as all the others


def fit_radii(distances: np.ndarray, classes: np.ndarray, count: int, keep: float) -> np.ndarray:
    """(count,) radii that hold the share `keep` of held-out examples' `distances` (n,), by class number (n,).

    Each class has its own size, drawn towards the common one where it has few examples.
    """
    logs = np.log(np.maximum(distances, 1e-12))
    sizes = np.bincount(classes, logs - logs.mean(), count) / (np.bincount(classes, minlength=count) + _POOLED_EXAMPLES)
    return np.exp(sizes + np.quantile(logs - sizes[classes], keep, method="weibull"))
