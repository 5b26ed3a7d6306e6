"""Collects the core's raw output until it is taken as `Streams`."""

import numpy as np

from ..rig.motions import ARM_INTERVAL
from ..rig.streams import FINGERS, Streams
from .servos import TICK, TICK_SECONDS

ROW_TICKS = round(ARM_INTERVAL / TICK_SECONDS)
_USUAL_TICKS = 1750  # room for a whole tap, so that its audio is written once and never copied


class Tape:
    def __init__(
        self, first_tick: int, joints: np.ndarray, poll_ticks: int, *, audio: bool, ticks: int = _USUAL_TICKS
    ) -> None:
        self.first_tick, self._poll_ticks, self._room = first_tick, poll_ticks, ticks
        self.audio = np.empty((FINGERS, ticks * TICK if audio else 0), np.float32)
        self.polls = np.empty((3, FINGERS, ticks // poll_ticks + 2))
        self.poll_counts = np.zeros(FINGERS, np.int64)
        self._arm_times, self._arm_joints = [np.array([first_tick * TICK_SECONDS])], [joints[None]]

    def make_room(self, last_tick: int) -> None:
        needed = last_tick - self.first_tick
        if needed <= self._room:
            return
        self._room = max(needed + _USUAL_TICKS // 4, 2 * self._room)
        self.polls = _widened(self.polls, self._room // self._poll_ticks + 2)
        if self.audio.size:
            self.audio = _widened(self.audio, self._room * TICK)

    def add_arm(self, first_tick: int, last_tick: int, joints: np.ndarray) -> None:
        self._arm_times.append(
            (first_tick + np.arange(1, len(joints)) * ((last_tick - first_tick) / (len(joints) - 1))) * TICK_SECONDS
        )
        self._arm_joints.append(joints[1:])

    def streams(self, last_tick: int) -> Streams:
        times, angles, voltages = self.polls[:, :, : min(self.poll_counts.tolist())]
        return Streams(
            start=self.first_tick * TICK_SECONDS,
            end=last_tick * TICK_SECONDS,
            audio=self.audio[:, : (last_tick - self.first_tick) * TICK] if self.audio.size else None,
            servo_times=times,
            servo_angles=angles,
            servo_voltages=voltages,
            arm_times=np.concatenate(self._arm_times),
            arm_joints=np.concatenate(self._arm_joints),
        )


def _widened(array: np.ndarray, length: int) -> np.ndarray:
    wider = np.empty((*array.shape[:-1], length), array.dtype)
    wider[..., : array.shape[-1]] = array
    return wider
