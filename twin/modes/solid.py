"""Three-dimensional elasticity of the closed parts, on splines and with no volume mesh."""

from collections.abc import Sequence
from math import comb

import numba
import numpy as np
from scipy import sparse

from ...assets.materials import Material
from ...assets.objects import Part
from .body import Anchors, Skin, cross_matrices, per_axis
from .sampling import Triangles, thin_out
from .splines import POLYNOMIALS, VOXELS, Grid, Splines

# A compact lump needs few splines, and thin walls more, or they come out too stiff.
_LEAST_WORK, _WORK_PER_SLENDERNESS, _MOST_WORK = 1700, 65, 30000
_FILLER = 1e-4  # of the stiffness: without it, splines that meet few points have modes of their own
_FILM = 1e-4  # surface points weigh this share of the mean thickness, so that every spline there is held


class Solid:
    """The closed parts as one `Body`. `materials` (parts,) numbers each part's material."""

    def __init__(self, parts: Sequence[Part], materials: np.ndarray, faces: Triangles, effort: float) -> None:
        self.axes = faces.principal_axes()
        faces = faces.turned(self.axes)
        area = faces.areas.sum()
        thickness = 2 * faces.volume / area
        budget = min(_LEAST_WORK + _WORK_PER_SLENDERNESS * np.sqrt(area) / thickness, _MOST_WORK)
        corners = faces.corners.reshape(-1, 3)
        outline = faces.surface_points(np.sqrt(area / 8000))[0]
        grid = Grid.within_budget(corners.min(axis=0), corners.max(axis=0), outline, budget * effort)
        spacing = grid.cell.min() / VOXELS
        self._moduli = np.array([part.material.youngs_modulus for part in parts])
        surface, areas, on_face = faces.surface_points(spacing)
        inside, volumes, inside_parts = faces.inside_points(spacing, self._moduli)
        points = np.concatenate([surface, inside])
        volumes = np.concatenate([_FILM * thickness * areas, volumes])
        point_parts = np.concatenate([faces.parts[on_face], inside_parts])
        self._splines = splines = Splines(grid, points)
        self.skin = Skin(surface @ self.axes.T, (faces.normals @ self.axes.T)[on_face], areas, faces.parts[on_face])
        self._surface = surface
        self.voxel = spacing
        self.positions = splines.centres @ self.axes.T
        self.is_rotation = np.zeros(len(self.positions), bool)
        densities = np.array([part.material.density for part in parts])
        self.part_masses = np.bincount(point_parts, volumes, len(parts)) * densities
        moments = np.zeros((materials.max() + 1, len(splines.piece_cells), 7, 49))
        local = grid.scaled(points)
        _add_moments(local, volumes, materials[point_parts], splines.point_pieces, splines.piece_cells, moments)
        filler = _FILLER * self._moduli[faces.parts].min() * min(thickness / grid.cell.max(), 1) ** 3
        self.stiffness, self.mass = {}, {}
        for index in np.flatnonzero(moments.any(axis=(1, 2, 3))):
            material = parts[np.argmax(materials == index)].material
            self.stiffness[index], self.mass[index] = self._assemble(moments[index], material, filler)

    def interpolation(self, chosen: np.ndarray) -> sparse.csr_array:
        return self._splines.values(self._surface[chosen])

    def anchors(self, chosen: np.ndarray) -> Anchors:
        return self._anchors(self._surface[chosen], self._moduli[self.skin.parts[chosen]])

    def anchors_near(self, points: np.ndarray, nearest: np.ndarray) -> Anchors:
        """Anchors at `points` (n, 3) that the solid contains, and for the others at the `nearest` skin points."""
        places = np.where(self.contains(points)[:, None], points @ self.axes, self._surface[nearest])
        return self._anchors(places, self._moduli[self.skin.parts[nearest]])

    def contains(self, points: np.ndarray) -> np.ndarray:
        return self._splines.pieces_at(points @ self.axes) >= 0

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
        size = self._splines.grid.cell.min()
        displacement = per_axis(self._splines.values(points))
        return Anchors(
            points @ self.axes.T, displacement, sparse.csr_array(half_curl), moduli * size, moduli * size**3 / 12
        )

    def _assemble(
        self, moments: np.ndarray, material: Material, filler: float
    ) -> tuple[sparse.bsr_array, sparse.csr_array]:
        """Stiffness and mass of one material. The rest of its cells has no mass, and the modulus `filler`."""
        pieces = np.flatnonzero(moments.any(axis=(1, 2)))
        splines, count = self._splines.piece_splines[pieces], len(self.positions)
        layout = (np.ones(splines.size, bool), splines.ravel(), 64 * np.arange(len(pieces) + 1))
        incidence = sparse.csr_array(layout, shape=(len(pieces), count))
        pattern = sparse.csr_array(incidence.T @ incidence)
        pattern.sort_indices()
        starts, columns = pattern.indptr.astype(np.int32), pattern.indices.astype(np.int32)
        integrals = np.zeros((pattern.nnz, 10))
        tables = _product_tables(self._splines.grid.cell)
        whole = np.array([1 / (7 * comb(6, k)) for k in range(7)])
        padding = np.zeros((10, 49, 7))
        padding[:9] = np.einsum("i,j,k->ijk", whole, whole, whole).reshape(49, 7)
        padding *= filler / material.youngs_modulus * self._splines.grid.cell.prod()
        for piece, own in zip(moments[pieces], splines, strict=True):
            along_z = (piece.reshape(49, 7) + padding) @ tables[2]
            along_y = tables[1].transpose(0, 2, 1)[:, None] @ along_z.reshape(10, 7, 7, 16)
            products = tables[0].transpose(0, 2, 1) @ along_y.reshape(10, 7, 256)
            _scatter(products, own, starts, columns, integrals)
        nu = material.poisson_ratio
        shear = material.youngs_modulus / (2 * (1 + nu))
        lame = 2 * shear * nu / (1 - 2 * nu)
        axes, eye = self.axes, np.eye(3)
        law = lame * np.einsum("ai,bj->ijab", axes, axes) + shear * (
            np.einsum("aj,bi->ijab", axes, axes) + np.einsum("ij,ab->ijab", eye, eye)
        )
        blocks = (integrals[:, :9] @ law.reshape(9, 9)).reshape(-1, 3, 3)
        return (
            sparse.bsr_array((blocks, columns, starts), shape=(3 * count, 3 * count)),
            sparse.csr_array((material.density * integrals[:, 9], columns, starts), shape=(count, count)),
        )


def _product_tables(cell: np.ndarray) -> np.ndarray:
    """Products of two splines along each axis, as coefficients (3, 10, 7, 16) of x^k (1 - x)^(6 - k).

    The ten terms are the nine pairs of derivatives and the plain product. Unlike powers of x, this basis
    keeps the integrals of a spline that barely touches the solid accurate.
    """
    sixths = np.round(6 * POLYNOMIALS)
    slopes = np.pad(sixths[:, 1:] * (1, 2, 3), ((0, 0), (0, 1)))
    from_powers = np.array([[comb(6 - p, k - p) if k >= p else 0 for p in range(7)] for k in range(7)])
    tables = np.empty((3, 10, 7, 16))
    for term, derivatives in enumerate([*np.ndindex(3, 3), (-1, -1)]):
        for axis in range(3):
            first, second = (slopes if along == axis else sixths for along in derivatives)
            powers = np.array([np.convolve(a, b) for a in first for b in second])
            tables[axis, term] = from_powers @ powers.T / (36 * cell[axis] ** derivatives.count(axis))
    return tables


@numba.njit(cache=True, fastmath=True)
def _add_moments(
    points: np.ndarray,
    volumes: np.ndarray,
    materials: np.ndarray,
    pieces: np.ndarray,
    piece_cells: np.ndarray,
    moments: np.ndarray,
) -> None:
    basis, plane = np.empty((3, 7)), np.empty(49)
    for point in range(len(points)):
        for axis in range(3):
            x = points[point, axis] - piece_cells[pieces[point], axis]
            for k in range(7):
                basis[axis, k] = x**k * (1 - x) ** (6 - k)
        for j in range(7):
            for k in range(7):
                plane[7 * j + k] = basis[1, j] * basis[2, k]
        target = moments[materials[point], pieces[point]]
        for i in range(7):
            weight = volumes[point] * basis[0, i]
            for k in range(49):
                target[i, k] += weight * plane[k]


@numba.njit(cache=True)
def _scatter(
    products: np.ndarray, splines: np.ndarray, starts: np.ndarray, columns: np.ndarray, integrals: np.ndarray
) -> None:
    entry_of = np.empty(len(starts), np.uint32)
    for a in range(64):
        for entry in range(starts[splines[a]], starts[splines[a] + 1]):
            entry_of[np.uint32(columns[entry])] = entry
        for b in range(64):
            x = np.uint32(a // 16 * 4 + b // 16)
            yz = np.uint32((a // 4 % 4 * 4 + b // 4 % 4) * 16 + a % 4 * 4 + b % 4)
            entry = entry_of[splines[b]]
            for term in range(10):
                integrals[entry, term] += products[term, x, yz]


@numba.njit(cache=True)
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
