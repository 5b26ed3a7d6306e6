import gc

import gymnasium as gym
import numpy as np
import pytest
from scipy.spatial import KDTree

from sonictap.envs.recorder import RecordEpisodes
from sonictap.envs.replay import ReplayBackend
from sonictap.errors import InputError
from sonictap.recordings import DatasetWriter, EpisodeInfo, Windows, open_dataset
from sonictap.rig.primitives import Done, Listen, Probe, Shake, Tap

STEPS = [Tap("left", 0.05), Probe(0.05), Shake(), Listen(0.2), Tap("back", 0.06), Done()]


def play(env, steps=STEPS):
    first, _ = env.reset(seed=3, options={"object": "mug-003"})
    return first, [env.step(step) for step in steps]


@pytest.fixture(scope="module", params=[False, True], ids=["windows", "whole"])
def recorded(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    with RecordEpisodes(gym.make("SonicTap-v0"), folder, labels={"day": 1}, whole=request.param) as env:
        first, results = play(env)
    (episode,) = open_dataset(folder)
    return episode, first, results, request.param


def test_every_observation_is_stored_exactly(recorded):
    episode, _, results, whole = recorded
    for step, (observation, reward, _, _, info) in zip(episode, results, strict=True):
        for name, value in observation.items():
            np.testing.assert_array_equal(step[name].samples if name == "audio" else step[name], value, strict=True)
        assert (step["reward"], step["primitive"]) == (reward, info["primitive"].name)
        if "recording" in step:
            np.testing.assert_array_equal(step["recording"].samples, info["recording"].audio)
            np.testing.assert_array_equal(step["recording.servo_angles"], info["recording"].servo_angles)
    assert ["recording" in step for step in episode] == [whole, whole, False, True, whole, False]
    assert [path.name for path in episode.folder.glob("samples-*")] == ["samples-int16.feather"]


def test_labels_and_the_cloud_agree_with_the_contacts(recorded):
    episode = recorded[0]
    assert episode.info.labels == {"category": "mug", "material": "ceramic", "day": 1}
    assert (episode.info.source, episode.info.object, episode.info.seed) == ("twin", "mug-003", 3)
    windows = Windows([episode], ["material", "truth.points"])
    assert len(windows) >= 4
    assert set(windows.values["material"]) == {"ceramic"}
    distances, _ = KDTree(episode.arrays()["cloud_points"]).query(windows.values["truth.points"])
    assert distances.max() < 0.006


def test_a_replay_gives_the_same_episode(recorded):
    episode, first, results, _ = recorded
    backend = ReplayBackend(episode)
    assert backend.primitives == STEPS
    with gym.make("SonicTap-v0", backend=backend) as env:
        for actions in (STEPS, episode.column("action")):
            again, replayed = play(env, actions)
            np.testing.assert_equal(again, first)
            for old, new in zip(results, replayed, strict=True):
                np.testing.assert_equal(new[0], old[0])
                assert new[1:4] == pytest.approx(old[1:4])
                assert new[4]["refusal"] == old[4]["refusal"]


def test_a_replay_refuses_what_was_not_recorded(recorded, tmp_path):
    with gym.make("SonicTap-v0", backend=ReplayBackend(recorded[0])) as env:
        with pytest.raises(InputError, match=r"step 2 .* was Probe"):
            play(env, [STEPS[0], Probe(0.06)])
        with pytest.raises(InputError, match="ends after 6 steps"):
            play(env, [*STEPS, Tap()])
    with DatasetWriter(tmp_path) as writer:
        writer.write_episode(EpisodeInfo("import"), [{"x": 1}])
    with pytest.raises(InputError, match="not recorded from the env"):
        ReplayBackend(open_dataset(tmp_path)[0])


def test_no_episode_is_lost_however_a_script_ends(tmp_path):
    def start():
        env = RecordEpisodes(gym.make("SonicTap-v0", audio=False), tmp_path)
        play(env, [Tap()])
        return env

    with start() as env:
        with pytest.raises(InputError):
            env.step(np.zeros(2))
        env.step(Tap())
        env.reset()
    with pytest.raises(KeyboardInterrupt), start():
        raise KeyboardInterrupt
    start()
    gc.collect()
    found = [(len(episode), episode.info.complete) for episode in open_dataset(tmp_path)]
    assert found == [(2, True), (1, False), (1, False)]
