"""Triangle meshes as weighted points, on their surface and inside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from ...assets.objects import Part
from ...kernels import kernel

_RAY_CANDIDATES = 24
# Symmetric shapes are full of ties. If rounding settled them, results would differ between processors.
_TIE_BREAK = 1e-7


@dataclass(frozen=True)
class Triangles:
    """The faces of several parts, less those with no area."""

    corners: np.ndarray  # (m, 3, 3) m
    normals: np.ndarray  # (m, 3) unit
    areas: np.ndarray  # (m,) m2
    parts: np.ndarray  # (m,) index of each face's part

    @classmethod
    def of(cls, parts: Sequence[Part], chosen: Sequence[int]) -> "Triangles":
        corners = np.concatenate([np.asarray(parts[k].vertices, float)[parts[k].faces] for k in chosen])
        owners = np.repeat(chosen, [len(parts[k].faces) for k in chosen])
        normals, areas = normals_and_areas(corners)
        real = areas > 0
        return cls(corners[real], normals[real], areas[real], owners[real])

    def turned(self, axes: np.ndarray) -> "Triangles":
        """The same faces in the frame whose axes are the columns of `axes`."""
        corners = (self.corners.reshape(-1, 3) @ axes).reshape(-1, 3, 3)
        return Triangles(corners, self.normals @ axes, self.areas, self.parts)

    @cached_property
    def centres(self) -> np.ndarray:
        return (self.corners[:, 0] + self.corners[:, 1] + self.corners[:, 2]) / 3

    @cached_property
    def volume(self) -> float:
        return float(self.areas @ np.einsum("ij,ij->i", self.centres - self.centres[0], self.normals) / 3)

    def principal_axes(self) -> np.ndarray:
        """Orthonormal columns (3, 3) that turn with the shape, however it is divided into faces."""
        centre = self.areas @ self.centres / self.areas.sum()
        spread = np.zeros((3, 3))
        for k in range(3):
            middles = (self.corners[:, k] + self.corners[:, k - 1]) / 2 - centre
            spread += (middles.T * self.areas) @ middles
        # Where symmetry leaves a choice, the object's own frame makes it, and not rounding.
        axes = np.linalg.eigh(spread + 1e-6 * spread.trace() * np.diag([1, 2, 3]))[1]
        offsets = (self.centres - centre) @ axes
        skew = self.areas @ (offsets * offsets * offsets) / (spread.trace() * np.abs(offsets).max())
        return axes * np.sign(skew + np.array([1e-8, 1e-7, 1e-6]) @ axes)

    def surface_points(self, spacing: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Points (n, 3) at most `spacing` apart, the area (n,) that each stands for, and its face (n,)."""
        sides = self.corners[:, [2, 0, 1]] - self.corners[:, [1, 2, 0]]
        lengths = np.sqrt(np.einsum("ijk,ijk->ij", sides, sides))
        # Strips parallel to the shortest side keep the count low on the slivers that CAD exports.
        apex = (lengths * (1 + _TIE_BREAK * np.arange(3))).argmin(axis=1)
        strips = np.ceil(lengths.max(axis=1) / spacing).astype(int)
        face, strip = _spread(strips)
        tip, left, right = (self.corners[face, (apex[face] + k) % 3] for k in range(3))
        depth = (strip**2 + strip + 1 / 3) / ((strip + 0.5) * strips[face])
        across = np.ceil(lengths[face, apex[face]] * depth / spacing).astype(int)
        areas = self.areas[face] * (2 * strip + 1) / (strips[face] ** 2 * across)
        starts, steps = tip + depth[:, None] * (left - tip), (right - left) * (depth / across)[:, None]
        row, place = _spread(across)
        return starts[row] + (place + 0.5)[:, None] * steps[row], areas[row], face[row]

    def inside_points(self, spacing: float, precedence: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Quadrature points (n, 3) in the closed parts, their volumes (n,) and their parts (n,).

        They lie on parallel rays, whose chords are exact. Where parts overlap, the one with the highest
        `precedence` (parts,) counts.
        """
        frame = self._ray_frame()
        corners = self.turned(frame).corners / spacing
        # Irrational offsets keep rays off the edges of regular meshes.
        origin = corners.reshape(-1, 3).min(axis=0) - (np.sqrt(0.2), np.sqrt(0.3), 0)
        corners -= origin
        width = int(corners[..., 1].max()) + 1
        hits = np.empty((_cast(corners, width, np.empty((0, 3))), 3))
        _cast(corners, width, hits)
        hits = hits[np.lexsort((hits[:, 1], hits[:, 0]))]
        rays, depths, faces = hits[:, 0].astype(int), hits[:, 1], hits[:, 2].astype(int)
        entering = np.where(self.normals[faces] @ frame[:, 2] < 0, 1, -1)
        owners = np.full(len(hits), -1)
        for part in np.argsort(precedence, kind="stable"):
            steps = entering * (self.parts[faces] == part)
            steps[np.bincount(rays, steps)[rays] != 0] = 0  # a ray that found a crack says nothing
            owners[np.cumsum(steps) > 0] = part
        chords = np.flatnonzero(owners >= 0)
        lengths = depths[chords + 1] - depths[chords]
        pairs = np.ceil(lengths / 2).astype(int)
        chord, place = _spread(2 * pairs)
        step = (lengths / np.maximum(pairs, 1))[chord]
        along = step * (place // 2 + 0.5 + (place % 2 - 0.5) / np.sqrt(3))  # two-point Gauss rule
        starts = np.column_stack([*np.divmod(rays[chords], width), depths[chords]]) + origin
        points = (spacing * starts @ frame.T)[chord] + along[:, None] * (spacing * frame[:, 2])
        return points, step * (spacing**3 / 2), owners[chords][chord]

    def _ray_frame(self) -> np.ndarray:
        """A rotation whose third column grazes as few faces as possible: rays miss a wall that they run along."""
        frames = Rotation.random(_RAY_CANDIDATES, np.random.default_rng(0)).as_matrix()
        grazing = [self.areas @ (1 / (0.02 + (self.normals @ frame[:, 2]) ** 2)) for frame in frames]
        return frames[np.argmin(grazing)]


def normals_and_areas(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit normals (m, 3), zero where there is no area, and areas (m,) of triangles (m, 3, 3)."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    doubled = np.sqrt(np.einsum("ij,ij->i", normals, normals))
    return normals / np.maximum(doubled, 1e-300)[:, None], doubled / 2


def thin_out(points: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Indices of at most `most` evenly spread points, and for every point the place of the one near it."""
    if len(points) <= most:
        return np.arange(len(points)), np.arange(len(points))
    offsets = points - points.min(axis=0)
    size = offsets.max() / most**0.5 / 2.001
    while True:
        boxes = (offsets / size).astype(np.int64)
        keys, owners = np.unique(boxes @ (1 << 40, 1 << 20, 1), return_inverse=True)
        if len(keys) <= most:
            break
        size *= max(np.sqrt(len(keys) / most), 1.03)
    members = np.bincount(owners)
    away = points - np.column_stack([np.bincount(owners, axis) / members for axis in points.T])[owners]
    return least_of_each(owners, np.einsum("ij,ij->i", away, away)), owners


def least_of_each(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each label in use, in rising order, the index of its least value."""
    values = values * (1 + 10 * _TIE_BREAK * jitter(values.shape))
    least = np.full(labels.max(initial=0) + 1, np.inf)
    np.minimum.at(least, labels, values)
    winners = np.flatnonzero(values == least[labels])
    return winners[np.unique(labels[winners], return_index=True)[1]]


def jitter(shape: tuple[int, ...]) -> np.ndarray:
    """Fixed noise from 0 to 1, for breaking ties."""
    return np.random.default_rng(0).random(shape)


def _spread(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For `counts[i]` items of each owner i: every item's owner, and its place among that owner's items."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


@kernel
def _cast(corners: np.ndarray, width: int, hits: np.ndarray) -> int:
    """Count where rays along z through whole x and y meet faces; store (ray, z, face) if there is room."""
    count = 0
    for face in range(len(corners)):
        ax, ay, az = corners[face, 0, 0], corners[face, 0, 1], corners[face, 0, 2]
        ux, uy, uz = corners[face, 1, 0] - ax, corners[face, 1, 1] - ay, corners[face, 1, 2] - az
        vx, vy, vz = corners[face, 2, 0] - ax, corners[face, 2, 1] - ay, corners[face, 2, 2] - az
        doubled = ux * vy - uy * vx
        if doubled == 0:
            continue
        for x in range(int(ax + min(0.0, ux, vx)) + 1, int(ax + max(0.0, ux, vx)) + 1):
            for y in range(int(ay + min(0.0, uy, vy)) + 1, int(ay + max(0.0, uy, vy)) + 1):
                u = ((x - ax) * vy - (y - ay) * vx) / doubled
                v = (ux * (y - ay) - uy * (x - ax)) / doubled
                if u >= 0 and v >= 0 and u + v <= 1:
                    if count < len(hits):
                        hits[count, 0] = x * width + y
                        hits[count, 1] = az + u * uz + v * vz
                        hits[count, 2] = face
                    count += 1
    return count
