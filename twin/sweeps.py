"""Where the closing fingers and the moving arm first meet the object. Free motion is skipped, not stepped."""

import numpy as np

from ..kernels import kernel
from ..rig.clearance import arm_gap, hand_gap, next_checked_row, table_gap
from ..rig.kinematics import finger_point, link_frames
from .mesh_tree import closest, may_touch_box, new_stack

OPEN = 0.1  # rad below which a finger lies flat with the palm; further in, it gives way instead of colliding
NO_STOP = 10.0  # rad, beyond any finger's travel

# Where one finger would be stopped, in the object's frame.
STOP = np.dtype(
    [
        ("angle", np.float64),
        ("face", np.int64),
        ("point", np.float64, 3),
        ("inward", np.float64, 3),  # unit direction in which the finger presses
        ("ratio", np.float64),  # motion along `inward` for each unit of the pad's own motion
        ("on_tip", np.bool_),
    ],
    align=True,
)
_TOUCHING = 2e-4  # m; the rest of the gap is closed along the tangent
_LOOK_BACK = 0.3  # rad behind a finger's angle from which to search, as the object may have pushed it
_LEAST_RATIO = 0.15


@kernel
def find_stops(
    boxes: np.ndarray,
    triangles: np.ndarray,
    faces: np.ndarray,
    fingers: np.ndarray,
    pose: np.ndarray,
    angles: np.ndarray,
) -> np.ndarray:
    """(4,) `STOP`s for a hand at `pose` in the object's frame, by advancing each sphere as far as it is clear."""
    stops, stack = np.zeros(4, STOP), new_stack()
    for finger in range(4):
        stop = stops[finger]
        stop.angle, stop.face = NO_STOP, -1
        for sphere in range(1, len(fingers)):
            along, ahead, radius = fingers[sphere, 0], fingers[sphere, 1], fingers[sphere, 2]
            lever = np.sqrt(along * along + ahead * ahead)
            angle, last = max(angles[finger] - _LOOK_BACK, 0.0), min(stop.angle, np.pi)
            while angle < last:
                x, y, z = finger_point(fingers, pose, finger, angle, along, ahead)
                # A short horizon keeps queries cheap where much of a round object is about equally far.
                distance, triangle, on_x, on_y, on_z = closest(boxes, triangles, stack, x, y, z, radius + 0.02)
                gap = distance - radius
                if gap < _TOUCHING:
                    next_x, next_y, next_z = finger_point(fingers, pose, finger, angle + 1e-4, along, ahead)
                    scale = 1 / max(distance, 1e-9)
                    u, v, w = (on_x - x) * scale, (on_y - y) * scale, (on_z - z) * scale
                    closing = max(((next_x - x) * u + (next_y - y) * v + (next_z - z) * w) / 1e-4, _LEAST_RATIO * lever)
                    stop.angle, stop.face = angle + max(gap, 0.0) / closing, faces[triangle]
                    stop.point[0], stop.point[1], stop.point[2] = on_x, on_y, on_z
                    stop.inward[0], stop.inward[1], stop.inward[2] = u, v, w
                    stop.ratio, stop.on_tip = closing / fingers[0, 3], sphere == 1
                    break
                angle += gap / lever
    return stops


@kernel
def first_near_row(
    boxes: np.ndarray, triangles: np.ndarray, fingers: np.ndarray, poses: np.ndarray, angles: np.ndarray
) -> int:
    """The first of the hand's `poses` (n, 4, 4), in the object's frame, with a closed finger at the object; or n."""
    first, stack = len(poses), new_stack()
    for finger in range(4):
        for sphere in range(1, len(fingers) if angles[finger] > OPEN else 0):
            along, ahead, radius = fingers[sphere, 0], fingers[sphere, 1], fingers[sphere, 2]
            gap = from_x = from_y = from_z = 0.0
            for row in range(first):
                x, y, z = finger_point(fingers, poses[row], finger, angles[finger], along, ahead)
                if (x - from_x) ** 2 + (y - from_y) ** 2 + (z - from_z) ** 2 >= gap**2:
                    gap = closest(boxes, triangles, stack, x, y, z, radius + 0.02)[0] - radius - _TOUCHING
                    from_x, from_y, from_z = x, y, z
                    if gap < 0:
                        first = row
                        break
    return first


@kernel
def first_suspect_row(
    table: np.ndarray,
    bulk: np.ndarray,
    joints: np.ndarray,
    row: int,
    base: np.ndarray,
    around_object: np.ndarray,
    object_pose: np.ndarray,
    boxes: np.ndarray,
    triangles: np.ndarray,
) -> int:
    """The first checked row of `joints` (n, 7) after `row` at which the robot may touch something, or n."""
    frames, box, stack = np.empty((8, 3, 4)), np.empty((3, 5)), new_stack()
    pose = frames[7]
    while True:
        row = next_checked_row(joints, row)
        if row >= len(joints):
            return len(joints)
        link_frames(table, joints[row], frames)
        clear = min(table_gap(frames, bulk), hand_gap(pose, bulk, base), arm_gap(frames, bulk, base))
        if min(clear, arm_gap(frames, bulk, around_object)) < 0:
            return row
        if hand_gap(pose, bulk, around_object) > 0:
            continue
        for axis in range(3):
            middle = bulk[2] if axis == 2 else 0.0
            for part in range(3):
                middle += pose[part, axis] * (pose[part, 3] - object_pose[part, 3])
                box[axis, part] = 0.0
                for term in range(3):
                    box[axis, part] += object_pose[term, part] * pose[term, axis]
            box[axis, 3], box[axis, 4] = middle - bulk[axis], middle + bulk[axis]
        if may_touch_box(boxes, triangles, stack, box):
            return row


@kernel
def place_stops(
    stops: np.ndarray, pose: np.ndarray, wanted: np.ndarray, points: np.ndarray, normals: np.ndarray
) -> tuple[int, int, int, int]:
    """Add the `wanted` stops of an object at `pose` to `points` and outward `normals` (4, 3); give faces, or -1."""
    faces = np.full(4, -1)
    for finger in range(4):
        stop = stops[finger]
        if wanted[finger] and stop.face >= 0:
            faces[finger] = stop.face
            for row in range(3):
                points[finger, row] += pose[row, 3]
                for column in range(3):
                    points[finger, row] += pose[row, column] * stop.point[column]
                    normals[finger, row] -= pose[row, column] * stop.inward[column]
    return faces[0], faces[1], faces[2], faces[3]
