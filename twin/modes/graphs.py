"""Undirected graphs given as lists of edges."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def graph(count: int, edges: np.ndarray) -> sparse.csr_array:
    """The symmetric adjacency matrix of `count` vertices joined by `edges` (e, 2)."""
    return sparse.csr_array((np.ones(edges.size, bool), (edges.ravel(), edges[:, ::-1].ravel())), (count, count))


def components(count: int, edges: np.ndarray) -> np.ndarray:
    """The connected component (count,) of each vertex."""
    links = sparse.coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(count, count))
    return connected_components(links, directed=False)[1]
