"""Bubbles that ring as they are trapped."""

import math

import numpy as np

from ...kernels import fast_kernel, helper
from ...rig.streams import SAMPLE_RATE

LONGEST_RING = 4096  # samples
SMALLEST = 0.4e-3  # m; rings at 8 kHz
HINZE = 1e-3  # m; turbulence breaks up larger bubbles, which are therefore rarer

_FADED = 4.0  # nepers
_RISE = 0.05  # estimate: the share by which the pitch rises for each neper of decay, as the bubble surfaces


@helper
def minnaert_frequency(radius: float, density: float) -> float:
    """Hz, of a bubble of air at atmospheric pressure."""
    return math.sqrt(3 * 1.4 * 101_325 / density) / (2 * math.pi * radius)


@helper
def draw_radius(largest: float, fraction: float) -> float:
    """The radius below which lies `fraction` of the trapped air.

    The number of bubbles falls as radius^(-3/2) below the Hinze scale and radius^(-10/3) above it, as in
    breaking waves (Deane and Stokes). Drawing by volume keeps the few large, loud bubbles from being missed.
    """
    small = (1 - (SMALLEST / HINZE) ** 2.5) / 2.5
    below = fraction * (small + 1.5 * ((max(largest, HINZE) / HINZE) ** (2 / 3) - 1))
    if below < small:
        return HINZE * (1 - 2.5 * (small - below)) ** 0.4
    return HINZE * (1 + (below - small) / 1.5) ** 1.5


@fast_kernel
def add_bubble(
    forces: np.ndarray, patch: int, start: int, radius: float, density: float, viscosity: float, force: float
) -> None:
    """Add a rising, decaying note of amplitude `force` N to `forces` (samples, k)."""
    angle = 2 * math.pi * minnaert_frequency(radius, density) / SAMPLE_RATE
    # Radiation and heat conduction (van den Doel's fit), and viscosity.
    decay = (0.13 / radius + 0.0072 / radius**1.5 + 2 * viscosity / radius**2) / SAMPLE_RATE
    length = min(int(_FADED / decay), LONGEST_RING - 64, len(forces) - start)
    kept = math.exp(-decay)
    feedback = 2 * kept * math.cos(angle)
    chirp = (2 * kept * math.cos(angle * (1 + _RISE * decay * length)) - feedback) / length
    before, now = 0.0, force * math.sin(angle)
    for sample in range(start, start + length):
        forces[sample, patch] += now
        before, now = now, feedback * now - kept * kept * before
        feedback += chirp
