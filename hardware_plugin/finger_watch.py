"""Follows one finger move through readings that, unlike the twin's, can come late."""

import time

import numpy as np

from ..rig.motions import FingerMove
from ..rig.streams import FINGERS
from .hand import Hand, Reading

_ARRIVED = 0.06  # rad from the target
_MOVING = 0.01  # rad between two readings
_MOST_LATE_READINGS = 40  # of one finger, after its time is up
_USUAL_DELAY = 0.08  # s from a finger's coming to rest to its guard's report


class FingerWatch:
    """Starts `move` from `angles` (4,). Give `take` every reading until it is `over`."""

    def __init__(self, hand: Hand, move: FingerMove, angles: np.ndarray) -> None:
        self._hand, self._move, self._angles = hand, move, angles.copy()
        self.touched: list[int] = []
        self._underway = set(range(FINGERS))
        self._late_readings = [0] * FINGERS
        ramps = move.ramp_seconds(angles)
        hand.move(dict(enumerate(zip(move.targets, ramps, strict=True))))
        now = time.monotonic()
        self._ends = now + ramps + (move.duration(angles) - ramps.max())
        self._read_at, self._moved_until = [now] * FINGERS, [now] * FINGERS

    @property
    def over(self) -> bool:
        return not self._underway

    def take(self, finger: int, reading: Reading) -> None:
        if finger not in self._underway:
            return
        move, progress = self._move, abs(reading.angle - self._angles[finger])
        if progress > _MOVING:
            self._moved_until[finger] = self._read_at[finger] + progress / move.speed
        self._angles[finger], self._read_at[finger] = reading.angle, reading.time
        if move.guard and move.guard.update(finger, *reading):
            self._hand.move({finger: (reading.angle, 0)})
            # After a gap in the readings, the strike lies where the finger stopped and not where that was seen.
            move.guard.touch_times[finger] = min(reading.time, self._moved_until[finger] + _USUAL_DELAY)
            self.touched.append(finger)
            self._underway.remove(finger)
        elif reading.time > self._ends[finger]:
            # A finger short of its target is waited for while it moves, or until its guard has seen enough.
            short = abs(move.targets[finger] - reading.angle) > _ARRIVED
            undecided = short and (move.guard is not None or progress > _MOVING)
            self._late_readings[finger] += 1
            if not undecided or self._late_readings[finger] > _MOST_LATE_READINGS:
                self._underway.remove(finger)
