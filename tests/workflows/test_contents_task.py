import gymnasium as gym
import numpy as np
import pytest
import soundfile

from sonictap import Grasp, Shake
from sonictap.perception.contents import ContentsRecognizer, TrialTable, stored_trials
from sonictap.perception.model_files import shipped_model
from sonictap.policies.protocols import PourProtocol
from sonictap.twin.profile import Profile
from sonictap.workflows.collect import collect
from sonictap.workflows.importing import import_recordings
from sonictap.workflows.tasks import _contents_twin as twin
from sonictap.workflows.tasks._contents_pictures import study_pictures, write_contents_page
from sonictap.workflows.tasks._contents_study import run_study, split_episodes


def shaken(contents, *motions):
    with gym.make("SonicTap-v0") as env:
        env.reset(seed=5, options={"contents": contents, "mounted": False})
        env.step(Grasp())
        return [env.step(Shake(motion))[-1]["recording"] for motion in motions]


def test_the_shipped_model_names_live_recordings_and_files(run_cli, tmp_path):
    model, dice = ContentsRecognizer.load(), shaken("dice:3", "wrist", "horizontal")
    assert model.guess(dice).label == "dice"
    assert model.guess(dice).amount == pytest.approx(3, abs=1.5)
    assert model.guess(shaken("water:200ml", "horizontal")).label == "water"
    assert shipped_model("contents").stat().st_size < 2e6
    files = {"dice.wav": dice[0].audio.T, "silence.wav": np.zeros(44_100), "short.wav": dice[0].audio[0, :2000]}
    for name, samples in files.items():
        soundfile.write(tmp_path / name, samples, 44_100)
    rows = run_cli("predict", "contents", tmp_path / "dice.wav", tmp_path / "silence.wav", "--json").json
    assert [(row["label"], row["unit"]) for row in rows] == [("dice", "dice"), ("unknown", None)]
    refused = run_cli("predict", "contents", tmp_path / "short.wav")
    assert refused.status == 2 and "short.wav" in refused.err


def test_stored_shakes_and_pours_are_found_and_refused_turns_are_not(tmp_path):
    shakes = collect(tmp_path / "shakes", policy="shake", contents=["water:100ml"], workers=0).dataset
    pours = collect(tmp_path / "pours", policy=PourProtocol("5ml", 2, 0.5), workers=0).dataset
    found = [(trial.label, trial.motion) for trial in stored_trials(shakes + pours)]
    assert found == [("water:100ml", "horizontal"), ("pour 1", "pour"), ("pour 2", "pour")]


def test_imported_recordings_train_and_are_compared(run_cli, tmp_path):
    random, times = np.random.default_rng(0), np.arange(4800) / 16_000
    for pitch in (500, 3000):
        (tmp_path / "in" / f"{pitch}hz").mkdir(parents=True)
        for number in range(6):
            sound = random.normal(0, 0.01, len(times)) + 0.3 * np.sin(2 * np.pi * pitch * times) * (times > 0.2)
            soundfile.write(tmp_path / "in" / f"{pitch}hz" / f"{number}.wav", sound, 16_000)
    data, model = tmp_path / "set", tmp_path / "m.safetensors"
    import_recordings(tmp_path / "in", data)
    assert run_cli("train", "contents", "--data", data, "--out", model, "--json").json["classes"] == ["3000hz", "500hz"]
    assert run_cli("evaluate", "contents", "--data", data, "--model", model, "--json").json["score"] == 1
    assert "model knows" in run_cli("evaluate", "contents", "--data", data).err
    compared = run_cli("evaluate", "contents", "--data", data, "--baseline", "--json").json
    assert (compared["examples"], compared["score"], compared["paper_model_score"]) == (4, 1, 1)
    page = tmp_path / "status.html"
    status = run_cli("evaluate", "contents", "--data", data, "--experiment", "status", "--report", page, "--json").json
    assert [row["state"] for row in status["descriptors"]] == ["3000hz", "500hz"]
    assert "t-SNE" in page.read_text()


def test_the_study_relearns_strangers_and_splits_by_episode(tmp_path):
    random, numbers = np.random.default_rng(0), np.repeat(np.arange(4), 18)
    rows = random.normal(size=(4, 16))[numbers] * 4 + random.normal(size=(72, 16))
    blank = np.full(72, "")
    table = TrialTable(
        np.array(list("abcd"))[numbers], (np.arange(72) // 2).astype(str), blank, blank, {"ours": rows, "paper": rows}
    )
    taught, asked = split_episodes(table, 0)
    assert (len(taught), len(asked)) == (48, 24) and not set(taught.episode) & set(asked.episode)
    result = run_study(table, 0)
    assert result["score"] == result["paper_model_score"] == 1
    assert min(row["auc"] for row in result["open_set"]) > 0.9
    lowest, *_, highest = result["thresholds"]
    assert lowest["relearnt_accuracy"] == highest["known_accuracy"] == 1 > lowest["known_accuracy"]
    assert "Unknown classes" in write_contents_page(tmp_path / "p.html", "", result, study_pictures(result)).read_text()


def test_twin_tables_are_cached_and_test_vessels_are_new(monkeypatch, tmp_path):
    assert not {each.name for each in twin.vessels("train", 3)} & {each.name for each in twin.vessels("test", 3)}
    monkeypatch.setattr(twin, "task_cache", lambda name: tmp_path)
    plan, measures = twin.status_plans(2)["shaking"][:1], {"peak": lambda sound: sound.samples.max(axis=1)}
    first = twin.Shaker().table(plan, "a", measures)
    louder = twin.Shaker(profile=Profile({"microphone_gain": 0.25, "noise_floor": 1e-2})).table(plan, "a", measures)
    assert louder.features["peak"].min() > first.features["peak"].max()
    monkeypatch.setattr(twin.Shaker, "trials", None)
    assert first.label.tolist() == ["water:100ml"] * 2
    assert np.array_equal(twin.Shaker().table(plan, "a", measures).features["peak"], first.features["peak"])
