"""The twin's core, advanced by the wall clock: what the emulated devices sense and drive."""

import threading
import time
from collections.abc import Callable

import numpy as np

from ...assets.robot import Robot
from ...rig import primitives
from ...rig.backend import Setup
from ...rig.controller import Controller
from ...twin.backend import TwinBackend
from ...twin.core import Core
from ...twin.servos import TICK_SECONDS
from ...twin.world import Pickup
from .panda import STEP, EmulatedPanda, Reflex

_USUAL_TICKS = 10
_MOST_TICKS = 28
_FINGER_SETTLING = 0.2  # s
_ARM_LAG = 10  # steps of the arm kept in hand, so that the network's jitter does not rattle what it holds
_ARM_CATCH_UP = 0.1  # s


def prepare_core(robot: Robot, setup: Setup, joints: np.ndarray | None, pickup: Pickup) -> Core:
    """A core with `setup` on its base and the arm at `joints` (7,), or with the hand ready to tap from the left.

    A dry run comes first, because compiling or loading anything later would stall the devices.
    """
    twin = TwinBackend(robot, pickup=pickup)
    controller = Controller(twin)
    controller.placed = twin.reset(setup)
    controller.perform(primitives.Tap())
    at_object = twin.status().joints
    for primitive in (
        primitives.Probe(z=0.03),
        primitives.Grasp(),
        primitives.Shake("horizontal"),
        primitives.Listen(0.1, "tap"),
    ):
        controller.perform(primitive)
    twin.core.reset(setup, at_object if joints is None else joints)
    twin.core.read_servo(0)
    return twin.core


class Mechanics:
    """Runs `core` in real time until closed. It follows `arm`, and hands all its sound to `play`."""

    def __init__(self, core: Core, arm: EmulatedPanda | None, play: Callable[[np.ndarray], None]) -> None:
        self.core, self._arm, self._play = core, arm, play
        self._lock = threading.Lock()
        self._began, self._ticks = time.monotonic(), 0
        self._arm_rows = [core.state.joints]  # one for each step of the arm that is still to be played
        self._arm_cursor = self._fingers_busy_until = 0.0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_time, daemon=True)
        self._thread.start()

    def sense(self, finger: int) -> tuple[float, float]:
        with self._lock:
            # The reading of a moving finger must be fresh, or its speed would seem to waver.
            self._catch_up(least_ticks=2 if time.monotonic() < self._fingers_busy_until else _USUAL_TICKS)
            return self.core.read_servo(finger)

    def drive(self, finger: int, angle: float, seconds: float) -> None:
        with self._lock:
            self._catch_up(least_ticks=2)
            self.core.command_finger(finger, angle, seconds)
            self._fingers_busy_until = max(self._fingers_busy_until, time.monotonic() + seconds + _FINGER_SETTLING)

    def cue(self, text: str, seconds: float) -> None:
        with self._lock:
            self.core.state.influences.cue(text, seconds)

    def replace_core(self, core: Core) -> None:
        with self._lock:
            old, self.core = self.core, core
            old.close()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self.core.close()

    def _keep_time(self) -> None:
        while not self._closing.wait(_USUAL_TICKS * TICK_SECONDS / 2):
            with self._lock:
                self._catch_up(least_ticks=_USUAL_TICKS)

    def _catch_up(self, least_ticks: int) -> None:
        due = int((time.monotonic() - self._began) / TICK_SECONDS)
        while due - self._ticks >= least_ticks:
            ticks = min(due - self._ticks, _MOST_TICKS)
            self.core.start_recording()
            if not self.core.advance(ticks, self._arm_path(ticks)) and self._arm and self._arm.moving:
                self._arm.reflex = Reflex.CARTESIAN
            if self._arm and self._arm.reflex is Reflex.CARTESIAN and not self._arm.moving:
                self._hold_arm_at_obstacle(self._arm)
            # A collision cuts a segment short, but time goes on.
            if remaining := ticks - round((self.core.time - self.core.recorded().start) / TICK_SECONDS):
                self.core.advance(remaining)
            audio = self.core.stop_recording().audio
            assert audio is not None
            self._play(audio)
            self._ticks += ticks

    def _arm_path(self, ticks: int) -> np.ndarray | None:
        """(ticks + 1, 7) joints over the next segment, or None if the arm stands still."""
        if self._arm is None:
            return None
        rows, trail = self._arm_rows, self._arm.trail
        rows += [trail.popleft() for _ in range(len(trail))]
        last = len(rows) - 1
        pace = max(1 + (last - _ARM_LAG - self._arm_cursor) * STEP / _ARM_CATCH_UP, 0)
        places = np.minimum(self._arm_cursor + np.arange(ticks + 1) * pace * TICK_SECONDS / STEP, last)
        played = int(places[-1])
        known = np.array(rows[: played + 2])
        del rows[:played]
        self._arm_cursor = places[-1] - played
        if (known == self.core.state.joints).all():
            return None
        path = np.stack([np.interp(places, np.arange(len(known)), joint) for joint in known.T], axis=1)
        path[0] = self.core.state.joints
        return path

    def _hold_arm_at_obstacle(self, arm: EmulatedPanda) -> None:
        arm.joints = self.core.state.joints
        arm.trail.clear()
        self._arm_rows, self._arm_cursor = [arm.joints], 0.0
