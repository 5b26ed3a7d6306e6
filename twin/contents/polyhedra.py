"""The shapes of rigid bodies, and where they touch the wall and one another."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from ...kernels import helper
from ..lanes import WIDTH, Lanes, bits_below, eight, if_above, larger, load, lowest_bit
from .vectors import Vector, dot, plus, row, times, vector

WALL = -1
CONTACT = np.dtype(
    [
        ("key", np.int64),  # rises through the list, and names the same two features from tick to tick
        ("first", np.int32),
        ("second", np.int32),
        ("gap", float),
        ("normal", np.float32, 3),  # pushes the first body
        ("arm", np.float32, 3),  # from the first body's centre
        ("other_arm", np.float32, 3),
        # The rest is the solver's, for each kg of a body.
        ("approach", float),  # m/s if the contact bounces, or 0
        ("target", np.float32),
        ("mass", np.float32),
        ("sliding_mass", np.float32),
        ("impulse", np.float32),
        ("friction", np.float32, 3),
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
    columns: np.ndarray  # (3, at least p) float32: the probes again, with the last repeated to fill whole lanes
    normals: np.ndarray  # (f, 3) float32
    corners: int
    inradius: float
    circumradius: float
    gyration: float  # m2, inertia over mass

    def scaled(self, factor: float) -> "Polyhedron":
        sizes = self.inradius * factor, self.circumradius * factor, self.gyration * factor**2
        return Polyhedron(self.probes * factor, self.columns * float(factor), self.normals, self.corners, *sizes)


def polyhedron(edges: int, volume: float) -> Polyhedron:
    """The tetrahedron (6 edges), cube (12) or icosahedron (30) of `volume` m3."""
    corners = _CORNERS[edges]
    hull = ConvexHull(corners)
    pairs = sorted(itertools.combinations(corners, 2), key=lambda pair: math.dist(*pair))[:edges]
    shares = (0.5,) if edges == 30 else (1 / 3, 2 / 3)
    probes = np.array([*corners, *(a + share * (b - a) for a, b in pairs for share in shares)])
    normals = np.unique(hull.equations[:, :3].round(12) + 0.0, axis=0)
    gyration = _INERTIAS[edges] * math.dist(*pairs[0]) ** 2
    columns = np.pad(probes.T, ((0, 0), (0, -len(probes) % WIDTH)), mode="edge").astype(np.float32, order="C")
    shape = Polyhedron(
        probes,
        columns,
        normals.astype(np.float32),
        len(corners),
        -hull.equations[0, 3],
        math.hypot(*corners[0]),
        gyration,
    )
    return shape.scaled((volume / hull.volume) ** (1 / 3))


@helper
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
    probes, columns, normals, corners, inradius, circumradius, _ = shape
    count, keys = 0, len(probes) + 3 * corners
    for body in range(len(reaches)):
        centre, frame = row(centres, body), _frame(axes, body)
        margin, key = reaches[body] + _SLOP, 2 * keys * body * len(reaches)
        to_side = _side_gap(outline, 0, len(outline) - 1, centre)[0]
        low, high = _segments_within(outline, centre[2], abs(to_side) + 2 * circumradius)
        near_side = to_side < circumradius + margin
        for corner in range(corners if count + keys < len(contacts) else 0):
            arm = _outwards(frame, row(probes, corner))
            point = plus(centre, arm, 1.0)
            floor, lid = (point[2] - outline[0, 1], (0.0, 0.0, 1.0)), (outline[-1, 1] - point[2], (0.0, 0.0, -1.0))
            for gap, normal in (floor, lid, _side_gap(outline, low, high, point) if near_side else (1.0, arm)):
                key += 1
                if gap < margin:
                    _record(contacts[count], key, body, WALL, gap, normal, arm, (0.0, 0.0, 0.0))
                    count += 1

        for other in range(body):
            margin, apart = reaches[body] + reaches[other] + _SLOP, plus(centre, row(centres, other), -1.0)
            if dot(apart, apart) > (2 * circumradius + margin) ** 2 or count + 2 * keys > len(contacts):
                continue
            # The probes of each body against the faces of the other.
            for side in range(2):
                first, second = (other, body) if side else (body, other)
                key = keys * (2 * (body * len(reaches) + other + 1) + side)
                own, faced, offset = _frame(axes, first), _frame(axes, second), times(apart, 1.0 - 2 * side)
                turned = _inwards(faced, own[0]), _inwards(faced, own[1]), _inwards(faced, own[2])
                shift = _inwards(faced, offset)
                for start in range(0, len(probes), WIDTH):
                    heights, faces, squares = _over_faces(columns, start, normals, turned, shift)
                    near = bits_below(heights, inradius + margin) & bits_below(squares, (circumradius + margin) ** 2)
                    near &= (1 << (len(probes) - start)) - 1
                    while near:
                        lane, near = lowest_bit(near), near & (near - 1)
                        normal = _outwards(faced, vector(normals[int(faces[lane])]))
                        # A face that looks away from the body would hook it.
                        if dot(normal, offset) > 0:
                            arm, gap = _outwards(own, row(probes, start + lane)), heights[lane] - inradius
                            other_arm = plus(offset, arm, 1.0)
                            _record(contacts[count], key + start + lane, first, second, gap, normal, arm, other_arm)
                            count += 1
    return count


@helper
def _over_faces(
    columns: np.ndarray, start: int, normals: np.ndarray, turned: _Frame, shift: Vector
) -> tuple[Lanes, Lanes, Lanes]:
    """Eight probes, `turned` and shifted into another body's frame.

    Gives how far each reaches along the normal of its nearest face, that face, and its squared distance.
    """
    a, b, c = load(columns, 0, start), load(columns, 1, start), load(columns, 2, start)
    x = shift[0] + a * turned[0][0] + b * turned[1][0] + c * turned[2][0]
    y = shift[1] + a * turned[0][1] + b * turned[1][1] + c * turned[2][1]
    z = shift[2] + a * turned[0][2] + b * turned[1][2] + c * turned[2][2]
    heights, faces, number = eight(-1), eight(0), eight(0)
    for face in range(len(normals)):
        along = x * normals[face, 0] + y * normals[face, 1] + z * normals[face, 2]
        heights, faces, number = larger(along, heights), if_above(along, heights, number, faces), number + 1
    return heights, faces, x * x + y * y + z * z


@helper
def _segments_within(outline: np.ndarray, height: float, distance: float) -> tuple[int, int]:
    """The range of the outline's segments that reach within `distance` above or below `height`."""
    low, high = 0, len(outline) - 1
    while low + 1 < high and outline[low + 1, 1] < height - distance:
        low += 1
    while low + 1 < high and outline[high - 1, 1] > height + distance:
        high -= 1
    return low, high


@helper
def _frame(axes: np.ndarray, body: int) -> _Frame:
    return (
        (axes[body, 0, 0], axes[body, 0, 1], axes[body, 0, 2]),
        (axes[body, 1, 0], axes[body, 1, 1], axes[body, 1, 2]),
        (axes[body, 2, 0], axes[body, 2, 1], axes[body, 2, 2]),
    )


@helper
def _outwards(frame: _Frame, local: Vector) -> Vector:
    return plus(plus(times(frame[0], local[0]), frame[1], local[1]), frame[2], local[2])


@helper
def _inwards(frame: _Frame, outer: Vector) -> Vector:
    return dot(frame[0], outer), dot(frame[1], outer), dot(frame[2], outer)


@helper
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


@helper
def _side_gap(outline: np.ndarray, low: int, high: int, point: Vector) -> tuple[float, Vector]:
    """The distance from `point` to these segments of the side wall, negative outside, and the inward normal there."""
    radius = math.sqrt(point[0] ** 2 + point[1] ** 2) + 1e-12
    least, gap, inwards, upwards = 1e9, 0.0, 1.0, 0.0
    for segment in range(low, high):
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
