import gc
import hashlib
import os
import subprocess
import sys
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from sonictap import Done, Grasp, InputError, Probe, Shake, Tap
from sonictap.assets.catalogue import names
from sonictap.assets.robot import load_robot
from sonictap.envs.actions import ActionCodec

TAPS = [Tap("left", 0.06), Probe(0.05), Tap("back", 0.07), Tap("top", 0.12, clearance=0.02)]


def digest(env, seed, **options):
    env.reset(seed=seed, options=options)
    hashed = hashlib.sha256()
    for action in TAPS:
        for value in env.step(action)[0].values():
            hashed.update(value.tobytes())
    return hashed.hexdigest()


@pytest.fixture(scope="module")
def env():
    with gym.make("SonicTap-v0", object="mug-003") as env:
        yield env


@pytest.fixture(scope="module")
def silent():
    with gym.make("SonicTap-v0", audio=False) as env:
        yield env


def test_gymnasiums_and_stable_baselines_checkers_pass(env):
    from stable_baselines3.common.env_checker import check_env as check_for_learners

    check_env(env.unwrapped, skip_render_check=True)
    with warnings.catch_warnings():
        # It advises flattening every array of two dimensions, which its own policies do anyway.
        warnings.filterwarnings("ignore", ".*unconventional shape")
        check_for_learners(env.unwrapped)


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_envs_equal_a_single_env(env, mode):
    action = env.unwrapped.actions.encode(TAPS[0])
    env.reset(seed=4)
    expected = env.step(action)[0]
    extra = {"context": "spawn"} if mode == "async" else {}
    vector = gym.make_vec("SonicTap-v0", 2, vectorization_mode=mode, vector_kwargs=extra, object="mug-003")
    vector.reset(seed=3)
    np.testing.assert_array_equal(vector.step(np.stack([action, action]))[0]["audio"][1], expected["audio"])
    vector.action_space.seed(0)
    for _ in range(30):
        vector.step(vector.action_space.sample())
    vector.close()


def test_vector_envs_mix_objects_of_any_number_of_parts():
    vector = gym.make_vec("SonicTap-v0", 3, vectorization_mode="sync", audio=False, object=["hammer-000", "cube-000"])
    names = {name for seed in range(4) for name in vector.reset(seed=seed)[1]["object"]}
    vector.close()
    assert names == {"hammer-000", "cube-000"}


def test_a_state_from_another_kind_of_env_is_refused(env, silent):
    silent.reset(seed=0)
    with pytest.raises(InputError, match="another audio"):
        env.unwrapped.set_state(silent.unwrapped.get_state())


def test_stable_baselines_runs_it_in_subprocesses():
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import SubprocVecEnv

    vector = make_vec_env("sonictap:SonicTap-v0", 2, seed=0, vec_env_cls=SubprocVecEnv, env_kwargs={"audio": False})
    vector.reset()
    action = ActionCodec(load_robot()).encode(Tap("left", 0.05))
    assert vector.step(np.stack([action, action]))[0]["contact_points"].shape == (2, 4, 3)
    vector.close()


def test_a_seed_gives_the_same_bits_whatever_ran_before_and_with_a_cold_cache(env, tmp_path):
    first = digest(env, 5)
    assert digest(env, 6) != first
    env.reset(seed=1, options={"contents": "dice:2", "object": "dice-box"})
    env.step(Grasp())
    assert digest(env, 5) == first
    script = f"import runpy; test = runpy.run_path({__file__!r}); "
    script += "print(test['digest'](test['gym'].make('SonicTap-v0', object='mug-003'), 5))"
    cold = os.environ | {"SONICTAP_CACHE": str(tmp_path), "OPENBLAS_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=cold, text=True).strip() == first


def test_sound_changes_no_tap_and_a_pin_changes_nothing_else(env, silent):
    drawn = env.reset(seed=2)[1]["truth"]["conditions"]
    pinned = silent.reset(seed=2, options={"object": "mug-003", "conditions": {"hum": 0}})[1]["truth"]["conditions"]
    assert [name for name in drawn if not np.array_equal(drawn[name], pinned[name])] == ["hum"]
    np.testing.assert_array_equal(env.step(TAPS[0])[0]["contact_points"], silent.step(TAPS[0])[0]["contact_points"])


def test_a_restored_state_repeats_what_followed(env):
    env.reset(seed=0, options={"object": "dice-box", "contents": "dice:3"})
    env.step(Grasp())
    state = env.unwrapped.get_state()
    first = env.step(Shake())
    env.reset(seed=9)
    for _ in range(2):
        env.unwrapped.set_state(state)
        again = env.step(Shake())
        np.testing.assert_array_equal(again[4]["recording"].audio, first[4]["recording"].audio)
        assert again[1] == first[1]


def test_random_actions_stay_in_the_spaces_and_the_limits(silent):
    arm, kinds = silent.unwrapped.robot.arm, set()
    silent.action_space.seed(0)
    for seed in range(60):
        silent.reset(seed=seed, options={"mounted": seed % 2 == 0})
        if seed % 4 == 1:
            silent.step(Grasp())
        for _ in range(10):
            observation, reward, _, _, info = silent.step(silent.action_space.sample())
            joints = silent.unwrapped.backend.status().joints
            assert observation in silent.observation_space and np.isfinite(reward)
            assert (joints > arm.lower).all() and (joints < arm.upper).all()
            assert not info["refusal"] or info["seconds"] == 0
            kinds.add(info["primitive"].name if not info["refusal"] else None)
    assert kinds >= {"tap", "probe", "grasp", "shake", "release", "slide", "listen", "done"}


@given(st.lists(st.floats(-1, 1, width=32), min_size=14, max_size=14))
def test_a_primitive_survives_encoding(flat):
    codec = ActionCodec(load_robot())
    primitive = codec.decode(flat)
    assert vars(codec.decode(codec.encode(primitive))) == pytest.approx(vars(primitive), abs=1e-6)


def test_the_hand_pose_holds_scipys_quaternion(silent):
    silent.reset(seed=0, options={"object": "cube-000"})
    for action in (Probe(0.3), Tap("back", 0.25), Tap("left", 0.25)):
        turn = Rotation.from_quat(silent.step(action)[0]["hand_pose"][3:]).as_matrix()
        controller = silent.unwrapped._controller
        np.testing.assert_allclose(turn, controller.pose(controller.backend.status())[:3, :3], atol=1e-6)


@pytest.mark.parametrize(
    ("action", "message"),
    [(np.full(14, np.nan), "finite"), (np.zeros(3), r"shape \(14,\), not \(3,\)"), ("tap", "Tap")],
)
def test_bad_actions_are_named(silent, action, message):
    silent.reset(seed=0)
    with pytest.raises(InputError, match=message):
        silent.step(action)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objekt": "mug-003"}, "choose from object"),
        ({"object": "mug-3000"}, "mug-0"),
        ({"mounted": "no"}, "True or False"),
        ({"position": (1, 2, 3)}, "shape"),
        ({"conditions": {"stifness_scale": 1}}, "stiffness_scale"),
        ({"conditions": {"hum": np.nan}}, "between"),
    ],
)
def test_bad_options_are_named(silent, options, message):
    with pytest.raises(InputError, match=message):
        silent.reset(options=options)


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="finite number"):
        Tap(z=float("nan"))
    with pytest.raises(InputError, match="top, left, back"):
        Tap("front")
    with pytest.raises(InputError, match="hardware"):
        gym.make("SonicTap-v0", rig="rig.yaml")
    with pytest.raises(InputError, match="only in the twin"):
        gym.make("SonicTap-v0", backend="hardware", randomize=False)


def test_episodes_end_by_done_or_at_the_limit():
    with gym.make("SonicTap-v0", audio=False, max_steps=2, primitives=["tap"]) as env:
        assert env.action_space.shape == (7,)
        env.reset(seed=0)
        assert env.step(Done())[2:4] == (True, False)
        env.reset(seed=0)
        assert [env.step(Tap())[2:4] for _ in range(2)] == [(False, False), (False, True)]
        with pytest.raises(InputError, match="without 'probe'"):
            env.step(Probe())


def test_only_new_surface_is_rewarded(silent):
    silent.reset(seed=0, options={"object": "mug-003"})
    first, second = (silent.step(Tap("left", 0.06))[1] for _ in range(2))
    assert first > 0.3 and second < 0


def test_the_picture_follows_the_hand():
    with gym.make("SonicTap-v0", audio=False, render_mode="rgb_array") as env:
        env.reset(seed=0)
        before = env.render()
        env.step(Tap())
        assert before.shape == (480, 640, 3) and (env.render() != before).mean() > 0.02


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_stays_flat_over_hundreds_of_resets(silent):
    def megabytes_after(count):
        for seed, name in enumerate(names()[:count]):
            silent.reset(seed=seed, options={"object": name})
            if seed % 10 == 0:
                silent.step(Tap("top", 0.0, clearance=0.025))  # a collision, which builds the PyBullet scene
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    settled = megabytes_after(100)
    assert megabytes_after(400) < settled + 6
