"""Contact and overload detection on raw readings. Every backend feeds these same guards while it moves."""

import numpy as np

from ..assets.robot import Servos
from ..kernels import kernel
from .streams import FINGERS, SAMPLE_RATE, Status

_GUARD = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("target", "speed", "drop", "shared"),
            *("first_time", "last_time", "last_angle", "baseline", "stalls", "touch_time"),
        )
    ]
)
_INRUSH_SECONDS = 0.07  # a starting motor draws current and is slow, just like a blocked one
_BASELINE_SECONDS = 0.4
_ARRIVED = 0.03  # rad from the target, within which a finger slows by itself
_SLOWED = 0.7  # of the commanded speed
_STALLED = 0.15
_STALLS_FOR_CONTACT = 3
_UNMISTAKABLE_DROPS = 3.0


class ContactGuard:
    """Tells when each closing finger meets something, from its servo's voltage and position.

    Contact is a voltage drop below a moving baseline. A shared resistor cannot name the finger, so there it
    must also have slowed. A finger that stalls for several readings counts even with no drop.
    """

    def __init__(self, servos: Servos, start: Status, targets: np.ndarray, speed: float) -> None:
        self.fingers = np.empty(FINGERS, _GUARD)
        _start_watching(
            self.fingers,
            targets,
            speed,
            servos.contact_drop,
            servos.shared_resistor,
            start.finger_angles,
            start.servo_voltages,
        )

    def update(self, finger: int, time: float, angle: float, voltage: float) -> bool:
        """Take one reading made after the finger's command. True once: when the finger has just touched."""
        return watch_finger(self.fingers, finger, time, angle, voltage)

    @property
    def touch_times(self) -> np.ndarray:
        """(4,) s on the backend's clock; NaN for a finger that has not touched."""
        return self.fingers["touch_time"]


NO_GUARD = np.empty(0, _GUARD)


@kernel
def _start_watching(
    fingers: np.ndarray,
    targets: np.ndarray,
    speed: float,
    drop: float,
    shared: bool,
    angles: np.ndarray,
    voltages: np.ndarray,
) -> None:
    for index in range(len(fingers)):
        finger = fingers[index]
        finger.target, finger.speed, finger.drop, finger.shared = targets[index], speed, drop, shared
        finger.last_angle, finger.baseline, finger.stalls = angles[index], voltages[index], 0
        finger.first_time = finger.last_time = finger.touch_time = np.nan


@kernel
def watch_finger(fingers: np.ndarray, index: int, time: float, angle: float, voltage: float) -> bool:
    """`ContactGuard.update`, for compiled callers."""
    finger = fingers[index]
    if not np.isnan(finger.touch_time) or time <= finger.last_time:
        return False
    if np.isnan(finger.first_time):
        finger.first_time = finger.last_time = time
    elapsed, progress = time - finger.last_time, angle - finger.last_angle
    finger.last_time, finger.last_angle = time, angle
    if time - finger.first_time < _INRUSH_SECONDS:
        return False
    remaining = finger.target - angle
    if remaining < _ARRIVED:
        return False
    pace = progress / (elapsed * finger.speed)
    drop = finger.baseline - voltage
    finger.stalls = finger.stalls + 1 if pace < _STALLED else 0
    # Near its target a finger slows anyway, so a neighbour's drop on a shared resistor proves nothing there.
    slowed = pace < _SLOWED and remaining > 0.06 * finger.speed
    loaded = drop > finger.drop and (slowed or (not finger.shared and drop > _UNMISTAKABLE_DROPS * finger.drop))
    if loaded or finger.stalls >= _STALLS_FOR_CONTACT:
        finger.touch_time = time
        return True
    if drop < finger.drop / 2:
        finger.baseline -= drop * min(1.0, elapsed / _BASELINE_SECONDS)
    return False


class ProbeGuard:
    """Tells when one extended finger, carried by the arm, meets something.

    Sound comes first on hard things. Soft ones make none, but they push the finger back and load its servo.
    """

    _PUSHED_BACK = 0.015  # rad
    _BLOCK = 441
    _LEARNING_BLOCKS = 30  # the arm's noise rises while it gathers speed
    _LOUDER = 3.0

    def __init__(self, servos: Servos, start: Status, finger: int) -> None:
        self.finger = finger
        self.heard = False
        self.touch_time: float | None = None
        self._angle = start.finger_angles[finger]
        self._least_voltage = start.servo_voltages[finger] - servos.contact_drop
        self._unread = np.zeros(0, np.float32)
        self._blocks_read = 0
        self._loudest = 0.0

    def feel(self, finger: int, time: float, angle: float, voltage: float) -> bool:
        """Take one reading of any finger's servo. True when the arm must stop."""
        pushed = abs(angle - self._angle) > self._PUSHED_BACK or voltage < self._least_voltage
        if finger == self.finger and pushed and self.touch_time is None:
            self.touch_time = time
        return self.touch_time is not None

    def hear(self, end_time: float, samples: np.ndarray) -> bool:
        """Take this finger's next audio (n,), which ends at `end_time`. True when the arm must stop."""
        unread = np.concatenate((self._unread, samples))
        count = len(unread) // self._BLOCK
        self._unread = unread[count * self._BLOCK :]
        peaks = np.abs(unread[: count * self._BLOCK]).reshape(count, self._BLOCK).max(axis=1, initial=0)
        for block, peak in enumerate(peaks.tolist()):
            if self._blocks_read >= self._LEARNING_BLOCKS and peak > self._LOUDER * self._loudest:
                self.heard = True
                if self.touch_time is None:
                    self.touch_time = end_time - (len(unread) - block * self._BLOCK) / SAMPLE_RATE
            self._loudest = max(self._loudest, peak)
            self._blocks_read += 1
        return self.touch_time is not None


class SlideGuard:
    """Ends a slide once the surface has forced a finger so far from its target that its servo would soon stall."""

    _FORCED_BACK = 0.15  # rad, which draws about half the stall current

    def __init__(self, targets: np.ndarray) -> None:
        self._least_angles, self._strained = targets - self._FORCED_BACK, False

    def feel(self, finger: int, time: float, angle: float, voltage: float) -> bool:
        """As for `ProbeGuard`."""
        self._strained |= bool(angle < self._least_angles[finger])
        return self._strained


ArmGuard = ProbeGuard | SlideGuard
