"""Fewer faces for the same shape, by collapsing the edges that matter least (quadric error).

A vertex only ever moves onto a neighbour, and no collapse may pinch or turn the surface. So a closed mesh
stays closed, the two sides of a thin wall stay apart, and a subdivided mesh keeps its exact shape.
"""

import numpy as np

from ...kernels import helper, kernel
from .triangles import Mesh

# As shares of the mesh's size. The first is the rounding of a file's coordinates.
_FIRST_TOLERANCE = 2e-6
_LARGEST_DEVIATION = 2e-3
_MOST_FACES_AT_A_VERTEX = 200


def decimate(mesh: Mesh, size: float, most_faces: int) -> Mesh:
    """The mesh in `most_faces` faces, or as few as its shape allows. `size` is its diameter."""
    points = (mesh.vertices - mesh.vertices.mean(axis=0)) / size
    faces, kept = np.array(mesh.faces, np.int64, order="C"), np.arange(len(points))
    is_edge = np.ones(faces.size, bool)
    is_edge[mesh.twins] = False
    on_edge = np.zeros(len(points), bool)
    on_edge[mesh.half_edges[is_edge]] = True
    quadrics = _quadrics(points, faces, mesh.normals, is_edge)
    # A vertex's error is summed over the original faces that it stands for.
    tolerance, last_tolerance = _FIRST_TOLERANCE, _LARGEST_DEVIATION * (6 * len(faces) / most_faces) ** 0.5
    while len(faces) > most_faces and tolerance < last_tolerance:
        alive = _collapse(points, faces, quadrics, on_edge, tolerance**2, len(faces) - most_faces)
        removed = 1 - alive.mean()
        tolerance *= 4 if removed < 0.02 else 2 if removed < 0.2 else 1
        faces = faces[alive]
        used = np.zeros(len(points), bool)
        used[faces] = True
        faces = (np.cumsum(used) - 1)[faces]
        points, quadrics, on_edge, kept = points[used], quadrics[used], on_edge[used], kept[used]
    return Mesh(mesh.vertices[kept], faces)


@helper
def _add_plane(quadric: np.ndarray, x: float, y: float, z: float, point: np.ndarray) -> None:
    d = -(x * point[0] + y * point[1] + z * point[2])
    for index, term in enumerate((x * x, y * y, z * z, x * y, x * z, y * z, x * d, y * d, z * d, d * d)):
        quadric[index] += term


@kernel
def _quadrics(points: np.ndarray, faces: np.ndarray, normals: np.ndarray, is_edge: np.ndarray) -> np.ndarray:
    """(n, 10): each vertex's summed squared distance to its faces, and to planes that hold open edges."""
    quadrics = np.zeros((len(points), 10))
    for face in range(len(faces)):
        x, y, z = normals[face, 0], normals[face, 1], normals[face, 2]
        for corner in range(3):
            start, end = faces[face, corner], faces[face, (corner + 1) % 3]
            _add_plane(quadrics[start], x, y, z, points[start])
            if is_edge[3 * face + corner]:
                u, v, w = _between(points, start, end)
                a, b, c = y * w - z * v, z * u - x * w, x * v - y * u
                length = (a * a + b * b + c * c) ** 0.5 + 1e-300
                for vertex in (start, end):
                    _add_plane(quadrics[vertex], a / length, b / length, c / length, points[start])
    return quadrics


@helper
def _between(points: np.ndarray, start: int, end: int) -> tuple[float, float, float]:
    return (
        points[end, 0] - points[start, 0],
        points[end, 1] - points[start, 1],
        points[end, 2] - points[start, 2],
    )


@helper
def _error(q: np.ndarray, row: int, x: float, y: float, z: float) -> float:
    squares = q[row, 0] * x * x + q[row, 1] * y * y + q[row, 2] * z * z + q[row, 9]
    products = q[row, 3] * x * y + q[row, 4] * x * z + q[row, 5] * y * z
    return squares + 2 * (products + q[row, 6] * x + q[row, 7] * y + q[row, 8] * z)


@helper
def _normal(points: np.ndarray, a: int, b: int, c: int) -> tuple[float, float, float, float]:
    """A triangle's unit normal, and roughly its width over its length."""
    u, v, w = _between(points, a, b)
    r, s, t = _between(points, a, c)
    x, y, z = v * t - w * s, w * r - u * t, u * s - v * r
    length = (x * x + y * y + z * z) ** 0.5 + 1e-300
    return (
        x / length,
        y / length,
        z / length,
        length / (u * u + v * v + w * w + r * r + s * s + t * t + 1e-300),
    )


@helper
def _may_collapse(
    points: np.ndarray,
    faces: np.ndarray,
    own: np.ndarray,
    theirs: np.ndarray,
    vertex: int,
    target: int,
    on_edge: bool,
    limit: float,
) -> bool:
    """`own` and `theirs` are the faces at `vertex` and at `target`; a dead face has the corners -1."""
    shared, first_wing, second_wing = 0, -1, -1
    for face in own:
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        if target in (a, b, c):
            shared, first_wing, second_wing = shared + 1, a + b + c - vertex - target, first_wing
    if shared != (1 if on_edge else 2):
        return False
    for face in own:
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        if a < 0 or target in (a, b, c):
            continue
        b, c = (b, c) if a == vertex else (c, a) if b == vertex else (a, b)
        x, y, z, old_width = _normal(points, vertex, b, c)
        u, v, w, width = _normal(points, target, b, c)
        # A face far narrower than the tolerance is noise, and its normal means nothing.
        r, s, t = _between(points, b, c)
        is_noise = old_width < 1e-6 or old_width**2 * (r * r + s * s + t * t) < 1e-4 * limit
        if width < min(1e-3, old_width / 4) or not (is_noise or x * u + y * v + z * w > 0.5):
            return False
        # Any neighbour in common, beyond the edge's own faces, would pinch the surface.
        for other in (b, c):
            if other != first_wing and other != second_wing:
                for far in theirs:
                    if other in (faces[far, 0], faces[far, 1], faces[far, 2]):
                        return False
    return len(own) + len(theirs) > 6 or on_edge


@kernel
def _collapse(
    points: np.ndarray,
    faces: np.ndarray,
    quadrics: np.ndarray,
    on_edge: np.ndarray,
    limit: float,
    surplus: int,
) -> np.ndarray:
    """One pass, in place: each vertex moves along its shortest allowed edge. Returns which faces are left."""
    starts = np.zeros(len(points) + 2, np.int64)
    for vertex in faces.ravel():
        starts[vertex + 2] += 1
    for vertex in range(len(points)):
        starts[vertex + 2] += starts[vertex + 1]
    incident = np.empty(faces.size, np.int64)
    for index, vertex in enumerate(faces.ravel()):
        incident[starts[vertex + 1]] = index // 3
        starts[vertex + 1] += 1
    busy = np.zeros(len(points), np.bool_)
    options, lengths = np.empty(2 * _MOST_FACES_AT_A_VERTEX, np.int64), np.empty(2 * _MOST_FACES_AT_A_VERTEX)
    for vertex in range(len(points)):
        own = incident[starts[vertex] : starts[vertex + 1]]
        if busy[vertex] or len(own) > _MOST_FACES_AT_A_VERTEX or surplus <= 0:
            continue
        count = 0
        for face in own:
            for corner in range(3):
                target = faces[face, corner]
                if target >= 0 and target != vertex and not busy[target]:
                    x, y, z = points[target, 0], points[target, 1], points[target, 2]
                    if _error(quadrics, vertex, x, y, z) + _error(quadrics, target, x, y, z) < limit:
                        u, v, w = _between(points, vertex, target)
                        options[count], lengths[count] = target, u * u + v * v + w * w
                        count += 1
        tried = -1
        for _ in range(count):
            best = lengths[:count].argmin()
            target, lengths[best] = options[best], np.inf
            if target == tried:
                continue
            tried = target
            theirs = incident[starts[target] : starts[target + 1]]
            if _may_collapse(points, faces, own, theirs, vertex, target, on_edge[vertex], limit):
                for face in own:
                    dies = target in (faces[face, 0], faces[face, 1], faces[face, 2])
                    surplus -= dies
                    for corner in range(3):
                        if dies or faces[face, corner] == vertex:
                            faces[face, corner] = -1 if dies else target
                for term in range(10):
                    quadrics[target, term] += quadrics[vertex, term]
                busy[target] = True
                break
    return faces[:, 0] >= 0
