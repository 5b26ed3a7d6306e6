import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from sonictap.envs.testing import Snapshot, SnapshotMismatch, Tolerance, assert_matches_snapshot
from sonictap.errors import InputError
from sonictap.policies import make_policy
from sonictap.rig.primitives import Probe, Tap

TAPS = [Tap("left", 0.05), Tap("back", 0.06), Probe(0.05)]


def mug(stiffness=1.0):
    return {"object": "mug-003", "conditions": {"stiffness_scale": stiffness}}


@pytest.fixture(scope="module")
def twin():
    with gym.make("SonicTap-v0") as env:
        yield env


def test_the_twin_has_not_changed(twin, sonictap_snapshot):
    sonictap_snapshot(twin, TAPS, seed=1, options=mug())


def test_the_heuristic_policy_has_not_changed(sonictap_snapshot):
    with gym.make("SonicTap-v0", audio=False) as env:
        sonictap_snapshot(env, make_policy("heuristic"), seed=1, options=mug(), steps=12)


@pytest.mark.parametrize("tolerance", [None, Tolerance()], ids=["exact", "tolerant"])
def test_two_percent_of_stiffness_trips_it(twin, tmp_path, tolerance):
    path = tmp_path / "mug.json"
    assert_matches_snapshot(path, twin, TAPS, seed=1, options=mug(), update=True)
    assert path.stat().st_size < 25_000
    assert_matches_snapshot(path, twin, TAPS, seed=1, options=mug(), tolerance=tolerance)
    with pytest.raises(SnapshotMismatch, match=r"step 1: audio\[\d\] has a spectrum that moved by"):
        assert_matches_snapshot(path, twin, TAPS, seed=1, options=mug(1.02), tolerance=tolerance)


@pytest.mark.parametrize("actions", ["heuristic", Tap()])
def test_actions_are_a_list_or_a_policy(twin, actions):
    with pytest.raises(InputError, match="give a list of actions"):
        Snapshot.take(twin, actions)


class Tone(gym.Env):
    """Its second step has a tone of the given `gain` on channel 1, and the given `place`."""

    def __init__(self, gain=1.0, place=0.25):
        self.gain, self.place = gain, place

    def reset(self, *, seed=None, options=None):
        return self.step(0)[0], {}

    def step(self, action):
        audio = np.tile(0.1 * np.sin(np.arange(2000) * 0.3), (2, 1))
        audio[1] *= self.gain if action else 1
        return {"audio": audio, "place": np.array([[0, self.place if action else 0]])}, 0.0, False, False, {}


def differences(env, *, elsewhere, actions=(0, 1), **options):
    before = Snapshot.take(Tone(), [0, 1])
    now = Snapshot.take(env, actions)
    return before.differences(replace(now, machine="other") if elsewhere else now, **options)


@pytest.mark.parametrize(
    ("env", "here", "elsewhere"),
    [
        (Tone(), None, None),
        (Tone(gain=1.001), "step 2: audio[1] has a spectrum that moved by 0.", None),
        (Tone(gain=-1), "step 2: audio changed", None),
        (Tone(gain=1.05), "step 2: audio[1]", "step 2: audio[1] has a spectrum that moved by 5%"),
        (Tone(gain=np.nan), "step 2: audio[1]", "step 2: audio[1]"),
        (Tone(place=0.25 + 1e-13), "step 2: place changed", None),
        (Tone(place=0.251), "step 2: place[0, 1]", "step 2: place[0, 1] was 0.25 and is now 0.251"),
    ],
)
def test_it_is_exact_on_one_machine_and_tolerant_across_them(env, here, elsewhere):
    for expected, found in ((here, differences(env, elsewhere=False)), (elsewhere, differences(env, elsewhere=True))):
        assert len(found) == (1 if expected else 0)
        assert all(line.startswith(expected) for line in found)


def test_a_shorter_episode_is_a_change_and_an_ignored_signal_is_not():
    assert differences(Tone(), elsewhere=True, actions=[0]) == ["the episode had 2 steps and now has 1"]
    assert differences(Tone(gain=2), elsewhere=False, ignore=["audio"]) == []


def test_a_missing_or_newer_snapshot_does_not_pass(tmp_path):
    path = tmp_path / "tone.json"
    with pytest.raises(SnapshotMismatch, match="--sonictap-update"):
        assert_matches_snapshot(path, Tone(), [1])
    Snapshot.take(Tone(), [1]).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    with pytest.raises(InputError, match="upgrade"):
        assert_matches_snapshot(path, Tone(), [1])
