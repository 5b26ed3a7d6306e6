"""The servo bus and the hand, through pyserial and a pseudo-terminal."""

import math
import time
from contextlib import closing

import pytest

from sonictap.assets.robot import load_robot
from sonictap.errors import HardwareError
from sonictap.hardware_plugin.calibration import find_zeros
from sonictap.hardware_plugin.emulated.servos import EmulatedServos
from sonictap.hardware_plugin.hand import Hand
from sonictap.hardware_plugin.rig_file import Bus, Finger
from sonictap.hardware_plugin.servo_bus import ServoBus
from sonictap.hardware_plugin.servo_protocol import RADIANS_PER_COUNT

pytestmark = pytest.mark.realtime

FINGERS = [
    Finger(servo=4, zero=2, direction=1),
    Finger(servo=0x55, zero=880, direction=-1),
    Finger(servo=1, zero=125, direction=1),
    Finger(servo=2, zero=870, direction=-1),
]


class InstantMotors:
    def __init__(self):
        self.angles = [-0.03, 0.5, 1.0, 1.5]

    def sense(self, finger):
        return self.angles[finger], 7.4 - 0.01 * finger

    def drive(self, finger, angle, seconds):
        self.angles[finger] = angle


@pytest.fixture
def motors():
    return InstantMotors()


@pytest.fixture
def servos(motors):
    with closing(EmulatedServos(motors, FINGERS)) as servos:
        yield servos


@pytest.fixture
def bus(servos):
    with closing(ServoBus(servos.port, timeout=0.15, attempts=3)) as bus:
        yield bus


@pytest.fixture
def hand(bus):
    return Hand(bus, FINGERS, load_robot())


def assert_reads_truly(hand, motors):
    for finger in range(4):
        reading = hand.read(finger)
        assert reading.angle == pytest.approx(motors.angles[finger], abs=RADIANS_PER_COUNT / 2)
        assert reading.voltage == pytest.approx(7.4 - 0.01 * finger)


def test_opening_holds_each_finger_where_it_is(hand, motors, servos):
    assert [servo.torque for servo in servos.servos] == [1] * 4
    assert motors.angles[1:] == pytest.approx([0.5, 1.0, 1.5], abs=RADIANS_PER_COUNT)


def test_negative_positions_and_mirrored_fingers_read_truly(hand, motors):
    motors.angles[0] = -0.03
    assert_reads_truly(hand, motors)


def test_moves_are_timed_and_kept_within_the_fingers_travel(hand, motors, servos):
    hand.move({0: (1.0, 0.25), 1: (4.0, 0), 3: (-1.0, 99)})
    assert motors.angles == pytest.approx([1.0, math.pi, 1.0, 0], abs=RADIANS_PER_COUNT)
    assert [servos.servos[finger].move for finger in (0, 1, 3)] == [(241, 250), (130, 0), (870, 30_000)]


@pytest.mark.parametrize("fault", ["late", "corrupt", "missing", "misaddressed"])
def test_a_spoilt_reply_is_asked_for_again(hand, motors, servos, bus, fault):
    servos.faults.lateness = 0.16
    setattr(servos.faults, fault, 1)
    for _ in range(3):
        assert_reads_truly(hand, motors)
    assert bus.failed_attempts[4] >= 1


@pytest.mark.parametrize("fault", ["noisy", "echo"])
def test_noise_and_echo_between_frames_are_skipped(hand, motors, servos, fault):
    setattr(servos.faults, fault, math.inf)
    hand.move({2: (2.0, 0)})
    assert_reads_truly(hand, motors)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("missing", "servo 1 did not answer 3 requests"),
        ("corrupt", "servo 1 gave 3 corrupt replies"),
        ("misaddressed", "servo 1 did not answer"),
    ],
)
def test_a_lasting_fault_names_the_servo_and_tells_silence_from_corruption(hand, servos, fault, message):
    setattr(servos.faults, fault, math.inf)
    with pytest.raises(HardwareError, match=message):
        hand.read(2)


def test_a_lost_move_is_sent_again_or_reported(hand, motors, servos):
    servos.faults.lost_writes = 2
    hand.move({1: (2.0, 0)})
    assert motors.angles[1] == pytest.approx(2.0, abs=RADIANS_PER_COUNT)
    servos.faults.lost_writes = math.inf
    with pytest.raises(HardwareError, match="ignored 3 MOVE"):
        hand.move({1: (1.0, 0)})


@pytest.mark.parametrize("unwatched", [0, 0.25])
def test_a_restart_is_noticed_even_if_no_reply_was_missed(hand, servos, unwatched):
    servos.restart(2)
    time.sleep(unwatched)
    with pytest.raises(HardwareError, match=r"brown-out: servo 1 \(finger 2\) restarted"):
        hand.read(2)


def test_a_sagging_supply_is_not_a_contact(hand, servos):
    servos.servos[0].supply_error = -1.5
    with pytest.raises(HardwareError, match=r"fell to 5\.90 V, under its 6\.50 V"):
        hand.read(0)


@pytest.mark.parametrize(
    ("register", "value", "message"),
    [
        ("supply_error", -0.8, "has 6.59 V at rest"),
        ("millivolt_limits", (4500, 7000), "to 7.00 V"),
        ("angle_limits", (200, 1000), "needs counts 130 to 880"),
        ("motor_mode", 1, "motor mode"),
        ("celsius", 86, "86 C"),
        ("wiring", FINGERS[0], "two servos may share"),
    ],
)
def test_start_up_refuses_an_unfit_servo(bus, servos, register, value, message):
    setattr(servos.servos[1], register, value)
    with pytest.raises(HardwareError, match=message):
        Hand(bus, FINGERS, load_robot())
    assert servos.servos[1].torque == 0


def test_an_unplugged_port_is_a_clear_error_and_stopping_survives_it(hand, servos):
    servos.close()
    with pytest.raises(HardwareError, match="lost the servo port"):
        hand.read(0)
    hand.stop()


def test_a_missing_port_mentions_brltty_and_a_busy_one_says_so(tmp_path, servos, bus):
    with pytest.raises(HardwareError, match="brltty"):
        ServoBus(str(tmp_path / "ttyUSB0"), timeout=0.05, attempts=1)
    with pytest.raises(HardwareError, match="another program"):
        ServoBus(servos.port, timeout=0.05, attempts=1)


@pytest.mark.parametrize("closed_in_turn", [(0, 1, 2, 3), (0, 0)])
def test_zeros_and_wiring_are_found_from_fingers_moved_by_hand(servos, motors, closed_in_turn):
    turns = iter(closed_in_turn)

    def operator(instruction):
        if instruction.startswith("Open"):
            motors.angles = [0.0] * 4
        elif instruction.startswith("Close"):
            motors.angles[next(turns)] += 1.4

    bus = Bus(port=servos.port, timeout=0.5)
    if len(closed_in_turn) == 4:
        assert find_zeros(bus, (1, 2, 4, 0x55), operator) == FINGERS
    else:
        with pytest.raises(HardwareError, match="no single new servo turned with finger 1"):
            find_zeros(bus, (1, 2, 4, 0x55), operator)
