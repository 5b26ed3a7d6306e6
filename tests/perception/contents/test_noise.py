import numpy as np
import pytest

from sonictap.perception.contents.noise import WHITE_RATE, whitened

RATE = 44_100


def test_a_faint_sound_comes_out_from_under_a_noise_that_the_channels_share():
    random = np.random.default_rng(0)
    shared, during = random.normal(size=2 * RATE), np.arange(2 * RATE) > 1.5 * RATE
    samples = np.array([np.roll(shared, delay) for delay in (0, 9, 20, 31)])
    samples += random.normal(size=samples.shape) * 0.1 * (1 + during)
    assert samples[:, during].var() / samples[:, ~during].var() < 1.05
    white = whitened(samples.astype(np.float32))
    before, after = white[:, : round(1.4 * WHITE_RATE)], white[:, round(1.6 * WHITE_RATE) :]
    assert np.cov(before) == pytest.approx(np.eye(4), abs=0.15)
    # Three of the four directions hold four times the power: 3.25 with perfect cancelling.
    assert after.var() / before.var() > 2.7
