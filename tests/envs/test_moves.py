import gymnasium as gym
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from sonictap import InputError, Probe, Tap
from sonictap.envs.knowledge import ConfidenceGain, OutlineGain
from sonictap.envs.moves import CROSS, MOST_TAPS, SEEK, STOP, Explorer, SafeTaps
from sonictap.envs.survey import LEVELS, Survey, SurveyObservation
from sonictap.perception.identity import IdentityModel
from sonictap.perception.material import MaterialModel
from sonictap.perception.shape import Contacts, ShapeModel

CONFIDENCE = {
    "shape": lambda seen: ShapeModel.load().predict(Contacts.from_observations(seen)).confidence,
    "material": lambda seen: MaterialModel.load().predict(seen).confidence,
    "identity": lambda seen: IdentityModel.load().predict(seen).candidates[0][1],
}


@pytest.fixture(scope="module")
def env():
    with gym.make("SonicTap-v0", audio=False, reward=OutlineGain(cost_per_second=0)) as env:
        yield env


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    def make(radius, height):
        path = tmp_path_factory.mktemp("posts") / "post.stl"
        trimesh.creation.cylinder(radius, height).export(path)
        return {"object": {"mesh": path, "material": "wood", "units": "m", "up": "z"}}

    return make


@pytest.mark.parametrize(("radius", "height"), [(0.008, 0.12), (0.05, 0.04), (0.04, 0.29)])
def test_seeks_and_reaches_measure_a_cylinder(env, post, radius, height):
    env.reset(seed=0, options=post(radius, height))
    explorer = Explorer(env.unwrapped.robot)
    for move in [SEEK] * 7 + [CROSS, 5, 6, 7]:
        explorer.see(env.step(explorer.make(move))[0])
    survey, tip = explorer.survey, env.unwrapped.robot.hand.tip_radius
    assert 0 < survey.high - survey.low < 0.003
    assert survey.top - tip == pytest.approx(height, abs=0.004)
    assert np.interp(height / 3, LEVELS, survey.radii()) - tip == pytest.approx(radius, abs=0.006)


def test_a_missed_pinch_bounds_the_radius_and_not_the_height(env, post):
    env.reset(seed=0, options=post(0.008, 0.2))
    survey = Survey(env.unwrapped.robot)
    survey.add(env.step(Tap("back", 0.1))[0])
    assert survey.high > 0.3
    assert np.interp(0.1343, LEVELS, survey.bounds) == pytest.approx(np.hypot(0.07845, 0.0811) - 0.076, abs=5e-4)
    bounds = survey.bounds.copy()
    survey.add(env.step(Probe(0.3))[0])
    assert (survey.bounds == bounds).all()


@settings(max_examples=8, deadline=None)
@given(moves=st.lists(st.integers(0, STOP - 1), min_size=20, max_size=20), height=st.sampled_from([0.03, 0.3]))
def test_no_moves_collide_with_the_widest_object_that_fits(env, post, moves, height):
    env.reset(seed=sum(moves), options=post(0.07, height))
    explorer = Explorer(env.unwrapped.robot)
    for move in moves:
        observation = env.step(explorer.make(move))[0]
        explorer.see(observation)
        assert not (observation["collision"][0] or observation["refused"][0])
        assert np.abs(explorer.view()).max() < 10


def test_an_episode_ends_on_a_stop_at_the_limit_and_on_a_collision(env, post):
    safe = SafeTaps(env)
    assert safe.reset(seed=0)[0] in safe.observation_space
    assert safe.step(STOP)[1:3] == (0, True)
    safe.reset(seed=0)
    assert [safe.step(0)[2] for _ in range(MOST_TAPS)] == [False] * (MOST_TAPS - 1) + [True]
    safe.reset(seed=0, options=post(0.095, 0.3))
    _, reward, ended, *_ = safe.step(SEEK)
    assert ended and reward == -2


@pytest.mark.parametrize(("continuous", "action"), [(False, -1), (False, 1.5), (False, [1]), (True, [np.nan] * 13)])
def test_a_malformed_action_is_refused(env, continuous, action):
    safe = SafeTaps(env, continuous=continuous)
    safe.reset(seed=0)
    with pytest.raises(InputError, match="an action is"):
        safe.step(action)


def test_the_survey_joins_the_observation_and_a_repeat_earns_less(env):
    surveyed = SurveyObservation(env)
    first = surveyed.reset(seed=0, options={"object": "mug-003"})[0]
    steps = [surveyed.step(Tap("left", 0.05, 0.056)) for _ in range(3)]
    assert steps[-1][0] in surveyed.observation_space
    assert steps[0][1] > 3 * steps[1][1] > 3 * steps[2][1] > 0
    assert (steps[0][0]["survey"] != first["survey"]).any()
    assert (surveyed.reset()[0]["survey"] == first["survey"]).all()


@pytest.mark.parametrize("about", CONFIDENCE)
def test_confidence_rewards_add_up_to_the_models_confidence(about):
    reward = ConfidenceGain(about, worth=1, cost_per_second=0)
    with gym.make("SonicTap-v0", audio=about != "shape", reward=reward, object="mug-003") as env:
        env.reset(seed=0)
        taps = [Tap("left", 0.28)] + [Tap(side, z) for side in ("left", "back") for z in (0.05, 0.075, 0.1)]
        seen, rewards, *_ = zip(*map(env.step, taps), strict=True)
    assert rewards[0] == 0
    assert sum(rewards) == pytest.approx(CONFIDENCE[about](seen)) and sum(rewards) > 0


def test_confidence_about_material_needs_sound(env):
    reward = ConfidenceGain("material")
    reward.reset()
    with pytest.raises(InputError, match="audio=True"):
        reward(env.reset(seed=0)[0], 1.0)
