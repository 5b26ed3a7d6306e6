"""The shapes of rigid bodies, and where they touch the wall and one another."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from .vectors import Vector, dot, inlined, kernel, plus, row, times

WALL = -1
CONTACT = np.dtype(
    [
        ("key", np.int64),  # rises through the list, and names the same two features from tick to tick
        ("first", np.int64),
        ("second", np.int64),
        ("gap", float),
        ("normal", float, 3),  # pushes the first body
        ("arm", float, 3),  # from the first body's centre
        ("other_arm", float, 3),
        # The rest is the solver's, for each kg of a body.
        ("approach", float),  # m/s if the contact bounces, or 0
        ("target", float),
        ("mass", float),
        ("sliding_mass", float),
        ("impulse", float),
        ("friction", float, 3),
    ]
)

_Frame = tuple[Vector, Vector, Vector]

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
    shape = Polyhedron(probes, normals, len(corners), -hull.equations[0, 3], math.hypot(*corners[0]), gyration)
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
    """Fill `contacts` with every gap that may close within a tick, and count them.

    `outline` (k, 2) is the wall's radius and height about the z axis, `axes` (n, 3, 3) holds each body's own
    axes as rows, and `reaches` (n,) how far its corners may move.
    """
    probes, normals, corners, inradius, circumradius, _ = shape
    count, keys = 0, len(probes) + 3 * corners
    for body in range(len(reaches)):
        centre, frame = row(centres, body), _frame(axes, body)
        margin, key = reaches[body] + _SLOP, 2 * keys * body * len(reaches)
        near_side = _side_gap(outline, centre)[0] < circumradius + margin
        for corner in range(corners if count + keys < len(contacts) else 0):
            arm = _outwards(frame, row(probes, corner))
            point = plus(centre, arm, 1.0)
            floor, lid = (
                (point[2] - outline[0, 1], (0.0, 0.0, 1.0)),
                (outline[-1, 1] - point[2], (0.0, 0.0, -1.0)),
            )
            for gap, normal in (floor, lid, _side_gap(outline, point) if near_side else (1.0, arm)):
                key += 1
                if gap < margin:
                    _record(contacts[count], key, body, WALL, gap, normal, arm, (0.0, 0.0, 0.0))
                    count += 1

        for other in range(body):
            margin, apart = reaches[body] + reaches[other] + _SLOP, plus(centre, row(centres, other), -1.0)
            if dot(apart, apart) > (2 * circumradius + margin) ** 2 or count + 2 * keys > len(contacts):
                continue
            # The probes of each body against the faces of the other.
            for side, (first, second) in enumerate(((body, other), (other, body))):
                key = keys * (2 * (body * len(reaches) + other + 1) + side)
                own, faced, offset = _frame(axes, first), _frame(axes, second), times(apart, 1.0 - 2 * side)
                # Most probes lie clear of the face that looks most nearly at their body.
                height, facing = _nearest_face(normals, _inwards(faced, offset))
                facing = _inwards(own, _outwards(faced, facing))
                for probe in range(len(probes)):
                    if height + dot(row(probes, probe), facing) > inradius + margin:
                        continue
                    arm = _outwards(own, row(probes, probe))
                    other_arm = plus(offset, arm, 1.0)
                    if dot(other_arm, other_arm) > (circumradius + margin) ** 2:
                        continue
                    gap, normal = _nearest_face(normals, _inwards(faced, other_arm))
                    normal = _outwards(faced, normal)
                    # A face that looks away from the body would hook it.
                    if gap < inradius + margin and dot(normal, offset) > 0:
                        _record(
                            contacts[count],
                            key + probe,
                            first,
                            second,
                            gap - inradius,
                            normal,
                            arm,
                            other_arm,
                        )
                        count += 1
    return count


@inlined
def _frame(axes: np.ndarray, body: int) -> _Frame:
    return (
        (axes[body, 0, 0], axes[body, 0, 1], axes[body, 0, 2]),
        (axes[body, 1, 0], axes[body, 1, 1], axes[body, 1, 2]),
        (axes[body, 2, 0], axes[body, 2, 1], axes[body, 2, 2]),
    )


@kernel
def _outwards(frame: _Frame, local: Vector) -> Vector:
    return plus(plus(times(frame[0], local[0]), frame[1], local[1]), frame[2], local[2])


@kernel
def _inwards(frame: _Frame, vector: Vector) -> Vector:
    return dot(frame[0], vector), dot(frame[1], vector), dot(frame[2], vector)


@inlined
def _nearest_face(normals: np.ndarray, local: Vector) -> tuple[float, Vector]:
    """The normal along which `local` reaches furthest, and how far."""
    furthest, nearest = -1.0, 0
    for face in range(len(normals)):
        height = dot(local, row(normals, face))
        if height > furthest:
            furthest, nearest = height, face
    return furthest, row(normals, nearest)


@kernel
def _record(
    contact: Any,
    key: int,
    first: int,
    second: int,
    gap: float,
    normal: Vector,
    arm: Vector,
    other_arm: Vector,
) -> None:
    contact.key, contact.first, contact.second, contact.gap = key, first, second, gap
    for axis in range(3):
        contact.normal[axis], contact.arm[axis], contact.other_arm[axis] = (
            normal[axis],
            arm[axis],
            other_arm[axis],
        )


@kernel
def _side_gap(outline: np.ndarray, point: Vector) -> tuple[float, Vector]:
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
