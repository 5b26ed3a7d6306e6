import hashlib
import itertools
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from sonictap.assets import catalogue
from sonictap.assets.circles import enclosing_circle
from sonictap.assets.clouds import face_classes, face_normals
from sonictap.assets.materials import MATERIAL_CLASSES
from sonictap.assets.rays import upright_crossings
from sonictap.errors import InputError


@pytest.fixture(scope="module")
def models():
    return {entry: catalogue.build(entry.name) for entry in catalogue.entries()}


def near_face_centres(model, chosen, standoff):
    """Points off the chosen faces, a little off centre so that no line through one grazes an edge."""
    corners = model.surface.vertices[model.surface.faces[chosen]]
    return np.array([0.3013, 0.3271, 0.3716]) @ corners + standoff * face_normals(model)[0][chosen]


def test_names_and_splits():
    assert len(catalogue.CATEGORIES) == 15
    for category in catalogue.CATEGORIES:
        assert catalogue.names(category=category) == [f"{category}-{number:03d}" for number in range(70)]
        assert [len(catalogue.names(split, category)) for split in catalogue.SPLITS] == [50, 10, 10]
    assert np.mean([len(entry.materials) > 1 for entry in catalogue.entries()]) == pytest.approx(0.25, abs=0.02)


def test_names_as_people_type_them():
    assert catalogue.names("Test", "Wine Glass") == catalogue.names("test", "wine-glass")
    assert catalogue.build(" Wine_Glass-012").name == "wine-glass-012"
    with pytest.raises(InputError, match="closest are mug-"):
        catalogue.build("mug-070")
    with pytest.raises(InputError, match="train, validation, test"):
        catalogue.names("dev")


@pytest.mark.parametrize("split", catalogue.SPLITS)
def test_every_class_comes_in_many_shapes_in_each_split(split):
    shapes = Counter(label for label, _ in {(m, e.category) for e in catalogue.entries(split) for m in e.materials})
    assert min(shapes[label] for label in MATERIAL_CLASSES) >= 8


def test_no_near_variants_across_splits(models):
    sizes = {entry: np.log(np.ptp(model.surface.vertices, axis=0)) for entry, model in models.items()}
    for category in catalogue.CATEGORIES:
        for one, other in itertools.combinations(catalogue.entries(category=category), 2):
            if one.style == other.style and one.split != other.split:
                assert np.abs(sizes[one] - sizes[other]).max() > 0.05, (one, other)


def test_every_object_fits_the_hand_and_stands(models):
    for entry, model in models.items():
        vertices, faces = model.surface.vertices, model.surface.faces
        centre, radius = enclosing_circle(vertices[:, :2])
        assert np.abs(centre).max() < 1e-4 and radius <= 0.07, entry
        assert vertices[:, 2].min() == 0 and 0.03 <= vertices[:, 2].max() <= 0.3, entry
        assert enclosing_circle(vertices[vertices[:, 2] == 0, :2])[1] > 0.007, entry
        assert upright_crossings(vertices, faces, np.array([[1e-5, 2e-5, 0]])).top_face[0] >= 0, entry
        assert 500 <= len(faces) <= 4100, entry
        assert {MATERIAL_CLASSES[index] for index in np.unique(face_classes(model))} == set(entry.materials)


def test_each_part_is_closed_wound_outwards_and_clear_of_itself(models):
    for model in list(models.values())[::3]:
        surface = model.surface
        starts, ends = surface.faces.ravel().astype(np.int64), np.roll(surface.faces, 1, axis=1).ravel()
        assert (np.sort(starts << 16 | ends) == np.sort(ends.astype(np.int64) << 16 | starts)).all(), model.name
        for index in range(len(model.parts)):
            own = surface.face_parts == index
            for standoff, depth in ((1e-5, 0), (-1e-5, 1)):
                points = near_face_centres(model, own, standoff)
                met = upright_crossings(surface.vertices, surface.faces[own], points)
                assert (met.depth == depth).all(), model.name


def test_parts_overlap_where_they_join(models):
    for model in (model for model in models.values() if len(model.parts) > 1):
        surface = model.surface
        points = near_face_centres(model, slice(None), 0)
        for index in range(1, len(model.parts)):
            own, earlier = surface.face_parts == index, surface.face_parts < index
            sunk = upright_crossings(surface.vertices, surface.faces[earlier], points[own]).depth
            engulfed = upright_crossings(surface.vertices, surface.faces[own], points[earlier]).depth
            assert sunk.sum() + engulfed.sum() >= 2, (model.name, index)


def test_vessels_have_room_that_handles_stay_out_of(models):
    for entry, model in models.items():
        if entry.category in ("bottle", "can", "cup", "mug", "wine-glass"):
            cavity = model.cavity
            assert (np.diff(cavity.heights) > 0).all() and (cavity.radii > 0).all(), entry
            assert 3e-5 < np.trapezoid(np.pi * cavity.radii**2, cavity.heights) < 2e-3, entry
            for part in model.parts:
                assert model.sealed or part.name != "lid", entry
                if part.name == "handle":
                    room = np.interp(part.vertices[:, 2], cavity.heights, cavity.radii)
                    assert (np.linalg.norm(part.vertices[:, :2] - cavity.centre, axis=1) > room).all(), entry


def test_the_catalogue_never_changes(models):
    """Stored data sets and trained models name these objects, so a name must keep its meaning."""
    digest = hashlib.sha256()
    for entry, model in models.items():
        digest.update(repr((entry, [(part.material, part.wall_thickness) for part in model.parts])).encode())
        surface = model.surface
        for array in (surface.vertices, surface.faces, surface.face_covers):
            digest.update(array.tobytes())
    assert digest.hexdigest()[:16] == "b4e0637368dfcaad"


def test_building_needs_only_numpy():
    script = "import sys; from sonictap.assets import catalogue; catalogue.build('mug-003'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"trimesh", "numba", "scipy"} & set(loaded.stdout.split())
