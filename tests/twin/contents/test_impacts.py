import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sonictap.twin.contents.impacts import add_impact, add_patter, contact_modulus, hertz_time


@given(st.floats(0, 63), st.floats(1e-6, 5e-3), st.floats(0, 1))
def test_an_impact_delivers_its_impulse(start, seconds, tail):
    forces = np.zeros((1024, 1), np.float32)
    add_impact(forces, 0, start, 2e-3, seconds, tail)
    assert forces.sum() / 44100 == pytest.approx(2e-3, rel=0.011)
    assert forces.min() >= 0


def test_hertz_time_matches_an_integrated_bounce():
    mass, radius, modulus, step = 4e-3, 5e-3, contact_modulus(2e11, 2e11), 1e-9
    depth, speed, steps = step, 1.0, 0
    while depth > 0:
        speed -= 4 / 3 * modulus * radius**0.5 * depth**1.5 / mass * step
        depth, steps = depth + speed * step, steps + 1
    assert hertz_time(mass, radius, modulus, 1.0) == pytest.approx(steps * step, rel=0.01)


def test_a_crowd_drawn_as_a_few_keeps_its_power():
    variances, rng = [], np.random.default_rng(0)
    for most in (3, 100):
        forces = np.zeros((63 * 2001, 1), np.float32)
        for tick in range(2000):
            add_patter(forces, 0, 63.0 * tick, 63.0, 60.0, most, 1e-5, 1e-4, 0.0, rng)
        variances.append(forces.var())
    assert variances[0] == pytest.approx(variances[1], rel=0.15)
