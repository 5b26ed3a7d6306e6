"""The SonicSense paper's shape network (Liu and Chen, section 4.2 and Supplement E)."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from ...errors import InputError
from ...recordings import MixedSampler
from ..model_files import ModelFile
from ..training import Schedule, fit, load_network, network_arrays, seeded
from .clouds import CLOUD_POINTS, chamfer_l1, nearest
from .contacts import Contacts
from .examples import Example
from .reconstruction import Reconstruction, Reconstructor

# Table 5: the share of real examples from each epoch on, of 1,000.
BLEND = {0: 0.0, 100: 0.1, 200: 0.2, 300: 0.4, 400: 0.6, 500: 0.8, 600: 0.9, 700: 0.95, 800: 1.0}
PAPER_SCHEDULE = Schedule(1000, 5e-6, "adam", decay="step", step_epochs=500, step_factor=0.7)
PAPER_BATCH = 500
KEPT_SHARES = (0.8, 0.9)  # of an example's contacts, each time that it is drawn

_UNIT = 0.1  # m; the network works in decimetres from the centre of the base
_MOST_VALIDATED = 48


class PaperNetwork(nn.Module):
    """Table 6: two stacked PointNets and three dense layers. A kernel of size 1 is a `Linear` on each point."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Linear(3, 128), nn.BatchNorm1d(128), nn.ReLU(), nn.Linear(128, 256))
        self.joined, self.norm, self.widened = nn.Linear(512, 512), nn.BatchNorm1d(512), nn.Linear(512, 1024)
        self.decoder = nn.Sequential(
            nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 3 * CLOUD_POINTS)
        )

    def forward(self, points: torch.Tensor, counts: list[int]) -> torch.Tensor:
        """(objects, 2000, 3) from all objects' `points` (sum of counts, 3), one after another."""
        features = self.first(points)
        pooled = torch.stack([part.max(dim=0).values for part in features.split(counts)])
        # The pooled half of the joined features is the same for all of an object's points: multiply it once.
        own, shared = self.joined.weight.split(256, dim=1)
        spread = (pooled @ shared.T + self.joined.bias).repeat_interleave(points.new_tensor(counts).long(), dim=0)
        hidden = self.norm(features @ own.T + spread).relu()
        code = torch.stack([part.max(dim=0).values for part in self.widened(hidden).split(counts)])
        return self.decoder(code).reshape(len(counts), CLOUD_POINTS, 3)


def chamfer_loss(predicted: torch.Tensor, truths: Sequence[np.ndarray]) -> torch.Tensor:
    """Equation 3, averaged over `predicted` (objects, n, 3)."""
    losses = []
    for cloud, truth in zip(predicted, truths, strict=True):
        target = cloud.new_tensor(truth)
        outwards, inwards = _pairs(cloud.detach().nan_to_num(), target)
        losses.append((cloud - target[outwards]).norm(dim=1).mean() + (cloud[inwards] - target).norm(dim=1).mean())
    return torch.stack(losses).mean()


def _pairs(cloud: torch.Tensor, target: torch.Tensor) -> tuple[Any, Any]:
    """Each point's nearest in the other cloud. A k-d tree is quickest on a processor, and all distances on a GPU."""
    if cloud.is_cpu:
        return nearest(cloud.numpy(), target.numpy())[1], nearest(target.numpy(), cloud.numpy())[1]
    distances = torch.cdist(cloud, target)
    return distances.argmin(dim=1), distances.argmin(dim=0)


def blend_schedule(epochs: int) -> dict[int, float]:
    """Table 5, stretched to this many epochs."""
    return {round(start * epochs / PAPER_SCHEDULE.epochs): share for start, share in BLEND.items()}


class PaperModel(Reconstructor):
    """It sees contact points alone, and gives no confidence."""

    kind = "paper"

    def __init__(self, network: PaperNetwork, card: dict[str, Any] | None = None) -> None:
        self.network, self.card = network, card or {}

    @classmethod
    def from_file(cls, file: ModelFile) -> "PaperModel":
        if file.kind != cls.kind:
            raise InputError(f"this shape model is of the kind {file.kind!r}, not the paper's network")
        with seeded(0):
            network = PaperNetwork()
        load_network(network, file.arrays)
        return cls(network, file.card)

    def to_file(self) -> ModelFile:
        return ModelFile("shape", self.kind, network_arrays(self.network, half=True), card=self.card)

    def predict(self, contacts: Contacts) -> Reconstruction:
        origin, device = contacts.origin, next(self.network.parameters()).device
        points = (contacts.points - origin) / _UNIT if len(contacts) else np.zeros((1, 3))
        with torch.no_grad():
            cloud = self.network(torch.tensor(points, dtype=torch.float32, device=device), [len(points)])[0]
        return Reconstruction(cloud.numpy(force=True) * _UNIT + origin)

    @classmethod
    def train(
        cls,
        synthetic: Sequence[Example],
        real: Sequence[Example],
        validation: Sequence[Example],
        schedule: Schedule,
        *,
        batch_size: int,
        start: "PaperModel | None" = None,
        checkpoints: Path | None = None,
        progress: bool = False,
    ) -> "PaperModel":
        """With both kinds of examples, move from `synthetic` to `real` as in Table 5. `start` is trained further."""
        synthetic, real = _balanced(synthetic), _balanced(real)
        if not (examples := [*synthetic, *real]):
            raise InputError("no exploration to learn from has two contacts")
        shares = blend_schedule(schedule.epochs) if synthetic and real else {0: float(bool(real))}
        sampler = MixedSampler(synthetic, real, shares, seed=schedule.seed)
        with seeded(schedule.seed):
            model = start or cls(PaperNetwork())

        def draw(example: Example, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            contacts, origin = example.contacts, example.contacts.origin
            kept = random.permutation(contacts.points)[: max(round(len(contacts) * random.uniform(*KEPT_SHARES)), 2)]
            truth = example.cloud[random.permutation(len(example.cloud))[:CLOUD_POINTS]]
            return (kept - origin) / _UNIT, (truth - origin) / _UNIT

        def batches(epoch: int, random: np.random.Generator) -> list[tuple[np.ndarray, np.random.Generator]]:
            sampler.set_epoch(epoch)
            return [(batch, random) for batch in np.array_split(list(sampler), -(-len(sampler) // batch_size))]

        def loss(batch: tuple[np.ndarray, np.random.Generator], device: torch.device) -> torch.Tensor:
            points, truths = zip(*(draw(examples[index], batch[1]) for index in batch[0]), strict=True)
            joined = torch.tensor(np.concatenate(points), dtype=torch.float32, device=device)
            return chamfer_loss(model.network(joined, [len(part) for part in points]), truths)

        def validate(_: torch.device) -> float:
            sample = validation[:: -(-len(validation) // _MOST_VALIDATED)]
            return -float(np.mean([chamfer_l1(model.predict(e.contacts).cloud, e.cloud) for e in sample]))

        digest = hashlib.sha256(f"{batch_size} {len(real)} {len(validation)}".encode())
        for example in examples:
            digest.update(example.contacts.points.tobytes() + example.cloud.tobytes())
        history = fit(
            model.network,
            batches,
            loss,
            schedule,
            validate=validate if validation else None,
            checkpoints=checkpoints,
            data_key=digest.hexdigest(),
            progress=progress,
        )
        model.card = {"epochs": schedule.epochs, "learning_rate": schedule.learning_rate, "batch_size": batch_size}
        if validation:
            model.card["validation_score"] = -max(history.scores)
        return model


def _balanced(examples: Sequence[Example]) -> list[Example]:
    """Repeat the examples of small categories until all are as common. Batch norm needs two points of each."""
    usable = [example for example in examples if len(example.contacts) >= 2]
    counts = Counter(example.category for example in usable)
    groups = ([example for example in usable if example.category == category] for category in counts)
    return [group[number % len(group)] for group in groups for number in range(max(counts.values()))]
