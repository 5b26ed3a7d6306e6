"""The whole chain from servo to sample, through the env."""

import gymnasium as gym
import numpy as np
import pytest
import trimesh

from sonictap import Listen, Probe, Tap
from sonictap.assets.robot import load_robot
from sonictap.policies import HeuristicPolicy, play
from sonictap.rig.backend import Setup
from sonictap.rig.planner import Planner, Station
from sonictap.rig.strikes import STRIKE_INDEX
from sonictap.twin.core import Core

STAGE = np.array([0.55, -0.25, 0.15])


def rms(samples):
    return np.sqrt(np.mean(np.square(samples, dtype=float), axis=-1))


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    """A solid cylinder 8 cm across and 14 cm tall, in a material of choice."""
    path = tmp_path_factory.mktemp("meshes") / "post.stl"
    trimesh.creation.cylinder(0.04, 0.14, sections=96).export(path)
    return lambda material: {"mesh": path, "material": material, "solid": True, "units": "m", "up": "z"}


def tap(source, primitive=None, *, conditions=None, **settings):
    with gym.make("SonicTap-v0", **settings) as env:
        env.reset(seed=0, options={"object": source, "position": (0, 0), "conditions": conditions})
        observation, *_, info = env.step(primitive or Tap("left", 0.07, clearance=0.05))
    return observation, info


@pytest.mark.parametrize("servos", [{}, {"shared_resistor": True, "resistor": 0.08, "contact_drop": 0.03}])
@pytest.mark.parametrize("material", ["steel", "foam"])
def test_contacts_lie_on_the_surface_with_either_wiring(post, material, servos):
    observation, info = tap(post(material), Tap("left", 0.13, clearance=0.05), audio=False, robot={"servos": servos})
    assert observation["contact"].tolist() == [0, 1, 0, 1]  # the upper fingers pass over the top
    radii = np.linalg.norm((observation["contact_points"] - STAGE)[1::2, :2], axis=1)
    np.testing.assert_allclose(radii, 0.04, atol=0.003 if material == "steel" else 0.009)
    np.testing.assert_allclose(np.linalg.norm((info["truth"]["points"] - STAGE)[1::2, :2], axis=1), 0.04, atol=1e-4)
    steps = np.degrees(observation["finger_angles"]) / 0.24
    np.testing.assert_allclose(steps, np.rint(steps), atol=1e-3)


def test_a_probe_stops_at_the_surface_by_sound_or_by_feel(post):
    for material in ("steel", "foam"):
        observation, _ = tap(post(material), Probe(0.125))
        assert observation["contact"].tolist() == [0, 0, 1, 0]
        assert (np.abs(observation["audio"][2]).max() > 0.03) == (material == "steel")
        assert np.linalg.norm((observation["contact_points"][2] - STAGE)[:2]) == pytest.approx(0.04, abs=0.006)
    assert not tap(post("steel"), Probe(0.155))[0]["contact"].any()


def test_hard_things_strike_and_foam_gives_only_servo_noise(post):
    hard, soft = tap(post("steel"))[0], tap(post("foam"))[0]
    assert hard["sound_contact"].all() and not soft["sound_contact"].any()
    assert (np.abs(np.abs(hard["audio"]).argmax(axis=1) - STRIKE_INDEX) < 50).all()
    assert np.abs(hard["audio"]).max() > 10 * np.abs(soft["audio"]).max()


def test_a_free_finger_hears_no_ringing_and_a_touching_one_hears_its_neighbours_blow(post):
    quiet = {"servo_noise": 0, "noise_floor": 0, "hum": 0, "ambient_db": 0}
    observation, info = tap(post("wood"), Tap("left", 0.13, x=0.02, clearance=0.05), conditions=quiet)
    sound = info["recording"].audio
    assert observation["contact"].tolist() == [0, 1, 0, 1]
    assert not sound[::2].any()
    first, second = sorted((1, 3), key=lambda finger: np.flatnonzero(sound[finger])[0])
    blow = np.flatnonzero(sound[second])[0]
    change = np.diff(sound[first])
    assert rms(change[blow : blow + 300]) > 3 * rms(change[blow - 300 : blow])


def test_loud_ambient_noise_barely_reaches_the_fingertip(post):
    def resting_level(decibels):
        with gym.make("SonicTap-v0", conditions={"ambient_db": decibels}, object=post("steel")) as env:
            env.reset(seed=0)
            return rms(env.step(Listen(0.5))[4]["recording"].audio) * 32768

    added = resting_level(100) - resting_level(40)
    assert (added > 0).all() and (added < 5).all()  # in steps of 16 bits


@pytest.mark.parametrize("name", ["cup-001", "can-000"])
def test_light_walls_neither_click_nor_buzz(name):
    with gym.make("SonicTap-v0", object=name) as env:
        zigzag = max(np.abs(np.diff(obs["audio"], 4)).max() / 16 for obs, _ in play(env, HeuristicPolicy(), seed=0))
    assert zigzag < 0.005


def test_four_fingers_on_one_paper_cup_do_not_chatter():
    with gym.make("SonicTap-v0", object="cup-001") as env:
        env.reset(seed=1)
        observation = env.step(Tap("back", 0.06))[0]
    assert observation["contact"].all() and np.abs(observation["audio"]).max() < 0.06


def test_short_segments_give_the_same_sound_as_one_long_one(post):
    def record(pieces):
        core = Core(robot := load_robot())
        core.reset(Setup(0, post("steel")), Planner(robot).joints_at(Station("left", 0, 0.05, 0.07)))
        core.start_recording()
        core.command_finger(0, 2.2, 0.9)
        for _ in range(pieces):
            core.advance(700 // pieces)
        return core.stop_recording()

    whole, cut = record(1), record(100)
    assert np.abs(whole.audio).max() > 0.1
    np.testing.assert_array_equal(whole.servo_voltages, cut.servo_voltages)
    np.testing.assert_allclose(whole.audio, cut.audio, atol=2e-3)


def test_a_collision_stops_the_hand_short_and_it_can_leave(post):
    with gym.make("SonicTap-v0", audio=False) as env:
        env.reset(seed=0, options={"object": post("steel"), "position": (0, 0)})
        observation, reward, *_ = env.step(Tap("left", 0.08, clearance=0.02))
        assert observation["collision"][0] and reward < -2 and not observation["contact"].any()
        assert 0 <= observation["hand_pose"][1] - STAGE[1] - 0.14 - 0.04 < 0.004
        assert env.step(Tap("back", 0.07))[0]["contact"].all()
