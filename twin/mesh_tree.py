"""A bounding-box tree over an object's triangles, for the many small queries of each tap."""

import numpy as np

from ..kernels import helper, kernel, kernel_with

_LEAF = 4
_DEEPEST = 64


class MeshTree:
    """`boxes` (nodes, 6) is a complete binary tree of lower and upper corners, whose leaves hold `triangles`.

    `triangles` (m, 9) are reordered and padded by repetition; `faces` (m,) gives each one's original index.
    """

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        leaves = 1 << max(int(np.ceil(np.log2(len(faces) / _LEAF))), 0)
        corners = vertices[faces]
        centres = corners.mean(axis=1)
        order = np.arange(leaves * _LEAF) * len(faces) // (leaves * _LEAF)
        groups = 1
        while groups < leaves:
            rows = order.reshape(groups, -1)
            spots = centres.T[:, rows]
            longest = (spots.max(axis=2) - spots.min(axis=2)).argmax(axis=0)
            along = spots[longest, np.arange(groups)]
            order = np.take_along_axis(rows, np.argsort(along, axis=1, kind="stable"), axis=1).ravel()
            groups *= 2
        self.faces = order
        self.triangles = np.ascontiguousarray(corners[order].reshape(-1, 9))
        self.boxes = _fit_boxes(self.triangles)


@kernel
def _fit_boxes(triangles: np.ndarray) -> np.ndarray:
    leaves = len(triangles) // _LEAF
    boxes = np.zeros((2 * leaves, 6))
    for node in range(2 * leaves - 1, 0, -1):
        for axis in range(3):
            if node < leaves:
                low = min(boxes[2 * node, axis], boxes[2 * node + 1, axis])
                high = max(boxes[2 * node, axis + 3], boxes[2 * node + 1, axis + 3])
            else:
                low, high = np.inf, -np.inf
                for corner in range(3 * _LEAF):
                    value = triangles[(node - leaves) * _LEAF + corner // 3, corner % 3 * 3 + axis]
                    low, high = min(low, value), max(high, value)
            boxes[node, axis], boxes[node, axis + 3] = low, high
    return boxes


@kernel
def new_stack() -> np.ndarray:
    return np.empty(_DEEPEST, np.int64)


@kernel_with(fastmath=True)
def closest(
    boxes: np.ndarray, triangles: np.ndarray, stack: np.ndarray, x: float, y: float, z: float, within: float
) -> tuple[float, int, float, float, float]:
    """Distance, triangle and place of the nearest surface; (`within`, -1, ...) when none is that near."""
    leaves = len(boxes) // 2
    best, found, near_x, near_y, near_z = within * within, -1, x, y, z
    stack[0], depth = 1, 1
    while depth:
        depth -= 1
        node = stack[depth]
        if _box_distance_squared(boxes, node, x, y, z) >= best:
            continue
        if node < leaves:
            second = _box_distance_squared(boxes, 2 * node, x, y, z) < _box_distance_squared(
                boxes, 2 * node + 1, x, y, z
            )
            stack[depth], stack[depth + 1] = 2 * node + second, 2 * node + 1 - second
            depth += 2
            continue
        for triangle in range((node - leaves) * _LEAF, (node - leaves + 1) * _LEAF):
            on_x, on_y, on_z = _closest_on_triangle(triangles, triangle, x, y, z)
            squared = (on_x - x) ** 2 + (on_y - y) ** 2 + (on_z - z) ** 2
            if squared < best:
                best, found, near_x, near_y, near_z = squared, triangle, on_x, on_y, on_z
    return np.sqrt(best), found, near_x, near_y, near_z


@kernel_with(fastmath=True)
def may_touch_box(boxes: np.ndarray, triangles: np.ndarray, stack: np.ndarray, box: np.ndarray) -> bool:
    """False when every triangle is apart from `box` (3, 5) along one of its rows: an axis, its least and most."""
    leaves = len(boxes) // 2
    stack[0], depth = 1, 1
    while depth:
        depth -= 1
        node = stack[depth]
        apart = False
        for axis in range(3):
            low = high = 0.0
            for part in range(3):
                first, second = box[axis, part] * boxes[node, part], box[axis, part] * boxes[node, part + 3]
                low, high = low + min(first, second), high + max(first, second)
            apart = apart or low > box[axis, 4] or high < box[axis, 3]
        if apart:
            continue
        if node < leaves:
            stack[depth], stack[depth + 1] = 2 * node, 2 * node + 1
            depth += 2
            continue
        for triangle in range((node - leaves) * _LEAF, (node - leaves + 1) * _LEAF):
            apart = False
            for axis in range(3):
                low, high = 1e9, -1e9
                for corner in range(0, 9, 3):
                    along = 0.0
                    for part in range(3):
                        along += box[axis, part] * triangles[triangle, corner + part]
                    low, high = min(low, along), max(high, along)
                apart = apart or low > box[axis, 4] or high < box[axis, 3]
            if not apart:
                return True
    return False


@helper
def _box_distance_squared(boxes: np.ndarray, node: int, x: float, y: float, z: float) -> float:
    return (
        max(boxes[node, 0] - x, x - boxes[node, 3], 0.0) ** 2
        + max(boxes[node, 1] - y, y - boxes[node, 4], 0.0) ** 2
        + max(boxes[node, 2] - z, z - boxes[node, 5], 0.0) ** 2
    )


@helper
def _closest_on_triangle(triangles: np.ndarray, row: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Minimise the distance over the corner plus `s` times one edge plus `t` times the other."""
    ax, ay, az = triangles[row, 0], triangles[row, 1], triangles[row, 2]
    ux, uy, uz = triangles[row, 3] - ax, triangles[row, 4] - ay, triangles[row, 5] - az
    vx, vy, vz = triangles[row, 6] - ax, triangles[row, 7] - ay, triangles[row, 8] - az
    uu, uv, vv = ux * ux + uy * uy + uz * uz, ux * vx + uy * vy + uz * vz, vx * vx + vy * vy + vz * vz
    up, vp = ux * (x - ax) + uy * (y - ay) + uz * (z - az), vx * (x - ax) + vy * (y - ay) + vz * (z - az)
    area, s, t = uu * vv - uv * uv, vv * up - uv * vp, uu * vp - uv * up
    if s >= 0 and t >= 0 and s + t <= area and area > 1e-28:
        s, t = s / area, t / area
    else:
        first, second = min(max(up / (uu + 1e-30), 0.0), 1.0), min(max(vp / (vv + 1e-30), 0.0), 1.0)
        across, pull = uu - 2 * uv + vv, vp - up + uu - uv
        third = min(max(pull / (abs(across) + 1e-30), 0.0), 1.0)
        on_first, on_second = first * (first * uu - 2 * up), second * (second * vv - 2 * vp)
        on_third = uu - 2 * up + third * (third * across - 2 * pull)
        if on_third < min(on_first, on_second):
            s, t = 1 - third, third
        elif on_first < on_second:
            s, t = first, 0.0
        else:
            s, t = 0.0, second
    return ax + s * ux + t * vx, ay + s * uy + t * vy, az + s * uz + t * vz
