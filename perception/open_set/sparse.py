"""Sparse representation classification (SRC), and its open-set form."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import orthogonal_mp
from sklearn.preprocessing import StandardScaler, normalize

from .neighbours import checked_rows, group_numbers
from .protocol import OpenSetClassifier

_FOLDS = 5


@dataclass(eq=False, repr=False)
class SparseRepresentation(OpenSetClassifier):
    """Writes a row as a sum of a few stored `atoms`, and names the class whose atoms leave the least of it.

    That residual is the novelty. Without a `threshold`, one is chosen that keeps the share `keep` of held-out
    known rows; `threshold=np.inf` gives plain SRC.
    """

    atoms: int = 8
    threshold: float | None = None
    keep: float = 0.9

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        rows = checked_rows(X)
        self.scaler_ = StandardScaler().fit(rows)
        self.dictionary_ = self._directions(rows)
        self.classes_, self.numbers_ = np.unique(np.asarray(y, str), return_inverse=True)
        if self.threshold is None:
            folds = group_numbers(groups, len(rows)) % _FOLDS
            held = [self._residuals(self.dictionary_[folds == fold], folds != fold) for fold in np.unique(folds)]
            self.threshold_ = float(np.quantile(np.vstack(held).min(axis=1), self.keep))
        else:
            self.threshold_ = self.threshold
        return self

    def judge(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        rows = self._directions(checked_rows(X, self.dictionary_.shape[1]))
        residuals = self._residuals(rows, np.ones(len(self.numbers_), bool))
        return self.classes_[residuals.argmin(axis=1)], residuals.min(axis=1)

    def _directions(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(normalize(self.scaler_.transform(rows)))

    def _residuals(self, rows: np.ndarray, usable: np.ndarray) -> np.ndarray:
        """(rows, classes)."""
        atoms, numbers = self.dictionary_[usable], self.numbers_[usable]
        weights = orthogonal_mp(atoms.T, rows.T, n_nonzero_coefs=min(self.atoms, *atoms.shape))
        weights = np.reshape(np.asarray(weights), (len(atoms), len(rows))).T
        parts = (weights[:, numbers == number] @ atoms[numbers == number] for number in range(len(self.classes_)))
        return np.array([np.linalg.norm(rows - part, axis=1) for part in parts]).T
