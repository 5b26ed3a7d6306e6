"""Kernel k-nearest neighbours that may answer "unknown" (OSKKNN), and its loop of relearning."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from ...errors import InputError, unknown_name
from ..metrics import UNKNOWN
from .protocol import OpenSetClassifier

# Each takes the dot products and the squared distances of standardised rows, both times gamma / features.
KERNELS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "linear": lambda dots, squares: dots,
    "polynomial": lambda dots, squares: (dots + 1) ** 3,
    "sigmoid": lambda dots, squares: np.tanh(dots),
    "rational-quadratic": lambda dots, squares: 1 / (1 + squares),
    "rbf": lambda dots, squares: np.exp(-squares),
}

_AXES = 64
_BLOCK = 256  # queries at a time
_MOST_HELD_OUT = 2000


def checked_rows(X: ArrayLike, width: int | None = None) -> np.ndarray:
    """(n, features) finite floats. scikit-learn's own check would take as long as a query."""
    rows = np.asarray(X, float)
    if rows.ndim != 2 or not rows.size or width not in (None, rows.shape[1]):
        raise InputError(f"expected rows of features, of shape (n, {width or 'features'}), not {rows.shape}")
    if not np.isfinite(rows).all():
        raise InputError("the features hold values that are not finite")
    return rows


def group_numbers(groups: ArrayLike | None, count: int) -> np.ndarray:
    """(count,) a number for each row's group. With no groups, or only one, each row is its own."""
    numbers = np.arange(count) if groups is None else np.unique(groups, return_inverse=True)[1]
    return numbers if numbers.any() else np.arange(count)


@dataclass(eq=False, repr=False)
class KernelNeighbours(OpenSetClassifier):
    """Compares rows of the kernel matrix. Novelty is the mean distance to the `neighbours` nearest.

    Without a `threshold`, one is chosen that keeps the share `keep` of known examples, each judged without its
    own group. Up to `landmarks` stored rows the result is exact. Beyond, the kernel is taken against that many
    of them and kept along its 64 main axes, so a query costs time in proportion to the rows and not their square.
    """

    neighbours: int = 14
    kernel: str = "rbf"
    gamma: float = 0.25  # much more, and a far stranger resembles the outliers: both have kernel rows near zero
    threshold: float | None = None
    keep: float = 0.9
    landmarks: int = 1024
    random_state: int = 0

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` (n,) marks rows that resemble each other unduly, such as the shakes of one grasp."""
        if self.kernel not in KERNELS:
            raise unknown_name("kernel", self.kernel, KERNELS)
        rows, labels = checked_rows(X), np.asarray(y, str)
        if len(rows) < 2 or labels.shape != (len(rows),) or self.neighbours < 1:
            raise InputError(
                f"give two or more rows, a label for each and at least one neighbour, not {len(rows)} rows, "
                f"{labels.size} labels and {self.neighbours} neighbours"
            )
        self.groups_ = group_numbers(groups, len(rows))
        self.classes_, self.numbers_ = np.unique(labels, return_inverse=True)
        self.mean_, self.scale_ = rows.mean(axis=0), np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), np.inf)
        order = np.random.default_rng(self.random_state).permutation(len(rows))
        self.landmarks_, self.axes_ = self._standardised(rows[order[: self.landmarks]]), None
        if len(rows) > self.landmarks:
            among = self._kernel_rows(rows[order[: self.landmarks]])
            axes = np.linalg.eigh(np.cov(among.T))[1][:, -_AXES:]
            self.axes_ = (axes * np.sqrt(len(rows) / self.landmarks)).astype(np.float32)
        points = np.vstack([self._kernel_rows(block) for block in _blocks(rows)])
        self.centre_ = points.mean(axis=0)
        self.points_ = points - self.centre_
        self.norms_ = np.square(self.points_).sum(axis=1)
        self.threshold_ = self._threshold(order) if self.threshold is None else self.threshold
        return self

    def judge(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        blocks = _blocks(checked_rows(X, len(self.mean_)))
        votes = [self._vote(self._squares(self._kernel_rows(block) - self.centre_)) for block in blocks]
        numbers, novelty = map(np.concatenate, zip(*votes, strict=True))
        return self.classes_[numbers], novelty

    def _standardised(self, rows: np.ndarray) -> np.ndarray:
        return ((rows - self.mean_) / self.scale_ * np.sqrt(self.gamma / rows.shape[1])).astype(np.float32)

    def _kernel_rows(self, rows: np.ndarray) -> np.ndarray:
        rows, landmarks = self._standardised(rows), self.landmarks_
        dots = rows @ landmarks.T
        squares = np.square(rows).sum(axis=1)[:, None] + np.einsum("ij,ij->i", landmarks, landmarks) - 2 * dots
        values = KERNELS[self.kernel](dots, np.maximum(squares, 0))
        return values if self.axes_ is None else values @ self.axes_

    def _squares(self, points: np.ndarray) -> np.ndarray:
        return self.norms_ - 2 * (points @ self.points_.T) + np.square(points).sum(axis=1)[:, None]

    def _vote(self, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The commonest class among the nearest, a tie going to the nearer, and their mean distance."""
        count = min(self.neighbours, squares.shape[1])
        nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
        distances = np.sqrt(np.maximum(np.take_along_axis(squares, nearest, axis=1), 0))
        votes = np.zeros((len(squares), len(self.classes_)))
        np.add.at(votes, (np.arange(len(squares))[:, None], self.numbers_[nearest]), 1 + 1 / count / (2 + distances))
        return votes.argmax(axis=1), distances.mean(axis=1, where=np.isfinite(distances))

    def _threshold(self, order: np.ndarray) -> float:
        novelty, points = [], self.points_
        for block in _blocks(order[:_MOST_HELD_OUT]):
            own_group = self.groups_[block, None] == self.groups_
            if self.axes_ is None:
                # A new row has no column of its own in the kernel matrix, so these must do without theirs.
                others = (~own_group[:, order]).astype(np.float32)
                kept = points[block] * others
                squares = others @ np.square(points).T - 2 * kept @ points.T + np.square(kept).sum(axis=1)[:, None]
            else:
                squares = self._squares(points[block])
            novelty.append(self._vote(np.where(own_group, np.inf, squares))[1])
        return float(np.quantile(np.concatenate(novelty), self.keep))


class Relearner:
    """The whole loop around a fitted `model`: `observe` collects what it does not know, and `learn` takes labels.

    As in the study, a second classifier, `second`, learns the collected rows, and names whatever the first rejects.
    It may reject them too, and then they are collected in their turn.
    """

    def __init__(self, model: OpenSetClassifier, second: OpenSetClassifier | None = None) -> None:
        self.model = model
        self.second: Any = clone(model) if second is None else second
        self.collected: list[np.ndarray] = []
        self._rows: list[np.ndarray] = []
        self._labels: list[str] = []

    def predict(self, X: ArrayLike) -> np.ndarray:
        rows = np.asarray(X)
        labels = self.model.predict(rows).astype(object)
        if len(self._rows) > 1 and (strange := labels == UNKNOWN).any():
            labels[strange] = self.second.predict(rows[strange])
        return labels.astype(str)

    def observe(self, X: ArrayLike) -> np.ndarray:
        """Like `predict`, and adds the unknown rows to `collected`."""
        labels = self.predict(X)
        self.collected += list(np.asarray(X)[labels == UNKNOWN])
        return labels

    def learn(self, labels: ArrayLike) -> Self:
        """Take a label for each collected row, in order. Rows labelled "unknown" are dropped."""
        labels = np.asarray(labels, str)
        if labels.shape != (len(self.collected),):
            raise InputError(f"{len(self.collected)} rows were collected, so give as many labels, not {labels.size}")
        rows = self._rows + [row for row, label in zip(self.collected, labels, strict=True) if label != UNKNOWN]
        named = self._labels + labels[labels != UNKNOWN].tolist()
        if len(rows) > 1:
            self.second.fit(np.array(rows), np.array(named))
        self._rows, self._labels, self.collected = rows, named, []
        return self


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK)]
