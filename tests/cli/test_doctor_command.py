import io

import pytest

from sonictap.errors import HardwareError
from sonictap.hardware_plugin import calibration
from sonictap.hardware_plugin.rig_file import Finger, Microphone, load_rig


def test_with_no_rig_file_it_only_lists_devices(run_cli):
    assert set(run_cli("doctor", "--json").json) == {"serial_ports", "sound_cards"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--recover"], "--rig"),
        (["--setup", "--rig", "new.yaml"], "needs --port"),
        (["--rig", "absent.yaml"], "absent.yaml: no such file"),
        (["--setup", "--rig", "new.yaml", "--port", "ttyUSB0"], "brltty"),
        (["--setup", "--rig", "new.yaml", "--port", "ttyUSB0", "--servo-ids", 1, 1, 2, 3], "servo ID of its own"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(run_cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = run_cli("doctor", *arguments)
    assert result.status == 2
    assert message in result.err
    assert not list(tmp_path.iterdir())


def test_setup_keeps_each_calibration_when_a_later_one_fails(run_cli, tmp_path, monkeypatch):
    def zeros(_bus, servo_ids, ask):
        ask("Open the fingers.")
        return [Finger(servo=servo, zero=100 + servo, direction=1) for servo in reversed(servo_ids)]

    def voltage(_rig, _ask):
        raise HardwareError("no drop")

    cards = [Microphone(usb_port=f"usb-0:{port}") for port in (3, 1, 4, 2)]
    monkeypatch.setattr(calibration, "find_zeros", zeros)
    monkeypatch.setattr(calibration, "map_microphones", lambda *_: cards)
    monkeypatch.setattr(calibration, "measure_contact_drop", voltage)
    monkeypatch.setattr("sys.stdin", io.StringIO("\n"))
    path = tmp_path / "rig.yaml"
    result = run_cli("doctor", "--setup", "--rig", path, "--port", tmp_path / "tty", "--arm-host", "127.0.0.1")
    assert (result.status, result.err) == (2, "Open the fingers. Then press Enter.\nsonictap: no drop\n")
    rig = load_rig(path)
    assert [(finger.servo, finger.zero) for finger in rig.fingers] == [(4, 104), (3, 103), (2, 102), (1, 101)]
    assert (rig.finger_microphones, rig.arm.host) == (cards, "127.0.0.1")
