import subprocess
import sys

import pytest
import trimesh

from sonictap.assets.containers import CONTAINERS
from sonictap.assets.loading import fit_problem, list_objects, load_object, mass
from sonictap.errors import InputError

LIBRARY = """
objects:
  block: &block {mesh: scans/block.stl, material: pine}
  007:
    <<: *block
    Material: Steel
    wall-thickness: 5e-4
    sealed: no
  glass-mug: {object: mug-003, material: {name: glass, density: 2.2 g/cm3}}
"""


@pytest.fixture
def library(tmp_path):
    (tmp_path / "scans").mkdir()
    trimesh.creation.box((0.04, 0.06, 0.1)).export(tmp_path / "scans" / "block.stl")
    (tmp_path / "things.yaml").write_text(LIBRARY)
    return tmp_path / "things.yaml"


def test_library_entries_load_by_path_or_by_bare_name(library, monkeypatch):
    assert mass(load_object(f"{library}:block")) == pytest.approx(480 * 0.04 * 0.06 * 0.1)
    monkeypatch.setenv("SONICTAP_OBJECTS", str(library))
    tin = load_object("007")
    assert (tin.name, tin.parts[0].wall_thickness, tin.sealed) == ("007", 5e-4, False)
    assert {(part.material.label, part.material.density) for part in load_object("glass-mug").parts} == {
        ("glass", 2200)
    }


def test_an_option_replaces_its_rival_in_the_library(library):
    assert mass(load_object({"object": f"{library}:007", "mass": "50g"})) == pytest.approx(0.05)


def test_a_folder_lists_each_object_once(library):
    trimesh.creation.box((0.05, 0.05, 0.02)).export(library.parent / "scans" / "Flat.OBJ")
    (library.parent / "one.yml").write_text("mesh: scans\\block.stl\nmaterial: foam\n")
    (library.parent / "scans" / "._block.stl").write_bytes(b"\0")
    models = [load_object(source) for source in list_objects(library.parent)]
    assert [model.name for model in models] == ["one", "block", "007", "glass-mug", "Flat"]
    assert "too small" in fit_problem(models[-1])


def test_a_model_is_kept_until_its_file_changes(library):
    path = library.parent / "scans" / "block.stl"
    first = load_object(path)
    assert load_object(str(path)) is first
    assert load_object(first) is first
    trimesh.creation.box((0.04, 0.06, 0.2)).export(path)
    assert load_object(path).surface.vertices[:, 2].max() == pytest.approx(0.2)


def test_every_container_loads():
    assert all(mass(load_object(name)) > 0 for name in CONTAINERS)


@pytest.mark.parametrize("name", ["can-000", "mug-003", "wine-glass-000", "hammer-000"])
def test_a_catalogue_object_takes_another_mass_size_and_wall(name):
    usual = mass(load_object(name))
    assert mass(load_object({"object": name, "mass": 0.8 * usual})) == pytest.approx(0.8 * usual, rel=1e-3)
    longest = max(trimesh.PointCloud(load_object(name).surface.vertices).extents)
    assert mass(load_object({"object": name, "size": longest / 2})) == pytest.approx(usual / 8)
    assert 0.001 in [part.wall_thickness for part in load_object({"object": name, "wall_thickness": "1mm"}).parts]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing yet", "describes no object"),
        ("mesh: [", "not valid YAML"),
        ("mesh: a.stl\nmaterail: wood", "unknown key 'materail'"),
        ("mesh: a.stl\nmass: 0,118", "decimal point"),
        ("mesh: a.stl\nmass: -1", "mass should be greater than 0"),
        ("mesh: a.stl\nmass: .nan", "finite"),
        ("mesh: a.stl\nmass: 1\nwall_thickness: 1mm", "only one"),
        ("mesh: a.stl\nmaterial: wood\nmaterial: foam", "appears twice"),
        ("mesh: a.stl", "cannot open"),
        ("material: wood", "either `mesh`"),
        ("version: 2\nmesh: a.stl", "reads version 1"),
        ("- mesh: a.stl\n- mesh: b.stl", "holds 2 objects"),
        ("object: bad.yaml", "in terms of itself"),
        ("object: mug-03", "closest are mug-0"),
        ("object: mug-003\nunits: mm", "describe a mesh file"),
    ],
)
def test_a_bad_description_is_told_why(tmp_path, monkeypatch, text, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_object("bad.yaml")


def test_a_catalogue_object_needs_no_mesh_reader():
    code = "import sys, sonictap.assets.loading as o; o.load_object('mug-003'); sys.exit('trimesh' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
