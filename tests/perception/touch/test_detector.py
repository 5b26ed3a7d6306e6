import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from sonictap.errors import InputError
from sonictap.perception.touch import PAPER_FEATURES, TouchDetector, find_touches, paper_features, touch_features
from sonictap.recordings.importers.audio import read_audio

RATE = 44_100


def scene(seconds, knocks, rate=RATE, noise=1e-3):
    sound = np.random.default_rng(0).normal(0, noise, round(seconds * rate))
    time = np.arange(round(0.08 * rate)) / rate
    for start in knocks:
        sound[round(start * rate) :][: len(time)] += 0.3 * np.sin(2 * np.pi * 1500 * time) * np.exp(-time / 0.01)
    return sound


LONG = scene(25, [0.3, 3.0, 3.4, 5.0, 20.9, 24.9])


def spans(touches):
    return [(touch.start, touch.end, touch.contacts) for touch in touches]


@pytest.mark.parametrize("rate", [8_000, 22_050, 44_100, 96_000])
def test_contacts_within_half_a_second_are_one_touch(rate):
    touches = find_touches(scene(4, [0.5, 0.9, 1.3, 2.1], rate), rate)
    assert [touch.start for touch in touches] == pytest.approx([0.5, 2.1], abs=0.007)
    assert [touch.contacts for touch in touches] == [3, 1]


@settings(max_examples=8)
@given(block=st.integers(200, 2_000_000), gain=st.sampled_from([1e-6, 0.037, 1.0, 32_768.0]))
def test_neither_block_size_nor_gain_matters(block, gain):
    detector, whole = TouchDetector(RATE), find_touches(LONG, RATE)
    touches = [touch for at in range(0, len(LONG), block) for touch in detector.push(gain * LONG[at : at + block])]
    touches += detector.finish()
    assert spans(touches) == spans(whole) and len(whole) == 5
    np.testing.assert_allclose(touch_features(touches[3]), touch_features(whole[3]), atol=0.01)


def test_steady_sounds_are_no_touches():
    white = scene(6, [])
    hum = 0.5 + 0.1 * np.sin(2 * np.pi * 50 * np.arange(len(white)) / RATE)
    padded = np.pad(white[:RATE], RATE // 4)
    for sound in (white, lfilter([1], [1, -0.99], white), white + hum, 0 * white, padded, white[:100], white[:0]):
        assert find_touches(sound, RATE) == []


def test_a_knock_in_digital_silence_is_found():
    assert [round(touch.start, 1) for touch in find_touches(scene(4, [1.0, 3.5], noise=0), RATE)] == [1.0, 3.5]


def test_the_floor_follows_a_fan_that_starts_and_stops():
    sound = scene(22, [1.0, 6.0, 14.0])
    sound[3 * RATE : 16 * RATE] += np.random.default_rng(1).normal(0, 0.02, 13 * RATE)
    sound += 0.03 * scene(22, [18.0], noise=0)
    assert [round(touch.start, 1) for touch in find_touches(sound, RATE)] == [1.0, 6.0, 14.0, 18.0]


def test_each_touch_names_the_channel_that_heard_it():
    touches = find_touches([scene(3, [2.0]), 100 * scene(3, [0.5]), np.zeros(3 * RATE)], RATE)
    assert [touch.channel for touch in touches] == [1, 0]


def test_the_papers_features_of_a_tone():
    sound = scene(3, [], noise=1e-4)
    sound[256 * 200 : 256 * 300] += 0.2 * np.sin(2 * np.pi * 2205 * np.arange(25_600) / RATE)
    (touch,) = find_touches(sound, RATE)
    features = dict(zip(PAPER_FEATURES, paper_features(touch), strict=True))
    assert len(features) == 23
    expected = {"pitch_mean": 2205, "zero_crossings_min": 4410, "rms_max": 0.2 / 2**0.5, "duration": 25_600 / RATE}
    for name, value in (expected | {"centroid_min": 2205, "contacts_a_minute": 60 / expected["duration"]}).items():
        assert features[name] == pytest.approx(value, rel=0.1), name


def test_bad_input_is_named():
    for sound, rate, message in (([0, np.nan], RATE, "NaN"), ([0.0], 44.1, "rate"), (np.zeros((999, 2)), RATE, "chan")):
        with pytest.raises(InputError, match=message):
            find_touches(sound, rate)


def test_hits_on_a_real_racket(shared_data):
    files = sorted((shared_data / "recordings" / "piezo-racket").glob("*.flac"))
    found = [bool(find_touches(read_audio(file).samples, 22_050)) for file in files]
    assert np.mean(np.equal(found, [not file.name.startswith("neutral") for file in files])) >= 0.95
