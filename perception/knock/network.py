"""The network, written once for NumPy arrays and torch tensors, so that predicting needs no torch."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

from .features import TOKEN

OTHER = "other"  # the class of sudden sounds that are no knocks
_WIDTH, _HEAD, _EMBEDDING = 128, 256, 64


def layer_sizes(classes: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer, whose arrays are `NAME_weight` and `NAME_bias`."""
    return {
        "band": (TOKEN, _WIDTH),
        "band_pair": (2 * _WIDTH, _WIDTH),
        "band_context": (2 * _WIDTH, _WIDTH),
        "peak": (TOKEN, _WIDTH),
        "peak_again": (_WIDTH, _WIDTH),
        "peak_last": (_WIDTH, _WIDTH),
        "head": (4 * _WIDTH, _HEAD),
        "head_again": (_HEAD, _HEAD),
        "classes": (_HEAD, classes),
        "embedding": (_HEAD, _EMBEDDING),
    }


def forward(xp: ModuleType, weights: Mapping[str, Any], bands: Any, peaks: Any) -> tuple[Any, Any]:
    """Logits (n, classes) and unit embeddings (n, 64). `xp` is numpy or torch.

    Every band, and every resonance, passes through the same layers, so no pitch has weights of its own.
    """

    def linear(name: str, values: Any) -> Any:
        return values @ weights[f"{name}_weight"] + weights[f"{name}_bias"]

    def layer(name: str, values: Any) -> Any:
        values = linear(name, values)
        return values.relu() if hasattr(values, "relu") else values.clip(min=0)

    def pooled(values: Any) -> Any:
        return xp.concatenate([values.mean(1), xp.amax(values, 1)], 1)

    bands = layer("band", bands)
    bands = pooled(layer("band_pair", bands.reshape(len(bands), -1, 2 * _WIDTH)))
    # A resonance is judged knowing how everything else, such as the room, dies away.
    peaks = layer("peak", peaks) + linear("band_context", bands)[:, None]
    peaks = pooled(layer("peak_last", layer("peak_again", peaks)))
    head = layer("head", xp.concatenate([bands, peaks], 1))
    head = head + layer("head_again", head)
    embedding = linear("embedding", head)
    return linear("classes", head), embedding / ((embedding**2).sum(1)[:, None] + 1e-9) ** 0.5
