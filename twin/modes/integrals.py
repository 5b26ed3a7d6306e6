"""Integrals over a solid of products of splines, as sparse matrices of ten terms.

The terms are the nine products of first derivatives along the grid's axes, and the plain product.
"""

from dataclasses import dataclass
from functools import cache
from math import comb

import numpy as np
from scipy import sparse

from ...assets.materials import Material
from ...kernels import kernel, kernel_with
from .splines import POLYNOMIALS, Splines

_DERIVATIVES = [*np.ndindex(3, 3), (-1, -1)]
_TRANSPOSED = [_DERIVATIVES.index(pair[::-1]) for pair in _DERIVATIVES]


@dataclass(frozen=True)
class Integrals:
    pattern: sparse.csr_array
    terms: np.ndarray  # (entries of the pattern, 10)

    def times(self, weights: sparse.csr_array) -> "Integrals":
        """The product with a plain matrix."""
        pattern = sparse.csr_array(self.pattern @ weights.astype(bool))
        terms = np.zeros((pattern.nnz, 10))
        left, right = (self.pattern.indptr, self.pattern.indices), (weights.indptr, weights.indices)
        indices = [array.astype(np.int64) for array in (*left, *right, pattern.indptr, pattern.indices)]
        _multiply(self.terms, weights.data, terms, int(weights.indices.max(initial=0)) + 1, *indices)
        return Integrals(pattern, terms)

    def bordered(self, rows: "Integrals") -> "Integrals":
        """The symmetric matrix that has this one in its corner, and these further rows."""
        own = len(self.pattern.indptr) - 1
        old, new = _numbered(self.pattern, 1), _numbered(rows.pattern, 1 + len(self.terms))
        numbers = sparse.vstack([sparse.hstack([old, -sparse.csr_array(new[:, :own].T)]), new], "csr")
        terms = np.concatenate([self.terms, rows.terms]).take(np.abs(numbers.data) - 1, axis=0)
        mirrored = np.flatnonzero(numbers.data < 0)
        terms[mirrored] = terms[mirrored][:, _TRANSPOSED]
        return Integrals(sparse.csr_array(numbers, dtype=bool), terms)

    def matrices(self, material: Material, axes: np.ndarray) -> tuple[sparse.bsr_array, sparse.csr_array]:
        """Stiffness and mass, for displacements in a frame in which the grid's axes are the columns of `axes`."""
        nu = material.poisson_ratio
        shear = material.youngs_modulus / (2 * (1 + nu))
        law = shear * (
            np.einsum("ai,bj->ijab", axes, axes) * 2 * nu / (1 - 2 * nu)
            + np.einsum("aj,bi->ijab", axes, axes)
            + np.einsum("ij,ab->ijab", np.eye(3), np.eye(3))
        )
        blocks = (self.terms[:, :9] @ law.reshape(9, 9)).reshape(-1, 3, 3)
        layout, count = (
            (self.pattern.indices.astype(np.int32), self.pattern.indptr.astype(np.int32)),
            len(self.pattern.indptr) - 1,
        )
        return (
            sparse.bsr_array((blocks, *layout), shape=(3 * count, 3 * count)),
            sparse.csr_array((material.density * self.terms[:, 9], *layout), shape=(count, count)),
        )


def integrate(
    splines: Splines, rows: np.ndarray, points: np.ndarray, volumes: np.ndarray, softening: np.ndarray, filler: float
) -> Integrals:
    """The splines numbered `rows` against all of them, over the `points` (n, 3) that they were built on.

    For the derivatives, the `volumes` (n,) lose the share `softening` (n,), and the rest of each cell counts
    with the weight `filler`.
    """
    moments, lost = np.zeros((2, len(splines.piece_cells), 7, 49))
    scaled = splines.grid.scaled(points)
    for weights, sums in ((volumes, moments), (volumes * softening, lost)):
        _add_moments(scaled, weights, splines.point_pieces, splines.piece_cells, sums)
    pieces = np.flatnonzero(moments.any(axis=(1, 2)))
    piece_splines, count = splines.piece_splines[pieces], len(splines.centres)
    layout = (np.ones(piece_splines.size, bool), piece_splines.ravel(), 64 * np.arange(len(pieces) + 1))
    incidence = sparse.csr_array(layout, shape=(len(pieces), count))
    pattern = sparse.csr_array(incidence.T)[rows] @ incidence
    starts, columns = pattern.indptr.astype(np.int32), pattern.indices.astype(np.int32)
    row_of = np.full(count, -1)
    row_of[rows] = np.arange(len(rows))
    whole = np.array([1 / (7 * comb(6, k)) for k in range(7)])
    padding = filler * splines.grid.cell.prod() * np.einsum("i,j,k->ijk", whole, whole, whole).reshape(7, 49)
    both = np.stack([moments - lost + padding, moments], axis=1).reshape(-1, 2, 49, 7)
    orders = np.array([[pair.count(axis) for pair in _DERIVATIVES] for axis in range(3)])
    along_x, along_y, along_z = _product_tables() / (splines.grid.cell[:, None] ** orders)[..., None, None]
    which = np.arange(10) // 9
    along_x, along_y = along_x.transpose(0, 2, 1).copy(), along_y.transpose(0, 2, 1)[:, None].copy()
    terms, entry_of = np.zeros((pattern.nnz, 10)), np.empty(count, np.uint32)
    for piece, own in zip(pieces, piece_splines, strict=True):
        products = both[piece].take(which, axis=0) @ along_z
        products = along_x @ (along_y @ products.reshape(10, 7, 7, 16)).reshape(10, 7, 256)
        _scatter(products, own, row_of, starts, columns, entry_of, terms)
    return Integrals(pattern, terms)


def _numbered(pattern: sparse.csr_array, first: int) -> sparse.csr_array:
    return sparse.csr_array((first + np.arange(pattern.nnz), pattern.indices, pattern.indptr), pattern.shape, copy=True)


@cache
def _product_tables() -> np.ndarray:
    """Products of two splines along each axis, as coefficients (3, 10, 7, 16) of x^k (1 - x)^(6 - k).

    The ten terms are the nine pairs of derivatives and the plain product. Unlike powers of x, this basis
    keeps the integrals of a spline that barely touches the solid accurate.
    """
    sixths = np.round(6 * POLYNOMIALS)
    slopes = np.pad(sixths[:, 1:] * (1, 2, 3), ((0, 0), (0, 1)))
    from_powers = np.array([[comb(6 - p, k - p) if k >= p else 0 for p in range(7)] for k in range(7)])
    tables = np.empty((3, 10, 7, 16))
    for term, derivatives in enumerate(_DERIVATIVES):
        for axis in range(3):
            first, second = (slopes if along == axis else sixths for along in derivatives)
            powers = np.array([np.convolve(a, b) for a in first for b in second])
            tables[axis, term] = from_powers @ powers.T / 36
    return tables


@kernel_with(fastmath=True)
def _add_moments(
    points: np.ndarray,
    volumes: np.ndarray,
    pieces: np.ndarray,
    piece_cells: np.ndarray,
    moments: np.ndarray,
) -> None:
    basis, plane = np.empty((3, 7)), np.empty(49)
    for point in range(len(points)):
        if volumes[point] == 0:
            continue
        for axis in range(3):
            x = points[point, axis] - piece_cells[pieces[point], axis]
            rising = falling = 1.0
            for k in range(7):
                basis[axis, k] = rising
                rising *= x
            for k in range(6, -1, -1):
                basis[axis, k] *= falling
                falling *= 1 - x
        for j in range(7):
            for k in range(7):
                plane[7 * j + k] = basis[1, j] * basis[2, k]
        target = moments[pieces[point]]
        for i in range(7):
            weight = volumes[point] * basis[0, i]
            for k in range(49):
                target[i, k] += weight * plane[k]


@kernel
def _scatter(
    products: np.ndarray,
    splines: np.ndarray,
    row_of: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    entry_of: np.ndarray,
    terms: np.ndarray,
) -> None:
    for a in range(64):
        row = row_of[splines[a]]
        if row < 0:
            continue
        for entry in range(starts[row], starts[row + 1]):
            entry_of[np.uint32(columns[entry])] = entry
        for b in range(64):
            x = np.uint32(a // 16 * 4 + b // 16)
            yz = np.uint32((a // 4 % 4 * 4 + b // 4 % 4) * 16 + a % 4 * 4 + b % 4)
            target = entry_of[np.uint32(splines[b])]
            for term in range(10):
                terms[target, term] += products[term, x, yz]


@kernel_with(fastmath={"contract"})
def _multiply(
    terms: np.ndarray,
    weights: np.ndarray,
    result: np.ndarray,
    width: int,
    starts: np.ndarray,
    columns: np.ndarray,
    weight_starts: np.ndarray,
    weight_columns: np.ndarray,
    result_starts: np.ndarray,
    result_columns: np.ndarray,
) -> None:
    sums = np.zeros((width, 10))
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            for other in range(weight_starts[columns[entry]], weight_starts[columns[entry] + 1]):
                column, weight = np.uint64(weight_columns[other]), weights[other]
                for term in range(10):
                    sums[column, term] += weight * terms[entry, term]
        for entry in range(result_starts[row], result_starts[row + 1]):
            for term in range(10):
                result[entry, term] = sums[result_columns[entry], term]
                sums[result_columns[entry], term] = 0
