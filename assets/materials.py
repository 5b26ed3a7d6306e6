"""Materials: nine classes, each a range of physical constants. docs/objects.md says where they come from."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError

MATERIAL_CLASSES = ("plastic", "glass", "wood", "metal", "ceramic", "paper", "rubber", "foam", "fabric")
CLASS_COLOURS = {
    "plastic": (240, 140, 50),
    "glass": (140, 210, 225),
    "wood": (170, 115, 65),
    "metal": (150, 158, 172),
    "ceramic": (245, 238, 222),
    "paper": (235, 205, 90),
    "rubber": (70, 70, 78),
    "foam": (130, 205, 120),
    "fabric": (190, 110, 195),
}


@dataclass(frozen=True)
class Material:
    """One isotropic material. `name` is its own ("steel") and `label` its class ("metal")."""

    name: str
    label: str
    density: float  # kg/m3
    youngs_modulus: float  # Pa
    poisson_ratio: float
    loss_factor: float  # the part of the damping that does not depend on frequency
    damping_alpha: float  # 1/s, Rayleigh mass term
    damping_beta: float  # s, Rayleigh stiffness term
    friction: float  # sliding, against the plastic fingertip
    roughness: float  # m, RMS height of the surface
    roughness_length: float  # m, correlation length of that height

    def decay_rates(self, frequencies_hz: np.ndarray) -> np.ndarray:
        """Amplitude decay rate in 1/s of modes at these frequencies."""
        omega = 2 * np.pi * frequencies_hz
        return (self.damping_alpha + self.loss_factor * omega + self.damping_beta * omega**2) / 2


_CLASS_CONSTANTS = (
    "loss_factor",
    "damping_alpha",
    "damping_beta",
    "friction",
    "roughness",
    "roughness_length",
)
# The lowest and highest of each of _CLASS_CONSTANTS. Damping is wide because recordings of one class differ
# tenfold, and a model trained on a narrow range would not carry over to real objects.
_CLASS_RANGES = {
    "plastic": ((5e-3, 0.035), (15, 350), (3e-8, 8e-7), (0.20, 0.40), (3e-7, 4e-6), (4e-5, 2e-4)),
    "glass": ((5e-4, 4e-3), (2, 100), (2e-8, 1.3e-7), (0.15, 0.35), (1e-8, 1e-7), (5e-5, 3e-4)),
    "wood": ((3e-3, 0.02), (40, 220), (3e-9, 4e-6), (0.30, 0.50), (3e-6, 2e-5), (1e-4, 6e-4)),
    "metal": ((1e-4, 9e-3), (1.5, 220), (3e-9, 6e-8), (0.15, 0.35), (1e-7, 2e-6), (2e-5, 1.5e-4)),
    "ceramic": ((1e-4, 7e-3), (0.2, 80), (2e-8, 1.3e-7), (0.20, 0.45), (1e-7, 5e-6), (5e-5, 3e-4)),
    "paper": ((8e-3, 0.05), (120, 700), (3e-8, 5e-7), (0.25, 0.45), (2e-6, 8e-6), (5e-5, 2e-4)),
    "rubber": ((0.05, 0.30), (50, 400), (1e-7, 2e-6), (0.70, 1.20), (1e-6, 1e-5), (5e-5, 3e-4)),
    "foam": ((0.04, 0.25), (100, 500), (1e-7, 2e-6), (0.50, 0.90), (2e-5, 1.5e-4), (2e-4, 1e-3)),
    "fabric": ((0.10, 0.50), (200, 800), (1e-7, 2e-6), (0.30, 0.60), (2e-5, 1e-4), (3e-4, 1.2e-3)),
}

# Density (kg/m3), Young's modulus (Pa) and Poisson's ratio. The first kind of a class stands for the class.
# Wood takes its modulus along the grain; corrugated board and fabrics are averaged over their thickness.
_KINDS = {
    "plastic": {
        "abs": (1040, 2.2e9, 0.38),
        "pla": (1240, 3.4e9, 0.36),
        "pet": (1390, 3.0e9, 0.38),
        "polypropylene": (900, 1.5e9, 0.40),
        "polyethylene": (950, 1.2e9, 0.42),
        "polystyrene": (1050, 3.3e9, 0.35),
        "polycarbonate": (1200, 2.4e9, 0.37),
        "pvc": (1400, 3.0e9, 0.38),
        "acrylic": (1190, 5.0e9, 0.37),
        "nylon": (1140, 2.8e9, 0.39),
    },
    "glass": {
        "soda-lime": (2500, 70e9, 0.22),
        "borosilicate": (2230, 64e9, 0.20),
        "crystal": (2950, 60e9, 0.23),
    },
    "wood": {
        "beech": (680, 11.9e9, 0.30),
        "oak": (720, 11.5e9, 0.30),
        "ash": (670, 12e9, 0.30),
        "pine": (480, 9.5e9, 0.30),
        "bamboo": (700, 15e9, 0.30),
        "plywood": (600, 5.4e9, 0.25),
    },
    "metal": {
        "steel": (7850, 200e9, 0.29),
        "stainless-steel": (7950, 193e9, 0.29),
        "aluminium": (2700, 70e9, 0.33),
        "brass": (8500, 95e9, 0.33),
        "copper": (8940, 117e9, 0.34),
        "cast-iron": (7200, 120e9, 0.26),
    },
    "ceramic": {
        "porcelain": (2450, 74e9, 0.19),
        "stoneware": (2300, 60e9, 0.20),
        "earthenware": (1950, 28e9, 0.20),
        "stone": (2680, 55e9, 0.25),
    },
    "paper": {
        "paperboard": (850, 2.5e9, 0.30),
        "cardboard": (680, 1.8e9, 0.30),
        "corrugated": (160, 3e8, 0.30),
    },
    "rubber": {
        "natural-rubber": (1150, 1e7, 0.48),
        "silicone": (1250, 4e6, 0.47),
        "neoprene": (1300, 8e6, 0.48),
        "hard-rubber": (1250, 6e7, 0.46),
    },
    "foam": {
        "polyurethane-foam": (33, 1.5e5, 0.30),
        "eva-foam": (90, 1.2e6, 0.25),
        "styrofoam": (25, 6e6, 0.10),
    },
    "fabric": {"cotton": (400, 2e6, 0.20), "felt": (170, 8e5, 0.10), "fleece": (70, 1e5, 0.10)},
}
_LABEL_OF_KIND = {kind: label for label, kinds in _KINDS.items() for kind in kinds}
MATERIAL_KINDS = tuple(_LABEL_OF_KIND)

_OTHER_SPELLINGS = {
    "aluminium": "aluminum alu al",
    "stainless-steel": "stainless inox",
    "steel": "iron tin tinplate mild-steel carbon-steel",
    "brass": "bronze",
    "pet": "pete petg polyester",
    "polypropylene": "pp",
    "polyethylene": "pe hdpe polythene",
    "polystyrene": "ps",
    "polycarbonate": "pc",
    "acrylic": "pmma plexiglass plexiglas perspex",
    "nylon": "polyamide",
    "soda-lime": "soda-lime-glass",
    "borosilicate": "borosilicate-glass pyrex",
    "crystal": "lead-glass",
    "wood": "wooden timber hardwood",
    "pine": "fir spruce softwood",
    "metal": "metallic",
    "porcelain": "china bone-china",
    "earthenware": "terracotta clay pottery",
    "stone": "rock granite marble",
    "cardboard": "card carton",
    "corrugated": "corrugated-cardboard corrugated-board",
    "natural-rubber": "latex",
    "silicone": "silicone-rubber",
    "polyurethane-foam": "sponge pu-foam soft-foam",
    "eva-foam": "eva",
    "styrofoam": "eps expanded-polystyrene polystyrene-foam",
    "fabric": "cloth textile",
    "felt": "wool",
    "fleece": "plush",
}

# The largest factor, either way, by which a constant differs between objects of one kind, and between
# episodes with one object. Poisson's ratio stays, so that solved modes can be rescaled exactly.
_KIND_SPREAD = {"density": 1.05, "youngs_modulus": 1.12}
_GROWN_OR_SOFT_SPREAD = {"density": 1.2, "youngs_modulus": 1.5}
_GROWN_OR_SOFT = ("wood", "paper", "rubber", "foam", "fabric")
_EPISODE_SPREAD = {
    "density": 1.01,
    "youngs_modulus": 1.03,
    "loss_factor": 1.2,
    "damping_alpha": 1.2,
    "damping_beta": 1.2,
    "friction": 1.15,
    "roughness": 1.1,
}


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


_NAMES = {_letters(name): name for name in MATERIAL_CLASSES + MATERIAL_KINDS} | {
    _letters(spelling): name for name, spellings in _OTHER_SPELLINGS.items() for spelling in spellings.split()
}


def _known_name(name: str) -> str:
    letters = _letters(str(name))
    known = _NAMES.get(letters) or _NAMES.get(letters.removesuffix("s"))
    if known is None:
        raise InputError(
            f"unknown material {name!r}; choose a class ({', '.join(MATERIAL_CLASSES)}) "
            f"or a kind ({', '.join(MATERIAL_KINDS)})"
        )
    return known


def _between(low: float, high: float, fraction: float) -> float:
    # Rounding hides the last bit of pow(), which differs between machines.
    return float(f"{low * (high / low) ** fraction:.5g}")


def _within_class(name: str, kind: str, fractions: list[float]) -> Material:
    label = _LABEL_OF_KIND[kind]
    density, youngs_modulus, poisson_ratio = _KINDS[label][kind]
    ranges = zip(_CLASS_CONSTANTS, _CLASS_RANGES[label], fractions, strict=True)
    constants = {field: _between(low, high, fraction) for field, (low, high), fraction in ranges}
    return Material(name, label, float(density), youngs_modulus, poisson_ratio, **constants)


def _spread(base: Material, factors: dict[str, float], rng: np.random.Generator) -> Material:
    changed = {
        field: getattr(base, field) * _between(1 / factor, factor, rng.random()) for field, factor in factors.items()
    }
    return replace(base, **changed)


def material(name: str) -> Material:
    """The typical material of a class ("metal") or a kind ("aluminium"), in any letter case."""
    name = _known_name(name)
    kind = next(iter(_KINDS[name])) if name in _KINDS else name
    return _within_class(name, kind, [0.5] * len(_CLASS_CONSTANTS))


def draw_material(label: str, rng: np.random.Generator) -> Material:
    """A random material from the whole range of a class ("metal"), or of one kind ("aluminium")."""
    kind = _known_name(label)
    if kind in _KINDS:
        kinds = list(_KINDS[kind])
        kind = kinds[math.floor(rng.random() * len(kinds))]
    fractions = rng.random(len(_CLASS_CONSTANTS))
    # The three damping terms rise and fall partly together: independent draws would average out, and
    # neither the most ringing nor the dullest objects would ever appear.
    fractions[:3] = 0.6 * rng.random() + 0.4 * fractions[:3]
    drawn = _within_class(kind, kind, fractions.tolist())
    return _spread(drawn, _GROWN_OR_SOFT_SPREAD if drawn.label in _GROWN_OR_SOFT else _KIND_SPREAD, rng)


def vary(material: Material, rng: np.random.Generator) -> Material:
    """The same material on another day: pitch moves by at most 2%, and damping by at most 20%."""
    return _spread(material, _EPISODE_SPREAD, rng)
