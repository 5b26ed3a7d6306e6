"""The room for contents inside an upright vessel or skin."""

from collections.abc import Sequence

import numpy as np

from ..objects import Cavity, Part
from .triangles import Mesh, join

_LEVELS = 24
# Off the axes, so that no ray runs along an edge of a regular mesh.
_ANGLES = (np.arange(24) + 0.37) * 2 * np.pi / 24
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_LEAST_SIZE = 0.005  # m
_LEAST_ROOM = 0.003  # of the surface's area to the power 1.5: less is a dent


def find_cavity(parts: Sequence[Part]) -> tuple[Cavity | None, bool]:
    """The tallest enclosed room on the object's middle line, and whether something closes it above."""
    mesh = join(Mesh(part.vertices, part.faces) for part in parts)
    walls = np.repeat([part.wall_thickness or 0.0 for part in parts], [len(part.faces) for part in parts])
    corners = mesh.vertices[mesh.faces]
    centre = mesh.centroid[:2] + np.array([1.3e-6, 0.7e-6])
    for last_pass in (False, True):
        floor, roof, covered = _tallest_gap(mesh, corners, walls, centre)
        if roof - floor < _LEAST_SIZE:
            return None, False
        steps = (1 - np.cos(np.linspace(0, np.pi, _LEVELS if last_pass else 6))) / 2
        heights = floor + (roof - floor) * steps.clip(0.003, 0.997)
        reaches = np.array([_reaches(corners, walls, centre, height) for height in heights])
        enclosed = np.isfinite(reaches).mean(axis=1) > 0.9
        # Liquid rises only as far as the first level that leaks.
        first = enclosed.argmax()
        last = first + np.append(enclosed[first:], False).argmin()
        if last - first < 2 or heights[last - 1] - heights[first] < _LEAST_SIZE:
            return None, False
        heights, reaches = heights[first:last], reaches[first:last]
        # A ray that finds a spout or a hollow handle says nothing of the body.
        beside = np.maximum(np.roll(reaches, 2, axis=1), np.roll(reaches, -2, axis=1))
        reaches = np.where(reaches > 1.5 * beside, beside, reaches)
        reaches = np.minimum(reaches, 4 * np.median(reaches, axis=1, keepdims=True))
        if not last_pass:
            centre = centre + 2 * np.median(reaches @ _DIRECTIONS, axis=0) / len(_ANGLES)
    radii = np.sqrt((reaches**2).mean(axis=1))
    if radii.max() < _LEAST_SIZE or np.trapezoid(np.pi * radii**2, heights) < _LEAST_ROOM * mesh.area**1.5:
        return None, False
    return Cavity(heights, radii, (float(centre[0]), float(centre[1]))), bool(covered and last == _LEVELS)


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def _tallest_gap(mesh: Mesh, corners: np.ndarray, walls: np.ndarray, centre: np.ndarray) -> tuple[float, float, bool]:
    """The bottom and top of the tallest stretch of air on the vertical through `centre`, and if it is roofed."""
    flat = corners[..., :2] - centre
    shares = _cross(flat[:, [1, 2, 0]], flat[:, [2, 0, 1]])
    hit = np.flatnonzero((shares > 0).all(axis=1) | (shares < 0).all(axis=1))
    heights = (shares[hit] * corners[hit, :, 2]).sum(axis=1) / shares[hit].sum(axis=1)
    hit, heights = hit[np.argsort(heights)], np.sort(heights)
    in_solid = np.cumsum(-np.sign(mesh.normals[hit, 2]) * (walls[hit] == 0)) > 0
    floors = np.append(0.0, heights + walls[hit] / 2)
    roofs = np.append(heights - walls[hit] / 2, corners[..., 2].max())
    # Below the lowest face is room only in a skin whose base was never scanned.
    is_room = np.append(len(hit) > 0 and walls[hit[0]] > 0, ~in_solid)
    best = int(((roofs - floors) * is_room).argmax())
    return floors[best], roofs[best] if is_room[best] else floors[best], best < len(hit)


def _reaches(corners: np.ndarray, walls: np.ndarray, centre: np.ndarray, height: float) -> np.ndarray:
    """How far each level ray from `centre` goes before it meets a wall; infinity if it meets none."""
    above = corners[..., 2] > height
    cut = np.flatnonzero((above[:, 0] != above[:, 1]) | (above[:, 0] != above[:, 2]))
    crossing = above[cut] != above[cut][:, [1, 2, 0]]
    starts, ends = corners[cut][crossing], corners[cut][:, [1, 2, 0]][crossing]
    points = starts + (ends - starts) * ((height - starts[:, 2]) / (ends[:, 2] - starts[:, 2]))[:, None]
    first, second = points[0::2, :2] - centre, points[1::2, :2] - centre
    left, right = _cross(_DIRECTIONS[:, None], first), _cross(_DIRECTIONS[:, None], second)
    with np.errstate(divide="ignore", invalid="ignore"):
        distances = _cross(first, second) / (right - left)
    met = (left * right < 0) & (distances > 0)
    return np.where(met, np.maximum(distances - walls[cut] / 2, 0), np.inf).min(axis=1, initial=np.inf)
