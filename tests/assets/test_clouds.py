from dataclasses import replace

import numpy as np
import pytest
import trimesh

from sonictap.assets import catalogue
from sonictap.assets.clouds import face_materials, labelled_cloud
from sonictap.assets.materials import MATERIAL_CLASSES, material
from sonictap.assets.objects import Cover, ObjectModel, Part, Surface
from sonictap.errors import InputError


@pytest.fixture
def post_in_block():
    """A steel post, 2 cm square, sunk 2 cm into a 4 cm oak cube and standing 2 cm above it, felt on top."""
    block = trimesh.creation.box(bounds=[(-0.02, -0.02, 0), (0.02, 0.02, 0.04)])
    post = trimesh.creation.box(bounds=[(-0.01, -0.01, 0.02), (0.01, 0.01, 0.06)])
    parts = tuple(
        Part(kind, mesh.vertices, mesh.faces, material(kind)) for kind, mesh in (("oak", block), ("steel", post))
    )
    both = block + post
    covers = np.where(both.triangles_center[:, 2] > 0.059, 0, -1)
    surface = Surface(np.array(both.vertices), np.array(both.faces), np.repeat([0, 1], 12), covers)
    return ObjectModel("post", "irregular", parts, surface, (Cover(material("felt"), 0.001),))


def test_a_cover_is_what_is_touched(post_in_block):
    touched = [one.name for one in face_materials(post_in_block)]
    assert [touched.count(name) for name in ("oak", "steel", "felt")] == [12, 10, 2]


def test_points_follow_the_exposed_area(post_in_block):
    points, normals, classes = labelled_cloud(post_in_block, 20_000)
    assert points.shape == normals.shape == (20_000, 3)
    for label, square_cm in {"wood": 92, "metal": 16, "fabric": 4}.items():
        assert np.mean(classes == MATERIAL_CLASSES.index(label)) == pytest.approx(square_cm / 112, abs=0.008)
    assert points[classes == MATERIAL_CLASSES.index("metal"), 2].min() >= 0.04
    assert (((points - (0, 0, 0.03)) * normals).sum(axis=1) > 0).all()
    side = points[(normals[:, 0] > 0.9) & (points[:, 2] < 0.04)]
    assert side.mean(axis=0) == pytest.approx((0.02, 0, 0.02), abs=0.001)


@pytest.mark.parametrize(("name", "inside_share"), [("bottle-000", 0), ("can-000", 0), ("bottle-002", 0.48)])
def test_only_an_open_vessel_shows_its_inside(name, inside_share):
    points, normals, _ = labelled_cloud(catalogue.build(name))
    side = (points[:, 2] > 0.03) & (points[:, 2] < 0.07)
    facing_in = (points[side, :2] * normals[side, :2]).sum(axis=1) < 0
    assert facing_in.mean() == pytest.approx(inside_share, abs=0.05 if inside_share else 0)


def test_the_seed_fixes_the_cloud(post_in_block):
    first, again, other = (labelled_cloud(post_in_block, 1, seed).points for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("count", [0, 2.5, 10**9])
def test_bad_counts(post_in_block, count):
    with pytest.raises(InputError, match="whole number of points"):
        labelled_cloud(post_in_block, count)


def test_an_inside_out_surface_is_refused(post_in_block):
    surface = replace(post_in_block.surface, faces=post_in_block.surface.faces[:, ::-1])
    with pytest.raises(InputError, match="wound inwards"):
        labelled_cloud(replace(post_in_block, surface=surface), 10)
