import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from sonictap.assets.materials import material
from sonictap.assets.objects import ObjectModel, Part, Surface
from sonictap.errors import InputError
from sonictap.recordings.labelling import register

YAW, OFFSET, TIP = 2.0, np.array([0.5, -0.3, 0.15]), 0.01


def blocks(*pieces):
    boxes = [trimesh.creation.box(bounds=bounds) for _, bounds in pieces]
    parts = [Part(name, box.vertices, box.faces, material(name)) for (name, _), box in zip(pieces, boxes, strict=True)]
    whole = trimesh.util.concatenate(boxes)
    face_parts = np.repeat(np.arange(len(boxes)), 12)
    return ObjectModel(
        "blocks", "test", tuple(parts), Surface(whole.vertices, whole.faces, face_parts, face_parts * 0 - 1)
    )


STEP = blocks(("wood", [[-0.04, -0.02, 0], [0, 0.02, 0.1]]), ("metal", [[0, -0.02, 0], [0.04, 0.02, 0.05]]))
HALVES = blocks(("wood", [[-0.04, -0.02, 0], [0, 0.02, 0.05]]), ("metal", [[0, -0.02, 0], [0.04, 0.02, 0.05]]))


def touches(model):
    """Pad centres and directions of fingertips that meet the faces askew, and the material that each touches."""
    mesh = trimesh.Trimesh(model.surface.vertices, model.surface.faces, process=False)
    points, faces = trimesh.sample.sample_surface(mesh, 200, seed=0)
    normals = mesh.face_normals[faces]
    open_to_a_finger = (points[:, 2] > 0.005) & (np.abs(points[:, 0]) > 0.012)
    points, normals = points[open_to_a_finger], normals[open_to_a_finger]
    directions = np.random.default_rng(0).normal(0, 0.5, points.shape) - normals
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    turn = Rotation.from_euler("z", YAW)
    pads = turn.apply(points + TIP * (normals + directions)) + OFFSET
    return pads, turn.apply(directions), np.where(points[:, 0] < 0, "wood", "metal")


def test_the_pose_is_found_and_a_stray_contact_is_left_unlabelled():
    pads, directions, truth = touches(STEP)
    pads[0] += 0.2
    fit = register(pads, STEP, directions=directions, tip_radius=TIP)
    assert fit.yaw == pytest.approx(YAW, abs=0.005)
    assert fit.offset == pytest.approx(OFFSET, abs=2e-4)
    assert fit.materials.tolist() == ["", *truth[1:]]
    assert np.flatnonzero(fit.stray).tolist() == [0]


def test_points_alone_are_enough():
    pads, _, truth = touches(STEP)
    assert register(pads, STEP).materials.tolist() == truth.tolist()


def test_a_symmetric_shape_is_not_guessed_until_its_yaw_is_roughly_known():
    pads, directions, truth = touches(HALVES)
    known = {"directions": directions, "tip_radius": TIP, "base_height": OFFSET[2]}
    assert set(register(pads, HALVES, **known).materials) == {""}
    assert register(pads, HALVES, yaw=YAW + 0.2, **known).materials.tolist() == truth.tolist()


def test_a_wrong_size_and_too_few_contacts_are_refused():
    pads = touches(STEP)[0]
    with pytest.raises(InputError, match="does not fit"):
        register(pads * 2.54, STEP, base_height=OFFSET[2] * 2.54)
    with pytest.raises(InputError, match="at least 8"):
        register(pads[:7], STEP)
