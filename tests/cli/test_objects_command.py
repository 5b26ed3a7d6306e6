import json

import numpy as np
import pytest
import trimesh
from PIL import Image

from sonictap.assets import catalogue
from sonictap.workflows.export import CLASS_COLOURS


def test_listing(run_cli):
    listed = run_cli("objects", "--json").json
    assert [row["name"] for row in listed] == catalogue.names()
    assert listed[0] | {"category": "bottle", "materials": ["plastic"]} == listed[0]
    lines = run_cli("objects", "--category", "Wine glass", "--split", "test").out.splitlines()
    assert [line.split()[0] for line in lines[1:]] == catalogue.names("test", "wine-glass")


def test_export_reads_back(run_cli, tmp_path):
    listed = run_cli("objects", "--category", "hammer", "--split", "test", "--export", tmp_path, "--json").json
    assert len(list((tmp_path / "test").iterdir())) == 3 * len(listed) == 30
    for row in listed:
        stem, model = tmp_path / "test" / row["name"], catalogue.build(row["name"])
        mesh = trimesh.load_mesh(stem.with_suffix(".ply"), process=False)
        assert np.allclose(mesh.triangles, model.surface.vertices[model.surface.faces], atol=1e-7)
        with np.load(stem.with_suffix(".npz")) as cloud:
            assert cloud["points"].shape == cloud["normals"].shape == (5000, 3)
            assert set(cloud["class_names"][cloud["classes"]]) == set(row["materials"])
            colours = [CLASS_COLOURS[label] for label in cloud["class_names"][cloud["face_classes"]]]
        assert (mesh.visual.face_colors[:, :3] == colours).all()
        head = json.loads(stem.with_suffix(".json").read_text())["parts"][0]
        assert head["material"]["density"] == model.parts[0].material.density


def test_the_sheet_shows_each_object(run_cli, tmp_path):
    path = tmp_path / "new" / "cans.PNG"
    assert run_cli("objects", "--category", "can", "--split", "test", "--sheet", path).status == 0
    with Image.open(path) as sheet:
        centres = [sheet.getpixel((64 + 128 * place, sheet.height // 2)) for place in range(11)]
    assert [colour != (255, 255, 255) for colour in centres] == [True] * 10 + [False]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--category", "spoon"], "wine-glass"),
        (["--split", "dev"], "validation"),
        (["--sheet", "a.doc"], ".png"),
    ],
)
def test_bad_options(run_cli, arguments, cause):
    result = run_cli("objects", *arguments)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


def test_own_objects_are_checked_drawn_and_exported(run_cli, tmp_path):
    scans = tmp_path / "mes scans é"
    for folder, height in (("box", 100), ("tower", 450)):
        (scans / folder).mkdir(parents=True)
        trimesh.creation.box((30, 40, height)).export(scans / folder / "model.stl")
    (scans / "vase.3mf").write_text("PK")
    (scans / "more.yaml").write_text("'../<b>=x: y': {object: hammer-000}")
    options = ("--solid", "--density", 500, "--sheet", tmp_path / "a.png", "--export", tmp_path / "out", "--json")
    result = run_cli("objects", scans, *options)
    found = {row["name"]: row for row in json.loads(result.out)}
    assert (result.status, list(found)) == (1, ["../<b>=x: y", "box/model.stl", "tower/model.stl", "vase"])
    box = found["box/model.stl"]
    assert (box["problem"], [box["height"], box["width"], box["mass"]]) == (None, pytest.approx([0.1, 0.05, 0.06]))
    assert "too large" in found["tower/model.stl"]["problem"] and "export it as" in found["vase"]["problem"]
    assert len(list((tmp_path / "out").glob("*.ply"))) == 3 and (tmp_path / "a.png").is_file()
    assert "new or empty folder" in run_cli("objects", scans, "--export", scans).err
