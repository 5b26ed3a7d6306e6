"""Forward and inverse kinematics of the arm, and the shape of the hand.

A pose is a (4, 4) transform into the arm's base frame. The hand's frame is the flange's: z leaves the palm,
y runs along the finger joints. Fingers 0 and 1 sit at +x, 2 and 3 at -x; even ones at +y.
"""

import numpy as np

from ..assets.robot import Arm, Hand
from ..kernels import helper, kernel

FINGER_SIGNS = np.array([[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]])
_LINK_FRACTIONS = (0.82, 0.67, 0.52, 0.37)


def arm_table(arm: Arm) -> np.ndarray:
    """(8, 4) rows of a, d, cos(alpha) and sin(alpha) for the seven joints and the flange."""
    a, d, alpha = np.array([*arm.links, (0, arm.flange, 0)]).T
    return np.column_stack((a, d, np.cos(alpha), np.sin(alpha)))


def finger_table(hand: Hand) -> np.ndarray:
    """(6, 5) rows of joint x, y, z, or of a point's distance along the chord and ahead of it, and radius.

    Row 0 holds the joint, the finger's length and its offset angle. Row 1 is the sphere of the fingertip,
    just behind the pad, and the rest are spheres along the arched link.
    """
    table = np.zeros((2 + len(_LINK_FRACTIONS), 5))
    table[0] = *hand.joint, hand.finger_length, hand.finger_offset
    table[1, :3] = hand.finger_length, -hand.tip_radius, hand.tip_radius
    for row, fraction in enumerate(_LINK_FRACTIONS, 2):
        arch = hand.tip_radius * fraction + (hand.knuckle_setback - hand.tip_radius / 2) * np.sin(np.pi * fraction)
        table[row, :3] = hand.finger_length * fraction, -arch, hand.link_radius
    return table


@kernel
def link_frames(table: np.ndarray, joints: np.ndarray, frames: np.ndarray) -> None:
    """Fill `frames` (8, 3, 4) with the upper rows of the pose of each link and of the hand."""
    for link in range(8):
        a, d, cos_alpha, sin_alpha = table[link, 0], table[link, 1], table[link, 2], table[link, 3]
        cos_q, sin_q = (np.cos(joints[link]), np.sin(joints[link])) if link < 7 else (1.0, 0.0)
        for row in range(3):
            if link:
                x, y = frames[link - 1, row, 0], frames[link - 1, row, 1]
                z, origin = frames[link - 1, row, 2], frames[link - 1, row, 3]
            else:
                x, y, z, origin = 1.0 * (row == 0), 1.0 * (row == 1), 1.0 * (row == 2), 0.0
            y, z = cos_alpha * y + sin_alpha * z, cos_alpha * z - sin_alpha * y
            frames[link, row, 0] = cos_q * x + sin_q * y
            frames[link, row, 1] = cos_q * y - sin_q * x
            frames[link, row, 2] = z
            frames[link, row, 3] = origin + a * x + d * z


@kernel
def hand_poses(table: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """(n, 4, 4) poses of the hand for `joints` (n, 7)."""
    poses = np.zeros((len(joints), 4, 4))
    frames = np.empty((8, 3, 4))
    for index in range(len(joints)):
        link_frames(table, joints[index], frames)
        for row in range(3):
            for column in range(4):
                poses[index, row, column] = frames[7, row, column]
        poses[index, 3, 3] = 1
    return poses


def hand_pose(table: np.ndarray, joints: np.ndarray) -> np.ndarray:
    return hand_poses(table, joints[None])[0]


@kernel
def fill_jacobian(frames: np.ndarray, jacobian: np.ndarray) -> None:
    """Fill `jacobian[:6, :7]`: the hand's linear and angular velocity for each joint's unit speed."""
    for joint in range(7):
        for row in range(3):
            second, third = (row + 1) % 3, (row + 2) % 3
            arm_second = frames[7, second, 3] - frames[joint, second, 3]
            arm_third = frames[7, third, 3] - frames[joint, third, 3]
            jacobian[row, joint] = frames[joint, second, 2] * arm_third - frames[joint, third, 2] * arm_second
            jacobian[row + 3, joint] = frames[joint, row, 2]


@kernel
def reach(table: np.ndarray, rotation: np.ndarray, position: np.ndarray, elbow: np.ndarray, joints: np.ndarray) -> bool:
    """Move `joints` (7,) by Newton's method until the hand has this pose. False when it cannot.

    The spare degree of freedom is fixed by `elbow[:7] @ joints == elbow[7]`, so the answer does not depend
    on where the search began.
    """
    frames, system = np.empty((8, 3, 4)), np.empty((7, 8))
    for _ in range(30):
        link_frames(table, joints, frames)
        system[6, 7] = elbow[7]
        for joint in range(7):
            system[6, joint] = elbow[joint]
            system[6, 7] -= elbow[joint] * joints[joint]
        alignment = 0.0
        for row in range(3):
            second, third = (row + 1) % 3, (row + 2) % 3
            system[row, 7] = position[row] - frames[7, row, 3]
            system[row + 3, 7] = 0.0
            for axis in range(3):
                alignment += frames[7, row, axis] * rotation[row, axis]
                system[row + 3, 7] += 0.5 * (
                    frames[7, second, axis] * rotation[third, axis] - frames[7, third, axis] * rotation[second, axis]
                )
        fill_jacobian(frames, system)
        if not _eliminate(system):
            return False
        largest = 0.0
        for joint in range(7):
            largest = max(largest, abs(system[joint, 7]))
        for joint in range(7):
            joints[joint] += system[joint, 7] * 0.3 / max(largest, 0.3)
        if largest < 1e-3:  # convergence is quadratic, so this last step leaves about a micrometre
            return alignment > 2
    return False


@helper
def _eliminate(system: np.ndarray) -> bool:
    """Solve a small augmented system in place; a LAPACK call would cost more than the whole iteration."""
    size = len(system)
    for column in range(size):
        pivot = column
        for row in range(column + 1, size):
            if abs(system[row, column]) > abs(system[pivot, column]):
                pivot = row
        if not abs(system[pivot, column]) > 1e-9:
            return False
        scale = 1 / system[pivot, column]
        for entry in range(column, size + 1):
            value = system[pivot, entry] * scale
            system[pivot, entry] = system[column, entry]
            system[column, entry] = value
        for row in range(size):
            if row != column:
                factor = system[row, column]
                for entry in range(column, size + 1):
                    system[row, entry] -= factor * system[column, entry]
    return True


@kernel
def finger_point(
    fingers: np.ndarray, pose: np.ndarray, finger: int, angle: float, along: float, ahead: float
) -> tuple[float, float, float]:
    """Where a point of a finger lies for a hand at `pose`: `along` its chord and `ahead` of it as it closes."""
    cosine, sine = np.cos(angle - fingers[0, 4]), np.sin(angle - fingers[0, 4])
    x = FINGER_SIGNS[finger, 0] * (fingers[0, 0] + along * cosine - ahead * sine)
    y = FINGER_SIGNS[finger, 1] * fingers[0, 1]
    z = fingers[0, 2] + along * sine + ahead * cosine
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3],
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3],
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3],
    )


@kernel
def fingertips(fingers: np.ndarray, pose: np.ndarray, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(4, 3) centres of the pads and (4, 3) unit directions that they face, in the frame of `pose`."""
    points, directions = np.empty((4, 3)), np.empty((4, 3))
    for finger in range(4):
        pad = finger_point(fingers, pose, finger, angles[finger], fingers[0, 3], 0.0)
        beyond = finger_point(fingers, pose, finger, angles[finger], fingers[0, 3], 1.0)
        for axis in range(3):
            points[finger, axis], directions[finger, axis] = pad[axis], beyond[axis] - pad[axis]
    return points, directions
