"""The test of learning from a few knocks: teach with one tool, and test on all the others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .examples import Heard, cues, fit_weights, material_columns

SHOTS = (1, 2, 5)


class Trials(NamedTuple):
    """What is known of each of n knocks. Only knocks in one room are compared."""

    labels: np.ndarray
    tools: np.ndarray
    rooms: np.ndarray

    def splits(self, shots: int, draws: int, seed: int = 0) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """The draw's number, and the rows to teach and to test, for each room and tool that has every class.

        Where a tool made fewer than `shots` knocks on a class, all of them are taught.
        """
        random = np.random.default_rng([seed, shots])
        for draw in range(draws):
            for room in np.unique(self.rooms):
                here = self.rooms == room
                for tool in np.unique(self.tools[here]):
                    own = here & (self.tools == tool)
                    rows = [np.flatnonzero(own & (self.labels == label)) for label in np.unique(self.labels[here])]
                    if all(map(len, rows)):
                        taught = np.concatenate([random.permutation(some)[:shots] for some in rows])
                        yield draw, taught, np.flatnonzero(here & ~own)


def fit_recipes(heard: Heard, trials: Trials, materials: list[str]) -> dict[str, list[float]]:
    """The cues' best weights for classes that are materials, for other classes, and with the network left out."""
    evidence, truths = [], []
    for shots in SHOTS:
        for _, taught, tested in trials.splits(shots, 1):
            names, targets = np.unique(trials.labels[taught], return_inverse=True)
            evidence.append(cues(heard[tested], heard[taught], targets, material_columns(names.tolist(), materials)))
            truths.append(np.searchsorted(names, trials.labels[tested]))
    joined, order = np.concatenate(evidence), np.arange(evidence[0].shape[-1])
    recipes = enumerate(("materials", "others", "spectra"))
    return {name: fit_weights(joined * (order >= first), np.concatenate(truths)) for first, name in recipes}
