"""Bottles and cans, in millimetres. A second material in a recipe is the lid, and a third a sleeve."""

from .meshes import Shape, bezier, oval
from .pieces import Piece, lid, vessel
from .styles import Draw, Style

Profile = list[tuple[float, float]]

_LID_THICKNESS = {"plastic": 1.0, "metal": 0.25}


def base(radius: float, heel: float, dome: float = 0.0) -> Profile:
    """An underside from the axis to (`radius`, `heel`), with a rounded heel and a floor raised by `dome`."""
    foot = radius - heel
    floor = [(0, dome), (0.45 * foot, 0.8 * dome), (0.85 * foot, 0)] if dome else [(0, 0)]
    return [*floor, *bezier((foot, 0), (radius, 0), (radius, heel), count=4)]


def shoulder(radius: float, low: float, neck: float, high: float, fullness: float) -> Profile:
    """From the body to the neck: sloping with a `fullness` of 0.3, square with 0.9."""
    bend = low + fullness * (high - low)
    return bezier((radius, low), (radius, bend), (neck, low + 0.6 * (high - low)), (neck, high), count=7)


def _ribs(radius: float, low: float, high: float, count: int, depth: float) -> Profile:
    return [(radius - depth * (i % 2), low + (high - low) * i / (2 * count)) for i in range(2 * count + 1)]


def _lidded(draw: Draw, shape: Shape, thickness: float, skirt: float, rise: float = 0.0) -> list[Piece]:
    body, *tops = draw.materials[:2]
    lids = [lid(top, shape, _LID_THICKNESS[top.label], skirt, rise) for top in tops]
    return [vessel(body, shape, thickness), *lids]


def _water_bottle(draw: Draw) -> list[Piece]:
    radius, height, neck = draw.radius(56, 88), draw.height(165, 290), draw(12.5, 14.5)
    top = height * draw(0.6, 0.7)
    profile = [
        *base(radius, 9, draw(3, 6)),
        *_ribs(radius, 0.15 * height, 0.9 * top, draw.choice(2, 3, 4), draw(1.5, 3)),
        *shoulder(radius, top, neck, height - 19, draw(0.5, 0.9))[:-1],
        (neck, height - 19),
        (neck + 2, height - 14),
        (neck + 2, height),
    ]
    return _lidded(draw, Shape(profile, oval(1, draw.choice(2, 2, 3.5)), neck + 2), draw(0.2, 0.35), 13)


def _soda_bottle(draw: Draw) -> list[Piece]:
    radius, height, neck = draw.radius(60, 92), draw.height(185, 290), draw(12.5, 14)
    waist = radius * draw(0.6, 0.8)
    profile = [
        *base(radius, 12, 5),
        *bezier((radius, 0.1 * height), (waist, 0.24 * height), (radius, 0.4 * height)),
        *shoulder(radius, 0.62 * height, neck, height - 18, draw(0.35, 0.6)),
        (neck + 1.5, height - 14),
        (neck + 1.5, height),
    ]
    return _lidded(draw, Shape(profile), draw(0.3, 0.45), 13)


def _long_neck(draw: Draw, radius: float, height: float, body: float, dome: float) -> list[Piece]:
    neck, thickness = draw(12.5, 14.5), draw(2.6, 3.8)
    top = height * body
    profile = [
        *base(radius, 8, dome),
        *shoulder(radius, top, neck + 2, top + height * draw(0.14, 0.22), draw(0.35, 0.75)),
        (neck, height - 15),
        (neck + 1.2, height - 11),
        (neck + 1.2, height),
    ]
    return _lidded(draw, Shape(profile), thickness, 9)


def _wine_bottle(draw: Draw) -> list[Piece]:
    return _long_neck(draw, draw.radius(62, 84), draw.height(235, 295), draw(0.52, 0.62), draw(8, 16))


def _beer_bottle(draw: Draw) -> list[Piece]:
    return _long_neck(draw, draw.radius(53, 70), draw.height(170, 220), draw(0.45, 0.58), 3)


def _squeeze_bottle(draw: Draw) -> list[Piece]:
    radius, height, neck = draw.radius(62, 96), draw.height(130, 220), draw(12, 15)
    foot = radius * draw(0.8, 0.98)
    profile = [
        *base(foot, 6),
        *shoulder(radius, height * draw(0.45, 0.7), neck, height - 26, draw(0.6, 0.9)),
        (neck, height - 14),
    ]
    return _lidded(draw, Shape(profile, oval(draw(0.55, 0.72), draw(2, 3)), neck), draw(0.6, 1.0), 11, 14)


def _flask(draw: Draw) -> list[Piece]:
    radius, height, neck = draw.radius(62, 88), draw.height(160, 255), draw(17, 23)
    profile = [
        *base(radius, 7),
        *shoulder(radius, height - draw(50, 70), neck, height - 20, 0.8),
        (neck, height - 10),
    ]
    thickness = draw(0.5, 0.8) if draw.materials[0].label == "metal" else draw(1.1, 1.4)
    body, cap = _lidded(draw, Shape(profile), thickness, 9, 10)
    if len(draw.materials) > 2:
        body = body.sleeved(draw.materials[2], draw(1.5, 3), draw.choice(-1, 0.2 * height), 0.6 * height)
    return [body, cap]


def _jar(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(52, 92), draw.height(72, 145)
    mouth = radius * draw(0.72, 0.86)
    profile = [
        *base(radius, 8),
        *bezier((radius, height - 28), (radius, height - 19), (mouth, height - 14), count=4),
    ]
    thickness = draw(0.7, 1.2) if draw.materials[0].label == "plastic" else draw(2.8, 4)
    return _lidded(draw, Shape([*profile, (mouth, height)], oval(1, draw.choice(2, 2, 3.5)), mouth), thickness, 11)


def _carton(draw: Draw) -> list[Piece]:
    radius, height, neck = draw.radius(56, 76), draw.height(125, 225), draw(12, 15)
    profile = [(0, 0), (radius, 0), (radius, height - draw(32, 46)), (neck, height - 13), (neck, height)]
    return _lidded(draw, Shape(profile, oval(draw(0.85, 1), 12), neck), draw(0.45, 0.6), 12)


def _drink_can(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(53, 74), draw.height(88, 175)
    rim = radius - draw(3, 6)
    underside = [(0, 9), (0.4 * radius, 7), (0.68 * radius, 0), (0.76 * radius, 0), (radius, 8)]
    top = [
        (radius, height - 15),
        (rim, height - 4),
        (rim, height),
        (rim - 1.5, height),
        (rim - 2.5, height - 4),
    ]
    return [vessel(draw.materials[0], Shape([*underside, *top, (0, height - 4)]), draw(0.1, 0.14))]


def _tin(draw: Draw, radius: float, height: float, side: Profile, depth: float = 1.0) -> list[Piece]:
    """A tin with a seam at each end. Some have been opened."""
    seam = radius + 1
    profile = [(0, 2.5), (radius - 2, 2.5), (radius - 1, 0), (seam, 0), (radius, 4), *side]
    profile += [(radius, height - 4), (seam, height)]
    if draw(0, 1) < 0.6:
        profile += [(radius - 1, height), (radius - 2, height - 3), (0, height - 3)]
    section = oval() if depth == 1 else oval(depth, 5)
    return [vessel(draw.materials[0], Shape(profile, section), draw(0.17, 0.26))]


def _food_tin(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(56, 104), draw.height(70, 150)
    return _tin(draw, radius, height, _ribs(radius, 0.25 * height, 0.75 * height, draw.choice(3, 4, 5), 1))


def _flat_tin(draw: Draw) -> list[Piece]:
    return _tin(draw, draw.radius(66, 105), draw.height(33, 56), [])


def _meat_tin(draw: Draw) -> list[Piece]:
    return _tin(draw, draw.radius(80, 108), draw.height(48, 92), [], draw(0.52, 0.7))


def _canister(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(66, 104), draw.height(90, 240)
    paper = draw.materials[0].label == "paper"
    section = oval(1, 2 if paper else draw.choice(2, 5))
    shape = Shape([(0, 0), (radius, 0), (radius, height)], section)
    return _lidded(draw, shape, draw(0.7, 1.2) if paper else draw(0.22, 0.35), draw(8, 16))


def _aerosol(draw: Draw) -> list[Piece]:
    radius, height, cap = draw.radius(45, 66), draw.height(105, 200), draw(30, 42)
    side = [(0, 7), (0.5 * radius, 5), (radius - 2, 0), (radius, 0), (radius, height - 9)]
    side += [(radius - 2, height - 6), (radius - 2, height)]
    dome = [(0.7 * radius, height + 9), (12, height + 14), (0, height + 14)]
    body, top = draw.materials
    return [vessel(body, Shape(side + dome), draw(0.25, 0.4)), lid(top, Shape(side), 1.0, 6, cap)]


BOTTLES = (
    Style("water bottle", _water_bottle, {"pet polypropylene": 9, "pet": 3}),
    Style("soda bottle", _soda_bottle, {"pet polypropylene": 4, "pet": 2}),
    Style("wine bottle", _wine_bottle, {"soda-lime": 6, "soda-lime aluminium": 2, "stoneware": 1}),
    Style("beer bottle", _beer_bottle, {"soda-lime": 4, "soda-lime steel": 2}),
    Style("squeeze bottle", _squeeze_bottle, {"polyethylene polypropylene": 9}),
    Style(
        "flask",
        _flask,
        {
            "stainless-steel stainless-steel": 2,
            "aluminium polypropylene": 2,
            "polycarbonate polypropylene": 2,
        }
        | {"stainless-steel polypropylene silicone": 2, "aluminium polypropylene felt": 2},
    ),
    Style("jar", _jar, {"soda-lime steel": 4, "soda-lime": 2, "pet polypropylene": 4, "stoneware": 2}),
    Style("carton", _carton, {"paperboard polyethylene": 6}),
)

CANS = (
    Style("drink can", _drink_can, {"aluminium": 14, "steel": 2}),
    Style("food tin", _food_tin, {"steel": 16}),
    Style("flat tin", _flat_tin, {"steel": 6, "aluminium": 3}),
    Style("meat tin", _meat_tin, {"steel": 4, "aluminium": 4}),
    Style("canister", _canister, {"cardboard polyethylene": 6, "cardboard": 3, "steel steel": 6}),
    Style("aerosol", _aerosol, {"steel polypropylene": 3, "aluminium polypropylene": 3}),
)
