"""Cubic B-splines on a regular grid around a solid.

A spline whose support meets the solid in several separate pieces is copied once for each, so that the prongs
of a fork, or a mug and its handle, move independently although they share cells.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from ...kernels import kernel
from .graphs import components

VOXELS = 12  # along a cell: gaps narrower than about one voxel count as closed
# Row i holds the coefficients of 1, x, x2 and x3 in the i-th spline over a cell.
POLYNOMIALS = np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6
# The five splines of half the size over a cell, as shares of the four of full size.
_HALVING = np.array([[4, 4, 0, 0], [1, 6, 1, 0], [0, 4, 4, 0], [0, 1, 6, 1], [0, 0, 4, 4]]) / 8
_MOST_CELLS = 250_000  # in the whole box, which bounds the memory that a wire frame takes
_CHEAP_SLICE = 90
_LOCAL = np.array(list(itertools.product(range(4), repeat=3)))


@dataclass(frozen=True)
class Grid:
    origin: np.ndarray  # (3,) m
    cell: np.ndarray  # (3,) m
    shape: tuple[int, ...]
    voxels: int = VOXELS

    @classmethod
    def around(cls, low: np.ndarray, high: np.ndarray, size: float) -> "Grid":
        """Cells of at most `size` that fit the box snugly."""
        extent = (high - low) * (1 + 1e-6) + 1e-9
        counts = np.ceil(extent / size)
        cell = np.maximum(extent / counts, 0.8 * size)
        return cls((low + high - counts * cell) / 2 - 1e-7 * cell, cell, tuple(counts.astype(int)))

    @classmethod
    def within_budget(cls, low: np.ndarray, high: np.ndarray, surface: np.ndarray, budget: float) -> "Grid":
        """The finest grid that keeps to `budget`: the number of splines that touch the `surface` points (n, 3),
        counted more heavily where the solid's cross-sections, and so the factor's fronts, are large.
        """
        coarse, fine = (high - low).max(), (high - low).max() / 200
        for _ in range(9):
            size = np.sqrt(coarse * fine)
            grid = cls.around(low, high, size)
            touched = np.zeros(np.add(grid.shape, 3), bool)
            touched[tuple(grid.scaled(surface).astype(int).T)] = True
            for axis in range(3):
                for shift in (1, 2):
                    touched |= np.roll(touched, shift, axis)
            slices = (touched.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1)))
            work = min(counts @ (1 + (counts / _CHEAP_SLICE) ** 2) for counts in slices)
            coarse, fine = (size, fine) if work <= budget and touched.size <= _MOST_CELLS else (coarse, size)
        return cls.around(low, high, coarse)

    def halved(self) -> "Grid":
        """Cells of half the size, made of the same voxels."""
        return Grid(self.origin, self.cell / 2, tuple(2 * count for count in self.shape), self.voxels // 2)

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Flat indices (n,) of each point's cell, and of its voxel in that cell."""
        cells, voxels = np.zeros((2, len(points)), np.int64)
        _locate(points, self.origin, self.voxels / self.cell, np.array(self.shape), self.voxels, cells, voxels)
        return cells, voxels

    def scaled(self, points: np.ndarray) -> np.ndarray:
        """Points (n, 3) in cells from the origin."""
        return (points - self.origin) / self.cell


class Splines:
    """The splines over the solid that `points` (n, 3) fill. A piece is a connected part of one cell."""

    def __init__(self, grid: Grid, points: np.ndarray) -> None:
        self.grid = grid
        cells, voxels = self.grid.locate(points)
        used = np.flatnonzero(np.bincount(cells))
        self._block_of = np.full(np.prod(grid.shape), -1)
        self._block_of[used] = np.arange(len(used))
        places = self._block_of[cells] * self.grid.voxels**3 + voxels
        filled = np.zeros((len(used), self.grid.voxels, self.grid.voxels, self.grid.voxels), bool)
        filled.ravel()[places] = True
        within_a_cell = np.zeros((3, 3, 3, 3), bool)
        within_a_cell[1] = True
        self._labels = np.empty(filled.shape, np.int32)
        ndimage.label(filled, within_a_cell, output=self._labels)
        self._labels -= 1
        self.point_pieces = self._labels.ravel()[places]
        piece_cells = np.empty(self._labels.max() + 1, int)
        piece_cells[self.point_pieces] = cells
        self.piece_cells = np.column_stack(np.unravel_index(piece_cells, grid.shape))
        self.piece_splines = self._join(np.column_stack(np.unravel_index(used, grid.shape)))  # (pieces, 64)
        # A linear field's coefficients are its values at these centres.
        self.centres = np.empty((self.piece_splines.max() + 1, 3))
        self.centres[self.piece_splines] = grid.origin + (self.piece_cells[:, None] + _LOCAL - 1) * grid.cell

    def pieces_at(self, points: np.ndarray) -> np.ndarray:
        """The piece (n,) at each point, or -1 outside the solid."""
        cells, voxels = self.grid.locate(points)
        blocks, scaled = self._block_of[cells], self.grid.scaled(points)
        inside = (blocks >= 0) & np.all((scaled > -1e-6) & (scaled < np.add(self.grid.shape, 1e-6)), axis=1)
        return np.where(inside, self._labels.ravel()[blocks * self.grid.voxels**3 + voxels], -1)

    def values(self, points: np.ndarray, derivative: int | None = None) -> sparse.csr_array:
        """Every spline's value (n, splines) at points in the solid, or its derivative along one axis."""
        pieces = self.pieces_at(points)
        covered, pieces = pieces >= 0, pieces[pieces >= 0]
        local = self.grid.scaled(points[covered]) - self.piece_cells[pieces]
        factors = local[..., None] ** np.arange(4) @ POLYNOMIALS.T
        if derivative is not None:
            slopes = POLYNOMIALS[:, 1:] * (1, 2, 3) / self.grid.cell[derivative]
            factors[:, derivative] = local[:, derivative, None] ** np.arange(3) @ slopes.T
        values = np.einsum("ni,nj,nk->nijk", factors[:, 0], factors[:, 1], factors[:, 2])
        layout = (values.ravel(), self.piece_splines[pieces].ravel(), np.append(0, 64 * np.cumsum(covered)))
        return sparse.csr_array(layout, shape=(len(points), len(self.centres)))

    def from_coarser(self, coarser: "Splines", points: np.ndarray) -> sparse.csr_array:
        """Weights (splines, coarser splines) that carry a field from twice the cell size. Needs the own `points`."""
        a_point, a_place = np.empty(len(self.piece_cells), int), np.empty(len(self.centres), int)
        a_point[self.point_pieces] = np.arange(len(points))
        a_place[self.piece_splines.ravel()] = np.arange(self.piece_splines.size)
        pieces, local = np.divmod(a_place, 64)
        parents = coarser.pieces_at(points[a_point])[pieces]
        x, y, z = _HALVING[(self.piece_cells[pieces] % 2 + _LOCAL[local]).T]
        weights = np.einsum("ni,nj,nk->nijk", x, y, z).ravel()
        layout = (weights, coarser.piece_splines[parents].ravel(), 64 * np.arange(len(pieces) + 1))
        result = sparse.csr_array(layout, shape=(len(pieces), len(coarser.centres)))
        result.eliminate_zeros()
        return result

    def _join(self, block_cells: np.ndarray) -> np.ndarray:
        """Number the splines, so that touching pieces share those that cover both their cells."""
        blocks = np.pad(self._block_of.reshape(self.grid.shape), 1, constant_values=-1)
        count = len(self.piece_cells)
        ends = []
        for step in list(itertools.product((-1, 0, 1), repeat=3))[14:]:
            others = blocks[tuple((block_cells + 1 + step).T)]
            paired = np.flatnonzero(others >= 0)
            near, far = (
                self._labels[(slice(None), *({1: slice(-1, None), -1: slice(1), 0: slice(None)}[s] for s in way))]
                for way in (step, [-s for s in step])
            )
            near, far = near[paired], far[others[paired]]
            # Voxels also touch diagonally; the two filters find both labels where two pieces compete.
            window = (1, *(1 if s else 3 for s in step))
            highest = ndimage.maximum_filter(far, window, mode="nearest")
            lowest = ndimage.minimum_filter(np.where(far < 0, count, far), window, mode="nearest")
            touching = (near >= 0) & (highest >= 0)
            links = np.unique([near[touching] * np.int64(count) + side[touching] for side in (highest, lowest)])
            shared = np.flatnonzero(np.all((_LOCAL - step >= 0) & (_LOCAL - step < 4), axis=1))
            first, second = np.divmod(links[:, None], count)
            ends.append([(64 * first + shared).ravel(), (64 * second + shared - np.dot(step, (16, 4, 1))).ravel()])
        return components(64 * count, np.hstack(ends).T).reshape(count, 64)


@kernel
def _locate(
    points: np.ndarray,
    origin: np.ndarray,
    scale: np.ndarray,
    shape: np.ndarray,
    per_cell: int,
    cells: np.ndarray,
    voxels: np.ndarray,
) -> None:
    for point in range(len(points)):
        for axis in range(3):
            place = min(max(int((points[point, axis] - origin[axis]) * scale[axis]), 0), shape[axis] * per_cell - 1)
            cell = np.uint32(place) // np.uint32(per_cell)
            cells[point] = cells[point] * shape[axis] + cell
            voxels[point] = voxels[point] * per_cell + place - cell * per_cell
