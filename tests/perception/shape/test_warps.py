import numpy as np
import pytest
import trimesh

from sonictap.perception.shape import warps as w
from sonictap.perception.shape.templates import condense, join_templates, make_template, turned

HALF = np.array([0.04, 0.025, 0.05])


def box_distances(points, half):
    beyond = np.abs(points - (0, 0, half[2])) - half
    return np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0)


def sampled(mesh):
    return trimesh.sample.sample_surface(mesh, 5000, seed=0)[0]


@pytest.fixture(scope="module")
def box():
    return make_template(turned(sampled(trimesh.creation.box(2 * HALF)), 0.7) - (1, 2, 3), "box")


def test_a_template_is_squared_up_wherever_its_cloud_stood(box):
    assert np.allclose(box.sizes[0, :3], HALF * (1, 1, 2), atol=0.001)
    assert np.abs(box_distances(box.surface(0), HALF)).max() < 0.0015
    assert box.symmetries[0] == 2


def test_distances_to_a_stretched_box_match_the_closed_form(box):
    warp = np.zeros(w.WARP_SIZE)
    warp[[w.X, w.YAW, w.WIDTH, w.HEIGHT]] = 0.01, 0.5, np.log(1.2), np.log(0.8)
    places = np.random.default_rng(0).uniform((-0.08, -0.06, 0.02), (0.08, 0.06, 0.11), (2000, 3))
    exact = box_distances(places, HALF * (1.2, 1.2, 0.8))
    found = w.distances_to(box.fields[0], box.sizes[0], warp, turned(places, 0.5) + warp[:3])
    assert np.abs(found - exact)[(exact > 0.005) & (exact < 0.02)].mean() < 0.0006
    assert (found[exact < -0.003] < 0).all()


def test_a_fit_recovers_a_known_warp(box):
    truth = np.zeros(w.WARP_SIZE)
    truth[[w.X, w.Y, w.YAW, w.WIDTH, w.SQUASH, w.HEIGHT, w.PROFILE]] = 0.003, -0.002, 0.2, 0.1, -0.05, 0.06, 0.08
    places = np.random.default_rng(1).uniform((-0.08, -0.06, 0.015), (0.08, 0.06, 0.13), (4000, 3))
    gaps = np.linalg.norm(places[:, None] - w.warped(box.surface(0), box.sizes[0], truth), axis=2).min(axis=1)
    near = (box_distances(places, HALF) > 0.008) & (gaps > 0.008) & (gaps < 0.014)
    touching = np.column_stack([places, gaps])[near, None]
    warps, spreads = np.zeros((1, w.WARP_SIZE)), np.where(np.arange(w.WARP_SIZE) == w.Z, 1e-4, 1.0)
    w.fit_warps(box.fields, box.sizes, np.array([0]), warps, touching, np.zeros((0, 4)), spreads, 0.002, 1.0, 15)
    assert np.allclose(warps[0, :3], truth[:3], atol=0.0005)
    assert np.allclose(warps[0, 3:], truth[3:], atol=0.02)


def test_like_templates_are_condensed_and_keep_their_weight(box):
    can = make_template(sampled(trimesh.creation.cylinder(0.03, 0.12, sections=64)), "can")
    kept = condense(join_templates([box, can, box, box, can]), 2)
    assert dict(zip(kept.labels, kept.counts, strict=True)) == {"box": 3, "can": 2}
    assert can.symmetries[0] > 6
