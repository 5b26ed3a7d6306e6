"""Four bus servos behind a pseudo-terminal, with the wire's timing and its faults."""

import os
import pty
import select
import threading
import time
import tty
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ..rig_file import Finger
from ..servo_protocol import (
    LAYOUTS,
    MAX_COUNT,
    RADIANS_PER_COUNT,
    SECONDS_PER_BYTE,
    Command,
    Frame,
    FrameReader,
    encode,
)

REPLY_LATENCY = 0.002  # s; the low end of what a USB serial bridge is assumed to add

_RESTART_SECONDS = 0.08


class Motors(Protocol):
    def sense(self, finger: int) -> tuple[float, float]:
        """The finger's angle (rad) and its servo's voltage (V), now."""
        ...

    def drive(self, finger: int, angle: float, seconds: float) -> None: ...


@dataclass
class Servo:
    """One servo's registers."""

    wiring: Finger
    move: tuple[int, int] = (0, 0)
    torque: int = 0
    motor_mode: int = 0
    celsius: int = 35
    angle_limits: tuple[int, int] = (0, MAX_COUNT)
    millivolt_limits: tuple[int, int] = (6500, 12000)
    supply_error: float = 0.0  # V
    awake_at: float = 0.0


@dataclass
class WireFaults:
    """How many of the coming replies, or writes, each fault spoils."""

    late: float = 0
    corrupt: float = 0
    missing: float = 0
    noisy: float = 0
    misaddressed: float = 0
    lost_writes: float = 0
    echo: bool = False
    lateness: float = 0.07  # s

    def strikes(self, fault: str) -> bool:
        remaining = getattr(self, fault)
        setattr(self, fault, max(remaining - 1, 0))
        return remaining > 0


class EmulatedServos:
    """Serves the protocol on `port` until closed. Closing it is also what an unplugged cable looks like."""

    def __init__(self, motors: Motors, fingers: Sequence[Finger]) -> None:
        self._motors = motors
        self.servos = [Servo(finger) for finger in fingers]
        self.faults = WireFaults()
        self._master, self._slave = pty.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port = os.ttyname(self._slave)
        self._outbox: list[tuple[float, bytes]] = []
        self._wire_free_at = 0.0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def restart(self, finger: int) -> None:
        """A brown-out: the servo is deaf for a moment, and wakes limp."""
        self._halt(finger)
        self.servos[finger].torque = 0
        self.servos[finger].awake_at = time.monotonic() + _RESTART_SECONDS

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _serve(self) -> None:
        reader = FrameReader()
        try:
            while not self._closing.is_set():
                wait = max(0, self._outbox[0][0] - time.monotonic()) if self._outbox else 0.05
                if select.select([self._master], [], [], wait)[0]:
                    data = os.read(self._master, 4096)
                    now = time.monotonic()
                    self._wire_free_at = max(self._wire_free_at, now) + len(data) * SECONDS_PER_BYTE
                    if self.faults.echo:
                        self._outbox.append((now, data))
                    for frame in reader.feed(data):
                        self._take(frame)
                    self._outbox.sort()
                while self._outbox and self._outbox[0][0] <= time.monotonic():
                    os.write(self._master, self._outbox.pop(0)[1])
        finally:
            os.close(self._master)
            os.close(self._slave)

    def _take(self, frame: Frame) -> None:
        if frame.command not in LAYOUTS:
            return
        command = Command(frame.command)
        replies = []
        for finger, servo in enumerate(self.servos):
            if servo.wiring.servo != frame.servo or time.monotonic() < servo.awake_at:
                continue
            if command.name.startswith("READ"):
                address = frame.servo ^ 0x40 if self.faults.strikes("misaddressed") else frame.servo
                replies.append(encode(address, command, *self._registers(finger, command)))
            elif len(frame.parameters) == LAYOUTS[command].size and not self.faults.strikes("lost_writes"):
                self._obey(finger, command, LAYOUTS[command].unpack(frame.parameters))
        if replies and not self.faults.strikes("missing"):
            self._reply(bytearray(replies[0]), collided=len(replies) > 1)

    def _reply(self, reply: bytearray, *, collided: bool) -> None:
        if collided or self.faults.strikes("corrupt"):
            reply[5] ^= 0x10
        if self.faults.strikes("noisy"):
            reply[:0] = b"\x00\x55\x55\x01\x07\x55"
        self._wire_free_at += len(reply) * SECONDS_PER_BYTE
        delay = REPLY_LATENCY + self.faults.lateness * self.faults.strikes("late")
        self._outbox.append((self._wire_free_at + delay, bytes(reply)))

    def _obey(self, finger: int, command: Command, values: tuple[int, ...]) -> None:
        servo = self.servos[finger]
        if command is Command.MOVE:
            servo.move, servo.torque = (values[0], values[1]), 1
            count = min(max(values[0], servo.angle_limits[0]), servo.angle_limits[1])
            angle = (count - servo.wiring.zero) * servo.wiring.direction * RADIANS_PER_COUNT
            self._motors.drive(finger, angle, values[1] / 1000)
        else:
            self._halt(finger)
            if command is Command.SET_TORQUE:
                servo.torque = values[0]

    def _halt(self, finger: int) -> None:
        self._motors.drive(finger, self._motors.sense(finger)[0], 0.0)

    def _registers(self, finger: int, command: Command) -> tuple[int, ...]:
        servo = self.servos[finger]
        if command is Command.READ_POSITION:
            counts = round(self._motors.sense(finger)[0] / RADIANS_PER_COUNT)
            return (servo.wiring.zero + servo.wiring.direction * counts,)
        if command is Command.READ_VOLTAGE:
            return (max(round(1000 * (self._motors.sense(finger)[1] + servo.supply_error)), 0),)
        return {
            Command.READ_MOVE: servo.move,
            Command.READ_ANGLE_LIMITS: servo.angle_limits,
            Command.READ_VOLTAGE_LIMITS: servo.millivolt_limits,
            Command.READ_TEMPERATURE_LIMIT: (85,),
            Command.READ_TEMPERATURE: (servo.celsius,),
            Command.READ_MODE: (servo.motor_mode, 0),
            Command.READ_TORQUE: (servo.torque,),
        }[command]
