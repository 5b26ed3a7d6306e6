"""A hidden hand and object, recorded in the twin, are found again and compared."""

from dataclasses import dataclass

import numpy as np
import pytest

from sonictap import InputError, Tap
from sonictap.assets.loading import load_object
from sonictap.policies import ScriptedPolicy
from sonictap.recordings import Dataset, DatasetWriter, EpisodeInfo, Signal, open_dataset
from sonictap.twin.profile import load_profile
from sonictap.workflows.calibration import calibrate
from sonictap.workflows.calibration.protocol import LIGHT_GRIP, CalibrationProtocol
from sonictap.workflows.calibration.replay import Recorded
from sonictap.workflows.calibration.stand_in import beakers_like
from sonictap.workflows.collect import collect
from sonictap.workflows.comparison import compare

CUP = "cup-002"
HAND = {
    "tip_frequencies": np.outer([1, 1.05, 0.93, 1.1], [1000, 2300, 4400, 7300]).tolist(),
    "tip_losses": [0.11, 0.05, 0.08, 0.05],
    "tip_weights": [0.3, 0.4, 0.25, 0.3],
    "microphone_gain": [0.012, 0.02, 0.035, 0.016],
    "highpass_hz": [1100, 2000, 1500, 1700],
    "servo_noise": [0.002, 0.003, 0.004, 0.005],
    "servo_tone_hz": 520,
    "noise_floor": [1e-4, 2e-4, 1.5e-4, 0.8e-4],
    "mains_hz": 50,
    "mount_stiffness": 2e6,
    "mount_loss": 0.1,
}
OBJECT = {"stiffness_scale": 1.2, "damping_scale": 0.7}


@dataclass
class OtherTaps(ScriptedPolicy):
    def script(self):
        for number, z in enumerate(np.linspace(0.052, 0.072, 8)):
            yield Tap("left", z, x=0.003 * (-1) ** number)


def record(folder, policy, seed, conditions=HAND | OBJECT, **options):
    return collect(folder, CUP, policy=policy, seed=seed, conditions=conditions, workers=0, **options).dataset


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibration")
    record(folder / "fit", CalibrationProtocol(16, 12), 0, whole=True, robot=LIGHT_GRIP)
    record(folder / "<unseen>", OtherTaps(), 1)
    return folder


def test_a_hidden_hand_is_recovered_and_its_twin_sounds_much_closer(folder, run_cli):
    result = run_cli("calibrate", folder / "fit", "--out", folder / "lab.yaml", "--json").json
    found = load_profile(folder / "lab.yaml").conditions
    for name, tolerance in {"tip_frequencies": 0.01, "tip_losses": 0.15, "microphone_gain": 0.3}.items():
        np.testing.assert_allclose(found[name], np.broadcast_to(HAND[name], found[name].shape), rtol=tolerance)
    for name in ("servo_noise", "noise_floor", "servo_tone_hz", "mains_hz"):
        np.testing.assert_allclose(found[name], HAND[name], rtol=0.06)
    assert result["object"]["stiffness_scale"] == pytest.approx(1.2, rel=0.01)
    assert result["object"]["damping_scale"] == pytest.approx(0.7, rel=0.15)
    modulus = load_object(folder / "lab-object.yaml").parts[0].material.youngs_modulus
    assert modulus == pytest.approx(1.2 * load_object(CUP).parts[0].material.youngs_modulus, rel=0.01)
    comparison = compare(folder / "<unseen>", profile=folder / "lab.yaml")
    after, before = comparison.scores
    assert after["spectral_distance_db"] < 0.5 * before["spectral_distance_db"]
    assert after["closing_distance_db"] < 0.5 * before["closing_distance_db"]
    assert after["contact_distance_m"] < 1e-3
    assert after["contact_agreement"] > 0.9
    assert before["classifier_accuracy"] > 0.9
    assert comparison.notes == []
    assert "fair test" in compare(folder / "fit", profile=folder / "lab.yaml", steps=5).notes[0]


def test_the_contacts_place_a_known_object_and_size_an_unknown_one(folder):
    episode = open_dataset(folder / "fit")[0]
    recorded = Recorded(episode)
    pose = recorded.scene(CUP)[1]
    assert pose.position == pytest.approx(episode.arrays()["truth.conditions.position"], abs=5e-4)
    beaker, cup = beakers_like(recorded.robot, recorded.taps)[0], load_object(CUP)
    assert beaker.radius == pytest.approx(cup.radius, abs=0.0015)
    with pytest.raises(InputError, match="mm from the surface of can-001"):
        calibrate(folder / "fit", object="can-001")


def test_what_cannot_be_fitted_is_refused(folder, tmp_path):
    with pytest.raises(InputError, match=r"were heard \d+, 0, "):
        deaf = {"microphone_gain": [0.02, 0, 0.02, 0.02], "servo_noise": [0.003, 0, 0.003, 0.003]}
        calibrate(record(tmp_path / "deaf", OtherTaps(), 0, deaf))
    with pytest.raises(InputError, match="no sound"):
        calibrate(record(tmp_path / "silent", OtherTaps(), 0, audio=False))
    with pytest.raises(InputError, match="is not empty"):
        calibrate(rig="never-opened.yaml", recording=folder / "fit")
    with pytest.raises(InputError, match="too large for the hand"):
        calibrate(rig="never-opened.yaml", object={"object": CUP, "size": 0.4})
    with pytest.raises(InputError, match="--channel does not apply"):
        calibrate(folder / "fit", channel=0)
    with DatasetWriter(tmp_path / "held") as writer:
        steps = [step for step in open_dataset(folder / "fit")[0] if step["primitive"] == "listen"]
        writer.write_episode(EpisodeInfo("import"), steps[:2])
    with pytest.raises(InputError, match="knocks in a grip"):
        calibrate(tmp_path / "held", object=CUP)
    with DatasetWriter(tmp_path / "hit") as writer:
        step = open_dataset(folder / "<unseen>")[0][0]
        writer.write_episode(EpisodeInfo("import"), [step | {"collision": np.ones(1)}])
    with pytest.raises(InputError, match="collided with something in step 1"):
        calibrate(tmp_path / "hit")
    unnamed = open_dataset(folder / "<unseen>")[0]
    unnamed.info.object = "my cup"
    with pytest.raises(InputError, match="does not know my cup"):
        compare(Dataset([unnamed]))
    (tmp_path / "library.yaml").write_text(f"my cup: {{object: {CUP}}}\nmy can: {{object: can-001}}")
    assert compare(Dataset([unnamed]), object=tmp_path / "library.yaml", steps=3).scores[0]["contact_distance_m"] < 1e-3
    with DatasetWriter(tmp_path / "mixed") as writer:
        for label in ("wood", "glass"):
            writer.write_episode(EpisodeInfo("import", labels={"label": label}), [{"audio": unnamed[0]["audio"]}])
    with pytest.raises(InputError, match=r"mixes labels \(glass, wood\)"):
        calibrate(tmp_path / "mixed")


@pytest.mark.parametrize("moves", [["listen", "probe"], ["listen", "probe", "tap"]])
def test_the_protocol_stops_at_any_collision(moves):
    policy = CalibrationProtocol()
    policy.reset(0)
    assert [policy({"collision": [0]}).name for _ in moves] == moves
    assert policy({"collision": [1]}).name == "done"


def test_imported_taps_are_measured_wherever_their_strikes_lie(folder, tmp_path):
    recorded = open_dataset(folder / "<unseen>")
    with DatasetWriter(tmp_path) as writer:
        steps = [
            step | {"audio": Signal(np.roll(step["audio"].samples, 3000, axis=1), 44_100)}
            for step in recorded[0].steps("primitive", "contact", "contact_points", "audio")
        ]
        writer.write_episode(EpisodeInfo("import"), steps)
    assert compare(recorded, tmp_path).scores[0]["spectral_distance_db"] < 0.3


def test_two_sets_differ_by_what_was_changed(folder, tmp_path, run_cli):
    first = open_dataset(folder / "<unseen>")
    with DatasetWriter(tmp_path / "quieter") as writer:
        steps = [step | {"audio": Signal(step["audio"].samples / 2, 44_100)} for step in first[0]]
        writer.write_episode(EpisodeInfo("import"), steps)
    result = run_cli("compare", folder / "<unseen>", tmp_path / "quieter", "--out", tmp_path, "--json").json
    for name in ("spectral_distance_db", "closing_distance_db", "rest_distance_db"):
        assert result[name] == pytest.approx(6.02, abs=0.02)
    assert (result["level_difference_db"], result["decay_ratio"]) == pytest.approx((-6.02, 1), abs=0.02)
    assert result["classifier_accuracy"] > 0.9
    page = (tmp_path / "comparison.html").read_text()
    assert (page.count("<audio"), "<unseen>" in page, "&lt;unseen&gt;" in page) == (8, False, True)
    alike = compare(first, first).summary()
    assert (alike["spectral_distance_db"], alike["classifier_accuracy"]) == (0, pytest.approx(0.5))
