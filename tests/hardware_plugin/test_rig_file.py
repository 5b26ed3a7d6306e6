import pytest
import yaml

from sonictap.errors import InputError
from sonictap.hardware_plugin.backend import HardwareBackend
from sonictap.hardware_plugin.rig_file import load_rig

# Every key of version 1. Later releases must keep reading this text.
VERSION_1 = """
version: 1
servos: {port: /dev/ttyUSB7, timeout: 0.05, attempts: 3}
fingers:
  - {servo: 1, zero: 125, direction: 1, microphone: {usb_port: "pci-0000:00:14.0-usb-0:1.1:1.0"}}
  - {servo: 2, zero: 875, direction: -1, microphone: {usb_port: "pci-0000:00:14.0-usb-0:1.2:1.0"}}
  - {servo: 3, zero: 125, direction: 1, microphone: {device: UMC404, channel: 0}}
  - {servo: 4, zero: 875, direction: -1, microphone: {device: UMC404, channel: 1}}
microphones: {sample_rate: 48000, latency: 0.002, timeout: 1, alsa_config: asound.conf}
arm:
  host: 127.0.0.1
  collision_torques: [20, 20, 18, 18, 16, 14, 12]
  collision_forces: [20, 20, 20, 25, 25, 25]
  tolerance: 0.015
  watchdog: 0.5
operator: {wait: false, socket: operator}
robot: {servos: {contact_drop: 0.05}}
"""


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "rig.yaml").write_text(text)
        return tmp_path / "rig.yaml"

    return write


def test_version_1_loads_and_survives_saving(written, tmp_path):
    rig = load_rig(written(VERSION_1))
    assert (rig.fingers[1].zero, rig.fingers[3].microphone.channel, rig.arm.watchdog) == (875, 1, 0.5)
    assert rig.describe_robot().servos.contact_drop == 0.05
    rig.save(tmp_path / "copy.yaml")
    assert load_rig(tmp_path / "copy.yaml") == rig


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("watchdog:", "watchdgo:", "arm.watchdgo: unknown key"),
        ("arm:", "arms:", "arms: unknown key"),
        ("contact_drop", "contact_dorp", "contact_dorp"),
        ("  host: 127.0.0.1\n", "", "arm.host: Field required"),
        ("port: /dev/ttyUSB7, ", "", "servos.port: Field required"),
        ("servo: 2", "servo: 1", "servo ID of its own"),
        ("servo: 2", "servo: 254", "fingers.1.servo"),
        ("channel: 1", "channel: 0", "a channel, of its own"),
        (", microphone: {device: UMC404, channel: 1}", "", "a channel, of its own"),
        ("UMC404, channel: 0", "pulse", "can become another microphone"),
        ("UMC404, channel: 0", "'hw:2,0'", "can become another microphone"),
        ("tolerance: 0.015", "tolerance: .nan", "arm.tolerance"),
        ("[20, 20, 20,", "[2000, 20, 20,", "collision_forces.0"),
        ("  watchdog: 0.5", "  watchdog: 0.5\n  host: 127.0.0.2", "line 16: .*'host' appears twice"),
        ("version: 1", "version: 2", "later SonicTap"),
        ("fingers:", "fingers: [", "line 5: not valid YAML"),
        (VERSION_1, "# nothing yet", "must hold keys"),
    ],
)
def test_a_mistake_is_named(written, old, new, message):
    with pytest.raises(InputError, match=message):
        load_rig(written(VERSION_1.replace(old, new)))


def test_nothing_connects_without_a_rig_file():
    with pytest.raises(InputError, match="needs the path of a rig file"):
        HardwareBackend(None)


def test_sound_is_never_silently_missing(written):
    content = yaml.safe_load(VERSION_1)
    for finger in content["fingers"]:
        del finger["microphone"]
    with pytest.raises(InputError, match="names no microphones"):
        HardwareBackend(written(yaml.safe_dump(content)))


def test_a_scripts_robot_joins_the_rigs_but_cannot_overrule_it(written):
    rig = load_rig(written(VERSION_1))
    robot = rig.describe_robot({"motion": {"tap_speed": 1.0}})
    assert (robot.motion.tap_speed, robot.servos.contact_drop) == (1.0, 0.05)
    with pytest.raises(InputError, match=r"servos\.contact_drop"):
        rig.describe_robot({"servos": {"contact_drop": 0.2}})


def test_a_count_with_a_leading_zero_is_not_octal(written):
    assert load_rig(written(VERSION_1.replace("zero: 125", "zero: 0125"))).fingers[0].zero == 125


def test_a_section_that_is_commented_out_takes_its_defaults(written):
    rig = load_rig(written(VERSION_1.replace("robot: {", "robot:\n  # {")))
    assert rig.robot == {}
