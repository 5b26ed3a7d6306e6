"""The Hiwonder/LewanSoul bus servo protocol: frames are `55 55 ID LEN CMD parameters CHECKSUM`."""

import math
import struct
from enum import IntEnum
from typing import NamedTuple

BAUD_RATE = 115_200
SECONDS_PER_BYTE = 10 / BAUD_RATE  # a start bit, eight data bits and a stop bit
MAX_COUNT = 1000
RADIANS_PER_COUNT = math.radians(0.24)
MAX_MOVE_MILLISECONDS = 30_000
MAX_SERVO_ID = 253

_HEADER = b"\x55\x55"
_BARE_FRAME_BYTES = 6
_LEN_VALUES = range(3, 8)


class Command(IntEnum):
    """The commands in use. None of them writes to a servo's permanent memory."""

    MOVE = 1
    READ_MOVE = 2
    STOP = 12
    READ_ANGLE_LIMITS = 21
    READ_VOLTAGE_LIMITS = 23
    READ_TEMPERATURE_LIMIT = 25
    READ_TEMPERATURE = 26
    READ_VOLTAGE = 27
    READ_POSITION = 28
    READ_MODE = 30
    SET_TORQUE = 31
    READ_TORQUE = 32


# The parameters of a write, or of the reply to a read. Positions are counts and voltages millivolts.
LAYOUTS = {
    Command.MOVE: struct.Struct("<HH"),
    Command.READ_MOVE: struct.Struct("<HH"),
    Command.STOP: struct.Struct("<"),
    Command.READ_ANGLE_LIMITS: struct.Struct("<HH"),
    Command.READ_VOLTAGE_LIMITS: struct.Struct("<HH"),
    Command.READ_TEMPERATURE_LIMIT: struct.Struct("<B"),
    Command.READ_TEMPERATURE: struct.Struct("<B"),
    Command.READ_VOLTAGE: struct.Struct("<H"),
    Command.READ_POSITION: struct.Struct("<h"),
    Command.READ_MODE: struct.Struct("<Bxh"),
    Command.SET_TORQUE: struct.Struct("<B"),
    Command.READ_TORQUE: struct.Struct("<B"),
}


class Frame(NamedTuple):
    servo: int
    command: int
    parameters: bytes


def _checksum(body: bytes | bytearray) -> int:
    return ~sum(body) & 0xFF


def encode(servo: int, command: Command, *values: int) -> bytes:
    """A frame on the wire. With no values it is a read request, or a stop."""
    parameters = LAYOUTS[command].pack(*values) if values else b""
    body = bytes([servo, len(parameters) + 3, command]) + parameters
    return _HEADER + body + bytes([_checksum(body)])


class FrameReader:
    """Finds the valid frames in a stream of bytes, and counts the bytes that belong to none."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._skipped = 0

    @property
    def unexplained_bytes(self) -> int:
        return self._skipped + len(self._buffer)

    def feed(self, data: bytes) -> list[Frame]:
        buffer = self._buffer
        buffer += data
        frames = []
        start = buffer.find(_HEADER)
        # 0x55 also occurs in data, and a cut-off frame may precede a whole one, so every header is tried.
        while 0 <= start <= len(buffer) - _BARE_FRAME_BYTES:
            length = buffer[start + 3]
            end = start + length + 3
            whole = length in _LEN_VALUES and end <= len(buffer)
            if whole and buffer[end - 1] == _checksum(buffer[start + 2 : end - 1]):
                frames.append(Frame(buffer[start + 2], buffer[start + 4], bytes(buffer[start + 5 : end - 1])))
                self._skipped += start
                del buffer[:end]
                start = buffer.find(_HEADER)
            else:
                start = buffer.find(_HEADER, start + 1)
        excess = max(0, len(buffer) - _LEN_VALUES[-1] - 2)
        self._skipped += excess
        del buffer[:excess]
        return frames
