import csv

import numpy as np
import pytest
import trimesh

from sonictap.assets.loading import load_object, mass
from sonictap.errors import InputError


def as_mesh(part):
    return trimesh.Trimesh(part.vertices, part.faces, process=False)


def notes(model):
    return " ".join(model.notes)


def tumbled(mesh):
    return mesh.subdivide().apply_transform(trimesh.transformations.rotation_matrix(1, [1, 2, 3], [1, 0, 0]))


@pytest.fixture
def hammer():
    handle = trimesh.creation.cylinder(0.012, 0.25)
    return trimesh.util.concatenate([handle, trimesh.creation.box((0.1, 0.03, 0.03)).apply_translation([0, 0, 0.12])])


@pytest.mark.parametrize("material", ["metal", "glass", "ceramic", "paper", "plastic"])
def test_a_closed_skin_gets_a_wall_and_says_so(load, can, material):
    model = load(can, material=material)
    (part,) = model.parts
    assert mass(model) == pytest.approx(can.area * part.wall_thickness * part.material.density)
    assert mass(model) < 0.3
    assert f"typical of {material}" in notes(model)
    assert model.sealed
    assert model.cavity.radii == pytest.approx(0.033 - part.wall_thickness / 2, rel=0.01)


@pytest.mark.parametrize(
    ("shape", "options", "is_solid"),
    [
        ("can", {"material": "steel"}, False),
        ("can", {"material": "steel", "solid": True}, True),
        ("can", {"material": "wood"}, True),
        ("can", {"youngs_modulus": 70e9, "density": 2700}, True),
        ("cup", {"material": "ceramic"}, True),
        ("cup", {"material": "steel", "mass": 0.1}, False),
        ("hammer", {"material": "steel"}, True),
    ],
)
def test_solid_or_hollow_does_not_depend_on_pose_or_subdivision(load, request, shape, options, is_solid):
    mesh = request.getfixturevalue(shape)
    first, second = load(mesh, **options), load(tumbled(mesh), **options)
    assert [part.wall_thickness is None for part in first.parts + second.parts] == [is_solid] * 2
    assert as_mesh(second.parts[0]).area == pytest.approx(as_mesh(first.parts[0]).area, rel=2e-3)


def test_a_skin_or_a_plate_with_a_wall_is_the_middle_surface_as_it_stands(load, can):
    assert as_mesh(load(can, wall_thickness="2mm").parts[0]).volume == pytest.approx(can.volume)
    for chosen in (can.face_normals[:, 2] > 0.5, np.abs(can.face_normals[:, 2]) < 0.5):
        sheet = can.submesh([chosen])[0]
        assert as_mesh(load(sheet, wall_thickness="2mm").parts[0]).area == pytest.approx(sheet.area)


def test_both_sides_of_a_wall_become_one_middle_sheet(load, cup):
    model = load(cup, material="steel", mass="100 g")
    (part,) = model.parts
    sheet = as_mesh(part)
    assert sheet.area == pytest.approx(np.pi * 0.038**2 + 2 * np.pi * 0.038 * 0.098, rel=0.02)
    assert np.linalg.norm(sheet.vertices[sheet.vertices[:, 2] > 0.02, :2], axis=1) == pytest.approx(0.038, abs=2e-4)
    assert sheet.euler_number == 1
    assert mass(model) == pytest.approx(0.1)
    assert "implausible" not in notes(model)
    assert not model.sealed


def test_a_plate_and_a_hollow_ball_become_one_sheet_too(load):
    plate = load(trimesh.creation.box((0.1, 0.08, 0.003)), wall_thickness=0.001).parts[0]
    assert as_mesh(plate).area == pytest.approx(0.008, rel=0.01)
    assert plate.vertices[:, 2] == pytest.approx(0.0015, abs=1e-4)
    ball = load(*(trimesh.creation.icosphere(3, radius) for radius in (0.04, 0.036)), wall_thickness=0.001)
    assert np.linalg.norm(ball.parts[0].vertices - [0, 0, 0.04], axis=1) == pytest.approx(0.038, abs=2e-4)


def test_a_rod_with_a_wall_is_a_whole_tube(load):
    rod = trimesh.creation.cylinder(0.004, 0.2)
    assert as_mesh(load(rod, wall_thickness="1mm").parts[0]).area == pytest.approx(rod.area)


def test_the_room_in_a_box_has_the_volume_of_the_box(load):
    cavity = load(trimesh.creation.box((0.06, 0.13, 0.2)), material="paper").cavity
    assert np.trapezoid(np.pi * cavity.radii**2, cavity.heights) == pytest.approx(0.06 * 0.13 * 0.2, rel=0.05)


def test_a_flat_tin_keeps_both_its_faces(load):
    tin = trimesh.creation.box((0.12, 0.08, 0.01))
    assert as_mesh(load(tin, wall_thickness="0.3mm").parts[0]).area == pytest.approx(tin.area)


@pytest.mark.parametrize("material", ["steel", "aluminium", "plastic", "paper"])
def test_the_mass_of_a_full_can_is_called_implausible(load, can, material):
    model = load(can, material=material, mass=0.37)
    assert mass(model) == pytest.approx(0.37)
    assert "implausible" in notes(model)


def test_a_mass_near_that_of_the_solid_sets_its_density(load, block):
    (part,) = load(block, material="wood", mass=500 * block.volume).parts
    assert part.wall_thickness is None
    assert part.material.density == pytest.approx(500)


@pytest.mark.parametrize(("option", "mend"), [({"wall_thickness": 0.8}, "0.8mm"), ({"mass": 118}, "118g")])
def test_millimetres_and_grams_typed_as_bare_numbers_are_caught(load, can, option, mend):
    with pytest.raises(InputError, match=mend):
        load(can, material="steel", **option)


def test_materials_by_part_name_or_number(load, tmp_path, hammer):
    handle, head = sorted(hammer.split(), key=lambda piece: -piece.area)
    trimesh.Scene({"Handle": handle, "Head": head}).export(path := tmp_path / "hammer.obj")
    for key in ("head", 2):
        model = load_object({"mesh": path, "material": "ash", "parts": {key: {"material": "steel", "solid": True}}})
        assert [part.material.name for part in model.parts] == ["ash", "steel"]
        assert as_mesh(model.parts[1]).volume == pytest.approx(head.volume, rel=1e-5)
        assert set(model.surface.face_parts) == {0, 1}
    with pytest.raises(InputError, match="unknown part 'claw'; choose from Handle, Head"):
        load_object({"mesh": path, "parts": {"claw": "steel"}})


def test_every_real_mesh_gives_sound_parts_of_a_household_mass(shared_data):
    with (shared_data / "meshes" / "manifest.csv").open() as manifest:
        rows = list(csv.DictReader(manifest))
    for row in rows:
        size = {"size": 0.12} if row["units"] == "arbitrary" else {}
        model = load_object({"mesh": shared_data / "meshes" / row["file"], "material": row["try_as"], **size})
        assert 0.005 < mass(model) < 2.2, row["file"]
        assert row["up_axis"] == "none" or f"Up: {row['up_axis']}" in notes(model), row["file"]
        for part in model.parts:
            assert part.wall_thickness or as_mesh(part).is_volume, row["file"]
            assert as_mesh(part).unique_faces().all(), row["file"]


def test_the_scanned_steel_mug_gets_a_steel_wall_from_its_mass(shared_data):
    source = {"mesh": shared_data / "meshes/ycb/025_mug.obj", "material": "steel"}
    assert "implausible" in notes(load_object(source))
    model = load_object(source | {"mass": 0.118})
    assert 0.45e-3 < model.parts[0].wall_thickness < 0.6e-3
    assert as_mesh(model.parts[0]).body_count == 1
    assert np.median(model.cavity.radii) == pytest.approx(0.039, abs=0.002)
