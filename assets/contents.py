"""What a container may hold, and the text that names it: `dice:3`, `water:200ml`, `mung-bean:50g`."""

import math
import re
from dataclasses import dataclass
from typing import ClassVar

from ..errors import InputError, unknown_name

MOST_DICE = 200
MOST_MASS = 20.0  # kg
MOST_VOLUME = 20e-3  # m3


@dataclass(frozen=True)
class Particle:
    """One die, grain or pill. The values below are typical sizes and our estimates, not measurements."""

    diameter: float  # m, of the sphere of equal volume
    density: float  # kg/m3
    youngs_modulus: float  # Pa, of its skin
    restitution: float
    friction: float  # on the wall and on its neighbours
    packing: float = 0.6  # the share of a heap that is solid

    @property
    def volume(self) -> float:
        return math.pi * self.diameter**3 / 6

    @property
    def mass(self) -> float:
        return self.density * self.volume


@dataclass(frozen=True)
class Fluid:
    density: float  # kg/m3
    viscosity: float  # m2/s, kinematic


# The 20 contents of "Open-Environment Robotic Acoustic Perception for Object Recognition" (the open-set study),
# each with its mass in kg and its bottle's volume in ml.
_STUDY = {
    "barley-rice": (Particle(3.8e-3, 1350, 1.0e9, 0.45, 0.45), 0.050, 200),
    "black-bean": (Particle(7.4e-3, 1200, 0.45e9, 0.55, 0.33), 0.050, 200),
    "black-rice": (Particle(2.9e-3, 1400, 1.1e9, 0.45, 0.44), 0.050, 200),
    "brown-rice": (Particle(3.1e-3, 1420, 1.4e9, 0.48, 0.42), 0.050, 200),
    "sorghum": (Particle(3.3e-3, 1330, 0.9e9, 0.55, 0.36), 0.050, 200),
    "grits": (Particle(1.3e-3, 1350, 1.0e9, 0.35, 0.60, 0.52), 0.050, 200),
    "mung-bean": (Particle(4.4e-3, 1330, 0.8e9, 0.60, 0.32), 0.050, 200),
    "peanut": (Particle(10.5e-3, 1030, 0.04e9, 0.40, 0.42), 0.050, 200),
    "red-bean": (Particle(5.8e-3, 1320, 0.7e9, 0.58, 0.31), 0.050, 200),
    "red-jujube": (Particle(22e-3, 750, 1.5e6, 0.25, 0.60, 0.52), 0.050, 200),
    "salt": (Particle(0.4e-3, 2160, 37e9, 0.40, 0.62, 0.56), 0.050, 100),
    "soy-powder": (Particle(0.1e-3, 1250, 0.05e9, 0.10, 0.95, 0.38), 0.050, 200),
    "soybean": (Particle(6.6e-3, 1230, 0.35e9, 0.60, 0.29), 0.050, 200),
    "sugar": (Particle(0.65e-3, 1590, 30e9, 0.40, 0.66, 0.54), 0.050, 100),
    "yellow-millet": (Particle(1.6e-3, 1380, 0.8e9, 0.50, 0.38), 0.050, 200),
    "acetaminophen-tablet": (Particle(9.5e-3, 1250, 3.0e9, 0.50, 0.45, 0.55), 0.010, 50),
    "bazaar-supernatant-pill": (Particle(4.8e-3, 1150, 1.5e9, 0.62, 0.25), 0.018, 100),
    "fruited-sterculia": (Particle(17e-3, 800, 0.1e9, 0.40, 0.55, 0.52), 0.020, 100),
    "green-tea": (Particle(3.0e-3, 700, 0.15e9, 0.20, 0.80, 0.35), 0.012, 100),
    "omeprazole-capsule": (Particle(9.0e-3, 650, 0.25e9, 0.35, 0.30, 0.55), 0.008, 50),
}
GRAINS = {name: particle for name, (particle, _, _) in _STUDY.items()}
STUDY_BOTTLES = {name: f"bottle-{millilitres}ml" for name, (_, _, millilitres) in _STUDY.items()}

# Acrylic gaming dice, by their edges: an 18 mm tetrahedron, a 16 mm cube, an icosahedron 20 mm between faces.
DICE = {
    edges: Particle(diameter, 1190, 3.3e9, 0.5, 0.3, 0.4)
    for edges, diameter in {6: 10.95e-3, 12: 19.85e-3, 30: 21.29e-3}.items()
}
LIQUIDS = {"water": Fluid(998, 1.0e-6), "milk": Fluid(1030, 2.0e-6), "oil": Fluid(915, 70e-6)}

_UNITS = {
    "kg": {"mg": 1e-6, "g": 1e-3, "gram": 1e-3, "kg": 1.0, "kilogram": 1.0, "lb": 0.45359237},
    "m3": {"ml": 1e-6, "cc": 1e-6, "cm3": 1e-6, "cl": 1e-5, "dl": 1e-4, "l": 1e-3, "m3": 1.0}
    | {"litre": 1e-3, "liter": 1e-3, "millilitre": 1e-6, "milliliter": 1e-6},
}
_DIE_SHAPES = {"d4": 6, "d6": 12, "d20": 30} | {f"{edges}-edge": edges for edges in DICE}
_OTHER_NAMES = {"die": "dice", "white-granulated-sugar": "sugar", "granulated-sugar": "sugar"}


@dataclass(frozen=True)
class Dice:
    """`count` equal dice with 6 edges (tetrahedra), 12 (cubes) or 30 (icosahedra)."""

    count: int
    edges: int = 12
    kind: ClassVar[str] = "dice"
    name: ClassVar[str] = "dice"

    def __post_init__(self) -> None:
        if self.edges not in DICE:
            raise unknown_name("number of edges", self.edges, map(str, DICE))
        if self.count not in range(MOST_DICE + 1):
            raise InputError(f"the number of dice must be whole and from 0 to {MOST_DICE}, not {self.count}")

    @property
    def particle(self) -> Particle:
        return DICE[self.edges]

    @property
    def mass(self) -> float:
        return self.count * self.particle.mass

    @property
    def volume(self) -> float:
        """The room that they take in a loose heap, m3."""
        return self.count * self.particle.volume / self.particle.packing

    def __str__(self) -> str:
        return f"dice:{self.count}" + ("" if self.edges == 12 else f":{self.edges}-edges")


@dataclass(frozen=True)
class Grains:
    """`mass` kg of one of the `GRAINS`."""

    name: str
    mass: float
    kind: ClassVar[str] = "grains"

    def __post_init__(self) -> None:
        if self.name not in GRAINS:
            raise unknown_name("grain", self.name, GRAINS)
        if not 0 <= self.mass <= MOST_MASS:
            raise InputError(f"the mass of {self.name} must be from 0 to {MOST_MASS:g} kg, not {self.mass:g} kg")
        if self.mass > 0 and self.count == 0:
            raise InputError(f"{self} is less than one piece, which weighs {self.particle.mass * 1e3:.2g} g")

    @property
    def particle(self) -> Particle:
        return GRAINS[self.name]

    @property
    def count(self) -> int:
        return round(self.mass / self.particle.mass)

    @property
    def volume(self) -> float:
        """The room that they take in a heap, m3."""
        return self.mass / (self.particle.density * self.particle.packing)

    def __str__(self) -> str:
        return f"{self.name}:{self.mass * 1e3:.9g}g"


@dataclass(frozen=True)
class Liquid:
    """`volume` m3 of one of the `LIQUIDS`."""

    name: str
    volume: float
    kind: ClassVar[str] = "liquid"

    def __post_init__(self) -> None:
        if self.name not in LIQUIDS:
            raise unknown_name("liquid", self.name, LIQUIDS)
        if not 0 <= self.volume <= MOST_VOLUME:
            raise InputError(
                f"the volume of {self.name} must be from 0 to {MOST_VOLUME * 1e3:g} l, not {self.volume * 1e3:g} l"
            )

    @property
    def fluid(self) -> Fluid:
        return LIQUIDS[self.name]

    @property
    def mass(self) -> float:
        return self.volume * self.fluid.density

    def __str__(self) -> str:
        return f"{self.name}:{self.volume * 1e6:.9g}ml"


Contents = Dice | Grains | Liquid

STUDY_CONTENTS = tuple(Grains(name, mass) for name, (_, mass, _) in _STUDY.items())


def parse_contents(text: str | Contents) -> Contents:
    """Read `dice:3`, `dice:3:30-edges`, `dice:3:d20`, `water:0.2 l`, `Mung beans: 50g` or `peanut:12` (pieces).

    A grain named alone comes in the amount of the open-set study. Parsed contents pass through.
    """
    if isinstance(text, Contents):
        return text
    if not isinstance(text, str):
        raise InputError(f"contents are text such as 'dice:3' or 'water:200ml', not {text!r}")
    typed_name, *details = (field.strip() for field in text.lower().split(":"))
    name = _known_name(typed_name)
    if name == "dice" and len(details) in (1, 2):
        return _parse_dice(*details)
    if name in GRAINS and not details:
        return Grains(name, _STUDY[name][1])
    if len(details) != 1:
        example = "3 or dice:3:30-edges" if name == "dice" else "200ml" if name in LIQUIDS else "50g"
        raise InputError(f"cannot read the contents {text!r}; give one amount, as in {name}:{example}")
    amount, unit = _parse_amount(details[0])
    if name in LIQUIDS:
        if not unit and amount:
            raise InputError(f"{text!r} has no unit; write it as in {name}:200ml")
        return Liquid(name, _rounded(amount / LIQUIDS[name].density if unit == "kg" else amount))
    particle = GRAINS[name]
    if not unit and amount % 1:
        raise InputError(f"{text!r} is neither a whole number of pieces nor has a unit, as in {name}:50g")
    mass_of_one = {"kg": 1.0, "m3": particle.density * particle.packing, "": particle.mass}[unit]
    return Grains(name, _rounded(amount * mass_of_one))


def _known_name(typed: str) -> str:
    name = re.sub(r"[\s_-]+", "-", typed)
    names = ["dice", *LIQUIDS, *GRAINS]
    for spelling in (name, name.removesuffix("s")):
        if (known := _OTHER_NAMES.get(spelling, spelling)) in names:
            return known
    raise unknown_name("contents", typed, names)


def _parse_dice(count: str, shape: str = "d6") -> Dice:
    if not re.fullmatch(r"[0-9]{1,9}", count):
        raise InputError(f"the number of dice must be whole and from 0 to {MOST_DICE}, not {count!r}")
    spelling = re.sub(r"[\s_-]*edges?$", "-edge", shape)
    if spelling not in _DIE_SHAPES:
        raise unknown_name("shape of dice", shape, ["6-edges (d4)", "12-edges (d6)", "30-edges (d20)"])
    return Dice(int(count), _DIE_SHAPES[spelling])


def _parse_amount(text: str) -> tuple[float, str]:
    """The amount in SI units, and that unit: "kg", "m3", or "" for a bare number."""
    if re.match(r"[1-9]\d{0,2},\d{3}(?!\d)", text):
        raise InputError(f"the comma in {text!r} could mark thousands or decimals; leave it out, or use a point")
    match = re.fullmatch(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*([a-z]+3?)?", text[:100])
    if not match:
        raise InputError(f"cannot read the amount {text!r}; write a number and a unit, as in 200ml or 50g")
    number, typed_unit = float(match[1].replace(",", ".")), match[2]
    if typed_unit is None:
        return number, ""
    for unit, scales in _UNITS.items():
        if scale := scales.get(typed_unit.removesuffix("s")):
            return number * scale, unit
    raise unknown_name("unit", typed_unit, ["mg", "g", "kg", "lb", "ml", "cl", "dl", "l"])


def _rounded(amount: float) -> float:
    """To the digits that `str` keeps, so that 0.2 l equals 200 ml."""
    return float(f"{amount:.9g}")
