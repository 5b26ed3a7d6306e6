"""The paper's two baselines, which answer with the true cloud of a training object."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from .clouds import CLOUD_POINTS
from .contacts import Contacts
from .examples import Example
from .reconstruction import Reconstruction, Reconstructor


class RandomShape(Reconstructor):
    """Any training object."""

    def __init__(self, training: Sequence[Example], seed: int = 0) -> None:
        self._training, self._random = training, np.random.default_rng(seed)

    def predict(self, contacts: Contacts) -> Reconstruction:
        return _recalled(self._training[int(self._random.integers(len(self._training)))], contacts)


class NearestShape(Reconstructor):
    """The training object whose contacts are nearest in Chamfer-L1."""

    def __init__(self, training: Sequence[Example]) -> None:
        self._training = [example for example in training if len(example.contacts)]
        self._points = [example.contacts.points - example.contacts.origin for example in self._training]

    def predict(self, contacts: Contacts) -> Reconstruction:
        points = contacts.points - contacts.origin if len(contacts) else np.zeros((1, 3))
        # For a few hundred points, all pairs are quicker than trees.
        pairs = (cdist(points, known, "sqeuclidean") for known in self._points)
        distances = [np.sqrt(gaps.min(axis=0)).mean() + np.sqrt(gaps.min(axis=1)).mean() for gaps in pairs]
        return _recalled(self._training[np.argmin(distances)], contacts)


def _recalled(example: Example, contacts: Contacts) -> Reconstruction:
    cloud = example.cloud[np.random.default_rng(0).permutation(len(example.cloud))[:CLOUD_POINTS]]
    return Reconstruction(cloud - example.contacts.origin + contacts.origin)
