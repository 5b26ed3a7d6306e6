import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sonictap.hardware_plugin.card_clock import find_runs, place

RATE = 44_100
BEGAN = 1000.0


def tone(times):
    return (0.5 * np.sin(2 * np.pi * 20 * (times - BEGAN))).astype(np.float32)


def card(seconds, *, rate=RATE, drift=0.0, seed=0):
    """(blocks, size) true times of a card's samples, and when each block arrived."""
    size = rate // 100
    times = BEGAN + np.arange(round(seconds * 100) * size).reshape(-1, size) / (rate * (1 + drift))
    delays = np.random.default_rng(seed).exponential(0.003, len(times))
    return times, np.maximum.accumulate(times[:, -1] + 1 / rate + delays)


def read(times, arrivals, start, seconds, *, rate=RATE, overflow_at=None):
    overflows = np.arange(len(times)) == overflow_at
    runs = find_runs(arrivals, np.full(len(times), times.shape[1]), overflows, rate)
    count = round(seconds * RATE)
    audio, lost = place(tone(times).reshape(-1, 1), runs, BEGAN + start, count, RATE)
    return audio[:, 0], lost, tone(BEGAN + start + np.arange(count) / RATE)


def timing_error(audio, truth):
    return np.abs(audio - truth).max() / (0.5 * 2 * np.pi * 20)


@given(drift=st.floats(-2e-4, 2e-4), rate=st.sampled_from([RATE, 48_000, 16_000]), seed=st.integers(0, 99))
def test_a_drifting_card_at_any_rate_stays_within_about_a_millisecond(drift, rate, seed):
    audio, lost, truth = read(*card(17, rate=rate, drift=drift, seed=seed), 1, 15, rate=rate)
    assert not lost.any()
    assert timing_error(audio, truth) < 1.2e-3


def test_a_short_recording_keeps_its_samples_bit_for_bit():
    times, arrivals = card(12, drift=1e-4)
    audio, _, _ = read(times, arrivals, 8, 3)
    assert audio.tobytes() in tone(times).tobytes()


def test_a_backlog_is_not_a_loss():
    times, arrivals = card(4)
    arrivals[100:160] = arrivals[160]
    audio, lost, truth = read(times, arrivals, 0.5, 3)
    assert not lost.any()
    assert timing_error(audio, truth) < 2e-4


@pytest.mark.parametrize(("blocks", "flagged"), [(10, True), (10, False), (1, True), (3, False)])
def test_lost_samples_are_marked_and_what_follows_is_on_time(blocks, flagged):
    times, arrivals = (np.delete(each, range(200, 200 + blocks), axis=0) for each in card(4))
    audio, lost, truth = read(times, arrivals, 0.5, 3, overflow_at=200 if flagged else None)
    marked = 0.5 + np.flatnonzero(lost) / RATE
    assert marked[0] == pytest.approx(2.0, abs=0.011)
    assert 2 + blocks / 100 <= marked[-1] <= 2.04 + blocks / 100
    assert not audio[lost].any()
    assert timing_error(audio[~lost], truth[~lost]) < 2e-4


def test_time_that_no_block_covers_is_lost():
    _, lost, _ = read(*card(2), 1.5, 1)
    assert lost.mean() == pytest.approx(0.5, abs=0.001)
    assert lost[-1]
