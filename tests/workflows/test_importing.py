import csv
import json
import shutil

import numpy as np
import pytest
import soundfile

from sonictap.errors import InputError
from sonictap.recordings import DatasetWriter, Windows, open_dataset
from sonictap.rig.strikes import STRIKE_INDEX
from sonictap.workflows.importing import import_recordings
from sonictap.workflows.tap_export import export_taps


def knocks(path, times=(0.2,), rate=44_100, hertz=900, seconds=0.6):
    clock = np.arange(round(seconds * rate)) / rate
    samples = np.random.default_rng(0).normal(0, 0.001, len(clock))
    for since in (clock - time for time in times):
        samples += (since >= 0) * 0.5 * np.cos(2 * np.pi * hertz * since) * np.exp(-60 * np.abs(since))
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate)


def pitch(window):
    return np.abs(np.fft.rfft(window)).argmax() * 44_100 / len(window)


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "mes données [1]"
    knocks(folder / "Steel" / "é 1.wav", rate=48_000)
    knocks(folder / "wood" / "é 1.flac", rate=22_050)
    return folder


def test_audio_is_stored_exactly_and_bad_files_are_named(source, tmp_path, run_cli):
    soundfile.write(source / "wood" / "quiet.wav", np.zeros(100), 8000)
    (source / "wood" / "broken.wav").write_text("RIFF")
    result = run_cli("import", source, "--out", tmp_path / "set", "--json").json
    problems = [(problem["file"], problem["kind"], problem["imported"]) for problem in result["problems"]]
    assert problems == [("wood/broken.wav", "unreadable", False), ("wood/quiet.wav", "silent", False)]
    steel, wood = open_dataset(tmp_path / "set")
    assert (steel.info.labels, wood.signal(0).rate) == ({"label": "Steel", "material": "metal"}, 22_050)
    assert np.array_equal(steel.signal(0).samples[0], soundfile.read(source / "Steel" / "é 1.wav")[0])
    assert "silent, LEFT OUT: 1\n  wood/quiet.wav" in run_cli("import", source, "--out", tmp_path / "set").out


def test_a_long_recording_is_cut_into_windows_like_the_rigs(tmp_path):
    knocks(tmp_path / "long.wav", (0.02, 1.0, 1.5, 2.9), rate=96_000, seconds=3)
    import_recordings(tmp_path / "long.wav", tmp_path / "set", cut="strikes", material="oak")
    (episode,) = dataset = open_dataset(tmp_path / "set")
    assert episode.column("strike_time") == pytest.approx([0.02, 1.0, 1.5, 2.9], abs=0.002)
    for window in Windows(dataset, ["material"]):
        assert (window["audio"].shape, window["rate"], window["material"]) == ((20_000,), 44_100, "wood")
        assert np.abs(window["audio"]).argmax() == STRIKE_INDEX
        assert pitch(window["audio"]) == pytest.approx(900, abs=5)


def test_an_interrupted_import_resumes_to_the_same_digest(source, tmp_path, monkeypatch):
    import_recordings(source, tmp_path / "whole")
    commit = DatasetWriter.commit

    def commit_then_stop(*arguments):
        commit(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DatasetWriter, "commit", commit_then_stop)
        import_recordings(source, tmp_path / "set")
    assert import_recordings(source.rename(tmp_path / "moved"), tmp_path / "set").added == 1
    assert open_dataset(tmp_path / "set").digest == open_dataset(tmp_path / "whole").digest


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda source: knocks(source / "wood" / "é 1.flac"), {}, "has changed"),
        (lambda source: shutil.rmtree(source / "wood"), {}, "not in this source"),
        (lambda source: None, {"material": "glass"}, "labelled otherwise"),
        (lambda source: None, {"cut": "strike"}, "other settings"),
    ],
)
def test_a_set_is_never_mixed_or_left_stale(source, tmp_path, change, options, cause):
    import_recordings(source, tmp_path / "set")
    change(source)
    with pytest.raises(InputError, match=cause):
        import_recordings(source, tmp_path / "set", **options)


def test_nothing_is_made_when_nothing_can_be_imported(tmp_path, run_cli):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(100), 8000)
    result = run_cli("import", tmp_path, "--out", tmp_path / "set")
    assert (result.status, "quiet.wav: silent" in result.err) == (2, True)
    assert not (tmp_path / "set").exists()


def test_a_series_becomes_a_signal_only_with_a_rate(tmp_path):
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", np.arange(30.0).reshape(10, 3))
    (tmp_path / "files.csv").write_text("file,label,rate\na.npy,felt,200 Hz\nb.npy,cork,\n")
    report = import_recordings(tmp_path, tmp_path / "set", name="acceleration")
    timed, untimed = (episode[0]["acceleration"] for episode in open_dataset(tmp_path / "set"))
    assert (timed.rate, timed.samples.shape, untimed.shape) == (200, (3, 10), (3, 10))
    assert [(problem["file"], problem["kind"]) for problem in report.problems] == [("b.npy", "no-rate")]


@pytest.fixture
def tap_source(tmp_path):
    folder = tmp_path / "authors"
    knocks(folder / "audio" / "my mug" / "1_0.wav", (1.3,), hertz=700, seconds=2)
    knocks(folder / "audio" / "my mug" / "2_3.wav", hertz=1500, rate=48_000)
    knocks(folder / "audio" / "my mug" / "9_0.wav")
    (folder / "my mug.txt").write_text("55 -25 20 1 1 0 1\n50 -20 20 0 1 1 1\n52 -22 21 1 1 3 2\n")
    return folder


def test_tap_files_pair_each_contact_with_its_sound(tap_source, tmp_path):
    report = import_recordings(tap_source, tmp_path / "set")
    assert [problem["kind"] for problem in report.problems] == ["no-audio", "unreadable"]
    dataset = open_dataset(tmp_path / "set")
    windows = Windows(dataset, ["contact_points", "object"])
    assert [pitch(window["audio"]) for window in windows] == pytest.approx([700, 1500], abs=5)
    assert windows.values["contact_points"] == pytest.approx(np.array([[0.55, -0.25, 0.2], [0.52, -0.22, 0.21]]))
    assert (dataset.objects, dataset[0].column("contact").sum()) == (["my mug"], 3)
    import_recordings(tap_source / "my mug.txt", tmp_path / "single")
    assert open_dataset(tmp_path / "single").digest == dataset.digest


def test_export_and_import_lose_nothing_and_keep_text_as_text(tap_source, tmp_path, run_cli):
    (tap_source / "labels.csv").write_text('file,object,label,material\nmy mug.txt,../../up,"=1+1",glass\n')
    import_recordings(tap_source, tmp_path / "set")
    result = run_cli("export", tmp_path / "set", "--out", tmp_path / "out", "--json").json
    assert (result["taps"], result["sounds"]) == (2, 2)
    with (tmp_path / "out" / "labels.csv").open(encoding="utf-8-sig") as table:
        (row,) = csv.DictReader(table)
    assert (row["file"], row["label"]) == ("taps/up.txt", "'=1+1")
    materials = json.loads((tmp_path / "out" / "materials" / "up.json").read_text())
    assert materials == ["glass", "glass", "", "", "", "", "", "glass"]

    import_recordings(tmp_path / "out", tmp_path / "again")
    (first,), (second,) = open_dataset(tmp_path / "set"), open_dataset(tmp_path / "again")
    assert (second.info.object, second.info.labels) == (first.info.object, first.info.labels)
    for name in ("contact", "contact_points", "sound_contact", "tap"):
        assert np.array_equal(first.column(name), second.column(name))
    assert all(np.array_equal(first.signal(step).samples, second.signal(step).samples) for step in (0, 2))
    with pytest.raises(InputError, match="exists"):
        export_taps(tmp_path / "set", tmp_path / "out")


@pytest.mark.parametrize(
    ("name", "episodes", "clipped"),
    [("diffimpact-hammer", 4, 0), ("mini-tapsense/manifest.csv", 180, 56), ("phac2-hold", 60, 0)],
)
def test_published_sets_import(shared_data, tmp_path, name, episodes, clipped):
    report = import_recordings(shared_data / "recordings" / name, tmp_path / "set")
    assert report.episodes == sum(report.labels.values()) == episodes
    assert sum(problem["kind"] == "clipped" for problem in report.problems) == clipped


def test_one_label_that_is_no_material_is_named(tmp_path):
    for label in ("oak", "glass", "Métal"):
        knocks(tmp_path / "taps" / label / "a.wav")
    assert "'Métal' is not a material" in import_recordings(tmp_path / "taps", tmp_path / "set").notes[0]


@pytest.mark.parametrize(
    ("cell", "rate"), [("1000", 1000), ("44.1 kHz", 44_100), ("12,5", 12.5), ("44,100", None), ("fast", None)]
)
def test_a_listed_rate_is_read_or_refused(tmp_path, cell, rate):
    np.save(tmp_path / "a.npy", np.arange(9.0))
    (tmp_path / "labels.csv").write_text(f"file;label;rate\na.npy;felt;{cell}\n")
    if rate is None:
        with pytest.raises(InputError, match="should be written as 44100"):
            import_recordings(tmp_path, tmp_path / "set", rate=50)
    else:
        import_recordings(tmp_path, tmp_path / "set", rate=50)
        assert open_dataset(tmp_path / "set")[0][0]["series"].rate == rate
