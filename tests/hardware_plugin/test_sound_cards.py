"""Choosing cards and formats, for device tables that PulseAudio cannot imitate."""

import pytest

from sonictap.errors import HardwareError
from sonictap.hardware_plugin import sound_cards
from sonictap.hardware_plugin.rig_file import Microphone


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    def plug(numbers_by_port):
        folder = tmp_path / "-".join(map(str, numbers_by_port.values()))
        folder.mkdir()
        for port, number in numbers_by_port.items():
            (folder / port).symlink_to(f"../controlC{number}")
        devices = [
            {"name": f"USB Audio: - (hw:{number},0)", "max_input_channels": 2, "default_samplerate": 48_000.0}
            for number in sorted(numbers_by_port.values())
        ]
        monkeypatch.setattr(sound_cards, "PORT_LINKS", folder)
        monkeypatch.setattr(sound_cards.sounddevice, "query_devices", lambda: devices)
        return sound_cards.list_cards()

    return plug


def test_a_finger_follows_its_usb_port_when_card_numbers_change(plug_in):
    finger = Microphone(usb_port="usb-0:1.2:1.0")
    assert "hw:11," in sound_cards.find_card(finger, plug_in({"usb-0:1.1:1.0": 1, "usb-0:1.2:1.0": 11})).name
    assert "hw:1," in sound_cards.find_card(finger, plug_in({"usb-0:1.1:1.0": 11, "usb-0:1.2:1.0": 1})).name


def test_a_name_that_identical_cards_share_is_refused(plug_in):
    with pytest.raises(HardwareError, match="2 sound cards match 'usb audio'"):
        sound_cards.find_card(Microphone(device="usb audio"), plug_in({"a": 1, "b": 2}))


def test_a_stereo_only_48_khz_card_is_opened_as_it_is(plug_in, monkeypatch):
    def check(_device, channels, _dtype, samplerate):
        if (channels, samplerate) != (2, 48_000):
            raise sound_cards.sounddevice.PortAudioError("Invalid sample rate", -9997)

    monkeypatch.setattr(sound_cards.sounddevice, "check_input_settings", check)
    (card,) = plug_in({"a": 1})
    assert sound_cards.choose_format(card, 1, [44_100, 48_000]) == (48_000, 2)
    with pytest.raises(HardwareError, match=r"hw:1,0.*none of \[44100\]"):
        sound_cards.choose_format(card, 1, [44_100])
    with pytest.raises(HardwareError, match="has 2 channel"):
        sound_cards.choose_format(card, 4, [48_000])
