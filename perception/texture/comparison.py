"""The Gaussian-prototype paper's experiments: its method and baselines, and the sweeps over their settings."""

import hashlib
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...recordings import Signal
from ...recordings.files import publish
from ..open_set import draw_classes, run_protocol
from ..open_set.prototypes import EncoderClassifier, GaussianPrototypes
from ..open_set.prototypes_baselines import CentreLoss, OpenMax, ThresholdedSoftmax
from ..open_set.whitened import WhitenedPrototypes
from ..training import Schedule, seeded
from .resnet import frozen_encoder, frozen_features, resnet18, spectrogram_encoder
from .spectrograms import FRAMES, HOP, spectrogram_crops
from .statistics import one_channel, texture_statistics

MARGINS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
LIKELIHOODS = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0)
PAPER_METHODS = {
    "gaussian_prototypes": GaussianPrototypes,
    "softmax": ThresholdedSoftmax,
    "centre_loss": CentreLoss,
    "openmax": OpenMax,
}

_MOST_CROPS = 4
_STEPS = 250  # of the optimiser, at least


@dataclass(eq=False)
class Measured:
    """Recordings as each method takes them, with their labels and objects."""

    statistics: np.ndarray
    crops: np.ndarray
    labels: np.ndarray
    objects: np.ndarray

    @classmethod
    def of(cls, recordings: Iterable[Signal], labels: ArrayLike, objects: ArrayLike, sample_rate: float) -> Self:
        statistics, crops = [], []
        for recording in recordings:
            samples = one_channel(recording, sample_rate)
            count = len(crops[0]) if crops else int(np.clip(len(samples) // (FRAMES * HOP), 1, _MOST_CROPS))
            statistics.append(texture_statistics(samples))
            crops.append(spectrogram_crops(samples, count))
        return cls(np.array(statistics), np.array(crops), np.asarray(labels, str), np.asarray(objects, str))


@dataclass(eq=False)
class Comparison:
    """Every method is trained on `train` and scored on `test`, over the same `draws` of known classes.

    The paper's methods train layers over a frozen ResNet-18, or with `fine_tune` all of it, far more slowly.
    What the frozen one gives is most of the work, and is kept in the folder `cache`.
    """

    train: Measured
    test: Measured
    draws: int = 10
    seed: int = 0
    new_objects: bool = False
    fine_tune: bool = False
    cache: Path | None = None

    def scores(self, method: str, known: int, **settings: Any) -> dict[str, float]:
        """`run_protocol` for "ours" or one of `PAPER_METHODS`, with `known` classes."""
        train, test, classes = self.train, self.test, np.unique(self.train.labels)
        draws = draw_classes(classes, known, draws=self.draws if known < len(classes) else 1, seed=self.seed)
        draws = [(chosen, np.setdiff1d(test.labels, chosen)) for chosen, _ in draws]
        if method == "ours":
            taught = train.statistics, train.labels, train.objects
            return run_protocol(WhitenedPrototypes(self.new_objects).fit, taught, (test.statistics, test.labels), draws)
        model = replace(self._paper_model(PAPER_METHODS[method]), **settings)
        inputs = (train.crops, test.crops) if self.fine_tune else self._frozen
        return run_protocol(model.fit, (inputs[0], train.labels), (inputs[1], test.labels), draws)

    def methods(self, known: int, names: Sequence[str] = ("ours", *PAPER_METHODS)) -> dict[str, dict[str, float]]:
        return {name: self.scores(name, known) for name in names}

    def sweep(self, over: str, known: int) -> dict[str, dict[str, Any]]:
        """Over "openness" for every method, or over the prototypes' "alpha" or "lambda"."""
        if over == "openness":
            return {f"{count} known": self.methods(count) for count in range(2, len(np.unique(self.train.labels)))}
        setting, values = {"alpha": ("margin", MARGINS), "lambda": ("likelihood", LIKELIHOODS)}[over]
        return {f"{value:g}": self.scores("gaussian_prototypes", known, **{setting: value}) for value in values}

    @cached_property
    def _frozen(self) -> list[np.ndarray]:
        return [self._encoded(part.crops) for part in (self.train, self.test)]

    def _encoded(self, crops: np.ndarray) -> np.ndarray:
        path = self.cache / f"resnet-{hashlib.sha256(crops.data).hexdigest()[:16]}.npy" if self.cache else None
        if path and path.exists():
            return np.load(path)
        features = frozen_features(crops, resnet18())
        if path:
            np.save(staged := path.with_stem(uuid.uuid4().hex), features)
            publish(staged, path)
        return features

    def _paper_model(self, kind: type[EncoderClassifier]) -> EncoderClassifier:
        epochs = max(round(_STEPS * 64 / len(self.train.labels)), 10)
        with seeded(self.seed):
            if self.fine_tune:
                return kind(spectrogram_encoder(), Schedule(epochs // 4, 1e-3, seed=self.seed), batch_size=16)
            schedule = Schedule(epochs, 0.01, weight_decay=0.3 if self.new_objects else 0.01, seed=self.seed)
            model = kind(frozen_encoder(), schedule, batch_size=64)
        # What did best for new objects, in cross-validation over the twin's training objects.
        tuned = {"holdout": 0.05} | ({"likelihood": 0.1} if kind is GaussianPrototypes else {})
        return replace(model, **tuned) if self.new_objects else model
