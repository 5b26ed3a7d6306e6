"""A small network that names the kind from any number of shakes: it encodes each one and judges their mean.

Only training needs torch.
"""

import numpy as np
from scipy.special import expit

from .discriminant import Weights

_HIDDEN, _CODE = 160, 96
_EPOCHS, _BATCH = 50, 64
_JITTER = 0.3  # of a feature's deviation


def fit_network(rows: np.ndarray, numbers: np.ndarray, grasps: np.ndarray, count: int, seed: int) -> Weights:
    """Learn class `numbers` (n,) of standardised `rows` (n, width), alone and pooled by their `grasps` (n,)."""
    import torch
    from torch import nn

    from ..training import Schedule, fit, network_arrays, seeded, shuffled_batches

    with seeded(seed):
        sizes = (rows.shape[1], _HIDDEN), (_HIDDEN, _CODE), (_CODE, _CODE), (_CODE, count)
        layers = nn.ModuleList(nn.Linear(*size) for size in sizes)
    inputs, targets = torch.tensor(rows, dtype=torch.float32), torch.tensor(numbers)
    names, silu = np.unique(grasps), nn.functional.silu

    def loss(batch: np.ndarray, device: torch.device) -> torch.Tensor:
        chosen = np.flatnonzero(np.isin(grasps, names[batch]))
        members = torch.tensor(names[batch, None] == grasps[chosen], dtype=torch.float32)
        hidden = silu(layers[0](inputs[chosen] + _JITTER * torch.randn(len(chosen), rows.shape[1])))
        codes = silu(layers[1](nn.functional.dropout(hidden, 0.2)))
        pooled = members @ codes / members.sum(dim=1, keepdim=True)
        logits, truth = layers[3](silu(layers[2](torch.cat([pooled, codes])))), targets[chosen]
        together = nn.functional.cross_entropy(logits[: len(batch)], truth[members.argmax(dim=1)])
        return together + nn.functional.cross_entropy(logits[len(batch) :], truth) / 2

    schedule = Schedule(_EPOCHS, 4e-3, weight_decay=0.1, warmup_epochs=_EPOCHS / 10, seed=seed)
    fit(
        layers,
        lambda _, random: shuffled_batches(len(names), _BATCH, random),
        loss,
        schedule,
        device=torch.device("cpu"),
    )
    return network_arrays(layers, half=True)


def network_logits(weights: Weights, rows: np.ndarray, *, pooled: bool = False) -> np.ndarray:
    """(networks, n, classes), or (networks, 1, classes) when `pooled`, for `weights` stacked on a first axis."""
    values = rows.astype(np.float32)
    for layer in range(4):
        if layer == 2 and pooled:
            values = values.mean(axis=1, keepdims=True)
        values = values @ weights[f"{layer}.weight"].swapaxes(1, 2) + weights[f"{layer}.bias"][:, None]
        if layer < 3:
            values *= expit(values)
    return values


def stacked(networks: list[Weights]) -> Weights:
    return {name: np.array([each[name] for each in networks]) for name in networks[0]}
