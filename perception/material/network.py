"""Our material network, for NumPy and torch alike.

Each strike is classed from its own sound and place, and again in the light of the object's other contacts: all of
them, those at its height, and those that attention picks because they lie near or sound alike.
"""

from typing import Any

import numpy as np

from ..tap_encoder import CODE, Dropout, Weights, dense, keep_all, layer, new_layers
from ..taps import PLACE_FEATURES

LARGEST_SET = 24  # contacts that are seen together in training
_WIDTH, _KEY = 160, 24
_NEAR, _LEVEL = 0.03, 0.012  # m


def new_heads(classes: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    shapes = {
        "tap": (_WIDTH, classes),
        "sound": (CODE, _WIDTH),
        "place": (PLACE_FEATURES, _WIDTH),
        "contact": (_WIDTH, _WIDTH),
        "key": (_WIDTH, _KEY),
        "mix": (4 * _WIDTH + 1, CODE),
        "map": (CODE, classes),
    }
    return new_layers(shapes, random)


def closeness(places: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(2, ..., n, m) log weights of `others` (..., m, 3) for `places` (..., n, 3): by height, and by distance."""
    gaps = np.nan_to_num(places[..., None, :] - others[..., None, :, :])
    return -np.stack((np.abs(gaps[..., 2]) / _LEVEL, np.linalg.norm(gaps, axis=-1) / _NEAR)).astype(np.float32)


def contact_states(weights: Weights, codes: Any, places: Any) -> Any:
    """(..., n, 160) from `codes` (..., n, 128) and `place_features` (..., n, 6)."""
    joined = dense(weights, "sound", codes) + dense(weights, "place", places)
    return layer(weights, "contact", joined.clip(min=0))


def map_logits(weights: Weights, states: Any, others: Any, near: Any, library: Any, dropout: Dropout = keep_all) -> Any:
    """(..., n, classes) for contacts' `states` among `others`, with their `closeness`. `library` is numpy or torch."""
    keys, other_keys = dense(weights, "key", states), dense(weights, "key", others)
    alike = keys @ other_keys.swapaxes(-1, -2) - (other_keys**2).sum(-1)[..., None, :] / 2
    pooled = []
    for scores in (near[0] * 0, near[0], near[1] + alike / _KEY**0.5):
        shares = library.exp(scores - library.amax(scores, -1)[..., None])
        pooled.append(shares / shares.sum(-1)[..., None] @ others)
    fewness = states[..., :1] * 0 + 2 * min(others.shape[-2], LARGEST_SET) ** -0.5
    mixed = layer(weights, "mix", dropout(library.concatenate((states, *pooled, fewness), axis=-1)))
    return dense(weights, "map", mixed)
