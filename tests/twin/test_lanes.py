import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sonictap.kernels import kernel
from sonictap.twin import lanes
from sonictap.twin.lanes import bits_below, four, larger, load, load_triple, rolled, square_root, store, totals


@kernel
def exercise(singles, doubles, results):
    a, b = load(singles, 0, 1), load(singles, 1, 0)
    store(results, 0, 0, totals(a, b, a * b - 2, larger(a, b)))
    store(results, 1, 0, square_root(1 / load(doubles, 0, 0)) + four(1, 2, 3, 4))
    turned = rolled(load_triple(singles, 1, 4))
    store(results, 2, 0, four(turned[0], turned[1], turned[2], bits_below(a, b)))


@given(st.integers(0, 10**6))
def test_lanes_agree_with_numpy(seed):
    rng = np.random.default_rng(seed)
    singles, doubles, results = rng.normal(size=(2, 9)).astype(np.float32), rng.uniform(1, 9, (1, 4)), np.zeros((3, 4))
    exercise(singles, doubles, results)
    a, b = singles[0, 1:], singles[1, :8]
    expected = [
        np.sum([a, b, a * b - 2, np.maximum(a, b)], axis=1),
        doubles[0] ** -0.5 + [1, 2, 3, 4],
        [*singles[1, [5, 6, 4]], (a < b) @ 2 ** np.arange(8)],
    ]
    np.testing.assert_allclose(results, expected, atol=1e-5)


def test_aligned_zeros_start_on_a_register():
    assert {lanes.aligned_zeros(rows, 24).ctypes.data % 32 for rows in range(1, 9)} == {0}
