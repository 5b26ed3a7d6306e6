"""Taps from the twin, and the two shipped models on them."""

import subprocess
import sys
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from sonictap import Grasp, Listen, Tap
from sonictap.envs.recorder import RecordEpisodes
from sonictap.errors import InputError
from sonictap.perception.identity import IdentityModel
from sonictap.perception.material import MaterialModel
from sonictap.perception.strike_features import strike_features
from sonictap.perception.taps import Taps, place_features
from sonictap.policies import make_policy, play
from sonictap.recordings import Signal, open_dataset

OBJECTS = {"mug-003": "ceramic", "can-000": "metal", "bottle-000": "plastic"}


def explore(name, seed):
    env = gym.make("SonicTap-v0", object=name)
    return [step for step, _ in play(env, make_policy("heuristic"), seed=seed)]


@pytest.fixture(scope="module")
def steps():
    return {name: explore(name, 11) for name in OBJECTS}


@pytest.fixture(scope="module")
def taps(steps):
    return {name: Taps.from_observations(each) for name, each in steps.items()}


@pytest.fixture(scope="module")
def material():
    return MaterialModel.load()


@pytest.fixture
def identity():
    return IdentityModel.load()


def test_one_row_for_each_contact(steps, taps):
    found, mug = taps["mug-003"], steps["mug-003"]
    assert len(found) == sum(step["contact"].sum() for step in mug) > 50
    np.testing.assert_array_equal(found.points[40], mug[found.steps[40]]["contact_points"][found.fingers[40]])
    assert np.hypot(*found.places[:, :2].T).max() < 0.1 and found.eventful.all()


def test_stored_episodes_equal_live_ones_and_only_taps_count(tmp_path):
    env = RecordEpisodes(gym.make("SonicTap-v0", object="mug-003"), tmp_path / "set")
    env.reset(seed=0, options={"mounted": False})
    live = [env.step(primitive)[0] for primitive in (Tap(), Grasp(), Listen())]
    env.close()
    assert live[1]["contact"].any()
    stored, direct = Taps.from_observations(open_dataset(tmp_path / "set")[0]), Taps.from_observations(live)
    assert len(stored) == live[0]["contact"].sum() and set(stored.materials) == {"ceramic"}
    np.testing.assert_array_equal(stored.features, direct.features)
    np.testing.assert_array_equal(stored.places, direct.places)


@given(gain=st.floats(1e-3, 100), sign=st.sampled_from([-1, 1]), offset=st.floats(-0.1, 0.1))
def test_features_ignore_gain_polarity_and_offset(steps, gain, sign, offset):
    step = max(steps["mug-003"], key=lambda step: step["contact"].sum())
    windows = step["audio"][step["contact"] > 0]
    changed = strike_features(gain * (sign * windows + offset))[0]
    np.testing.assert_allclose(changed, strike_features(windows)[0], atol=0.02)


def test_places_do_not_depend_on_the_turn_of_the_object(taps):
    mug, turn = taps["mug-003"], np.array([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]])
    turned = place_features(mug.places @ turn, mug.directions @ turn)
    np.testing.assert_allclose(turned, place_features(mug.places, mug.directions), atol=1e-4)


def test_a_short_dull_thud_is_not_silence():
    time = (np.arange(20_000) - 4000).clip(min=0) / 44_100
    thud = 0.2 * np.sin(2 * np.pi * 300 * time) * np.exp(-400 * time) + np.random.default_rng(0).normal(0, 2e-3, 20_000)
    assert Taps.from_recording(thud, 44_100).eventful.all()


def test_a_long_recording_gives_each_strike(steps):
    windows = [step["audio"][0] for step in steps["mug-003"] if step["contact"].all()][:3]
    assert len(Taps.from_recording(np.concatenate(windows), 44_100)) == 3


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"contact": np.ones(4)}, "no audio"),
        ({"audio": np.zeros((20_000, 4))}, "channels, samples"),
        ({"audio": np.full(100, np.inf)}, "finite"),
        ({"audio": Signal(np.zeros((1, 900)), 2000)}, "8000 Hz"),
        ({"audio": np.zeros((2, 20_000)), "contact": np.ones(4)}, "2 channels"),
        ("tap.wav", "dictionaries"),
    ],
)
def test_bad_observations_are_refused(step, cause):
    with pytest.raises(InputError, match=cause):
        Taps.from_observations([step])


@pytest.mark.parametrize("name", OBJECTS)
def test_shipped_models_name_catalogue_objects(taps, material, identity, name):
    found = material.predict(taps[name])
    assert found.label == OBJECTS[name]
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(found.labels_at(found.points), found.labels)
    assert identity.predict(taps[name]).label == name


@pytest.mark.parametrize("rate", [22_050, 48_000, 96_000])
def test_other_rates_and_levels_give_the_same_material(steps, material, rate):
    for name in ("mug-003", "bottle-000"):
        touched = [step for step in steps[name] if step["contact"].any()][::2]
        changed = [s | {"audio": Signal(soxr.resample(0.05 * s["audio"].T, 44_100, rate).T, rate)} for s in touched]
        assert material.predict(changed).label == OBJECTS[name]


@pytest.mark.parametrize("length", [1, 3000, 20_000, 100_000])
@pytest.mark.parametrize("kind", ["zeros", "noise", "hum"])
def test_silence_and_steady_noise_get_no_label(material, identity, kind, length):
    noise = np.random.default_rng(0).normal(0, 1e-3, (4, length))
    sound = {"zeros": 0 * noise, "noise": noise, "hum": noise + 0.1 * np.sin(np.arange(length) / 117)}[kind]
    silent = Taps.from_recording(sound if length > 1 else sound[:1], 44_100)
    for found in (material.predict(silent), identity.predict(silent), material.predict([])):
        assert (found.label, found.confidence) == ("unknown", 0)


def test_sounds_unlike_taps_get_little_confidence(material):
    time = np.arange(44_100) / 44_100
    beep = 0.5 * np.sin(2 * np.pi * 3000 * time) * (np.abs(time - 0.5) < 0.1)
    assert material.predict(Taps.from_recording(beep, 44_100)).confidence < 0.4


def test_classes_narrow_the_choice(taps, material):
    found = material.predict(taps["mug-003"], classes=["Wood", "foam"])
    assert set(found.labels) <= {"wood", "foam"}
    with pytest.raises(InputError, match="ceramic"):
        material.predict(taps["mug-003"], classes=["ceramics"])


def test_enrolling_forgetting_and_saving(taps, identity, tmp_path):
    identity.forget("mug-003")
    assert identity.predict(taps["mug-003"]).label == "unknown"
    identity.enrol("my mug", explore("mug-003", 12))
    answer = identity.predict(taps["mug-003"])
    assert answer.label == "my mug"
    assert IdentityModel.load(identity.save(tmp_path / "mine.safetensors")).predict(taps["mug-003"]) == answer
    assert identity.predict(taps["mug-003"][:2]).label == "unknown"
    with pytest.raises(InputError, match="at least 5"):
        identity.enrol("few", taps["mug-003"][:4])
    with pytest.raises(InputError, match="needs a name"):
        identity.enrol("Unknown", taps["mug-003"])


def test_identity_works_by_sound_alone(taps, identity):
    gallery = identity.emptied()
    for name, each in taps.items():
        gallery.enrol(name, replace(each, places=each.places * np.nan))
    assert gallery.predict(explore("can-000", 12)).candidates[0][0] == "can-000"


def test_prediction_needs_no_torch():
    code = (
        "import sys, sonictap.perception.material as m, sonictap.perception.identity as i;"
        "m.MaterialModel.load(), i.IdentityModel.load(); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
