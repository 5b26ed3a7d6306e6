"""The observation, made from a reading in the same way on every backend."""

import math

import numpy as np
from gymnasium.spaces import Box, Dict, MultiBinary

from ..rig.readings import SILENCE_DB, SUMMARY_BANDS, SUMMARY_FRAMES, Reading, strike_windows, summarise
from ..rig.streams import FINGERS, Status
from ..rig.strikes import WINDOW

Observation = dict[str, np.ndarray]
_REACH = 2.0  # m


def observation_space(*, audio: bool) -> Dict:
    spaces = {
        "contact": MultiBinary(FINGERS),
        "contact_points": Box(-_REACH, _REACH, (FINGERS, 3), np.float32),
        "contact_directions": Box(-1, 1, (FINGERS, 3), np.float32),
        "finger_angles": Box(-np.pi, 2 * np.pi, (FINGERS,), np.float32),
        "servo_voltages": Box(0, 20, (FINGERS,), np.float32),
        "hand_pose": Box(-_REACH, _REACH, (7,), np.float32),
        "holding": MultiBinary(1),
        "collision": MultiBinary(1),
        "refused": MultiBinary(1),
    }
    if audio:
        spaces["audio"] = Box(-1, 1, (FINGERS, WINDOW), np.float32)
        spaces["sound_contact"] = MultiBinary(FINGERS)
        spaces["summary"] = Box(SILENCE_DB, 0, (SUMMARY_FRAMES, SUMMARY_BANDS), np.float32)
    return Dict(spaces)


def observe(reading: Reading, status: Status, pose: np.ndarray, *, holding: bool, audio: bool) -> Observation:
    reached = status if reading.reached is None else reading.reached
    observation = {
        "contact": reading.contact.astype(np.int8),
        "contact_points": reading.points.astype(np.float32),
        "contact_directions": reading.directions.astype(np.float32),
        "finger_angles": reached.finger_angles.astype(np.float32),
        "servo_voltages": reached.servo_voltages.astype(np.float32),
        "hand_pose": _position_and_quaternion(pose),
        "holding": np.array([holding], np.int8),
        "collision": np.array([reading.collision], np.int8),
        "refused": np.array([reading.refusal is not None], np.int8),
    }
    if audio:
        windows, heard = strike_windows(reading)
        sound = reading.recording.audio if reading.recording else None
        observation |= {"audio": windows, "sound_contact": heard}
        observation["summary"] = summarise(sound if sound is not None and reading.sustained else windows[:, :0])
    return observation


def _position_and_quaternion(pose: np.ndarray) -> np.ndarray:
    """(7,) x, y, z and a quaternion (x, y, z, w). SciPy's conversion would take a tenth of a silent step."""
    (xx, xy, xz, x), (yx, yy, yz, y), (zx, zy, zz, z) = pose[:3].tolist()
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    # Each row is the quaternion times four of its own entries. Taking the first that is large enough keeps
    # the sign from flipping at the hand's usual poses, where entries tie.
    index, row = next((index, row) for index, row in enumerate(rows) if row[index] > 0.4)
    scale = 0.5 / math.sqrt(row[index])
    return np.array([x, y, z, *(entry * scale for entry in row)], np.float32)
