"""What every backend must do. Run these checks on a backend of your own; they move it.

The base must carry an upright, rigid, mounted object, 6 to 10 cm across and at least 12 cm tall, such as a
bottle. With pytest:

    @pytest.mark.parametrize("check", CHECKS)
    def test_backend(check, backend):
        run_check(check, backend)
"""

from collections.abc import Callable

import numpy as np

from ..errors import SonicTapError, unknown_name
from ..rig.backend import Backend, Placed, Setup, Simulator
from ..rig.controller import PROBE_FINGER, Controller
from ..rig.guards import ContactGuard
from ..rig.motions import ArmMove, FingerMove, Motion, Wait
from ..rig.primitives import Probe, Tap
from ..rig.readings import Reading, strike_windows
from ..rig.streams import FINGERS, SAMPLE_RATE, Streams

_ANGLE_TOLERANCE = 0.03  # rad, of a finger
_JOINT_TOLERANCE = 0.015  # rad, of the arm
_LEAST_POLL_RATE = 5.0  # Hz
_HEIGHT = 0.07  # m above the base at which the object is touched


class ConformanceError(SonicTapError, AssertionError):
    """A backend broke the contract of `sonictap.rig.backend.Backend`."""


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise ConformanceError(rule)


def _recorded(backend: Backend, motion: Motion) -> Streams:
    backend.start_recording()
    clear = backend.run(motion)
    streams = backend.stop_recording()
    _require(clear, "run must return True when nothing was hit")
    _check_streams(streams)
    return streams


def _check_streams(streams: Streams) -> None:
    seconds, times = streams.end - streams.start, streams.servo_times
    _require(
        len(times) == FINGERS and times.shape == streams.servo_angles.shape == streams.servo_voltages.shape,
        "servo times, angles and voltages must all be (4, m)",
    )
    _require(times.shape[1] >= _LEAST_POLL_RATE * seconds, f"servos must be read {_LEAST_POLL_RATE:g} times a second")
    _require(streams.arm_joints.shape == (len(streams.arm_times), 7), "arm joints must be (k, 7) for k times")
    for stamps in (*times, streams.arm_times):
        _require((np.diff(stamps) >= 0).all(), "the times of a stream must rise")
        _require(
            streams.start - 0.1 <= stamps[0] and stamps[-1] <= streams.end + 0.1,
            "every stream must be stamped by the clock of start and end",
        )
    if (audio := streams.audio) is not None:
        _require(audio.dtype == np.float32 and len(audio) == FINGERS, "audio must be (4, n) float32")
        _require(abs(audio.shape[1] - seconds * SAMPLE_RATE) <= 1, "audio must span start to end at 44.1 kHz")
        _require(np.abs(audio).max() <= 1 and not (audio * 32768 % 1).any(), "audio must be 16-bit values / 32768")
        for finger, first, count in streams.lost:
            _require(not audio[finger, first : first + count].any(), "samples marked as lost must be zero")


def _performed(controller: Controller, primitive: Tap | Probe) -> Reading:
    reading = controller.perform(primitive)
    _require(not (reading.refusal or reading.collision), f"{primitive} must be carried out")
    _require(reading.recording, "stop_recording must return the streams")
    assert reading.recording
    _check_streams(reading.recording)
    return reading


def _status(controller: Controller) -> None:
    backend = controller.backend
    status = backend.status()
    _require(
        status.joints.shape == (7,) and status.finger_angles.shape == status.servo_voltages.shape == (FINGERS,),
        "a status holds 7 joints, 4 angles and 4 voltages",
    )
    _require(np.abs(status.finger_angles).max() < 2 * _ANGLE_TOLERANCE, "open fingers must read 0 rad")
    _require(((status.servo_voltages > 4) & (status.servo_voltages < 15)).all(), "voltages must be in volts")
    streams = _recorded(backend, Wait(0.5))
    _require(0.49 <= streams.end - streams.start < 2, "a wait of 0.5 s must take that long on the backend's clock")
    _require(backend.status().time >= status.time + 0.4, "a status must be the latest reading")
    _require(streams.audio is None or streams.audio.std(axis=1).all(), "every microphone must hear some noise")


def _fingers(controller: Controller) -> None:
    backend, speed = controller.backend, 1.0
    targets = np.array([0.45, 0.55, 0.65, 0.75])  # unequal, to show up swapped fingers; well short of the object
    guard = ContactGuard(backend.robot.servos, backend.status(), targets, speed)
    streams = _recorded(backend, FingerMove(targets, speed, guard))
    _require(np.isnan(guard.touch_times).all(), "fingers in free air must report no contact")
    _require(
        np.abs(backend.status().finger_angles - targets).max() < 2 * _ANGLE_TOLERANCE,
        "each finger must be at its own target when run returns",
    )
    times, angles = streams.servo_times[-1], streams.servo_angles[-1]
    took = np.interp(0.65, angles, times) - np.interp(0.1, angles, times)
    _require(abs(0.55 / took - speed) < 0.4 * speed, "fingers must close at the speed asked for")


def _arm(controller: Controller) -> None:
    backend = controller.backend
    start, hub = backend.status().joints, controller.planner.hubs["top"]
    path = controller.planner.line(start, hub, hub._replace(y=hub.y + 0.05), backend.robot.motion.approach_speed)
    move = ArmMove(path)
    streams = _recorded(backend, move)
    _require(np.abs(backend.status().joints - path[-1]).max() < _JOINT_TOLERANCE, "the arm must end at its goal")
    _require(streams.end - streams.start > 0.95 * move.duration, "the arm must not go faster than its path")
    strayed = np.abs(streams.arm_joints[:, None] - path).max(axis=2).min(axis=1)
    _require(strayed.max() < _JOINT_TOLERANCE, "the arm must keep to its path")
    _require(np.abs(streams.arm_joints[0] - start).max() < _JOINT_TOLERANCE, "the arm's stream must begin at its start")


def _tap(controller: Controller) -> None:
    reading = _performed(controller, Tap("left", _HEIGHT))
    streams, touched = reading.recording, reading.contact
    assert streams
    _require(touched[:2].any() and touched[2:].any(), "a tap must give its guard the readings that show contact")
    for finger in np.flatnonzero(touched):
        times, angles, touch = streams.servo_times[finger], streams.servo_angles[finger], reading.touch_times[finger]
        _require(streams.start < touch < streams.end, "guards must get times on the backend's clock")
        _require(
            angles.max() - np.interp(touch, times, angles) < 2 * _ANGLE_TOLERANCE,
            "a finger must stop when its guard says so",
        )
    if streams.audio is not None:
        windows, heard = strike_windows(reading)
        loudest = np.abs(windows).max(axis=1) >= np.abs(streams.audio).max(axis=1) / 2
        _require((loudest & (heard == 1))[touched].all(), "each finger's strike must be heard when it touches")


def _probe(controller: Controller) -> None:
    robot = controller.robot
    # The palm passes 7 cm above the pad, so come down on the top edge as the heuristic policy does.
    for height in np.arange(robot.stage.largest_object_height - 0.04, _HEIGHT, -0.05):
        reading = _performed(controller, Probe(height))
        if reading.contact[PROBE_FINGER]:
            _require(reading.recording, "a probe is recorded")
            assert reading.recording
            after = reading.recording.arm_times >= reading.touch_times[PROBE_FINGER]
            overrun = np.ptp(reading.recording.arm_joints[after], axis=0).max() if after.any() else 0
            _require(overrun < 0.05, "the arm must stop when its guard says so")
            return
    raise ConformanceError("a probing finger must give its guard the readings and sound that show contact")


CHECKS: dict[str, Callable[[Controller], None]] = {
    "status": _status,
    "fingers": _fingers,
    "arm": _arm,
    "tap": _tap,
    "probe": _probe,
}
_NEED_AN_ARM = ("arm", "probe")


def run_check(name: str, backend: Backend, setup: Setup | None = None) -> bool:
    """Park the hand, reset with `setup` and run one of `CHECKS`. False if it needs an arm and there is none.

    Raises `ConformanceError`, with the rule that was broken.
    """
    if name not in CHECKS:
        raise unknown_name("check", name, CHECKS)
    _require(isinstance(backend, Backend), "a backend needs every member of sonictap.rig.backend.Backend")
    if name in _NEED_AN_ARM and not backend.has_arm:
        return False
    controller = Controller(backend)
    if not isinstance(backend, Simulator):
        parked = controller.park()
        _require(not (parked.refusal or parked.collision), "the hand must be able to park above the base")
    controller.placed = backend.reset(setup or Setup(seed=0))
    _require(isinstance(controller.placed, Placed), "reset must return a Placed")
    CHECKS[name](controller)
    return True
