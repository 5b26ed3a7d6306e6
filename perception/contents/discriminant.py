"""A linear discriminant of kinds, as plain arrays. It also says how far a shake is from every kind."""

import numpy as np

Weights = dict[str, np.ndarray]

_LEAST_SHRINKAGE = 0.1


def fit_discriminant(rows: np.ndarray, numbers: np.ndarray, count: int) -> Weights:
    """Gaussians with one shrunk covariance, for standardised `rows` (n, width) of class `numbers` (n,)."""
    members = numbers == np.arange(count)[:, None]
    means = members @ rows / np.maximum(members.sum(axis=1, keepdims=True), 1)
    within = rows - means[numbers]
    # The fewer the rows, the less their covariance is worth, and with very few, their variances too.
    shrinkage = max(_LEAST_SHRINKAGE, rows.shape[1] / (rows.shape[1] + len(rows)))
    variances = (len(rows) * within.var(axis=0) + 20 * within.var()) / (len(rows) + 20) + 1e-3
    covariance = (1 - shrinkage) * within.T @ within / len(rows) + shrinkage * np.diag(variances)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    centres = means @ whitening
    # The first count - 1 axes tell the classes apart, and the rest only say how strange a row is.
    axes = np.linalg.svd(centres - centres.mean(axis=0))[2].T
    return {"projection": (whitening @ axes).astype(np.float32), "centres": centres @ axes}


def class_distances(weights: Weights, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Squared distances (n, classes) to each centre along the axes that part them, and (n,) along the others."""
    points, centres = rows @ weights["projection"], weights["centres"]
    parting = min(len(centres) - 1, points.shape[1] - 1)
    across = np.square(points[:, parting:] - centres[0, parting:]).sum(axis=1)
    return np.square(points[:, None, :parting] - centres[:, :parting]).sum(axis=2), across
