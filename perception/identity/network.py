"""Our identity network, for NumPy and torch alike.

Each contact becomes a signature of its sound and place. An object matches when every new contact resembles some
enrolled one, and when the two sets also agree on average. No weight belongs to any one object.
"""

from typing import Any

import numpy as np

from ..tap_encoder import CODE, Dropout, Weights, dense, keep_all, layer, new_layers
from ..taps import PLACE_FEATURES

_WIDTH, _LOCAL, _SHARED = 192, 24, 24
SIGNATURE = _LOCAL + _SHARED + 1


def new_head(random: np.random.Generator) -> dict[str, np.ndarray]:
    shapes = {
        "sound": (CODE, _WIDTH),
        "place": (PLACE_FEATURES, _WIDTH),
        "contact": (_WIDTH, _WIDTH),
        "signature": (_WIDTH, SIGNATURE),
        "ruler": (PLACE_FEATURES, _LOCAL),
    }
    return new_layers(shapes, random) | {"trust": np.array([1.5, 1.0, 1.5, 1.5], np.float32)}


def signatures(weights: Weights, codes: Any, places: Any, library: Any, dropout: Dropout = keep_all) -> Any:
    """(..., n, 49) from `codes` (..., n, 128) and `place_features` (..., n, 6). `library` is numpy or torch."""
    joined = dense(weights, "sound", dropout(codes)) + dense(weights, "place", places)
    values = dense(weights, "signature", layer(weights, "contact", joined.clip(min=0)))
    return library.concatenate(
        (values[..., :_LOCAL] + dense(weights, "ruler", 2 * places), values[..., _LOCAL:]), axis=-1
    )


def contact_matches(asked: Any, enrolled: Any, library: Any) -> Any:
    """(..., n, objects) how well each `asked` signature (..., n, 49) fits each set of `enrolled` (objects, m, 49)."""
    ours, theirs = asked[..., :_LOCAL], enrolled[..., :_LOCAL].reshape(-1, _LOCAL)
    closeness = (ours @ theirs.T - (theirs**2).sum(-1) / 2).reshape(*asked.shape[:-1], *enrolled.shape[:2])
    best = library.amax(closeness, -1)
    fits = best + library.log(library.exp((closeness - best[..., None]).clip(min=-30)).mean(-1))
    # The last entry says how ordinary a contact is. A stray one costs a bounded amount.
    fits = fits - (ours**2).sum(-1)[..., None] / 2 + asked[..., -1:]
    return -library.log(1 + library.logaddexp(-fits, fits * 0)) + 0.25 * fits.clip(min=0)


def match_logits(weights: Weights, asked: Any, enrolled: Any, matches: Any, library: Any) -> Any:
    """(..., objects) log odds that sets of `asked` signatures are each `enrolled` object, given `contact_matches`."""
    ours, theirs = (values[..., _LOCAL:-1].mean(-2) for values in (asked, enrolled))
    gaps = ((ours[..., None, :] - theirs) ** 2).sum(-1) / 2
    # Contacts of one exploration share its microphones and pose, so their evidence saturates.
    count, (scale, half, shared_scale, shared_half) = asked.shape[-2], library.exp(weights["trust"])
    local, shared = scale * count / (count + half), shared_scale * count / (count + shared_half)
    return local * (matches.mean(-2) + 1) + shared * (1 - library.log(1 + gaps))
