import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from sonictap.assets.contents import DICE
from sonictap.twin.contents.polyhedra import polyhedron


@pytest.mark.parametrize(("edges", "faces"), [(6, 4), (12, 6), (30, 20)])
def test_shapes_have_their_volume_and_inertia(edges, faces):
    shape = polyhedron(edges, 4e-6)
    hull = trimesh.convex.convex_hull(shape.probes[: shape.corners])
    assert len(shape.normals) == faces == edges + 2 - shape.corners
    assert hull.volume == pytest.approx(4e-6)
    np.testing.assert_allclose(hull.moment_inertia / hull.volume, shape.gyration * np.eye(3), atol=1e-12)


@pytest.mark.parametrize("edges", DICE)
def test_a_die_rests_on_a_face(edges, filled, hollow):
    die = filled(f"dice:1:{edges}-edges", hollow([0, 0.1], [0.05, 0.05]))
    assert die.centres[0, 2] == pytest.approx(polyhedron(edges, DICE[edges].volume).inradius, abs=3e-4)


def test_a_falling_die_lands_on_time_and_gives_the_wall_its_momentum(filled, hollow, poses):
    die, drop = filled("dice:1"), 0.1072 - 0.016
    drive = die.advance(*poses(0.2, angle=lambda t: np.full_like(t, np.pi)))
    push = drive.forces @ drive.directions[:, 2]
    assert np.flatnonzero(push > 0)[0] / 44100 == pytest.approx(np.sqrt(2 * drop / 9.81), abs=0.003)
    assert push.sum() / 44100 == pytest.approx(1.5 * die.mass * np.sqrt(2 * 9.81 * drop), rel=0.1)


@pytest.mark.parametrize(("slope", "slides"), [(0.27, False), (0.35, True)])
def test_a_cube_slides_past_its_angle_of_friction(slope, slides, filled, hollow, poses):
    die = filled("dice:1", hollow([0, 0.1], [0.2, 0.2]))
    die._bodies.centres[0, :2] = 0
    die.advance(*poses(0.5, angle=lambda t: np.full_like(t, np.arctan(slope))))
    expected = 9.81 * (slope - 0.3) / np.hypot(1, slope) * 0.5**2 / 2 if slides else 0
    assert -die.centres[0, 1] == pytest.approx(expected, rel=0.05, abs=1e-3)


@settings(max_examples=10)
@given(st.integers(2, 12), st.sampled_from(list(DICE)), st.integers(0, 99))
def test_dice_stay_inside_a_bottle_and_apart(filled, hollow, turn, count, edges, seed):
    heights, radii, centre = [0.01, 0.1, 0.12, 0.15], [0.035, 0.035, 0.015, 0.015], (0.02, -0.01)
    dice, inradius = (
        filled(f"dice:{count}:{edges}-edges", hollow(heights, radii, centre), seed),
        polyhedron(edges, DICE[edges].volume).inradius,
    )
    for start in range(0, 1400, 100):
        dice.advance(*(array[start : start + 101] for array in turn))
        x, y, z = (dice.centres - (*centre, 0)).T
        assert (np.hypot(x, y) < np.interp(z, heights, radii)).all()
        assert 0.01 < z.min() <= z.max() < 0.15
        assert pdist(dice.centres).min() > 1.6 * inradius
