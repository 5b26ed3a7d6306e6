"""Pictures of the scene, drawn by PyBullet off screen or in a window."""

import os
import sys

import numpy as np
import pybullet

from ..assets.clouds import face_classes
from ..assets.materials import CLASS_COLOURS, MATERIAL_CLASSES
from ..assets.objects import ObjectModel
from ..assets.robot import Robot
from ..errors import InputError
from ..rig.kinematics import arm_table, finger_point, finger_table, link_frames
from ..rig.streams import FINGERS
from .scene import PANDA_MESHES, Client

_WIDTH, _HEIGHT = 640, 480
_CAMERA = {"distance": 1.05, "yaw": 62, "pitch": -16}
_WHITE, _DARK, _BLUE, _BRASS = (
    (0.95, 0.95, 0.95, 1),
    (0.2, 0.2, 0.22, 1),
    (0.25, 0.45, 0.8, 1),
    (0.9, 0.7, 0.25, 1),
)
_FINGER_BEADS = 14


class View:
    def __init__(self, robot: Robot, *, window: bool) -> None:
        # Without a screen PyBullet would end the whole process.
        if window and sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise InputError('render_mode="human" needs a screen, and DISPLAY is not set; use "rgb_array"')
        try:
            self._robot, self._client = robot, Client(pybullet.GUI if window else pybullet.DIRECT)
        except pybullet.error as error:
            raise InputError(f'cannot open a window ({error}); use "rgb_array" for all but one env') from error
        self._table, self._fingers = arm_table(robot.arm), finger_table(robot.hand)
        self._model: ObjectModel | None = None
        self._target = (robot.stage.centre[0] - 0.12, robot.stage.centre[1] + 0.14, robot.stage.height + 0.19)
        # Beads from the tip back to the joint: distance along the chord, and ahead of it.
        along = np.linspace(self._fingers[1, 0], 0, _FINGER_BEADS)
        self._beads = np.column_stack(
            (along, np.interp(along, [0, *self._fingers[:0:-1, 0]], [0, *self._fingers[:0:-1, 1]]))
        )
        if window:
            self._client.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0)
            self._client.resetDebugVisualizerCamera(*_CAMERA.values(), self._target)

    def close(self) -> None:
        self._client.close()

    def show(self, model: ObjectModel, object_pose: np.ndarray, joints: np.ndarray, angles: np.ndarray) -> None:
        client, frames = self._client, np.empty((8, 3, 4))
        client.configureDebugVisualizer(pybullet.COV_ENABLE_RENDERING, 0)  # or a window redraws after every call
        if model is not self._model:
            self._build(model)
        link_frames(self._table, joints, frames)
        for body, frame in zip(self._links, frames, strict=True):
            client.place(body, frame)
        for body in self._object:
            client.place(body, object_pose)
        for finger, bodies in enumerate(self._finger_bodies):
            for body, (along, ahead) in zip(bodies, self._beads, strict=True):
                place = finger_point(self._fingers, frames[7], finger, angles[finger], along, ahead)
                client.resetBasePositionAndOrientation(body, place, (0, 0, 0, 1))
        client.configureDebugVisualizer(pybullet.COV_ENABLE_RENDERING, 1)

    def picture(self) -> np.ndarray:
        """(480, 640, 3) uint8."""
        camera = pybullet.computeViewMatrixFromYawPitchRoll(self._target, **_CAMERA, roll=0, upAxisIndex=2)
        lens = pybullet.computeProjectionMatrixFOV(42, _WIDTH / _HEIGHT, 0.05, 5)
        pixels = self._client.getCameraImage(_WIDTH, _HEIGHT, camera, lens, lightDirection=(3, -1, 4))[2]
        return np.asarray(pixels, np.uint8).reshape(_HEIGHT, _WIDTH, 4)[..., :3].copy()

    def _build(self, model: ObjectModel) -> None:
        hand, stage = self._robot.hand, self._robot.stage
        self._client.resetSimulation()
        self._add(pybullet.GEOM_BOX, (0.78, 0.68, 0.52, 1), (0.35, 0, -0.02), halfExtents=(0.6, 0.6, 0.02))
        self._add(
            pybullet.GEOM_CYLINDER,
            _DARK,
            (*stage.centre, stage.height / 2),
            radius=stage.radius,
            length=stage.height,
        )
        files = [
            "collision/link0.obj",
            *(f"visual/link{link}.obj" for link in range(1, 7)),
            "collision/link7.obj",
        ]
        self._links = [self._add(pybullet.GEOM_MESH, _WHITE, fileName=str(PANDA_MESHES / file)) for file in files][1:]
        self._links.append(
            self._add(pybullet.GEOM_BOX, _BLUE, (0, 0, hand.palm[2] / 2), halfExtents=np.divide(hand.palm, 2))
        )
        beads = [(_BRASS, hand.tip_radius)] + [(_WHITE, hand.link_radius)] * (_FINGER_BEADS - 1)
        self._finger_bodies = [
            [self._add(pybullet.GEOM_SPHERE, colour, radius=radius) for colour, radius in beads] for _ in range(FINGERS)
        ]
        classes, self._object = face_classes(model), []
        for label in np.unique(classes):
            colour = (*np.divide(CLASS_COLOURS[MATERIAL_CLASSES[label]], 255), 1)
            with self._client.mesh_file(model.surface.vertices[model.surface.faces[classes == label]]) as file:
                self._object.append(self._add(pybullet.GEOM_MESH, colour, fileName=file))
        self._model = model

    def _add(self, kind: int, colour: tuple[float, ...], offset: tuple[float, ...] = (0, 0, 0), **size: object) -> int:
        shape = self._client.createVisualShape(kind, rgbaColor=colour, visualFramePosition=offset, **size)
        return self._client.createMultiBody(0, -1, shape)
