"""Thin walls as flat triangles: constant membrane strain, and Katili's discrete Kirchhoff-Mindlin bending."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ...assets.objects import Part
from .body import DISPLACEMENT, ROTATION, Anchors, Skin, per_axis
from .remesh import Mesh, remesh
from .sampling import Triangles, normals_and_areas

# A plain surface needs few nodes. Ribs and dents need more, and so do thin walls, which bend close to folds.
_FEWEST_NODES, _NODES_PER_ROUGHNESS, _MOST_NODES = 950, 30, 4500
_PLAIN_SLENDERNESS = 250  # root of the area over the thickness
_WELD = 1e-6  # of the object's size
_DRILLING = 1.0  # stiffness of a turn about the normal, in units of the bending stiffness


class Shell:
    """The middle surfaces as one `Body`. `materials` (parts,) numbers each part's material."""

    def __init__(self, parts: Sequence[Part], materials: np.ndarray, faces: Triangles, effort: float) -> None:
        self.axes = faces.principal_axes()
        mesh, area = _welded(faces.turned(self.axes)), faces.areas.sum()
        walls = np.array([part.wall_thickness or 0 for part in parts])
        edges, angles, _ = mesh.folds()
        roughness = angles @ mesh.lengths(edges) / np.sqrt(area)
        slenderness = faces.areas @ (1 / walls[faces.parts]) / np.sqrt(area)
        wanted = _FEWEST_NODES + _NODES_PER_ROUGHNESS * roughness * (1 + slenderness / _PLAIN_SLENDERNESS)
        budget = min(wanted, _MOST_NODES) * effort
        mesh = remesh(mesh, np.sqrt(area / (0.87 * budget)))
        self.edges = mesh.edges()[0]
        nodes = mesh.vertices @ self.axes.T
        self.positions = np.repeat(nodes, 2, axis=0)
        self.kinds = np.tile([DISPLACEMENT, ROTATION], len(nodes))
        constants = [(p.material.youngs_modulus, p.material.poisson_ratio, p.material.density) for p in parts]
        thickness, (modulus, poisson, density) = walls[mesh.parts], np.array(constants)[mesh.parts].T
        normals, areas = normals_and_areas(nodes[mesh.faces])
        # Chords cut corners, so each part's true area is shared out among its elements.
        shares = areas * np.bincount(faces.parts, faces.areas)[mesh.parts] / np.bincount(mesh.parts, areas)[mesh.parts]
        masses = density * thickness * shares
        self.part_masses = np.bincount(mesh.parts, masses, len(parts))
        a_face = np.empty(len(nodes), int)
        a_face[mesh.faces[np.argsort(areas)]] = np.argsort(areas)[:, None]
        node_areas = np.bincount(mesh.faces.ravel(), np.repeat(shares / 3, 3))
        self.skin = Skin(nodes, normals[a_face], node_areas, mesh.parts[a_face])
        self._thickness, self._moduli = thickness[a_face], modulus[a_face]
        stiffness = _element_stiffness(nodes[mesh.faces], normals, areas, thickness, modulus, poisson)
        # Halfway between consistent and lumped mass, whose errors have opposite signs.
        mass = np.zeros((len(areas), 6, 6))
        mass[:, ::2, ::2] = masses[:, None, None] * (1 + 5 * np.eye(3)) / 24
        mass[:, 1::2, 1::2] = (masses * thickness**2 / 36)[:, None, None] * np.eye(3)
        blocks = (2 * mesh.faces[:, :, None] + np.arange(2)).reshape(-1, 6)
        self.stiffness, self.mass = {}, {}
        for index in np.unique(materials[mesh.parts]):
            own = materials[mesh.parts] == index
            self.stiffness[index], self.mass[index] = _assemble(blocks[own], stiffness[own], mass[own], 2 * len(nodes))

    def interpolation(self, chosen: np.ndarray) -> sparse.csr_array:
        return self._picking(2 * chosen)

    def anchors(self, chosen: np.ndarray) -> Anchors:
        thickness, moduli = self._thickness[chosen], self._moduli[chosen]
        displacement, rotation = (per_axis(self._picking(2 * chosen + k)) for k in range(2))
        return Anchors(self.skin.points[chosen], displacement, rotation, moduli * thickness, moduli * thickness**3 / 6)

    def thickness(self, chosen: np.ndarray) -> np.ndarray:
        return self._thickness[chosen]

    def support(self, chosen: np.ndarray) -> np.ndarray:
        return self.skin.areas[chosen]

    def _picking(self, blocks: np.ndarray) -> sparse.csr_array:
        layout = (np.ones(len(blocks)), blocks, np.arange(len(blocks) + 1))
        return sparse.csr_array(layout, shape=(len(blocks), len(self.positions)))


def _welded(faces: Triangles) -> Mesh:
    corners = faces.corners.reshape(-1, 3)
    offsets = corners - corners.min(axis=0)
    keys = (offsets / (_WELD * offsets.max()) + np.sqrt(0.2)).astype(np.int64) @ (1 << 42, 1 << 21, 1)
    unique, indices = np.unique(keys, return_inverse=True)
    vertices = np.empty((len(unique), 3))
    vertices[indices] = corners
    indices = indices.reshape(-1, 3)
    distinct = np.all(indices != indices[:, [1, 2, 0]], axis=1)
    return Mesh(vertices, indices[distinct], faces.parts[distinct])


def _assemble(
    blocks: np.ndarray, stiffness: np.ndarray, mass: np.ndarray, count: int
) -> tuple[sparse.bsr_array, sparse.csr_array]:
    keys, entries = np.unique((blocks[:, :, None] * count + blocks[:, None]).ravel(), return_inverse=True)
    columns = (keys % count).astype(np.int32)
    starts = np.searchsorted(keys, count * np.arange(count + 1)).astype(np.int32)
    by_component = stiffness.reshape(-1, 6, 3, 6, 3).transpose(2, 4, 0, 1, 3).reshape(9, -1)
    values = np.column_stack([np.bincount(entries, component) for component in by_component]).reshape(-1, 3, 3)
    return (
        sparse.bsr_array((values, columns, starts), shape=(3 * count, 3 * count)),
        sparse.csr_array((np.bincount(entries, mass.ravel()), columns, starts), shape=(count, count)),
    )


def _element_stiffness(
    corners: np.ndarray,
    normals: np.ndarray,
    areas: np.ndarray,
    thickness: np.ndarray,
    modulus: np.ndarray,
    poisson: np.ndarray,
) -> np.ndarray:
    """Matrices (m, 18, 18) over each corner's displacement and rotation, in the object's frame.

    Side k runs from corner k to corner k + 1. The normal's tilt is linear, plus a parabola along each side
    whose height makes the shear along that side constant.
    """
    count, ahead = len(corners), [1, 2, 0]
    sides = corners[:, ahead] - corners
    lengths = np.linalg.norm(sides, axis=2)
    tangents = sides / lengths[..., None]
    plane = np.stack([tangents[:, 0], np.cross(normals, tangents[:, 0])], axis=1)  # (m, 2, 3)
    flat_tangents = tangents @ plane.transpose(0, 2, 1)
    slopes = np.cross(normals[:, None], sides[:, ahead]) @ plane.transpose(0, 2, 1) / (2 * areas[:, None, None])

    def of_corners(vectors: np.ndarray, kind: int) -> np.ndarray:
        """Rows (m, corner, row, 18) that project one corner's displacement (0) or rotation (1) on vectors."""
        rows = np.zeros((count, 3, vectors.shape[1], 3, 2, 3))
        for corner in range(3):
            rows[:, corner, :, corner, kind] = vectors
        return rows.reshape(count, 3, -1, 18)

    def gradient(shape_slopes: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (shape_slopes.transpose(0, 2, 1) @ values.reshape(count, 3, 36)).reshape(count, 2, 2, 18)

    def energy_rows(field: np.ndarray, rigidity: np.ndarray) -> np.ndarray:
        """Rows whose squares sum to twice the plane-stress energy of a field with this gradient."""
        swelling = (field[:, 0, 0] + field[:, 1, 1]) * np.sqrt((1 + poisson) / (1 - poisson))[:, None]
        rows = np.stack([swelling, field[:, 0, 0] - field[:, 1, 1], field[:, 0, 1] + field[:, 1, 0]], axis=1)
        return rows * np.sqrt(rigidity)[:, None, None]

    shear = modulus * thickness / (2 * (1 + poisson))
    bending = shear * thickness**2 / 12
    stretch = gradient(slopes, of_corners(plane, 0))
    rows = [energy_rows(stretch, shear * areas)]
    spin = (stretch[:, 0, 1] - stretch[:, 1, 0]) / 2
    drilling = of_corners(normals[:, None], 1)[:, :, 0] - spin[:, None]
    rows.append(drilling * np.sqrt(_DRILLING * bending)[:, None, None])

    lift = of_corners(normals[:, None], 0)[:, :, 0]
    tilt = of_corners(np.cross(normals[:, None], plane), 1)
    side_tilt = np.einsum("mkc,mkcd->mkd", flat_tangents, tilt + tilt[:, ahead]) / 2
    softness = 2.4 / (1 - poisson[:, None]) * (thickness[:, None] / lengths) ** 2
    slip = ((lift[:, ahead] - lift) / lengths[..., None] + side_tilt) / (1 + softness[..., None])
    parabolas = -1.5 * flat_tangents[..., None] * slip[:, :, None]
    circulation = slip * (softness * lengths)[..., None]
    linear = gradient(slopes, tilt)
    for point in (1 + 3 * np.eye(3)) / 6:
        here, there = point[:, None] * slopes[:, ahead], point[ahead, None] * slopes
        rows.append(energy_rows(linear + gradient(4 * (here + there), parabolas), bending * areas / 3))
        rows.append((here - there).transpose(0, 2, 1) @ circulation * np.sqrt(shear * areas / 3.6)[:, None, None])
    strains = np.concatenate(rows, axis=1)
    return np.ascontiguousarray(strains.transpose(0, 2, 1)) @ strains
