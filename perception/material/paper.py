"""The SonicSense paper's material network (section 4.1, Supplement D) and its two baselines.

All of them read the `mels` of `Taps`, and give labels (n,) for one exploration.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..mel_encoder import MEL_CODE, as_tensor, mel_encoder, tuned
from ..model_files import ModelFile
from ..tap_training import digest
from ..taps import Taps
from ..training import History, Schedule, fit, load_network, network_arrays, seeded, shuffled_batches
from .refinement import Refinement

KIND = "paper-mel-network"
PAPER_SCHEDULE = Schedule(epochs=300, learning_rate=0.00903, optimizer="sgd", decay="step", step_epochs=200)
EPOCH_EXAMPLES = 8192  # about the size of the paper's balanced training sets
_BATCH, _DROPOUT = 32, 0.31
_FEWEST_EXAMPLES, _VALIDATION_EXAMPLES = 512, 1500


def material_network(classes: int, dropout: float = _DROPOUT) -> nn.Sequential:
    """Table 3: (n, 1, 64, 64) to logits (n, classes)."""
    head = nn.Dropout(dropout), nn.Linear(MEL_CODE, 70), nn.Dropout(dropout), nn.Linear(70, classes)
    return nn.Sequential(mel_encoder(1, dropout), *head)


def balanced(targets: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """About `count` indices of `targets`, equally many of each class, repeating the examples of rare ones."""
    present = np.unique(targets)
    each = max(count // len(present), 2)
    return np.concatenate([np.resize(random.permutation(np.flatnonzero(targets == c)), each) for c in present])


def short_schedules(epochs: int, seed: int) -> list[Schedule]:
    """The paper's optimiser, a faster one and AdamW, each decaying within `epochs`."""
    return [
        Schedule(epochs, PAPER_SCHEDULE.learning_rate, "sgd", seed=seed),
        Schedule(epochs, 0.03, "sgd", warmup_epochs=0.3, seed=seed),
        Schedule(epochs, 3e-3, weight_decay=0.05, warmup_epochs=0.3, seed=seed),
    ]


@dataclass(eq=False)
class PaperMaterialModel:
    classes: list[str]
    network: nn.Module
    refinement: Refinement

    @classmethod
    def learn(
        cls,
        training: Sequence[Taps],
        validation: Sequence[Taps],
        schedules: Sequence[Schedule] = (PAPER_SCHEDULE,),
        *,
        checkpoints: Path | None = None,
        progress: bool = False,
    ) -> "PaperMaterialModel":
        """The schedule, the epoch and the refinement are all chosen on `validation`."""
        taught, held = Taps.join(training), Taps.join(validation)
        classes, targets = np.unique(taught.materials, return_inverse=True)
        held = held[balanced(held.materials, min(len(held), _VALIDATION_EXAMPLES), np.random.default_rng(0))]
        examples = int(np.clip(len(classes) * np.bincount(targets).max(), _FEWEST_EXAMPLES, EPOCH_EXAMPLES))

        def batches(_: int, random: np.random.Generator) -> list[np.ndarray]:
            chosen = balanced(targets, examples, random)
            return [chosen[batch] for batch in shuffled_batches(len(chosen), _BATCH, random)]

        def train(schedule: Schedule) -> tuple[nn.Module, History]:
            with seeded(schedule.seed):
                network = material_network(len(classes))

            def loss(batch: np.ndarray, device: torch.device) -> torch.Tensor:
                logits = network(as_tensor(taught.mels[batch, None], device))
                return nn.functional.cross_entropy(logits, torch.from_numpy(targets[batch]).to(device))

            def accuracy(device: torch.device) -> float:
                return float(np.mean(classes[_likeliest(network, held.mels, device)] == held.materials))

            storing = {"checkpoints": checkpoints, "data_key": digest(training), "progress": progress}
            return network, fit(network, batches, loss, schedule, validate=accuracy, **storing)

        model = cls(classes.tolist(), tuned(train, schedules)[0], Refinement())
        labels, points, truth = zip(*((model.labels(t), t.points, t.materials) for t in validation), strict=True)
        model.refinement = Refinement.tuned(labels, points, truth)
        return model

    def labels(self, taps: Taps) -> np.ndarray:
        """For each strike alone. Pass them through `refinement` for the paper's final labels."""
        return np.array(self.classes)[_likeliest(self.network, taps.mels, torch.device("cpu"))]

    def to_file(self) -> ModelFile:
        return ModelFile("material", KIND, network_arrays(self.network), self.classes, settings=vars(self.refinement))

    @classmethod
    def from_file(cls, file: ModelFile) -> "PaperMaterialModel":
        network = material_network(len(file.classes))
        load_network(network, file.arrays)
        return cls(file.classes, network, Refinement(**file.settings))


def nearest_neighbour_labels(training: Sequence[Taps], taps: Taps) -> np.ndarray:
    """The material of the training image with the least mean square distance."""
    asked = taps.mels.reshape(len(taps), -1).astype(np.float32)
    least, labels = np.full(len(taps), np.inf), np.full(len(taps), "", object)
    for start in range(0, len(training), 32):
        known = Taps.join(training[start : start + 32])
        images = known.mels.reshape(len(known), -1).astype(np.float32)
        distances = (images**2).sum(axis=1) - 2 * asked @ images.T
        nearer = distances.min(axis=1) < least
        least[nearer], labels[nearer] = distances.min(axis=1)[nearer], known.materials[distances.argmin(axis=1)[nearer]]
    return labels.astype(str)


@torch.no_grad()
def _likeliest(network: nn.Module, mels: np.ndarray, device: torch.device) -> np.ndarray:
    pieces = np.array_split(mels[:, None], len(mels) // 128 + 1)
    return torch.cat([network(as_tensor(piece, device)).argmax(1) for piece in pieces]).numpy(force=True)
