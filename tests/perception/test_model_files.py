import numpy as np
import pytest
import safetensors.numpy

from sonictap.errors import InputError
from sonictap.perception import model_files
from sonictap.perception.model_files import ModelFile, load_model, save_model

MODEL = ModelFile(
    "touch",
    "linear",
    {"head.weights": np.arange(600, dtype=np.float32).reshape(20, 30).T, "count": np.array(3)},
    classes=["tap", "caresse légère"],
    preprocessing={"sample_rate": 44100},
    card={"trained_on": "nothing"},
)


def test_a_model_comes_back_as_it_was_saved(tmp_path):
    path = save_model(tmp_path / "new" / "model.safetensors", MODEL)
    loaded = load_model(path, "touch")
    assert vars(loaded) | {"arrays": None} == vars(MODEL) | {"arrays": None}
    np.testing.assert_array_equal(loaded.arrays_under("head")["weights"], MODEL.arrays["head.weights"])
    assert loaded.arrays["count"].shape == ()
    before = path.read_bytes()
    assert save_model(path, loaded).read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-100], "cut short"),
        (lambda content: b"", "empty"),
        (lambda content: b"PK\x03\x04 a zipped pickle", "not a model"),
        (lambda content: content[:-4] + b"oops", "checksum"),
        (lambda content: safetensors.numpy.save({"weight": np.zeros(3)}), "another program"),
    ],
)
def test_bad_files_are_named(tmp_path, spoil, message):
    path = save_model(tmp_path / "model.safetensors", MODEL)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        load_model(path)


def test_other_tasks_and_newer_formats_are_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_files, "VERSION", 99)
        newer = save_model(tmp_path / "newer", MODEL)
    with pytest.raises(InputError, match="upgrade"):
        load_model(newer)
    with pytest.raises(InputError, match="'touch', not 'shape'"):
        load_model(save_model(tmp_path / "touch", MODEL), "shape")


def test_only_a_model_is_overwritten(tmp_path):
    recording = tmp_path / "knock.wav"
    recording.write_bytes(b"RIFF")
    with pytest.raises(InputError, match="choose another name"):
        save_model(recording, MODEL)
    assert recording.read_bytes() == b"RIFF"
