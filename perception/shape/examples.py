"""An exploration with its true shape, for training and scoring."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...assets.robot import RobotSource
from .contacts import STEP_DEFAULTS, Contacts, Steps


@dataclass(frozen=True, eq=False)
class Example:
    """`cloud` (n, 3) is the true surface, in metres in the frame of the steps' contact points."""

    name: str
    category: str
    steps: Steps
    cloud: np.ndarray
    robot: RobotSource = None
    family: str = ""  # shared by the variants of one object

    @cached_property
    def contacts(self) -> Contacts:
        return Contacts.from_steps(self.steps, robot=self.robot)

    def bare(self) -> "Example":
        """With only what a tap file holds: the places of the contacts."""
        forgotten = {
            name: np.broadcast_to(STEP_DEFAULTS[name], self.steps[name].shape)
            for name in ("contact_directions", "finger_angles", "hand_pose")
        }
        return replace(self, steps=self.steps | forgotten)

    def shortened(self, random: np.random.Generator) -> "Example":
        """With some of the steps: either the first ones or any."""
        total = len(self.steps["contact"])
        count = min(round(3 * (total / 3) ** random.random()), total)
        kept = np.arange(count) if random.random() < 0.4 else random.permutation(total)[:count]
        return replace(self, steps={name: values[kept] for name, values in self.steps.items()})
