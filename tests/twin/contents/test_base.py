import copy

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sonictap.assets import catalogue
from sonictap.errors import InputError
from sonictap.twin.contents import TICK

KINDS = ["dice:3", "mung-bean:50g", "water:200ml"]


@pytest.mark.parametrize("text", KINDS)
def test_short_segments_give_the_forces_of_one_long_one(text, filled, sway):
    whole = filled(text).advance(*sway)
    assert whole.forces.shape[0] == 1400 * TICK
    assert whole.forces.dtype == np.float32
    contents, joined = filled(text), np.zeros_like(whole.forces)
    drives = {start: contents.advance(*(a[start : start + 8] for a in sway)) for start in range(0, 1400, 7)}
    for start, drive in drives.items():
        if drive:
            joined[start * TICK : (start + 7) * TICK] = drive.forces
    np.testing.assert_allclose(joined, whole.forces, atol=1e-6)
    assert len({(id(drive.points), id(drive.directions)) for drive in drives.values() if drive}) == 1


@pytest.mark.parametrize("text", KINDS)
def test_a_copy_carries_on_alike_and_another_seed_does_not(text, filled, sway):
    contents = filled(text)
    contents.advance(*(array[:700] for array in sway))
    twin = copy.deepcopy(contents)
    np.testing.assert_array_equal(contents.advance(*sway).forces, twin.advance(*sway).forces)
    assert not np.array_equal(filled(text).advance(*sway).forces, filled(text, seed=1).advance(*sway).forces)


@pytest.mark.parametrize("text", [*KINDS, "dice:25"])
def test_contents_are_silent_until_shaken_and_come_to_rest_again(text, filled, poses, sway):
    contents = filled(text)
    assert contents.advance(*poses(1)) is None
    assert contents.advance(*sway) is not None
    for _ in range(10):
        contents.advance(*poses(5))
    assert contents.at_rest


@pytest.mark.parametrize("text", KINDS)
def test_a_gentle_lift_is_silent(text, filled, poses):
    lift = poses(2, shift=lambda t: 0.1 * (1 - np.cos(np.pi * t / 2)), along=(0, 0, 1))
    assert filled(text).advance(*lift) is None


@pytest.mark.parametrize("text", ["dice:0", "salt:0g", "water:0ml"])
def test_nothing_makes_no_sound(text, filled, sway):
    assert filled(text).advance(*sway) is None


def test_the_heading_of_the_world_does_not_matter(filled, turn):
    yaw = Rotation.from_rotvec([0, 0, 1.0]).as_matrix()
    ahead, aside = filled("soybean").advance(*turn), filled("soybean").advance(yaw @ turn[0], turn[1] + 3)
    assert np.linalg.norm(aside.forces) == pytest.approx(np.linalg.norm(ahead.forces), rel=0.1)


@pytest.mark.parametrize("name", ["mug-003", "bottle-000", "bottle-002", "wine-glass-000"])
@pytest.mark.parametrize("text", ["dice:2", "soybean:20g", "water:60ml"])
def test_catalogue_vessels_take_every_kind(name, text, filled, turn):
    forces = filled(text, catalogue.build(name)).advance(*turn).forces
    assert 0 < np.abs(forces).max() < 500


def test_bad_poses_and_pours_are_refused(filled, turn):
    dice = filled("dice:1")
    with pytest.raises(InputError, match="shapes"):
        dice.advance(turn[0], turn[1][:-1])
    with pytest.raises(InputError, match="NaN"):
        dice.advance(turn[0], turn[1] * np.nan)
    with pytest.raises(InputError, match="only a liquid"):
        dice.pour(1e-4, 1)
