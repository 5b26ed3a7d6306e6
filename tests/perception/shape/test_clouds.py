import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from sonictap.perception.shape import chamfer_l1, write_ply
from sonictap.perception.shape.clouds import even_subset
from sonictap.perception.shape.scoring import sampling_floor


def sphere(count, seed, radius=0.05):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return radius * points / np.linalg.norm(points, axis=1, keepdims=True)


def test_chamfer_is_the_sum_of_both_mean_distances():
    assert chamfer_l1(np.array([[0.0, 0, 0]]), np.array([[3.0, 4, 0], [0, 0, 1]])) == pytest.approx(1 + 3)


def test_the_floor_matches_a_second_sample_and_the_closed_form():
    area = 4 * np.pi * 0.05**2
    floor = sampling_floor(sphere(5000, 0))
    assert floor == pytest.approx((area / 2000) ** 0.5 / 2 + (area / 5000) ** 0.5 / 2, rel=0.03)
    assert floor == pytest.approx(chamfer_l1(sphere(2000, 1), sphere(5000, 0)), rel=0.03)


@settings(max_examples=25, deadline=None)
@given(st.integers(2, 300), st.integers(2, 60), st.integers(0, 99))
def test_no_point_is_farther_from_an_even_subset_than_its_points_are_apart(total, count, seed):
    points = sphere(total, seed) + 5
    chosen = even_subset(points, count)
    assert len(set(chosen)) == min(count, total)
    assert cdist(points, points[chosen]).min(axis=1).max() <= pdist(points[chosen]).min() * 1.001


def test_a_ply_file_holds_the_points(tmp_path):
    path = write_ply(tmp_path / "new" / "ball.ply", sphere(100, 0))
    assert np.allclose(trimesh.load(path).vertices, sphere(100, 0), atol=1e-7)
