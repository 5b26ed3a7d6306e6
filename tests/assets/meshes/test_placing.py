import numpy as np
import pytest
import trimesh

from sonictap.assets.loading import fit_problem
from sonictap.errors import InputError


def height(model):
    return model.surface.vertices[:, 2].max()


def y_up(mesh):
    return mesh.copy().apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, [1, 0, 0]))


@pytest.mark.parametrize(("factor", "word"), [(1, "metres"), (1000, "millimetres")])
def test_the_only_plausible_unit_is_taken_and_named(load, cup, factor, word):
    model = load(cup.apply_scale(factor))
    assert height(model) == pytest.approx(0.1)
    assert model.notes[0].startswith(f"Units: {word}")


@pytest.mark.parametrize("factor", [10, 1 / 0.0254, 100, 300, 1e5])
def test_doubtful_units_are_asked_for(load, cup, factor):
    with pytest.raises(InputError, match="--units or --size"):
        load(cup.apply_scale(factor))


@pytest.mark.parametrize("option", [{"units": "Inches"}, {"size": "10 cm"}])
def test_units_or_a_size_settle_it(load, cup, option):
    assert height(load(cup.apply_scale(1 / 0.0254), **option)) == pytest.approx(0.1)


def test_a_stated_unit_is_used_unless_it_is_absurd(load, cup):
    large = load(y_up(cup).apply_scale(10), suffix=".glb")
    assert "too large for the hand: it is 100.0 cm tall and 80.0 cm across" in fit_problem(large)
    with pytest.raises(InputError, match="states its units as metres, which makes it 128 m"):
        load(cup.apply_scale(1000), suffix=".glb")


@pytest.mark.parametrize("step", [0, 0.3])
@pytest.mark.parametrize("suffix", [".obj", ".glb"])
def test_a_cup_stands_up_whichever_axis_it_was_saved_along(load, cup, suffix, step):
    for saved in (cup.copy(), y_up(cup)):
        model = load(saved.apply_translation([step] * 3), suffix=suffix)
        assert (model.cavity.heights[0], height(model)) == pytest.approx((0.004, 0.1), abs=5e-4)


@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
def test_the_given_axis_points_up(load, cup, up):
    axis = np.eye(3)["xyz".index(up[-1])] * (-1 if up[0] == "-" else 1)
    model = load(cup.apply_transform(trimesh.geometry.align_vectors([0, 0, 1], axis)), up=up)
    assert model.cavity.heights[[0, -1]] == pytest.approx([0.004, 0.1], abs=5e-4)
    assert np.linalg.norm(model.surface.vertices[:, :2], axis=1).max() == pytest.approx(0.04)
    assert fit_problem(model) is None
