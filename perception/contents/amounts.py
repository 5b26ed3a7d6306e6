"""How many dice or millilitres: a kernel regression on the pooled shakes of a grasp."""

import numpy as np
import scipy.linalg

from .discriminant import Weights

_KERNEL_WIDTH = 0.5
_MOST_LANDMARKS = 800
_RIDGES = (0.01, 0.03, 0.1, 0.3, 1.0)
_SHAKE_RIDGE, _ERROR_RIDGE = 0.1, 3.0


def fit_amounts(
    rows: np.ndarray, amounts: np.ndarray, grasps: np.ndarray, folds: np.ndarray, random: np.random.Generator
) -> Weights:
    """Learn `amounts` (n,) of standardised `rows` (n, width). Rows of one of the `grasps` (n,) share an amount.

    The errors on each held-out fold (n,) choose the ridge, and teach how far to trust a shake.
    """
    # Features count in the kernel by how closely they follow the amount.
    scale = rows.std(axis=0) + 0.1
    relevance = np.abs((amounts - amounts.mean()) @ rows) / (len(rows) * amounts.std() * scale) + 0.02
    weights = {
        "landmarks": rows[random.permutation(len(rows))[:_MOST_LANDMARKS]].astype(np.float16),
        "scale": scale / np.sqrt(relevance / relevance.mean()),
        "limits": np.array([amounts.min(), amounts.max()]),
    }
    among = _kernel(weights, weights["landmarks"])
    basis = scipy.linalg.inv(np.linalg.cholesky(among + 1e-6 * np.eye(len(among)))).T  # Nystrom's method
    features = _kernel(weights, rows) @ basis
    errors = _held_out_errors(features, amounts, folds, _SHAKE_RIDGE)
    error_slopes, mean_error = _regression(features, errors, _ERROR_RIDGE)
    trust = _floored(features @ error_slopes + mean_error, mean_error) ** -2
    _, firsts, places = np.unique(grasps, return_index=True, return_inverse=True)
    pooled = np.zeros((len(firsts), features.shape[1]))
    np.add.at(pooled, places, features * (trust / np.bincount(places, trust)[places])[:, None])
    ridge = min(_RIDGES, key=lambda each: _held_out_errors(pooled, amounts[firsts], folds[firsts], each).mean())
    slopes, mean = _regression(pooled, amounts[firsts], ridge)
    return weights | {"slopes": basis @ np.array([slopes, error_slopes]).T, "means": np.array([mean, mean_error])}


def pooled_amount(weights: Weights, rows: np.ndarray) -> tuple[float, float]:
    """One amount from several rows, within the range taught, and the expected error of one such row."""
    amounts, errors = (_kernel(weights, rows) @ weights["slopes"] + weights["means"]).T
    errors = _floored(errors, weights["means"][1])
    amount, error = np.average([amounts, errors], axis=1, weights=errors**-2)
    return float(np.clip(amount, *weights["limits"])), float(error)


def _floored(errors: np.ndarray, mean: float) -> np.ndarray:
    return np.maximum(errors, 0.3 * mean + 1e-9)


def _regression(features: np.ndarray, targets: np.ndarray, ridge: float) -> tuple[np.ndarray, float]:
    gram, mean = features.T @ features + ridge * np.eye(features.shape[1]), float(targets.mean())
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), features.T @ (targets - mean)), mean


def _held_out_errors(features: np.ndarray, targets: np.ndarray, folds: np.ndarray, ridge: float) -> np.ndarray:
    errors = np.zeros(len(targets))
    for held in folds == np.unique(folds)[:, None]:
        slopes, mean = _regression(features[~held], targets[~held], ridge)
        errors[held] = np.abs(features[held] @ slopes + mean - targets[held])
    return errors


def _kernel(weights: Weights, rows: np.ndarray) -> np.ndarray:
    rows, landmarks = rows / weights["scale"], weights["landmarks"] / weights["scale"]
    squares = np.square(rows).sum(axis=1)[:, None] + np.square(landmarks).sum(axis=1) - 2 * rows @ landmarks.T
    return np.exp(-_KERNEL_WIDTH / rows.shape[1] * squares)
