import numpy as np
import pytest
import trimesh

from sonictap.assets.catalogue.meshes import Shape, regular_polygon
from sonictap.assets.catalogue.pieces import assemble, vessel, wall
from sonictap.assets.materials import material

OPEN_BOX = Shape([(0, 0), (20, 0), (20, 50)], regular_polygon(4))


def as_trimesh(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)


def test_a_thick_wall_is_a_solid_around_its_cavity():
    box = assemble("box", "cup", [vessel(material("oak"), OPEN_BOX, 4)])
    room = 0.032**2 * 0.046
    assert box.parts[0].wall_thickness is None
    assert not box.sealed
    assert as_trimesh(box.parts[0]).volume == pytest.approx(0.04**2 * 0.05 - room)
    assert np.trapezoid(np.pi * box.cavity.radii**2, box.cavity.heights) == pytest.approx(room, rel=1e-4)


def test_a_thin_wall_is_its_middle_surface():
    box = assemble("box", "cup", [vessel(material("steel"), OPEN_BOX, 1)])
    assert box.parts[0].wall_thickness == 0.001
    assert as_trimesh(box.parts[0]).area == pytest.approx(0.039**2 + 4 * 0.039 * 0.0495)
    assert as_trimesh(box.surface).volume == pytest.approx(0.04**2 * 0.05 - 0.038**2 * 0.049)


def test_a_wall_keeps_its_thickness_up_to_an_apex():
    pyramid = Shape([(0, 0), (30, 0), (0, 40)], regular_polygon(4))
    whole, inner_sphere = 60**2 * 40 / 3, 15
    hollow = as_trimesh(wall("body", material("glass"), pyramid, 3).surface)
    assert hollow.volume == pytest.approx(whole * (1 - (1 - 3 / inner_sphere) ** 3))
