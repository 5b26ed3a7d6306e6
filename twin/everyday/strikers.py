"""What knocks, and the force with which it meets an object."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...assets.materials import draw_material
from ...kernels import fast_kernel
from ...rig.streams import SAMPLE_RATE
from ..contact import hertz_stiffness
from .bodies import Body, build_body
from .draws import between
from .shapes import Shape

_LONGEST = 1024  # samples of contact


class _Kind(NamedTuple):
    mass: tuple[float, float]  # kg, as felt at the tip
    modulus: tuple[float, float]  # Pa, of the tip
    radius: tuple[float, float]  # m, of the tip
    material: str | None  # of its body, if that rings


STRIKERS = {
    "knuckle": _Kind((0.02, 0.15), (1e7, 2e8), (4e-3, 9e-3), None),
    "fingernail": _Kind((0.002, 0.02), (2e8, 3e9), (1e-3, 5e-3), None),
    "pen": _Kind((0.002, 0.015), (8e8, 3e9), (1e-3, 5e-3), "plastic"),
    "stick": _Kind((0.003, 0.06), (5e8, 5e9), (2e-3, 0.012), "wood"),
    "spoon": _Kind((0.005, 0.04), (5e10, 2e11), (1e-3, 0.01), "metal"),
    "hammer": _Kind((0.03, 0.4), (2e10, 2e11), (2e-3, 0.02), "metal"),
    "plastic mallet": _Kind((0.02, 0.3), (3e8, 3e9), (2e-3, 0.015), "plastic"),
    "rubber mallet": _Kind((0.02, 0.3), (8e6, 2e8), (4e-3, 0.02), None),
}
# Never trained on: they test how a model carries over to other tools.
UNSEEN_STRIKERS = {
    "glass rod": _Kind((0.004, 0.03), (6e10, 7e10), (2e-3, 5e-3), "glass"),
    "pestle": _Kind((0.05, 0.25), (3e10, 7e10), (8e-3, 0.02), "ceramic"),
    "cork beater": _Kind((0.004, 0.02), (2e7, 1e8), (5e-3, 0.012), "wood"),
    "nylon-tipped rod": _Kind((0.1, 0.8), (1e9, 3e9), (2e-3, 6e-3), "metal"),
}


@dataclass(frozen=True, eq=False)
class Striker:
    mass: float  # kg
    stiffness: float  # N/m**1.5 of its tip on a rigid surface
    radius: float  # m
    body: Body | None


def draw_striker(shapes: Sequence[Shape], name: str, rng: np.random.Generator) -> Striker:
    kind = (STRIKERS | UNSEEN_STRIKERS)[name]
    radius, body = between(rng, *kind.radius), None
    if kind.material:
        grip = between(rng, 8, 150), between(rng, 1e-3, 0.03)
        size, wall = between(rng, 0.08, 0.3), between(rng, 1.5e-3, 0.01)
        body = build_body(shapes, draw_material(kind.material, rng), size, wall, grip, rng)
    return Striker(between(rng, *kind.mass), hertz_stiffness(radius, between(rng, *kind.modulus), 0.3), radius, body)


def contact_force(body: Body, point: int, striker: Striker, speed: float, *, held: float = 0.0) -> np.ndarray:
    """(n,) N at 44.1 kHz, as the striker meets a `point` at `speed` (m/s). `held` at 1 stops the body's recoil."""
    surface = hertz_stiffness(striker.radius, body.material.youngs_modulus, body.material.poisson_ratio)
    poles = np.exp((2j * np.pi * body.frequencies_hz - body.decay_rates) / SAMPLE_RATE)
    kicks = body.motions[point] ** 2 / (2 * np.pi * body.frequencies_hz * SAMPLE_RATE)
    recoil = 1 / striker.mass + (1 - held) * body.recoils[point]
    force = _collide(poles, kicks, recoil, body.give, 1 / (1 / surface + 1 / striker.stiffness), speed)
    force[-_LONGEST // 2 :] *= np.hanning(_LONGEST)[_LONGEST // 2 :]  # a push that outlasts this makes no sound
    return force[: np.flatnonzero(force)[-1] + 1]


@fast_kernel
def _collide(
    poles: np.ndarray, kicks: np.ndarray, recoil: float, give: float, stiffness: float, speed: float
) -> np.ndarray:
    """Hertz's law between a mass and the modes. It is partly implicit, so the hardest contact stays stable."""
    step = 1 / SAMPLE_RATE
    force, states = np.zeros(_LONGEST), np.zeros(len(poles), np.complex128)
    # The response at the Nyquist frequency, which is where an explicit step would grow without bound.
    yielding = give + recoil * step**2 / 4 + np.sum(kicks * np.imag(poles) / np.abs(1 + poles) ** 2)
    place = speed * step / 2
    for sample in range(_LONGEST):
        gap = place
        for mode in range(len(poles)):
            gap -= states[mode].imag
        if gap > 0:
            depth = min(gap, (gap / (yielding * stiffness)) ** (2 / 3))
            for _ in range(4):
                pushed = yielding * stiffness * np.sqrt(depth)
                depth -= (depth + pushed * depth - gap) / (1 + 1.5 * pushed)
            force[sample] = stiffness * depth**1.5
        for mode in range(len(poles)):
            states[mode] = (states[mode] + kicks[mode] * force[sample]) * poles[mode]
        speed -= recoil * force[sample] * step
        place += speed * step
    return force
