import subprocess
import sys
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from sonictap import Done, InputError, Tap
from sonictap.assets.catalogue import names
from sonictap.envs.knowledge import OutlineGain
from sonictap.policies import InformativePolicy, LearnedPolicy, make_policy, play

OWN = """
from sonictap import Tap
from sonictap.policies import ScriptedPolicy

class Once(ScriptedPolicy):
    def script(self):
        yield Tap("back", 0.07)

ready, number = Once(), 3
"""


@pytest.fixture(scope="module")
def env():
    with gym.make("SonicTap-v0", audio=False) as env:
        yield env


def primitives(env, policy, seed=0, name="mug-003"):
    return [info["primitive"] for _, info in list(play(env, policy, seed=seed, options={"object": name}))[1:]]


def mean_return(env, policy, steps=None):
    total, reward, objects = 0, OutlineGain(), names("validation")[::40]
    for seed, name in enumerate(objects):
        reward.reset()
        for observation, info in list(play(env, policy, seed=seed, options={"object": name}))[1:steps]:
            assert not (observation["collision"][0] or observation["refused"][0])
            total += reward(observation, info["seconds"])
    return total / len(objects)


def test_the_learned_and_informative_policies_learn_more_than_chance_does(env):
    chance = max(mean_return(env, make_policy(name), 13) for name in ("random", "random-moves"))
    assert mean_return(env, make_policy("learned"), 13) > chance + 0.5
    assert mean_return(env, InformativePolicy(), 13) > chance + 0.5


def test_the_informative_policy_stops_once_it_is_sure_enough(env):
    hasty, careful = (primitives(env, InformativePolicy(sure=sure), name="bottle-002") for sure in (0.01, 2))
    assert hasty[-1] == Done() and hasty[:-1] == careful[: len(hasty) - 1]
    assert len(hasty) < 16 < len(careful)


def test_a_seed_repeats_random_taps(env):
    policy = replace(make_policy("random"), taps=4)
    assert primitives(env, policy, 1) == primitives(env, policy, 1) != primitives(env, policy, 2)


def test_the_shipped_policy_needs_no_torch():
    code = "import sys, sonictap.policies as p; p.make_policy('learned')({}); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_policy_file_works_in_collect(env, tmp_path, run_cli):
    path = LearnedPolicy.load().save(tmp_path / "mine.safetensors")
    assert primitives(env, make_policy(str(path))) == primitives(env, make_policy("Learned"))
    arguments = "--objects", "1", "--workers", "1", "--no-audio", "--policy", str(path), "--json"
    assert run_cli("collect", "--out", str(tmp_path / "set"), *arguments).json["episodes"] == 1


def test_bad_policy_files_are_refused(tmp_path):
    shipped = LearnedPolicy.load()
    for change, cause in [({"0.weight": np.ones((3, 3))}, "fit together"), ({"0.bias": np.array(np.nan)}, "finite")]:
        with pytest.raises(InputError, match=cause):
            make_policy(replace(shipped, arrays={**shipped.arrays, **change}).save(tmp_path / "bad.safetensors"))
    (tmp_path / "ppo.zip").write_bytes(b"PK\3\4" + bytes(60))
    for name, cause in [("ppo.zip", "not a model"), ("absent.safetensors", "no such file")]:
        with pytest.raises(InputError, match=cause):
            make_policy(str(tmp_path / name))


def test_a_users_policy_is_found_in_the_current_folder(env, tmp_path, monkeypatch):
    (tmp_path / "own_policies.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for name in ("Once", "ready"):
        assert primitives(env, make_policy(f"own_policies:{name}")) == [Tap("back", 0.07), Done()]
    for name, cause in [
        ("own_policies:number", "is no policy"),
        ("own_policies:Twice", "Twice"),
        ("no_such:x", "no_such"),
    ]:
        with pytest.raises(InputError, match=cause):
            make_policy(name)


@pytest.mark.realtime
def test_the_shipped_policy_taps_the_emulated_rig_as_it_does_the_twin():
    from sonictap.hardware_plugin.emulated.rig import EmulatedRig

    episodes = []
    with EmulatedRig("mug-003", patience=600) as rig:
        for options in ({}, {"backend": "hardware", "rig": rig.file}):
            with gym.make("SonicTap-v0", audio=False, max_steps=3, **options) as env:
                steps = play(env, make_policy("learned"), seed=0, options={"object": "mug-003"})
                episodes.append([observation for observation, _ in steps])
    assert any(step["contact"].any() for step in episodes[0])
    for twin, ours in zip(*episodes, strict=True):
        assert ours["contact"].tolist() == twin["contact"].tolist() and not ours["collision"][0]
        assert ours["contact_points"] == pytest.approx(twin["contact_points"], abs=0.004)
