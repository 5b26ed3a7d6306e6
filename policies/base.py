"""The one interface of all policies."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import Protocol, runtime_checkable

import numpy as np

from ..rig.primitives import Done, Primitive

Observation = dict[str, np.ndarray]
Script = Generator[Primitive, Observation, None]


@runtime_checkable
class Policy(Protocol):
    """Call `reset` with each episode, then give it each observation. It returns `Done()` when it has finished."""

    def reset(self, seed: int | None = None) -> None: ...

    def __call__(self, observation: Observation) -> Primitive: ...


class ScriptedPolicy(ABC):
    """A policy written as a generator: `observation = yield primitive`. `rng` is seeded by `reset`."""

    _running: Script | None = None

    @abstractmethod
    def script(self) -> Script: ...

    def reset(self, seed: int | None = None) -> None:
        self.rng, self._running = np.random.default_rng(seed), None

    def __call__(self, observation: Observation) -> Primitive:
        try:
            if self._running is None:
                self._running = self.script()
                return next(self._running)
            return self._running.send(observation)
        except StopIteration:
            return Done()
