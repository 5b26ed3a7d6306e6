"""The backend and the env on the emulated rig, through pyserial, sounddevice and panda-python."""

import os
import signal
import threading
import time
from contextlib import closing, contextmanager
from itertools import islice

import gymnasium as gym
import numpy as np
import pytest

from sonictap.envs.conformance import CHECKS, run_check
from sonictap.errors import HardwareError, InputError
from sonictap.hardware_plugin.backend import HardwareBackend
from sonictap.hardware_plugin.emulated.rig import EmulatedRig
from sonictap.policies import make_policy, play
from sonictap.rig.motions import ArmMove, FingerMove, Wait
from sonictap.workflows.doctor import check_rig

pytestmark = pytest.mark.realtime

BOTTLE = "bottle-002"
BRISK = {"motion": {"travel_speed": 0.6, "approach_speed": 0.3, "speed_fraction": 0.7, "acceleration_fraction": 0.5}}


@pytest.fixture(scope="module")
def rig():
    with EmulatedRig(BOTTLE, robot=BRISK, patience=600) as rig:
        yield rig


def turning(backend, angle, seconds):
    """The wrist alone turns, which is clear of everything."""
    share = np.linspace(0, 1, round(seconds / 0.02) + 1)
    return ArmMove(backend.status().joints + np.outer(angle * (1 - np.cos(np.pi * share)) / 2, np.eye(7)[6]))


@contextmanager
def once_moving(rig, part, action):
    """Take `action` as soon as the `joints` or the `finger_angles` have begun to change."""
    before, over = rig.truth()[part], threading.Event()

    def watch():
        while not over.wait(0.02):
            if np.abs(rig.truth()[part] - before).max() > 0.02:
                return action()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


@pytest.fixture
def ctrl_c():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, previous)


@pytest.fixture(scope="class")
def backend(rig):
    with closing(HardwareBackend(rig.file)) as backend:
        yield backend


class TestOneOpenBackend:
    def test_ctrl_c_stops_the_arm_and_the_fingers_and_keeps_the_recording(self, rig, backend, ctrl_c):
        before = backend.status().joints[6]
        backend.start_recording()
        with once_moving(rig, "joints", ctrl_c), pytest.raises(KeyboardInterrupt):
            backend.run(turning(backend, 0.5, 6))
        assert not rig.truth()["arm_moving"]
        assert 0 < rig.truth()["joints"][6] - before < 0.2
        with once_moving(rig, "finger_angles", ctrl_c), pytest.raises(KeyboardInterrupt):
            backend.run(FingerMove(np.full(4, 1.0), 0.5))
        streams = backend.stop_recording()
        time.sleep(0.3)
        assert np.abs(rig.truth()["finger_speeds"]).max() < 0.05
        assert rig.truth()["finger_angles"].max() < 0.7
        assert streams.audio.shape[1] > 22_050
        assert streams.arm_joints[-1, 6] > before

    def test_ctrl_c_while_a_recording_is_fetched_comes_after_it(self, backend, monkeypatch, ctrl_c):
        read = backend._microphones.read
        monkeypatch.setattr(backend._microphones, "read", lambda *span: ctrl_c() or read(*span))
        backend.start_recording()
        assert backend.stop_recording().audio.any()
        with pytest.raises(KeyboardInterrupt):
            backend.run(Wait(0.1))

    def test_a_path_past_the_limits_is_refused_without_motion(self, rig, backend):
        before = rig.truth()["joints"]
        for move, limit in (turning(backend, 6, 9), "joint limits"), (turning(backend, 0.5, 0.1), "speed limits"):
            with pytest.raises(InputError, match=limit):
                backend.run(move)
        assert rig.truth()["joints"] == pytest.approx(before, abs=1e-3)

    @pytest.mark.parametrize("check", CHECKS)
    def test_it_conforms(self, backend, check):
        assert run_check(check, backend)

    def test_the_heuristic_policy_finds_the_twins_points_over_a_bad_bus(self, rig, backend):
        for fault in ("echo", "line-noise"):
            rig.inject(fault)
        envs = gym.make("SonicTap-v0", robot=BRISK, object=BOTTLE), gym.make("SonicTap-v0", backend=backend)
        episodes = [list(islice(play(env, make_policy("heuristic"), seed=3), 3)) for env in envs]
        for (twin, _), (ours, info) in list(zip(*episodes, strict=True))[1:]:
            touched = twin["contact"] == 1
            assert touched.any()
            assert ours["contact"].tolist() == twin["contact"].tolist()
            assert np.linalg.norm(ours["contact_points"] - twin["contact_points"], axis=1).max() < 0.003
            assert ours["sound_contact"][touched].all()
            loudest = np.abs(info["recording"].audio).max(axis=1)
            assert (np.abs(ours["audio"]).max(axis=1) == loudest)[touched].all()
            assert "truth" not in info


def test_a_collision_ends_the_motion_and_nothing_drives_on_until_the_doctor_clears_it(rig):
    with closing(HardwareBackend(rig.file)) as backend:
        with once_moving(rig, "joints", lambda: rig.inject("collision")):
            assert backend.run(turning(backend, 0.5, 4)) is False
        assert backend.status().joints == pytest.approx(rig.truth()["joints"], abs=2e-3)
        for motion in (turning(backend, 0.05, 1), FingerMove(np.ones(4), 1.0), Wait(0.1)):
            with pytest.raises(HardwareError, match=r"cartesian_reflex.*--recover"):
                backend.run(motion)
    assert check_rig(rig.file, recover=True)[2].ok


def test_a_servo_fault_stops_the_arm(rig):
    with closing(HardwareBackend(rig.file)) as backend:
        before = backend.status().joints[6]
        with (
            once_moving(rig, "joints", lambda: rig.inject("weak-supply")),
            pytest.raises(HardwareError, match="brown-out"),
        ):
            backend.run(turning(backend, 0.5, 6))
        assert not rig.truth()["arm_moving"]
        assert rig.truth()["joints"][6] - before < 0.2
