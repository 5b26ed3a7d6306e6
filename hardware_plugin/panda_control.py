"""Drives the Panda with panda-python. It runs in a worker, because that library aborts on a dead link."""

import threading
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..assets.robot import Hand
from ..errors import HardwareError
from .panda import CollisionError, Progress
from .rig_file import Arm

try:
    import panda_py
    from panda_py import controllers, libfranka
except ImportError as error:
    raise HardwareError("the arm needs panda-python: pip install '.[panda]'") from error

_TICK = 0.002  # s between set-points
# After a pause of this process the path skips at most this far, s: about as far as the arm has coasted.
_LONGEST_TICK = 0.08
# The controller limits the rate of its torques, and swings ever wider on a path that needs more. The wrist is soft.
_LARGEST_STRAY = np.array([0.06, 0.06, 0.06, 0.06, 0.3, 0.3, 0.3])  # rad
_BRAKING = 5.0  # rad/s^2 on the fastest joint; the weakest joint allows 7.5
_BLEND = 0.25  # s over which a small offset from the path's start is taken up
_LARGEST_START_OFFSET = 0.05  # rad
_STILL = 0.01  # rad/s
_STILL_FOR = 0.04  # s, as an overshooting joint is also still for an instant
_SETTLE_PATIENCE = 1.0  # s

_RECOVER = "Make the space safe, then run `sonictap doctor --rig FILE --recover`"
_ADVICE = {
    "communication_constraints_violation": "Packets were lost: use a real-time kernel and a direct cable. " + _RECOVER,
    "reflex": _RECOVER,
    "User stopped": "Release the user stop",
    "preempted": "Its user stop was pressed, or Desk took control",
    "UDP receive": "No state is arriving: check the cable, that the firewall lets UDP in from the arm, "
    "and that FCI is active in Desk",
    "refused": "Check arm.host, open the brakes and activate FCI in Desk",
}
_MODE_FAULTS = {
    libfranka.RobotMode.kReflex: f"is stopped by a reflex. {_RECOVER}",
    libfranka.RobotMode.kUserStopped: "is held by its user stop: release it",
    libfranka.RobotMode.kGuiding: "is being guided by hand: let go of it",
    libfranka.RobotMode.kOther: "is not ready: open its brakes in Desk",
}


def _explain(error: Exception) -> HardwareError:
    text = " ".join(str(error).split())
    advice = next((advice for sign, advice in _ADVICE.items() if sign in text), "")
    kind = CollisionError if "cartesian_reflex" in text or "joint_reflex" in text else HardwareError
    return kind(f"the arm reports: {text.rstrip('.!')}. {advice}".strip())


class PandaControl:
    """Follows timed joint paths. The first fault is latched, since panda-python would clear it and go on."""

    def __init__(self, settings: Arm, hand: Hand, recover: bool) -> None:
        self._settings = settings
        self._fault: HardwareError | None = None
        self._thread: threading.Thread | None = None
        self._halt = threading.Event()
        self._samples: list[tuple[float, ...]] = []
        self._last_asked = 0.0
        try:
            self._panda = panda_py.Panda(settings.host)
            if recover:
                self._panda.recover()
            self._read_while_idle()
            if self._fault is None:
                robot = self._panda.get_robot()
                sides = np.square(hand.palm)
                box_inertia = np.diag(hand.mass * (sides.sum() - sides) / 12)
                robot.set_load(hand.mass, hand.centre_of_mass, box_inertia.ravel().tolist())
                torques, forces = settings.collision_torques, settings.collision_forces
                robot.set_collision_behavior(torques, torques, forces, forces)
        except RuntimeError as error:
            self._latch(error)
        if self._fault:
            raise self._fault

    def follow(self, times: NDArray[np.float64], joints: NDArray[np.float64]) -> None:
        """Start along `joints` (n, 7; rad) at `times` (n; s from 0), and return at once."""
        self._samples.clear()
        now = self.progress()
        if now.fault or now.moving:
            raise now.fault or HardwareError("the arm is still following another path")
        offset = now.joints[-1] - joints[0]
        if np.abs(offset).max() > _LARGEST_START_OFFSET:
            raise HardwareError(
                f"the arm is {np.abs(offset).max():.2f} rad from where its path begins: it has been moved"
            )
        self._halt.clear()
        self._thread = threading.Thread(target=self._drive, args=(times, joints, offset))
        self._thread.start()

    def progress(self) -> Progress:
        """The joints since the last call. A moving arm brakes by itself unless this is called often."""
        self._last_asked = time.monotonic()
        moving = self._thread is not None and self._thread.is_alive()
        if not moving:
            self._read_while_idle()
        taken = len(self._samples)
        samples = np.array(self._samples[:taken]).reshape(-1, 8)
        del self._samples[:taken]
        return Progress(samples[:, 0], samples[:, 1:], moving, self._fault)

    def halt(self) -> None:
        """Brake along the path, which is known to be clear. Returns at once."""
        self._halt.set()

    def close(self) -> None:
        self.halt()
        if self._thread:
            self._thread.join()

    def _read_while_idle(self) -> None:
        if self._fault and not isinstance(self._fault, CollisionError):
            return  # the link may be dead, and each read would wait for it
        try:
            state = self._panda.get_robot().read_once()
        except RuntimeError as error:
            self._latch(error)
            return
        self._samples.append((time.monotonic(), *state.q))
        if fault := _MODE_FAULTS.get(state.robot_mode):
            self._latch(HardwareError(f"the arm {fault}"))
        elif state.current_errors:
            self._latch(HardwareError(f"the arm reports {state.current_errors}. {_RECOVER}"))

    def _latch(self, error: Exception) -> None:
        self._fault = self._fault or (error if isinstance(error, HardwareError) else _explain(error))

    def _drive(self, times: NDArray[np.float64], joints: NDArray[np.float64], offset: NDArray[np.float64]) -> None:
        controller = controllers.JointPosition()
        try:
            try:
                self._panda.start_controller(controller)
                self._settle(controller, self._stream(controller, times, joints, offset))
            finally:
                self._panda.stop_controller()  # after an abort the state stays frozen until this
            self._panda.raise_error()
        except Exception as error:
            self._latch(error)

    def _stream(
        self, controller: Any, times: NDArray[np.float64], joints: NDArray[np.float64], offset: NDArray
    ) -> NDArray[np.float64]:
        """Send set-points until the path ends or a halt has slowed it to rest; returns the last one."""
        speeds = np.diff(joints, axis=0) / np.diff(times)[:, None]
        along = clock = blended = 0.0
        pace = 1.0  # seconds of path a second
        while True:
            before, clock = clock, controller.get_time()
            step = min(clock - before, _LONGEST_TICK)
            along, blended = min(along + pace * step, times[-1]), min(blended + step / _BLEND, 1.0)
            leg = min(int(np.searchsorted(times, along, "right")), len(speeds)) - 1
            target = joints[leg] + speeds[leg] * (along - times[leg])
            if self._halt.is_set():
                pace = max(0.0, pace - _BRAKING * step / max(np.abs(speeds[leg]).max(), 1e-6))
            if along == times[-1]:
                pace = 0.0
            target = target + offset * (1 + np.cos(np.pi * blended)) / 2
            controller.set_control(target, pace * speeds[leg])
            if pace == 0 and (blended == 1 or self._halt.is_set()):
                return target
            if time.monotonic() - self._last_asked > self._settings.watchdog:
                self._latch(
                    HardwareError(
                        f"the arm stopped because this program left it unwatched for "
                        f"{self._settings.watchdog:g} s: the computer is overloaded or was paused"
                    )
                )
                self.halt()
            strayed = np.abs(self._tick().q - target) > _LARGEST_STRAY + _LONGEST_TICK * np.abs(speeds[leg])
            if strayed.any():
                raise HardwareError(
                    f"the arm strayed from its path on joint {strayed.argmax() + 1} and was stopped: something is in "
                    f"its way, or the motion is too brisk for it (lower robot.motion.shake_amplitude or the speeds)"
                )

    def _settle(self, controller: Any, goal: NDArray[np.float64]) -> None:
        began = last_moved = controller.get_time()
        while True:
            state, now = self._tick(), controller.get_time()
            if np.abs(state.dq).max() > _STILL:
                last_moved = now
            if now - last_moved > _STILL_FOR or now - began > _SETTLE_PATIENCE:
                break
        errors = np.abs(state.q - goal)
        if errors.max() > self._settings.tolerance:
            raise HardwareError(
                f"the arm stopped {errors.max():.3f} rad short on joint {errors.argmax() + 1}: something is "
                f"in its way, or robot.hand.mass is wrong (it adds to the end effector that is set in Desk)"
            )

    def _tick(self) -> Any:
        time.sleep(_TICK)
        self._panda.raise_error()  # a reflex or a user stop raises nowhere else
        state = self._panda.get_state()
        self._samples.append((time.monotonic(), *state.q))
        return state
