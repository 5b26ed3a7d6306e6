"""The microphones, through sounddevice, PortAudio, ALSA and a private PulseAudio."""

import math
import os
import signal
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest

from sonictap.errors import HardwareError
from sonictap.hardware_plugin.calibration import map_microphones
from sonictap.hardware_plugin.emulated.sound_cards import EmulatedSoundCards
from sonictap.hardware_plugin.microphones import Microphones
from sonictap.hardware_plugin.rig_file import Microphone, MicrophoneSettings

pytestmark = pytest.mark.realtime

RATE = 44_100
PERIOD = 20_000


def ramps(samples):
    """Each sample's value gives away its card and its place in time."""
    return (samples % PERIOD - 7000 * np.arange(4)[:, None]) / 32768


class Studio:
    """Sound cards that play `sound(sample numbers)` in real time."""

    def __init__(self, stack, **options):
        self.sound, self._stack = ramps, stack
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.cards = stack.enter_context(closing(EmulatedSoundCards(folder, **options)))
        self.began, over = time.monotonic(), threading.Event()
        player = threading.Thread(target=self._play, args=(over,))
        player.start()
        stack.callback(player.join)
        stack.callback(over.set)

    def _play(self, over):
        played = 0
        while not over.wait(0.01):
            due = int((time.monotonic() - self.began) * RATE)
            self.cards.play(self.sound(np.arange(played, due)))
            played = due

    def settings(self, **changes):
        return MicrophoneSettings(alsa_config=str(self.cards.alsa_config), **{"timeout": 3, **changes})

    def open(self, microphones=None, **changes):
        opened = Microphones(microphones or self.cards.microphones, self.settings(**changes), RATE)
        return self._stack.enter_context(closing(opened))

    def record(self, microphones, seconds, meanwhile=lambda: None):
        """(4, n) seconds by which each sample is out of place, the audio, and the lost stretches."""
        microphones.begin()
        start = time.monotonic()
        time.sleep(seconds / 4)
        meanwhile()
        time.sleep(seconds * 3 / 4)
        audio, lost = microphones.read(start, round(seconds * RATE))
        truth = ramps(round((start - self.began) * RATE) + np.arange(audio.shape[1]))
        return ((truth - audio) * 32768 + PERIOD / 2) % PERIOD / RATE - PERIOD / 2 / RATE, audio, lost


@pytest.fixture
def studio():
    with ExitStack() as stack:
        yield lambda **options: Studio(stack, **options)


@pytest.mark.parametrize("interface", [False, True])
def test_four_cards_or_one_interface_record_bit_for_bit_on_one_clock(studio, interface):
    room = studio(interface=interface)
    errors, audio, lost = room.record(room.open(), 0.6)
    assert len(lost) == 0
    assert set(np.diff(audio * 32768).ravel()) == {1, 1 - PERIOD}
    assert np.abs(errors).max() < 0.025


def test_a_card_at_another_rate_is_resampled_live_and_in_recordings(studio):
    room = studio()
    room.sound = lambda n: 0.3 * np.sin(2 * np.pi * 1000 * np.arange(1, 5)[:, None] * n / RATE)
    microphones = room.open(sample_rate=48_000)
    microphones.listen(None)
    _, audio, lost = room.record(microphones, 0.5)
    _, live = microphones.listen(2)
    assert len(lost) == 0
    assert np.abs(np.fft.rfft(audio)).argmax(axis=1) * 2 == pytest.approx([1000, 2000, 3000, 4000], abs=2)
    assert np.abs(np.fft.rfft(live, RATE)).argmax() == pytest.approx(3000, abs=3)


def test_dropped_samples_are_marked_on_their_own_card_and_shift_nothing(studio):
    room = studio()
    errors, audio, lost = room.record(room.open(), 1.0, lambda: room.cards.samples_to_drop.__setitem__(2, 8820))
    assert set(lost[:, 0]) == {2}
    assert lost[:, 2].sum() / RATE == pytest.approx(0.24, abs=0.06)
    for _, first, count in lost:
        assert not audio[2, first : first + count].any()
        errors[2, first : first + count] = 0
    assert np.abs(errors).max() < 0.025


def test_a_stalled_card_is_named_and_what_came_before_is_kept(studio):
    room = studio()
    microphones = room.open(timeout=1)
    _, _, lost = room.record(microphones, 0.8, lambda: room.cards.samples_to_drop.__setitem__(1, math.inf))
    ((finger, first, count),) = lost
    assert (finger, first + count) == (1, round(0.8 * RATE))
    assert first > 0.1 * RATE
    with pytest.raises(HardwareError, match="'emulated1' has delivered nothing"):
        microphones.check()


def test_closing_ends_a_recorder_that_hangs(studio, monkeypatch):
    monkeypatch.setattr("sonictap.hardware_plugin.worker._EXIT_PATIENCE", 0.2)
    microphones = studio().open()
    os.kill(microphones._worker.pid, signal.SIGSTOP)
    microphones.close()
    with pytest.raises(ProcessLookupError):
        os.kill(microphones._worker.pid, 0)


def test_an_absent_card_is_named_with_those_that_are_there(studio):
    with pytest.raises(HardwareError, match=r"no free sound card 'usb-0:3'.*emulated0"):
        studio().open([Microphone(usb_port="usb-0:3")])


def test_tapping_maps_cards_to_fingers(studio):
    room, wiring, rng = studio(), [2, 0, 3, 1], np.random.default_rng(0)
    gains = np.full((4, 1), 0.001)
    room.sound = lambda n: gains * rng.uniform(-1, 1, (4, len(n)))
    cards = iter(wiring)

    def operator(_instruction):
        time.sleep(0.25)
        gains[:] = np.where(np.arange(4) == next(cards), 0.5, 0.05)[:, None]  # the others hear it too
        time.sleep(0.05)
        gains[:] = 0.001
        time.sleep(0.2)

    assert map_microphones(room.settings(), operator) == [room.cards.microphones[card] for card in wiring]
