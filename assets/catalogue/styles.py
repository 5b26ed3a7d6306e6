"""A style is one design, such as a wine bottle, and the materials that it comes in."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..materials import draw_material
from .pieces import Piece

Option = TypeVar("Option")

_JITTER = 0.01


class Draw:
    """The choices that make one object of a style.

    The style's objects each take their own cell of a grid of widths and heights, so no two are near-variants.
    """

    def __init__(self, name: str, kinds: Sequence[str], cell: int, cell_count: int) -> None:
        self._rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.materials = [draw_material(kind, self._rng) for kind in kinds]
        widths = max(math.isqrt(cell_count), 2)
        heights = max(math.ceil(cell_count / widths), 2)
        self._width_step = cell % widths / (widths - 1)
        self._height_step = cell // widths / (heights - 1)

    def __call__(self, low: float, high: float) -> float:
        """Any value between the two."""
        return low + (high - low) * self._rng.random()

    def choice(self, *options: Option) -> Option:
        return options[math.floor(self(0, len(options)))]

    def radius(self, narrowest: float, widest: float) -> float:
        """Half of this object's width, which lies between two widths."""
        return self._on_grid(narrowest, widest, self._width_step) / 2

    def height(self, lowest: float, highest: float) -> float:
        """This object's height, or its ratio of height to width, between the two."""
        return self._on_grid(lowest, highest, self._height_step)

    def _on_grid(self, low: float, high: float, step: float) -> float:
        return low * (high / low) ** step * self(1 - _JITTER, 1 + _JITTER)


@dataclass(frozen=True, eq=False)
class Style:
    """`recipes` counts the objects of each list of kinds, body first, such as "pet polypropylene"."""

    name: str
    make: Callable[[Draw], list[Piece]]
    recipes: dict[str, int]
