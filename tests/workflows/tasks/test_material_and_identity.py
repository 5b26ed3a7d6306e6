"""Both tasks through the command line, on a stored set of ringing tones that stands for a user's own rig."""

import numpy as np
import pytest
import soundfile

from sonictap.errors import InputError
from sonictap.perception.identity.scoring import split_objects
from sonictap.perception.material.scoring import held_out
from sonictap.perception.taps import Taps
from sonictap.recordings import DatasetWriter, EpisodeInfo, Signal, open_dataset
from sonictap.twin.profile import Profile
from sonictap.workflows.importing import import_recordings
from sonictap.workflows.tasks import _identity_comparison, _tap_sets, _twin_taps, identity, material

RATE = 48_000
DECAYS = {"ripe": 400, "unripe": 25}
OBJECTS = {f"melon-{n}": (list(DECAYS)[n % 2], 500 * 1.35**n) for n in range(8)}


def strike(name, random):
    ripeness, pitch = OBJECTS[name]
    time = (np.arange(21_769) - 4354).clip(min=0) / RATE
    ring = np.sin(2 * np.pi * pitch * random.uniform(0.99, 1.01) * time) * np.exp(-DECAYS[ripeness] * time)
    return (random.uniform(0.2, 0.5) * ring + random.normal(0, 2e-3, len(time))).astype(np.float32)


@pytest.fixture(scope="module")
def melons(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("melons") / "set", np.random.default_rng(0)
    with DatasetWriter(folder, {}) as writer:
        for number, (name, (ripeness, _)) in enumerate(OBJECTS.items()):
            for _ in range(3):
                steps = [
                    {
                        "audio": Signal(np.array([strike(name, random) for _ in range(4)]), RATE),
                        "contact": np.ones(4, np.int8),
                        "contact_points": random.normal(0, 1e-3, (4, 3))
                        + np.c_[[1, -1, 0, 0], [0, 0, 1, -1], [0, 0, 1, 1]] * (0.02 + 0.006 * number),
                    }
                    for _ in range(2)
                ]
                writer.write_episode(EpisodeInfo("import", name, labels={"Ripeness": ripeness}), steps)
    return folder


def recording(path, name, strikes):
    random = np.random.default_rng(1)
    soundfile.write(path, np.concatenate([strike(name, random) for _ in range(strikes)]), RATE)
    return path


def test_material_is_fine_tuned_on_a_users_classes(run_cli, melons, tmp_path):
    out, options = tmp_path / "ripe.safetensors", ("--data", melons, "--label", "ripeness", "--json")
    card = run_cli("train", "material", "--out", out, "--epochs", 2, *options).json
    assert card["classes"] == ["ripe", "unripe"] and not {"caveat", "warning"} & card.keys()
    first = out.read_bytes()
    run_cli("train", "material", "--out", out, "--epochs", 2, *options)
    assert out.read_bytes() == first
    files = [recording(tmp_path / f"{name}.wav", name, 2) for name in ("melon-2", "melon-3")]
    soundfile.write(tmp_path / "silence.wav", np.zeros(RATE), RATE)
    rows = run_cli("predict", "material", *files, tmp_path / "silence.wav", "--model", out, "--json").json
    assert [(row["label"], row["strikes"]) for row in rows] == [("ripe", 2), ("unripe", 2), ("unknown", 0)]
    assert len(run_cli("predict", "material", melons, "--each", "--model", out, "--json").json) == 8 * 3 * 8
    scores = run_cli("evaluate", "material", "--model", out, "--report", tmp_path / "page.html", *options).json
    assert scores["score"] > 0.95 and "data:image" in (tmp_path / "page.html").read_text()


def imported(folder, names):
    """A set of one file of strikes for each path in `names`, on the melon that it maps to."""
    for path, name in names.items():
        (folder / "files" / path).parent.mkdir(parents=True, exist_ok=True)
        recording(folder / "files" / path, name, 6)
    import_recordings(folder / "files", folder / "set", cut="strikes")
    return folder / "set"


def test_a_model_whose_confidence_is_flat_says_why(tmp_path):
    # Whichever of class a's objects is held out sounds more like class b's.
    data = imported(tmp_path, {"a/1/x.wav": "melon-0", "a/2/x.wav": "melon-7", "b/1/x.wav": "melon-0"})
    data = [data, imported(tmp_path / "more", {"b/1/y.wav": "melon-7"})]
    card = material.train(out=tmp_path / "m.safetensors", data=data, recording="hand", epochs=2)
    assert card["held_out"] in (["a/1"], ["a/2"]) and "near chance" in card["warning"]


def test_a_folder_for_each_object_is_enough_to_enrol(tmp_path):
    data = imported(tmp_path, {"green/x.wav": "melon-1", "yellow/x.wav": "melon-4"})
    assert identity.train(out=tmp_path / "m.safetensors", data=[data])["objects"] == ["green", "yellow"]
    with pytest.raises(InputError, match=r"one of: label$"):
        identity.train(out=tmp_path / "m.safetensors", data=[data], label="variety")


def test_the_papers_material_protocol(run_cli, melons, monkeypatch):
    from sonictap.workflows.tasks import _material_comparison as comparison

    monkeypatch.setattr(comparison, "SCHEDULE", comparison.replace(comparison.SCHEDULE, epochs=3))
    scores = run_cli("evaluate", "material", "--data", melons, "--label", "ripeness", "--splits", 1, "--json").json
    assert min(scores["score"], scores["paper_model_score"]) > 0.8 > scores["macro_f1"]["random"]


def test_identities_are_enrolled_with_no_retraining(run_cli, melons, tmp_path):
    out = tmp_path / "melons.safetensors"
    assert run_cli("train", "identity", "--data", melons, "--out", out, "--json").json["objects"] == list(OBJECTS)
    rows = run_cli("predict", "identity", melons, "--model", out, "--json").json
    assert [row["label"] for row in rows] == [episode.info.object for episode in open_dataset(melons)]
    lone = recording(tmp_path / "one.wav", "melon-1", 1)
    assert run_cli("predict", "identity", lone, "--model", out, "--json").json[0]["label"] == "unknown"
    extended = run_cli("train", "identity", "--data", melons, "--extend", "--out", out, "--json").json["objects"]
    assert {"mug-003", "melon-0"} < set(extended)


def test_identity_is_fine_tuned_and_compared(run_cli, melons, tmp_path, monkeypatch):
    monkeypatch.setattr(_identity_comparison, "EPOCHS", 1)
    monkeypatch.setattr(_identity_comparison, "SETS", 8)
    out = tmp_path / "melons.safetensors"
    card = run_cli("train", "identity", "--data", melons, "--fine-tune", "--epochs", 3, "--out", out, "--json").json
    assert card["trained_on"] == ["import"]
    scores = run_cli("evaluate", "identity", "--data", melons, "--model", out, "--baseline", "--json").json
    assert scores["split_by"] == "placement"
    assert min(scores["score"], scores["nearest_neighbour_15"]) > 0.8 > scores["random"]
    assert scores["paper_model_score"] == scores["paper_15"]


def test_splits_share_no_object_and_no_placement(melons):
    stored = [
        (episode.info, _tap_sets.relabelled(Taps.from_observations(episode), episode.info.labels["Ripeness"]))
        for episode in open_dataset(melons)
    ]
    names = {id(taps): info.object for info, taps in stored}
    for seed in range(3):
        parts = held_out([taps for _, taps in stored], [info.object for info, _ in stored], seed, parts=2)
        assert sum(len({names[id(taps)] for taps in part}) for part in parts) == len(OBJECTS)
        split = split_objects({name: [t for info, t in stored if info.object == name] for name in OBJECTS}, seed)
        for name in OBJECTS:
            sides = (*split.training[name], split.validation[name], split.test[name])
            assert len({row.tobytes() for taps in sides for row in taps.features}) == 3 * 8


def test_twin_variants_are_new_materials_on_cached_shapes(run_cli, monkeypatch):
    monkeypatch.setattr(_twin_taps, "VARIANTS", 2)
    (first, second), (variant, _) = _twin_taps.TwinTaps().training(1)
    assert min(len(first), len(second)) >= 20 and "plastic" in first.materials
    assert not np.array_equal(first.features[:9], variant.features[:9])
    np.testing.assert_array_equal(_twin_taps.TwinTaps().training(1)[0][1].features, second.features)
    scores = run_cli("evaluate", "material", "--objects", 1, "--json").json
    assert scores["data"] == "twin" and scores["refined"]["examples"] > 50


def test_a_profile_reaches_the_taps_and_keeps_its_own_cache():
    usual, deaf = (
        _twin_taps.TwinTaps(profile=profile).explorations(["can-000"], [0])["can-000"][0]
        for profile in (None, Profile({"microphone_gain": 0, "servo_noise": 0, "hum": 0}))
    )
    assert usual.eventful.mean() > 0.9 and deaf.eventful.mean() < 0.1


def test_workers_make_the_same_taps_as_one_process(monkeypatch):
    here = _twin_taps.TwinTaps(7).explorations(["can-000"], [0])["can-000"][0]
    monkeypatch.setattr(_twin_taps, "_FEWEST_FOR_WORKERS", 1)
    there = _twin_taps.TwinTaps(7, mels=True).explorations(["can-000"], [0])["can-000"][0]
    np.testing.assert_array_equal(here.features, there.features)
    assert here.mels.size == 0 and there.mels.shape == (len(here), 64, 64)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("train", "material", "--data", "SET"), "Ripeness"),
        (("evaluate", "material", "--data", "SET", "--label", "ripeness"), "one of the materials"),
        (("evaluate", "material", "--objects", 9000), "from 1 to"),
        (("train", "identity", "--data", "SET", "--label", "variety"), "no 'variety'"),
        (("train", "identity", "--extend"), "needs --data"),
        (("predict", "material", "missing.wav"), "missing.wav"),
    ],
)
def test_mistakes_are_named(run_cli, melons, arguments, cause):
    result = run_cli(*(melons if argument == "SET" else argument for argument in arguments))
    assert result.status == 2 and cause in result.err
