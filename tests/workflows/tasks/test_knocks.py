"""The material task on ordinary recordings. The sounds are sums of decaying sines, which owe nothing to the twin."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr

from sonictap.perception.knock.model import KnockModel
from sonictap.perception.knock.trials import Trials
from sonictap.perception.model_files import shipped_model

RATE = 48_000
# The lowest frequency in Hz, and the loss factor.
OBJECTS = {"steel": (260, 2e-4), "oak": (750, 0.025), "ripe": (420, 0.03), "unripe": (540, 0.03)}


def knocks(name, count=1, seed=0):
    random, (lowest, loss) = np.random.default_rng(seed), OBJECTS[name]
    order = np.arange(2, 12)[:, None]
    hertz = lowest * order * (order**2 - 1) / np.sqrt(order**2 + 1) / 2.683  # a ring's modes
    hertz, time = hertz[hertz[:, 0] < 15e3], np.arange(RATE * (count + 1)) / RATE
    sound = random.normal(0, 1e-4, len(time))
    for start in 0.3 + np.arange(count):
        since = (time - start).clip(min=0)
        modes = np.sin(2 * np.pi * hertz * since) * np.exp(-np.pi * loss * hertz * since)
        sound += 0.1 * np.sum(random.uniform(0.3, 1, hertz.shape) * modes / (1 + hertz / 3e3), axis=0)
    return sound


def write(path, samples, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate)
    return path


def folder_of(path, names, seeds):
    for name in names:
        for seed in seeds:
            write(path / name / f"{seed}.wav", knocks(name, seed=seed))
    return path


def test_the_shipped_model_finds_and_names_knocks(run_cli, tmp_path):
    files = [write(tmp_path / f"{name}.wav", knocks(name, 3)) for name in ("steel", "oak")]
    rows = run_cli("predict", "material", *files, "--json").json
    assert [(row["strikes"], row["recording"]) for row in rows] == [(3, "ordinary")] * 2
    # Oak's loss factor is also that of many plastics.
    assert rows[0]["label"] == "metal" and rows[1]["label"] in ("wood", "plastic")
    each = run_cli("predict", "material", files[0], "--each", "--classes", "Wood,glass", "--json").json
    assert all(row["label"] in ("wood", "glass") and row["confidence"] < 0.6 for row in each)  # it is neither
    assert [row["time"] for row in each] == pytest.approx([0.3, 1.3, 2.3], abs=0.015)
    assert shipped_model("knock").stat().st_size < 2.5e6


def test_level_polarity_rate_and_channels_do_not_matter():
    model, sound = KnockModel.load(), knocks("oak")
    plain = model.predict(sound, RATE)
    for samples, rate in [
        (0.2 - 0.01 * sound, RATE),
        (soxr.resample(sound, RATE, 96e3), 96e3),
        ([0 * sound, sound], RATE),
    ]:
        assert model.predict(samples, rate).probabilities == pytest.approx(plain.probabilities, abs=0.05)


def test_what_is_no_knock_gets_no_label():
    model, time = KnockModel.load(), np.arange(RATE) / RATE
    noise = np.random.default_rng(0).normal(0, 0.1, RATE)
    vowel = (np.cumsum(180 + 40 * time) / RATE % 1 - 0.5) * (abs(time - 0.5) < 0.2) + noise / 100
    for samples in (0 * time, noise, np.sin(2 * np.pi * 50 * time), vowel, noise[:3]):
        assert model.predict(samples, RATE)[:2] == ("unknown", 0)


def test_the_hands_sound_goes_to_the_hands_model_unless_told_otherwise(run_cli, tmp_path):
    four = write(tmp_path / "four.wav", np.tile(knocks("oak")[:, None], 4))
    window = write(tmp_path / "window.wav", knocks("oak")[10_400:30_400], 44_100)
    for options, kind in [((), "hand"), (("--recording", "ordinary"), "ordinary")]:
        rows = run_cli("predict", "material", four, window, *options, "--json").json
        assert [row["recording"] for row in rows] == [kind, kind]
    refused = run_cli("predict", "material", four, "--recording", "hand", "--model", shipped_model("knock"))
    assert refused.status == 2 and "--recording ordinary" in refused.err


def test_predicting_needs_no_torch(tmp_path):
    script = (
        "import sys; from sonictap.workflows.tasks import material as m; m.predict(sys.argv[1:]); print(*sys.modules)"
    )
    file = write(tmp_path / "oak.wav", knocks("oak"))
    loaded = subprocess.run([sys.executable, "-c", script, file], capture_output=True, text=True, check=True)
    assert not {"torch", "pybullet"} & set(loaded.stdout.split())


@pytest.mark.parametrize("imported", [False, True])
def test_one_command_teaches_a_users_own_classes(run_cli, tmp_path, imported):
    data, out = folder_of(tmp_path / "melons", ["ripe", "unripe"], [0, 1]), tmp_path / "melons.safetensors"
    if imported:
        run_cli("import", data, "--out", tmp_path / "set", "--cut", "strikes")
        data = tmp_path / "set"
    else:
        write(data / "ripe" / "silent.wav", np.zeros(RATE))
    card = run_cli("train", "material", "--data", data, "--out", out, "--json").json
    assert card["knocks"] == {"ripe": 2, "unripe": 2} and card["accuracy_on_a_held_out_file"] == 1
    assert len(card.get("skipped", [])) == (not imported)
    fresh = folder_of(tmp_path / "fresh", ["ripe", "unripe"], [5, 6])
    assert run_cli("evaluate", "material", "--data", fresh, "--model", out, "--json").json["score"] == 1
    rows = run_cli("predict", "material", fresh, "--model", out, "--json").json
    assert [row["label"] for row in rows] == ["ripe", "ripe", "unripe", "unripe"]


def test_labels_may_name_kinds_of_material(run_cli, tmp_path):
    scores = run_cli("evaluate", "material", "--data", folder_of(tmp_path, ["steel", "oak"], [0]), "--json").json
    assert (scores["score"], scores["chosen_among"]) == (1, ["metal", "wood"])


@pytest.mark.parametrize(
    ("command", "names", "options", "cause"),
    [
        ("train", ["ripe"], [], "two or more"),
        ("train", [], [], "no labelled knocks"),
        ("train", ["ripe", "oak"], ["--from-scratch"], "--from-scratch"),
        ("evaluate", ["ripe", "oak"], [], "'ripe'"),
    ],
)
def test_mistakes_are_named(run_cli, tmp_path, monkeypatch, command, names, options, cause):
    monkeypatch.chdir(tmp_path)
    result = run_cli(command, "material", "--data", folder_of(tmp_path, names, [0]), *options)
    assert result.status == 2 and cause in result.err


def test_the_model_is_rebuilt_from_the_twin(run_cli, tmp_path, monkeypatch):
    from sonictap.twin.everyday.shapes import Shape, household
    from sonictap.workflows.tasks import _knock_twin

    few = [Shape.of(household(number)) for number in (3, 2)]
    monkeypatch.setattr(_knock_twin, "shapes", lambda *_: few)
    monkeypatch.setattr(_knock_twin, "task_cache", lambda _: tmp_path)
    out = tmp_path / "small.safetensors"
    card = run_cli(
        "train", "material", "--recording", "ordinary", "--objects", 8, "--epochs", 2, "--out", out, "--json"
    )
    assert card.json["trained_on"] == ["twin"]
    found = KnockModel.load(out).predict(knocks("oak"), RATE)
    assert len(found.probabilities) == 9 and sum(found.probabilities.values()) == pytest.approx(1, abs=1e-5)


def test_trials_never_test_on_the_tool_that_taught():
    labels, tools = np.indices((3, 2, 4)).reshape(3, -1)[:2]
    splits = list(Trials(labels, tools, 0 * tools).splits(2, draws=3))
    assert len(splits) == 6
    for _, taught, tested in splits:
        assert np.bincount(labels[taught]).tolist() == [2, 2, 2] and len(tested) == 12
        assert not set(tools[taught]) & set(tools[tested])
