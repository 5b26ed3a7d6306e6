import numpy as np
import pytest

from sonictap.assets.contents import Liquid

RADIUS, HEIGHT, WALL, GLASS = 0.035, 0.12, 1.5e-3, 2500
MASS = GLASS * WALL * 2 * np.pi * RADIUS * HEIGHT
HERTZ, DECAYS = np.array([100.0, 100.0, 1000.0]), np.array([1.0, 1.0, 5.0])


def shapes_along(points, directions):
    """Up, sideways, and French's ring mode, whose amplitude grows as height^(3/2)."""
    x, y, z = points.T
    outwards = (x * directions[:, 0] + y * directions[:, 1]) / RADIUS
    ring = (z / HEIGHT) ** 1.5 * np.cos(2 * np.arctan2(y, x)) * outwards / np.sqrt(5 / 32)
    return np.column_stack([directions[:, 2], directions[:, 0], ring]) / np.sqrt(MASS)


@pytest.fixture
def loaded(filled, hollow):
    def load(fill):
        water = filled(Liquid("water", fill * np.pi * RADIUS**2 * HEIGHT), hollow([0, HEIGHT], [RADIUS, RADIUS]))
        return water.mass, *water.load_modes(HERTZ, DECAYS, shapes_along)

    return load


@pytest.mark.parametrize("fill", [0.25, 0.5, 0.75, 0.99])
def test_a_filling_glass_follows_frenchs_law(fill, loaded):
    law = 1000 / np.sqrt(1 + 1.25 / 5 * 998 * RADIUS / (GLASS * WALL) * fill**4)
    assert loaded(fill)[1][2] == pytest.approx(law, rel=0.1)


def test_rigid_modes_carry_all_of_the_liquid_up_and_its_impulsive_share_sideways(loaded):
    mass, _, _, scales = loaded(0.5)
    added = MASS * (scales**-2 - 1)
    slenderness = np.sqrt(3) * RADIUS / (HEIGHT / 2)
    assert added[0] == pytest.approx(mass, rel=0.01)
    assert added[1] == pytest.approx(mass * np.tanh(slenderness) / slenderness, rel=0.1)  # Housner


def test_grains_damp_the_wall_and_dice_leave_it_alone(filled, hollow):
    glass = hollow([0, HEIGHT], [RADIUS, RADIUS])
    assert filled("salt:400g", glass).load_modes(HERTZ, DECAYS, shapes_along)[1][2] > 10 * DECAYS[2]
    np.testing.assert_array_equal(filled("dice:3", glass).load_modes(HERTZ, DECAYS, shapes_along)[:2], (HERTZ, DECAYS))


def test_other_modes_are_sampled_afresh(filled, hollow):
    water = filled("water:300ml", hollow([0, HEIGHT], [RADIUS, RADIUS]))
    first = water.load_modes(HERTZ, DECAYS, shapes_along)[2]
    second = water.load_modes(2 * HERTZ, DECAYS, lambda *at: 2 * shapes_along(*at))[2]
    np.testing.assert_allclose(second**-2 - 1, 4 * (first**-2 - 1))
