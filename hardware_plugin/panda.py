"""The Franka Emika Panda, as the backend sees it: start a path, watch it, halt it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..assets.robot import Hand
from ..errors import HardwareError
from .rig_file import Arm
from .worker import Worker, WorkerTimeoutError

_CONNECT_PATIENCE = 30.0  # s; libfranka's own is 60
_CALL_PATIENCE = 5.0  # s; libfranka gives up on a dead link after 1


class CollisionError(HardwareError):
    """The arm met something, and its own reflex stopped it."""


class Progress(NamedTuple):
    times: NDArray[np.float64]  # (n,) s on the monotonic clock; n may be 0
    joints: NDArray[np.float64]  # (n, 7) rad, measured
    moving: bool
    fault: HardwareError | None  # the first one; it stays until the arm is connected again


class Panda:
    """A connection to the arm. A reflex from before is refused, unless `recover` says to clear it."""

    def __init__(self, settings: Arm, hand: Hand, *, recover: bool = False) -> None:
        self._worker = Worker("the arm's driver", "panda_control:PandaControl", settings, hand, recover)
        try:
            self._worker.wait_until_ready(_CONNECT_PATIENCE)
        except WorkerTimeoutError as error:
            raise HardwareError(
                f"no answer from the arm at {settings.host}: check arm.host and the network cable"
            ) from error

    def follow(self, times: NDArray[np.float64], joints: NDArray[np.float64]) -> None:
        """Start along `joints` (n, 7; rad) at `times` (n; s from 0). Call `progress` until it is over."""
        self._worker.call("follow", times, joints, timeout=_CALL_PATIENCE)

    def progress(self) -> Progress:
        """The joints measured since the last call, or now if the arm is idle."""
        return self._worker.call("progress", timeout=_CALL_PATIENCE)

    def halt(self) -> None:
        """Begin to brake along the path."""
        self._worker.call("halt", timeout=_CALL_PATIENCE)

    def close(self) -> None:
        self._worker.close()
