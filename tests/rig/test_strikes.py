import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import find_peaks, lfilter

from sonictap.rig.readings import SILENCE_DB, summarise
from sonictap.rig.strikes import STRIKE_INDEX, WINDOW, find_strikes, locate_strike, strike_window


def recording(peaks, length, rate=44_100, noise=0.005):
    samples = np.random.default_rng(0).normal(0, noise, length)
    time = np.arange(rate // 10) / rate
    for peak in peaks:
        samples[peak : peak + len(time)] += (0.5 * np.exp(-150 * time) * np.cos(2 * np.pi * 1800 * time))[
            : length - peak
        ]
    return samples.astype(np.float32)


@given(st.integers(0, 85_000), st.sampled_from([0.01, 1.0]))
def test_the_strike_lands_at_one_place_in_its_window(peak, gain):
    samples = gain * recording([peak], 88_200)
    found, audible = locate_strike(samples, 0, len(samples))
    window = strike_window(samples, found)
    assert audible and abs(found - peak) < 30
    assert window.shape == (WINDOW,) and np.abs(window).argmax() == STRIKE_INDEX


def test_noise_that_starts_and_stops_is_no_strike():
    samples = recording([], 88_200)
    samples[40_000:50_000] /= 30
    assert not locate_strike(samples, 0, len(samples))[1]


def test_the_search_keeps_to_its_span():
    samples = recording([10_500, 60_500], 88_200)
    samples[:30_000] *= 1.5
    assert locate_strike(samples, 55_000, 65_000)[0] == 60_500


@pytest.mark.parametrize("rate", [8_000, 48_000])
def test_a_long_recording_gives_each_strike(rate):
    peaks = (np.array([0.0, 0.9, 1.4, 3.0]) * rate).astype(int)
    np.testing.assert_array_equal(find_strikes(recording(peaks, 4 * rate, rate) + 0.1, rate), peaks)
    assert not len(find_strikes(recording([], 4 * rate, rate), rate))


def test_the_summary_gives_a_tones_level_when_it_sounds():
    tone = 0.1 * np.sin(2 * np.pi * 2800 * np.arange(163_840) / 44_100).astype(np.float32)
    tone[:81_920] = 0
    summary = summarise(np.tile(tone, (4, 1)))
    assert (summary[:8] == SILENCE_DB).all()
    np.testing.assert_allclose(summary[8:].max(axis=1), 10 * np.log10(0.1**2 / 2), atol=0.1)


def test_a_strike_is_found_over_a_louder_ring_but_its_bounce_is_not():
    samples = recording([40_000], 88_200, noise=1e-4) + 0.2 * recording([48_000], 88_200, noise=0)
    time = np.arange(78_200) / 44_100
    samples[10_000:] += 0.8 * np.exp(-0.3 * time) * np.sin(2 * np.pi * 400 * time)
    np.testing.assert_allclose(find_strikes(samples, 44_100), [10_000, 40_000], atol=500)


def test_rumble_tones_and_a_starting_motor_are_no_strikes():
    noise = np.random.default_rng(0).normal(size=441_000)
    motor = noise * np.repeat([1, 10], 220_500)
    for samples in (lfilter([1], [1, -0.995], noise), np.sin(0.07 * np.arange(88_200) + 1), motor):
        assert not len(find_strikes(samples, 44_100))


@pytest.mark.parametrize(("name", "count"), [("ceramic", 8), ("polycarb", 5), ("steel", 11), ("wood", 10)])
def test_real_strikes_are_found_where_the_hammer_felt_them(shared_data, name, count):
    samples, rate = soundfile.read(shared_data / "recordings" / "diffimpact-hammer" / f"{name}.flac")
    felt = find_peaks(np.abs(samples[:, 1]), height=0.04, distance=rate // 10)[0]
    assert len(felt) == count
    np.testing.assert_allclose(find_strikes(samples[:, 0], rate), felt, atol=0.005 * rate)
