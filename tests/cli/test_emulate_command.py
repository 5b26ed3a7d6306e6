import subprocess
import sys
import time

import gymnasium as gym
import numpy as np
import pytest

from sonictap.errors import HardwareError
from sonictap.hardware_plugin.rig_file import load_rig
from sonictap.rig.primitives import Listen, Probe, Tap


@pytest.mark.realtime
def test_a_hand_with_no_arm_is_rehearsed_from_the_command_line_until_its_card_stalls(tmp_path, run_cli):
    path = tmp_path / "rig.yaml"
    options = ["bottle-002", "--rig", path, "--no-arm", "--interface", "--fault", "stalled-card", "--fault-after", "0"]
    with subprocess.Popen([sys.executable, "-m", "sonictap.cli.main", "emulate", *options]) as emulator:
        try:
            while not path.exists():
                assert emulator.poll() is None
                time.sleep(0.05)
            assert load_rig(path).arm is None
            assert run_cli("doctor", "--rig", path, "--json").json["ok"]
            with gym.make("SonicTap-v0", backend="hardware", rig=path) as env:
                env.reset(seed=0)
                assert "needs an arm" in env.step(Probe())[4]["refusal"]
                with pytest.raises(HardwareError, match="'emulated0' has delivered nothing"):
                    env.step(Listen(0.2))
                recording = env.unwrapped.last_reading.recording
                assert np.ptp(recording.servo_times) > 0.1
                assert set(recording.lost[:, 0]) == {0, 1, 2, 3}
                with pytest.raises(HardwareError, match="stopped until it is opened again"):
                    env.step(Tap())
        finally:
            emulator.terminate()
    assert emulator.returncode == 0
    assert not path.exists()


def test_a_real_rigs_file_is_never_overwritten(tmp_path, run_cli):
    (tmp_path / "rig.yaml").write_text("version: 1")
    result = run_cli("emulate", "--rig", tmp_path / "rig.yaml")
    assert (result.status, (tmp_path / "rig.yaml").read_text()) == (2, "version: 1")
    assert "not an emulated rig's file" in result.err
