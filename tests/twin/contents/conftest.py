import dataclasses

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sonictap.assets.containers import CONTAINERS, suitable_container
from sonictap.assets.objects import Cavity
from sonictap.twin.contents import simulate

TICK_RATE = 700


@pytest.fixture(scope="session")
def filled():
    def make(text, model=None, seed=0):
        return simulate(text, model or CONTAINERS[suitable_container(text)](), np.random.default_rng(seed))

    return make


@pytest.fixture(scope="session")
def poses():
    """Poses from functions of time: the angle about x, and the position."""

    def make(seconds, angle=np.zeros_like, shift=np.zeros_like, along=(0, 1, 0)):
        times = np.arange(round(seconds * TICK_RATE) + 1) / TICK_RATE
        return Rotation.from_rotvec(np.outer(angle(times), [1, 0, 0])).as_matrix(), np.outer(shift(times), along)

    return make


@pytest.fixture(scope="session")
def turn(poses):
    return poses(2, angle=lambda t: np.pi * np.sin(np.pi * t / 2) ** 2)


@pytest.fixture(scope="session")
def sway(poses):
    return poses(2, shift=lambda t: 0.015 * np.sin(np.pi * t / 2) ** 2 * np.sin(2 * np.pi * 3.7 * t))


@pytest.fixture(scope="session")
def hollow():
    """An open plastic vessel with the given cavity."""

    def make(heights, radii, centre=(0.0, 0.0)):
        cavity = Cavity(np.array(heights, float), np.array(radii, float), centre)
        return dataclasses.replace(CONTAINERS["dice-box"](), cavity=cavity, sealed=False)

    return make
