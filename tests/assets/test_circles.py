import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sonictap.assets.circles import enclosing_circle


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=2, max_size=30, unique=True))
def test_the_circle_holds_every_point_and_cannot_shrink(pairs):
    points = np.array(pairs, float)
    centre, radius = enclosing_circle(points)
    distances = np.linalg.norm(points - centre, axis=1)
    assert distances.max() == pytest.approx(radius)
    # A circle is the smallest exactly when no half of its rim is free of points.
    angles = np.sort(np.arctan2(*(points - centre)[distances > radius - 1e-7].T))
    assert np.diff(angles, append=angles[0] + 2 * np.pi).max() <= np.pi + 1e-7


def test_one_point():
    centre, radius = enclosing_circle(np.array([[1.0, 2.0]]))
    assert (centre.tolist(), radius) == ([1, 2], 0)
