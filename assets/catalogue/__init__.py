"""The procedural catalogue: 70 objects in each of 15 categories, the same on every machine."""

import functools
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from ...errors import unknown_name
from ..materials import material
from ..objects import ObjectModel
from . import hammers, irregular, packaging, primitives, tableware
from .pieces import assemble
from .styles import Draw, Style

__all__ = ["CATEGORIES", "SPLITS", "Entry", "build", "entries", "names"]

_STYLES = {
    "bottle": packaging.BOTTLES,
    "can": packaging.CANS,
    "cup": tableware.CUPS,
    "hammer": hammers.HAMMERS,
    "mug": tableware.MUGS,
    "wine-glass": tableware.WINE_GLASSES,
    "cube": primitives.CUBES,
    "concave-cube": primitives.CONCAVE_CUBES,
    "cylinder": primitives.CYLINDERS,
    "concave-cylinder": primitives.CONCAVE_CYLINDERS,
    "cone": primitives.CONES,
    "quadrangular-pyramid": primitives.QUADRANGULAR_PYRAMIDS,
    "triangular-pyramid": primitives.TRIANGULAR_PYRAMIDS,
    "prism": primitives.PRISMS,
    "irregular": irregular.IRREGULAR,
}
CATEGORIES = tuple(_STYLES)
SPLITS = ("train", "validation", "test")
# Objects are dealt to the splits in order of style and material, so each split has its share of both.
_DEAL = ("train", "train", "validation", "train", "train", "test", "train")
_GOLDEN_RATIO = 1.618034


@dataclass(frozen=True)
class Entry:
    """What is known of an object without building it. `materials` are classes, the main one first."""

    name: str
    category: str
    materials: tuple[str, ...]
    split: str
    style: str


@dataclass(frozen=True)
class _Plan:
    entry: Entry
    style: Style
    kinds: list[str]
    cell: int


@functools.cache
def _label(kind: str) -> str:
    return material(kind).label


def _plan_category(category: str) -> Iterator[_Plan]:
    slots = []
    for style in _STYLES[category]:
        recipes = [recipe for recipe, count in style.recipes.items() for _ in range(count)]
        cells = sorted(range(len(recipes)), key=lambda cell: zlib.crc32(f"{cell} {category} {style.name}".encode()))
        for place, (recipe, cell) in enumerate(zip(recipes, cells, strict=True)):
            split = _DEAL[(len(slots) + CATEGORIES.index(category)) % len(_DEAL)]
            slots.append((place * _GOLDEN_RATIO % 1, style, recipe.split(), cell, split))
    # Steps of the golden ratio mix the styles and materials, so any run of numbers is a fair sample.
    for number, (_, style, kinds, cell, split) in enumerate(sorted(slots, key=lambda slot: slot[0])):
        labels = tuple(dict.fromkeys(map(_label, kinds)))
        yield _Plan(Entry(f"{category}-{number:03d}", category, labels, split, style.name), style, kinds, cell)


@functools.cache
def _plans() -> dict[str, _Plan]:
    return {plan.entry.name: plan for category in CATEGORIES for plan in _plan_category(category)}


def _chosen(what: str, name: str, choices: tuple[str, ...] | dict[str, _Plan]) -> str:
    """The choice that `name` spells, in any letter case and with spaces or underscores for hyphens."""
    spelled = re.sub(r"[\s_]+", "-", str(name).strip().lower())
    if spelled not in choices:
        raise unknown_name(what, name, choices)
    return spelled


def entries(split: str | None = None, category: str | None = None) -> list[Entry]:
    """The catalogue's entries in order, or only those of one split or category."""
    splits = SPLITS if split is None else [_chosen("split", split, SPLITS)]
    categories = CATEGORIES if category is None else [_chosen("category", category, CATEGORIES)]
    listed = (plan.entry for plan in _plans().values())
    return [item for item in listed if item.split in splits and item.category in categories]


def names(split: str | None = None, category: str | None = None) -> list[str]:
    """The objects' names in order, or only those of one split or category."""
    return [item.name for item in entries(split, category)]


def build(name: str) -> ObjectModel:
    """The geometry and materials of an object such as "mug-003"."""
    plan = _plans()[_chosen("object", name, _plans())]
    draw = Draw(plan.entry.name, plan.kinds, plan.cell, sum(plan.style.recipes.values()))
    return assemble(plan.entry.name, plan.entry.category, plan.style.make(draw))
