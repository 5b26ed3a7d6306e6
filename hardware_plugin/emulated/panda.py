"""A stand-in for the Panda's controller on 127.0.0.1, speaking version 5 of the Franka Control Interface.

Each joint is a bare inertia that takes one millisecond's step for each torque command, so a busy computer
slows the arm down and does not destabilise it. It checks a driver's logic, not a real arm's dynamics or timing.
"""

import select
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
import time
from collections import deque
from contextlib import ExitStack, suppress
from enum import IntEnum
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from ...assets.robot import Arm
from ...errors import HardwareError

HOST, PORT = "127.0.0.1", 1337
PROTOCOL_VERSION = 5

STEP = 0.001  # s
_LONGEST_CATCH_UP = 0.05  # s
_LONGEST_TRAIL = 10_000
_COMMAND_PATIENCE = 0.02  # s before the state is sent again
_INERTIAS = np.array([1, 1, 1, 1, 0.5, 0.3, 0.15])  # kg m^2
_HEADER = struct.Struct("<III")  # request, its number, and the size of the whole message
_STATE = np.dtype(
    {
        "names": [
            "counter",
            "torques",
            "joints",
            "speeds",
            "controllers",
            "errors",
            "reasons",
            "mode",
            "success",
        ],
        "formats": ["<u8", "7<f8", "7<f8", "7<f8", "2u1", "41u1", "41u1", "u1", "<f8"],
        "offsets": [0, 1072, 1184, 1296, 2280, 2282, 2323, 2364, 2365],
        "itemsize": 2373,
    }
)
_COMMAND_BYTES, _FINISHED_AT, _TORQUES_AT = 370, 313, 314
_MODEL_SYMBOLS = [f"{name}{n}" for name in ("Ji_J_J", "O_J_J", "O_T_J") for n in range(1, 10)]


class Reflex(IntEnum):
    """Places among the state's error flags."""

    JOINT_LIMIT = 0
    CARTESIAN = 7
    COMMUNICATION = 25
    TORQUE_DISCONTINUITY = 32


class _Mode(IntEnum):
    IDLE, MOVE, REFLEX, USER_STOPPED = 1, 2, 4, 5


class _Request(IntEnum):
    CONNECT, MOVE, STOP, THRESHOLDS, LOAD, RECOVER, MODEL = 0, 1, 2, 4, 10, 12, 13


class _MoveStatus(IntEnum):
    DONE, STARTED, PREEMPTED, REJECTED, REFLEX = 0, 1, 2, 3, 6


def _model_library() -> bytes:
    """The client loads a dynamics library from the arm. Joint control never calls it, so it is empty."""
    if not (compiler := shutil.which("cc")):
        raise HardwareError("the emulated arm needs a C compiler (Debian and Ubuntu: apt install gcc)")
    source = "".join(f"void {name}(void) {{}}\n" for name in (*_MODEL_SYMBOLS, "M_NE", "c_NE", "g_NE"))
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "model.so")
        options = ["-shared", "-fPIC", "-nostdlib", "-x", "c", "-o", library, "-"]
        subprocess.run([compiler, *options], input=source.encode(), check=True)
        return library.read_bytes()


class EmulatedPanda:
    """Serves one client at a time until closed. The port is fixed, so it waits `patience` s for its turn."""

    def __init__(self, arm: Arm, joints: NDArray[np.float64], *, patience: float = 0) -> None:
        self._lower, self._upper = np.array(arm.lower), np.array(arm.upper)
        self.joints, self.speeds = np.array(joints, float), np.zeros(7)
        self.trail: deque[NDArray[np.float64]] = deque(maxlen=_LONGEST_TRAIL)  # the joints at each step
        self.version = PROTOCOL_VERSION
        self.sends_state = True
        self.user_stop = False
        self.reflex: Reflex | None = None
        self.disturbance = np.zeros(7)  # N m, as from a wrong load
        self.settings: dict[str, list[float]] = {}  # what the client last set
        self.recoveries = 0
        self._move: int | None = None  # the number of the request that is running
        self._torques = np.zeros(7)
        self._library = _model_library()
        self._closing = threading.Event()
        with ExitStack() as resources:
            try:
                lock = FileLock(Path(tempfile.gettempdir(), f"sonictap-panda-{PORT}.lock"), thread_local=False)
                resources.enter_context(lock.acquire(patience))
                self._listener = resources.enter_context(socket.create_server((HOST, PORT)))
            except (Timeout, OSError) as error:
                raise HardwareError(
                    f"the Panda's port {PORT} is fixed, and another emulated rig or program is using it: "
                    f"stop that one, or emulate a hand with no arm"
                ) from error
            self._resources = resources.pop_all()
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    @property
    def moving(self) -> bool:
        return self._move is not None

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._resources.close()

    def _accept(self) -> None:
        while not self._closing.is_set():
            if select.select([self._listener], [], [], 0.05)[0]:
                link, _ = self._listener.accept()
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                with link, socket.socket(type=socket.SOCK_DGRAM) as stream, suppress(ConnectionError):
                    stream.bind((HOST, 0))
                    self._serve(link, stream)
                if self.moving:
                    self.reflex = Reflex.COMMUNICATION
                    self._come_to_rest()

    def _serve(self, link: socket.socket, stream: socket.socket) -> None:
        state = np.zeros((), _STATE)
        state["success"] = 1
        due = time.monotonic()
        unanswered = False
        self._answer(link, stream)
        while not self._closing.is_set():
            wait = _COMMAND_PATIENCE if unanswered else max(0, due - time.monotonic())
            ready = select.select([link, stream], [], [], wait)[0]
            if link in ready:
                self._answer(link, stream)
            if stream in ready:
                self._step(link, stream.recv(_COMMAND_BYTES))
            if self.moving and (self.reflex is not None or self.user_stop):
                self._end_move(link, _MoveStatus.PREEMPTED if self.user_stop else _MoveStatus.REFLEX)
            unanswered = False
            if (now := time.monotonic()) >= due:
                due = max(due + STEP, now - _LONGEST_CATCH_UP)
                state["counter"] += 1
                self._describe(state)
                if self.sends_state:
                    stream.send(state.tobytes())
                unanswered = self.moving
                if not self.moving:
                    self.trail.append(self.joints)

    def _describe(self, state: np.ndarray) -> None:
        state["joints"], state["speeds"], state["torques"] = self.joints, self.speeds, self._torques
        state["controllers"] = (2, 2) if self.moving else (0, 3)
        state["errors"] = state["reasons"] = 0
        if self.moving:
            state["mode"] = _Mode.MOVE
        elif self.reflex is not None:
            state["mode"] = _Mode.REFLEX
            state["errors"][self.reflex] = state["reasons"][self.reflex] = 1
        else:
            state["mode"] = _Mode.USER_STOPPED if self.user_stop else _Mode.IDLE

    def _step(self, link: socket.socket, command: bytes) -> None:
        if not self.moving:
            return
        self._torques = np.frombuffer(command, "<f8", 7, _TORQUES_AT)
        self.speeds = self.speeds + STEP * (self._torques + self.disturbance) / _INERTIAS
        self.joints = self.joints + STEP * self.speeds
        self.trail.append(self.joints)
        if ((self.joints < self._lower) | (self.joints > self._upper)).any():
            self.reflex = Reflex.JOINT_LIMIT
        elif command[_FINISHED_AT]:
            self._end_move(link, _MoveStatus.DONE)

    def _answer(self, link: socket.socket, stream: socket.socket) -> None:
        header = link.recv(_HEADER.size, socket.MSG_WAITALL)
        if len(header) < _HEADER.size:
            raise ConnectionResetError
        request, number, size = _HEADER.unpack(header)
        body = link.recv(size - _HEADER.size, socket.MSG_WAITALL) if size > _HEADER.size else b""
        reply = b"\0"
        if request == _Request.CONNECT:
            version, port = struct.unpack("<HH", body)
            stream.connect((HOST, port))
            reply = struct.pack("<BH", version != self.version, self.version)
        elif request == _Request.MODEL:
            reply += self._library
        elif request == _Request.MOVE:
            refused = self.reflex is not None or self.user_stop
            self._move = None if refused else number
            reply = bytes([_MoveStatus.REJECTED if refused else _MoveStatus.STARTED])
        elif request == _Request.STOP and self.moving:
            self._end_move(link, _MoveStatus.PREEMPTED)
        elif request == _Request.RECOVER:
            self.reflex = None
            self.recoveries += 1
        elif request in (_Request.THRESHOLDS, _Request.LOAD):
            self.settings[_Request(request).name.lower()] = np.frombuffer(body, "<f8").tolist()
        link.sendall(_HEADER.pack(request, number, _HEADER.size + len(reply)) + reply)

    def _end_move(self, link: socket.socket, status: _MoveStatus) -> None:
        link.sendall(_HEADER.pack(_Request.MOVE, self._move, _HEADER.size + 1) + bytes([status]))
        self._come_to_rest()

    def _come_to_rest(self) -> None:
        self._move, self.speeds, self._torques = None, np.zeros(7), np.zeros(7)
