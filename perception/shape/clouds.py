"""Distances between point clouds, even subsets of them, and PLY files."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from ...errors import InputError
from ...kernels import kernel_with

CLOUD_POINTS = 2000  # in a reconstruction, as in the paper
TRUTH_POINTS = 5000


def nearest(points: np.ndarray, cloud: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of `points` (n, 3), the distance to the nearest point of `cloud` (m, 3), and that point's index."""
    distances, indices = KDTree(cloud, leafsize=24, balanced_tree=False).query(points)
    return np.asarray(distances), np.asarray(indices)


def chamfer_l1(first: np.ndarray, second: np.ndarray) -> float:
    """The sum of the two mean distances from one cloud (n, 3) to the nearest points of the other."""
    if not (len(first) and len(second)):
        raise InputError("a cloud with no points has no Chamfer distance")
    return float(nearest(first, second)[0].mean() + nearest(second, first)[0].mean())


def even_subset(points: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Indices of up to `count` of `points` (n, 3), each the farthest from those before it.

    Distances are multiplied by `weights` (n,), so the subset is denser where they are high.
    """
    weights = np.ones(len(points)) if weights is None else weights
    x, y, z = np.ascontiguousarray((points - points[:1]).T, np.float32)
    return _farthest_first(x, y, z, np.square(weights, dtype=np.float32), min(count, len(points)))


@kernel_with(fastmath=True)
def _farthest_first(x: np.ndarray, y: np.ndarray, z: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    # Positive floats sort as their bits do. With the index in the low bits, one vectorised maximum finds the point.
    chosen, gaps = np.empty(count, np.int64), np.empty(len(x), np.float32)
    bits, keys = gaps.view(np.int32), np.full(len(x), 2**31 - 1, np.int32)
    mask = np.int32(2 ** int(np.ceil(np.log2(len(x) + 1))) - 1)
    pick = np.argmax(weights) if count else 0
    for number in range(count):
        chosen[number], at_x, at_y, at_z = pick, x[pick], y[pick], z[pick]
        keys[pick], best = -1, np.int32(-1)
        for i in range(len(x)):
            gaps[i] = weights[i] * ((x[i] - at_x) ** 2 + (y[i] - at_y) ** 2 + (z[i] - at_z) ** 2)
        for i in range(len(x)):
            keys[i] = min(keys[i], np.int32(bits[i] & ~mask | np.int32(i)))
            best = max(best, keys[i])
        pick = best & mask
    return chosen


def write_ply(path: str | Path, points: np.ndarray) -> Path:
    """Write `points` (n, 3), in metres, as a binary PLY cloud."""
    import trimesh

    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.PointCloud(points).export(path, file_type="ply")
    return path
