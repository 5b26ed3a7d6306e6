"""The raw sensor streams that a backend returns. Everything else is worked out from them."""

from dataclasses import dataclass, field

import numpy as np

SAMPLE_RATE = 44_100
FINGERS = 4


def opposed(fingers: np.ndarray) -> bool:
    """Whether `fingers` (4,) marks one on each side of the palm, as a grip needs."""
    return bool(fingers[:2].any() and fingers[2:].any())


@dataclass(frozen=True, eq=False)
class Streams:
    """A gap-free recording. Times are seconds on the backend's clock, and audio sample 0 lies at `start`."""

    start: float
    end: float
    audio: np.ndarray | None  # (4, n) float32 at 44.1 kHz, 16-bit values / 32768; None without sound
    servo_times: np.ndarray  # (4, m)
    servo_angles: np.ndarray  # (4, m) rad
    servo_voltages: np.ndarray  # (4, m) V
    arm_times: np.ndarray  # (k,)
    arm_joints: np.ndarray  # (k, 7) rad
    # (j, 3) finger, first sample and count of each stretch that a card lost; those samples are zero.
    lost: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.int64))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Streams) and all(map(np.array_equal, vars(self).values(), vars(other).values()))

    def sample_at(self, time: float) -> int:
        return round((time - self.start) * SAMPLE_RATE)


@dataclass(frozen=True, eq=False)
class Status:
    """The latest reading of every slow sensor."""

    time: float
    joints: np.ndarray  # (7,) rad
    finger_angles: np.ndarray  # (4,) rad, 0 open
    servo_voltages: np.ndarray  # (4,) V
