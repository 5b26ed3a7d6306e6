"""Gaussian prototypes in closed form: the encoder is the whitening of whatever varies within a class."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

from ...errors import InputError
from ..metrics import fit_temperature
from .protocol import OpenSetClassifier
from .radii import fit_radii

_FOLDS = 6
_LEAST_EXAMPLES = 3
_ROWS_A_FEATURE = 3  # with more rows than this, the covariance is trusted more


@dataclass(eq=False, repr=False)
class WhitenedPrototypes(OpenSetClassifier):
    """Rows of features have a prototype for each object, and one covariance, shrunk by up to `shrinkage`.

    With `new_objects` there is one for each class instead, and other objects of a class count as known. Novelty
    is the angle to the nearest prototype, over its class's radius, which keeps the share `keep` of held-out rows.
    """

    new_objects: bool = False
    shrinkage: float = 0.3
    keep: float = 0.95
    threshold_ = 1.0

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` name each row's object. Without them a class is taken as one object."""
        rows = np.asarray(X, float)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2 or np.bincount(numbers).min() < _LEAST_EXAMPLES:
            counts = ", ".join(f"{n} of {name}" for name, n in zip(self.classes_, np.bincount(numbers), strict=True))
            raise InputError(f"training needs two classes or more, with {_LEAST_EXAMPLES} examples each, not {counts}")
        objects = numbers * 0 if groups is None else np.unique(groups, return_inverse=True)[1]
        clusters = np.unique(objects * len(self.classes_) + numbers, return_inverse=True)[1]
        folds = _deal(clusters)
        if self.new_objects and objects.max() >= _FOLDS:
            folds = objects % _FOLDS
        if self.new_objects or clusters.max() >= len(rows) / 2:
            clusters = numbers
        logits, angles = np.empty((len(rows), len(self.classes_))), np.empty(len(rows))
        for held in (folds == fold for fold in np.unique(folds)):
            self._place(rows[~held], numbers[~held], clusters[~held])
            logits[held], angles[held] = self._compare(rows[held])
        self.radii_ = fit_radii(angles, logits.argmax(axis=1), len(self.classes_), self.keep)
        # A class of one object cannot be judged with that object held out.
        whole = np.isfinite(logits).all(axis=1)
        self.temperature_ = np.array(fit_temperature(logits[whole], numbers[whole]) if whole.any() else 10.0)
        self._place(rows, numbers, clusters)
        return self

    def judge(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        logits, angles = self._compare(np.asarray(X, float))
        return self.classes_[logits.argmax(axis=1)], angles / self.radii_[logits.argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(n, classes), supposing that each row is of a known class."""
        logits = self._compare(np.asarray(X, float))[0] / self.temperature_
        return np.exp(logits - logsumexp(logits, axis=1, keepdims=True))

    def arrays(self) -> dict[str, np.ndarray]:
        """What was learnt, apart from `classes_`."""
        names = ("mean", "scale", "whitening", "prototypes", "owners", "radii", "temperature")
        return {name: getattr(self, f"{name}_") for name in names}

    @classmethod
    def from_arrays(cls, classes: ArrayLike, arrays: dict[str, np.ndarray]) -> Self:
        model = cls()
        vars(model).update({f"{name}_": array for name, array in arrays.items()}, classes_=np.asarray(classes))
        return model

    def _place(self, rows: np.ndarray, numbers: np.ndarray, clusters: np.ndarray) -> None:
        _, firsts, clusters, counts = np.unique(clusters, return_index=True, return_inverse=True, return_counts=True)
        means = np.zeros((len(counts), rows.shape[1]))
        np.add.at(means, clusters, rows / counts[clusters, None])
        spread = rows - means[clusters]
        self.mean_, self.scale_ = rows.mean(axis=0), spread.std(axis=0) + 1e-3 * rows.std(axis=0) + 1e-9
        spread /= self.scale_
        identity = np.eye(rows.shape[1])
        shrinkage = self.shrinkage * min(_ROWS_A_FEATURE * rows.shape[1] / len(rows), 1)
        covariance = (1 - shrinkage) * spread.T @ spread / len(rows) + shrinkage * identity
        self.whitening_ = solve_triangular(np.linalg.cholesky(covariance), identity, lower=True).T.astype(np.float32)
        self.prototypes_, self.owners_ = self._encode(means), numbers[firsts]

    def _encode(self, rows: np.ndarray) -> np.ndarray:
        return ((rows - self.mean_) / self.scale_).astype(np.float32) @ self.whitening_

    def _compare(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each class's logit (n, classes), and one less the cosine to the nearest prototype (n,)."""
        points, lengths = self._encode(rows), np.linalg.norm(self.prototypes_, axis=1)
        products = points @ self.prototypes_.T
        closeness = products - lengths**2 / 2
        logits = [closeness[:, self.owners_ == n].max(axis=1, initial=-np.inf) for n in range(len(self.classes_))]
        cosines = products / (np.linalg.norm(points, axis=1, keepdims=True) * lengths + 1e-12)
        return np.transpose(logits), 1 - cosines[np.arange(len(rows)), closeness.argmax(axis=1)]


def _deal(clusters: np.ndarray) -> np.ndarray:
    """A fold for each row, with every cluster's rows dealt out in turn."""
    return np.argsort(np.argsort(clusters, kind="stable")) % _FOLDS
