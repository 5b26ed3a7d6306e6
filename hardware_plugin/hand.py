"""The four finger servos, in radians and volts."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..assets.robot import Robot
from ..errors import HardwareError
from .rig_file import Finger
from .servo_bus import ServoBus
from .servo_protocol import MAX_MOVE_MILLISECONDS, RADIANS_PER_COUNT, Command

_LONGEST_GAP = 0.2  # s without a reading, after which a servo may have restarted unseen
_STOP_REPEATS = 3  # a stop cannot be read back
_HEADROOM_DROPS = 3  # contact drops that must fit between the resting voltage and the cut-off


class Reading(NamedTuple):
    time: float  # s on the monotonic clock
    angle: float  # rad, 0 open
    voltage: float  # V


class Hand:
    """Checks the servos and makes each hold where it is. Nothing moves until `move`."""

    def __init__(self, bus: ServoBus, fingers: Sequence[Finger], robot: Robot) -> None:
        self._bus, self._fingers, self._robot = bus, fingers, robot
        self._cut_offs = [self._check_stored_settings(index) for index in range(len(fingers))]
        self._hottest = [bus.read(finger.servo, Command.READ_TEMPERATURE_LIMIT)[0] for finger in fingers]
        for index, finger in enumerate(fingers):
            self.check_temperature(index)
            if not bus.read(finger.servo, Command.READ_TORQUE)[0]:
                # With torque alone it would jump to whatever target it was last given.
                (count,) = bus.read(finger.servo, Command.READ_POSITION)
                bus.write_checked(finger.servo, Command.MOVE, Command.READ_MOVE, max(count, 0), 0)
                bus.write_checked(finger.servo, Command.SET_TORQUE, Command.READ_TORQUE, 1)
        self._last_seen = [(time.monotonic(), bus.failed_attempts[finger.servo]) for finger in fingers]

    def read(self, index: int) -> Reading:
        """One finger's position and voltage. Raises if its servo has lost torque, which mimics a contact."""
        bus, finger = self._bus, self._fingers[index]
        (count,) = bus.read(finger.servo, Command.READ_POSITION)
        now = time.monotonic()
        voltage = bus.read(finger.servo, Command.READ_VOLTAGE)[0] / 1000
        if voltage < self._cut_offs[index]:
            raise HardwareError(
                f"brown-out: {self._title(index)} fell to {voltage:.2f} V, under its "
                f"{self._cut_offs[index]:.2f} V cut-off. Use a stronger supply or a smaller series resistor"
            )
        then, failures = self._last_seen[index]
        gap = now - then > _LONGEST_GAP or bus.failed_attempts[finger.servo] > failures
        if gap and not bus.read(finger.servo, Command.READ_TORQUE)[0]:
            raise HardwareError(f"brown-out: {self._title(index)} restarted and went limp. Check its supply and cable")
        self._last_seen[index] = now, bus.failed_attempts[finger.servo]
        return Reading(now, (count - finger.zero) * finger.direction * RADIANS_PER_COUNT, voltage)

    def move(self, goals: Mapping[int, tuple[float, float]]) -> None:
        """Start fingers together. `goals` maps each to its angle (rad) and the seconds to take."""
        moves = {
            self._fingers[index].servo: (
                self._count(index, angle),
                min(round(1000 * seconds), MAX_MOVE_MILLISECONDS),
            )
            for index, (angle, seconds) in goals.items()
        }
        for servo, values in moves.items():
            self._bus.write(servo, Command.MOVE, *values)
        # A lost command would leave the finger standing, which reads as a contact.
        for servo, values in moves.items():
            if self._bus.read(servo, Command.READ_MOVE)[0] != values[0]:
                self._bus.write_checked(servo, Command.MOVE, Command.READ_MOVE, *values)

    def stop(self) -> None:
        """Stop every finger where it is, as far as the bus still allows."""
        with suppress(HardwareError):
            for finger in list(self._fingers) * _STOP_REPEATS:
                self._bus.write(finger.servo, Command.STOP)

    def check_temperature(self, index: int) -> None:
        (celsius,) = self._bus.read(self._fingers[index].servo, Command.READ_TEMPERATURE)
        if celsius >= self._hottest[index]:
            raise HardwareError(f"{self._title(index)} is at {celsius} C and has cut its torque: let it cool")

    def _check_stored_settings(self, index: int) -> float:
        """Returns the voltage below which the servo drops its torque."""
        bus, servo, title = self._bus, self._fingers[index].servo, self._title(index)
        if bus.read(servo, Command.READ_MODE)[0]:
            raise HardwareError(f"{title} is in motor mode: switch its power off and on")
        lowest, highest = bus.read(servo, Command.READ_ANGLE_LIMITS)
        ends = sorted(self._count(index, angle) for angle in (0, self._robot.hand.finger_travel))
        if ends[0] < lowest or ends[1] > highest:
            raise HardwareError(
                f"{title} needs counts {ends[0]} to {ends[1]} but is limited to {lowest} to {highest}: "
                f"check its zero and direction, then its stored limits and how its horn is fitted"
            )
        least, most = (limit / 1000 for limit in bus.read(servo, Command.READ_VOLTAGE_LIMITS))
        voltage = bus.read(servo, Command.READ_VOLTAGE)[0] / 1000
        needed = least + _HEADROOM_DROPS * self._robot.servos.contact_drop
        if not needed <= voltage <= most:
            raise HardwareError(
                f"{title} has {voltage:.2f} V at rest but needs {needed:.2f} to {most:.2f} V to keep its "
                f"torque through a contact: check the supply, and that the series resistor is small enough"
            )
        return least

    def _count(self, index: int, angle: float) -> int:
        finger = self._fingers[index]
        within_travel = min(max(angle, 0.0), self._robot.hand.finger_travel)
        return finger.zero + finger.direction * round(within_travel / RADIANS_PER_COUNT)

    def _title(self, index: int) -> str:
        return f"servo {self._fingers[index].servo} (finger {index})"
