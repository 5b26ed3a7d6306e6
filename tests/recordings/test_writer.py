import subprocess
import sys

import numpy as np
import pytest

from sonictap.errors import InputError
from sonictap.recordings import DatasetWriter, EpisodeInfo, Signal, open_dataset

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")

START = """
import os, resource, sys
import numpy as np
from sonictap.recordings import *
noise = np.random.default_rng(0).normal(size=(1, 5000))
writer = DatasetWriter(sys.argv[1])
writer.write_episode(EpisodeInfo("twin"), [{"x": 1}], key="done")
"""


def run(code, folder):
    return subprocess.run([sys.executable, "-c", START + code, folder], capture_output=True, text=True)


def test_kill_keeps_finished_episodes_and_durable_steps(tmp_path):
    code = """
writer.episode(EpisodeInfo("twin"), key="plain").add_step({"x": 2})
episode = writer.episode(EpisodeInfo("hardware", "mug"), key="rig", arrays={"a": [7]}, durable=True)
for x in range(3):
    episode.add_step({"x": x, "audio": Signal(noise, 10)})
os.kill(os.getpid(), 9)
"""
    assert run(code, tmp_path).returncode == -9
    dataset = open_dataset(tmp_path)
    done, rig = dataset
    assert (done.key, done.info.complete, rig.info.object, rig.info.complete) == ("done", True, "mug", False)
    assert rig.column("x").tolist() == [0, 1, 2]
    assert rig.arrays()["a"].tolist() == [7]
    np.testing.assert_array_equal(rig[2]["audio"].samples, np.random.default_rng(0).normal(size=(1, 5000)))
    assert dataset.verify() == []
    with DatasetWriter(tmp_path) as writer:
        assert ["done" in writer, "plain" in writer, "rig" in writer] == [True, False, False]
    assert open_dataset(tmp_path).digest == dataset.digest


def test_a_full_disk_loses_only_the_step_in_progress(tmp_path):
    code = """
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
with writer.episode(EpisodeInfo("hardware"), key="rig", durable=True) as episode:
    for x in range(9):
        episode.add_step({"x": x, "audio": Signal(noise, 10)})
        print(x)
"""
    result = run(code, tmp_path)
    assert "OSError" in result.stderr
    dataset = open_dataset(tmp_path)
    assert dataset[1].column("x").tolist() == [int(x) for x in result.stdout.split()] == [0, 1]
    assert dataset.verify() == []


@pytest.mark.parametrize(("durable", "kept"), [(False, []), (True, [1])])
def test_ctrl_c_keeps_only_a_durable_episode(tmp_path, durable, kept):
    with (
        pytest.raises(KeyboardInterrupt),
        DatasetWriter(tmp_path) as writer,
        writer.episode(EpisodeInfo("hardware"), durable=durable) as episode,
    ):
        episode.add_step({"audio": Signal(np.zeros(5), 10)})
        raise KeyboardInterrupt
    assert [len(episode) for episode in open_dataset(tmp_path)] == kept


def test_an_interrupted_write_can_never_be_finished_into_a_damaged_episode(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with DatasetWriter(tmp_path) as writer:
        episode = writer.episode(EpisodeInfo("hardware"), durable=True)
        episode.add_step({"audio": Signal(np.ones(5), 10)})
        add = episode._samples.add
        monkeypatch.setattr(episode._samples, "add", lambda signal: interrupt(add(signal)))
        with pytest.raises(KeyboardInterrupt):
            episode.add_step({"audio": Signal(np.ones(5), 10)})
        with pytest.raises(InputError, match="abandoned"):
            episode.finish()
    dataset = open_dataset(tmp_path)
    assert ([len(episode) for episode in dataset], dataset.verify()) == ([1], [])


def test_reading_does_not_disturb_an_episode_in_progress(tmp_path):
    with DatasetWriter(tmp_path) as writer, writer.episode(EpisodeInfo("hardware"), durable=True) as episode:
        episode.add_step({"x": 1})
        assert len(open_dataset(tmp_path)) == 0
        episode.add_step({"x": 2})
    (episode,) = open_dataset(tmp_path)
    assert (len(episode), episode.info.complete) == (2, True)


def test_other_settings_other_runs_and_other_folders_are_refused(tmp_path):
    with (
        DatasetWriter(tmp_path / "set", {"seed": 1, "names": ("a",)}),
        pytest.raises(InputError, match="in use"),
    ):
        DatasetWriter(tmp_path / "set", {"seed": 1, "names": ("a",)})
    with pytest.raises(InputError, match="seed was 1, now 2"):
        DatasetWriter(tmp_path / "set", {"seed": 2, "names": ["a"]})
    with pytest.raises(InputError, match="not a data set"):
        DatasetWriter(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["set"]


@pytest.mark.parametrize("key", ["../out", "", ".hidden", "taken"])
def test_a_key_can_neither_escape_nor_overwrite(tmp_path, key):
    with DatasetWriter(tmp_path) as writer:
        writer.write_episode(EpisodeInfo("import"), [], key="taken")
        with pytest.raises(InputError, match=r"key|already"):
            writer.episode(EpisodeInfo("import"), key=key)


def test_numbering_continues_when_a_set_is_reopened(tmp_path):
    for x in range(2):
        with DatasetWriter(tmp_path) as writer:
            writer.write_episode(EpisodeInfo("import"), [{"x": x}])
    assert [episode[0]["x"] for episode in open_dataset(tmp_path)] == [0, 1]
