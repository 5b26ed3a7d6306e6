"""An object to knock on: a shape with a material, size and support, and how each of its modes radiates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...assets.materials import Material, draw_material
from .draws import between, scatter
from .shapes import Shape

SPEED_IN_AIR = 343.0  # m/s
TOP_HZ = 20e3
_AIR_IMPEDANCE = 413.0  # Pa s/m
_MOST_TAIL = 160

# The forms in which each class is met: their share, greatest extent (m) and wall (m).
_FORMS = {
    "plastic": ((0.85, (0.06, 0.45), (5e-4, 4e-3)), (0.15, (0.06, 0.45), (3e-3, 0.015))),
    "glass": ((0.85, (0.06, 0.32), (1.3e-3, 7e-3)), (0.15, (0.15, 0.9), (3e-3, 0.01))),
    "wood": ((0.7, (0.07, 0.45), (4e-3, 0.025)), (0.3, (0.3, 1.4), (5e-3, 0.035))),
    "metal": ((0.8, (0.07, 0.55), (2e-4, 2.5e-3)), (0.2, (0.08, 0.7), (2e-3, 0.015))),
    "ceramic": ((0.92, (0.08, 0.36), (2.8e-3, 9e-3)), (0.08, (0.08, 0.5), (8e-3, 0.03))),
    "paper": ((1.0, (0.07, 0.5), (3e-4, 4e-3)),),
    "rubber": ((1.0, (0.05, 0.3), (3e-3, 0.03)),),
    "foam": ((1.0, (0.07, 0.4), (8e-3, 0.05)),),
    "fabric": ((1.0, (0.07, 0.4), (8e-3, 0.05)),),
}
# Loss factors of the material alone, after handbooks. The twin's own ranges include typical supports.
_BULK_LOSS = {
    "plastic": (0.012, 0.08),
    "glass": (4e-4, 2e-3),
    "wood": (0.007, 0.02),
    "metal": (5e-5, 1e-3),
    "ceramic": (5e-4, 4e-3),
}
_ACROSS_GRAIN_STIFFNESS, _ACROSS_GRAIN_LOSS = 1 / 8, 2.5  # as a share of those along it


@dataclass(frozen=True, eq=False)
class Body:
    material: Material
    size: float  # m
    frequencies_hz: np.ndarray  # (modes,)
    decay_rates: np.ndarray  # (modes,) 1/s
    motions: np.ndarray  # (points, modes) 1/sqrt(kg), along the normal
    recoils: np.ndarray  # (points,) 1/kg
    radiation: np.ndarray  # (modes,) m/sqrt(kg): how loud each is at unit modal velocity
    give: float  # m/N: the static compliance of the modes above hearing
    bulk: float  # m/kg: the root of the area, over the mass, which sets the click of its rigid motion


def draw_body(shapes: Sequence[Shape], label: str, rng: np.random.Generator) -> Body:
    """An object of a material class, on a random support, in one of the `shapes` that is about as slender."""
    forms = _FORMS[label]
    _, sizes, walls = forms[rng.choice(len(forms), p=[form[0] for form in forms])]
    size = between(rng, *sizes)
    return build_body(shapes, draw_material(label, rng), size, between(rng, *walls), _support(rng), rng)


def _support(rng: np.random.Generator) -> tuple[float, float]:
    """A decay rate (1/s) and a loss factor: hung or resting on a point, standing on a table, or gripped."""
    rates, losses = [((0.1, 2), (2e-5, 2e-4)), ((0.5, 15), (5e-5, 2e-3)), ((5, 80), (1e-3, 0.015))][
        rng.choice(3, p=[0.3, 0.5, 0.2])
    ]
    return between(rng, *rates), between(rng, *losses)


def build_body(
    shapes: Sequence[Shape],
    material: Material,
    size: float,
    wall: float,
    support: tuple[float, float],
    rng: np.random.Generator,
) -> Body:
    """`size` and `wall` are in metres, and `support` is the decay rate (1/s) and the loss factor that it adds."""
    misfits = np.abs(np.log(np.array([shape.wall for shape in shapes]) * size / wall))
    shape = shapes[int(np.argmin(misfits + 0.5 * rng.random(len(shapes))))]
    wall, area = shape.wall * size, shape.area * size**2
    mass, speed = material.density * wall * area / 2, np.sqrt(material.youngs_modulus / material.density)
    across = rng.uniform(0.1, 0.8) if material.label == "wood" else 0.0
    speed *= _ACROSS_GRAIN_STIFFNESS ** (across / 2)
    hertz, motions = _with_tail(shape, TOP_HZ * size / speed, rng)
    grain = np.clip(rng.normal(0, 0.2, len(hertz)), -across, 1 - across) * (across > 0)
    # No real object is as regular as its drawing: pairs of modes split, and beat.
    hertz = hertz * speed / size * scatter(rng, between(rng, 0.002, 0.04), len(hertz))
    hertz, motions = hertz * _ACROSS_GRAIN_STIFFNESS ** (grain / 2), motions / np.sqrt(mass)

    coincidence_hz = SPEED_IN_AIR**2 * np.sqrt(12) / (2 * np.pi * wall * speed)
    compact_hz = SPEED_IN_AIR / (2 * size)
    efficiency = (1 + (coincidence_hz / hertz) ** rng.uniform(1, 2) + (compact_hz / hertz) ** 4) ** -1
    radiation = np.sqrt(efficiency * scatter(rng, 0.7, len(hertz)) * np.mean(motions**2, axis=0) * area)
    if material.label in _BULK_LOSS and rng.random() < 0.6:
        loss = between(rng, *_BULK_LOSS[material.label]) * _ACROSS_GRAIN_LOSS ** (across + grain)
        rates = np.pi * hertz * loss * (hertz / 2e3) ** rng.uniform(-0.15, 0.3) + _AIR_IMPEDANCE * radiation**2 / 2
        # A support damps each mode by how much that mode moves where it is held.
        rates += (support[0] + np.pi * hertz * support[1]) * scatter(rng, 0.9, len(hertz))
    else:
        rates = material.decay_rates(hertz) * scatter(rng, 0.4, len(hertz))
        rates += 0.3 * (support[0] + np.pi * hertz * support[1])
    rates *= scatter(rng, 0.15, len(hertz))

    # Close by, a microphone also hears the air that only sloshes between a mode's lobes.
    radiation *= efficiency ** -rng.uniform(0, 0.3)
    heard = hertz < TOP_HZ
    give = float(np.sum(np.mean(motions[:, ~heard] ** 2, axis=0) / (2 * np.pi * hertz[~heard]) ** 2))
    modes = hertz[heard], rates[heard], motions[:, heard]
    return Body(material, size, *modes, shape.recoils / mass, radiation[heard], give, float(np.sqrt(area) / mass))


def _with_tail(shape: Shape, top: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The shape's frequencies and motions, then random modes up to `top` that are as dense as a plate's."""
    last, half = shape.frequencies[-1], len(shape.frequencies) // 2
    plate_spacing = 2 * shape.wall / (np.sqrt(3) * shape.area)
    spacing = min(plate_spacing, max(last - shape.frequencies[-half], 0.2 * last) / half)
    count = int(np.clip((top - last) / spacing, 0, _MOST_TAIL))
    if not count:
        return shape.frequencies, shape.motions
    # Where there would be too many, each stands for several.
    edges = np.geomspace(last, top, count + 1)
    strengths = np.sqrt(np.mean(shape.motions[:, half:] ** 2) * np.diff(edges) / spacing)
    motions = rng.standard_normal((len(shape.motions), count), np.float32) * strengths
    frequencies = edges[:-1] + np.diff(edges) * rng.random(count)
    return np.append(shape.frequencies, frequencies), np.hstack([shape.motions, motions])
