"""From an object's parts to its reduced model: discretise, bond, solve, and sample the shapes."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
from scipy import linalg, sparse

from ...assets.objects import Part
from .body import DETAIL, DISPLACEMENT, ROTATION, Body, cross_matrices, per_axis
from .eigen import lowest_modes, times_mass
from .sampling import Triangles, thin_out
from .shell import Shell
from .solid import Solid
from .solution import RIGID, Solution, pack
from .ties import tie_stiffness

_KEPT_POINTS = 1500
_FOOTPRINT_HEIGHT = 1e-3  # m above the lowest point
_FOOTPRINT_POINTS = 300


def analyse(parts: Sequence[Part], count: int, effort: float) -> Solution:
    """Solve for at least `count` modes, with `effort` times the usual work.

    Raises `numpy.linalg.LinAlgError` if the shape defeats the solver.
    """
    constants = [(p.material.youngs_modulus, p.material.poisson_ratio, p.material.density) for p in parts]
    materials = np.unique(constants, axis=0, return_inverse=True)[1].ravel()
    bodies = _discretise(parts, materials, effort)
    positions = np.concatenate([body.positions for body in bodies])
    starts = np.cumsum([0] + [len(body.positions) for body in bodies])
    stiffnesses, masses = {}, {}
    for body, start in zip(bodies, starts, strict=False):
        for whole, own in ((stiffnesses, body.stiffness), (masses, body.mass)):
            for material, matrix in own.items():
                placed = _placed(matrix, start, len(positions))
                whole[material] = whole[material] + placed if material in whole else placed
    stiffness, mass = reduce(add, [*stiffnesses.values(), *tie_stiffness(bodies)]), reduce(add, masses.values())
    kinds = np.concatenate([body.kinds for body in bodies])
    weights = (mass @ (kinds == DISPLACEMENT)) * (kinds == DISPLACEMENT)
    centre = weights @ positions / weights.sum()
    rigid = _rigid_motions(positions - centre, kinds)
    unit_rigid = rigid @ linalg.inv(linalg.cholesky(rigid.T @ times_mass(mass, rigid)))
    loads = _footprint_loads(bodies)
    axes = max(bodies, key=lambda body: len(body.positions)).axes
    basis = lowest_modes(stiffness, mass, (positions @ axes).round(9), unit_rigid, loads, count)

    vectors = np.hstack([rigid, basis.vectors])
    reduced_stiffness, reduced_mass = np.zeros((2, materials.max() + 1, vectors.shape[1], vectors.shape[1]))
    # The material with the most entries is what the others leave of the known totals.
    main = max(masses, key=lambda material: masses[material].nnz)
    for material in sorted(masses.keys() - {main}):
        reduced_stiffness[material, RIGID:, RIGID:] = basis.vectors.T @ (stiffnesses[material] @ basis.vectors)
        reduced_mass[material] = vectors.T @ times_mass(masses[material], vectors)
    reduced_stiffness[main] = np.diag(np.pad(basis.eigenvalues, (RIGID, 0))) - reduced_stiffness.sum(axis=0)
    total_mass = linalg.block_diag(rigid.T @ times_mass(mass, rigid), np.eye(len(basis.eigenvalues)))
    reduced_mass[main] = total_mass - reduced_mass.sum(axis=0)

    by_block = basis.vectors.reshape(len(positions), -1)
    area = sum(body.skin.areas.sum() for body in bodies)
    samples = []
    for body, start in zip(bodies, starts, strict=False):
        skin = body.skin
        chosen = thin_out(skin.points, max(int(_KEPT_POINTS * skin.areas.sum() / area), 100))[0]
        moved = body.interpolation(chosen) @ by_block[start : start + len(body.positions)]
        samples.append((skin.points[chosen], skin.normals[chosen], body.thickness(chosen), skin.parts[chosen], moved))
    points, normals, thickness, point_parts, shapes = (np.concatenate(c) for c in zip(*samples, strict=True))
    normals[np.sum(normals * (points - centre), axis=1) < 0] *= -1
    return Solution(
        np.array(basis.mode_count),
        basis.eigenvalues,
        centre,
        materials,
        np.sum([body.part_masses for body in bodies], axis=0),
        reduced_stiffness,
        reduced_mass,
        loads.T @ vectors,
        points.astype(np.float32),
        normals.astype(np.float32),
        thickness.astype(np.float32),
        point_parts.astype(np.int32),
        *pack(shapes.reshape(len(points), 3, -1)),
    )


def _discretise(parts: Sequence[Part], materials: np.ndarray, effort: float) -> list[Body]:
    """A solid, a shell or both, which then share the effort."""
    chosen = {
        kind: [k for k, part in enumerate(parts) if (part.wall_thickness is None) == (kind is Solid)]
        for kind in (Solid, Shell)
    }
    faces = {kind: Triangles.of(parts, indices) for kind, indices in chosen.items() if indices}
    area = sum(own.areas.sum() for own in faces.values())
    return [
        kind(parts, materials, own, effort * max(np.sqrt(own.areas.sum() / area), 0.4)) for kind, own in faces.items()
    ]


def _placed(matrix: sparse.csr_array | sparse.bsr_array, start: int, count: int) -> sparse.sparray:
    """The matrix on the diagonal of one with `count` blocks, from block `start` on."""
    own = len(matrix.indptr) - 1
    size = count * (3 if isinstance(matrix, sparse.bsr_array) else 1)
    starts = np.pad(matrix.indptr, (start, count - start - own), mode="edge")
    return type(matrix)((matrix.data, matrix.indices + np.int32(start), starts), shape=(size, size))


def _rigid_motions(arms: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    motions = np.concatenate([np.tile(np.eye(3), (len(arms), 1, 1)), -cross_matrices(arms)], axis=2)
    motions[kinds == ROTATION] = np.eye(3, RIGID, 3)
    motions[kinds == DETAIL] = 0
    return motions.reshape(-1, RIGID)


def _footprint_loads(bodies: Sequence[Body]) -> np.ndarray:
    """Forces (unknowns, j) spread over the footprint as orthonormal polynomials of up to second degree."""
    heights = np.concatenate([body.skin.points[:, 2] for body in bodies])
    top = max(heights.min() + _FOOTPRINT_HEIGHT, np.partition(heights, 5)[5])
    places, shares, interpolations = [], [], []
    for body in bodies:
        low = np.flatnonzero(body.skin.points[:, 2] <= top)
        support = body.support(low)
        low, support = low[support > 1e-3 * support.max(initial=0)], support[support > 1e-3 * support.max(initial=0)]
        chosen, owners = thin_out(body.skin.points[low], _FOOTPRINT_POINTS)
        places.append(body.skin.points[low[chosen]])
        shares.append(np.bincount(owners, support))
        interpolations.append(body.interpolation(low[chosen]))
    place, share = np.concatenate(places), np.concatenate(shares)
    share /= share.sum()
    offsets = place - share @ place
    x, y, _ = (offsets / np.abs(offsets).max()).T
    polynomials = np.sqrt(share)[:, None] * np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    patterns = np.sqrt(share)[:, None] * linalg.orth(polynomials, rcond=1e-3)
    return per_axis(sparse.csr_array(sparse.block_diag(interpolations).T @ patterns)).toarray()
