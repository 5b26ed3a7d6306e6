"""Grasping, shaking, sliding and listening, carried out by the twin."""

import gymnasium as gym
import numpy as np
import pytest
import trimesh

from sonictap import Grasp, InputError, Listen, Probe, Release, Shake, Slide, Tap
from sonictap.assets.loading import load_object, mass
from sonictap.rig.controller import Controller
from sonictap.rig.primitives import SHAKES

QUIET = {"noise_floor": 0, "hum": 0, "servo_noise": 0}


@pytest.fixture(scope="module")
def silent():
    with gym.make("SonicTap-v0", audio=False) as env:
        yield env


@pytest.fixture(scope="module")
def env():
    with gym.make("SonicTap-v0") as env:
        yield env


def cylinder(folder, radius, **options):
    path = folder / f"{radius}.stl"
    trimesh.creation.cylinder(radius, 0.12, sections=48).export(path)
    return {"mesh": path, "material": "wood", "units": "m", "up": "z", "solid": True, **options}


def assert_refused(env, primitive, reason):
    before = env.unwrapped.backend.status()
    observation, *_, info = env.step(primitive)
    after = env.unwrapped.backend.status()
    assert observation["refused"][0] and reason in info["refusal"]
    assert after.time == before.time and (after.joints == before.joints).all()


@pytest.mark.parametrize(
    ("primitive", "reason"),
    [
        (Tap("left", 0.5), "workspace"),
        (Tap("back", 0.1, x=3), "workspace"),
        (Tap("left", 0.01, clearance=0.02), "base"),
        (Tap("top", 0.32, x=0.08, y=-0.08, clearance=0.11), "reach"),
        (Probe(0.005), "base"),
        (Grasp(), "mounted"),
        (Shake(), "nothing is lifted"),
        (Release(), "nothing is held"),
        (Slide(distance=1), "slide is"),
        (Listen(1e9), "listening lasts"),
    ],
)
def test_what_cannot_be_done_is_refused_without_motion(silent, primitive, reason):
    silent.reset(seed=0, options={"object": "mug-003"})
    assert_refused(silent, primitive, reason)


def test_an_open_object_is_never_inverted_or_dropped(silent):
    silent.reset(seed=0, options={"contents": "water:200ml"})
    assert silent.step(Grasp())[0]["holding"][0]
    assert_refused(silent, Shake("wrist"), "spill")
    assert_refused(silent, Release(put_down=False), "fall")
    assert_refused(silent, Tap(), "hand is full")
    assert silent.step(Shake("horizontal"))[0]["holding"][0]


def test_default_motions_keep_off_a_tall_bottle_and_an_overhanging_bowl(silent):
    silent.reset(seed=0, options={"object": "bottle-001"})
    observation = silent.step(Tap("top"))[0]
    assert not observation["collision"][0] and not observation["refused"][0]
    silent.reset(seed=126, options={"object": "wine-glass-028", "mounted": False})
    assert not silent.step(Grasp())[0]["collision"][0]


def test_parking_never_drops_what_may_be_held(silent, monkeypatch):
    silent.reset(seed=0, options={"contents": "dice:3"})
    silent.step(Grasp())
    backend, motions = silent.unwrapped.backend, []
    backend.core.state.joints = backend.core.state.joints + np.eye(7)[0] * 0.5  # as if guided by hand
    backend._status = None
    assert "moved" in silent.unwrapped._controller.park().refusal and backend.core.state.support == "hand"
    monkeypatch.setattr(backend, "run", lambda motion: motions.append(motion) or True)
    Controller(backend).park()  # as after a restart
    assert motions[0].confirm


def test_an_object_goes_back_where_it_stood_after_every_shake(silent):
    stood = silent.reset(seed=0, options={"contents": "dice:3"})[1]["truth"]["object_pose"]
    assert silent.step(Grasp())[4]["truth"]["object_pose"][2, 3] > stood[2, 3] + 0.25
    for motion in SHAKES:
        observation, *_, info = silent.step(Shake(motion))
        assert observation["holding"][0] and not observation["collision"][0] and not info["refusal"]
    observation, *_, info = silent.step(Release())
    assert not observation["holding"][0] and info["truth"]["support"] == "base"
    np.testing.assert_allclose(info["truth"]["object_pose"], stood, atol=1e-3)


def test_what_is_too_heavy_or_too_wide_stays_behind(silent, tmp_path):
    def lifted(source):
        silent.reset(seed=0, options={"object": source, "mounted": False})
        observation, *_, info = silent.step(Grasp(clearance=0.105))
        assert bool(observation["holding"][0]) == (info["truth"]["support"] == "hand")
        return observation["holding"][0]

    assert lifted(cylinder(tmp_path, 0.04))
    assert not lifted(cylinder(tmp_path, 0.04, density=8000))
    assert not lifted(cylinder(tmp_path, 0.099, material="glass", density=100))


def test_a_grip_that_barely_lifts_loses_its_object_in_a_shake(silent, tmp_path):
    outcomes = set()
    for kilograms in np.arange(0.4, 2.4, 0.1):
        source = cylinder(tmp_path, 0.04)
        scale = kilograms / mass(load_object(source))
        silent.reset(seed=0, options={"object": source, "mounted": False, "conditions": {"density_scale": scale}})
        if silent.step(Grasp())[0]["holding"][0]:
            observation, *_, info = silent.step(Shake("upward"))
            outcomes.add((int(observation["holding"][0]), info["truth"]["support"]))
    assert outcomes == {(1, "hand"), (0, "fallen")}


def test_a_shake_is_recorded_whole_and_summarised(env):
    def shaken(contents):
        env.reset(seed=0, options={"object": "dice-box", "contents": contents})
        env.step(Grasp())
        observation, *_, info = env.step(Shake("wrist"))
        assert info["recording"].audio.shape[1] == pytest.approx(3.9 * 44_100, rel=0.02)
        return observation["summary"].max(), info["recording"].audio.std()

    (empty_peak, empty_level), (peak, level) = shaken("dice:0"), shaken("dice:5")
    assert peak > empty_peak + 10 and level > 2 * empty_level


def test_arm_noise_follows_the_joints(env):
    env.reset(seed=0, options={"object": "dice-box", "mounted": False, "conditions": QUIET})
    env.step(Grasp())
    assert env.step(Listen(0.5))[4]["recording"].audio.std() < 5e-5
    cruise, *others = env.step(Shake("rotate-180"))[4]["recording"].audio[:, 20_000:64_100]
    assert all((cruise - other).std() > cruise.std() / 3 for other in others)
    assert np.abs(np.fft.rfft(cruise))[500:].argmax() + 500 == pytest.approx(930 * 1.8, rel=0.04)


def test_holding_damps_the_object():
    with gym.make("SonicTap-v0", pickup="object", object="touch-shell", conditions=QUIET) as env:

        def tail(held):
            env.reset(seed=0, options={"object": {"object": "touch-shell", "material": "steel"}})
            if held:
                assert env.step(Grasp(lift=False))[0]["holding"][0]
            power = (env.step(Listen(2, "tap"))[4]["recording"].audio ** 2).sum(axis=0)
            return np.sum(np.cumsum(power) > 0.99 * power.sum())

        assert tail(held=True) > tail(held=False)


def test_rough_surfaces_are_louder_under_a_slide(env, tmp_path):
    def level(material):
        env.reset(
            seed=0, options={"object": cylinder(tmp_path, 0.04, material=material), "conditions": {"arm_noise": 0}}
        )
        observation, *_, info = env.step(Slide("left", 0.06, clearance=0.05, distance=0.02))
        assert observation["contact"].all()
        return info["recording"].audio[:, 6000:-6000].std()

    assert level("wood") > 3 * level("glass")


def test_friction_does_not_run_away_on_light_foam(env):
    env.reset(seed=220310796996283, options={"object": "irregular-012"})
    observation, *_, info = env.step(Slide("back", 0.0678))
    assert observation["contact"].any() and np.abs(info["recording"].audio).max() < 0.1


def test_pouring_fills_an_open_bottle_only(env):
    env.reset(seed=0, options={"object": "water-bottle", "mounted": False})
    env.step(Grasp())
    info = env.step(Listen(3, "pour:100ml"))[4]
    assert info["truth"]["contents"] == "water:100ml"
    assert info["recording"].audio.std() > 1.5 * env.step(Listen(3))[4]["recording"].audio[:, 44_100:].std()
    env.reset(seed=0, options={"object": "dice-box"})
    with pytest.raises(InputError, match="sealed"):
        env.step(Listen(3, "pour:100ml"))


@pytest.mark.parametrize(("name", "cut_short"), [("concave-cube-000", True), ("can-000", False)])
def test_a_slide_up_a_flare_ends_before_a_servo_browns_out(silent, name, cut_short):
    silent.reset(seed=1, options={"object": name})
    observation, *_, info = silent.step(Slide("back", 0.07, clearance=0.07, distance=0.04))
    recording = info["recording"]
    assert observation["contact"].any() and not observation["collision"][0]
    assert recording.servo_voltages.min() > 6.8  # the servos cut off at 6.5 V
    assert (recording.end - recording.start < 0.8) == cut_short
    assert not silent.step(Tap("left", 0.06))[0]["refused"][0]
