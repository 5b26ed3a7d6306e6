"""Rewards for what a step teaches: of the object's outline, or to a perception model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..assets.robot import Robot, load_robot
from ..errors import InputError, unknown_name
from .observations import Observation
from .rewards import NewSurface, Reward
from .survey import Survey

QUESTIONS = ("shape", "material", "identity")


class Confidence:
    """How sure a perception `model` (by default the shipped one) is `about` the object of the observations added."""

    def __init__(self, about: str, robot: Robot, model: str | Path | None = None) -> None:
        from ..perception.identity import IdentityModel
        from ..perception.material import MaterialModel
        from ..perception.shape import ShapeModel

        if about not in QUESTIONS:
            raise unknown_name("question", about, QUESTIONS)
        self.about, self._robot = about, robot
        self._model = (ShapeModel, MaterialModel, IdentityModel)[QUESTIONS.index(about)].load(model)
        self.reset()

    def reset(self) -> None:
        self._evidence: list = []

    def add(self, observation: Observation) -> None:
        from ..perception.shape.contacts import STEP_DEFAULTS
        from ..perception.taps import Taps

        if self.about == "shape":
            self._evidence.append({name: observation[name] for name in STEP_DEFAULTS})
        elif "audio" in observation:
            self._evidence.append(Taps.from_observations([observation], self._robot))
        else:
            raise InputError(f"confidence about {self.about} needs sound; make the env with audio=True")

    def __call__(self) -> float:
        """From 0 to 1. For identity it is the chance of the likeliest name, so that "unknown" earns nothing."""
        from ..perception.identity import IdentityModel
        from ..perception.shape import Contacts, ShapeModel
        from ..perception.taps import Taps

        if not self._evidence:
            return 0.0
        if isinstance(self._model, ShapeModel):
            return self._model.predict(Contacts.from_observations(self._evidence, robot=self._robot)).confidence
        taps = Taps.join(self._evidence)
        if isinstance(self._model, IdentityModel):
            return max((chance for _, chance in self._model.predict(taps).candidates), default=0.0)
        return self._model.predict(taps).confidence


@dataclass(kw_only=True)
class _Gain(ABC):
    """The rise in `_knowledge`, less the step's costs. Give it the env's `robot` if that is not the default."""

    robot: Robot = field(default_factory=load_robot)
    cost_per_second: float = 0.015
    collision_cost: float = NewSurface.collision_cost
    refusal_cost: float = NewSurface.refusal_cost

    @abstractmethod
    def _start(self) -> float: ...

    @abstractmethod
    def _knowledge(self, observation: Observation) -> float: ...

    def reset(self) -> None:
        self._known = self._start()

    def __call__(self, observation: Observation, seconds: float) -> float:
        before, self._known = self._known, self._knowledge(observation)
        mishaps = self.collision_cost * observation["collision"][0] + self.refusal_cost * observation["refused"][0]
        return float(self._known - before - self.cost_per_second * seconds - mishaps)


@dataclass
class OutlineGain(_Gain):
    """The nats that a step adds to `Survey.information`."""

    def _start(self) -> float:
        self._survey = Survey(self.robot)
        return self._survey.information()

    def _knowledge(self, observation: Observation) -> float:
        self._survey.add(observation)
        return self._survey.information()


@dataclass
class ConfidenceGain(_Gain):
    """The gain in a model's confidence `about` shape, material or identity. Certainty is worth `worth` in all."""

    about: str = "shape"
    model: str | Path | None = None
    worth: float = 5.0

    def __post_init__(self) -> None:
        self._confidence = Confidence(self.about, self.robot, self.model)

    def _start(self) -> float:
        self._confidence.reset()
        return 0.0

    def _knowledge(self, observation: Observation) -> float:
        self._confidence.add(observation)
        return self.worth * self._confidence()


REWARDS: dict[str, Callable[[], Reward]] = {
    "surface": NewSurface,
    "outline": OutlineGain,
    **{about: lambda about=about: ConfidenceGain(about) for about in QUESTIONS},
}
