"""The force of one impact, and of more impacts than can be drawn one by one."""

import math

import numpy as np

from ...kernels import fast_kernel, helper
from ...rig.streams import SAMPLE_RATE
from .vectors import Vector, dot, plus, row

_LONGEST_TAIL = 1e-3  # s; by then the bending wave has come back from the wall's edges
_TAIL_END = 1e-2  # of the force that the tail starts from


def contact_modulus(youngs_modulus: float, other_youngs_modulus: float) -> float:
    """Hertz's effective modulus in Pa of two bodies with Poisson's ratios near 0.3."""
    return 1 / (0.91 / youngs_modulus + 0.91 / other_youngs_modulus)


@fast_kernel
def hertz_time(mass: float, radius: float, modulus: float, speed: float) -> float:
    """Seconds for which a body with this tip radius stays on a thick wall."""
    return 2.87 * (mass * mass / (radius * modulus * modulus * max(speed, 1e-3))) ** 0.2


@fast_kernel
def add_impact(forces: np.ndarray, patch: int, start: float, impulse: float, seconds: float, tail: float) -> None:
    """Add `impulse` N s to `forces` (samples, k), from the fractional sample `start`.

    The pulse is a parabola `seconds` long, averaged over each sample. A thin wall gives way, which draws it
    out with the time constant `tail`: the body's mass over the wall's point impedance.
    """
    per_sample = 1 / (seconds * SAMPLE_RATE)
    kept = math.exp(-1 / (min(tail, _LONGEST_TAIL) * SAMPLE_RATE + 1e-9))
    gain = impulse * SAMPLE_RATE * (1 - kept)
    sample, delivered, force = int(start), 0.0, 0.0
    while delivered < 1 and sample < len(forces):
        phase = (sample + 1 - start) * per_sample
        so_far = phase * phase * (3 - 2 * phase) if phase < 1 else 1.0
        force = kept * force + gain * (so_far - delivered)
        forces[sample, patch] += force
        sample, delivered = sample + 1, so_far
    left = kept
    while left > _TAIL_END and sample < len(forces):
        forces[sample, patch] += force * left
        sample, left = sample + 1, left * kept


@helper
def add_patter(
    forces: np.ndarray,
    patch: int,
    start: float,
    span: float,
    expected: float,
    most: int,
    impulse: float,
    seconds: float,
    tail: float,
    rng: np.random.Generator,
) -> None:
    """Add `expected` impacts, of RMS `impulse`, at random within `span` samples, drawing at most `most`.

    Past that number, fewer and stronger impacts of either sign keep the spectrum (Campbell's theorem) and
    leave out only the steady push.
    """
    crowded = expected > most
    for _ in range(most if crowded else int(expected + rng.random())):
        size = rng.standard_normal()
        size = size * math.sqrt(expected / most) if crowded else abs(size)
        lasting = seconds * (0.6 + 0.8 * rng.random())  # no two bodies meet alike
        add_impact(forces, patch, start + span * rng.random(), impulse * size, lasting, tail)


@helper
def nearest_patch(points: np.ndarray, directions: np.ndarray, point: Vector, outward: Vector) -> int:
    """The patch closest to `point`, where facing at right angles to `outward` counts as 4 cm further."""
    best, least = 0, 1e9
    for patch in range(len(points)):
        offset = plus(point, row(points, patch), -1.0)
        score = dot(offset, offset) - 0.04**2 * dot(outward, row(directions, patch))
        if score < least:
            best, least = patch, score
    return best
