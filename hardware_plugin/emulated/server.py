"""The emulated devices, wired to the twin and to each other."""

import json
import socketserver
import sys
import tempfile
import threading
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from ...assets.robot import load_robot
from ...errors import InputError, SonicTapError, unknown_name
from ...rig.backend import Setup
from ...rig.planner import Planner
from ...twin.world import Pickup
from .. import rig_file
from .faults import ARM_FAULTS, FAULTS
from .mechanics import Mechanics, prepare_core
from .panda import HOST, EmulatedPanda
from .servos import EmulatedServos
from .sound_cards import EmulatedSoundCards

# Mirrored, as on the hand, so that a driver which ignored zeros or directions would fail.
_WIRING: list[tuple[int, int, Literal[1, -1]]] = [(1, 125, 1), (2, 875, -1), (3, 870, -1), (4, 130, 1)]
_SWITCH_INTERVAL = 0.0005  # s; three devices share one interpreter, and each must answer within milliseconds


class RigServer:
    """Serves until closed. See `EmulatedRig`, which runs it in a process of its own, for the arguments."""

    def __init__(
        self, setup: Setup, robot: dict[str, Any], pickup: Pickup, arm: bool, interface: bool, patience: float
    ) -> None:
        self._launched = self._setup = setup
        self._robot = load_robot(robot)
        self._prepare = partial(prepare_core, self._robot, pickup=pickup)
        self._parked = Planner(self._robot).hub_joints["top"]
        self._faults_after_reset: list[tuple[str, float]] = []
        self.arm: EmulatedPanda | None = None
        with ExitStack() as parts:
            core = self._prepare(setup, self._parked if arm else None)
            if arm:
                self.arm = parts.enter_context(closing(EmulatedPanda(self._robot.arm, self._parked, patience=patience)))
            # A socket's path holds about a hundred characters, which $TMPDIR alone can use up.
            folder = Path(parts.enter_context(tempfile.TemporaryDirectory(prefix="sonictap-", dir="/tmp")))
            self.cards = parts.enter_context(closing(EmulatedSoundCards(folder, interface=interface)))
            sys.setswitchinterval(_SWITCH_INTERVAL)
            self._mechanics = parts.enter_context(closing(Mechanics(core, self.arm, self.cards.play)))
            fingers = tuple(
                rig_file.Finger(servo=servo, zero=zero, direction=direction, microphone=microphone)
                for (servo, zero, direction), microphone in zip(_WIRING, self.cards.microphones, strict=True)
            )
            self.servos = parts.enter_context(closing(EmulatedServos(self._mechanics, fingers)))
            self._serve_as_operator(parts, folder / "operator")
            # The time limits are wide because these devices, unlike real ones, pause when the computer is busy.
            self._file = rig_file.RigFile(
                version=rig_file.VERSION,
                servos=rig_file.Bus(port=self.servos.port, timeout=1),
                fingers=fingers,
                microphones=rig_file.MicrophoneSettings(alsa_config=str(self.cards.alsa_config), timeout=3),
                arm=rig_file.Arm(host=HOST, watchdog=4) if arm else None,
                operator=rig_file.Operator(wait=False, socket=str(folder / "operator")),
                robot=robot,
            )
            self._parts = parts.pop_all()

    def file(self) -> rig_file.RigFile:
        return self._file

    def truth(self) -> dict[str, Any]:
        state = self._mechanics.core.state
        return {
            "object": state.world.model.name,
            "support": state.support,
            "joints": state.joints,
            "arm_moving": bool(self.arm and self.arm.moving),
            "finger_angles": state.servos["angle"].copy(),
            "finger_speeds": state.servos["speed"].copy(),
        }

    def inject(self, fault: str, seconds: float, from_reset: bool) -> None:
        if fault not in FAULTS:
            raise unknown_name("fault", fault, FAULTS)
        if fault in ARM_FAULTS and self.arm is None:
            raise InputError(f"the fault {fault!r} needs an arm")
        if from_reset:
            self._faults_after_reset.append((fault, seconds))
        elif seconds:
            timer = threading.Timer(seconds, FAULTS[fault], [self])
            timer.daemon = True
            timer.start()
        else:
            FAULTS[fault](self)

    def carry_hand(self, to_object: bool) -> None:
        if self.arm:
            raise InputError("only a hand with no arm can be carried")
        self._mechanics.replace_core(self._prepare(self._setup, None if to_object else self._parked))

    def close(self) -> None:
        self._parts.close()

    def _place(self, **asked: Any) -> None:
        """Make the episode that the twin would make of this reset. The launch's object is the default."""
        launched = self._launched
        setup = replace(Setup(**asked), conditions=launched.conditions)
        if setup.object is None or setup.object == self._mechanics.core.state.world.model.name:
            source = launched.object if setup.object is None else self._mechanics.core.state.world.model
            setup = replace(setup, object=source, contents=setup.contents or launched.contents)
        self._mechanics.replace_core(self._prepare(setup, self.arm.joints if self.arm else None))
        self._setup = setup
        while self._faults_after_reset:
            self.inject(*self._faults_after_reset.pop(), from_reset=False)

    def _serve_as_operator(self, parts: ExitStack, path: Path) -> None:
        actions = {"place": self._place, "cue": self._mechanics.cue}

        class Handler(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                action, request = json.loads(self.rfile.readline())
                try:
                    refusal = actions[action](**request)
                except SonicTapError as error:
                    refusal = str(error)
                self.wfile.write(json.dumps(refusal).encode() + b"\n")

        server = parts.enter_context(socketserver.UnixStreamServer(str(path), Handler))
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        parts.callback(server.shutdown)
