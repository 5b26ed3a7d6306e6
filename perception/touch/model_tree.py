"""A logistic model tree (Landwehr, Hall and Frank, 2005), which scikit-learn lacks."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier

_LEAST_TO_SPLIT = 15
_LARGEST_RESPONSE = 3.0


@dataclass
class _Node:
    weights: np.ndarray  # (1 + features, classes); the first row is the intercept
    feature: int = 0
    threshold: float = 0.0
    children: "tuple[_Node, _Node] | None" = None

    def logits(self, rows: np.ndarray, depth: int) -> np.ndarray:
        logits = rows @ self.weights
        if self.children and depth:
            low = rows[:, self.feature] <= self.threshold
            for child, side in zip(self.children, (low, ~low), strict=True):
                logits[side] = child.logits(rows[side], depth - 1)
        return logits


@dataclass(eq=False, repr=False)
class LogisticModelTree(ClassifierMixin, BaseEstimator):
    """Splits by information gain, and each node goes on with its parent's LogitBoost on its own examples.

    Cross-validation chooses the rounds of boosting, and prunes by depth rather than by cost-complexity.
    """

    max_depth: int = 3
    max_rounds: int = 100
    random_state: int = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows = _with_intercept(X)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        targets, start = np.eye(len(self.classes_))[numbers], np.zeros((rows.shape[1], len(self.classes_)))
        folds = list(KFold(min(4, len(rows)), shuffle=True, random_state=self.random_state).split(rows))
        by_rounds, by_depth = np.zeros(self.max_rounds), np.zeros(self.max_depth + 1)
        for taught, held in folds:
            boosted = np.array(list(islice(_boost(rows[taught], targets[taught], start), self.max_rounds)))
            by_rounds += ((rows[held] @ boosted).argmax(axis=2) == numbers[held]).sum(axis=1)
        self.rounds_ = int(by_rounds.argmax()) + 1
        for taught, held in folds:
            root = self._grow(rows[taught], targets[taught], start, self.max_depth)
            for depth in range(self.max_depth + 1):
                by_depth[depth] += np.sum(root.logits(rows[held], depth).argmax(axis=1) == numbers[held])
        self.depth_ = int(by_depth.argmax())
        self.root_ = self._grow(rows, targets, start, self.depth_)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return softmax(self.root_.logits(_with_intercept(X), self.depth_), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _grow(self, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray, depth: int) -> _Node:
        node = _Node(next(islice(_boost(rows, targets, weights), self.rounds_ - 1, None)))
        if depth and len(rows) >= _LEAST_TO_SPLIT:
            stump = DecisionTreeClassifier(criterion="entropy", max_depth=1, min_samples_leaf=5, random_state=0)
            tree = stump.fit(rows, targets.argmax(axis=1)).tree_
            if tree.node_count > 1:
                node.feature, node.threshold = tree.feature[0], tree.threshold[0]
                low = rows[:, node.feature] <= node.threshold
                below, above = (self._grow(rows[side], targets[side], node.weights, depth - 1) for side in (low, ~low))
                node.children = below, above
        return node


def _with_intercept(X: ArrayLike) -> np.ndarray:
    return np.insert(np.asarray(X, float), 0, 1.0, axis=1)


def _boost(rows: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Iterator[np.ndarray]:
    """The weights after each round of LogitBoost, which fits each class a line through its one best feature."""
    classes, squares = np.arange(targets.shape[1]), rows**2
    while True:
        likely = np.clip(softmax(rows @ weights, axis=1), 1e-9, 1 - 1e-9)
        response = np.clip((targets - likely) / (likely * (1 - likely)), -_LARGEST_RESPONSE, _LARGEST_RESPONSE)
        trust = (targets - likely) / response
        trust /= trust.sum(axis=0)
        mean, mean_response = rows.T @ trust, (trust * response).sum(axis=0)
        variance = np.maximum(squares.T @ trust - mean**2, 1e-9)
        slopes = (rows.T @ (trust * response) - mean * mean_response) / variance
        best = np.argmax(slopes**2 * variance, axis=0), classes
        step = np.zeros_like(weights)
        step[best] = slopes[best]
        step[0] += mean_response - slopes[best] * mean[best]
        weights = weights + (1 - 1 / len(classes)) * (step - step.mean(axis=1, keepdims=True))
        yield weights
