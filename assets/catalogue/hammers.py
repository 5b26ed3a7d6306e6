"""Hammers, in millimetres, standing on the handle's end. A recipe is the head, the handle and any grip."""

import numpy as np

from .meshes import Shape, capped, oval, tube
from .pieces import Piece, solid
from .styles import Draw, Style


def _hammer(draw: Draw, reach: float, half: float, stations: list[tuple[float, ...]], squareness: float) -> list[Piece]:
    """A head `reach` to each side and `half` to its top.

    A station is a place along the head in units of `reach`, then its rise, half height and half width in
    units of `half`.
    """
    head, shaft, *grip = draw.materials
    eye = draw.height(195, 292) - half
    table = np.array(stations) * (reach, half, half, half) + (0, eye, 0, 0)
    rings = capped(tube(table[:, :2], table[:, 2:], oval(1, squareness, 20)))

    butt = draw(13, 16.5)
    neck = min(0.8 * half, 6.5 if shaft.label == "metal" else draw(10, 12))
    if shaft.label == "metal":
        butt *= 0.72
    swell = [
        (butt, 4),
        (0.88 * butt, 0.12 * eye),
        (butt, 0.3 * eye),
        (0.9 * butt, 0.48 * eye),
        (neck, 0.7 * eye),
    ]
    profile = [(0, 0), (butt - 1.5, 0), *swell, (neck, eye + 0.6 * half), (0, eye + 0.6 * half)]
    stick = solid("handle", shaft, Shape(profile, oval(draw(0.68, 0.8), 2.4, 16)).rings())
    if grip:
        stick = stick.sleeved(grip[0], draw(2, 3.5), -1, 0.47 * eye)
    return [solid("head", head, rings), stick]


_STRIKING_FACE = [
    (-1, 0, 0.85, 0.85),
    (-0.95, 0, 1, 1),
    (-0.68, 0, 1, 1),
    (-0.55, 0, 0.68, 0.68),
    (-0.4, 0, 0.7, 0.7),
]
_EYE = [(-0.27, 0, 1.05, 0.9), (0, 0, 1.05, 0.95), (0.25, 0, 1.05, 0.9)]


def _claw_hammer(draw: Draw) -> list[Piece]:
    reach, curl = draw.radius(92, 130), draw(0.7, 1.2)
    claw = [(0.45, 0.1, 0.62, 0.85), (0.65, -0.25 * curl, 0.45, 0.88), (0.84, -0.9 * curl, 0.28, 0.9)]
    claw.append((1, -1.8 * curl, 0.08, 0.9))
    return _hammer(draw, reach, reach * draw(0.2, 0.24), _STRIKING_FACE + _EYE + claw, 2.6)


def _ball_peen_hammer(draw: Draw) -> list[Piece]:
    reach = draw.radius(74, 112)
    ball = [(0.4, 0.6), (0.5, 0.55), (0.6, 0.82), (0.74, 0.93), (0.88, 0.78), (0.97, 0.45), (1, 0.15)]
    stations = _STRIKING_FACE + _EYE + [(x, 0, size, size) for x, size in ball]
    return _hammer(draw, reach, reach * draw(0.26, 0.3), stations, 2)


def _cross_peen_hammer(draw: Draw) -> list[Piece]:
    reach = draw.radius(80, 118)
    stations = [(-1, 0, 0.85, 0.85), (-0.94, 0, 1, 1), (-0.3, 0, 1, 1), (0.3, 0, 1, 1), (1, 0, 0.16, 1)]
    return _hammer(draw, reach, reach * draw(0.2, 0.24), stations, 8)


def _block(draw: Draw, reach: float, half: float, belly: float, squareness: float) -> list[Piece]:
    sizes = [(-1, 0.86), (-0.92, 1), (-0.45, 0.25 + 0.75 * belly), (0, belly)]
    sizes += [(-x, size) for x, size in sizes[-2::-1]]
    return _hammer(draw, reach, half, [(x, 0, size / belly, size / belly) for x, size in sizes], squareness)


def _club_hammer(draw: Draw) -> list[Piece]:
    reach = draw.radius(78, 104)
    return _block(draw, reach, reach * draw(0.34, 0.4), 1.03, 5)


def _mallet(draw: Draw) -> list[Piece]:
    reach = draw.radius(76, 116)
    squareness = draw.choice(2, 6) if draw.materials[0].label == "wood" else 2
    return _block(draw, reach, reach * draw(0.46, 0.56), draw(1, 1.12), squareness)


HAMMERS = (
    Style(
        "claw hammer",
        _claw_hammer,
        {"steel ash": 9, "steel steel natural-rubber": 5, "steel nylon natural-rubber": 3, "abs abs": 3},
    ),
    Style("ball-peen hammer", _ball_peen_hammer, {"steel ash": 8, "steel nylon neoprene": 2, "brass beech": 2}),
    Style("cross-peen hammer", _cross_peen_hammer, {"steel ash": 6, "steel steel": 3}),
    Style("club hammer", _club_hammer, {"steel ash": 4, "aluminium aluminium": 2, "copper ash": 2}),
    Style(
        "mallet",
        _mallet,
        {"hard-rubber ash": 7, "beech beech": 6, "oak ash": 3, "nylon ash": 2, "eva-foam polypropylene": 3},
    ),
)
