"""The rig and the object in PyBullet, which settles the collisions that the quick bounds leave open."""

import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pybullet
import pybullet_data
from scipy.spatial.transform import Rotation

from ..assets.meshes.stl import binary_stl
from ..assets.objects import Surface
from ..assets.robot import Robot
from ..rig.kinematics import arm_table, finger_point, finger_table, link_frames
from ..rig.streams import FINGERS
from .sweeps import OPEN

PANDA_MESHES = Path(pybullet_data.getDataPath()) / "franka_panda" / "meshes"
_UPRIGHT = (0, 0, 0, 1)


class Client:
    """One PyBullet connection, whose functions are its methods. It closes itself when it is dropped."""

    def __init__(self, mode: int = pybullet.DIRECT) -> None:
        self._id = pybullet.connect(mode)
        self.close = weakref.finalize(self, _disconnect, self._id)

    def __getattr__(self, name: str) -> Any:
        function = getattr(pybullet, name)
        return lambda *arguments, **options: function(*arguments, **options, physicsClientId=self._id)

    @contextmanager
    def mesh_file(self, triangles: np.ndarray) -> Iterator[str]:
        """A short-lived STL of `triangles` (m, 3, 3). PyBullet never frees vertices that are passed as lists."""
        self.setPhysicsEngineParameter(enableFileCaching=0)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "mesh.stl"
            path.write_bytes(binary_stl(triangles))
            yield str(path)

    def place(self, body: int, pose: np.ndarray) -> None:
        self.resetBasePositionAndOrientation(body, pose[:3, 3], Rotation.from_matrix(pose[:3, :3]).as_quat())


def _disconnect(client: int) -> None:
    if pybullet.isConnected(client):
        pybullet.disconnect(client)


class Scene:
    """Shapes are made when first needed. Only `resetSimulation` frees a mesh, so a new object clears them all."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._client = robot, Client()
        self._table, self._fingers = arm_table(robot.arm), finger_table(robot.hand)
        self._surface: Surface | None = None

    def close(self) -> None:
        self._client.close()

    def collides(
        self, joints: np.ndarray, angles: np.ndarray, surface: Surface, object_pose: np.ndarray | None
    ) -> bool:
        """Whether the robot touches the table, the base or, unless `object_pose` is None, the object."""
        if surface is not self._surface:
            self._build(surface)
        client, frames = self._client, np.empty((8, 3, 4))
        link_frames(self._table, joints, frames)
        obstacles = self._fixtures
        if object_pose is not None:
            turn = Rotation.from_matrix(object_pose[:3, :3]).as_quat()
            obstacles = [(self._object, object_pose[:3, 3], turn), *obstacles]
        turns = Rotation.from_matrix(frames[:, :, :3]).as_quat()
        movers = [(shape, frames[link, :, 3], turns[link]) for link, shape in self._links.items()]
        movers.append((self._palm, frames[7] @ [0, 0, self._robot.hand.palm[2] / 2, 1], turns[7]))
        for finger in range(FINGERS):
            if angles[finger] < OPEN:
                movers += [
                    (
                        shape,
                        finger_point(self._fingers, frames[7], finger, angles[finger], along, ahead),
                        turns[7],
                    )
                    for shape, (along, ahead) in zip(self._spheres, self._fingers[1:, :2], strict=True)
                ]
        return any(
            client.getClosestPoints(-1, -1, 0.0, **_placed("A", *mover), **_placed("B", *obstacle))
            for obstacle in obstacles
            for mover in movers
        )

    def _build(self, surface: Surface) -> None:
        client, stage = self._client, self._robot.stage
        client.resetSimulation()
        shape = client.createCollisionShape
        self._links = {
            link: shape(pybullet.GEOM_MESH, fileName=str(PANDA_MESHES / "collision" / f"link{link + 1}.obj"))
            for link in range(2, 7)
        }
        self._palm = shape(pybullet.GEOM_BOX, halfExtents=np.divide(self._robot.hand.palm, 2))
        self._spheres = [shape(pybullet.GEOM_SPHERE, radius=radius) for radius in self._fingers[1:, 2]]
        table = shape(pybullet.GEOM_BOX, halfExtents=(1.5, 1.5, 0.05))
        base = shape(pybullet.GEOM_CYLINDER, radius=stage.radius, height=stage.height)
        self._fixtures = [(table, (0, 0, -0.05), _UPRIGHT), (base, (*stage.centre, stage.height / 2), _UPRIGHT)]
        with client.mesh_file(surface.vertices[surface.faces]) as file:
            self._object = shape(pybullet.GEOM_MESH, fileName=file, flags=pybullet.GEOM_FORCE_CONCAVE_TRIMESH)
        self._surface = surface


def _placed(side: str, shape: int, position: Any, quaternion: Any) -> dict[str, Any]:
    return {
        f"collisionShape{side}": shape,
        f"collisionShapePosition{side}": position,
        f"collisionShapeOrientation{side}": quaternion,
    }
