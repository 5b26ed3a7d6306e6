"""Random numbers on the scales that acoustics uses."""

import numpy as np


def between(rng: np.random.Generator, low: float, high: float) -> float:
    """Evenly likely on a logarithmic scale."""
    return low * (high / low) ** rng.random()


def decibels(rng: np.random.Generator, low: float, high: float) -> float:
    """An amplitude ratio from `low` to `high` dB."""
    return 10 ** (rng.uniform(low, high) / 20)


def scatter(rng: np.random.Generator, deviation: float, count: int) -> np.ndarray:
    """(count,) factors about 1, whose natural logarithm has this `deviation`."""
    return np.exp(deviation * rng.standard_normal(count))
