"""The arm's driver, through panda-python and libfranka."""

import os
import signal
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest

from sonictap.assets.robot import load_robot
from sonictap.errors import HardwareError
from sonictap.hardware_plugin.emulated.panda import HOST, EmulatedPanda, Reflex
from sonictap.hardware_plugin.panda import CollisionError, Panda
from sonictap.hardware_plugin.rig_file import Arm

pytestmark = pytest.mark.realtime

ROBOT = load_robot()
HOME = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])


@pytest.fixture
def emulated():
    with closing(EmulatedPanda(ROBOT.arm, HOME, patience=600)) as emulated:
        yield emulated


@pytest.fixture
def connect(emulated):
    with ExitStack() as stack:

        def connect(recover=False, watchdog=5):
            arm = Panda(Arm(host=HOST, watchdog=watchdog), ROBOT.hand, recover=recover)
            return stack.enter_context(closing(arm))

        yield connect


def start(arm, distance=0.2, seconds=0.6):
    share = np.linspace(0, 1, 151)
    along = share - np.sin(2 * np.pi * share) / (2 * np.pi)
    path = arm.progress().joints[-1] + distance * along[:, None]
    arm.follow(share * seconds, path)
    return path


def watch(arm, until=lambda: False):
    while (progress := arm.progress()).moving and not until():
        time.sleep(0.01)
    return progress


def under_way(arm, emulated):
    start(arm, 0.6, 3)
    watch(arm, lambda: emulated.joints[0] > 0.03)


def test_it_sets_load_and_thresholds_and_follows_paths(connect, emulated):
    arm = connect()
    assert emulated.settings["load"][:4] == [ROBOT.hand.mass, *ROBOT.hand.centre_of_mass]
    assert max(emulated.settings["thresholds"]) == 25
    assert (emulated.joints == HOME).all()
    for distance in (0.2, 0.0, -0.2):  # panda-python's own planner spins on a move of no length
        path = start(arm, distance)
        done = watch(arm)
        assert done.fault is None
        assert done.joints[-1] == pytest.approx(path[-1], abs=1.5e-3)
    with pytest.raises(HardwareError, match=r"0\.30 rad from where its path begins"):
        arm.follow(np.array([0, 1.0]), np.array([HOME, HOME]) + 0.3)


def test_a_halt_brakes_on_the_path_and_the_arm_can_go_on(connect, emulated):
    arm = connect()
    under_way(arm, emulated)
    arm.halt()
    assert watch(arm).fault is None
    assert emulated.joints - HOME == pytest.approx(np.full(7, emulated.joints[0]), abs=2e-3)
    assert emulated.joints[0] < 0.3
    path = start(arm, -0.05)
    assert watch(arm).joints[-1] == pytest.approx(path[-1], abs=1.5e-3)


@pytest.mark.parametrize(
    ("reflex", "message"),
    [
        (Reflex.CARTESIAN, "cartesian_reflex"),
        (Reflex.COMMUNICATION, "communication_constraints_violation.*real-time kernel"),
        (Reflex.TORQUE_DISCONTINUITY, "controller_torque_discontinuity"),
    ],
)
def test_a_reflex_is_latched(connect, emulated, reflex, message):
    arm = connect()
    under_way(arm, emulated)
    emulated.reflex = reflex
    stopped = watch(arm)
    assert isinstance(stopped.fault, CollisionError) == (reflex is Reflex.CARTESIAN)
    with pytest.raises(HardwareError, match=message):
        arm.follow(np.array([0, 1.0]), np.array([emulated.joints] * 2))
    assert (emulated.recoveries, emulated.moving) == (0, False)


def test_a_reflex_from_before_is_cleared_only_on_request(connect, emulated):
    emulated.reflex = Reflex.CARTESIAN
    with pytest.raises(HardwareError, match=r"stopped by a reflex.*--recover"):
        connect()
    assert connect(recover=True).progress().fault is None
    assert emulated.recoveries == 1


def test_releasing_the_user_stop_does_not_resume(connect, emulated):
    arm = connect()
    under_way(arm, emulated)
    emulated.user_stop = True
    assert watch(arm).fault is not None
    emulated.user_stop = False
    with pytest.raises(HardwareError, match="user stop"):
        arm.follow(np.array([0, 1.0]), np.array([emulated.joints] * 2))


def test_a_move_that_ends_short_is_a_fault(connect, emulated):
    arm = connect()
    emulated.disturbance[1] = -12.0
    start(arm)
    assert "0.020 rad short on joint 2" in str(watch(arm).fault)


def test_a_shake_too_brisk_for_a_heavy_arm_is_stopped_before_it_swings_wide(connect, emulated, monkeypatch):
    monkeypatch.setattr("sonictap.hardware_plugin.emulated.panda._INERTIAS", np.array([3, 3, 1, 1, 0.5, 0.3, 0.15]))
    arm, times = connect(), np.linspace(0, 4, 1001)
    arm.follow(times, HOME + np.outer(0.025 * np.minimum(times / 0.3, 1) * np.sin(23 * times), np.eye(7)[0]))
    assert "strayed from its path on joint 1" in str(watch(arm).fault)
    assert not emulated.moving
    assert max(abs(joints[0]) for joints in emulated.trail) < 0.25


def test_an_unwatched_arm_stops_itself(connect, emulated):
    arm = connect(watchdog=0.3)
    start(arm, 0.6, 6)
    time.sleep(0.8)
    assert "unwatched" in str(watch(arm).fault)
    assert emulated.joints[0] < 0.1


def test_a_dead_link_is_an_error_and_closing_does_not_abort_us(connect, emulated):
    arm = connect()
    under_way(arm, emulated)
    emulated.sends_state = False
    assert "firewall" in str(watch(arm).fault)
    arm.close()


def test_a_crash_of_the_library_is_contained(connect, emulated):
    arm = connect()
    under_way(arm, emulated)
    os.kill(arm._worker.pid, signal.SIGKILL)
    with pytest.raises(HardwareError, match="the arm's driver ended with status -9"):
        arm.progress()


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [("version", 4, r"libfranka 0\.8\.0"), ("sends_state", False, "firewall.*FCI")],
)
def test_a_failed_connection_says_what_to_mend(connect, emulated, setting, value, message):
    setattr(emulated, setting, value)
    with pytest.raises(HardwareError, match=message):
        connect()


def test_a_second_emulated_arm_is_told_why_it_cannot_start(emulated):
    with pytest.raises(HardwareError, match="port 1337 is fixed"):
        EmulatedPanda(ROBOT.arm, HOME)
