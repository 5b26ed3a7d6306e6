"""Collecting on the emulated rig."""

import gymnasium as gym
import numpy as np
import pytest

from sonictap.envs.replay import ReplayBackend
from sonictap.hardware_plugin.emulated.rig import EmulatedRig
from sonictap.policies import ScriptedPolicy
from sonictap.recordings import Windows, open_dataset
from sonictap.rig.primitives import Tap
from sonictap.workflows.collect import collect

pytestmark = pytest.mark.realtime


class OneTap(ScriptedPolicy):
    def __init__(self, interrupt):
        self.interrupt = interrupt

    def script(self):
        yield Tap()
        if self.interrupt:
            raise KeyboardInterrupt


def test_an_interrupted_run_keeps_its_steps_and_resumes_and_replays(tmp_path):
    with EmulatedRig("mug-003", arm=False, patience=600) as rig:
        options = {"backend": "hardware", "rig": rig.file, "objects": {"object": "mug-003", "material": "porcelain"}}
        with pytest.raises(KeyboardInterrupt):
            collect(tmp_path, policy=OneTap(True), **options)
        assert [(len(episode), episode.info.complete) for episode in open_dataset(tmp_path)] == [(1, False)]
        result = collect(tmp_path, policy=OneTap(False), **options)
    finished, _ = result.dataset
    assert (result.added, finished.info.source, finished.info.object) == (1, "hardware", "mug-003")
    assert set(Windows(result.dataset, ["material"]).values["material"]) == {"ceramic"}
    tap = finished[0]
    assert tap["recording"].samples.shape[1] > 44100
    assert tap["recording.servo_voltages"].shape[0] == 4
    with gym.make("SonicTap-v0", backend=ReplayBackend(finished)) as env:
        env.reset()
        np.testing.assert_array_equal(env.step(Tap())[0]["audio"], tap["audio"].samples)
