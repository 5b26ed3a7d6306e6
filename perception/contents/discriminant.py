"""The parts of our model, as plain arrays: a discriminant of kinds, and a kernel regression of amounts."""

import numpy as np
import scipy.linalg
from scipy.spatial.distance import cdist

Weights = dict[str, np.ndarray]

_SHRINKAGE = 0.1
_KERNEL_WIDTH, _RIDGE = 0.2, 0.1
_MOST_LANDMARKS = 600


def fit_discriminant(
    rows: np.ndarray, numbers: np.ndarray, count: int, landmarks: int, random: np.random.Generator
) -> Weights:
    """Gaussians with one shrunk covariance, for standardised `rows` (n, width) of class `numbers` (n,).

    With `landmarks`, the Gaussians lie in the space of a kernel, so a class may take any shape.
    """
    weights, basis = {}, np.eye(rows.shape[1])
    if landmarks:
        weights["landmarks"], basis = _kernel_basis(rows, landmarks, random)
        basis /= (_kernel(rows, weights["landmarks"]) @ basis).std(axis=0).mean() + 1e-9
        rows = _kernel(rows, weights["landmarks"]) @ basis
    members = numbers == np.arange(count)[:, None]
    means = members @ rows / np.maximum(members.sum(axis=1, keepdims=True), 1)
    within = rows - means[numbers]
    # The fewer the rows, the less their covariance is worth.
    shrinkage = max(_SHRINKAGE, 1 - len(rows) / rows.shape[1])
    covariance = (1 - shrinkage) * within.T @ within / len(rows) + shrinkage * np.eye(rows.shape[1]) * (
        within.var() + 1e-3
    )
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    centres = means @ whitening
    # The first count - 1 axes tell the classes apart, and the rest only say how strange a row is.
    axes = np.linalg.svd(centres - centres.mean(axis=0))[2].T
    return weights | {"projection": basis @ whitening @ axes, "centres": centres @ axes}


def class_distances(weights: Weights, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Squared distances (n, classes) to each centre along the axes that part them, and (n,) along the others."""
    rows = _kernel(rows, weights["landmarks"]) if "landmarks" in weights else rows
    points, centres = rows @ weights["projection"], weights["centres"]
    parting = min(len(centres) - 1, points.shape[1] - 1)
    across = np.square(points[:, parting:] - centres[0, parting:]).sum(axis=1)
    return np.square(points[:, None, :parting] - centres[:, :parting]).sum(axis=2), across


def fit_amounts(rows: np.ndarray, amounts: np.ndarray, folds: np.ndarray, random: np.random.Generator) -> Weights:
    """Learn `amounts` (n,), and from the errors on each held-out fold (n,) how far to trust a row."""
    landmarks, basis = _kernel_basis(rows, _MOST_LANDMARKS, random)
    features = _kernel(rows, landmarks) @ basis

    def regression(chosen: np.ndarray, targets: np.ndarray, ridge: float) -> tuple[np.ndarray, float]:
        own, mean = features[chosen], float(targets[chosen].mean())
        gram = own.T @ own + ridge * np.eye(own.shape[1])
        return scipy.linalg.solve(gram, own.T @ (targets[chosen] - mean), assume_a="pos"), mean

    errors = np.zeros(len(rows))
    for fold in np.unique(folds):
        slopes, mean = regression(folds != fold, amounts, _RIDGE)
        errors[folds == fold] = np.abs(features[folds == fold] @ slopes + mean - amounts[folds == fold])
    every = np.ones(len(rows), bool)
    slopes, means = zip(regression(every, amounts, _RIDGE), regression(every, errors, 30 * _RIDGE), strict=True)
    return {
        "landmarks": landmarks,
        "slopes": basis @ np.array(slopes).T,
        "means": np.array(means),
        "limits": np.array([amounts.min(), amounts.max()]),
    }


def pooled_amount(weights: Weights, rows: np.ndarray) -> tuple[float, float]:
    """One amount from several rows, within the range taught, and its expected error."""
    amounts, errors = (_kernel(rows, weights["landmarks"]) @ weights["slopes"] + weights["means"]).T
    errors = np.maximum(errors, 0.3 * weights["means"][1] + 1e-9)
    # Most of an error comes from the container, so more shakes of it do not shrink the error.
    amount, error = np.average([amounts, errors], axis=1, weights=errors**-2)
    return float(np.clip(amount, *weights["limits"])), float(error)


def _kernel_basis(rows: np.ndarray, most: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some rows as landmarks, and the matrix that turns the kernel against them into Nystrom's features."""
    landmarks = rows[random.permutation(len(rows))[:most]].astype(np.float16)
    among = _kernel(landmarks, landmarks) + 1e-6 * np.eye(len(landmarks))
    return landmarks, np.linalg.inv(np.linalg.cholesky(among)).T


def _kernel(rows: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    return np.exp(-_KERNEL_WIDTH / rows.shape[1] * cdist(rows, landmarks, "sqeuclidean"))
