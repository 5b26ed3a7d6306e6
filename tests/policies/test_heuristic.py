import gymnasium as gym
import numpy as np
import pytest
import trimesh

from sonictap import Done, InputError, Probe, Tap
from sonictap.assets.catalogue import names
from sonictap.policies import HeuristicPolicy, make_policy, play


@pytest.fixture(scope="module")
def env():
    with gym.make("SonicTap-v0", audio=False) as env:
        yield env


def test_it_finishes_without_collision_across_the_catalogue(env):
    contacts = []
    for seed, name in enumerate(names()[3::14]):
        steps = list(play(env, HeuristicPolicy(), seed=seed, options={"object": name}))[1:]
        assert steps[-1][1]["primitive"] == Done()
        assert not any(observation["collision"][0] or observation["refused"][0] for observation, _ in steps), name
        contacts.append(sum(int(observation["contact"].sum()) for observation, _ in steps))
    assert np.median(contacts) >= 80 and min(contacts) > 0 and max(contacts) <= 300


@pytest.mark.parametrize(("radius", "height"), [(0.012, 0.12), (0.05, 0.04), (0.04, 0.27)])
def test_it_measures_a_cylinder_and_taps_only_a_wide_top(env, tmp_path, radius, height):
    trimesh.creation.cylinder(radius, height).export(tmp_path / "post.stl")
    source, policy = {"mesh": tmp_path / "post.stl", "material": "wood", "units": "m", "up": "z"}, HeuristicPolicy()
    done = [info["primitive"] for _, info in list(play(env, policy, seed=0, options={"object": source}))[1:]]
    assert (policy.height, policy.radius) == pytest.approx((height, radius), abs=0.008)
    assert [type(primitive) for primitive in done[:3]] == [Tap, Tap, Probe]
    sides = list(dict.fromkeys(primitive.side for primitive in done[2:] if isinstance(primitive, Tap)))
    assert sides == ["top", "left", "back"][radius < 0.02 :]


def test_an_unknown_policy_lists_the_known():
    with pytest.raises(InputError, match="heuristic"):
        make_policy("clever")
