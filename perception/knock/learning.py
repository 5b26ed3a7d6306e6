"""Training the network on the twin's knocks."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from ..metrics import fit_temperature
from ..training import Schedule, fit, network_arrays, seeded, shuffled_batches
from .features import PEAKS, PLACE, TOP, Knocks
from .model import KnockModel, pooled
from .network import OTHER, forward, layer_sizes

SCHEDULE = Schedule(epochs=24, learning_rate=3e-3, weight_decay=0.08, warmup_epochs=1.0, clip_norm=2.0)
_BATCH = 128  # objects
_SMOOTHING, _LIKENESS_WEIGHT, _LIKENESS_SCALE = 0.03, 0.25, 12.0


def learn_knocks(
    pairs: Knocks,
    labels: np.ndarray,
    sittings: Knocks,
    sitting_labels: np.ndarray,
    classes: list[str],
    schedule: Schedule = SCHEDULE,
    *,
    checkpoints: Path | None = None,
    progress: bool = False,
) -> KnockModel:
    """Learn from two knocks on each object, and calibrate on `sittings` of several knocks on each of others.

    Beside the class, the network learns to embed the two knocks on an object close together, whatever the
    striker and the room. That is what a user's own classes start from.
    """
    names = [*classes, OTHER]
    targets, truths = (np.array([names.index(label) for label in given]) for given in (labels, sitting_labels))
    network = new_network(len(names), schedule.seed)
    tokens = [torch.from_numpy(array).unflatten(0, (-1, 2)) for array in (pairs.bands, pairs.peaks)]

    def loss(rows: np.ndarray, device: torch.device) -> torch.Tensor:
        bands, peaks = disturbed(*(array[rows].flatten(0, 1).float() for array in tokens))
        logits, embeddings = forward(torch, dict(network), bands.to(device), peaks.to(device))
        wanted = torch.from_numpy(targets[rows]).to(device).repeat_interleave(2)
        likeness, own = _LIKENESS_SCALE * embeddings[::2] @ embeddings[1::2].T, torch.arange(len(rows), device=device)
        matching = functional.cross_entropy(likeness, own) + functional.cross_entropy(likeness.T, own)
        return functional.cross_entropy(logits, wanted, label_smoothing=_SMOOTHING) + _LIKENESS_WEIGHT * matching / 2

    fit(
        network,
        lambda _, random: shuffled_batches(len(labels), _BATCH, random),
        loss,
        schedule,
        checkpoints=checkpoints,
        data_key=hashlib.sha256(pairs.levels.tobytes()).hexdigest(),
        progress=progress,
    )
    model = KnockModel(network_arrays(network, half=True), classes, [1.0, 1.0])
    logits = model.hear(sittings).logits.reshape(len(truths), -1, len(names))[truths < len(classes), :, :-1]
    truths = truths[truths < len(classes)]
    model.temperatures = [
        fit_temperature(logits.reshape(-1, len(classes)), truths.repeat(logits.shape[1])),
        fit_temperature(np.array([pooled(rows, np.ones(len(rows))) for rows in logits]), truths),
    ]
    return model


def new_network(classes: int, seed: int) -> torch.nn.ParameterDict:
    network = torch.nn.ParameterDict()
    with seeded(seed):
        for name, (inputs, outputs) in layer_sizes(classes).items():
            network[f"{name}_weight"] = torch.randn(inputs, outputs) * (0.5 / inputs) ** 0.5
            network[f"{name}_bias"] = torch.zeros(outputs)
    return network


def disturbed(bands: torch.Tensor, peaks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Another microphone, a slightly other size, and only some of the resonances: no knock is seen twice."""
    count = len(bands)
    peaks = peaks[:, torch.randperm(PEAKS)[: PEAKS * 7 // 10]]
    ripple, phase, shift = 0.15 * torch.randn(count, 1), 7 * torch.rand(count, 1), 0.06 * torch.randn(count, 1)
    for tokens in (bands, peaks):
        tokens[..., TOP] += ripple * torch.sin(1.5 * tokens[..., PLACE] + phase)
        tokens[..., PLACE] += shift
    return bands, peaks
