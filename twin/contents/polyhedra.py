"""The shapes of rigid bodies, and where they touch the wall and one another."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from .vectors import Vector, dot, inlined, kernel, plus, row, times

WALL = -1
# The rows of a contact: its point, the normal that pushes the first body, and (gap, first body, second body).
POINT, NORMAL, PAIR = range(3)

_GOLDEN = (1 + math.sqrt(5)) / 2
_SIGNS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_CORNERS = {
    6: _SIGNS[_SIGNS.prod(axis=1) > 0],
    12: _SIGNS,
    30: np.concatenate([np.roll(_SIGNS[:4] * (0, 1, _GOLDEN), shift, axis=1) for shift in range(3)]),
}
# The moment of inertia over the mass times the square of an edge. It is the same about every axis.
_INERTIAS = {6: 1 / 20, 12: 1 / 6, 30: _GOLDEN**2 / 10}
_SLOP = 2e-4  # m; nearer than this, bodies at rest count as touching


class Polyhedron(NamedTuple):
    """A regular solid about its centre. `probes` are its corners, then points along its edges."""

    probes: np.ndarray  # (p, 3) m
    normals: np.ndarray  # (f, 3)
    corners: int
    inradius: float
    circumradius: float
    gyration: float  # m2, inertia over mass

    def scaled(self, factor: float) -> "Polyhedron":
        sizes = self.inradius * factor, self.circumradius * factor, self.gyration * factor**2
        return Polyhedron(self.probes * factor, self.normals, self.corners, *sizes)


def polyhedron(edges: int, volume: float) -> Polyhedron:
    """The tetrahedron (6 edges), cube (12) or icosahedron (30) of `volume` m3."""
    corners = _CORNERS[edges]
    hull = ConvexHull(corners)
    pairs = sorted(itertools.combinations(corners, 2), key=lambda pair: math.dist(*pair))[:edges]
    shares = (0.5,) if edges == 30 else (1 / 3, 2 / 3)
    probes = np.array([*corners, *(a + share * (b - a) for a, b in pairs for share in shares)])
    normals = np.unique(hull.equations[:, :3].round(12) + 0.0, axis=0)
    gyration = _INERTIAS[edges] * math.dist(*pairs[0]) ** 2
    shape = Polyhedron(
        probes, normals, len(corners), -hull.equations[0, 3], math.hypot(*corners[0]), gyration
    )
    return shape.scaled((volume / hull.volume) ** (1 / 3))


@kernel
def find_contacts(
    shape: Polyhedron,
    outline: np.ndarray,
    centres: np.ndarray,
    axes: np.ndarray,
    reaches: np.ndarray,
    contacts: np.ndarray,
) -> int:
    """Fill `contacts` (most, 3, 3) with every gap that may close within a tick, and count them.

    `outline` (k, 2) is the wall's radius and height about the z axis, `axes` (n, 3, 3) holds each body's own
    axes as rows, and `reaches` (n,) how far its corners may move.
    """
    count = 0
    room = 2 * len(shape.probes) + 3 * shape.corners
    for body in range(len(centres)):
        if count + room < len(contacts):
            count = _touch_wall(shape, outline, centres, axes, body, reaches[body] + _SLOP, contacts, count)
        for other in range(body):
            margin = reaches[body] + reaches[other] + _SLOP
            apart = plus(row(centres, body), row(centres, other), -1.0)
            if dot(apart, apart) < (2 * shape.circumradius + margin) ** 2 and count + room < len(contacts):
                count = _touch_body(shape, centres, axes, body, other, margin, contacts, count)
                count = _touch_body(shape, centres, axes, other, body, margin, contacts, count)
    return count


@inlined
def _outwards(axes: np.ndarray, body: int, local: Vector) -> Vector:
    x, y, z = local
    return (
        x * axes[body, 0, 0] + y * axes[body, 1, 0] + z * axes[body, 2, 0],
        x * axes[body, 0, 1] + y * axes[body, 1, 1] + z * axes[body, 2, 1],
        x * axes[body, 0, 2] + y * axes[body, 1, 2] + z * axes[body, 2, 2],
    )


@inlined
def _record(contacts: np.ndarray, count: int, point: Vector, normal: Vector, pair: Vector) -> int:
    for axis in range(3):
        contacts[count, POINT, axis] = point[axis]
        contacts[count, NORMAL, axis] = normal[axis]
        contacts[count, PAIR, axis] = pair[axis]
    return count + 1


@kernel
def side_gap(outline: np.ndarray, point: Vector) -> tuple[float, Vector]:
    """The distance from `point` to the side wall, negative outside, and the inward normal there."""
    radius = math.sqrt(point[0] ** 2 + point[1] ** 2) + 1e-12
    least, gap, inwards, upwards = 1e9, 0.0, 1.0, 0.0
    for segment in range(len(outline) - 1):
        run, rise = (
            outline[segment + 1, 0] - outline[segment, 0],
            outline[segment + 1, 1] - outline[segment, 1],
        )
        out, up = radius - outline[segment, 0], point[2] - outline[segment, 1]
        share = min(max((out * run + up * rise) / (run * run + rise * rise), 0.0), 1.0)
        squared = (out - share * run) ** 2 + (up - share * rise) ** 2
        if squared < least:
            least, gap, inwards, upwards = squared, up * run - out * rise, rise, run
    length = math.sqrt(inwards**2 + upwards**2)
    normal = times((-inwards * point[0] / radius, -inwards * point[1] / radius, upwards), 1 / length)
    return math.copysign(math.sqrt(least), gap), normal


@kernel
def _touch_wall(
    shape: Polyhedron,
    outline: np.ndarray,
    centres: np.ndarray,
    axes: np.ndarray,
    body: int,
    margin: float,
    contacts: np.ndarray,
    count: int,
) -> int:
    centre, probes = row(centres, body), shape.probes
    clearance, _ = side_gap(outline, centre)
    for corner in range(shape.corners):
        offset = _outwards(axes, body, row(probes, corner))
        point = plus(centre, offset, 1.0)
        for end, facing in ((0, 1.0), (len(outline) - 1, -1.0)):
            gap = facing * (point[2] - outline[end, 1])
            if gap < margin:
                count = _record(contacts, count, point, (0.0, 0.0, facing), (gap, float(body), float(WALL)))
        if clearance < shape.circumradius + margin:
            gap, normal = side_gap(outline, point)
            if gap < margin:
                count = _record(contacts, count, point, normal, (gap, float(body), float(WALL)))
    return count


@kernel
def _touch_body(
    shape: Polyhedron,
    centres: np.ndarray,
    axes: np.ndarray,
    body: int,
    other: int,
    margin: float,
    contacts: np.ndarray,
    count: int,
) -> int:
    """The probes of `body` against the faces of `other`."""
    probes, normals = shape.probes, shape.normals
    apart = plus(row(centres, body), row(centres, other), -1.0)
    for probe in range(len(probes)):
        offset = plus(apart, _outwards(axes, body, row(probes, probe)), 1.0)
        if dot(offset, offset) > (shape.circumradius + margin) ** 2:
            continue
        local = (
            dot(offset, row(axes[other], 0)),
            dot(offset, row(axes[other], 1)),
            dot(offset, row(axes[other], 2)),
        )
        gap, nearest = -1.0, 0
        for face in range(len(normals)):
            height = dot(local, row(normals, face)) - shape.inradius
            if height > gap:
                gap, nearest = height, face
        normal = _outwards(axes, other, row(normals, nearest))
        # A face that looks away from the body would hook it.
        if gap < margin and dot(normal, apart) > 0:
            point = plus(row(centres, other), offset, 1.0)
            count = _record(contacts, count, point, normal, (gap, float(body), float(other)))
    return count
