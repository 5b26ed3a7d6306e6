"""Gaussian prototype learning (Zheng, Liu, Guo and Sun, 2022) over any torch encoder."""

import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn

from ...errors import InputError
from ..training import Schedule, fit, seeded, shuffled_batches
from .protocol import OpenSetClassifier
from .radii import fit_radii


@dataclass(eq=False, repr=False)
class EncoderClassifier(OpenSetClassifier):
    """Trains a copy of `encoder`, which maps a batch of inputs to (batch, features), with a head of its own.

    The share `holdout` of each class is left out of training, and sets the threshold that keeps the share
    `keep` of known examples.
    """

    encoder: nn.Module
    schedule: Schedule = field(default_factory=Schedule)
    batch_size: int = 32
    holdout: float = 0.2
    keep: float = 0.95
    progress: bool = False

    def fit(self, X: ArrayLike, y: ArrayLike, *, checkpoints: Path | None = None, data_key: str = "") -> Self:
        inputs = torch.as_tensor(np.asarray(X, np.float32))
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2 or np.bincount(numbers).min() < 2:
            raise InputError("training needs two classes or more, with two examples or more of each")
        with seeded(self.schedule.seed) as random:
            held = self._hold_out(numbers, random)
            self.encoder_ = copy.deepcopy(self.encoder).eval()
            self.head_ = self._head(self._encode(inputs[:1]).shape[1], len(self.classes_))
        taught, targets = np.flatnonzero(~held), torch.as_tensor(numbers)
        self.history_ = fit(
            nn.ModuleList([self.encoder_, self.head_]),
            lambda _, random: [taught[part] for part in shuffled_batches(len(taught), self.batch_size, random)],
            lambda batch, device: self._loss(self.encoder_(inputs[batch].to(device)), targets[batch].to(device)),
            self.schedule,
            checkpoints=checkpoints,
            data_key=f"{data_key} {self!r}",
            progress=self.progress,
        )
        with torch.no_grad():
            self._calibrate(self._encode(inputs), numbers, held)
        return self

    def judge(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        with torch.no_grad():
            nearest, novelty = self._judge(self._encode(torch.as_tensor(np.asarray(X, np.float32))))
        return self.classes_[nearest], novelty

    def _encode(self, inputs: torch.Tensor) -> torch.Tensor:
        with torch.no_grad():
            return torch.cat([self.encoder_(batch) for batch in inputs.split(self.batch_size)])

    def _hold_out(self, numbers: np.ndarray, random: np.random.Generator) -> np.ndarray:
        held = np.zeros(len(numbers), bool)
        for number in range(len(self.classes_)):
            members = random.permutation(np.flatnonzero(numbers == number))
            held[members[: np.clip(round(self.holdout * len(members)), 1, len(members) - 1)]] = True
        return held

    def _calibrate(self, features: torch.Tensor, numbers: np.ndarray, held: np.ndarray) -> None:
        self.threshold_ = float(np.quantile(self._judge(features[held])[1], self.keep, method="weibull"))

    def _head(self, width: int, classes: int) -> nn.Module:
        raise NotImplementedError

    def _loss(self, features: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def _judge(self, features: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError


class Prototypes(nn.Module):
    """One learnt point for each class. Gives half the squared distance to each, (batch, classes)."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        # Started close together, prototypes lag behind their classes, and strangers lie nearest to them.
        self.means = nn.Parameter(4 * torch.randn(classes, width) / width**0.5)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return (features[:, None] - self.means).square().sum(dim=2) / 2


def prototype_loss(distances: torch.Tensor, targets: torch.Tensor, margin: float, likelihood: float) -> torch.Tensor:
    """Cross-entropy of `-distances`, the true class's times `1 + margin`, plus `likelihood` times that one."""
    own = nn.functional.one_hot(targets, distances.shape[1])
    entropy = nn.functional.cross_entropy(-distances * (1 + margin * own), targets)
    return entropy + likelihood * (distances * own).sum(dim=1).mean()


@dataclass(eq=False, repr=False)
class GaussianPrototypes(EncoderClassifier):
    """An example is unknown when it lies beyond its nearest prototype's radius.

    `margin` and `likelihood` are the paper's alpha and lambda.
    """

    margin: float = 0.4
    likelihood: float = 0.01

    def _head(self, width: int, classes: int) -> nn.Module:
        return Prototypes(width, classes)

    def _loss(self, features: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return prototype_loss(self.head_(features), targets, self.margin, self.likelihood)

    def _calibrate(self, features: torch.Tensor, numbers: np.ndarray, held: np.ndarray) -> None:
        distances = self.head_(features[held]).numpy()
        self.radii_ = fit_radii(distances.min(axis=1), distances.argmin(axis=1), len(self.classes_), self.keep)
        self.threshold_ = 1.0

    def _judge(self, features: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
        distances = self.head_(features).numpy()
        nearest = distances.argmin(axis=1)
        return nearest, distances.min(axis=1) / self.radii_[nearest]
