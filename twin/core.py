"""The one simulator: a stateful core that advances by segments of motion."""

import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..assets.robot import Robot
from ..rig.backend import Placed, Setup
from ..rig.guards import NO_GUARD, ContactGuard
from ..rig.kinematics import arm_table, finger_table, hand_pose, hand_poses
from ..rig.streams import FINGERS, Streams
from . import servos as servo_model
from .collisions import Collisions
from .grip import GRAVITY, grip_strength
from .influences import Influences
from .servos import TICK, TICK_SECONDS
from .sweeps import NO_STOP, OPEN, STOP, find_stops, first_near_row
from .tape import Tape
from .world import Pickup, World, build_world

if TYPE_CHECKING:
    from .acoustics import Acoustics

_ON_BASE = 0.004  # m within which a released object is standing
_NO_POLLS, _NO_COUNTS = np.zeros((3, FINGERS, 0)), np.zeros(FINGERS, np.int64)
_NO_TRACE, _NO_AUDIO = np.zeros((0, FINGERS, 4)), np.zeros((FINGERS, 0), np.float32)


@dataclass
class CoreState:
    """All that changes during an episode."""

    world: World
    joints: np.ndarray
    object_pose: np.ndarray  # (4, 4) in the arm's base frame
    servos: np.ndarray
    acoustics: "Acoustics | None"
    influences: Influences
    stops: np.ndarray
    stops_known: bool = False
    support: Literal["base", "hand", "fallen"] = "base"
    tick: int = 0

    def copy(self) -> "CoreState":
        return copy.deepcopy(self, {id(self.world): self.world, id(self.world.model): self.world.model})


class Core:
    """Call `reset`, then give the servos commands and `advance` in ticks of 63 samples.

    Where the fingers would meet the object is worked out at the ends of a segment, so while the arm moves
    closed fingers near it, keep segments to `clear_rows` or some tens of milliseconds.
    """

    state: CoreState

    def __init__(
        self, robot: Robot, *, audio: bool = True, pickup: Pickup = "fingertips", randomize: bool = True
    ) -> None:
        self.robot, self._audio, self._randomize = robot, audio, randomize
        self._pickup: Pickup = pickup
        self.table, self._fingers = arm_table(robot.arm), finger_table(robot.hand)
        self._collisions = Collisions(robot)
        self.poll_ticks = round(robot.servos.poll_period / TICK_SECONDS)
        self._tape: Tape | None = None

    def reset(self, setup: Setup, joints: np.ndarray) -> Placed:
        """Stand a new object on the base, with the arm at `joints` (7,) and the fingers open."""
        world = build_world(self.robot, setup, randomize=self._randomize)
        influences = Influences(world)
        acoustics = None
        if self._audio:
            from .acoustics import Acoustics

            acoustics = Acoustics(self.robot, world, self._pickup)
        servos = servo_model.new_servos(self.robot, world.conditions)
        self.state = CoreState(
            world, joints, world.standing_pose, servos, acoustics, influences, np.zeros(FINGERS, STOP)
        )
        self._tape = None
        influences.load(acoustics)
        return world.placed

    def close(self) -> None:
        self._collisions.close()

    @property
    def time(self) -> float:
        return self.state.tick * TICK_SECONDS

    def command_finger(self, finger: int, target: float, seconds: float) -> None:
        servo_model.command(self.state.servos, finger, target, seconds)

    def read_servo(self, finger: int) -> tuple[float, float]:
        """The angle in rad and the voltage in V that this servo would report now."""
        return servo_model.read(self.state.servos, finger, self.state.world.seed, self.state.tick)

    def start_recording(self) -> None:
        self._tape = Tape(self.state.tick, self.state.joints, self.poll_ticks, audio=self._audio)

    def recorded(self) -> Streams:
        """What has been recorded so far."""
        assert self._tape is not None, "start_recording comes first"
        return self._tape.streams(self.state.tick)

    def stop_recording(self) -> Streams:
        streams, self._tape = self.recorded(), None
        return streams

    def advance(self, ticks: int, path: np.ndarray | None = None, guard: ContactGuard | None = None) -> bool:
        """Let `ticks` pass, or fewer once all fingers under a `guard` have touched.

        `path` (n, 7) gives the arm's joints at even steps over the segment, both ends included. False means
        that a collision stopped the arm at its last clear row.
        """
        state = self.state
        if path is None:
            if not state.stops_known and self._fingers_out():
                self._find_stops(state.joints)
            self._step(ticks, None, guard)
            return True
        if state.support == "base" and self._can_lift():
            start, end = hand_poses(self.table, path[[0, -1]])[:, 2, 3]
            if end > start + 1e-4:
                self._support("hand")
        seen = state.servos["angle"], state.world, state.object_pose
        last = self._collisions.last_clear_row(path, *seen, standing=state.support == "base")
        if last:
            self._move(max(ticks * last // (len(path) - 1), 1), path[: last + 1], guard)
        return last == len(path) - 1

    def clear_rows(self, path: np.ndarray) -> int:
        """How many steps along `path` (n, 7) need no fresh look at where the fingers meet the object."""
        state = self.state
        if not self._fingers_out() or state.support == "fallen" or self._can_lift():
            return len(path) - 1
        poses, tree = np.linalg.inv(state.object_pose) @ hand_poses(self.table, path), state.world.tree
        return max(
            first_near_row(tree.boxes, tree.triangles, self._fingers, poses, state.servos["angle"].copy()) - 1, 1
        )

    def _move(self, ticks: int, path: np.ndarray, guard: ContactGuard | None) -> None:
        state = self.state
        if not self._fingers_out():
            state.stops_known, state.servos["stop"] = False, NO_STOP
            self._step(ticks, path, guard)
            return
        if not state.stops_known:
            self._find_stops(state.joints)
        if state.support == "hand":
            self._carry(ticks, path, guard)
            return
        start, end = hand_poses(self.table, path[[0, -1]])
        before = np.minimum(state.servos["stop"], state.servos["angle"] + 0.05)
        seconds, shift = ticks * TICK_SECONDS, (end - start)[:3, 3]
        self._find_stops(path[-1], state.object_pose[:3, :3].T @ shift / seconds)
        # A finger that meets an edge end-on rides up over it: its stop cannot jump back faster than this.
        after = np.maximum(state.servos["stop"], before - 3 * np.linalg.norm(shift) / self.robot.hand.finger_length)
        leaving = after > before + 0.1
        state.servos["stop"] = np.where(leaving, after, before)
        state.servos["stop_rate"] = np.where(leaving, 0, after - before) / seconds
        self._step(ticks, path, guard)
        state.servos["stop_rate"] = 0
        if state.acoustics:
            state.acoustics.stop_sliding()

    def _carry(self, ticks: int, path: np.ndarray, guard: ContactGuard | None) -> None:
        """Move with the object in the hand, until its inertia is more than the grip can hold."""
        state = self.state
        in_hand = np.linalg.inv(hand_pose(self.table, state.joints)) @ state.object_pose
        centres = hand_poses(self.table, path) @ (in_hand @ [0, 0, state.world.height / 2, 1])
        accelerations = np.diff(centres[:, :3], 2, axis=0) * ((len(path) - 1) / (ticks * TICK_SECONDS)) ** 2
        # Over very short steps the differences are the jitter of a measured arm, not inertia.
        loads = self._weight() * np.linalg.norm(accelerations - GRAVITY, axis=1) / -GRAVITY[2] * (ticks > len(path))
        slips = np.flatnonzero(loads > self._strength())
        if len(slips):
            row = int(slips[0]) + 1
            held = max(ticks * row // (len(path) - 1), 1)
            self._step(held, path[: row + 1], guard, in_hand)
            self._support("fallen")
            self._step(ticks - held, path[row:], guard)
        else:
            self._step(ticks, path, guard, in_hand)

    def _step(
        self,
        ticks: int,
        path: np.ndarray | None,
        guard: ContactGuard | None,
        in_hand: np.ndarray | None = None,
    ) -> None:
        state, tape, acoustics = self.state, self._tape, self.state.acoustics
        listening = acoustics is not None and (tape is not None or acoustics.awake or self._fingers_out())
        trace = np.empty((ticks + 1, FINGERS, 4)) if listening else _NO_TRACE
        if tape:
            tape.make_room(state.tick + ticks)
        polls = (tape.polls, tape.poll_counts) if tape else (_NO_POLLS, _NO_COUNTS)
        watched = guard.fingers if guard and path is None else NO_GUARD
        ticks = servo_model.run_servos(
            state.servos, state.world.seed, state.tick, ticks, self.poll_ticks, watched, *polls, trace
        )
        if acoustics and listening:
            fine = None if path is None or not (tape or in_hand is not None) else _each_tick(path, ticks)
            poses = None if fine is None or in_hand is None else hand_poses(self.table, fine) @ in_hand
            speeds = None if fine is None else np.diff(fine, axis=0) / TICK_SECONDS
            drive = state.influences.advance(ticks, state.object_pose, poses) if state.support != "fallen" else None
            audio, offset = (tape.audio, (state.tick - tape.first_tick) * TICK) if tape else (_NO_AUDIO, 0)
            acoustics.advance(state.tick, trace[: ticks + 1], speeds, drive, audio, offset)
        elif state.influences.pouring:
            state.influences.advance(ticks, state.object_pose, None)
        if path is not None:
            state.joints = path[-1]
            if tape:
                tape.add_arm(state.tick, state.tick + ticks, path)
            if in_hand is not None:
                state.object_pose = hand_pose(self.table, state.joints) @ in_hand
        state.tick += ticks
        if state.influences.changed:
            state.influences.load(acoustics)
            if acoustics and state.stops_known:
                acoustics.touch(state.stops)
        if state.support == "hand" and not self._can_lift():
            standing = np.abs(state.object_pose - state.world.standing_pose)[2].max() < _ON_BASE
            self._support("base" if standing else "fallen")

    def _find_stops(self, joints: np.ndarray, sliding: np.ndarray | None = None) -> None:
        state, tree = self.state, self.state.world.tree
        pose = self._in_object(hand_pose(self.table, joints))
        stops = find_stops(tree.boxes, tree.triangles, tree.faces, self._fingers, pose, state.servos["angle"].copy())
        state.stops, state.stops_known, state.servos["stop"] = stops, True, stops["angle"]
        yielding = [
            1 / finger + state.world.law_at(face).yielding / max(ratio, 0.3) ** 2
            for finger, face, ratio in zip(
                state.world.conditions["finger_stiffness"].tolist(),
                stops["face"].tolist(),
                stops["ratio"].tolist(),
                strict=True,
            )
        ]
        state.servos["stiffness"] = [self.robot.hand.finger_length**2 / value for value in yielding]
        if state.acoustics:
            state.acoustics.touch(stops, sliding)

    def _support(self, support: Literal["base", "hand", "fallen"]) -> None:
        state = self.state
        state.support = support
        if support == "fallen":
            # It comes to rest on the table, out of the robot's way.
            state.object_pose = state.world.standing_pose.copy()
            state.object_pose[:3, 3] += 0.3, -0.25, -self.robot.stage.height
            self._find_stops(state.joints)
        elif state.acoustics:
            state.acoustics.support(carried=support == "hand")
            state.influences.load(state.acoustics)
            state.acoustics.touch(state.stops)

    def _can_lift(self) -> bool:
        state = self.state
        return not state.world.placed.mounted and state.stops_known and self._strength() > self._weight()

    def _strength(self) -> float:
        state = self.state
        forces = state.servos["load"] / self.robot.hand.finger_length
        axis = self._in_object(hand_pose(self.table, state.joints))[:3, 2]
        return grip_strength(state.world, state.stops, forces, axis)

    def _weight(self) -> float:
        return (self.state.world.mass + self.state.influences.mass) * -GRAVITY[2]

    def _fingers_out(self) -> bool:
        servos = self.state.servos
        return max(*servos["angle"].tolist(), *servos["target"].tolist()) > OPEN

    def _in_object(self, pose: np.ndarray) -> np.ndarray:
        """(3, 4) upper rows of a pose in the object's frame."""
        turn = self.state.object_pose[:3, :3].T
        local = turn @ pose[:3]
        local[:, 3] -= turn @ self.state.object_pose[:3, 3]
        return local


def _each_tick(path: np.ndarray, ticks: int) -> np.ndarray:
    """(ticks + 1, 7) joints on a smooth curve through evenly spaced rows."""
    if len(path) == ticks + 1:
        return path
    share = np.linspace(0, 1, ticks + 1)
    if len(path) == 2:
        return path[0] + share[:, None] * (path[1] - path[0])
    from scipy.interpolate import CubicSpline

    return CubicSpline(np.linspace(0, 1, len(path)), path)(share)
