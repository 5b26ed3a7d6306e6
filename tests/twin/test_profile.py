from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from sonictap import InputError
from sonictap.envs.recorder import RecordEpisodes
from sonictap.policies import LearnedPolicy
from sonictap.twin.profile import Profile, load_profile
from sonictap.workflows.collect import collect

FIRST = Path(__file__).with_name("profile-version-1.yaml")
SILENT = {"audio": False, "object": "cube-000"}


def edited(tmp_path, old, new, encoding="utf-8"):
    text = FIRST.read_text()
    assert old in text
    (tmp_path / "edited.yaml").write_text(text.replace(old, new), encoding=encoding)
    return tmp_path / "edited.yaml"


def drawn(seed, options=None, **arguments):
    with gym.make("SonicTap-v0", **SILENT, **arguments) as env:
        return env.reset(seed=seed, options=options)[1]["truth"]["conditions"]


def test_the_first_version_opens_and_survives_saving(tmp_path):
    profile = load_profile(FIRST)
    assert profile.conditions["tip_losses"][2].tolist() == [0.12, 0.06, 0.07, 0.05]
    assert profile.conditions["noise_floor"].tolist() == [1e-4, 9e-5, 1.1e-4, 1.8e-4]
    assert profile.digest == "f0fabe40e5ce"
    profile.notes = "a: b # c\nd"
    profile.save(tmp_path / "again.yaml")
    again = load_profile(tmp_path / "again.yaml")
    assert again == profile == load_profile(profile.record())
    assert again.notes == profile.notes


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("\n", "\r\n", "utf-16"),
        ("mains_hz: 50", "Mains Hz: '50'", "utf-8-sig"),
        ("servo_tone_hz: 400", "servo-tone-hz: 0400", "utf-8"),
        ("version: 1", "Version: 1.0", "utf-8"),
        ("east lab", "west lab", "utf-8"),
    ],
)
def test_a_file_as_people_type_it_means_the_same(tmp_path, old, new, encoding):
    assert load_profile(edited(tmp_path, old, new, encoding)) == load_profile(FIRST)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", "upgrade"),
        ("version: 1", "", "version: 1"),
        ("hum: 0.0002", "hum: 0,0002", "hum .*decimal points"),
        ("[0.03, 0.02, 0.025, 0.019]", "[0,03, 0,02, 0,025, 0,019]", "microphone_gain .*decimal points"),
        ("[0.03, 0.02, 0.025, 0.019]", "[0.03, 0.02, 0.025]", r"shape \(4,\)"),
        ("hum: 0.0002", "hum:", "hum needs a number"),
        ("hum: 0.0002", "hum: .nan", "hum must lie between"),
        ("hum: 0.0002", "humm: 0.0002", "unknown condition 'humm'"),
        ("hum: 0.0002", "hum: 0.0002\n  HUM: 0", "twice"),
        ("  mount_loss: 0.3", "mount_loss: 0.3", "indent it"),
        ("  mount_loss: 0.3", "", "mount_loss, which has no centre"),
        ("  hum", "\thum", "tab"),
        ("mains_hz: 50", "mains_hz: 50 Hz", "mains_hz must be one number"),
        ("spread: 0.2", "spread: 20", "spread must lie between 0 and 1"),
        ("spread: 0.2", "servos: {}\nfingers: []", "rig file"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"edited.yaml.*{message}"):
        load_profile(edited(tmp_path, old, new))


def test_draws_keep_near_the_centres_and_leave_the_rest_as_it_was():
    profile = Profile({"microphone_gain": 0.1, "mount_loss": 0.2}, 0.1, {"mount_loss": 1})
    draws = [profile.draw(seed) for seed in range(200)]
    gains, losses = (np.array([draw[name] for draw in draws]) for name in ("microphone_gain", "mount_loss"))
    assert (gains.min(), gains.max()) == pytest.approx((0.1 / 1.5**0.1, 0.1 * 1.5**0.1), rel=0.002)
    assert (losses.min(), losses.max()) == pytest.approx((0.1, 0.4), rel=0.05)
    usual, ours = drawn(3), drawn(3, profile=profile)
    assert {name for name in usual if not np.array_equal(usual[name], ours[name])} == set(profile.conditions)


def test_pinned_values_win_and_without_randomising_the_centres_hold():
    conditions = drawn(0, {"conditions": {"hum": 0}}, profile=FIRST, conditions={"mains_hz": 60}, randomize=False)
    assert (conditions["hum"][0], conditions["mains_hz"], conditions["highpass_hz"][0]) == (0, 60, 1300)
    with pytest.raises(InputError, match="profile can be set only in the twin"):
        gym.make("SonicTap-v0", backend="hardware", profile=FIRST)


def test_a_data_set_records_its_profile_and_takes_no_other(tmp_path):
    def run(profile):
        return collect(tmp_path / "set", "cube-000", profile=profile, audio=False, max_steps=1, workers=0)

    dataset = run(edited(tmp_path, "east lab", "west lab")).dataset
    assert load_profile(dataset.settings["profile_values"]) == load_profile(FIRST)
    assert dataset[0].info.metadata["profile"] == load_profile(FIRST).digest
    assert dataset[0].arrays()["truth.conditions.mains_hz"] == 50
    assert run(FIRST).added == 0
    for other in (None, edited(tmp_path, "hum: 0.0002", "hum: 0.0003")):
        with pytest.raises(InputError, match=r"other settings .profile was"):
            run(other)
    RecordEpisodes(gym.make("SonicTap-v0", profile=FIRST, **SILENT), tmp_path / "own").close()
    with pytest.raises(InputError, match=r"other settings .profile was"):
        RecordEpisodes(gym.make("SonicTap-v0", **SILENT), tmp_path / "own")


def test_a_resumed_collection_notices_a_changed_policy_file(tmp_path, monkeypatch):
    def run(folder, policy):
        return collect(tmp_path / folder, "cube-000", policy=policy, audio=False, max_steps=1, workers=0)

    monkeypatch.syspath_prepend(tmp_path)
    script, weights, policy = tmp_path / "own_taps.py", tmp_path / "own.safetensors", LearnedPolicy.load()
    script.write_text("from sonictap.policies import HeuristicPolicy as Own\n")
    policy.save(weights)
    runs = [("learned", str(weights)), ("scripted", "own_taps:Own")]
    assert [run(*each).added for each in runs * 2] == [1, 1, 0, 0]
    script.write_text("from sonictap.policies import RandomPolicy as Own\n")
    LearnedPolicy({name: 2 * values for name, values in policy.arrays.items()}).save(weights)
    for each in runs:
        with pytest.raises(InputError, match="policy_content was"):
            run(*each)
