"""Three-dimensional elasticity of the closed parts, on splines and with no volume mesh."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ...assets.objects import Part
from ...kernels import kernel
from .body import DETAIL, DISPLACEMENT, Anchors, Skin, cross_matrices, per_axis
from .refinement import RefinedSplines
from .sampling import Triangles, thin_out
from .splines import VOXELS, Grid

# A compact lump needs few splines, and thin walls more, or they come out too stiff.
_LEAST_WORK, _WORK_PER_SLENDERNESS, _MOST_WORK = 1300, 68, 20000
_FILLER = 1e-4  # of the stiffness: without it, splines that meet few points have modes of their own
_FILM = 1e-4  # surface points weigh this share of the mean thickness, so that every spline there is held


class Solid:
    """The closed parts as one `Body`. `materials` (parts,) numbers each part's material."""

    def __init__(self, parts: Sequence[Part], materials: np.ndarray, faces: Triangles, effort: float) -> None:
        self.axes = faces.principal_axes()
        faces = faces.turned(self.axes)
        area = faces.areas.sum()
        thickness = 2 * faces.volume / area
        budget = np.clip(_WORK_PER_SLENDERNESS * np.sqrt(area) / thickness, _LEAST_WORK, _MOST_WORK)
        corners = faces.corners.reshape(-1, 3)
        outline = faces.surface_points(np.sqrt(area / 8000))[0]
        grid = Grid.within_budget(
            corners.min(axis=0), corners.max(axis=0), outline, min(budget * effort, 4 * _MOST_WORK)
        )
        spacing = grid.cell.min() / VOXELS
        self._moduli = np.array([part.material.youngs_modulus for part in parts])
        surface, areas, on_face = faces.surface_points(spacing)
        inside, volumes, inside_parts = faces.inside_points(spacing, self._moduli)
        points = np.concatenate([surface, inside])
        volumes = np.concatenate([_FILM * thickness * areas, volumes])
        point_parts = np.concatenate([faces.parts[on_face], inside_parts])
        self.skin = Skin(surface @ self.axes.T, (faces.normals @ self.axes.T)[on_face], areas, faces.parts[on_face])
        self._surface = surface
        self.voxel = spacing
        self._splines = splines = RefinedSplines(grid, points, surface, faces.normals[on_face], thickness, effort)
        self.positions = splines.centres @ self.axes.T
        self.kinds = np.where(np.arange(len(self.positions)) < len(splines.coarsest.centres), DISPLACEMENT, DETAIL)
        densities = np.array([part.material.density for part in parts])
        self.part_masses = np.bincount(point_parts, volumes, len(parts)) * densities
        filler = _FILLER * self._moduli[faces.parts].min() * min(thickness / grid.cell.max(), 1) ** 3
        self.stiffness, self.mass = {}, {}
        for index in np.unique(materials[faces.parts]):
            material = parts[int(np.argmax(materials == index))].material
            integrals = splines.integrate(volumes * (materials[point_parts] == index), filler / material.youngs_modulus)
            self.stiffness[index], self.mass[index] = integrals.matrices(material, self.axes)

    def interpolation(self, chosen: np.ndarray) -> sparse.csr_array:
        return self._splines.values(self._surface[chosen])

    def anchors(self, chosen: np.ndarray) -> Anchors:
        return self._anchors(self._surface[chosen], self._moduli[self.skin.parts[chosen]])

    def anchors_near(self, points: np.ndarray, nearest: np.ndarray) -> Anchors:
        """Anchors at `points` (n, 3) that the solid contains, and for the others at the `nearest` skin points."""
        places = np.where(self.contains(points)[:, None], points @ self.axes, self._surface[nearest])
        return self._anchors(places, self._moduli[self.skin.parts[nearest]])

    def contains(self, points: np.ndarray) -> np.ndarray:
        return self._splines.coarsest.pieces_at(points @ self.axes) >= 0

    def thickness(self, chosen: np.ndarray) -> np.ndarray:
        """The distance, against the normal, to the nearest patch of surface that faces the other way."""
        skin = self.skin
        some = np.arange(0, len(skin.points), len(skin.points) // 40000 + 1)
        facing = skin.points[some] + 1e-2 * np.ptp(skin.points[some], axis=0).max() * skin.normals[some]
        patches = some[thin_out(facing, 3000)[0]]
        points, normals = skin.points[chosen], skin.normals[chosen]
        others, other_normals = skin.points[patches], skin.normals[patches]
        depths = np.full(len(chosen), np.inf)
        _nearest_far_side(points, normals, others, other_normals, 2 * skin.areas.sum() / len(patches), depths)
        found = np.isfinite(depths)
        return np.where(found, depths, np.median(depths[found]) if found.any() else self.voxel)

    def support(self, chosen: np.ndarray) -> np.ndarray:
        return self.skin.areas[chosen] * np.maximum(-self.skin.normals[chosen, 2], 1e-9)

    def _anchors(self, points: np.ndarray, moduli: np.ndarray) -> Anchors:
        half_curl = sum(
            sparse.kron(self._splines.values(points, axis), cross / 2)
            for axis, cross in enumerate(cross_matrices(self.axes.T))
        )
        size = self._splines.coarsest.grid.cell.min()
        displacement = per_axis(self._splines.values(points))
        return Anchors(
            points @ self.axes.T, displacement, sparse.csr_array(half_curl), moduli * size, moduli * size**3 / 12
        )


@kernel
def _nearest_far_side(
    points: np.ndarray,
    normals: np.ndarray,
    patches: np.ndarray,
    patch_normals: np.ndarray,
    squared_radius: float,
    depths: np.ndarray,
) -> None:
    for i in range(len(points)):
        for j in range(len(patches)):
            facing = height = along = squared = 0.0
            for axis in range(3):
                offset = patches[j, axis] - points[i, axis]
                facing -= normals[i, axis] * patch_normals[j, axis]
                height += offset * (patch_normals[j, axis] - normals[i, axis])
                along += offset * normals[i, axis]
                squared += offset * offset
            if facing > 0.3 and height > 0 and squared - along * along < squared_radius:
                depths[i] = min(depths[i], height / (1 + facing))
