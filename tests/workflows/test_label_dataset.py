import gymnasium as gym
import numpy as np
import pytest
from scipy.spatial import KDTree

from sonictap.errors import InputError
from sonictap.policies import make_policy, play
from sonictap.recordings import DatasetWriter, EpisodeInfo, open_dataset
from sonictap.workflows.labelling import label_dataset


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    """A twin episode stored as the rig would store it, beside an untouched object; and the hidden truth."""
    env, steps, truth = gym.make("SonicTap-v0", audio=False), [], []
    options = {"object": "hammer-000", "yaw": 2.2, "position": (0.01, -0.008)}
    for observation, info in play(env, make_policy("heuristic"), seed=0, options=options):
        steps.append(observation)
        truth.append(info["truth"].get("materials", [""] * 4))
    folder = tmp_path_factory.mktemp("rig") / "set"
    with DatasetWriter(folder) as writer:
        writer.write_episode(
            EpisodeInfo("hardware", "Claw"), steps, arrays={"robot": env.unwrapped.robot.model_dump_json()}
        )
        writer.write_episode(EpisodeInfo("hardware", "other"), steps[:1])
    return folder, np.array(truth)


def test_a_library_labels_twin_contacts_at_an_unknown_pose(unlabelled, tmp_path, run_cli):
    folder, truth = unlabelled
    (tmp_path / "objects.yaml").write_text("objects:\n  claw: {object: hammer-000}\n  cup: {object: mug-003}\n")
    report = run_cli("label", folder, tmp_path / "objects.yaml", "--out", tmp_path / "out", "--json").json
    assert report["fits"][0]["offset"] == pytest.approx([0.56, -0.258, 0.15], abs=0.002)
    assert "unknown model 'other'" in report["problems"][0]
    hammer, other = open_dataset(tmp_path / "out")
    touched = hammer.column("contact") > 0
    assert set(truth[touched]) == {"metal", "wood"}
    assert (hammer.column("material") == truth)[touched].mean() > 0.97
    assert np.median(KDTree(hammer.arrays()["cloud_points"]).query(hammer.column("contact_points")[touched])[0]) < 0.015
    assert other.digest == open_dataset(folder)[1].digest


def test_a_folder_takes_mesh_options_and_is_matched_by_the_objects_names(unlabelled, tmp_path, run_cli):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans" / "objects.yaml").write_text("'tools: 1': {object: hammer-000, name: CLAW}")
    report = run_cli(
        "label", unlabelled[0], tmp_path / "scans", "--material", "glass", "--out", tmp_path / "out", "--json"
    )
    assert (report.json["labelled_episodes"], list(report.json["materials"])) == (1, ["glass"])


def test_one_material_for_the_whole_object(unlabelled, tmp_path, run_cli):
    arguments = ("label", unlabelled[0], "--out", tmp_path / "out", "--material")
    assert "--only" in run_cli(*arguments, "Steel").err
    assert run_cli(*arguments, "Steel", "--only", "Claw").status == 0
    hammer = open_dataset(tmp_path / "out")[0]
    assert hammer.info.labels == {"material": "metal"}
    assert np.array_equal(hammer.column("material"), np.where(hammer.column("contact"), "metal", ""))
    assert "other settings" in run_cli(*arguments, "wood", "--only", "Claw").err


def test_the_wrong_mesh_writes_nothing(unlabelled, tmp_path):
    with pytest.raises(InputError, match="does not fit"):
        label_dataset(unlabelled[0], tmp_path / "out", model="mug-003", only="Claw")
    assert not (tmp_path / "out").exists()
