import numpy as np
import pytest
import trimesh
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sonictap.assets.loading import mass
from sonictap.assets.meshes.cleaning import MOST_FACES
from sonictap.errors import InputError

SOLID = {"density": 1}


def only_solid(model):
    (part,) = model.parts
    mesh = trimesh.Trimesh(part.vertices, part.faces, process=False)
    assert part.wall_thickness is None
    assert mesh.is_volume
    return mesh


def moved(mesh, *step):
    return mesh.copy().apply_translation(step)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 1000))
def test_holes_seams_and_doubled_or_inverted_faces_are_mended(load, cup, seed):
    rng = np.random.default_rng(seed)
    whole = cup.subdivide()
    corners = whole.triangles[rng.permutation(len(whole.faces))][5:]
    corners = np.concatenate([corners, corners[:200]])
    turned = rng.random(len(corners)) < 0.3
    corners[turned] = corners[turned, ::-1]
    points = corners.reshape(-1, 3) + rng.uniform(-3e-7, 3e-7, (3 * len(corners), 3))
    soup = trimesh.Trimesh(points, np.arange(len(points)).reshape(-1, 3), process=False)
    assert only_solid(load(soup, material="ceramic")).volume == pytest.approx(cup.volume, rel=2e-3)


def test_faces_meshed_apart_are_stitched(load, block):
    sides = [block.submesh([facet])[0] for facet in block.facets]
    sides = [side.subdivide() if number % 2 else side for number, side in enumerate(sides)]
    sides[0] = sides[0].subdivide().subdivide()
    assert only_solid(load(*sides, **SOLID)).volume == pytest.approx(block.volume)


@pytest.mark.parametrize(("step", "volumes"), [(0.05, 1.5), (0.1, 2), (0.1005, 2)])
def test_parts_that_overlap_touch_or_nearly_touch_count_once(load, block, step, volumes):
    model = load(block, moved(block, 0, 0, step), **SOLID)
    assert mass(model) == pytest.approx(volumes * block.volume, rel=1e-5)
    assert model.surface.vertices[:, 2].max() <= 0.1 * volumes + 1e-6


def test_an_inner_surface_is_a_hollow(load):
    outer, inner = (trimesh.creation.icosphere(2, radius) for radius in (0.04, 0.037))
    model = load(outer, inner, material="glass")
    assert only_solid(model).volume == pytest.approx(outer.volume - inner.volume, rel=1e-5)
    assert model.sealed


def test_a_speck_is_left_out_but_a_second_object_is_refused(load, block):
    model = load(block, moved(trimesh.creation.box([0.003] * 3), 0.1, 0, 0), **SOLID)
    assert only_solid(model).volume == pytest.approx(block.volume)
    with pytest.raises(InputError, match="separate objects, 60 mm apart"):
        load(block, moved(block, 0.1, 0, 0), **SOLID)


def test_a_block_without_its_base_is_closed(load, block):
    block.update_faces(block.face_normals[:, 2] > -0.5)
    assert only_solid(load(block, material="wood")).volume == pytest.approx(0.04 * 0.06 * 0.1)


def test_a_subdivided_mesh_is_cut_down_with_its_exact_shape(load, cup):
    fine = cup.subdivide().subdivide().subdivide().subdivide()
    mesh = only_solid(load(fine, material="ceramic"))
    assert len(mesh.faces) <= MOST_FACES < len(fine.faces) / 3
    assert (mesh.volume, mesh.area) == pytest.approx((cup.volume, cup.area), rel=1e-5)


def test_a_dense_open_sheet_keeps_its_shape_and_edge(load):
    ball = trimesh.creation.icosphere(6, 0.05)
    dome = trimesh.Trimesh(
        *trimesh.intersections.slice_faces_plane(ball.vertices, ball.faces, [0, 0, 1], [0, 0, 0])[:2]
    )
    (part,) = load(dome, wall_thickness=0.001).parts
    mesh = trimesh.Trimesh(part.vertices, part.faces)
    assert len(mesh.faces) <= MOST_FACES < len(dome.faces) / 2
    assert mesh.area == pytest.approx(2 * np.pi * 0.05**2, rel=1e-3)
    assert mesh.outline().length == pytest.approx(2 * np.pi * 0.05, rel=1e-3)
