"""The twin as a backend: whole motions go to the core, and free motion is skipped in one segment."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..assets.robot import Robot
from ..rig.backend import Placed, Setup
from ..rig.guards import ArmGuard, ProbeGuard
from ..rig.motions import ArmMove, FingerMove, Motion
from ..rig.planner import Planner
from ..rig.streams import FINGERS, Status, Streams
from .conditions import MATERIAL_SCALES
from .core import Core, CoreState
from .profile import ProfileSource, load_profile
from .servos import TICK_SECONDS
from .sweeps import place_stops
from .tape import ROW_TICKS
from .world import Pickup

if TYPE_CHECKING:
    from .view import View

_POUR_TICKS = 175  # the wall's pitch follows a pour in steps of a quarter second


class TwinBackend:
    """Draws centre on the `profile`. `conditions` are pinned in every episode, unless a reset pins them otherwise."""

    has_arm = True

    def __init__(
        self,
        robot: Robot,
        *,
        audio: bool = True,
        pickup: Pickup = "fingertips",
        randomize: bool = True,
        conditions: Mapping[str, Any] | None = None,
        profile: ProfileSource | None = None,
    ) -> None:
        self.robot = robot
        self.profile = None if profile is None else load_profile(profile)
        self._randomize = randomize
        self.core = Core(robot, audio=audio, pickup=pickup, randomize=randomize)
        self._conditions = dict(conditions or {})
        self._parked = Planner(robot).hub_joints["top"]
        self._view: View | None = None
        self._status: Status | None = None
        self._touched: tuple[np.ndarray, np.ndarray] | None = None

    def reset(self, setup: Setup) -> Placed:
        self._status = self._touched = None
        rig = {}
        if self.profile:
            rig = self.profile.draw(setup.seed) if self._randomize else self.profile.conditions
        return self.core.reset(replace(setup, conditions={**rig, **self._conditions, **setup.conditions}), self._parked)

    def status(self) -> Status:
        if self._status is None:
            servos = self.core.state.servos
            self._status = Status(
                self.core.time,
                self.core.state.joints,
                servos["read_angle"].copy(),
                servos["read_voltage"].copy(),
            )
        return self._status

    def run(self, motion: Motion) -> bool:
        core, clear = self.core, True
        if isinstance(motion, ArmMove):
            clear = self._move_arm(motion)
        elif isinstance(motion, FingerMove):
            angles = self.status().finger_angles
            for finger, (target, seconds) in enumerate(
                zip(motion.targets.tolist(), motion.ramp_seconds(angles).tolist(), strict=True)
            ):
                core.command_finger(finger, target, seconds)
            core.advance(_ticks(motion.duration(angles)), guard=motion.guard)
        else:
            ticks = _ticks(motion.duration)
            if motion.cue:
                core.state.influences.cue(motion.cue, motion.duration)
            piece = _POUR_TICKS if core.state.influences.pouring else ticks
            for done in range(0, ticks, piece):
                core.advance(min(piece, ticks - done))
            self._touched = core.state.stops, core.state.object_pose
        self._status = None
        return clear

    def start_recording(self) -> None:
        self.core.start_recording()

    def stop_recording(self) -> Streams:
        return self.core.stop_recording()

    def close(self) -> None:
        self.core.close()
        if self._view:
            self._view.close()
            self._view = None

    def episode_truth(self) -> dict[str, Any]:
        world = self.core.state.world
        # Objects differ in their number of parts, and vector envs can stack only arrays of one shape.
        conditions = {
            name: tuple(value.tolist()) if name in MATERIAL_SCALES else value.copy()
            for name, value in world.conditions.items()
        }
        return {
            **self.step_truth(np.zeros(FINGERS, bool)),
            "category": world.model.category,
            "conditions": conditions,
        }

    def step_truth(self, contact: np.ndarray) -> dict[str, Any]:
        """What the fingers marked in `contact` (4,) really touched, in the arm's base frame."""
        state, materials = self.core.state, [""] * FINGERS
        points, normals = np.zeros((FINGERS, 3)), np.zeros((FINGERS, 3))
        if self._touched and True in contact.tolist():
            stops, pose = self._touched
            for finger, face in enumerate(place_stops(stops, pose, contact, points, normals)):
                if face >= 0:
                    materials[finger] = state.world.law_at(face).material.label
        return {
            "object": state.world.model.name,
            "object_pose": state.object_pose.copy(),
            "support": state.support,
            "contents": str(state.influences.contents or ""),
            "materials": materials,
            "points": points,
            "normals": normals,
        }

    def get_state(self) -> CoreState:
        return self.core.state.copy()

    def set_state(self, state: CoreState) -> None:
        self.core.state, self._status, self._touched = state.copy(), None, None

    def render(self, *, window: bool, angles: np.ndarray | None = None) -> np.ndarray | None:
        """Draw the scene; with `angles` (4,), the fingers are drawn there instead of where they are."""
        from .view import View

        state = self.core.state
        self._view = self._view or View(self.robot, window=window)
        self._view.show(
            state.world.model, state.object_pose, state.joints, state.servos["angle"] if angles is None else angles
        )
        return None if window else self._view.picture()

    def _move_arm(self, move: ArmMove) -> bool:
        core, rows = self.core, move.joints
        while len(rows) > 1:
            count, before = core.clear_rows(rows), core.time
            if not core.advance(count * ROW_TICKS, rows[: count + 1]):
                return False
            if move.guard and self._felt(move.guard, before):
                break
            rows = rows[count:]
        return True

    def _felt(self, guard: ArmGuard, since: float) -> bool:
        core, fingers = self.core, range(FINGERS)
        if isinstance(guard, ProbeGuard):
            streams, fingers = core.recorded(), [guard.finger]
            if streams.audio is not None:
                guard.hear(streams.end, streams.audio[guard.finger, streams.sample_at(since) :])
        return any(guard.feel(finger, core.time, *core.read_servo(finger)) for finger in fingers)


def _ticks(seconds: float) -> int:
    return max(round(seconds / TICK_SECONDS), 1)
