"""Connectivity and extent, as the mending steps need them."""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull

from .triangles import Mesh


def graph(pairs: np.ndarray, count: int, weights: np.ndarray | None = None) -> csr_array:
    """The graph on `count` nodes with an edge for each row of `pairs` (k, 2)."""
    weights = np.ones(len(pairs)) if weights is None else weights
    return csr_array(coo_array((weights, tuple(pairs.T.astype(np.int32))), shape=(count, count)))


def components(pairs: np.ndarray, count: int) -> np.ndarray:
    """(count,): a label for each node, shared by the nodes that `pairs` (k, 2) connect."""
    return connected_components(graph(pairs, count), directed=False)[1]


def split(mesh: Mesh, labels: np.ndarray, least_area: float = 0.0) -> list[Mesh]:
    """A mesh for each label of the faces, largest first."""
    areas = np.bincount(labels, mesh.areas)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    return [mesh.select(members[label]) for label in np.argsort(-areas) if areas[label] > least_area]


def connected_pieces(mesh: Mesh, least_area: float = 0.0) -> list[Mesh]:
    """The pieces that share no vertex, largest first."""
    return split(mesh, components(mesh.half_edges, len(mesh.vertices))[mesh.faces[:, 0]], least_area)


def hull(points: np.ndarray) -> ConvexHull:
    """The convex hull, even of points that lie in one plane."""
    return ConvexHull(points, qhull_options="QJ")


def diameter(points: np.ndarray) -> float:
    """The distance between the two points that lie farthest apart, found by walking from end to end."""
    end, reach = points.mean(axis=0), 0.0
    for _ in range(4):
        distances = np.linalg.norm(points - end, axis=1)
        end, reach = points[distances.argmax()], float(distances.max())
    return reach
