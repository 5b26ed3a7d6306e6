"""The paper's five classifiers of the 23 features."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from sklearn.svm import SVC
from torch import nn

from ..training import Schedule, fit, seeded, shuffled_batches
from .model_tree import LogisticModelTree


@dataclass(eq=False, repr=False)
class FeatureCNN(ClassifierMixin, BaseEstimator):
    """A small network of two convolutions along the row of features."""

    epochs: int = 40
    random_state: int = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows = torch.as_tensor(np.asarray(X, np.float32))[:, None]
        self.classes_, numbers = np.unique(y, return_inverse=True)
        targets = torch.as_tensor(numbers)
        with seeded(self.random_state):
            self.network_ = nn.Sequential(
                *(nn.Conv1d(1, 16, 3, padding=1), nn.ReLU(), nn.Conv1d(16, 16, 3, padding=1), nn.ReLU()),
                *(nn.Flatten(), nn.Dropout(0.2), nn.Linear(16 * rows.shape[2], len(self.classes_))),
            )
        fit(
            self.network_,
            lambda _, random: shuffled_batches(len(rows), 64, random),
            lambda batch, on: nn.functional.cross_entropy(self.network_(rows[batch].to(on)), targets[batch].to(on)),
            Schedule(self.epochs, 0.01, weight_decay=0.01, seed=self.random_state),
        )
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        with torch.no_grad():
            logits = self.network_(torch.as_tensor(np.asarray(X, np.float32))[:, None])
        return self.classes_[logits.argmax(dim=1).numpy()]


def paper_classifiers(seed: int = 0) -> dict[str, Any]:
    """Unfitted scikit-learn estimators by name. The features span many decades, so they are ranked first."""
    folds = KFold(3, shuffle=True, random_state=seed)
    classifiers = {
        "random_forest": RandomForestClassifier(random_state=seed),
        "logistic_model_tree": LogisticModelTree(random_state=seed),
        "mlp": MLPClassifier((64,), alpha=0.1, learning_rate_init=0.01, max_iter=1000, tol=1e-3, random_state=seed),
        "svm": GridSearchCV(SVC(), {"C": [1, 10, 100]}, cv=folds),
        "cnn": FeatureCNN(random_state=seed),
    }
    return {
        name: make_pipeline(QuantileTransformer(n_quantiles=16), StandardScaler(), classifier)
        for name, classifier in classifiers.items()
    }
