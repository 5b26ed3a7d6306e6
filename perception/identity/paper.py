"""The SonicSense paper's identity network (section 4.3, Supplement F), its ablations, and nearest neighbour.

Objects are numbered by their place in a list of `Taps` with `mels`. A question is some rows of an object's `Taps`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import nn

from ..mel_encoder import MEL_CODE, as_tensor, mel_encoder, tuned
from ..tap_training import digest
from ..taps import Taps, draw_contacts
from ..training import History, Schedule, fit, seeded, shuffled_batches

Inputs = Literal["both", "sound", "points"]

CONTACTS = 15
PAPER_SCHEDULE = Schedule(epochs=500, learning_rate=8e-5, optimizer="adam", decay="none")
_DROPOUT = 0.23
_POINT_UNIT = 0.05  # m
_VALIDATION_SETS = 3  # of each object
POINT_WEIGHTS = (0.0, 3.0, 10.0, 30.0, 100.0, 1000.0)  # mean square of mel images that a metre counts for


class IdentityNetwork(nn.Module):
    """Table 8: mel images (n, 15, 64, 64) and places (n, 15, 3) to logits (n, objects)."""

    def __init__(self, objects: int, inputs: Inputs = "both", dropout: float = _DROPOUT) -> None:
        super().__init__()
        self.inputs = inputs
        if inputs != "points":
            self.sound = mel_encoder(CONTACTS, dropout)
        if inputs != "sound":
            self.local = nn.Sequential(nn.Conv1d(3, 64, 1), nn.BatchNorm1d(64), nn.ReLU(), nn.Conv1d(64, 64, 1))
            self.whole = nn.Sequential(
                nn.Conv1d(128, 128, 1), nn.BatchNorm1d(128), nn.ReLU(), nn.Conv1d(128, MEL_CODE, 1)
            )
        self.head = nn.Sequential(
            *(nn.Dropout(dropout), nn.Linear(MEL_CODE * (2 if inputs == "both" else 1), 170), nn.ReLU()),
            *(nn.Dropout(dropout), nn.Linear(170, 170), nn.ReLU()),
            *(nn.Dropout(dropout), nn.Linear(170, objects)),
        )

    def forward(self, mels: torch.Tensor | None, places: torch.Tensor) -> torch.Tensor:
        codes = [] if self.inputs == "points" else [self.sound(mels)]
        if self.inputs != "sound":
            local = self.local(places.nan_to_num().transpose(1, 2) / _POINT_UNIT)
            codes.append(self.whole(torch.cat((local, local.amax(2, keepdim=True).expand_as(local)), 1)).amax(2))
        return self.head(torch.cat(codes, 1))

    def ask(self, questions: Sequence[tuple[Taps, np.ndarray]], device: torch.device) -> torch.Tensor:
        """Logits for questions of 15 rows each."""
        heard = self.inputs != "points"
        mels = as_tensor(np.stack([taps.mels[rows] for taps, rows in questions]), device) if heard else None
        return self(mels, as_tensor(np.stack([taps.places[rows] for taps, rows in questions]), device))

    @torch.no_grad()
    def name(self, taps: Taps, questions: np.ndarray, device: torch.device | None = None) -> np.ndarray:
        """The object (k,) for each of `questions` (k, size). Fewer than 15 rows are repeated."""
        filled = [(taps, np.resize(rows, CONTACTS)) for rows in questions]
        return self.ask(filled, device or torch.device("cpu")).argmax(1).numpy(force=True)


def short_schedules(epochs: int, seed: int) -> list[Schedule]:
    """The paper's rate would need hundreds of epochs, so these are higher and decay."""
    return [Schedule(epochs, rate, weight_decay=0.01, warmup_epochs=0.3, seed=seed) for rate in (1.5e-3, 5e-3)]


def learn_paper_network(
    training: Sequence[Taps],
    validation: Sequence[Taps],
    inputs: Inputs = "both",
    schedules: Sequence[Schedule] = (PAPER_SCHEDULE,),
    *,
    sets: int = 500,
    batch: int = 200,
    checkpoints: Path | None = None,
    progress: bool = False,
) -> IdentityNetwork:
    """An epoch draws `sets` questions about each object. The schedule and the epoch are chosen on `validation`."""
    fixed = np.random.default_rng(0)
    held = [np.array([draw_contacts(taps, CONTACTS, fixed) for _ in range(_VALIDATION_SETS)]) for taps in validation]

    def batches(_: int, random: np.random.Generator) -> list[tuple[np.ndarray, np.random.Generator]]:
        return [(turns % len(training), random) for turns in shuffled_batches(sets * len(training), batch, random)]

    def train(schedule: Schedule) -> tuple[IdentityNetwork, History]:
        with seeded(schedule.seed):
            network = IdentityNetwork(len(training), inputs)

        def loss(work: tuple[np.ndarray, np.random.Generator], device: torch.device) -> torch.Tensor:
            objects, random = work
            questions = [(training[at], draw_contacts(training[at], CONTACTS, random)) for at in objects]
            return nn.functional.cross_entropy(network.ask(questions, device), torch.from_numpy(objects).to(device))

        def accuracy(device: torch.device) -> float:
            return float(np.mean([network.name(validation[at], rows, device) == at for at, rows in enumerate(held)]))

        storing = {"checkpoints": checkpoints, "data_key": digest(training, sets, batch), "progress": progress}
        return network, fit(network, batches, loss, schedule, validate=accuracy, **storing)

    return tuned(train, schedules)[0]


def neighbour_distances(training: Sequence[Taps], taps: Taps) -> np.ndarray:
    """(point weights, n, objects) from each contact to each object's nearest, by mel image and by place.

    A question is answered by the object with the least mean over its rows. Places are compared by height and
    distance from the axis, as the object may have been turned.
    """

    def profile(of: Taps) -> np.ndarray:
        return np.nan_to_num(np.column_stack((np.hypot(*of.places[:, :2].T), of.places[:, 2])))

    asked, columns = torch.from_numpy(taps.mels).flatten(1).float(), []
    for known in training:
        images = torch.from_numpy(known.mels).flatten(1).float()
        sound = 2 - 2 * (asked @ images.T).numpy() / images.shape[1]  # the images have unit variance
        gaps = cdist(profile(taps), profile(known))
        columns.append([(sound + weight * gaps).min(axis=1) for weight in POINT_WEIGHTS])
    return np.moveaxis(np.array(columns), 0, -1)
