"""Inner corners of a solid, such as where a handle meets a wall.

Strain is singular there. Smooth splines spread the joint over a cell, which makes it too stiff by an amount
proportional to the cell's size. Softening the material within one cell cancels most of that error, and
vanishes with the cell: this is the energy-corrected finite element method.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from .graphs import components
from .sampling import least_of_each
from .splines import Grid, Splines

_BRIDGED = 0.15  # of the splines' values, in common to both sides of a gap
_SHARP = 0.7  # cosine between the normals on the two sides of a corner
# At a right angle. These three were fitted to converged solutions of brackets, posts, vessels and handles.
_SOFTENING = 0.85
_SOFT_RADIUS = 1.0  # cells
_SHRINKING = 0.61  # of that radius with each level of finer splines


@dataclass(frozen=True)
class Corners:
    points: np.ndarray  # (k, 3) along concave edges and tight fillets
    angles: np.ndarray  # (k,) rad by which the surface turns
    groups: np.ndarray  # (k,) the connected edge that each point lies on

    @classmethod
    def find(cls, grid: Grid, surface: np.ndarray, normals: np.ndarray) -> "Corners":
        """Where nearby `surface` points (n, 3) each lie above the other's tangent plane."""
        size = grid.cell.min()
        chosen = _one_per_facing(grid, surface, normals, 6)
        points, normals = surface[chosen], normals[chosen]
        first, second = KDTree(points, balanced_tree=False).query_pairs(0.35 * size, output_type="ndarray").T
        cosines = np.asarray(sum(axis[first] * axis[second] for axis in normals.T.copy()))
        first, second, cosines = (column[np.abs(cosines) < _SHARP] for column in (first, second, cosines))
        offsets = points[second] - points[first]
        rises = np.stack([np.sum(offsets * normals[first], axis=1), -np.sum(offsets * normals[second], axis=1)]) / 2
        # From the pair's middle down to the line in which their tangent planes meet.
        steps = (rises - cosines * rises[::-1]) / (1 - cosines**2)
        found = points[first] + offsets / 2 - steps[0, :, None] * normals[first] - steps[1, :, None] * normals[second]
        inside = np.all((grid.scaled(found) > 0) & (grid.scaled(found) < grid.shape), axis=1)
        concave = np.flatnonzero((rises.min(axis=0) > 0.005 * size) & inside)
        voxels = np.unique(_boxes(grid, found[concave], 8), return_inverse=True)[1]
        best = concave[least_of_each(voxels, np.linalg.norm(offsets[concave], axis=1))]
        near = KDTree(found[best]).query_pairs(0.5 * size, output_type="ndarray")
        return cls(found[best], np.arccos(cosines[best]), components(len(best), near))

    def softening(self, grid: Grid, levels: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The share (n,) of the stiffness to take away at `points`, if each corner point has `levels` halvings."""
        shares = np.zeros(len(points))
        if not len(levels):
            return shares
        halves = grid.halved()
        around = np.zeros(halves.shape, bool)
        around[tuple(halves.scaled(self.points).astype(int).T)] = True
        near = np.flatnonzero(ndimage.maximum_filter(around, 5).ravel()[halves.locate(points)[0]])
        for level in np.unique(levels):
            own = np.flatnonzero(levels == level)
            radius = _SOFT_RADIUS * _SHRINKING**level
            tree = KDTree(grid.scaled(self.points[own]), leafsize=32)
            distances, nearest = tree.query(grid.scaled(points[near]), eps=0.3, distance_upper_bound=radius)
            within = np.isfinite(distances)
            sharpness = np.minimum(1 - np.cos(self.angles[own[np.asarray(nearest)[within]]]), 1) ** 1.5
            own_shares = _SOFTENING * sharpness * (1 - distances[within] / radius)
            shares[near[within]] = np.maximum(shares[near[within]], own_shares)
        return shares


def bridged_gaps(splines: Splines, surface: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Points (k, 3) of the `surface` that share their splines with the far side of a gap, as at a slot's end."""
    chosen = _one_per_facing(splines.grid, surface, normals, 3)
    points, normals = surface[chosen], normals[chosen]
    steps = splines.grid.cell.min() * np.arange(1, 10) / 6
    probes = points[:, None] + steps[:, None] * normals[:, None]
    filled = splines.pieces_at(probes.reshape(-1, 3)).reshape(len(points), -1) >= 0
    across = np.flatnonzero(~filled[:, 0] & filled.any(axis=1))
    far = probes[across, filled[across].argmax(axis=1)]
    shared = splines.values(points[across]).minimum(splines.values(far)).sum(axis=1)
    return points[across[shared > _BRIDGED]]


def _one_per_facing(grid: Grid, points: np.ndarray, normals: np.ndarray, per_cell: int) -> np.ndarray:
    facings = np.round(normals + 1).astype(int) @ (9, 3, 1)
    return np.unique(27 * _boxes(grid, points, per_cell) + facings, return_index=True)[1]


def _boxes(grid: Grid, points: np.ndarray, per_cell: int) -> np.ndarray:
    return (per_cell * grid.scaled(points)).astype(np.int64) @ (1 << 36, 1 << 18, 1)
