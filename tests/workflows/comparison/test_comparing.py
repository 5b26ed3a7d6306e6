"""What is compared with what, and what the user is told of it."""

from dataclasses import dataclass

import numpy as np
import pytest

from sonictap import InputError, Listen, Tap
from sonictap.policies import ScriptedPolicy
from sonictap.recordings import Dataset, open_dataset
from sonictap.workflows.calibration.replay import object_in, pickup_of
from sonictap.workflows.collect import collect
from sonictap.workflows.comparison import compare
from sonictap.workflows.importing import import_recordings
from sonictap.workflows.tap_export import export_taps

CUP = "cup-002"


@dataclass
class Taps(ScriptedPolicy):
    def script(self):
        yield Listen(0.5)  # which an export drops, so that the steps' numbers differ
        for number, z in enumerate(np.linspace(0.052, 0.072, 8)):
            yield Tap("left", z, x=0.003 * (-1) ** number)


@pytest.fixture(scope="module")
def taps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison") / "taps"
    collect(folder, CUP, policy=Taps(), whole=True, workers=0)
    return folder


def test_a_set_is_like_its_export(taps, tmp_path):
    export_taps(taps, tmp_path / "exported")
    import_recordings(tmp_path / "exported", tmp_path / "imported")
    for pair in ((taps, tmp_path / "imported"), (tmp_path / "imported", taps)):
        scores = compare(*pair).scores[0]
        assert (scores["spectral_distance_db"], scores["closing_distance_db"]) == pytest.approx((0, 0), abs=0.01)
        assert scores["classifier_accuracy"] == pytest.approx(0.5, abs=0.05)


def test_what_was_left_out_is_said(taps):
    drawn = compare(taps, taps, steps=4)
    assert drawn.notes[0] == "Of the 10 steps of first, 4 were drawn; --steps takes more."
    assert "No classifier" in drawn.notes[-1]
    assert set(drawn.sides[0].places[:, 1]) == {3, 6}  # of steps 0, 3, 6 and 9
    assert "Only the first 3 steps" in compare(taps, steps=3).notes[0]
    assert compare(taps).notes == []


def test_a_report_is_replaced_only_when_asked(taps, tmp_path, run_cli):
    report = tmp_path / "comparison.html"
    report.write_text("earlier")
    arguments = ["compare", taps, taps, "--steps", 1, "--out"]
    for out, message in ((tmp_path, "--force"), (report, "--force"), (report / "inside", "not a folder")):
        result = run_cli(*arguments, out)
        assert (result.status, message in result.err, report.read_text()) == (2, True, "earlier")
    assert run_cli(*arguments, tmp_path, "--force", "--json").json["report"] == str(report)
    assert "first against second" in report.read_text()


def test_a_users_object_is_never_taken_for_another_of_its_name(tmp_path, monkeypatch):
    library = tmp_path / "library.yaml"
    library.write_text(f"{CUP}: {{object: can-001}}\nother: {{object: {CUP}}}")
    collect(tmp_path / "set", library, policy=Taps(), audio=False, workers=0)
    dataset = open_dataset(tmp_path / "set")
    with pytest.raises(InputError, match=f"does not know {CUP}, other"):
        compare(dataset)
    monkeypatch.chdir(tmp_path)
    assert object_in(dataset[0], dataset, {}) == {"object": f"library.yaml:{CUP}"}
    assert compare(dataset).scores[0]["contact_distance_m"] < 1e-3
    library.write_text(f"{CUP}: {{object: can-002}}\nother: {{object: {CUP}}}")
    assert [object_in(episode, dataset, {}) for episode in dataset] == [None, {"object": "library.yaml:other"}]


def test_touches_were_heard_from_the_object():
    policies = ("touch", "TouchProtocol(seconds=4.5)", "heuristic", "touches.py:Mine")
    assert [pickup_of(Dataset([], {"policy": name})) for name in policies] == ["object", "object", None, None]
