"""The emulated rig, as a script or a test uses it."""

from typing import Any, Literal, Self

from ...assets.robot import RobotSource, load_robot
from ...errors import unknown_name
from ...rig.backend import Setup
from ...twin.profile import ProfileSource, load_profile
from ..rig_file import RigFile, robot_changes
from ..worker import Worker

_START_PATIENCE = 600.0  # s; the first start compiles the twin and solves the object's modes
_CALL_PATIENCE = 60.0  # s


class EmulatedRig:
    """The twin behind the real protocols, in a process of its own. Give `file` to `gym.make` as `rig`.

    `object` and `contents` stand on the base unless a reset names others. Without an `arm`, the hand is held
    ready to tap from the left. `interface` makes one four-channel card of the four. Only one emulated arm can
    run on a computer, and this one waits up to `patience` seconds for its turn.

    Each reset draws another hand, as in the twin. With a `profile` it is always the same one, as on a real rig:
    the profile's centres, and nominal values for the rest of what a profile can hold. `pickup="object"` puts the
    microphones on the object, to hear touches.
    """

    def __init__(
        self,
        object: Any = None,
        *,
        contents: str | None = None,
        robot: RobotSource = None,
        arm: bool = True,
        interface: bool = False,
        patience: float = 0,
        profile: ProfileSource | None = None,
        pickup: Literal["fingertips", "object"] = "fingertips",
    ) -> None:
        if pickup not in ("fingertips", "object"):
            raise unknown_name("pickup", pickup, ("fingertips", "object"))
        hand = {} if profile is None else load_profile(profile).completed()
        setup = Setup(0, object, contents, conditions=hand)
        arguments = setup, robot_changes(load_robot(robot)), pickup, arm, interface, patience
        self._worker = Worker("the emulated rig", "emulated.server:RigServer", *arguments)
        self._worker.wait_until_ready(_START_PATIENCE + patience)
        self.file: RigFile = self._worker.call("file", timeout=_CALL_PATIENCE)

    def inject(self, fault: str, *, after: float = 0, from_reset: bool = False) -> None:
        """Cause one of `faults.FAULTS`, `after` seconds from now or from the next reset."""
        self._worker.call("inject", fault, after, from_reset, timeout=_CALL_PATIENCE)

    def carry_hand(self, *, to_object: bool) -> None:
        """Take a hand with no arm to the object, or into free air."""
        self._worker.call("carry_hand", to_object, timeout=_CALL_PATIENCE)

    def truth(self) -> dict[str, Any]:
        """`object`, `support`, `joints` (rad), `arm_moving`, `finger_angles` (rad) and `finger_speeds` (rad/s)."""
        return self._worker.call("truth", timeout=_CALL_PATIENCE)

    def close(self) -> None:
        self._worker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
