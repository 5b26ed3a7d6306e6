"""One cloud from several fitted shapes: dense where they agree, and sparse where only some have a surface."""

import numpy as np

from .clouds import CLOUD_POINTS, even_subset
from .search import Fits
from .templates import Templates
from .warps import distances_to, warped

_POOL = 6000  # points to choose from, shared out by the fits' weights
_DOUBT = 0.004  # m from the other shapes at which points lie four times as far apart


def blend(templates: Templates, fits: Fits) -> tuple[np.ndarray, float]:
    """The cloud (2000, 3), and the mean distance in metres from one of the shapes to another."""
    counts = np.clip(np.ceil(fits.weights * _POOL), 1, CLOUD_POINTS).astype(int)
    counts[0] = CLOUD_POINTS
    shapes = list(zip(fits.chosen.tolist(), fits.warps, counts.tolist(), strict=True))
    pool = np.concatenate([warped(templates.surface(i, count), templates.sizes[i], warp) for i, warp, count in shapes])
    distances = np.abs([distances_to(templates.fields[i], templates.sizes[i], warp, pool) for i, warp, _ in shapes])
    doubt = fits.weights @ distances
    cloud = pool[even_subset(pool, CLOUD_POINTS, (1 + doubt / _DOUBT) ** -2)]
    return cloud, float(doubt @ np.repeat(fits.weights / counts, counts))
