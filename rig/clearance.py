"""Conservative distances from the arm and hand to the table and to upright cylinders on the base's axis."""

import numpy as np

from ..assets.robot import Robot
from ..kernels import helper, kernel
from .kinematics import finger_point, link_frames

# Joints move less than this between checked rows, so no point of the robot moves more than about 1 cm.
CHECK_STEP = 0.012


def robot_bulk(robot: Robot) -> np.ndarray:
    """(4,) the half sizes of a box from the flange that holds the palm and open fingers, and the links' radius."""
    hand = robot.hand
    span = hand.joint[0] + hand.finger_length + hand.tip_radius
    return np.array([max(span, hand.palm[0] / 2), hand.palm[1] / 2, hand.palm[2] / 2, robot.arm.link_radius])


def cylinder(robot: Robot, radius: float, bottom: float, top: float) -> np.ndarray:
    """(5,) x, y, radius, bottom and top, in the arm's base frame; the heights given are from the base's top."""
    return np.array([*robot.stage.centre, radius, robot.stage.height + bottom, robot.stage.height + top])


@helper
def point_gap(x: float, y: float, z: float, solid: np.ndarray) -> float:
    outwards = max(np.sqrt((x - solid[0]) ** 2 + (y - solid[1]) ** 2) - solid[2], 0.0)
    upwards = max(z - solid[4], solid[3] - z, 0.0)
    return np.sqrt(outwards**2 + upwards**2)


@kernel
def hand_gap(pose: np.ndarray, bulk: np.ndarray, solid: np.ndarray) -> float:
    """The widest separation of the hand's box and a cylinder along the box's axes, the vertical or a radius."""
    x = pose[0, 3] + bulk[2] * pose[0, 2] - solid[0]
    y = pose[1, 3] + bulk[2] * pose[1, 2] - solid[1]
    z = pose[2, 3] + bulk[2] * pose[2, 2] - (solid[3] + solid[4]) / 2
    widest = -np.inf
    for trial in range(5):
        if trial < 3:
            u, v, w = pose[0, trial], pose[1, trial], pose[2, trial]
        elif trial == 3:
            u, v, w = 0.0, 0.0, 1.0
        else:
            radial = np.sqrt(x * x + y * y) + 1e-12
            u, v, w = x / radial, y / radial, 0.0
        gap = abs(x * u + y * v + z * w) - solid[2] * np.sqrt(u * u + v * v) - (solid[4] - solid[3]) / 2 * abs(w)
        for axis in range(3):
            gap -= bulk[axis] * abs(pose[0, axis] * u + pose[1, axis] * v + pose[2, axis] * w)
        widest = max(widest, gap)
    return widest


@kernel
def arm_gap(frames: np.ndarray, bulk: np.ndarray, solid: np.ndarray) -> float:
    """From the arm's links, as spheres along its skeleton beyond the elbow."""
    least = np.inf
    for link in range(2, 7):
        pieces = 5 if link == 3 else 1  # the forearm is the only long one
        for piece in range(pieces):
            share = piece / pieces
            x = frames[link, 0, 3] + share * (frames[link + 1, 0, 3] - frames[link, 0, 3])
            y = frames[link, 1, 3] + share * (frames[link + 1, 1, 3] - frames[link, 1, 3])
            z = frames[link, 2, 3] + share * (frames[link + 1, 2, 3] - frames[link, 2, 3])
            least = min(least, point_gap(x, y, z, solid))
    return least - bulk[3]


@helper
def table_gap(frames: np.ndarray, bulk: np.ndarray) -> float:
    lowest = frames[7, 2, 3] + bulk[2] * frames[7, 2, 2]
    for axis in range(3):
        lowest -= bulk[axis] * abs(frames[7, 2, axis])
    for link in range(2, 7):
        lowest = min(lowest, frames[link, 2, 3] - bulk[3])
    return lowest


@helper
def next_checked_row(joints: np.ndarray, row: int) -> int:
    """The first later row of `joints` (n, 7) that has moved far enough to need a check; the last always does."""
    for later in range(row + 1, len(joints) - 1):
        for joint in range(7):
            if abs(joints[later + 1, joint] - joints[row, joint]) > CHECK_STEP:
                return later
    return max(len(joints) - 1, row + 1)


@kernel
def path_gaps(
    table: np.ndarray, bulk: np.ndarray, joints: np.ndarray, base: np.ndarray, kept_out: np.ndarray
) -> tuple[float, float, float, float]:
    """Least gaps along `joints` (n, 7): to the table, to the `base`, and of arm and of hand to `kept_out`."""
    frames = np.empty((8, 3, 4))
    pose = frames[7]
    to_table = to_base = arm_to_object = hand_to_object = np.inf
    row = 0
    while row < len(joints):
        link_frames(table, joints[row], frames)
        to_table = min(to_table, table_gap(frames, bulk))
        to_base = min(to_base, hand_gap(pose, bulk, base), arm_gap(frames, bulk, base))
        arm_to_object = min(arm_to_object, arm_gap(frames, bulk, kept_out))
        hand_to_object = min(hand_to_object, hand_gap(pose, bulk, kept_out))
        row = next_checked_row(joints, row)
    return to_table, to_base, arm_to_object, hand_to_object


@kernel
def closing_limits(fingers: np.ndarray, pose: np.ndarray, base: np.ndarray, travel: float) -> np.ndarray:
    """(4,) how far each finger can close, up to `travel`, and stay off the base and the table."""
    limits = np.full(4, travel)
    for finger in range(4):
        angle = 0.0
        if finger_point(fingers, pose, finger, 0.0, 0.0, 0.0)[2] - 1.3 * fingers[0, 3] > base[4]:
            continue
        while angle < travel:
            least = np.inf
            for sphere in range(1, len(fingers)):
                x, y, z = finger_point(fingers, pose, finger, angle, fingers[sphere, 0], fingers[sphere, 1])
                least = min(least, min(point_gap(x, y, z, base), z) - fingers[sphere, 2])
            if least < 0.004:
                limits[finger] = angle
                break
            angle += (least - 0.001) / fingers[0, 3]
    return limits
