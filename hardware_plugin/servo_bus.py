"""Exchanges with the servos over a serial port: one at a time, each with a deadline and bounded retries."""

import errno
import termios
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import serial

from ..errors import HardwareError
from .servo_protocol import BAUD_RATE, LAYOUTS, Command, FrameReader, encode

_READ_SLICE = 0.005  # s; fixed, because changing pyserial's timeout reconfigures the port
_WRITE_TIMEOUT = 0.5  # s

_OPEN_ADVICE = {
    errno.ENOENT: "it does not exist. Check the USB cable; if the port appears and then vanishes, "
    "brltty has claimed the CH340 bridge, so uninstall brltty",
    errno.EACCES: "permission is denied. Add yourself to the dialout group and log in again",
    errno.EAGAIN: "another program, or an env that was not closed, is using it",
}


class ServoBus:
    """The half-duplex servo bus on `port`. An exchange has `attempts` tries of `timeout` seconds each."""

    def __init__(self, port: str, *, timeout: float, attempts: int) -> None:
        self._name, self._timeout, self._attempts = port, timeout, attempts
        self.failed_attempts: Counter[int] = Counter()  # by servo ID
        try:
            self._port = serial.Serial(
                port, BAUD_RATE, timeout=_READ_SLICE, write_timeout=_WRITE_TIMEOUT, exclusive=True
            )
        except OSError as error:
            cause = _OPEN_ADVICE.get(error.errno or 0, str(error))
            raise HardwareError(f"cannot open the servo port {port}: {cause}") from error

    def close(self) -> None:
        self._port.close()

    def read(self, servo: int, command: Command) -> tuple[int, ...]:
        """The values in a servo's reply. Only a frame with the right ID, command, length and sum counts."""
        reader = FrameReader()
        for _ in range(self._attempts):
            if (values := self._exchange(servo, command, reader)) is not None:
                return values
            self.failed_attempts[servo] += 1
        if reader.unexplained_bytes:
            raise HardwareError(
                f"servo {servo} gave {self._attempts} corrupt replies in a row: two servos may share "
                f"that ID (all ship as ID 1), or the signal wire or its ground is loose"
            )
        raise HardwareError(
            f"servo {servo} did not answer {self._attempts} requests on {self._name}: check its cable, "
            f"its ID and the servo supply (the board's port opens even with no supply)"
        )

    def write(self, servo: int, command: Command, *values: int) -> None:
        """Send a command. Servos acknowledge nothing."""
        with self._port_errors():
            self._port.write(encode(servo, command, *values))

    def write_checked(self, servo: int, command: Command, read_back: Command, *values: int) -> None:
        """Send a command until `read_back` returns its first value."""
        for _ in range(self._attempts):
            self.write(servo, command, *values)
            if self.read(servo, read_back)[0] == values[0]:
                return
            self.failed_attempts[servo] += 1
        raise HardwareError(
            f"servo {servo} answers but ignored {self._attempts} {command.name} commands: "
            f"check its signal wire and supply"
        )

    def _exchange(self, servo: int, command: Command, reader: FrameReader) -> tuple[int, ...] | None:
        layout, request = LAYOUTS[command], encode(servo, command)
        with self._port_errors():
            self._port.reset_input_buffer()  # whatever is waiting answers an older request
            self._port.write(request)
            deadline = time.monotonic() + self._timeout
            wanted = len(request) + layout.size
            while True:
                # Tested before reading, so that a pause of this process does not count against the servo.
                expired = time.monotonic() > deadline
                for frame in reader.feed(self._port.read(max(wanted, self._port.in_waiting))):
                    # An adapter's echo of the request has no parameters, so it never matches.
                    if frame[:2] == (servo, command) and len(frame.parameters) == layout.size:
                        return layout.unpack(frame.parameters)
                if expired:
                    return None
                wanted = 1

    @contextmanager
    def _port_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error) as error:
            raise HardwareError(
                f"lost the servo port {self._name} ({error}): check the USB cable, then open the rig again"
            ) from error
