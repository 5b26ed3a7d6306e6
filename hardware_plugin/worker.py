"""An object that lives in a child process, so that its hangs and aborts cannot take the caller with it.

The child also keeps the caller's interpreter lock and Ctrl-C away from loops that must keep time.
"""

import importlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from ..errors import HardwareError, SonicTapError

_EXIT_PATIENCE = 3.0  # s


class Worker:
    """Hosts `factory(*arguments)`, given as "module:name" within this package, and calls its methods.

    The object's `close` runs when the worker is closed and when the calling process dies.
    Call `wait_until_ready` first: it raises whatever the construction raised.
    """

    def __init__(self, title: str, factory: str, *arguments: Any, environment: Mapping[str, str] | None = None) -> None:
        self._title = title
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the child)
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                # -P: a file in the user's folder, such as serial.py, must not shadow a library.
                [sys.executable, "-P", "-m", __name__, factory, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **(environment or {})},
                start_new_session=True,
            )
        self._link = Connection(ours.detach())
        self._link.send(arguments)
        self._sent = 0

    @property
    def pid(self) -> int:
        return self._process.pid

    def wait_until_ready(self, timeout: float) -> None:
        try:
            self._receive(timeout)
        except BaseException:
            self.close()
            raise

    def call(self, method: str, *arguments: Any, timeout: float) -> Any:
        """Raises the method's own `SonicTapError`, or `HardwareError` if the child dies or hangs."""
        self._sent += 1
        try:
            self._link.send((self._sent, method, arguments))
        except OSError as error:
            raise self._death() from error
        return self._receive(timeout)

    def close(self) -> None:
        self._link.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_PATIENCE)
        self._kill()
        self._log.close()

    def _receive(self, timeout: float) -> Any:
        # Replies are numbered because Ctrl-C can leave the reply to an earlier call unread.
        while True:
            try:
                if not self._link.poll(timeout):
                    self._kill()
                    raise WorkerTimeoutError(f"{self._title} did not respond for {timeout:g} s and was ended")
                number, result = self._link.recv()
            except (EOFError, OSError) as error:
                raise self._death() from error
            if number == self._sent:
                if isinstance(result, SonicTapError):
                    raise result
                return result

    def _kill(self) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)  # with whatever it started
        self._process.wait()

    def _death(self) -> HardwareError:
        if self._link.closed:
            return HardwareError(f"{self._title} has been closed")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_PATIENCE)
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return HardwareError(
            f"{self._title} ended with status {self._process.returncode}: {last_words or 'no message'}"
        )


class WorkerTimeoutError(HardwareError):
    """The child hung and has been killed."""


def _serve(factory: str, link: Connection) -> None:
    module, name = factory.split(":")
    try:
        hosted = getattr(importlib.import_module(f".{module}", __package__), name)(*link.recv())
    except SonicTapError as error:
        link.send((0, error))
        os._exit(0)
    try:
        link.send((0, None))
        while True:
            number, method, arguments = link.recv()
            try:
                result = getattr(hosted, method)(*arguments)
            except SonicTapError as error:
                result = error
            link.send((number, result))
    except (EOFError, ConnectionError):
        pass
    finally:
        hosted.close()
    # Skip destructors: libfranka's aborts on a dead link, and PortAudio's can hang on an unplugged card.
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1], Connection(int(sys.argv[2])))
