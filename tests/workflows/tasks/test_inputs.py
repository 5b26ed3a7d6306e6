import numpy as np
import pytest
import soundfile

from sonictap.errors import InputError
from sonictap.perception.contents import stored_trials
from sonictap.policies.protocols import PourProtocol, SlideProtocol, TouchProtocol
from sonictap.recordings import open_dataset
from sonictap.workflows.collect import collect
from sonictap.workflows.importing import import_recordings
from sonictap.workflows.tasks import contents, identity, material, texture, touch

RATE = 16_000


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "takes" / "new").mkdir(parents=True)
    since_strike = np.arange(RATE // 2).clip(min=2000) / RATE - 2000 / RATE
    for name in ("old.wav", "new/take.wav"):
        soundfile.write(tmp_path / "takes" / name, 0.5 * np.sin(5000 * since_strike) * np.exp(-40 * since_strike), RATE)
    return tmp_path / "takes"


@pytest.mark.parametrize("task", [contents, identity, material, texture, touch])
def test_a_folder_gives_every_file_and_its_import_the_same_answers(task, folder, tmp_path):
    import_recordings(folder, tmp_path / "set")
    (folder / "labels.csv").write_text("file,label\nold.wav,oak\n")
    rows, stored = task.predict([folder]), task.predict([tmp_path / "set"])
    assert [row["file"] for row in rows] == [str(folder / "old.wav"), str(folder / "new" / "take.wav")]
    assert [row["label"] for row in stored] == [row["label"] for row in rows] and "episode" in stored[0]
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="empty holds no recordings"):
        task.predict([tmp_path / "empty"])


def test_collected_sets_are_answered_by_step_or_by_filling(tmp_path):
    def collected(name, *objects, **options):
        collect(tmp_path / name, *objects, workers=0, **options)
        return tmp_path / name

    shakes = collected("shakes", policy="shake", contents=["dice:3"])
    pours = collected("pours", policy=PourProtocol("5ml", 2, 0.5))
    rows = contents.predict([shakes, pours])
    assert [row.get("pour") for row in rows] == [None, 1, 2] and rows[0]["label"] == "dice"
    touches = collected("touches", policy=TouchProtocol(("tap", "slap"), 3))
    assert [row["step"] for row in touch.predict([touches])] == [0, 1]
    assert len(texture.predict([collected("slides", "bottle-002", policy=SlideProtocol(2))])) == 2
    for task, wanted in ((contents, "shake or pour"), (texture, "no slide")):
        with pytest.raises(InputError, match=wanted):
            task.predict([touches])


def test_imported_time_series_are_trials_of_contents(tmp_path):
    (tmp_path / "traces" / "rice").mkdir(parents=True)
    np.save(tmp_path / "traces" / "rice" / "1.npy", np.random.default_rng(0).normal(size=(3, 4000)))
    import_recordings(tmp_path / "traces", tmp_path / "set", rate=8000)
    assert [trial.label for trial in stored_trials(open_dataset(tmp_path / "set"))] == ["rice"]
