"""Splines of half and a quarter of the size, added around a solid's inner corners."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .corners import Corners
from .integrals import Integrals, integrate
from .splines import Grid, Splines

_LEVELS = 2
_REACH = 1.7  # a finer spline is used if its centre is within this many of its cells of a corner


@dataclass(frozen=True)
class _Level:
    splines: Splines
    zone: np.ndarray  # the quadrature points under the splines in use
    used: np.ndarray  # the splines in use
    expansion: sparse.csr_array  # (splines, unknowns of this level and the coarser ones)


class RefinedSplines:
    """Splines on `grid` over the solid that `points` (n, 3) fill, followed by finer ones that add detail."""

    def __init__(self, grid: Grid, points: np.ndarray, corners: Corners, budget: float) -> None:
        self._points = points
        self.coarsest = splines = Splines(grid, points)
        self._levels: list[_Level] = []
        expansion, zone = sparse.eye_array(len(splines.centres), format="csr"), np.arange(len(points))
        plan, depths = _plan(grid, corners, budget)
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
            own = sparse.eye_array(len(finer.centres), format="csr")[:, used]
            expansion = sparse.hstack([finer.from_coarser(splines, points[zone]) @ expansion, own], "csr")
            self._levels.append(_Level(finer, zone, used, expansion))
            splines = finer
        self.centres = np.concatenate([self.coarsest.centres, *(one.splines.centres[one.used] for one in self._levels)])

    def values(self, points: np.ndarray, derivative: int | None = None) -> sparse.csr_array:
        """Every spline's value (n, splines) at points in the solid, or its derivative along one axis."""
        finer = [level.splines.values(points, derivative)[:, level.used] for level in self._levels]
        return sparse.hstack([self.coarsest.values(points, derivative), *finer], "csr")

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
            diagonal = np.flatnonzero(entries.col == entries.row + whole.pattern.shape[0])
            rows.terms[diagonal, :9:4] += 1e-2 * filler * level.splines.grid.cell.min()
            whole = whole.bordered(rows)
        return whole


def _plan(grid: Grid, corners: Corners, budget: float) -> tuple[list[np.ndarray], np.ndarray]:
    """For each level, which splines to use, by index on its grid; and how many levels each corner point gets.

    Short corners come first: they are cheap, and all of a joint's load goes through them.
    """
    steps = np.array(list(np.ndindex(4, 4, 4))) - 1
    wanted, options = [], []
    for level in range(_LEVELS):
        grid = grid.halved()
        wanted.append(np.zeros(np.add(grid.shape, 3), bool))
        for group in np.unique(corners.groups):
            places = grid.scaled(corners.points[corners.groups == group])[:, None] + 1
            indices = places.astype(int) + steps
            indices = indices[np.linalg.norm(indices - places, axis=2) < _REACH]
            flat = np.unique(np.ravel_multi_index(tuple(indices.T), wanted[level].shape, mode="clip"))
            options.append((len(flat), level, group, flat))
    depths = np.zeros(len(corners.points), int)
    for cost, level, group, flat in sorted(options, key=lambda option: (option[0] + 40) * 2 ** option[1]):
        if cost <= budget and np.all(depths[corners.groups == group] == level):
            budget -= cost
            wanted[level].ravel()[flat] = True
            depths[corners.groups == group] += 1
    return wanted[: depths.max(initial=0)], depths
