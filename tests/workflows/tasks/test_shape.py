import numpy as np
import pytest
import trimesh

from sonictap.assets import catalogue
from sonictap.errors import InputError
from sonictap.perception.shape import chamfer_l1
from sonictap.recordings import DatasetWriter, EpisodeInfo, open_dataset
from sonictap.recordings.importers.tap_files import Taps, write_taps
from sonictap.workflows.collect import collect
from sonictap.workflows.tasks import shape
from sonictap.workflows.tasks._shape_data import read_contacts

OBJECTS = [catalogue.names("validation", category)[0] for category in ("mug", "cone", "cube", "can")]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shape") / "set"
    collect(folder, OBJECTS, workers=0, audio=False)
    return folder


def test_evaluate_scores_the_shipped_model_and_draws_it(run_cli, tmp_path):
    scores = run_cli("evaluate", "shape", "--objects", "3", "--report", str(tmp_path / "a.html"), "--json").json
    assert 0.002 < scores["floor"] < 0.006 and 0.002 < scores["score"] < 0.008
    assert "data:image" in (tmp_path / "a.html").read_text()


def test_predict_reads_sets_and_tap_files_and_keeps_like_names_apart(run_cli, data, tmp_path):
    episode = open_dataset(data)[1]
    contact = episode.column("contact").astype(bool)
    taps = str(tmp_path / "cone.txt")
    write_taps(taps, Taps(np.arange(1, len(contact) + 1), episode.column("contact_points"), contact, contact))
    rows = run_cli("predict", "shape", str(data), taps, taps, "--out", str(tmp_path / "out"), "--json").json
    assert len({row["cloud"] for row in rows}) == 6
    assert rows[1]["label"] == "cone"
    for row in rows[1], rows[4]:
        assert row["contacts"] == contact.sum()
        assert chamfer_l1(trimesh.load(row["cloud"]).vertices, episode.arrays()["cloud_points"]) < 0.006


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("0.01 0.02 0.03\n0.04 0.05 0.06\n", None),
        ("x,y,z\n10,20,30\n40,50,60\n", "mm"),
        ("My cup\n\ntap;Z (cm);X (cm);Y (cm)\n1;3,0;1;2\n2;6,0;4;5\n", None),
    ],
)
def test_tables_of_points_are_read_as_people_write_them(tmp_path, text, units):
    (tmp_path / "cup.csv").write_text(text)
    [(_, contacts)] = read_contacts(tmp_path / "cup.csv", units)
    assert np.allclose(contacts.points, [[0.01, 0.02, 0.03], [0.04, 0.05, 0.06]])


def test_points_in_another_unit_are_refused(run_cli, tmp_path):
    (tmp_path / "cup.csv").write_text("x,y,z\n10,20,30\n40,50,60\n")
    result = run_cli("predict", "shape", str(tmp_path / "cup.csv"), "--out", str(tmp_path / "out"))
    assert result.status == 2 and "--units" in result.err and not (tmp_path / "out").exists()


def test_fine_tuning_learns_the_users_objects_from_their_scans(data, tmp_path):
    episode, scans = open_dataset(data)[0], tmp_path / "scans"
    with DatasetWriter(tmp_path / "rig", {}) as writer:
        steps = episode.steps("contact", "contact_points", "contact_directions", "hand_pose", "finger_angles")
        writer.write_episode(EpisodeInfo("hardware", "my-mug"), steps)
    own = {"data": [tmp_path / "rig"], "shapes": scans}
    scans.mkdir()
    with pytest.raises(InputError, match=r"my-mug\.ply"):
        shape.train(out=tmp_path / "m.safetensors", **own)
    trimesh.PointCloud(episode.arrays()["cloud_points"] * 1000).export(scans / "My-Mug.ply")
    with pytest.raises(InputError, match="in metres"):
        shape.train(out=tmp_path / "m.safetensors", **own)
    trimesh.PointCloud(episode.arrays()["cloud_points"] - (0.55, -0.25, 0.15)).export(scans / "My-Mug.ply")
    shape.train(out=tmp_path / "m.safetensors", **own)
    assert shape.evaluate(model=tmp_path / "m.safetensors", **own)["score"] < shape.evaluate(**own)["score"]
    assert shape.predict(own["data"], model=tmp_path / "m.safetensors", out=tmp_path)[0]["label"] == "my-mug"


def test_a_scan_with_no_category_is_learnt_under_its_name(tmp_path):
    trimesh.creation.cone(0.05, 0.12).export(tmp_path / "hat.stl")
    collect(tmp_path / "set", {"mesh": tmp_path / "hat.stl", "solid": True}, workers=0, audio=False)
    shape.train(out=tmp_path / "m.safetensors", data=[tmp_path / "set"], scratch=True)
    assert list(shape.evaluate(data=[tmp_path / "set"], model=tmp_path / "m.safetensors")["categories"]) == ["hat"]


def test_the_papers_network_trains_and_is_read_back(data, tmp_path):
    out = tmp_path / "paper.safetensors"
    first = shape.train(out=out, data=[data], method="paper", scratch=True, epochs=1, learning_rate=1e-9)
    before = shape.evaluate(data=[data], model=out)["score"]
    shape.train(out=out, data=[data], method="paper", model=out, epochs=1, learning_rate=3e-3)
    assert shape.evaluate(data=[data], model=out)["score"] < 0.98 * before
    assert first["epochs"] == 1


def test_the_protocol_tests_on_objects_that_it_did_not_train_on(data):
    scores = shape.evaluate(data=[data], splits=2, training_objects=0)
    # With no object of its kind among the templates, a shape cannot come out near the floor.
    assert scores["splits"] == 2 and scores["score"] > 1.5 * scores["floor"]
