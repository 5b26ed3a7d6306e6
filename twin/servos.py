"""The four servos: a position loop on a DC motor, fed through a resistor, and read over a slow bus."""

import numpy as np

from ..assets.robot import Robot
from ..kernels import helper, kernel, kernel_with
from ..rig.guards import watch_finger
from ..rig.streams import FINGERS, SAMPLE_RATE
from .conditions import Conditions
from .hashing import noise_at
from .sweeps import NO_STOP

TICK = 63  # audio samples in one step of the servos; seven ticks are 10 ms
TICK_SECONDS = TICK / SAMPLE_RATE

_BAND = 0.24  # rad of error that ask for full power
_LAG = 0.02  # s, the motor's mechanical time constant
_IDLE_CURRENT = 0.03

SERVO = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("angle", "speed", "current", "voltage", "load"),  # load is the torque from the object
            *("command", "target", "rate"),
            *("stop", "stop_rate", "stiffness"),  # where the object begins, and its N m per rad
            *("read_angle", "read_voltage"),
            *("zero", "friction", "step", "voltage_noise", "supply", "own_resistor", "shared_resistor"),
            *("per_volt", "per_speed", "stall_torque", "stall_current", "response"),  # per rated volt, free speed
        )
    ]
)


def new_servos(robot: Robot, conditions: Conditions) -> np.ndarray:
    servos, rated = np.zeros(FINGERS, SERVO), robot.servos
    servos["step"], servos["stall_torque"], servos["stall_current"] = (
        rated.step,
        rated.stall_torque,
        rated.stall_current,
    )
    servos["per_volt"], servos["per_speed"] = 1 / rated.rated_voltage, 1 / rated.free_speed
    servos["response"] = TICK_SECONDS * rated.free_speed / (_LAG * rated.stall_torque)  # rad/s a tick for each N m
    servos["shared_resistor" if rated.shared_resistor else "own_resistor"] = rated.resistor
    servos["supply"] = rated.supply_voltage * conditions["supply_scale"]
    idle_drop = rated.resistor * _IDLE_CURRENT * (FINGERS if rated.shared_resistor else 1)
    servos["voltage"] = servos["read_voltage"] = servos["supply"] - idle_drop
    servos["zero"], servos["friction"] = conditions["servo_zero"], conditions["servo_friction"]
    servos["voltage_noise"] = conditions["voltage_noise"]
    servos["angle"] = servos["command"] = servos["target"] = -servos["zero"]
    servos["stop"] = NO_STOP
    return servos


@kernel
def command(servos: np.ndarray, finger: int, target: float, seconds: float) -> None:
    """Run from where the servo is to the angle that it would report as `target`."""
    servo = servos[finger]
    servo.command, servo.target = servo.angle, np.rint(target / servo.step) * servo.step - servo.zero
    servo.rate = abs(servo.target - servo.angle) / max(seconds, TICK_SECONDS)


@kernel
def read(servos: np.ndarray, finger: int, seed: int, tick: int) -> tuple[float, float]:
    """The angle and voltage that the servo reports."""
    servo = servos[finger]
    servo.read_angle = np.rint((servo.angle + servo.zero) / servo.step) * servo.step
    servo.read_voltage = np.rint(1e3 * (servo.voltage + servo.voltage_noise * noise_at(seed, finger, tick))) / 1e3
    return servo.read_angle, servo.read_voltage


@kernel_with(error_model="numpy")
def run_servos(
    servos: np.ndarray,
    seed: int,
    first_tick: int,
    ticks: int,
    poll_ticks: int,
    guard: np.ndarray,
    polls: np.ndarray,
    poll_counts: np.ndarray,
    trace: np.ndarray,
) -> int:
    """Advance, and return the ticks taken: fewer than asked once every finger under a `guard` has touched.

    Readings are appended to `polls` (3, 4, m) of time, angle and voltage. `trace` (ticks + 1, 4, 4) receives
    each finger's angle past its stop, that angle's rate, its speed and its current. Either may be empty.
    """
    untouched, drawn, phase = len(guard), 0.0, first_tick % poll_ticks
    for finger in range(4):
        drawn += servos[finger].current
    if len(trace):
        _trace(servos, trace, 0)
    for tick in range(ticks):
        total, resting = 0.0, True
        for finger in range(4):
            servo = servos[finger]
            most = servo.rate * TICK_SECONDS
            servo.command += min(max(servo.target - servo.command, -most), most)
            servo.stop += servo.stop_rate * TICK_SECONDS
            duty = min(max((servo.command - servo.angle) * (1 / _BAND), -1.0), 1.0)
            servo.voltage = (
                servo.supply
                - servo.own_resistor * (servo.current + _IDLE_CURRENT)
                - servo.shared_resistor * (drawn + 4 * _IDLE_CURRENT)
            )
            effort = duty * servo.voltage * servo.per_volt - servo.speed * servo.per_speed
            servo.current = max(duty * effort * servo.stall_current, 0.0)
            servo.load = servo.stiffness * max(servo.angle - servo.stop, 0.0)
            speed = servo.speed + servo.response * (effort * servo.stall_torque - servo.load)
            drag = servo.response * servo.friction
            servo.speed = speed - min(max(speed, -drag), drag)
            servo.angle += servo.speed * TICK_SECONDS
            total += servo.current
            resting = resting and servo.speed == 0 and servo.command == servo.target and servo.stop_rate == 0
        drawn = total
        if len(trace):
            _trace(servos, trace, tick + 1)
        elif resting and not len(guard) and not polls.size and tick > poll_ticks:
            return ticks
        now = first_tick + tick + 1
        phase = phase + 1 if phase + 1 < poll_ticks else 0
        finger = 0
        while finger < 4 and phase != finger * (poll_ticks // 4):
            finger += 1
        if finger == 4:
            continue
        angle, voltage = read(servos, finger, seed, now)
        if polls.size:
            slot = poll_counts[finger]
            polls[0, finger, slot], polls[1, finger, slot], polls[2, finger, slot] = (
                now * TICK_SECONDS,
                angle,
                voltage,
            )
            poll_counts[finger] += 1
        if len(guard) and watch_finger(guard, finger, now * TICK_SECONDS, angle, voltage):
            command(servos, finger, angle, 0.0)
            untouched -= 1
            if not untouched:
                return tick + 1
    return ticks


@helper
def _trace(servos: np.ndarray, trace: np.ndarray, row: int) -> None:
    for finger in range(4):
        servo = servos[finger]
        trace[row, finger, 0], trace[row, finger, 1] = servo.angle - servo.stop, servo.speed - servo.stop_rate
        trace[row, finger, 2], trace[row, finger, 3] = servo.speed, servo.current
