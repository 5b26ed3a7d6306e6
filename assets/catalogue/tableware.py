"""Cups, mugs and wine glasses, in millimetres."""

from dataclasses import replace

from ..materials import Material
from .meshes import Shape, bezier, oval, regular_polygon
from .packaging import Profile, base
from .pieces import Piece, handle, lid, solid, vessel
from .styles import Draw, Style

_WALLS = {
    "ceramic": (3.2, 5.2),
    "glass": (2.2, 3.6),
    "wood": (4.5, 6.5),
    "plastic": (1.7, 2.6),
    "rubber": (2.5, 4.0),
    "metal": (0.5, 0.9),
    "foam": (1.8, 2.6),
    "paper": (0.3, 0.45),
}


def wall_thickness(draw: Draw) -> float:
    """A usual wall for tableware of the body's material."""
    return draw(*_WALLS[draw.materials[0].label])


def _sleeved(draw: Draw, body: Piece, height: float) -> Piece:
    """The body, in a sleeve if the recipe has a second material."""
    if len(draw.materials) == 1:
        return body
    return body.sleeved(draw.materials[1], draw(1.5, 3), height * draw(0.25, 0.35), height * draw(0.6, 0.7))


def _disposable(draw: Draw, radius: float, height: float) -> tuple[Shape, float]:
    foot, label = radius * draw(0.62, 0.74), draw.materials[0].label
    if label == "foam":
        return Shape([(0, 0), (foot, 0), (radius - 2, height - 11), (radius, height - 8), (radius, height)]), draw(
            *_WALLS[label]
        )
    profile = [
        (0, 4),
        (foot - 3, 4),
        (foot - 2, 0),
        (foot, 0),
        (radius - 2, height - 4),
        (radius, height - 2.5),
    ]
    return Shape([*profile, (radius, height)]), draw(*_WALLS["paper"])


def _disposable_cup(draw: Draw) -> list[Piece]:
    return [vessel(draw.materials[0], *_disposable(draw, draw.radius(66, 96), draw.height(70, 145)))]


def _takeaway_cup(draw: Draw) -> list[Piece]:
    shape, thickness = _disposable(draw, draw.radius(78, 92), draw.height(90, 140))
    return [vessel(draw.materials[0], shape, thickness), lid(draw.materials[1], shape, 0.4, 3, 9)]


def _tumbler(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(56, 90), draw.height(66, 150)
    foot, floor = radius * draw(0.72, 0.97), draw(4, 13)
    section = draw.choice(oval(), oval(), regular_polygon(8))
    side = [(foot + (radius - foot) * (floor + 7) / height, floor + 7), (radius, height)]
    inside = Shape([(0, floor), (foot - 6, floor), *side], section)
    outside = Shape([(0, 0), (foot - 1, 0), (foot, 1.5), side[1]], section)
    return [vessel(draw.materials[0], inside, wall_thickness(draw), outside)]


def _beaker(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(62, 92), draw.height(72, 140)
    foot = radius * draw(0.68, 0.9)
    side = bezier((foot, 9), (foot + (radius - foot) * draw(0, 1.3), height / 2), (radius, height), count=7)
    body = vessel(draw.materials[0], Shape(base(foot, 9) + side[1:]), wall_thickness(draw))
    return [_sleeved(draw, body, height)]


def footed_bowl(material: Material, radius: float, height: float, foot: float, thickness: float) -> tuple[Piece, Shape]:
    """A round-bottomed vessel on a short foot, and the shape of its side."""
    side = bezier((foot, 4), (0.95 * radius, 0.2 * height), (radius, height), count=9)
    shape = Shape([(0, 4), *side])
    return vessel(material, shape, thickness, Shape([(0, 0), (foot, 0), *side])), shape


def _tea_bowl(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(62, 100), draw.height(45, 80)
    return [footed_bowl(draw.materials[0], radius, height, radius * draw(0.42, 0.55), 0.8 * wall_thickness(draw))[0]]


def _handle(draw: Draw, shape: Shape, thickness: float, lowest: float = 0.2) -> Piece:
    material, height = draw.materials[0], shape.profile[-1][1]
    span = (height * draw(lowest, lowest + 0.08), height * draw(0.8, 0.85))
    reach = min(draw(0.5, 0.62) * (span[1] - span[0]), draw(28, 34))
    bar = 1.0 if material.label == "metal" else min(draw(3.2, 4.6), 0.06 * height)
    return handle(material, shape, thickness, span, reach, draw(0, 1), (bar, draw(5, 7.5)))


def _mug(draw: Draw, profile: Profile) -> list[Piece]:
    shape, thickness = Shape(profile), wall_thickness(draw)
    body = vessel(draw.materials[0], shape, thickness)
    return [_sleeved(draw, body, profile[-1][1]), _handle(draw, shape, thickness)]


def _straight_mug(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(66, 96), draw.height(72, 122)
    return _mug(draw, [*base(radius, draw(9, 12)), (radius, height)])


def _latte_mug(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(74, 98), draw.height(88, 148)
    return _mug(draw, [*base(radius * draw(0.62, 0.78), 9), (radius, height)])


def _barrel_mug(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(72, 96), draw.height(72, 112)
    foot, belly = radius * draw(0.72, 0.8), (1.17 * radius, height * draw(0.3, 0.5))
    return _mug(draw, [(0, 0), *bezier((foot, 0), belly, (radius * draw(0.8, 0.88), height), count=10)])


def _tankard(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(76, 100), draw.height(115, 165)
    side = bezier((radius, 9), (radius * draw(0.72, 0.85), 0.55 * height), (radius * draw(0.82, 0.92), height), count=8)
    return _mug(draw, base(radius, 9) + side[1:])


def _teacup(draw: Draw) -> list[Piece]:
    radius, height, thickness = draw.radius(66, 102), draw.height(54, 78), draw(2.2, 3.2)
    body, shape = footed_bowl(draw.materials[0], radius, height, radius * draw(0.45, 0.55), thickness)
    return [body, _handle(draw, shape, thickness, 0.32)]


def _travel_mug(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(74, 90), draw.height(115, 175)
    shape = Shape([*base(radius * draw(0.76, 0.85), 6), (radius, 0.6 * height), (radius, height)])
    steel, plastic = draw.materials
    grip = handle(plastic, shape, 0.7, (0.35 * height, 0.85 * height), draw(28, 33), 0.3, (4, 8))
    return [vessel(steel, shape, 0.7), grip, lid(plastic, shape, 1.3, 8, 7)]


def _stemware(draw: Draw, bowl: Profile, foot: float, stem: float, thickness: float) -> list[Piece]:
    """A bowl, whose profile starts on the axis, on a stem and a foot of these radii."""
    material, floor = draw.materials[0], bowl[0][1]
    stand = [(0, 0), (foot, 0), *bezier((foot, 2.2), (stem, 3.5), (stem, min(16, 0.45 * floor)))]
    stand.append((stem, floor - 0.25 * min(floor, 30)))
    if thickness >= 1.5 and len(draw.materials) == 1:
        return [vessel(material, Shape(bowl), thickness, Shape(stand + bowl[1:]))]
    # The stem widens into a seat that ends halfway through the bowl's wall.
    seat = [(bowl[1][0], bowl[1][1] + thickness / 2), (0, floor + thickness / 2)]
    body = replace(vessel(material, Shape(bowl), thickness), name="bowl")
    return [body, solid("stem", draw.materials[-1], Shape(stand + seat).rings())]


def _bowl(radius: float, floor: float, height: float, widest: float, rim: float) -> Profile:
    """A bowl that is widest at that fraction of its depth, and narrows to `rim` times as wide."""
    belly = floor + widest * (height - floor)
    lower = bezier((7, floor + 1), (radius, floor + 0.25 * (belly - floor)), (radius, belly), count=7)
    upper = bezier((radius, belly), (radius, (2 * belly + height) / 3), (rim * radius, height))
    return [(0, floor), *lower, *upper[1:]]


def _fine_wall(draw: Draw) -> float:
    return draw(0.6, 0.9) if draw.materials[0].label == "metal" else draw(1.0, 1.4)


def _wine_glass(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(72, 110), draw.height(160, 245)
    bowl = _bowl(radius, height * draw(0.42, 0.5), height, draw(0.32, 0.45), draw(0.68, 0.86))
    return _stemware(draw, bowl, min(radius * draw(0.85, 0.98), 44), draw(3.2, 4.2), _fine_wall(draw))


def _flute(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(46, 60), draw.height(180, 250)
    bowl = _bowl(radius, height * draw(0.36, 0.45), height, draw(0.5, 0.7), draw(0.82, 0.98))
    return _stemware(draw, bowl, 1.25 * radius, draw(3.2, 4), _fine_wall(draw))


def _goblet(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(66, 96), draw.height(120, 185)
    bowl = _bowl(radius, height * draw(0.36, 0.46), height, draw(0.5, 0.65), draw(0.95, 1.08))
    return _stemware(draw, bowl, radius * draw(0.8, 0.92), draw(5, 6.5), wall_thickness(draw))


def _snifter(draw: Draw) -> list[Piece]:
    radius = draw.radius(76, 108)
    height = radius * draw.height(2.4, 3.2)
    bowl = _bowl(radius, height * draw(0.24, 0.3), height, draw(0.36, 0.42), draw(0.58, 0.68))
    return _stemware(draw, bowl, 0.75 * radius, draw(4, 5), draw(1.6, 2.2))


def _cocktail_glass(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(88, 118), draw.height(125, 180)
    floor = height - radius * draw(0.85, 1.15)
    coupe = _bowl(radius, floor, height, 0.8, 1.0)
    bowl = draw.choice(coupe, [(0, floor), (6, floor + 2), (radius, height)])
    return _stemware(draw, bowl, draw(34, 40), draw(3.4, 4.2), draw(1.6, 2.1))


CUPS = (
    Style("disposable cup", _disposable_cup, {"paperboard": 9, "polypropylene": 3, "pet": 2, "styrofoam": 6}),
    Style("takeaway cup", _takeaway_cup, {"paperboard polystyrene": 4}),
    Style("tumbler", _tumbler, {"soda-lime": 10, "crystal": 3, "acrylic": 3}),
    Style(
        "beaker",
        _beaker,
        {"stainless-steel": 4, "polypropylene": 3, "bamboo": 3, "stoneware": 3, "silicone": 3}
        | {"borosilicate silicone": 2, "porcelain felt": 2},
    ),
    Style("tea bowl", _tea_bowl, {"porcelain": 5, "earthenware": 2, "beech": 3}),
)

MUGS = (
    Style("teacup", _teacup, {"porcelain": 9, "borosilicate": 2}),
    Style("latte mug", _latte_mug, {"porcelain": 5, "soda-lime": 3, "abs": 2, "stoneware felt": 2}),
    Style("barrel mug", _barrel_mug, {"stoneware": 5, "earthenware": 3, "copper": 2, "beech": 2}),
    Style(
        "straight mug",
        _straight_mug,
        {"stoneware": 8, "porcelain": 3, "steel": 4, "borosilicate": 2, "polypropylene": 3},
    ),
    Style("tankard", _tankard, {"stoneware": 2, "soda-lime": 3, "oak": 2, "stainless-steel": 2}),
    Style("travel mug", _travel_mug, {"stainless-steel polypropylene": 6}),
)

WINE_GLASSES = (
    Style(
        "wine glass",
        _wine_glass,
        {
            "soda-lime": 11,
            "crystal": 7,
            "polycarbonate": 3,
            "stainless-steel": 2,
            "crystal stainless-steel": 2,
        },
    ),
    Style("flute", _flute, {"soda-lime": 5, "crystal": 4, "polystyrene": 3}),
    Style("goblet", _goblet, {"soda-lime": 5, "stoneware": 4, "oak": 3, "brass": 2, "acrylic": 2}),
    Style("snifter", _snifter, {"soda-lime": 5, "crystal": 3}),
    Style("cocktail glass", _cocktail_glass, {"soda-lime": 7, "acrylic": 2}),
)
