"""How far the arm gets along a path: quick bounds clear most of it, and PyBullet settles the rest."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..assets.robot import Robot
from ..rig import clearance
from ..rig.kinematics import arm_table
from .sweeps import first_suspect_row
from .world import World

if TYPE_CHECKING:
    from .scene import Scene


class Collisions:
    def __init__(self, robot: Robot) -> None:
        self._robot, self._table, self._bulk = robot, arm_table(robot.arm), clearance.robot_bulk(robot)
        self._base = clearance.cylinder(robot, robot.stage.radius, -robot.stage.height, 0)

    def last_clear_row(
        self, path: np.ndarray, finger_angles: np.ndarray, world: World, object_pose: np.ndarray, *, standing: bool
    ) -> int:
        """Of the joints `path` (n, 7). Only an object that is `standing` on the base is in the way."""
        x, y, z = object_pose[:3, 3].tolist()
        around = np.array([x, y, world.radius, z, z + world.height] if standing else [0, 0, 0, -9.0, -9.0])
        bounds, row = (self._base, around, object_pose, world.tree.boxes, world.tree.triangles), 0
        while (suspect := first_suspect_row(self._table, self._bulk, path, row, *bounds)) < len(path):
            seen = finger_angles, world.model.surface, object_pose if standing else None
            if self._scene.collides(path[suspect], *seen):
                while suspect > 1 and self._scene.collides(path[suspect - 1], *seen):
                    suspect -= 1
                return suspect - 1
            row = suspect
        return len(path) - 1

    def close(self) -> None:
        if "_scene" in vars(self):
            vars(self).pop("_scene").close()

    @cached_property
    def _scene(self) -> "Scene":
        from .scene import Scene

        return Scene(self._robot)
