"""Spray bottles, teapots, figurines, rocks, boots and other odd things, in millimetres."""

from dataclasses import replace

import numpy as np

from .meshes import Shape, bezier, capped, inward_steps, oval, tube
from .packaging import base, shoulder
from .pieces import Piece, attachment, handle, lid, radius_at, solid, vessel
from .styles import Draw, Style
from .tableware import footed_bowl, wall_thickness


def _spray_bottle(draw: Draw) -> list[Piece]:
    radius, top, neck = draw.radius(66, 98), draw.height(135, 235), draw(12.5, 14)
    side = shoulder(radius, top * draw(0.4, 0.55), neck, top - 16, draw(0.3, 0.6))
    shape = Shape([*base(radius, 7), *side, (neck, top)], oval(draw(0.55, 0.9), 2.5, 24), neck)
    body, head = draw.materials
    nose = draw(44, 54)
    barrel = [
        (-27, top + 8),
        (-15, top + 11),
        (5, top + 13.5),
        (nose - 16, top + 20),
        (nose - 13, top + 20),
        (nose, top + 20),
    ]
    sizes = [(5, 7), (14, 11), (16.5, 12), (10, 9), (7, 7), (7, 7)]
    lever = bezier((24, top + 15), (24, top - 14), (nose - 6, top - 32))
    return [
        vessel(body, shape, draw(0.6, 0.9)),
        lid(head, shape, 1.2, 14),
        solid("head", head, capped(tube(barrel, sizes, oval(1, 4, 12)))),
        solid("trigger", head, capped(tube(lever, [(2.5, 5.5)], oval(1, 4, 8)))),
    ]


def _teapot(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(66, 86), draw.height(58, 98)
    material, thickness, mouth = draw.materials[0], 0.8 * wall_thickness(draw), radius * draw(0.52, 0.62)
    side = bezier(
        (0.66 * radius, 0),
        (1.15 * radius, 0.2 * height),
        (1.12 * radius, 0.8 * height),
        (mouth, height),
        count=10,
    )
    shape = Shape([(0, 0), *side])
    root = float(radius_at(shape, 0.4 * height))
    path = bezier(
        (8 - root, 0.4 * height),
        (-root - 20, 0.4 * height),
        (-root - 9, 0.8 * height),
        (-radius - 22, 0.92 * height),
        count=8,
    )
    path[0] = (thickness + 4 - root, path[1][1])
    girth = np.linspace(7.5, 3.5, 8) * (0.65 if material.label == "metal" else 1)
    dome = [
        (0, height - 1.5),
        (mouth + 0.5, height - 1.5),
        (mouth + 0.5, height + 1),
        (0.5 * mouth, height + 3.5),
    ]
    knob = [(3, height + 5), (6.5, height + 11), (4.5, height + 15), (0, height + 16)]
    return [
        vessel(material, shape, thickness),
        replace(solid("lid", draw.materials[-1], Shape(dome + knob, oval(count=20)).rings()), seals=True),
        handle(draw.materials[-1], shape, thickness, (0.22 * height, 0.76 * height), 23, 0.3, (3, 4.5)),
        attachment("spout", material, shape, thickness, path, np.column_stack([girth, girth])),
    ]


def _sculpted(
    draw: Draw, lumps: list[tuple[float, ...]], head: tuple[float, float], scale: tuple[float, float]
) -> list[Piece]:
    """One skin over ellipsoids, each a centre and three half sizes; those off y = 0 are mirrored.

    Rays fan out from a spine that runs from the origin to the x and z of `head`, and stop where they leave
    the last ellipsoid. `scale` stretches the result across and upwards.
    """
    table = np.array(lumps + [(x, -y, *rest) for x, y, *rest in lumps if y])
    along = np.minimum(np.arange(37) / 22, 1)
    tilt = np.maximum(np.arange(37) - 22, 0)[:, None, None] / 14 * np.pi / 2
    origins = np.column_stack([head[0] * along, 0 * along, head[1] * along])[:, None]
    rays = np.cos(tilt) * np.pad(oval(count=48), ((0, 0), (0, 1))) + np.sin(tilt) * (0, 0, 1)
    reach = np.zeros(rays.shape[:2])
    for centre, sizes in zip(table[:, :3], table[:, 3:], strict=True):
        start, ray = (origins - centre) / sizes, rays / sizes
        a, b, c = (ray * ray).sum(axis=-1), (start * ray).sum(axis=-1), (start * start).sum(axis=-1) - 1
        overlap = b * b - a * c
        reach = np.maximum(reach, np.where(overlap > 0, (np.sqrt(np.abs(overlap)) - b) / a, 0))
    rings = (origins + reach[..., None] * rays) * (scale[0], scale[0], scale[1])
    return [solid("body", draw.materials[0], capped(rings)[:-1])]


def _bear(draw: Draw) -> list[Piece]:
    size, head, ear = draw.radius(66, 116), draw(0.55, 0.64), draw.choice(0.22, 0.22, 0.6)
    lumps = [
        (0, 0, 0.62, 0.66, 0.7, 0.85),
        (0, 0, 1.75, head, 1.05 * head, 0.92 * head),
        (0.8 * head, 0, 1.66, 0.28, 0.26, 0.21),
        (0, 0.42 if ear < 0.5 else 0.3, 2.03 + ear, 0.15, 0.21, ear),  # long ears make it a rabbit
        (0.25, 0.62, 0.92, 0.34, 0.24, 0.27),
        (0.55, 0.45, 0.18, 0.45, 0.27, 0.3),
    ]
    return _sculpted(draw, lumps, (0, 1.75), (size, size * draw.height(0.92, 1.2)))


def _duck(draw: Draw) -> list[Piece]:
    size, head = draw.radius(64, 116), draw(0.42, 0.5)
    lumps = [
        (0, 0, 0.36, 0.85, 0.66, 0.55),
        (-0.72, 0, 0.66, 0.3, 0.26, 0.26),
        (-0.08, 0.52, 0.45, 0.48, 0.22, 0.25),
        (0.32, 0, 1.12, head, head, head),
        (0.32 + head, 0, 1.05, 0.27, 0.24, 0.09),
    ]
    return _sculpted(draw, lumps, (0.32, 1.12), (size, size * draw.height(0.9, 1.15)))


def _rock(draw: Draw) -> list[Piece]:
    radius = draw.radius(58, 104)
    height = radius * draw.height(0.85, 1.4)
    turn = np.linspace(0, np.pi, 23)
    ball = Shape(np.column_stack([np.sin(turn).round(9), -np.cos(turn)]), oval(count=40))
    normals = np.array([[draw(-1, 1) for _ in range(3)] for _ in range(22)])
    distances = np.array([[draw(0.68, 0.95)] for _ in normals])
    cuts = np.vstack([normals / np.linalg.norm(normals, axis=1, keepdims=True) / distances, (0, 0, -1 / 0.6)])
    stretch = (1.15 * radius, radius * draw(0.8, 1), height)

    def chip(vertices: np.ndarray) -> np.ndarray:
        return vertices / np.maximum((vertices @ cuts.T).max(axis=1, keepdims=True), 1) * stretch

    return [solid("body", draw.materials[0], ball.rings()).warped(chip)]


def _boot(draw: Draw) -> list[Piece]:
    """A small child's boot. Its profile is the outline of the toe and shin, measured from the ankle."""
    length, height, thickness = 2 * draw.radius(108, 134), draw.height(66, 135), draw(2.5, 3.5)
    ankle, toe = 0.22 * length, 0.78 * length
    instep = bezier((toe, 14), (toe, 36), (1.1 * ankle, 26), (1.05 * ankle, 58), count=9)
    profile = np.array(
        [(toe - 2, 0), (toe, 4), (toe, 9), *instep, (1.06 * ankle, height / 2 + 29), (1.15 * ankle, height)]
    )
    lining = (profile + thickness * inward_steps(profile))[:1:-1]
    section = oval(1, 2.5)

    def rings(outline: np.ndarray, half_width: float) -> np.ndarray:
        x = np.where(section[:, 0] > 0, outline[:, :1], half_width) * section[:, 0]
        return np.stack(np.broadcast_arrays(x, half_width * section[:, 1], outline[:, 1:]), axis=-1)

    upper, *sole = draw.materials
    boot = solid("body", upper, capped(np.concatenate([rings(profile, ankle), rings(lining, ankle - thickness)])))
    return [boot.sleeved(sole[0], 3, -1, 8) if sole else boot]


def _vase(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(72, 122), draw.height(120, 250)
    neck, belly = radius * draw(0.35, 0.5), height * draw(0.25, 0.5)
    lower = bezier((radius * draw(0.5, 0.7), 0), (radius, 0.5 * belly), (radius, belly))
    upper = shoulder(radius, belly, neck, 0.85 * height, 0.5)
    profile = [(0, 0), *lower, *upper[1:], (1.12 * neck, 0.93 * height), (neck * draw(1.3, 1.6), height)]
    return [vessel(draw.materials[0], Shape(profile, oval(draw.choice(1, 0.7)), neck), wall_thickness(draw))]


def _bowl(draw: Draw) -> list[Piece]:
    radius, height = draw.radius(108, 136), draw.height(46, 70)
    return [footed_bowl(draw.materials[0], radius, height, radius * draw(0.38, 0.48), wall_thickness(draw))[0]]


def _pear(draw: Draw) -> list[Piece]:
    radius = draw.radius(58, 80)
    outline = [(0, 0.06), (0.3, 0), (0.45, 0), (0.8, 0.2), (0.98, 0.55), (1, 0.9), (0.87, 1.3), (0.63, 1.7)]
    outline += [(0.5, 2.05), (0.41, 2.35), (0.25, 2.53), (0.07, 2.56), (0.06, 2.95), (0, 2.95)]
    tall, lean = radius * draw.height(0.92, 1.15), draw(0.02, 0.06)
    pear = solid("body", draw.materials[0], Shape(np.array(outline) * (radius, tall)).rings())
    return [pear.warped(lambda at: at + (at[:, 2:] / tall) ** 2 * (lean * radius, 0, 0))]


IRREGULAR = (
    Style("spray bottle", _spray_bottle, {"polyethylene polypropylene": 6, "pet polypropylene": 3}),
    Style("teapot", _teapot, {"porcelain": 4, "earthenware": 2, "borosilicate": 2, "stainless-steel beech": 1}),
    Style("toy animal", _bear, {"fleece": 7, "pine": 1, "eva-foam": 1}),
    Style("duck", _duck, {"beech": 2, "natural-rubber": 2, "eva-foam": 2}),
    Style("rock", _rock, {"stone": 7, "polyurethane-foam": 2}),
    Style("boot", _boot, {"natural-rubber": 3, "cotton natural-rubber": 4, "felt": 2}),
    Style("vase", _vase, {"earthenware": 3, "porcelain": 2, "soda-lime": 3, "brass": 1}),
    Style("bowl", _bowl, {"stoneware": 2, "bamboo": 2, "soda-lime": 1, "polypropylene": 1}),
    Style("pear", _pear, {"beech": 2, "styrofoam": 2}),
)
