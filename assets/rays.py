"""Where upright lines cross a triangle mesh."""

from typing import NamedTuple

import numpy as np

from ..kernels import kernel


class Crossings(NamedTuple):
    """What the line through each of n points meets. Every field has the shape (n,)."""

    top_face: np.ndarray  # the highest face crossed, or -1
    highest: np.ndarray  # the z of the highest crossing, or -inf
    lowest: np.ndarray  # the z of the lowest crossing, or +inf
    depth: np.ndarray  # how many outward-wound solids the point is inside, going by the faces above it


def upright_crossings(vertices: np.ndarray, faces: np.ndarray, points: np.ndarray) -> Crossings:
    """Cross a mesh with lines along z through (n, 3) points."""
    side = int(np.sqrt(len(points) / 2)) + 1
    low = points[:, :2].min(axis=0)
    cell_size = np.maximum(np.ptp(points[:, :2], axis=0), 1e-9) * (1 + 1e-9) / side
    # In grid units, each face needs to try only the points in the cells under it.
    origin, unit = np.append(low, 0), np.append(cell_size, 1)
    scaled = np.ascontiguousarray((points - origin) / unit)
    cells = scaled[:, 0].astype(np.int64) * side + scaled[:, 1].astype(np.int64)
    starts = np.concatenate([[0], np.cumsum(np.bincount(cells, minlength=side * side))])
    corners = np.ascontiguousarray((vertices - origin) / unit)
    return Crossings(*_cross(corners, np.array(faces, np.int64, order="C"), scaled, np.argsort(cells), starts, side))


@kernel
def _cross(
    vertices: np.ndarray,
    faces: np.ndarray,
    points: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    side: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    top_face, depth = np.full(len(points), -1), np.zeros(len(points), np.int64)
    highest, lowest = np.full(len(points), -np.inf), np.full(len(points), np.inf)
    for face in range(len(faces)):
        ax, ay, az = vertices[faces[face, 0]]
        bx, by, bz = vertices[faces[face, 1]]
        cx, cy, cz = vertices[faces[face, 2]]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        first, last = max(int(min(ay, by, cy)), 0), min(int(max(ay, by, cy)) + 1, side)
        if abs(area) < 1e-12 or first >= last:
            continue
        for row in range(max(int(min(ax, bx, cx)), 0), min(int(max(ax, bx, cx)) + 1, side)):
            for point in order[starts[row * side + first] : starts[row * side + last]]:
                x, y, z = points[point]
                share_a = ((bx - x) * (cy - y) - (by - y) * (cx - x)) / area
                share_b = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) / area
                share_c = ((ax - x) * (by - y) - (ay - y) * (bx - x)) / area
                if min(share_a, share_b, share_c) < 0:
                    continue
                height = share_a * az + share_b * bz + share_c * cz
                if height > z:
                    depth[point] += 1 if area > 0 else -1
                if height > highest[point]:
                    highest[point], top_face[point] = height, face
                lowest[point] = min(lowest[point], height)
    return top_face, highest, lowest, depth
