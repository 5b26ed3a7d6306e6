"""Where a known object stood, from the angles at which the fingers met it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from ...assets.objects import ObjectModel
from ...assets.robot import Robot
from ...rig.kinematics import finger_table
from ...rig.planner import Planner, Station
from ...rig.primitives import Tap
from ...rig.streams import FINGERS
from ...twin.conditions import VARIED
from ...twin.mesh_tree import MeshTree
from ...twin.sweeps import find_stops
from .sounds import Step

_MOST_TAPS = 24
_YAWS = np.linspace(-np.pi, np.pi, 72, endpoint=False)
_UNITS = np.array([1e-3, 1e-3, 0.02, 0.01])  # m, m, rad of yaw, and rad that a finger rests past the surface


class Pose(NamedTuple):
    position: tuple[float, float]  # m from the base's axis
    yaw: float
    misfit: float  # m within which three contacts in four lie of the surface, along the finger's arc


def planned_poses(robot: Robot, taps: Sequence[Tap]) -> np.ndarray:
    """(n, 4, 4) of the hand in the stage frame, as the twin will hold it when it plays the taps."""
    planner = Planner(robot)
    poses = np.array([planner.pose_at(Station(t.side, t.x, t.y, t.z).backed_off(t.clearance)) for t in taps])
    poses[:, :3, 3] -= *robot.stage.centre, robot.stage.height
    return poses


def locate(model: ObjectModel, robot: Robot, taps: Sequence[tuple[Tap, Step]]) -> Pose:
    """The pose at which the same taps would stop where these did, each of which touched."""
    chosen = taps[:: -(-len(taps) // _MOST_TAPS)]
    tree, hands = (
        MeshTree(model.surface.vertices, model.surface.faces),
        planned_poses(robot, [t for t, _ in chosen])[:, :3],
    )
    angles = np.array([step["finger_angles"] for _, step in chosen], float)
    touched = np.array([step["contact"] for _, step in chosen], bool)
    mesh, opened = (tree.boxes, tree.triangles, tree.faces, finger_table(robot.hand)), np.zeros(FINGERS)

    def errors(values: np.ndarray) -> np.ndarray:
        x, y, yaw, overshoot = values * _UNITS
        local = hands.copy()
        local[:, :2, 3] -= x, y
        local = np.array([[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]]) @ local
        stops = np.array([find_stops(*mesh, hand, opened)["angle"] for hand in local])
        late = np.minimum(stops + overshoot, np.pi) - angles
        # A finger that met nothing says only that nothing stood in its way.
        return np.where(touched, late, np.minimum(late, 0)).ravel()

    def settle(start: np.ndarray, scale: float) -> tuple[float, np.ndarray]:
        def with_priors(shift: np.ndarray) -> np.ndarray:
            return np.append(errors(start + shift - 1), 0.003 * (start + shift - 1)[3])

        # Starting from ones makes the differences that least_squares takes a fixed size.
        fit = least_squares(with_priors, np.ones(4), loss="cauchy", f_scale=scale, diff_step=0.1, ftol=1e-2, max_nfev=9)
        return fit.cost, start + fit.x - 1

    starts = [np.array([0, 0, yaw / _UNITS[2], 0]) for yaw in _YAWS]
    costs = np.array([np.log1p((errors(start) / 0.08) ** 2).sum() for start in starts])
    dips = [n for n in np.argsort(costs) if costs[n] <= min(costs[n - 1], costs[(n + 1) % len(costs)])]
    _, best = min((settle(settle(starts[n], 0.08)[1], 0.015) for n in dips[:4]), key=lambda fit: fit[0])
    x, y = np.clip(best[:2] * _UNITS[:2], VARIED["position"].least, VARIED["position"].most).tolist()
    best[:2] = (x, y) / _UNITS[:2]  # the misfit is of the place where the twin can stand it
    misfit = np.quantile(np.abs(errors(best))[touched.ravel()], 0.75) * robot.hand.finger_length
    return Pose((x, y), float(best[2] * _UNITS[2]), float(misfit))
