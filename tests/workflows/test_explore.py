import os
import shutil
import subprocess
from pathlib import Path

import pytest
import trimesh

from sonictap.assets.materials import MATERIAL_CLASSES
from sonictap.errors import InputError


def test_a_scanned_bottle_is_explored(run_cli, shared_data, tmp_path):
    mesh = shared_data / "meshes" / "ycb" / "006_mustard_bottle.obj"
    result = run_cli(
        "explore", mesh, "--material", "plastic", "--wall-thickness", 0.001, "--out", tmp_path, "--json"
    ).json
    assert result["contacts"] >= 80 and result["collisions"] == 0
    assert result["material"] in MATERIAL_CLASSES and result["shape_error"] < 0.02
    assert len(trimesh.load(result["shape"]).vertices) == 2000
    page = Path(result["report"]).read_text()
    assert page.count("data:audio/wav") == 9 and 'src="http' not in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_draws_in_a_browser_and_keeps_a_name_as_text(run_cli, tmp_path):
    mesh = tmp_path / "<img src=x onerror=alert(1)> é.stl"
    trimesh.creation.box((0.16, 0.08, 0.07)).export(mesh)  # wider than the hand's usual limit
    result = run_cli("explore", mesh, "--material", "wood", "--units", "m", "--out", tmp_path, "--json").json
    assert result["contacts"] > 20 and result["collisions"] == 0
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        f"--user-data-dir={tmp_path / 'browser'}",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags, "--dump-dom", Path(result["report"]).as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert 'style="cursor: grab' in page and "<img src=x" not in page and "&lt;img src=x" in page


@pytest.mark.parametrize("contents", ["dice:3", "water:200ml", "mung-bean:50g"])
def test_contents_are_shaken_in_a_container_that_suits(run_cli, tmp_path, monkeypatch, contents):
    monkeypatch.chdir(tmp_path)
    result = run_cli("explore", "--contents", contents, "--json").json
    assert result["shake_rms"] > 2e-4 and result["collisions"] == 0
    assert 0 <= result["contents_confidence"] <= 1
    assert "data:audio/wav" in Path(result["report"]).read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["mugg-003"], "mug-003"), (["--contents", "dice"], "dice"), (["--backend", "hardware"], "rig")],
)
def test_a_users_error_is_one_line(run_cli, tmp_path, arguments, cause):
    result = run_cli("explore", *arguments, "--out", tmp_path, "--json")
    assert (result.status, result.out) == (2, "")
    assert cause in result.err and result.err.count("\n") == 1


def test_a_model_that_refuses_its_input_does_not_cost_the_report(run_cli, tmp_path, monkeypatch):
    def refuse(*_):
        raise InputError("the contacts span 3 m")

    monkeypatch.setattr("sonictap.perception.shape.ShapeModel.predict", refuse)
    result = run_cli("explore", "can-000", "--out", tmp_path, "--json").json
    assert "shape" not in result and result["material"] in MATERIAL_CLASSES
    assert "no answer: the contacts span 3 m" in Path(result["report"]).read_text()
