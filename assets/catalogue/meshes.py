"""Triangle meshes from profiles, sections and paths. Lengths here are in any one unit.

A profile is (k, 2) points of radius and height, with the material on its left: from the axis along the
underside, up the outside, and back towards the axis. A section is (n, 2) points of x and y, anticlockwise,
that a profile's radius multiplies. Rings are (k, n, 3) points, one section at each point of a profile.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

Points = Sequence[tuple[float, float]] | np.ndarray
Warp = Callable[[np.ndarray], np.ndarray]

_SECTION_POINTS = 32
_MOST_ADDED_RINGS = 17


class Mesh(NamedTuple):
    vertices: np.ndarray  # (n, 3)
    faces: np.ndarray  # (m, 3), wound outwards


def oval(depth: float = 1.0, squareness: float = 2.0, count: int = _SECTION_POINTS) -> np.ndarray:
    """A section reaching 1 along x and `depth` along y: an ellipse, or boxier as `squareness` grows."""
    angles = np.arange(count) * 2 * np.pi / count
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    return rays / np.linalg.norm(rays, ord=squareness, axis=1, keepdims=True) * (1, depth)


def polygon(corners: Points) -> np.ndarray:
    """A section with sharp corners, each side cut into equal steps."""
    starts = np.asarray(corners, float)
    return _split(np.vstack([starts, starts[:1]]), np.full(len(starts), _SECTION_POINTS // len(starts)))[:-1]


def regular_polygon(sides: int) -> np.ndarray:
    """A section whose sides are 1 from its centre, the first facing +x."""
    angles = (np.arange(sides) - 0.5) * 2 * np.pi / sides
    return polygon(np.column_stack([np.cos(angles), np.sin(angles)]) / math.cos(math.pi / sides))


def bezier(*controls: tuple[float, float], count: int = 5) -> list[tuple[float, float]]:
    """Points on a smooth curve from the first control point to the last."""
    degree = len(controls) - 1
    along = np.linspace(0, 1, count)
    weights = [math.comb(degree, i) * along**i * (1 - along) ** (degree - i) for i in range(degree + 1)]
    return [(x, y) for x, y in (np.column_stack(weights) @ np.array(controls)).tolist()]


def _split(points: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Cut the line from each point (or ring) to the next into that many equal steps."""
    starts = np.repeat(np.arange(len(steps)), steps)
    along = np.concatenate([np.arange(count) / count for count in steps]).reshape(-1, *[1] * (points.ndim - 1))
    return np.concatenate([points[starts] + along * (points[starts + 1] - points[starts]), points[-1:]])


def _left_normals(sides: np.ndarray) -> np.ndarray:
    return sides[:, ::-1] * (-1, 1) / np.linalg.norm(sides, axis=1, keepdims=True)


def _mitres(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The step of each corner that moves both of its sides by 1 along their normals."""
    return (before + after) / (1 + (before * after).sum(axis=1, keepdims=True))


def inward_steps(profile: np.ndarray) -> np.ndarray:
    """(k, 2) the move of each point that shifts a profile by 1 into its material. The axis stays the axis."""
    normals = _left_normals(np.diff(profile, axis=0))
    first, last = (normals[end] * (-1 if profile[end, 0] == 0 else 1, 1) for end in (0, -1))
    return _mitres(np.vstack([first, normals]), np.vstack([normals, last]))


@dataclass(frozen=True, eq=False)
class Shape:
    """A section swept along a profile. It blends to a circle where the radius is down to `round_below`."""

    profile: Points
    section: np.ndarray = field(default_factory=oval)
    round_below: float | None = None

    def rings(self, inset: float = 0.0) -> np.ndarray:
        """Closely spaced rings, `inset` under the surface."""
        profile = np.asarray(self.profile, float)
        radii = profile[:, 0, None, None]
        normals = _left_normals(np.roll(self.section, -1, axis=0) - self.section)
        sections, outwards = self.section, -_mitres(np.roll(normals, 1, axis=0), normals)
        if self.round_below is not None:
            circle = self.section / np.linalg.norm(self.section, axis=1, keepdims=True)
            blend = np.clip((radii - self.round_below) / (radii.max() - self.round_below), 0, 1)
            sections, outwards = circle + blend * (sections - circle), circle + blend * (outwards - circle)
        shifts = inset * inward_steps(profile)
        rings = np.empty((len(profile), len(self.section), 3))
        rings[..., :2] = radii * sections + shifts[:, 0, None, None] * outwards
        rings[..., 2] = (profile + shifts)[:, 1, None]

        # Near-square cells suit finite elements, and let a cover end at any height.
        lengths = np.linalg.norm(np.diff(profile, axis=0), axis=1)
        step = max(2.6 * np.pi * radii.max() / len(self.section), lengths.sum() / _MOST_ADDED_RINGS)
        return _split(rings, np.maximum(np.floor(lengths / step + 0.51), 1).astype(int))


def loft(rings: np.ndarray) -> Mesh:
    """Join each ring to the next, with faces in the order of the rings. An end ring may be a single point."""
    count, around = rings.shape[:2]
    index = np.arange(count * around).reshape(count, around)
    for end in (0, -1):
        if np.ptp(rings[end], axis=0).max() < 1e-9:
            index[end] = index[end, 0]
    turned = np.roll(index, -1, axis=1)
    corners = [index[:-1], turned[:-1], turned[1:], index[:-1], turned[1:], index[1:]]
    faces = np.stack(corners, axis=-1).reshape(-1, 3)
    faces = faces[(faces[:, 0] != faces[:, 1]) & (faces[:, 1] != faces[:, 2])]
    used = np.zeros(index.size, bool)
    used[index] = True
    return Mesh(rings.reshape(-1, 3)[used], (np.cumsum(used) - 1)[faces])


def capped(rings: np.ndarray) -> np.ndarray:
    """The rings with a point added at the centre of each end, which closes their loft."""
    first, last = (np.broadcast_to(rings[end].mean(axis=0), rings[:1].shape) for end in (0, -1))
    return np.concatenate([first, rings, last])


def tube(path: Points, half_sizes: Points, section: np.ndarray) -> np.ndarray:
    """Rings along a (k, 2) path of x and z. `half_sizes`, in its plane and along y, are one pair or k."""
    centres = np.asarray(path, float)
    across = -_left_normals(np.gradient(centres, axis=0))
    scaled = np.broadcast_to(np.asarray(half_sizes, float), centres.shape)[:, None] * section
    in_plane = centres[:, None] + scaled[..., :1] * across[:, None]
    return np.stack([in_plane[..., 0], scaled[..., 1], in_plane[..., 1]], axis=-1)


def joined(meshes: Sequence[Mesh]) -> Mesh:
    """Several meshes as one, in order."""
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(faces))
