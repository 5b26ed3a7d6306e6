import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import butter, sosfilt
from torch import nn

from sonictap.perception.texture import TextureClassifier, comparison
from sonictap.perception.training import seeded
from sonictap.recordings import Signal
from sonictap.recordings.importers.audio import read_audio
from sonictap.workflows.importing import import_recordings
from sonictap.workflows.tasks import texture

RATE = 44_100
BANDS = {"felt": (200, 600), "oak": (700, 1500), "tile": (1800, 3000), "mesh": (3500, 6000)}


def stroke(name, seed, axes=1):
    noise = np.random.default_rng([seed, BANDS[name][0]]).normal(size=(axes, RATE // 3))
    return 0.3 * sosfilt(butter(2, BANDS[name], "bandpass", fs=RATE, output="sos"), noise).T + 0.003 * noise.T[::-1]


def imported(folder, names, seeds):
    for name in names:
        (folder / "files" / name).mkdir(parents=True)
        for seed in seeds:
            soundfile.write(folder / "files" / name / f"{seed}.wav", stroke(name, seed), RATE)
    import_recordings(folder / "files", folder / "data")
    return folder / "data"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("texture"), ["felt", "oak", "tile"], range(6))


@pytest.fixture(scope="module")
def model(data):
    return texture.train(out=data.parent / "own.safetensors", data=[data], keep=1)["model"]


def test_known_and_unknown_surfaces_at_any_rate_and_level(model, tmp_path, run_cli):
    cases = [("oak", 48_000), ("oak", 22_050), ("felt", 16_000), ("tile", 8_000), ("mesh", RATE)]
    files = [tmp_path / f"{number}.wav" for number in range(len(cases) + 1)]
    for file, (name, rate) in zip(files, cases, strict=False):
        soundfile.write(file, 0.01 * soxr.resample(stroke(name, 50), RATE, rate), rate, "FLOAT")
    soundfile.write(files[-1], np.zeros(RATE), RATE)
    rows = run_cli("predict", "texture", *files, "--model", model, "--json").json
    assert [row["nearest"] for row in rows[:4]] == [name for name, _ in cases[:4]]
    assert max(row["novelty"] for row in rows[:4]) < rows[4]["novelty"] / 2
    assert [(row["label"], row["confidence"]) for row in rows[4:]] == [("unknown", 0)] * 2
    assert texture.predict(files[4], model=model, classes=["felt"])[0]["label"] == "felt"


def test_fingers_that_touch_nothing_do_not_change_the_answer(model):
    idle, learnt = 0.02 * np.random.default_rng(0).normal(size=(2, RATE // 3)), TextureClassifier.load(model)
    touching = stroke("oak", 50, axes=2).T
    answer = learnt.name(Signal(np.vstack([idle, touching]), RATE))
    assert answer == learnt.name(Signal(touching, RATE)) and answer["nearest"] == "oak"


def test_a_three_axis_trace_is_read(model, tmp_path, run_cli):
    np.savetxt(tmp_path / "trace.csv", stroke("tile", 50, axes=3), delimiter=";", header="x;y;z", comments="")
    arguments = "predict", "texture", tmp_path / "trace.csv", "--model", model, "--json"
    assert run_cli(*arguments, "--rate", RATE).json[0]["nearest"] == "tile"
    assert "--rate" in run_cli(*arguments).err
    assert "needs 7938 Hz or more" in run_cli(*arguments, "--rate", 1000).err


def test_the_papers_experiments_run_on_a_users_data(data, tmp_path, monkeypatch):
    monkeypatch.setenv("SONICTAP_CACHE", str(tmp_path / "cache"))
    with seeded(0):
        stand_in = nn.Sequential(nn.AdaptiveAvgPool2d((1, 64)), nn.Flatten(), nn.Linear(192, 512))
    monkeypatch.setattr(comparison, "resnet18", lambda: stand_in)
    monkeypatch.setattr(comparison, "_STEPS", 12)
    monkeypatch.setattr(comparison, "LIKELIHOODS", (1.0,))
    test = imported(tmp_path, BANDS, range(20, 22))
    result = texture.evaluate(data=[test], train_data=[data], baseline=True, known=2, draws=1, sweep="lambda")
    assert (result["score"], result["auc"], result["methods"]["ours"]["auc"]) == (1, 1, 1)
    assert result["paper_model_score"] > 0.6
    assert result["methods"]["openmax"]["openness"] == pytest.approx(1 - 0.5**0.5)
    assert list(result["sweep"]) == ["1"]
    monkeypatch.delattr(comparison, "resnet18")  # what it gave is kept
    again = texture.evaluate(data=[test], train_data=[data], baseline=True)
    assert again["paper_model_score"] == result["paper_model_score"]


def test_the_shipped_model_scores_twin_slides(run_cli):
    result = run_cli("evaluate", "texture", "--objects", 1, "--json").json
    assert result["data"] == "twin" and result["examples"] >= 2
    assert len(TextureClassifier.load().classes_) == 9


def test_a_profile_shapes_the_twins_slides(data, tmp_path, run_cli):
    (deaf := tmp_path / "deaf.yaml").write_text("version: 1\nconditions: {noise_floor: 0.1}")
    assert texture.evaluate(objects=1, profile=deaf)["score"] < texture.evaluate(objects=1)["score"]
    refused = run_cli("train", "texture", "--data", data, "--profile", deaf, "--out", tmp_path / "model")
    assert refused.status == 2 and "leave one out" in refused.err


def test_real_strokes_of_the_training_trials(shared_data):
    files = sorted((shared_data / "recordings" / "lmt108-sound-movement").glob("G[1-4]*train[1-5].flac"))
    taught = [file for file in files if not file.name.startswith("G4") and not file.stem.endswith("5")]
    asked = [file for file in files if file.stem.endswith("5")]

    def read(chosen):
        return (Signal(read_audio(file).samples, RATE) for file in chosen)

    groups, surfaces = [file.name[:2] for file in taught], [file.name.partition("_")[0] for file in taught]
    predicted = TextureClassifier().fit(read(taught), groups, surfaces).predict(read(asked))
    assert np.mean(predicted == [file.name[:2].replace("G4", "unknown") for file in asked]) > 0.8
