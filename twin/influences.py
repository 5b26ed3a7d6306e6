"""What acts on the object besides the hand: its contents, and a person who pours or touches."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..assets.contents import Contents, parse_contents
from ..assets.objects import ObjectModel
from ..errors import InputError
from ..rig.cues import parse_cue
from .drive import Drive
from .servos import TICK, TICK_SECONDS
from .world import CONTENTS, TOUCHES, World

if TYPE_CHECKING:
    from .acoustics import Acoustics
    from .contents import ContentsModel

_POURED_STEP = 0.001  # kg
_LEAD_SECONDS = 0.25  # before a person acts on a cue, and after a pour


class Influences:
    def __init__(self, world: World) -> None:
        self._world, self._rng = world, world.rng(TOUCHES)
        self._model: ContentsModel | None = None
        self._gesture: Drive | None = None
        self._pour_ticks = 0
        self._loaded_mass = 0.0
        if world.contents is not None:
            from .contents import simulate

            self._model = simulate(world.contents, self._vessel, world.rng(CONTENTS))

    @property
    def _vessel(self) -> ObjectModel:
        return replace(self._world.model, sealed=self._world.placed.sealed)

    @property
    def contents(self) -> Contents | None:
        return self._model.contents if self._model else None

    @property
    def mass(self) -> float:
        return self._model.mass if self._model else 0.0

    @property
    def pouring(self) -> bool:
        return self._pour_ticks > 0

    @property
    def changed(self) -> bool:
        """Whether the filling has changed since `load`; during a pour, by enough to be worth new modes."""
        return abs(self.mass - self._loaded_mass) > (_POURED_STEP if self.pouring else 0)

    def load(self, acoustics: "Acoustics | None") -> None:
        """Give the object's modes the mass and damping of its contents."""
        self._loaded_mass = self.mass
        if self._model and acoustics:
            acoustics.fill(*self._model.load_modes(*acoustics.empty_modes, acoustics.modes.shapes_along))

    def cue(self, text: str, seconds: float) -> None:
        """Have the simulated person act during the next `seconds`."""
        from .contents import simulate
        from .knocks import knock
        from .touches import Person, touch

        world, (action, volume) = self._world, parse_cue(text)
        if volume is None:
            if action == "knock":
                drive = knock(world.model, self._rng)
            else:
                drive = touch(action, Person.draw(int(world.conditions["person"])), world.model, self._rng)
            lead = round(min(_LEAD_SECONDS, seconds / 4) / TICK_SECONDS) * TICK
            forces = np.pad(drive.forces, ((lead, 0), (0, 0)))
            self._gesture = replace(drive, forces=forces[: round(seconds / TICK_SECONDS) * TICK])
            return
        if world.placed.sealed:
            raise InputError(f"nothing can be poured into {world.model.name}, which is sealed; reset with sealed=False")
        model = self._model or simulate(parse_contents("water:0ml"), self._vessel, world.rng(CONTENTS))
        model.pour(volume, max(seconds - _LEAD_SECONDS, seconds / 2))
        self._model, self._pour_ticks = model, round(seconds / TICK_SECONDS)

    def advance(self, ticks: int, resting_pose: np.ndarray, poses: np.ndarray | None) -> Drive | None:
        """Forces over these ticks on an object at rest, or moving through `poses` (ticks + 1, 4, 4)."""
        drives = []
        if self._model:
            if poses is None:
                poses = np.broadcast_to(resting_pose, (ticks + 1, 4, 4))
            drives.append(self._model.advance(poses[:, :3, :3].copy(), poses[:, :3, 3].copy()))
            self._pour_ticks = max(self._pour_ticks - ticks, 0)
        if self._gesture:
            now, later = np.split(self._gesture.forces, [ticks * TICK])
            drives.append(replace(self._gesture, forces=np.pad(now, ((0, ticks * TICK - len(now)), (0, 0)))))
            self._gesture = replace(self._gesture, forces=later) if len(later) else None
        acting = [drive for drive in drives if drive is not None]
        if len(acting) < 2:
            return acting[0] if acting else None
        return Drive(
            np.concatenate([drive.points for drive in acting]),
            np.concatenate([drive.directions for drive in acting]),
            np.concatenate([drive.forces for drive in acting], axis=1),
        )
