"""Rewards. They see only what the rig also gives, so they are the same on every backend."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..kernels import kernel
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

    def reset(self) -> None:
        self._found, self._count = np.empty((256, 3)), 0

    def __call__(self, observation: Observation, seconds: float) -> float:
        reward = -self.cost_per_second * seconds
        reward -= self.collision_cost * int(observation["collision"][0])
        reward -= self.refusal_cost * int(observation["refused"][0])
        if observation["holding"][0]:  # a carried object brings the same surface to new places
            return reward
        if self._count + 4 > len(self._found):
            self._found = np.concatenate((self._found, self._found))
        contacts = observation["contact"], observation["contact_points"]
        novelty, self._count = _add_points(self._found, self._count, *contacts, self.spacing)
        return reward + 0.25 * novelty


@kernel
def _add_points(
    found: np.ndarray, count: int, contact: np.ndarray, points: np.ndarray, spacing: float
) -> tuple[float, int]:
    """The summed distances from earlier points, in spacings and at most 1 each, and the new count of points."""
    novelty = 0.0
    for finger in range(len(contact)):
        if contact[finger]:
            x, y, z, nearest = points[finger, 0], points[finger, 1], points[finger, 2], spacing**2
            for row in range(count):
                nearest = min(nearest, (found[row, 0] - x) ** 2 + (found[row, 1] - y) ** 2 + (found[row, 2] - z) ** 2)
            distance = np.sqrt(nearest) / spacing
            if distance > 0.05:  # a repeat earns nothing and is not kept, so the list stays short
                found[count, 0], found[count, 1], found[count, 2] = x, y, z
                count, novelty = count + 1, novelty + distance
    return novelty, count
