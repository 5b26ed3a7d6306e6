"""Splines of half and a quarter of the size, added around a solid's inner corners."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .corners import Corners, bridged_gaps
from .integrals import Integrals, integrate
from .splines import Grid, Splines

_STEPS = np.array(list(np.ndindex(4, 4, 4))) - 1
_COARSE = 1.5  # cell size over wall thickness
_MOST_SPLINES, _SPARE_SPLINES = 2100, 420
_REACH = 1.85  # a finer spline is used if its centre is within this many of its cells of a corner


@dataclass(frozen=True)
class _Level:
    splines: Splines
    zone: np.ndarray  # the quadrature points under the splines in use
    used: np.ndarray  # the splines in use
    expansion: sparse.csr_array  # (splines, unknowns of this level and the coarser ones)


class RefinedSplines:
    """Splines on `grid` over the solid that `points` (n, 3) fill, followed by finer ones that add detail.

    `surface` and `normals` (m, 3) sample its boundary, and `wall` is its mean thickness.
    """

    def __init__(
        self, grid: Grid, points: np.ndarray, surface: np.ndarray, normals: np.ndarray, wall: float, effort: float
    ) -> None:
        self._points = points
        self.coarsest = splines = Splines(grid, points)
        self._levels: list[_Level] = []
        expansion, zone = sparse.eye_array(len(splines.centres), format="csr"), np.arange(len(points))
        corners = Corners.find(grid, surface, normals)
        plan, depths = _plan(grid, corners, bridged_gaps(splines, surface, normals), wall, effort)
        self._softening = corners.softening(grid, depths, points)
        for wanted in plan:
            grid = grid.halved()
            # The spline at index i covers the cells i - 3 to i.
            covered = wanted.copy()
            for axis in range(3):
                for shift in (1, 2):
                    covered |= np.roll(covered, -shift, axis)
            zone = zone[covered[:-3, :-3, :-3].ravel()[grid.locate(points.take(zone, axis=0))[0]]]
            finer = Splines(grid, points[zone])
            used = np.flatnonzero(wanted[tuple(np.round(grid.scaled(finer.centres) + 1).astype(int).T)])
            own = sparse.csr_array(sparse.eye_array(len(finer.centres)))[:, used]
            expansion = sparse.csr_array(
                sparse.hstack([finer.from_coarser(splines, points[zone]) @ expansion, own], "csr")
            )
            self._levels.append(_Level(finer, zone, used, expansion))
            splines = finer
        self.centres = np.concatenate([self.coarsest.centres, *(one.splines.centres[one.used] for one in self._levels)])

    def values(self, points: np.ndarray, derivative: int | None = None) -> sparse.csr_array:
        """Every spline's value (n, splines) at points in the solid, or its derivative along one axis."""
        finer = [level.splines.values(points, derivative)[:, level.used] for level in self._levels]
        return sparse.csr_array(sparse.hstack([self.coarsest.values(points, derivative), *finer], "csr"))

    def integrate(self, volumes: np.ndarray, filler: float) -> Integrals:
        """Integrals of all the splines against each other, given the volume (n,) of each point."""

        def over(splines: Splines, rows: np.ndarray, zone: np.ndarray, filler: float) -> Integrals:
            return integrate(
                splines, rows, self._points.take(zone, axis=0), volumes[zone], self._softening[zone], filler
            )

        whole = over(self.coarsest, np.arange(len(self.coarsest.centres)), np.arange(len(volumes)), filler)
        for level in self._levels:
            rows = over(level.splines, level.used, level.zone, 0).times(level.expansion)
            # Details are zero in a rigid motion, so a faint spring to the ground can stand in for the filler.
            entries = rows.pattern.tocoo()
            diagonal = np.flatnonzero(entries.col == entries.row + len(whole.pattern.indptr) - 1)
            rows.terms[diagonal, :9:4] += 1e-2 * filler * level.splines.grid.cell.min()
            whole = whole.bordered(rows)
        return whole


def _plan(
    grid: Grid, corners: Corners, gaps: np.ndarray, wall: float, effort: float
) -> tuple[list[np.ndarray], np.ndarray]:
    """For each level, which splines to use, by index on its grid; and how many levels each corner point gets.

    Short corners come first: they are cheap, and all of a joint's load goes through them.
    """
    grids = [grid.halved(), grid.halved().halved()]
    wanted = [np.zeros(np.add(finer.shape, 3), bool) for finer in grids]
    slots = _around(grids[0], gaps)
    # Cells much larger than the wall is thick must be halved along corners of any length.
    due = [grid.cell.max() / 2**level > _COARSE * wall for level in range(len(grids))]
    budget, spare = effort * _MOST_SPLINES, effort * _SPARE_SPLINES
    if len(slots) <= budget:
        wanted[0].ravel()[slots] = True
        budget -= len(slots)
    options = [
        (level, members, _around(finer, corners.points[members]))
        for members in (np.flatnonzero(corners.groups == group) for group in np.unique(corners.groups))
        for level, finer in enumerate(grids)
    ]
    depths = np.zeros(len(corners.points), int)
    for level, members, splines in sorted(options, key=lambda option: (len(option[2]) + 40) * 2 ** option[0]):
        cost = np.count_nonzero(~wanted[level].ravel()[splines])
        if depths[members[0]] == level and cost <= (budget if due[level] else spare):
            budget, spare = (budget - cost, spare) if due[level] else (budget, spare - cost)
            wanted[level].ravel()[splines] = True
            depths[members] += 1
    return [level for level in wanted if level.any()], depths


def _around(grid: Grid, points: np.ndarray) -> np.ndarray:
    """Flat indices of the grid's splines whose centres are near the points (k, 3)."""
    places = grid.scaled(points)[:, None] + 1
    indices = places.astype(int) + _STEPS
    near = indices[np.linalg.norm(indices - places, axis=2) < _REACH]
    return np.unique(np.ravel_multi_index(tuple(near.T), np.add(grid.shape, 3), mode="clip"))
