import numpy as np
import pytest

from sonictap.perception.contents import study_features, wiener_filter
from sonictap.recordings import Signal

RATE = 44_100
TIMES = np.arange(RATE) / RATE
BURST = 0.2 * np.sin(2 * np.pi * 2000 * TIMES) * (abs(TIMES - 0.5) < 0.15)
NOISE, OTHER_NOISE = np.random.default_rng(0).normal(0, 0.05, (2, RATE))


@pytest.mark.parametrize("noise", [None, OTHER_NOISE])
def test_steady_noise_falls_by_12_db_and_the_sound_stays(noise):
    left = wiener_filter(BURST + NOISE, noise) - BURST
    assert 20 * np.log10(left.std() / NOISE.std()) < -12


def test_a_filter_that_may_take_nothing_gives_the_sound_back():
    assert wiener_filter(NOISE, least_gain=1) == pytest.approx(NOISE, abs=1e-5)


def test_the_36_values_ignore_gain_and_take_silence():
    loud, quiet = (study_features(Signal(gain * (BURST + NOISE), RATE)) for gain in (1, 1e-3))
    assert loud.shape == (36,)
    assert quiet == pytest.approx(loud, abs=0.02)
    assert np.isfinite(study_features(Signal(np.zeros(RATE // 4), RATE))).all()
