"""The lowest vibration modes of a free body, by block Lanczos iteration on the inverted problem."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from ...kernels import kernel, kernel_with
from .cholesky import Cholesky

_BLOCK = 18
_TOLERANCE = 0.02  # on residuals; frequencies err by about its square
# Splines that barely touch the body are nearly dependent. This share of the diagonal keeps them apart.
_RIDGE = 1e-13
_SHIFT = 1e-8  # of the typical ratio of stiffness to mass: it makes the rigid motions solvable
_LOOSE = 1e-4  # of the shift: only the ridge holds a mode below this
_SPARE_MODES = 8
_DISTINCT = 0.006  # squared frequencies closer than this share form one group


@dataclass(frozen=True)
class Eigenbasis:
    """Mass-orthonormal columns: `mode_count` elastic modes, then what static loads add to them."""

    vectors: np.ndarray  # (3 blocks, n)
    eigenvalues: np.ndarray  # (n,) rad2/s2
    mode_count: int


def lowest_modes(
    stiffness: sparse.bsr_array,
    mass: sparse.csr_array,
    positions: np.ndarray,
    rigid: np.ndarray,
    loads: np.ndarray,
    count: int,
) -> Eigenbasis:
    """At least `count` modes, ending between groups of equal frequency. `stiffness` is overwritten.

    `mass` has one entry for each 3 x 3 block. `rigid` (3 blocks, 6) is mass-orthonormal, and the result
    also spans the static response to each column of `loads`.
    """
    shift = _SHIFT * stiffness.diagonal().sum() / (3 * mass.diagonal().sum())
    _add_mass(stiffness.indptr, stiffness.indices, stiffness.data, mass.indptr, mass.indices, shift * mass.data)
    factor = Cholesky(stiffness, positions)
    momenta = times_mass(mass, rigid)

    def displacements(vectors: np.ndarray) -> np.ndarray:
        moved = factor.backward(vectors)
        moved -= rigid @ (momenta.T @ moved)
        return moved

    def flexibility(vectors: np.ndarray) -> np.ndarray:
        return factor.forward(times_mass(mass, displacements(vectors)))

    noise = times_mass(mass, np.random.default_rng(0).standard_normal((len(rigid), _BLOCK)))
    start, static = (factor.forward(f - momenta @ (rigid.T @ f)) for f in (noise, loads))
    modes = _lanczos(flexibility, start, count)
    static /= np.linalg.norm(static, axis=0)
    static -= modes @ (modes.T @ static)
    shares, mixes = linalg.eigh(static.T @ static)
    needed = shares > 1e-8
    vectors = displacements(np.hstack([modes, static @ (mixes[:, needed] / np.sqrt(shares[needed]))]))
    inverses, mixes = linalg.eigh(vectors.T @ times_mass(mass, vectors))
    if 1 / inverses[-1] - shift < _LOOSE * shift:
        raise np.linalg.LinAlgError("a piece moves freely")
    kept = np.flatnonzero(inverses > 1e-13 * inverses[-1])[::-1]
    return Eigenbasis(vectors @ (mixes[:, kept] / np.sqrt(inverses[kept])), 1 / inverses[kept] - shift, modes.shape[1])


def group_end(eigenvalues: np.ndarray, count: int) -> int:
    """The first place, from `count` on, at which rising `eigenvalues` can be cut without splitting a group."""
    gaps = 1 - eigenvalues[count - 1 : -1] / eigenvalues[count:]
    return count + int(np.argmax(np.minimum(gaps, _DISTINCT))) if len(gaps) else count


def times_mass(mass: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """The mass matrix, given with one entry for each 3 x 3 block, times `vectors` (3 blocks, k)."""
    by_block = np.ascontiguousarray(vectors).reshape(len(vectors) // 3, -1)
    result = np.zeros(by_block.shape)
    _multiply(mass.indptr, mass.indices, mass.data, by_block, result)
    return result.reshape(vectors.shape)


def _lanczos(operator: Callable[[np.ndarray], np.ndarray], start: np.ndarray, count: int) -> np.ndarray:
    """Orthonormal eigenvectors (rows, count or a few more) of the operator's largest eigenvalues."""
    wanted = count + _SPARE_MODES
    most = min(8 * wanted + 20 * _BLOCK, len(start) - _BLOCK)
    basis = np.empty((most + _BLOCK, len(start)))
    projected = np.zeros((most + _BLOCK, most + _BLOCK))
    block = np.linalg.qr(start)[0]
    for size in range(_BLOCK, most + 1, _BLOCK):
        newest = slice(size - _BLOCK, size)
        basis[newest] = block.T
        image = operator(block)
        # The recurrence removes nearly everything, so that one pass over the whole basis is enough.
        for rows in (slice(max(size - 2 * _BLOCK, 0), size), slice(0, size)):
            overlap = basis[rows] @ image
            image -= basis[rows].T @ overlap
            projected[rows, newest] += overlap
        block, coupling = np.linalg.qr(image)
        if size >= 2 * wanted:
            values, vectors = linalg.eigh(projected[:size, :size], lower=False, driver="evd")
            values, vectors = values[::-1][:wanted], vectors[:, ::-1][:, :wanted]
            end = group_end(1 / values, count)
            if np.all(np.linalg.norm(coupling @ vectors[newest, :end], axis=0) < _TOLERANCE * values[:end]):
                return basis[:size].T @ np.ascontiguousarray(vectors[:, :end])
    raise np.linalg.LinAlgError("the modes did not converge")


@kernel_with(fastmath=True)
def _multiply(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, vectors: np.ndarray, result: np.ndarray
) -> None:
    for row in range(len(result)):
        for entry in range(starts[row], starts[row + 1]):
            value, column = values[entry], np.uint64(columns[entry])
            for k in range(result.shape[1]):
                result[row, k] += value * vectors[column, k]


@kernel
def _add_mass(
    starts: np.ndarray,
    columns: np.ndarray,
    blocks: np.ndarray,
    mass_starts: np.ndarray,
    mass_columns: np.ndarray,
    masses: np.ndarray,
) -> None:
    """Add the ridge and the masses in place. Blocks that share mass also share stiffness."""
    entry_of = np.zeros(len(starts), np.int64)
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            entry_of[columns[entry]] = entry
        for a in range(3):
            blocks[entry_of[row], a, a] *= 1 + _RIDGE
            for entry in range(mass_starts[row], mass_starts[row + 1]):
                blocks[entry_of[mass_columns[entry]], a, a] += masses[entry]
