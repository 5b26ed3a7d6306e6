"""`SonicTap-v0`: one step is one primitive, on the twin or on a rig."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, cast

import gymnasium
import numpy as np

from ..assets.robot import RobotSource
from ..errors import HardwareError, InputError, unknown_name
from ..rig.backend import Backend, Placed, Setup, Simulator
from ..rig.controller import Controller
from ..rig.mover import Grip
from ..rig.primitives import Done
from ..rig.readings import Reading
from .actions import ActionCodec
from .backends import open_backend
from .observations import Observation, observation_space, observe
from .replay import ReplayBackend
from .rewards import NewSurface, Reward

if TYPE_CHECKING:
    from ..twin.profile import ProfileSource

RESET_OPTIONS = tuple(field.name for field in fields(Setup) if field.name != "seed")


@dataclass(frozen=True)
class EnvState:
    """A moment of an episode in the twin, to restore any number of times in an env made alike and reset once."""

    made_with: tuple[Any, ...]
    simulator: Any
    placed: Placed
    grip: Grip | None
    reward: Reward
    steps: int
    generator: np.random.Generator


class SonicTapEnv(gymnasium.Env[Observation, Any]):
    """Taps, grasps and shakes one object an episode. `docs/env.md` describes the arguments and the spaces."""

    metadata = {"render_modes": ["rgb_array", "human"], "render_fps": 2}  # noqa: RUF012

    def __init__(
        self,
        backend: str | Backend = "twin",
        *,
        rig: Any = None,
        robot: RobotSource = None,
        audio: bool = True,
        object: Any = None,
        primitives: Sequence[str] | None = None,
        reward: Reward | None = None,
        max_steps: int = 200,
        render_mode: str | None = None,
        pickup: str | None = None,
        randomize: bool | None = None,
        conditions: Mapping[str, Any] | None = None,
        profile: "ProfileSource | None" = None,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise unknown_name("render mode", render_mode, self.metadata["render_modes"])
        if pickup not in (None, "fingertips", "object"):
            raise unknown_name("pickup", pickup, ("fingertips", "object"))
        if not isinstance(max_steps, int | np.integer) or max_steps < 1:
            raise InputError(f"max_steps must be a whole number from 1 up, not {max_steps!r}")
        if render_mode and isinstance(backend, str) and backend != "twin":
            raise InputError("render_mode can be set only in the twin; leave it out on this backend")
        if reward is not None and not (callable(reward) and hasattr(reward, "reset")):
            raise InputError("a reward needs the methods reset() and __call__(observation, seconds)")
        if isinstance(object, list | tuple) and not object:
            raise InputError("the list of objects is empty")
        asked = {"pickup": pickup, "randomize": randomize, "conditions": conditions, "profile": profile}
        self.backend = open_backend(backend, rig, robot, audio, {k: v for k, v in asked.items() if v is not None})
        try:
            self.robot = self.backend.robot
            self.actions = ActionCodec(self.robot, primitives)
            self._controller = self.backend if isinstance(self.backend, ReplayBackend) else Controller(self.backend)
        except BaseException:
            self.backend.close()
            raise
        self._simulator = self.backend if isinstance(self.backend, Simulator) else None
        self.action_space, self.observation_space = self.actions.space, cast(Any, observation_space(audio=audio))
        self.render_mode, self.max_steps = render_mode, max_steps
        # Vector envs hand every copy the same reward object.
        self._reward = NewSurface() if reward is None else copy.deepcopy(reward)
        self._audio, self._objects = audio, object
        self._made_with = audio, pickup or "fingertips", self.robot
        self._steps: int | None = None

    @property
    def last_reading(self) -> Reading:
        """What the latest step gathered, its recording included, even when a fault or Ctrl-C cut it short."""
        return self._controller.reading

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        setup = self._setup(options or {})
        self._steps = None
        if not self._simulator:
            parked = self._controller.park()
            if parked.collision or parked.refusal:
                raise HardwareError(
                    f"the hand could not move clear of the base: {parked.refusal or 'it hit something'}"
                )
        placed = self._controller.placed = self.backend.reset(setup)
        self._controller.grip, self._controller.reading, self._steps = None, Reading(), 0
        self._reward.reset()
        info: dict[str, Any] = {
            "object": placed.name or "",
            "mounted": placed.mounted,
            "sealed": placed.sealed,
        }
        if self._simulator:
            info["truth"] = self._simulator.episode_truth()
        return self._observe(Reading()), info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._steps is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        primitive, began = self.actions.decode(action), self.backend.status().time
        reading = self._controller.perform(primitive)
        self._steps += 1
        seconds, observation = self.backend.status().time - began, self._observe(reading)
        info = {
            "primitive": primitive,
            "action": self.actions.encode(primitive),
            "seconds": seconds,
            "refusal": reading.refusal or "",
            "recording": reading.recording,
        }
        if self._simulator:
            info["truth"] = self._simulator.step_truth(reading.contact)
        terminated = isinstance(primitive, Done)
        truncated = not terminated and self._steps >= self.max_steps
        return observation, float(self._reward(observation, seconds)), terminated, truncated, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return self._twin("render").render(window=self.render_mode == "human")

    def close(self) -> None:
        self.backend.close()

    def get_state(self) -> EnvState:
        simulator, controller = self._twin("save its state").get_state(), self._controller
        reward, generator = copy.deepcopy((self._reward, self.np_random))
        return EnvState(
            self._made_with, simulator, controller.placed, controller.grip, reward, self._steps or 0, generator
        )

    def set_state(self, state: EnvState) -> None:
        if not self._simulator:
            raise InputError("only the twin can restore a state")
        if state.made_with != self._made_with:
            raise InputError("this state comes from an env with another audio, pickup or robot")
        self._simulator.set_state(state.simulator)
        self._controller.placed, self._controller.grip, self._steps = state.placed, state.grip, state.steps
        self._reward, self.np_random = copy.deepcopy((state.reward, state.generator))

    def _twin(self, wish: str) -> Simulator:
        if not self._simulator:
            raise InputError(f"only the twin can {wish}")
        if self._steps is None:
            raise gymnasium.error.ResetNeeded(f"call reset before asking the twin to {wish}")
        return self._simulator

    def _setup(self, options: Mapping[str, Any]) -> Setup:
        if not isinstance(options, Mapping):
            raise InputError(f'options is a mapping such as {{"object": "mug-003"}}, not {options!r}')
        for name, value in options.items():
            if name == "position" and value is not None and np.shape(value) != (2,):
                raise InputError(f"position is (x, y) in metres, of shape (2,), not {value!r}")
            if name not in RESET_OPTIONS:
                raise unknown_name("reset option", name, RESET_OPTIONS)
            if name in ("mounted", "sealed") and not isinstance(value, bool | np.bool_ | None):
                raise InputError(f"{name} must be True or False, not {value!r}")
            if name == "conditions" and not isinstance(value, Mapping | None):
                raise InputError(f"conditions must map names to values, not be {value!r}")
        seed, objects = int(self.np_random.integers(2**62)), self._objects
        if isinstance(objects, list | tuple):
            objects = objects[seed % len(objects)]
        return Setup(seed, **{"object": objects, **{k: v for k, v in options.items() if v is not None}})

    def _observe(self, reading: Reading) -> Observation:
        status, controller = self.backend.status(), self._controller
        if isinstance(controller, ReplayBackend):
            return controller.observe(audio=self._audio)
        if self.render_mode == "human":
            self.render()
        return observe(reading, status, controller.pose(status), holding=controller.grip is not None, audio=self._audio)
