import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sonictap.twin import fingertips as tip
from sonictap.twin.contact import hertz_stiffness
from sonictap.twin.ringing import ring
from sonictap.twin.servos import TICK, TICK_SECONDS
from sonictap.twin.vibration import SENSES, SHAPES, STEP, step_matrices, vibrate

MASS = 0.1
NOTHING = np.zeros((0, 0), np.float32)


def throw(speeds, stiffness, frequencies, decays, shapes, ticks):
    """Throw free tips at an object, and give the tips, the modes' state and the first mode's displacement."""
    bank, state, used = np.zeros((12, 40), np.float32), np.zeros((2, 40), np.float32), slice(len(frequencies))
    bank[:SHAPES, used], bank[SHAPES:SENSES, used] = step_matrices(np.array(frequencies), np.array(decays)), shapes
    bank[SENSES, 0] = 1e6
    tips, trace = np.zeros((tip.TIP_ROWS, 4)), np.zeros((ticks + 1, 4, 4))
    tips[tip.MASS], tips[tip.LENGTH], tips[tip.RATIO], tips[tip.STIFFNESS] = MASS, 1, 1, stiffness
    trace[:, :, 0], trace[:, :, 1] = np.outer(np.arange(ticks + 1) * TICK_SECONDS, speeds) - 2e-5, speeds
    signal, sounding = np.zeros((4, ticks * TICK), np.float32), np.zeros(ticks, bool)
    highpass = np.array([[1.0] * 4, [0] * 4, [0] * 4])
    vibrate(bank, state, tips, trace, NOTHING, NOTHING, NOTHING, True, highpass, 0, 0, 0, signal, sounding)
    return tips, state, signal[0].astype(float) / 1e6


def contact_force(speed, stiffness):
    # A heavy free mass stands in for a wall, and its acceleration gives the force.
    _, _, place = throw([speed, 0, 0, 0], stiffness, [0.0], [0.0], [[1e-2], [0], [0], [0]], 4)
    return np.diff(place, 2) / STEP**2 / 1e-2


@pytest.mark.parametrize("speed", [0.05, 0.2, 0.8])
@pytest.mark.parametrize("modulus", [1e8, 3e9])
def test_contact_time_and_peak_force_follow_hertz(speed, modulus):
    stiffness = hertz_stiffness(0.01, modulus, 0.3)
    depth = (1.25 * MASS * speed**2 / stiffness) ** 0.4
    force = contact_force(speed, stiffness)
    # Hertz's force is above a tenth of its peak for 0.853 of the contact time.
    assert (force > force.max() / 10).sum() * STEP == pytest.approx(
        0.853 * 2.943 * depth / speed, rel=0.02, abs=1.5 * STEP
    )
    assert force.max() == pytest.approx(stiffness * depth**1.5, rel=0.04)


@pytest.mark.parametrize("loss_factor", [0.001, 0.01])
def test_a_struck_mode_decays_by_its_loss_factor(loss_factor):
    frequency = 700.0
    decay = np.pi * frequency * loss_factor
    place = throw([0.2, 0, 0, 0], 4e8, [frequency], [decay], [[0.5], [0], [0], [0]], 80)[2]
    early, late = (np.sqrt(np.mean(place[start : start + 630] ** 2)) for start in (630, 4410))
    assert np.log(early / late) / (3780 * STEP) == pytest.approx(decay, rel=0.02)
    assert np.fft.rfftfreq(44_100, STEP)[np.abs(np.fft.rfft(place[630:], 44_100)).argmax()] == pytest.approx(
        frequency, abs=2
    )


@given(st.integers(0, 10**6), st.floats(4, 9.5), st.floats(0, 2.2))
def test_no_energy_is_gained_however_stiff_the_contact_or_light_the_wall(seed, log_stiffness, log_shape):
    rng = np.random.default_rng(seed)
    frequencies, speeds = np.geomspace(100, 16_000, 40) * rng.uniform(0.9, 1.1, 40), rng.uniform(0.1, 0.4, 4)
    shapes = rng.normal(0, 10**log_shape, (4, 40))
    tips, state, _ = throw(speeds, 10**log_stiffness, frequencies, np.zeros(40), shapes, 60)
    modes = (2 * np.pi * frequencies * state[0]) ** 2 + (state[1] / STEP) ** 2
    fingers = MASS * ((tips[tip.PLACE] - tips[tip.LAST_PLACE]) / STEP) ** 2 + tips[tip.ROOT_ENERGY] ** 2
    assert modes.sum() > 0
    assert modes.sum() + fingers.sum() <= 1.01 * MASS * (speeds**2).sum()


def test_ringing_equals_its_formula():
    frequencies, decays, amplitudes = np.array([440, 3210.5, 30_000]), np.array([3, 900, 1]), np.array([1, 0.4, 1])
    time = np.arange(20_001)[:, None] * STEP
    expected = (amplitudes * np.exp(-decays * time) * np.sin(2 * np.pi * frequencies * time))[:, :2].sum(axis=1)
    np.testing.assert_allclose(ring(frequencies, decays, amplitudes, 20_001), expected, atol=1e-6)
