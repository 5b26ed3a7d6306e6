"""Training, fine-tuning and calibrating our material model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from ...errors import InputError
from ..metrics import fit_temperature
from ..tap_encoder import dense, encode, loaded_weights, new_encoder, rescaled, stored_weights
from ..tap_training import TapNetwork, digest, draw_sets, stacked, thinned_geometry
from ..taps import Taps
from ..training import Schedule, fit, network_arrays, shuffled_batches
from .model import CALIBRATED_COUNTS, MaterialModel
from .network import LARGEST_SET, closeness, contact_states, map_logits, new_heads
from .scoring import labelled

SCHEDULE = Schedule(epochs=32, learning_rate=2e-3, weight_decay=0.1, warmup_epochs=1, clip_norm=2.0)
_SET_SIZES = (1, 4, 12, *[LARGEST_SET] * 5)
_SETS_IN_BATCH = 24
_FEWEST_BATCHES = 8


def learn_materials(
    training: Sequence[Taps],
    validation: Sequence[Taps],
    schedule: Schedule = SCHEDULE,
    *,
    start: MaterialModel | None = None,
    checkpoints: Path | None = None,
    progress: bool = False,
) -> MaterialModel:
    """Learn the `materials` of explorations, whatever their names, from nothing or from the weights of `start`.

    `validation` holds other objects, and only calibrates the confidence.
    """
    training = labelled(training)
    names, counts = np.unique(np.concatenate([taps.materials for taps in training]), return_counts=True)
    if len(names) < 2:
        raise InputError(f"learning needs at least two materials, and the training data has only {names[0]}")
    classes = names.tolist()
    network = TapNetwork(_first_weights(training, classes, start, np.random.default_rng(schedule.seed)), training)
    # The root of full balance: rare classes count in macro F1, and the confidence should still suit the data.
    balance = torch.tensor(counts**-0.5, dtype=torch.float32)
    # Each epoch draws about as many contacts from an exploration as it has.
    turns = np.repeat(np.arange(len(training)), [max(round(len(taps) / LARGEST_SET), 1) for taps in training])
    turns = np.resize(turns, max(len(turns), _FEWEST_BATCHES * _SETS_IN_BATCH))

    def batches(_: int, random: np.random.Generator) -> list[tuple[np.ndarray, np.random.Generator]]:
        return [(turns[batch], random) for batch in shuffled_batches(len(turns), _SETS_IN_BATCH, random)]

    def loss(batch: tuple[np.ndarray, np.random.Generator], device: torch.device) -> torch.Tensor:
        chosen, random = batch
        sets = draw_sets([training[number] for number in chosen], LARGEST_SET, random)
        weights = network.weights
        codes = encode(weights, network.inputs(sets, random, device), network.dropout)
        # Cut into smaller sets, so that the map learns how little a few contacts say.
        size = random.choice(_SET_SIZES)
        places, described = (array.reshape(-1, size, array.shape[-1]) for array in thinned_geometry(sets, random))
        codes = network.dropout(codes).reshape(len(places), size, -1)
        states = contact_states(weights, codes, torch.from_numpy(described).to(device))
        near = torch.from_numpy(closeness(places, places)).to(device)
        both = dense(weights, "tap", states), map_logits(weights, states, states, near, torch, network.dropout)
        targets = torch.from_numpy(np.searchsorted(names, stacked(sets, "materials").ravel())).to(device)
        return torch.nn.functional.cross_entropy(
            torch.cat(both).flatten(0, 1), targets.repeat(2), balance.to(device), label_smoothing=0.02
        )

    fit(network, batches, loss, schedule, checkpoints=checkpoints, data_key=digest(training), progress=progress)
    model = MaterialModel(classes, loaded_weights(stored_weights(network_arrays(network))))
    model.temperatures = _temperatures(model, labelled(validation, classes), np.random.default_rng(schedule.seed))
    return model


def _first_weights(
    training: Sequence[Taps], classes: list[str], start: MaterialModel | None, random: np.random.Generator
) -> dict[str, np.ndarray]:
    heads, sample = new_heads(len(classes), random), np.concatenate([taps.features[:4] for taps in training])
    if start is None:
        return new_encoder(sample, random) | heads
    outputs = {name: 0.1 * array for name, array in heads.items() if name.startswith(("tap_", "map_"))}
    for name, array in outputs.items():
        for known in set(classes) & set(start.classes):
            array[..., classes.index(known)] = start.weights[name][..., start.classes.index(known)]
    return dict(sorted((rescaled(start.weights, sample) | outputs).items()))


def _temperatures(model: MaterialModel, validation: Sequence[Taps], random: np.random.Generator) -> list[float]:
    def fitted(sets: Sequence[Taps], head: int) -> float:
        targets = np.searchsorted(model.classes, np.concatenate([taps.materials for taps in sets]))
        return fit_temperature(np.concatenate([model.logits(taps)[head] for taps in sets]), targets)

    def samples(count: int) -> list[Taps]:
        return [taps[random.permutation(len(taps))[:count]] for taps in validation for _ in range(8 // count + 1)]

    # A few validation objects that all come out right must not make the model bolder than it was trained to be.
    found = [fitted(validation, 0), *(fitted(samples(count), 1) for count in CALIBRATED_COUNTS)]
    return [max(temperature, 1.0) for temperature in found]
