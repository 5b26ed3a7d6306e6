import json
import os
import shutil
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import soundfile
import soxr

from sonictap.hardware_plugin.emulated.sound_cards import EmulatedSoundCards
from sonictap.perception.clips import gesture_clips
from sonictap.perception.touch import classifier
from sonictap.recordings import Signal, open_dataset
from sonictap.workflows.collect import collect
from sonictap.workflows.importing import import_recordings
from sonictap.workflows.tasks import touch
from sonictap.workflows.tasks._touch_comparison import compare_classifiers, split_people

RATE = 44_100


def gesture(name, seed):
    random, time = np.random.default_rng(seed), np.arange(RATE // 4) / RATE
    sound = {
        "knock": np.sin(2 * np.pi * random.uniform(350, 450) * time) * np.exp(-time / 0.02),
        "rub": 0.2 * random.normal(size=len(time)) * np.hanning(len(time)),
        "ping": np.sin(2 * np.pi * random.uniform(2800, 3200) * time) * np.exp(-time / 0.04),
        "rest": 0 * time,
    }[name]
    return 0.5 * np.pad(sound, RATE // 8) + random.normal(0, 3e-4, len(sound) + RATE // 8 * 2)


def imported(folder, names, count=3):
    for name in names:
        (folder / "files" / name).mkdir(parents=True)
        for seed in range(count):
            soundfile.write(folder / "files" / name / f"{seed}.wav", gesture(name, seed), RATE)
    import_recordings(folder / "files", folder / "data")
    return folder / "data"


@pytest.fixture(scope="module", autouse=True)
def few_variations():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(classifier, "_MOST_VARIATIONS", 4)
        yield


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("touch")
    return touch.train(out=folder / "own.safetensors", data=[imported(folder, ["knock", "rub", "rest"])])["model"]


def test_files_at_any_rate_and_level_are_named(model, tmp_path, run_cli):
    soundfile.write(tmp_path / "a.wav", 0.05 * soxr.resample(gesture("knock", 9), RATE, 16_000), 16_000, "FLOAT")
    soundfile.write(tmp_path / "b.flac", np.c_[gesture("rest", 8), gesture("rub", 9)], RATE)
    soundfile.write(tmp_path / "c.wav", np.zeros(RATE), RATE)
    files = [tmp_path / name for name in ("a.wav", "b.flac", "c.wav")]
    rows = run_cli("predict", "touch", *files, "--model", model, "--json").json
    assert [(row["label"], row["confidence"] > 0.6) for row in rows] == [
        ("knock", True),
        ("rub", True),
        ("rest", False),
    ]
    assert touch.predict(files[0], model=model, classes=["RUB"])[0]["label"] == "rub"


def test_clipping_and_another_background_do_not_change_the_name(model):
    learnt, hum = classifier.TouchClassifier.load(model), 0.003 * np.sin(np.arange(22_049) / 50)
    heard = (Signal(np.clip(gesture(name, 9) + hum, -0.15, 0.15), RATE) for name in ("knock", "rub"))
    assert learnt.predict(heard).tolist() == ["knock", "rub"]


def test_a_long_file_gives_a_row_for_each_touch(model, tmp_path):
    soundfile.write(tmp_path / "long.wav", np.hstack([gesture(name, 7) for name in ("rub", "rest", "knock")]), RATE)
    rows = touch.predict([tmp_path / "long.wav"], model=model, each=True)
    assert [(row["label"], round(row["start"], 1)) for row in rows] == [("rub", 0.1), ("knock", 1.1)]


def test_a_gesture_is_added_without_the_old_recordings(model, tmp_path, run_cli):
    more = tmp_path / "more.safetensors"
    trained = run_cli(
        "train", "touch", "--data", imported(tmp_path, ["ping"]), "--model", model, "--out", more, "--json"
    )
    assert trained.json["classes"] == ["knock", "ping", "rub"]
    data = imported(tmp_path / "test", ["knock", "ping", "rub", "rest"], 5)
    scores = touch.evaluate(data=[data], model=more, report=tmp_path / "report.html")
    assert scores["score"] == 1 and "Confusion" in (tmp_path / "report.html").read_text()


@pytest.mark.filterwarnings("ignore:n_quantiles")  # the folds here are tiny
def test_the_papers_classifiers_are_compared(tmp_path):
    taught, asked = split_people(gesture_clips(open_dataset(imported(tmp_path, ["knock", "rub"], 15)).episodes), 0)
    assert not {clip.group for clip in taught} & {clip.group for clip in asked}
    scores = compare_classifiers(taught, asked, folds=2)[1]
    assert len(scores) == 6 and all(each["new_people"] > 0.8 for each in scores.values())


def test_the_shipped_model_knows_new_twin_people(tmp_path):
    clips = gesture_clips(collect(tmp_path, policy="touch", repeats=2, workers=0).dataset)
    predicted = classifier.TouchClassifier.load().predict(clip.read() for clip in clips)
    assert np.sum(predicted == [clip.label for clip in clips]) >= 7


def test_mistakes_get_one_line(tmp_path, run_cli):
    (tmp_path / "notes.wav").write_text("not sound")
    for arguments, message in (
        (["predict", "touch"], "files or --live"),
        (["predict", "touch", tmp_path / "notes.wav"], "not readable as audio"),
        (["predict", "touch", tmp_path / "notes.wav", "--classes", "hug"], "unknown class 'hug'"),
        (["train", "touch", "--out", tmp_path / "notes.wav"], "choose another name"),
        (["train", "touch", "--out", tmp_path / "m", "--data", imported(tmp_path, ["rub"])], "two gestures"),
    ):
        result = run_cli(*arguments)
        assert result.status == 2 and message in result.err


@pytest.mark.realtime
@pytest.mark.skipif(not shutil.which("pulseaudio"), reason="virtual sound cards need PulseAudio")
def test_it_listens_live(model, tmp_path_factory):
    cards, stop = EmulatedSoundCards(tmp_path_factory.mktemp("pa")), threading.Event()
    loop = np.hstack([gesture(name, 5) for name in ("knock", "rest")]).astype(np.float32)

    def play():
        start, played = time.monotonic(), 0
        while not stop.wait(0.01):
            due = round((time.monotonic() - start) * RATE)
            cards.play(np.tile(loop.take(range(played, due), mode="wrap"), (4, 1)))
            played = due

    player = threading.Thread(target=play)
    player.start()
    try:
        command = f"-m sonictap.cli.main predict touch --live --device emulated2 --seconds 3 --json --model {model}"
        environment = os.environ | {"ALSA_CONFIG_PATH": str(cards.alsa_config)}
        output = subprocess.run([sys.executable, *command.split()], env=environment, capture_output=True, timeout=200)
    finally:
        stop.set()
        player.join()
        cards.close()
    assert output.returncode == 0, output.stderr
    assert [row["label"] for row in json.loads(output.stdout)].count("knock") >= 2


def test_a_set_in_which_nothing_was_heard_is_refused_with_the_cause(tmp_path, run_cli):
    (tmp_path / "files" / "tap").mkdir(parents=True)
    soundfile.write(tmp_path / "files" / "tap" / "0.wav", gesture("rest", 0), RATE)
    import_recordings(tmp_path / "files", tmp_path / "data")
    assert "no touch was heard" in run_cli("evaluate", "touch", "--data", tmp_path / "data").err
