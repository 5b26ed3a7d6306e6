"""Arm paths between the hand's stations, checked before anything moves."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..assets.robot import Robot
from ..errors import InputError
from . import clearance
from .kinematics import arm_table, fill_jacobian, finger_table, hand_pose, link_frames, reach
from .primitives import SIDES
from .trajectories import broken_limit, straight_path, timed_path

# Columns are the hand's x, y and z in the arm's base frame. From the sides, the hand's y is up.
ROTATIONS = {
    "top": np.array([[1.0, 0, 0], [0, -1, 0], [0, 0, -1]]),
    "left": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "back": np.array([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]]),
}
_AXES = {
    "top": (2, 1.0),
    "left": (1, 1.0),
    "back": (0, -1.0),
}  # the coordinate, and its sign, to back away along
_SAME_PLACE = 0.001
_ON_POSTURE = 0.05  # rad within which measured joints count as being at a side
_BASE_MARGIN = 0.002


class Refused(Exception):
    """A primitive cannot be carried out, and nothing has moved."""


class Station(NamedTuple):
    """Where the hand is: the centre of its palm's face in the stage frame, and its roll about its own z."""

    side: str
    x: float
    y: float
    z: float
    roll: float = 0.0

    def backed_off(self, distance: float) -> "Station":
        axis, sign = _AXES[self.side]
        place = [self.x, self.y, self.z]
        place[axis] += sign * distance
        return Station(self.side, place[0], place[1], place[2], self.roll)

    @property
    def standoff(self) -> float:
        """How far the palm is from the stage's origin along the hand's axis."""
        axis, sign = _AXES[self.side]
        return sign * float(self[1 + axis])


class Planner:
    """Plans paths as rows of joints (n, 7), one each `ARM_INTERVAL`, or raises `Refused`.

    The hand enters the space of the largest allowed object only along its own axis. It moves sideways
    outside that space, and changes sides by way of each side's hub.
    """

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        arm, stage, motion = robot.arm, robot.stage, robot.motion
        self.table, self.fingers = arm_table(arm), finger_table(robot.hand)
        self.origin = np.array([*stage.centre, stage.height])
        self.base = clearance.cylinder(robot, stage.radius, -stage.height, 0)
        self._kept_out = clearance.cylinder(robot, stage.largest_object_radius, 0, stage.largest_object_height)
        self._bulk = clearance.robot_bulk(robot)
        self._bounds = np.array([np.add(arm.lower, arm.limit_margin), np.subtract(arm.upper, arm.limit_margin)])
        full = np.array([arm.speed, arm.acceleration])
        self._limits = full * [[motion.speed_fraction], [motion.acceleration_fraction]]
        self.shake_limits = full * [[motion.shake_speed_fraction], [motion.shake_acceleration_fraction]]
        self._elbows = {side: self._elbow(getattr(arm.postures, side)) for side in SIDES}
        # From the centre of the palm's face in the stage frame to the flange in the arm's base frame.
        self._to_flange = {side: (self.origin - robot.hand.palm[2] * ROTATIONS[side][:, 2]).tolist() for side in SIDES}
        aside, above = stage.largest_object_radius + stage.margin, stage.largest_object_height + stage.margin
        self._outside = {"top": above, "left": aside, "back": aside}
        self.hubs = {
            "top": Station("top", 0, 0, above + 0.03),
            "left": Station("left", 0, aside + 0.04, above),
            "back": Station("back", -aside - 0.02, 0, above + 0.1),
        }
        try:
            self.hub_joints = {side: self.joints_at(self.hubs[side]) for side in SIDES}
        except Refused as refusal:
            raise InputError(f"the robot description puts the stage out of the arm's reach: {refusal}") from None
        self._crossings: dict[tuple[str, str], np.ndarray] = {}

    def joints_at(self, station: Station) -> np.ndarray:
        joints = np.array(getattr(self.robot.arm.postures, station.side))
        position = np.array(self._end(station)[:3])
        if not reach(self.table, ROTATIONS[station.side], position, self._elbows[station.side], joints):
            raise Refused("the arm cannot reach that place")
        joints[6] += station.roll
        return joints

    def pose_at(self, station: Station) -> np.ndarray:
        """(4, 4) pose of the hand in the arm's base frame."""
        cosine, sine = np.cos(station.roll), np.sin(station.roll)
        pose = np.eye(4)
        pose[:3, :3] = ROTATIONS[station.side] @ [[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]]
        pose[:3, 3] = self._end(station)[:3]
        return pose

    def station_of(self, joints: np.ndarray) -> Station | None:
        """The station that measured joints amount to, or None when they are at none of the sides."""
        pose = hand_pose(self.table, joints).tolist()
        for side, (axis, sign) in _AXES.items():
            if -sign * pose[axis][2] > 1 - _ON_POSTURE**2 / 2:
                offset, (x, y, z) = self._to_flange[side], (row[0] for row in pose[:3])
                along, across = (x * u + y * v + z * w for u, v, w in ROTATIONS[side].T[:2].tolist())
                roll = math.atan2(across, along)
                station = Station(side, pose[0][3] - offset[0], pose[1][3] - offset[1], pose[2][3] - offset[2], roll)
                try:
                    planned = self.joints_at(station)
                except Refused:
                    return None
                *errors, wrist = (joints - planned).tolist()
                whole_turns = round(wrist / math.tau) * math.tau
                near = max(map(abs, (*errors, wrist - whole_turns))) < 2 * _ON_POSTURE
                return Station(*station[:4], roll + whole_turns) if near else None
        return None

    def travel(self, joints: np.ndarray, start: Station | None, goal: Station) -> np.ndarray:
        """From `joints`, which are at `start`, to `goal`, with the fingers open."""
        motion, legs = self.robot.motion, [joints[None]]
        outer_goal = self._outside_of(goal)
        if start is None:
            legs.append(self._join(joints, self.hub_joints["top"]))
            start = self.hubs["top"]
        if not self._same(self._outside_of(start), outer_goal):
            outer = self._outside_of(start)
            legs.append(self.line(legs[-1][-1], start, outer, motion.travel_speed))
            if outer.side != goal.side:
                legs.append(self.line(legs[-1][-1], outer, self.hubs[outer.side], motion.travel_speed, outside=True))
                legs.append(self._crossing(legs[-1][-1], outer.side, goal.side))
                outer = self.hubs[goal.side]
            legs.append(self.line(legs[-1][-1], outer, outer_goal, motion.travel_speed, outside=True))
            start = outer_goal
        legs.append(self.line(legs[-1][-1], start, goal, motion.approach_speed))
        return joined(legs)

    def line(
        self, joints: np.ndarray, start: Station, goal: Station, speed: float, *, outside: bool = False
    ) -> np.ndarray:
        """A straight move within one side. With `outside` the robot must stay out of the object's space."""
        if self._same(start, goal):
            return joints[None]
        ends = np.array([self._end(start), self._end(goal)])
        side = start.side
        rows = straight_path(self.table, ROTATIONS[side], self._elbows[side], joints, ends, self._limits, speed)
        return self.checked(rows, outside=outside)

    def follow(self, joints: np.ndarray, start: Station, shifts: np.ndarray) -> np.ndarray:
        """Rows that displace the hand from `start` by each of `shifts` (n, 3) in turn; the first is zero."""
        rows = np.tile(joints, (len(shifts), 1))
        planned = self.joints_at(start._replace(roll=0))
        offset, position = joints - planned, np.array(self._end(start)[:3])
        for row, shift in enumerate(shifts):
            if not reach(self.table, ROTATIONS[start.side], position + shift, self._elbows[start.side], planned):
                raise Refused("the arm cannot reach that place")
            rows[row] = planned + offset
        return self.checked(rows)

    def checked(self, rows: np.ndarray, *, outside: bool = False) -> np.ndarray:
        """`rows`, if they keep every limit and stay clear. No path reaches a backend without this check."""
        if not len(rows):
            raise Refused("the arm cannot reach that place")
        kind, joint = broken_limit(rows, self._bounds, self.shake_limits)
        if kind >= 0:
            raise Refused(f"joint {joint + 1} would pass its {('position', 'speed', 'acceleration')[kind]} limit")
        table, base, arm, hand = clearance.path_gaps(self.table, self._bulk, rows, self.base, self._kept_out)
        if table < self.robot.stage.margin:
            raise Refused("the robot would hit the table")
        if base < _BASE_MARGIN:
            raise Refused("the hand would hit the base")
        if outside and min(arm, hand) < self.robot.stage.margin / 3:
            raise Refused("the robot would cross the space kept for the object")
        return rows

    def _crossing(self, joints: np.ndarray, start: str, goal: str) -> np.ndarray:
        if np.abs(joints - self.hub_joints[start]).max() > 1e-4:  # a real arm rests a little off its goal
            return joined(
                [
                    self._join(joints, self.hub_joints[start]),
                    self._crossing(self.hub_joints[start], start, goal),
                ]
            )
        if (start, goal) not in self._crossings:
            stops = [start, goal] if "top" in (start, goal) else [start, "top", goal]
            pairs = pairwise(stops)
            self._crossings[start, goal] = joined(
                [self._join(self.hub_joints[a], self.hub_joints[b]) for a, b in pairs]
            )
        return self._crossings[start, goal]

    def _join(self, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
        """Straight in joint space or, failing that, bowed by leaning the shoulder back to lift the hand clear."""
        share = np.linspace(0, 1, 17)[:, None]
        refusal = None
        for lean in (0, 0.15, 0.3, 0.45, 0.6):
            knots = start + share * (goal - start)
            knots[:, 1:2] -= lean * np.sin(np.pi * share)
            try:
                return self.checked(timed_path(knots, self._limits, 1e9), outside=True)
            except Refused as error:
                refusal = refusal or error
        raise Refused(f"no clear path from where the arm is ({refusal}); guide it by hand to well above the base")

    def _outside_of(self, station: Station) -> Station:
        return station.backed_off(max(self._outside[station.side] - station.standoff, 0))

    def _end(self, station: Station) -> tuple[float, float, float, float]:
        x, y, z = self._to_flange[station.side]
        return station.x + x, station.y + y, station.z + z, station.roll

    def _elbow(self, posture: Sequence[float]) -> np.ndarray:
        """The plane through `posture` that is square to the arm's self-motion there."""
        frames, jacobian = np.empty((8, 3, 4)), np.empty((6, 7))
        link_frames(self.table, np.array(posture), frames)
        fill_jacobian(frames, jacobian)
        normal = np.linalg.svd(jacobian)[2][-1]
        return np.append(normal, normal @ posture)

    @staticmethod
    def _same(first: Station, second: Station) -> bool:
        return (
            first.side == second.side
            and max(abs(first.x - second.x), abs(first.y - second.y), abs(first.z - second.z)) < _SAME_PLACE
            and abs(first.roll - second.roll) < 0.005
        )


def joined(legs: Sequence[np.ndarray]) -> np.ndarray:
    """One path from legs that each start where the last one ended."""
    return np.concatenate([legs[0], *(leg[1:] for leg in legs[1:])])
