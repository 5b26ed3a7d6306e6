"""The twin conforms, and each check catches a backend that does not. The emulated rig's turn is in hardware_plugin."""

from contextlib import closing
from dataclasses import replace

import pytest

from sonictap.assets.robot import load_robot
from sonictap.envs.conformance import CHECKS, ConformanceError, run_check
from sonictap.rig.backend import Setup
from sonictap.rig.motions import ArmMove, FingerMove
from sonictap.twin.backend import TwinBackend

BOTTLE = Setup(0, "bottle-002")


@pytest.fixture
def twin():
    with closing(TwinBackend(load_robot())) as twin:
        yield twin


@pytest.mark.parametrize("check", CHECKS)
def test_the_twin_conforms(twin, check):
    assert run_check(check, twin, BOTTLE)


def changing(kind, change):
    return "run", lambda run: lambda motion: run(change(motion) if isinstance(motion, kind) else motion)


def recording(change):
    return "stop_recording", lambda stop: lambda: change(stop())


@pytest.mark.parametrize(
    ("check", "flaw", "rule"),
    [
        ("status", recording(lambda s: replace(s, servo_times=s.servo_times + 100)), "stamped by the clock"),
        ("status", recording(lambda s: replace(s, audio=s.audio[:, ::2])), "44.1 kHz"),
        ("fingers", changing(FingerMove, lambda m: replace(m, targets=m.targets[::-1], guard=None)), "its own target"),
        ("fingers", changing(FingerMove, lambda m: replace(m, speed=3.0)), "speed asked for"),
        ("arm", changing(ArmMove, lambda m: ArmMove(m.joints[: len(m.joints) // 2])), "end at its goal"),
        ("arm", changing(ArmMove, lambda m: ArmMove(m.joints[::2])), "faster"),
        ("tap", changing(FingerMove, lambda m: replace(m, guard=None)), "readings that show contact"),
        ("tap", recording(lambda s: replace(s, audio=0 * s.audio)), "strike must be heard"),
        ("probe", changing(ArmMove, lambda m: ArmMove(m.joints)), "probing finger|carried out"),
    ],
)
def test_a_flawed_backend_is_told_the_rule_it_broke(twin, monkeypatch, check, flaw, rule):
    method, spoil = flaw
    monkeypatch.setattr(twin, method, spoil(getattr(twin, method)))
    with pytest.raises(ConformanceError, match=rule):
        run_check(check, twin, BOTTLE)
