"""Rewards. They see only what the rig also gives, so they are the same on every backend."""

import math
from dataclasses import dataclass, field
from typing import Protocol

from .observations import Observation


class Reward(Protocol):
    def reset(self) -> None: ...

    def __call__(self, observation: Observation, seconds: float) -> float: ...


@dataclass
class NewSurface:
    """Up to 0.25 for each contact, in full when no earlier one lies within `spacing`, less the step's costs."""

    spacing: float = 0.02  # m
    cost_per_second: float = 0.02
    collision_cost: float = 2.0
    refusal_cost: float = 0.1
    _found: dict[tuple[int, ...], list[list[float]]] = field(default_factory=dict, init=False, repr=False)

    def reset(self) -> None:
        self._found = {}

    def __call__(self, observation: Observation, seconds: float) -> float:
        reward = -self.cost_per_second * seconds
        reward -= self.collision_cost * int(observation["collision"][0]) + self.refusal_cost * int(
            observation["refused"][0]
        )
        if observation["holding"][0]:  # a carried object brings the same surface to new places
            return reward
        for touched, point in zip(
            observation["contact"].tolist(), observation["contact_points"].tolist(), strict=True
        ):
            if touched:
                reward += 0.25 * self._novelty(point)
        return reward

    def _novelty(self, point: list[float]) -> float:
        # Cells twice the spacing across: whatever is near enough lies in the eight around the nearest corner.
        x, y, z = (round(value / (2 * self.spacing)) for value in point)
        nearest = self.spacing
        for cell in ((x - i, y - j, z - k) for i in (0, 1) for j in (0, 1) for k in (0, 1)):
            for other in self._found.get(cell, ()):
                nearest = min(nearest, math.dist(point, other))
        if nearest > self.spacing / 20:
            self._found.setdefault(
                tuple(math.floor(value / (2 * self.spacing)) for value in point), []
            ).append(point)
        return nearest / self.spacing
