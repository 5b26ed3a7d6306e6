"""The Hertz and Hunt-Crossley law between a fingertip and one kind of surface.

The force is `stiffness * depth**1.5 * (1 + damping * rate of depth)`.
"""

import math
from typing import NamedTuple

import numpy as np

from ..assets.materials import Material
from ..assets.objects import Cover

TYPICAL_FORCE = 15.0  # N; layers with other force laws are matched to Hertz's here
_HOLDING_FORCE = 5.0
_TYPICAL_SPEED = 0.2
_TIP_POISSON, _TIP_LOSS = 0.36, 0.12
_WALL_RADIUS = 0.035


class ContactLaw(NamedTuple):
    material: Material  # the one that is touched
    stiffness: float  # N / m**1.5
    damping: float  # s/m
    yielding: float  # m/N under a steady push, the wall's bending included
    roughness: float  # m, RMS of the height averaged over the patch of contact


def hertz_stiffness(radius: float, youngs_modulus: float, poisson_ratio: float) -> float:
    """Of a rigid sphere on an elastic half-space. For two elastic bodies, the reciprocals add."""
    return 4 / 3 * math.sqrt(radius) * youngs_modulus / (1 - poisson_ratio**2)


def contact_law(
    radius: float, tip_modulus: float, material: Material, wall: float | None, cover: Cover | None
) -> ContactLaw:
    """For a tip of `radius` on `material`, solid or a `wall` thick, under an optional `cover`."""
    softness = np.array(
        [
            1 / hertz_stiffness(radius, tip_modulus, _TIP_POISSON),
            1 / hertz_stiffness(radius, material.youngs_modulus, material.poisson_ratio),
        ]
    )
    depths = list((TYPICAL_FORCE * softness.sum()) ** (2 / 3) * softness / softness.sum())
    losses = [_TIP_LOSS, _loss(material)]
    touched = cover.material if cover else material
    if cover:
        deep = (TYPICAL_FORCE / hertz_stiffness(radius, touched.youngs_modulus, touched.poisson_ratio)) ** (2 / 3)
        thin = math.sqrt(TYPICAL_FORCE * cover.thickness / (math.pi * radius * touched.youngs_modulus))
        # A layer yields no more than a half-space, a bed of springs, or most of its own thickness.
        depths.append((deep**-2 + thin**-2 + (0.8 * cover.thickness) ** -2) ** -0.5)
        losses.append(_loss(touched))
    depth = float(sum(depths))
    restitution = math.exp(-math.pi / 2 * float(np.dot(depths, losses)) / depth)
    stiffness = TYPICAL_FORCE / depth**1.5
    held_depth = (_HOLDING_FORCE / stiffness) ** (2 / 3)
    # A point load on a cylindrical shell of a household radius.
    bending = _WALL_RADIUS**1.5 / (1.5 * material.youngs_modulus * wall**2.5) if wall else 0.0
    return ContactLaw(
        material=touched,
        stiffness=stiffness,
        damping=1.5 * (1 - restitution) / (restitution * _TYPICAL_SPEED),
        yielding=min(held_depth / _HOLDING_FORCE + bending, 1.2e-3),
        roughness=touched.roughness / math.hypot(1, math.sqrt(radius * held_depth) / touched.roughness_length),
    )


def in_series(stiffness: np.ndarray, compliance: np.ndarray) -> np.ndarray:
    """The Hertz stiffness that yields as much at a typical force as `stiffness` on a spring of `compliance`."""
    return TYPICAL_FORCE / ((TYPICAL_FORCE / stiffness) ** (2 / 3) + compliance * TYPICAL_FORCE) ** 1.5


def _loss(material: Material) -> float:
    return min(float(material.decay_rates(np.array(500.0))) / (math.pi * 500), 0.8)
