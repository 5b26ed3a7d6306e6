"""The paper's spatial refinement of the labels on one object (section 5.2)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from ..metrics import classification_scores


@dataclass(frozen=True)
class Refinement:
    """Labels seen under `occurrences` (M) times become the commonest; then `neighbours` (K) vote, for `rounds` (N).

    The defaults are those of the paper's first split.
    """

    occurrences: int = 25
    neighbours: int = 8
    rounds: int = 3

    def __call__(self, labels: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Refined `labels` (n,) of contacts at `points` (n, 3). With no points there is no vote."""
        if not len(labels):
            return labels
        names, numbers, counts = np.unique(labels, return_inverse=True, return_counts=True)
        numbers = np.where(counts[numbers] < self.occurrences, counts.argmax(), numbers)
        if np.isfinite(points).all():
            near = np.reshape(KDTree(points).query(points, min(self.neighbours, len(points)))[1], (len(points), -1))
            ballots = np.eye(len(names))
            for _ in range(self.rounds):  # a tie leaves a label as it is
                numbers = (ballots[numbers[near]].sum(axis=1) + ballots[numbers] / 2).argmax(axis=1)
        return names[numbers]

    @staticmethod
    def tuned(labels: Sequence[np.ndarray], points: Sequence[np.ndarray], truth: Sequence[np.ndarray]) -> "Refinement":
        """The setting with the best macro F1 on validation objects, each with its own array in all three."""
        wanted = np.concatenate(truth)

        def score(refinement: Refinement) -> float:
            return classification_scores(wanted, np.concatenate(list(map(refinement, labels, points))))["macro_f1"]

        return max(
            (Refinement(*setting) for setting in product((0, 10, 25, 50, 300), (6, 8, 24, 64), (1, 3, 8))), key=score
        )
