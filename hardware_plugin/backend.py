"""The backend for a real rig: it carries out motions on the devices that a rig file names."""

import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np

from ..assets.robot import RobotSource
from ..errors import HardwareError, InputError
from ..rig.backend import Placed, Setup
from ..rig.guards import ContactGuard, ProbeGuard
from ..rig.motions import ArmMove, FingerMove, Motion, Wait
from ..rig.streams import FINGERS, SAMPLE_RATE, Status, Streams
from . import prompts
from .finger_watch import FingerWatch
from .hand import Hand, Reading
from .microphones import Microphones
from .panda import CollisionError, Panda, Progress
from .rig_file import RigSource, load_rig
from .servo_bus import ServoBus

_SET_POINT_INTERVAL = 0.004  # s between the rows that the arm's driver interpolates
_FRESH = 0.05  # s for which a round of readings stands for the present
_CHECK_PERIOD = 0.15  # s, for the cards and a resting arm
_BRAKE_PATIENCE = 3.0  # s


@dataclass
class _Recording:
    start: float
    rounds: list[list[Reading]] = field(default_factory=list)
    arm: list[Progress] = field(default_factory=list)


class HardwareBackend:
    """Opens and checks every device in `rig`, and moves nothing until `run`.

    Any exception during a motion stops the arm and the fingers. After a `HardwareError` or a collision every
    later motion is refused: close the backend, mend the cause and open it again.
    """

    def __init__(self, rig: RigSource | None, robot: RobotSource = None, audio: bool = True) -> None:
        self.rig = load_rig(rig)
        self.robot = self.rig.describe_robot(robot)
        self.has_arm = self.rig.arm is not None
        if audio and not self.rig.finger_microphones:
            raise InputError(
                "the rig file names no microphones: run `sonictap doctor --calibrate microphones`, or use audio=False"
            )
        self._audio = audio
        self._fault: HardwareError | None = None
        self._unreported: BaseException | None = None  # met by `stop_recording`, which must not raise
        self._recording: _Recording | None = None
        self._joints = np.zeros(7)
        self._next_check = 0.0
        self._arm: Panda | None = None
        self._microphones: Microphones | None = None
        with ExitStack() as devices:
            bus = ServoBus(**dict(self.rig.servos))
            devices.callback(bus.close)
            self._hand = Hand(bus, self.rig.fingers, self.robot)
            # Opened even without `audio`, because a probing finger hears a hard surface before it feels it.
            if microphones := self.rig.finger_microphones:
                self._microphones = Microphones(microphones, self.rig.microphones, SAMPLE_RATE)
                devices.callback(self._microphones.close)
            if self.rig.arm:
                self._arm = Panda(self.rig.arm, self.robot.hand)
                devices.callback(self._arm.close)
            self._poll()
            # Compile the guard now: a pause during the first tap would leave the fingers closing unwatched.
            ContactGuard(self.robot.servos, self.status(), np.zeros(FINGERS), 1.0).update(0, *self._round[0])
            self._devices = devices.pop_all()

    def reset(self, setup: Setup) -> Placed:
        self._refuse_after_fault()
        return prompts.place(self.rig.operator, setup)

    def status(self) -> Status:
        """After a fault these are the last good readings."""
        self._raise_unreported()
        if self._fault is None and time.monotonic() - self._round[-1].time > _FRESH:
            with self._stopping_on_error(fingers=False):
                self._poll()
        times, angles, voltages = np.array(self._round).T
        return Status(float(times[-1]), self._joints, angles, voltages)

    def run(self, motion: Motion) -> bool:
        self._refuse_after_fault()
        try:
            # Fingers at rest are left alone: a stop would end their squeeze and drop what they hold.
            with self._stopping_on_error(fingers=isinstance(motion, FingerMove)):
                match motion:
                    case ArmMove():
                        self._move_arm(motion)
                    case FingerMove():
                        self._move_fingers(motion)
                    case Wait():
                        self._wait(motion)
        except CollisionError:
            return False
        return True

    def start_recording(self) -> None:
        self._refuse_after_fault()
        with self._stopping_on_error(fingers=False):
            if self._microphones and self._audio:
                self._microphones.begin()
            self._recording = _Recording(time.monotonic())
            self._next_check = 0.0  # so that every stream has a first sample
            self._poll()

    def stop_recording(self) -> Streams:
        recording, self._recording = self._recording or _Recording(time.monotonic()), None
        count = round((time.monotonic() - recording.start) * SAMPLE_RATE)
        with self._putting_off_ctrl_c():
            audio, lost = self._collect_audio(recording.start, count)
        times, angles, voltages = np.array(recording.rounds or [self._round]).T
        end = recording.start + count / SAMPLE_RATE
        arm = [report for report in recording.arm if len(report.times)]
        arm_times = np.concatenate([report.times for report in arm] or [[recording.start, end]])
        arm_joints = np.concatenate([report.joints for report in arm] or [[self._joints] * 2])
        return Streams(recording.start, end, audio, times, angles, voltages, arm_times, arm_joints, lost)

    def close(self) -> None:
        """Release the devices. The fingers keep their torque, so nothing that they hold is dropped."""
        self._fault = HardwareError("the backend has been closed")
        self._devices.close()

    def _move_arm(self, move: ArmMove) -> None:
        if self._arm is None:
            raise InputError("the rig file names no arm, so the hand cannot be moved")
        if len(move.joints) < 2:
            return
        self._check_limits(move)
        times = np.linspace(0, move.duration, round(move.duration / _SET_POINT_INTERVAL) + 1)
        guard, microphones, arm = move.guard, self._microphones, self._arm
        if isinstance(guard, ProbeGuard) and microphones:
            microphones.listen(None)

        def watch(finger: int, reading: Reading) -> None:
            if isinstance(guard, ProbeGuard) and microphones:
                guard.hear(*microphones.listen(guard.finger))
            if guard and guard.feel(finger, *reading):
                arm.halt()

        arm.follow(times, move.spline(times))
        while self._poll(watch, arm_moving=True):
            pass

    def _check_limits(self, move: ArmMove) -> None:
        """The planner has checked its own paths, but a path can come from elsewhere and the arm takes any."""
        arm = self.robot.arm
        if not np.all((arm.lower <= move.joints) & (move.joints <= arm.upper)):
            raise InputError("the arm's path leaves the joint limits; nothing was moved")
        if np.any(np.abs(move.spline(move.spline.x, 1)) > arm.speed):
            raise InputError("the arm's path breaks the joints' speed limits; nothing was moved")

    def _move_fingers(self, move: FingerMove) -> None:
        if not (np.isfinite(move.targets).all() and move.speed > 0):
            raise InputError("a finger move needs finite targets and a positive speed; nothing was moved")
        watch = FingerWatch(self._hand, move, self.status().finger_angles)
        while not watch.over:
            self._poll(watch.take)
        for finger in watch.touched:
            self._hand.check_temperature(finger)  # an overheated servo stalls just like a blocked one

    def _wait(self, wait: Wait) -> None:
        if wait.cue and wait.confirm:
            prompts.confirm(self.rig.operator, wait.cue)
        elif wait.cue:
            prompts.give_cue(self.rig.operator, wait.cue, wait.duration)
        end = time.monotonic() + wait.duration
        while time.monotonic() < end:
            self._poll()

    def _poll(self, watch: Callable[[int, Reading], None] | None = None, *, arm_moving: bool = False) -> bool:
        """Read each servo and a moving arm, check the rest at times, and raise any fault. True while the arm moves."""
        readings = []
        for finger in range(FINGERS):
            readings.append(self._hand.read(finger))
            if watch:
                watch(finger, readings[-1])
        self._round = readings
        if self._recording:
            self._recording.rounds.append(readings)
        if check_due := time.monotonic() > self._next_check:
            self._next_check = time.monotonic() + _CHECK_PERIOD
            if self._microphones:
                self._microphones.check()
        if self._arm is None or not (arm_moving or check_due):
            return False
        progress = self._read_arm(self._arm)
        if progress.fault:
            raise progress.fault
        return progress.moving

    def _read_arm(self, arm: Panda) -> Progress:
        progress = arm.progress()
        if len(progress.times):
            self._joints = progress.joints[-1]
        if self._recording:
            self._recording.arm.append(progress)
        return progress

    @contextmanager
    def _stopping_on_error(self, *, fingers: bool) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if isinstance(error, HardwareError):
                self._fault = self._fault or error
            if fingers:
                self._hand.stop()
            if self._arm:
                with suppress(HardwareError):  # a driver that has died drives nothing
                    self._arm.halt()
                    give_up = time.monotonic() + _BRAKE_PATIENCE
                    while self._read_arm(self._arm).moving and time.monotonic() < give_up:
                        time.sleep(_SET_POINT_INTERVAL)
            raise

    @contextmanager
    def _putting_off_ctrl_c(self) -> Iterator[None]:
        """The next call on this backend raises it instead, so that it cannot cost a finished recording."""
        usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        with ExitStack() as restore:
            if usual and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGINT, lambda *_: setattr(self, "_unreported", KeyboardInterrupt()))
                restore.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
            yield

    def _raise_unreported(self) -> None:
        if unreported := self._unreported:
            self._unreported = None
            raise unreported

    def _refuse_after_fault(self) -> None:
        self._raise_unreported()
        if self._fault:
            raise HardwareError(f"the rig is stopped until it is opened again, because {self._fault}")

    def _collect_audio(self, start: float, count: int) -> tuple[np.ndarray | None, np.ndarray]:
        """(4, count) audio at 16 bits, and (j, 3) rows of finger, first sample and count of what was lost."""
        if self._microphones is None or not self._audio:
            return None, np.zeros((0, 3), np.int64)
        heard = np.zeros((FINGERS, count), np.float32), np.array([(f, 0, count) for f in range(FINGERS)])
        try:
            heard = self._microphones.read(start, count)
            self._microphones.check()
        except HardwareError as error:
            if self._fault is None:
                self._fault = self._unreported = error
        if len(lost := heard[1]) and self._fault is None:
            warnings.warn(
                f"sound cards lost {lost[:, 2].sum() / SAMPLE_RATE:.2f} s of audio; the recording's `lost` says where",
                stacklevel=2,
            )
        return heard
