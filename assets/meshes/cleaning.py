"""From a heap of triangles to one surface: no seam, no doubled or empty face, and not too many faces."""

from collections import defaultdict

import numpy as np
from scipy.spatial import KDTree

from .graphs import components
from .triangles import Mesh

MOST_FACES = 20_000

# As shares of the mesh's size. Exporters round coordinates, and CAD programs mesh each face apart.
_SEAM_WIDTH = 2e-5
_CRACK_WIDTH = 5e-4
_MOST_CRACK_EDGES = 60_000
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def clean(mesh: Mesh, size: float) -> Mesh:
    """The same surface, joined up, in about `MOST_FACES` faces at most. `size` is the object's diameter."""
    mesh = _renumber(mesh, _first_equal_row(mesh.vertices + 0.0))
    if len(mesh.border):
        mesh = _close_seams(mesh, _SEAM_WIDTH * size)
    if 0 < len(mesh.border) <= _MOST_CRACK_EDGES:
        mesh = _close_cracks(mesh, _CRACK_WIDTH * size)
    if len(mesh.faces) > MOST_FACES:
        from .decimation import decimate  # Numba is slow to import, and most meshes do not need it

        mesh = decimate(mesh, size, MOST_FACES)
    return mesh


def _first_equal_row(rows: np.ndarray) -> np.ndarray:
    """For each row of three 8-byte numbers, the index of one row that stands for all that equal it."""
    # Sorting one hash a row is ten times faster than np.unique(axis=0).
    bits = np.ascontiguousarray(rows).view(np.uint64)
    keys = np.zeros(len(rows), np.uint64)
    for column, mixer in zip(bits.T, _MIXERS, strict=True):
        keys = (keys ^ column ^ (column >> np.uint64(32))) * mixer
        keys ^= keys >> np.uint64(29)
    order = np.argsort(keys)
    starts = np.flatnonzero(np.r_[True, np.diff(keys[order]) != 0])
    firsts = np.empty(len(rows), np.int64)
    firsts[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(rows)))
    return firsts


def _renumber(mesh: Mesh, targets: np.ndarray) -> Mesh:
    """Move each vertex to its target, and drop the faces that then collapse or repeat."""
    faces = targets[mesh.faces]
    ordered = np.sort(faces, axis=1)
    whole = (ordered[:, 0] < ordered[:, 1]) & (ordered[:, 1] < ordered[:, 2])
    return Mesh(mesh.vertices, faces).select(whole & (_first_equal_row(ordered) == np.arange(len(faces))))


def _close_seams(mesh: Mesh, width: float) -> Mesh:
    loose = np.unique(mesh.border)
    points = mesh.vertices[loose]
    distances, near = KDTree(points).query(points, k=8, distance_upper_bound=width)
    rows, columns = np.nonzero(np.isfinite(distances))
    if len(rows) == len(loose):
        return mesh
    labels = components(np.column_stack([rows, np.asarray(near)[rows, columns]]), len(loose))
    targets = np.arange(len(mesh.vertices))
    targets[loose] = loose[np.unique(labels, return_index=True)[1]][labels]
    return _renumber(mesh, targets)


def _close_cracks(mesh: Mesh, width: float) -> Mesh:
    """Split each border edge at the border vertices that lie on it, so that both sides share their edges."""
    loose = np.unique(mesh.border)
    starts, ends = mesh.vertices[mesh.border.T]
    spans = ends - starts
    lengths = np.linalg.norm(spans, axis=1)
    _, near = KDTree(mesh.vertices[loose]).query(starts + spans / 2, k=min(len(loose), 32))
    near = loose[near]
    offsets = mesh.vertices[near] - starts[:, None]
    along = np.einsum("ekj,ej->ek", offsets, spans) / lengths[:, None] ** 2
    gaps = np.linalg.norm(offsets - along[..., None] * spans[:, None], axis=2)
    # A vertex must be much nearer to the edge than to its ends, or the border's own bends would count.
    on_edge = gaps < np.minimum(width, 0.25 * np.minimum(along, 1 - along) * lengths[:, None] - 1e-6 * width)
    if not on_edge.any():
        return mesh
    inserted = defaultdict(list)
    for edge in np.flatnonzero(on_edge.any(axis=1)):
        found = on_edge[edge]
        inserted[tuple(mesh.border[edge])] = near[edge, found][np.argsort(along[edge, found])].tolist()
    touched = np.isin(mesh.faces, [start for start, _ in inserted]).any(axis=1)
    centres, faces = [], []
    for corners, centre in zip(mesh.faces[touched].tolist(), mesh.centres[touched], strict=True):
        ring = []
        for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
            ring += [start, *(vertex for vertex in inserted[start, end] if vertex not in corners)]
        if len(ring) == 3:
            faces.append(ring)
        else:
            hub = len(mesh.vertices) + len(centres)
            faces += [[hub, start, end] for start, end in zip(ring, ring[1:] + ring[:1], strict=True)]
            centres.append(centre)
    return Mesh(np.vstack([mesh.vertices, *centres]), np.vstack([mesh.faces[~touched], faces]))
