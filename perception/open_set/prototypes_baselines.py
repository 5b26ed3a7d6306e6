"""What Gaussian prototypes are compared with: thresholded softmax, centre loss and OpenMax."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.stats import weibull_min
from torch import nn

from .prototypes import EncoderClassifier, Prototypes


@dataclass(eq=False, repr=False)
class ThresholdedSoftmax(EncoderClassifier):
    """An example is unknown when no class is likely enough."""

    def _head(self, width: int, classes: int) -> nn.Module:
        return nn.Linear(width, classes)

    def _loss(self, features: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(self.head_(features), targets)

    def _judge(self, features: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
        logits = self.head_(features).double()
        return logits.argmax(dim=1).numpy(), 1 - logits.softmax(dim=1).amax(dim=1).numpy()


class _LinearWithCentres(nn.Linear):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, classes)
        self.centres = Prototypes(width, classes)


@dataclass(eq=False, repr=False)
class CentreLoss(ThresholdedSoftmax):
    """Thresholded softmax whose features are also pulled to a centre for each class (Wen and others, 2016)."""

    pull: float = 0.01

    def _head(self, width: int, classes: int) -> nn.Module:
        return _LinearWithCentres(width, classes)

    def _loss(self, features: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        distances = self.head_.get_submodule("centres")(features)
        return super()._loss(features, targets) + self.pull * distances.gather(1, targets[:, None]).mean()


@dataclass(eq=False, repr=False)
class OpenMax(ThresholdedSoftmax):
    """Moves logit from the `ranks` best classes to "unknown", by a Weibull law of the distance to their means.

    Each law is fitted to the `tail` farthest training examples of its class, a quarter at most (Bendale and
    Boult, 2016). Novelty is the log-odds of "unknown" against the best class.
    """

    tail: int = 20
    ranks: int = 3

    def _calibrate(self, features: torch.Tensor, numbers: np.ndarray, held: np.ndarray) -> None:
        logits = self.head_(features).double().numpy()
        means, laws = [], []
        for number in range(len(self.classes_)):
            members = (numbers == number) & ~held
            right = members & (logits.argmax(axis=1) == number)
            chosen = logits[right if right.sum() > 2 else members]
            means.append(chosen.mean(axis=0))
            count = min(self.tail, max(len(chosen) // 4, 3))
            farthest = np.sort(np.linalg.norm(chosen - means[-1], axis=1))[-count:] + 1e-9
            laws.append(weibull_min.fit(farthest, floc=0) if len(farthest) > 2 else (2.0, 0.0, farthest[-1]))
        self.means_, self.laws_ = np.array(means), np.array(laws)
        super()._calibrate(features, numbers, held)

    def _judge(self, features: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
        logits = self.head_(features).double().numpy()
        distances = np.linalg.norm(logits[:, None] - self.means_, axis=2)
        strangeness = weibull_min.cdf(distances, *self.laws_.T)
        rank = np.argsort(np.argsort(-logits, axis=1), axis=1)
        moved = logits * strangeness * np.maximum(1 - rank / self.ranks, 0)
        return logits.argmax(axis=1), moved.sum(axis=1) - (logits - moved).max(axis=1)
