import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from sonictap.twin.modes.cholesky import Cholesky


@given(count=st.integers(1, 200), reach=st.floats(0.01, 0.5), seed=st.integers(0, 99))
def test_solves_any_neighbourhood_matrix(count, reach, seed):
    rng = np.random.default_rng(seed)
    positions = rng.random((count, 3))
    near = np.linalg.norm(positions[:, None] - positions, axis=2) < reach
    dense = rng.standard_normal((3 * count, 3 * count)) * np.kron(near, np.ones((3, 3)))
    dense += dense.T
    dense += np.diag(np.abs(dense).sum(axis=1) + 1)
    factor = Cholesky(sparse.bsr_array(dense, blocksize=(3, 3)), positions)
    loads = rng.standard_normal((3 * count, 4))
    assert dense @ factor.backward(factor.forward(loads)) == pytest.approx(loads)


def test_indefinite_matrix_is_refused():
    with pytest.raises(np.linalg.LinAlgError):
        Cholesky(sparse.bsr_array(-np.eye(3), blocksize=(3, 3)), np.zeros((1, 3)))
