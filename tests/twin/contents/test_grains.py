import numpy as np
import pytest
from scipy import signal

from sonictap.assets.containers import CONTAINERS
from sonictap.assets.contents import STUDY_CONTENTS, parse_contents
from sonictap.twin.contents.dice import RigidBodies
from sonictap.twin.contents.vessel import Vessel


def level_and_centroid(drive):
    hertz, power = signal.welch(drive.forces.T, 44100, nperseg=1024)
    power = power.sum(axis=0)[3:]
    return 10 * np.log10(power.sum()), np.average(hertz[3:], weights=power)


@pytest.mark.parametrize("contents", STUDY_CONTENTS, ids=str)
def test_every_grain_of_the_study_sounds_when_turned(contents, filled, turn):
    assert 0 < np.abs(filled(contents).advance(*turn).forces).max() < 50


def test_the_statistics_match_rigid_bodies_at_the_wrists_speed(filled, poses):
    turn = poses(3.89, angle=lambda t: np.pi * np.sin(np.pi * t / 3.89) ** 2)
    beans, bottle = parse_contents("red-bean:60"), CONTAINERS["bottle-200ml"]()
    level, centroid = level_and_centroid(filled(beans).advance(*turn))
    rigid = level_and_centroid(RigidBodies(beans, Vessel(bottle), np.random.default_rng(0)).advance(*turn))
    assert level == pytest.approx(rigid[0], abs=5)
    assert centroid == pytest.approx(rigid[1], rel=0.3)


def test_smaller_grains_are_quieter_and_brighter(filled, turn):
    levels, centroids = np.transpose(
        [level_and_centroid(filled(name).advance(*turn)) for name in ("black-bean", "mung-bean", "yellow-millet")]
    )
    assert (np.diff(levels) < 0).all()
    assert (np.diff(centroids) > 0).all()


def test_more_grains_are_louder(filled, turn):
    few, many = (level_and_centroid(filled(text).advance(*turn))[0] for text in ("mung-bean:5g", "mung-bean:50g"))
    assert many > few + 3


def test_a_heap_holds_below_its_angle_of_repose(filled, poses):
    def tilt(degrees):
        return poses(2, angle=lambda t: np.radians(degrees) * np.sin(np.pi * t / 4) ** 2)

    assert filled("salt").advance(*tilt(20)) is None
    assert filled("salt").advance(*tilt(50)) is not None
