"""Sparse Cholesky factorisation of a matrix of 3 x 3 blocks: nested dissection with dense fronts."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from ...kernels import kernel

_LEAF_BLOCKS = 48
_potrf, _trtri = lapack.get_lapack_funcs(("potrf", "trtri"), dtype=float)
_trmm, _syrk = blas.get_blas_funcs(("trmm", "syrk"), dtype=float)


@dataclass(frozen=True)
class _Front:
    own: slice
    later: np.ndarray  # rows, eliminated later, that `own` is coupled to
    inverse: np.ndarray  # of the factor's diagonal block, as products are much faster than substitution
    below: np.ndarray


class Cholesky:
    """A = L L^T, with L lower triangular up to an ordering. `positions` (blocks, 3) guide that ordering."""

    def __init__(self, matrix: sparse.bsr_array, positions: np.ndarray) -> None:
        tree = _dissect(matrix, positions)
        order = np.concatenate([blocks for blocks, _ in tree])
        rank = np.argsort(order)
        columns = rank[matrix.indices]
        self._order = _rows_of(order)
        self._fronts: list[_Front] = []
        slot = np.zeros(len(order), np.int64)
        updates: list[tuple[np.ndarray, np.ndarray]] = []
        stop = 0
        for blocks, child_count in tree:
            start, stop = stop, stop + len(blocks)
            children = [updates.pop() for _ in range(child_count)]
            coupled = np.zeros(len(order), np.bool_)
            _mark_columns(matrix.indptr, columns, blocks, coupled)
            for child_later, _ in children:
                coupled[child_later] = True
            later = stop + np.flatnonzero(coupled[stop:])
            slot[start:stop] = np.arange(len(blocks))
            slot[later] = len(blocks) + np.arange(len(later))
            n, m = 3 * len(blocks), 3 * len(later)
            corner, below, update = (np.zeros(shape, order="F") for shape in ((n, n), (m, n), (m, m)))
            _gather(matrix.indptr, columns, matrix.data, blocks, start, slot, corner.T, below.T)
            for child_later, child_update in children:
                _extend_add(child_update.T, _rows_of(slot[child_later]), corner.T, below.T, update.T)
            if n:
                corner, failed = _potrf(corner, lower=1, overwrite_a=1, clean=1)
                if failed:
                    raise np.linalg.LinAlgError("the matrix is not positive definite")
                corner, _ = _trtri(corner, lower=1, overwrite_c=1)
                if m:
                    below = _trmm(1.0, corner, below, side=1, lower=1, trans_a=1, overwrite_b=1)
                    update = _syrk(-1.0, below, beta=1.0, c=update, lower=1, overwrite_c=1)
                self._fronts.append(_Front(slice(3 * start, 3 * stop), _rows_of(later), corner, below))
            updates.append((later, update))

    def forward(self, loads: np.ndarray) -> np.ndarray:
        """L^-1 times the columns of `loads` (rows, k)."""
        result = loads[self._order]
        for front in self._fronts:
            own = result[front.own]
            own[:] = _trmm(1.0, front.inverse, own.T, side=1, lower=1, trans_a=1, overwrite_b=1).T
            _subtract_rows(result, front.later, front.below @ own)
        return result

    def backward(self, vectors: np.ndarray) -> np.ndarray:
        """L^-T times the columns of `vectors` (rows, k)."""
        work = np.array(vectors, order="C")
        for front in reversed(self._fronts):
            own = work[front.own]
            own -= front.below.T @ work.take(front.later, axis=0)
            own[:] = _trmm(1.0, front.inverse, own.T, side=1, lower=1, overwrite_b=1).T
        result = np.empty_like(work)
        result[self._order] = work
        return result


def _rows_of(blocks: np.ndarray) -> np.ndarray:
    return (3 * blocks[:, None] + np.arange(3)).ravel()


def _dissect(matrix: sparse.bsr_array, positions: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """The elimination tree, children first: each entry's blocks and its number of children."""
    lowest_neighbour = np.stack(
        [np.minimum.reduceat(axis[matrix.indices], matrix.indptr[:-1]) for axis in positions.T], axis=1
    )

    def split(blocks: np.ndarray) -> list[tuple[np.ndarray, int]]:
        if len(blocks) <= _LEAF_BLOCKS:
            return [(blocks, 0)]
        own, reach = positions[blocks], lowest_neighbour[blocks]
        cuts = np.sort(own, axis=0)
        left = np.stack([np.searchsorted(cuts[:, k], cuts[:, k]) for k in range(3)])
        right = len(blocks) - np.stack([np.searchsorted(np.sort(reach[:, k]), cuts[:, k]) for k in range(3)])
        merit = left * right / (len(blocks) - left - right + 1)
        axis, index = np.unravel_index(np.argmax(merit), merit.shape)
        if merit[axis, index] < 0.02 * len(blocks):
            return [(blocks, 0)]
        is_left, is_right = own[:, axis] < cuts[index, axis], reach[:, axis] >= cuts[index, axis]
        return [*split(blocks[is_left]), *split(blocks[is_right]), (blocks[~is_left & ~is_right], 2)]

    return split(np.arange(len(positions)))


@kernel
def _mark_columns(starts: np.ndarray, columns: np.ndarray, blocks: np.ndarray, marks: np.ndarray) -> None:
    for block in blocks:
        for entry in range(starts[block], starts[block + 1]):
            marks[columns[entry]] = True


# The kernels take fronts transposed. One signature serves them all, although NumPy calls an empty array
# contiguous in both orders.
@kernel
def _gather(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    blocks: np.ndarray,
    first: int,
    slot: np.ndarray,
    corner: np.ndarray,
    below: np.ndarray,
) -> None:
    for i in range(len(blocks)):
        for entry in range(starts[blocks[i]], starts[blocks[i] + 1]):
            if columns[entry] >= first + i:
                j = slot[columns[entry]]
                for a in range(3):
                    for b in range(3):
                        if j < len(blocks):
                            corner[3 * i + a, 3 * j + b] = values[entry, a, b]
                        else:
                            below[3 * i + a, 3 * (j - len(blocks)) + b] = values[entry, a, b]


@kernel
def _extend_add(child: np.ndarray, rows: np.ndarray, corner: np.ndarray, below: np.ndarray, update: np.ndarray) -> None:
    n = len(corner)
    owned = 0
    while owned < len(rows) and rows[owned] < n:
        owned += 1
    for i in range(owned):
        for j in range(i, owned):
            corner[rows[i], np.uint64(rows[j])] += child[i, np.uint64(j)]
        for j in range(owned, len(rows)):
            below[rows[i], np.uint64(rows[j] - n)] += child[i, np.uint64(j)]
    for i in range(owned, len(rows)):
        target, source = update[rows[i] - n], child[i]
        for j in range(i, len(rows)):
            target[np.uint64(rows[np.uint64(j)] - n)] += source[np.uint64(j)]


@kernel
def _subtract_rows(target: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(rows)):
        row = target[rows[i]]
        for k in range(values.shape[1]):
            row[k] -= values[i, k]
