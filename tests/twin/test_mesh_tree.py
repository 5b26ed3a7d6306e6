import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from sonictap.twin.mesh_tree import MeshTree, closest, new_stack


@given(st.integers(0, 10**6), st.integers(1, 200))
def test_the_closest_point_agrees_with_trimesh(seed, count):
    rng = np.random.default_rng(seed)
    corners = rng.normal(0, 1, (count, 1, 3)) + rng.normal(0, 0.3, (count, 3, 3))
    tree = MeshTree(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))
    for point in rng.normal(0, 1, (5, 3)):
        distances = np.linalg.norm(trimesh.triangles.closest_point(corners, np.tile(point, (count, 1))) - point, axis=1)
        distance, triangle, *_ = closest(tree.boxes, tree.triangles, new_stack(), *point, 100.0)
        assert distance == pytest.approx(distances.min(), abs=1e-9)
        assert tree.faces[triangle] == distances.argmin()
