"""Random numbers addressed by position, so noise does not depend on how time is cut into segments."""

import numpy as np

from ..kernels import helper


@helper
def uniform_at(seed: int, stream: int, index: int) -> float:
    """A number in [0, 1), by the SplitMix64 finaliser."""
    bits = np.uint64(seed) + np.uint64(index * 64 + stream) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@helper
def noise_at(seed: int, stream: int, index: int) -> float:
    """A number of zero mean and unit variance."""
    return (uniform_at(seed, stream, index) - 0.5) * 12**0.5
