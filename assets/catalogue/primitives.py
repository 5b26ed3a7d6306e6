"""Geometric solids, in millimetres. A second material in a recipe is a cover."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .meshes import Shape, Warp, bezier, oval, polygon, regular_polygon
from .pieces import Piece, solid, wall
from .styles import Draw, Style

# A form is a shape and, for some, a warp of it.
Form = tuple[Shape, Warp | None]

_RECIPES = (
    {"pla": 7, "abs": 2, "beech": 3, "pine": 3, "oak": 3, "aluminium": 4, "steel": 2, "brass": 1}
    | {"soda-lime": 5, "stoneware": 3, "porcelain": 2, "cardboard": 6, "natural-rubber": 2, "silicone": 2}
    | {"polyurethane-foam": 2, "styrofoam": 1, "eva-foam": 1, "felt": 2}
    | {"pla polyurethane-foam": 3, "pla eva-foam": 3, "pla felt": 3, "pla cotton": 4}
    | {"pla natural-rubber": 3, "pla silicone": 3}
)
# Above these masses (kg), a thing of this class is made hollow.
_HEAVIEST_SOLID = {"metal": 0.4, "glass": 0.25, "ceramic": 0.2, "rubber": 0.5, "paper": 0.0}
_SHEETS = {"plastic": (0.8, 1.4), "metal": (0.5, 1.2), "paper": (0.5, 1.3)}
_COVERS = {"foam": (2.0, 6.0), "fabric": (0.8, 2.5), "rubber": (1.0, 3.0)}


def _body(draw: Draw, shape: Shape) -> Piece:
    material = draw.materials[0]
    block = solid("body", material, shape.rings())
    if material.label == "plastic":
        if draw(0, 1) < 0.4:
            # A print with infill, averaged: stiffness falls faster than mass.
            fill = round(draw(0.3, 0.5), 2)
            stiffness = material.youngs_modulus * fill * math.sqrt(fill)
            return replace(block, material=replace(material, density=material.density * fill, youngs_modulus=stiffness))
    else:
        volume = np.linalg.det(block.surface.vertices[block.surface.faces] / 1000).sum() / 6
        if volume * material.density <= _HEAVIEST_SOLID.get(material.label, math.inf):
            return block
    if material.label in _SHEETS:
        return wall("body", material, shape, draw(*_SHEETS[material.label]))
    radius = max(radius for radius, _ in shape.profile)
    return wall("body", material, shape, min(max(radius * draw(0.07, 0.1), 2.0), 4.5))


def _covered(draw: Draw, piece: Piece) -> Piece:
    """Cover the upper part, the lower part, one side, or all but the underside, which takes the mount."""
    level = piece.surface.vertices[:, 2].max() * draw(0.3, 0.5)
    facing = draw.choice((1, 0), (0, 1), (-1, 0))

    def where(corners: np.ndarray) -> np.ndarray:
        tops = corners[..., 2].max(axis=1)
        one_side = corners[..., :2].mean(axis=1) @ facing > 1e-3
        return (tops > 1e-3) & draw.choice(tops > 0, tops > level, corners[..., 2].min(axis=1) < level, one_side)

    cover = draw.materials[1]
    return piece.covered(cover, draw(*_COVERS[cover.label]), where)


def _style(name: str, form: Callable[[Draw], Form]) -> tuple[Style]:
    def make(draw: Draw) -> list[Piece]:
        shape, warp = form(draw)
        piece = _body(draw, shape)
        if warp:
            piece = piece.warped(warp)
        return [_covered(draw, piece) if len(draw.materials) > 1 else piece]

    return (Style(name, make, _RECIPES),)


def _column(radius: float, height: float) -> list[tuple[float, float]]:
    return [(0, 0), (radius, 0), (radius, height), (0, height)]


def _rectangle(depth: float) -> np.ndarray:
    return polygon([(1, -depth), (1, depth), (-1, depth), (-1, -depth)])


def _cube(draw: Draw) -> Form:
    half, slenderness = draw.radius(44, 96), draw.height(0.75, 2.4)
    if abs(slenderness - 1) < 0.06:
        return Shape(_column(half, 2 * half), _rectangle(1)), None
    return Shape(_column(half, 2 * half * slenderness), _rectangle(draw.choice(1, draw(0.7, 1)))), None


def _hollowed(draw: Draw, radius: float, height: float, section: np.ndarray) -> Form:
    """A column with a dish, a pocket, a waist, a trough on top or a scoop out of its side."""
    side, mouth = _column(radius, height)[:3], radius * draw(0.58, 0.7)
    depth = min(height * draw(0.35, 0.55), 1.6 * radius)
    hollow = draw.choice("dish", "pocket", "waist", "trough", "scoop")
    if hollow == "dish":
        floor = height - min(depth, 0.9 * mouth)
        dish = bezier((mouth, height), (0.8 * mouth, floor), (0, floor), count=6)
        return Shape(side + dish, section, mouth), None
    if hollow == "pocket":
        pocket = [(mouth, height), (mouth, height - depth), (0, height - depth)]
        return Shape(side + pocket, section, draw.choice(mouth, None)), None
    if hollow == "waist":
        pinch = (radius - min(radius * draw(0.6, 0.9), 0.6 * height), height / 2)
        waist = bezier((radius, 0.08 * height), pinch, (radius, 0.92 * height), count=9)
        return Shape([*side[:2], *waist, side[2], (0, height)], section), None

    sag = min(depth, radius * draw(0.45, 0.65))

    def press(vertices: np.ndarray) -> np.ndarray:
        x, y, z = vertices.T
        if hollow == "trough":
            return np.column_stack([x, y, z - sag * (1 - (x / radius) ** 2) * (z / height) ** 2])
        bite = np.maximum(1 - (y / (0.9 * radius)) ** 2, 0) * np.maximum(x / radius, 0) * np.sin(np.pi * z / height)
        return np.column_stack([x - sag * bite, y, z])

    return Shape(_column(radius, height), section), press


def _concave_cube(draw: Draw) -> Form:
    half = draw.radius(46, 96)
    return _hollowed(draw, half, 2 * half * draw.height(0.72, 2.0), _rectangle(1))


def _cylinder(draw: Draw) -> Form:
    return Shape(_column(draw.radius(40, 116), draw.height(40, 240))), None


def _concave_cylinder(draw: Draw) -> Form:
    return _hollowed(draw, draw.radius(48, 120), draw.height(45, 210), oval())


def _spire(radius: float, height: float, section: np.ndarray, top: float = 0.0) -> Form:
    tip = [(top * radius, height), (0, height)] if top else [(0, height)]
    return Shape([(0, 0), (radius, 0), *tip], section), None


def _cone(draw: Draw) -> Form:
    radius = draw.radius(52, 130)
    return _spire(radius, 2 * radius * draw.height(0.7, 2.1), oval(), draw.choice(0, 0, draw(0.12, 0.4)))


def _quadrangular_pyramid(draw: Draw) -> Form:
    half = draw.radius(46, 97)
    return _spire(half, 2 * half * draw.height(0.72, 2.2), _rectangle(draw.choice(1, 1, draw(0.75, 1))))


def _triangular_pyramid(draw: Draw) -> Form:
    reach = draw.radius(60, 136)
    return _spire(reach / 2, 2 * reach * draw.height(0.6, 1.8), regular_polygon(3))


def _prism(draw: Draw) -> Form:
    reach, height, sides = draw.radius(52, 124), draw.height(45, 210), draw.choice(3, 3, 3, 5, 6, 6, 8)
    apothem = reach * math.cos(math.pi / sides)
    shape = Shape(_column(apothem, height), regular_polygon(sides))
    if sides > 3 or math.hypot(height, math.sqrt(3) * reach) > 138 or draw(0, 1) < 0.3:
        return shape, None
    # Lying on a side, like a roof.
    return shape, lambda vertices: vertices[:, ::-1] * (1, 1, -1) + (-height / 2, 0, apothem)


CUBES = _style("block", _cube)
CONCAVE_CUBES = _style("hollowed block", _concave_cube)
CYLINDERS = _style("cylinder", _cylinder)
CONCAVE_CYLINDERS = _style("hollowed cylinder", _concave_cylinder)
CONES = _style("cone", _cone)
QUADRANGULAR_PYRAMIDS = _style("pyramid", _quadrangular_pyramid)
TRIANGULAR_PYRAMIDS = _style("pyramid", _triangular_pyramid)
PRISMS = _style("prism", _prism)
