"""What the twin taps when the real object is not known: a glass beaker of its size, to be weighted and stiffened."""

from collections.abc import Sequence

import numpy as np
import trimesh
from scipy.optimize import least_squares

from ...assets.materials import material
from ...assets.objects import ObjectModel, Part, Surface
from ...assets.robot import Robot
from ...rig.kinematics import finger_table, fingertips
from ...rig.primitives import Tap
from .pose import planned_poses
from .sounds import Step

# How far its constants may be from glass's, as standard deviations of their logarithms.
DOUBTS = {"density_scale": 0.5, "stiffness_scale": 0.5, "damping_scale": 1.0}
USUAL_TAPS = [Tap("left", z, x) for x in (-0.007, 0.007) for z in (0.0, 0.02, 0.035, 0.1, 0.115, 0.13)]
WALLS = (0.0012, 0.0025, 0.005)  # m
_SECTIONS = 48


def beaker(wall: float, foot: float = 0.04, rim: float = 0.04, height: float = 0.105) -> ObjectModel:
    """Wall, radii and height in m."""
    floor = np.column_stack([np.linspace(0, foot, 5)[:-1], np.zeros(4)])
    outline = np.vstack([floor, np.linspace((foot, 0), (rim, height), 12)])
    mesh = trimesh.creation.revolve(outline, sections=_SECTIONS)
    vertices, faces = np.asarray(mesh.vertices), np.asarray(mesh.faces, np.int32)
    surface = Surface(vertices, faces, np.zeros(len(faces), int), np.full(len(faces), -1))
    return ObjectModel("stand-in", "cup", (Part("wall", vertices, faces, material("glass"), wall),), surface)


def beakers_like(robot: Robot, taps: Sequence[tuple[Tap, Step]]) -> list[ObjectModel]:
    """One for each of `WALLS`, which passes nearest to the places that these taps touched."""
    fingers, poses = finger_table(robot.hand), planned_poses(robot, [tap for tap, _ in taps])
    spheres = []
    for pose, (_, step) in zip(poses, taps, strict=True):
        points, facing = fingertips(fingers, pose, step["finger_angles"].astype(float))
        spheres.append((points - robot.hand.tip_radius * facing)[step["contact"] > 0])
    tips = np.vstack(spheres)  # their centres
    height = float(np.clip(tips[:, 2].max() + 0.003, 0.04, robot.stage.largest_object_height - 0.001))

    def errors(values: np.ndarray) -> np.ndarray:
        radii = np.interp(tips[:, 2], (0, height), values[2:]) + robot.hand.tip_radius
        return np.hstack(
            [np.hypot(*(tips[:, :2] - values[:2]).T) - radii, 0.05 * values[:2], 0.05 * np.diff(values[2:])]
        )

    radii = least_squares(errors, [0, 0, 0.035, 0.035], loss="cauchy", f_scale=0.002, x_scale=0.01).x[2:]  # pyright: ignore
    # Whole millimetres, so that its modes are found in the cache another time.
    return [beaker(wall, *np.round([*radii.clip(0.015, 0.07), height], 3).tolist()) for wall in WALLS]
