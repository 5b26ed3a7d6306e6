import io
import math

import pytest

from sonictap.errors import InputError
from sonictap.hardware_plugin.prompts import give_cue, place
from sonictap.hardware_plugin.rig_file import Operator
from sonictap.rig.backend import Placed, Setup


def test_a_reset_waits_for_the_operator_to_place_what_it_names(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", keyboard := io.StringIO("\n"))
    setup = Setup(0, "jar-001", "dice:3", (0.01, 0), math.pi / 2, sealed=True)
    assert place(Operator(), setup) == Placed("jar-001", mounted=False, sealed=True)
    assert keyboard.tell() == 1
    assert capsys.readouterr().err == (
        "sonictap: Place jar-001 on the base: loose, sealed, holding dice:3, at x, y = 0.01, 0 m from its axis, "
        "turned by 90 degrees. Then stand clear and press Enter.\n"
    )


def test_nobody_is_asked_for_nothing_and_the_object_counts_as_mounted_and_open(capsys):
    assert place(Operator(), Setup(0)) == Placed(None, mounted=True, sealed=False)
    assert capsys.readouterr().err == ""


def test_with_no_keyboard_a_reset_fails_unless_the_rig_file_says_not_to_wait(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    with pytest.raises(InputError, match=r"operator\.wait"):
        place(Operator(), Setup(0, "mug-003"))
    assert place(Operator(wait=False), Setup(0, {"mesh": "scans/teapot.stl"})).name == "teapot"
    assert "Place teapot" in capsys.readouterr().err


def test_an_object_has_the_name_that_the_twin_would_give_it(tmp_path):
    library = tmp_path / "lab.yaml"
    library.write_text("my can: {object: can-000}\nmy mug: {object: mug-003}")
    sources = [f"{library}:my can", {"object": f"{library}:my mug"}, {"mesh": "a/model.obj", "name": "a"}, "tin 0.5l"]
    names = [place(Operator(wait=False), Setup(0, source)).name for source in sources]
    assert names == ["my can", "my mug", "a", "tin 0.5l"]


def test_what_only_the_twin_can_pin_is_refused():
    with pytest.raises(InputError, match="only the twin can pin gain"):
        place(Operator(), Setup(0, conditions={"gain": 1}))


def test_a_cue_is_shown(capsys):
    give_cue(Operator(), "pour:100ml", 4)
    assert "within 4 s: pour:100ml" in capsys.readouterr().err
