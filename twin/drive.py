"""Forces that act on an object from elsewhere than the hand: its contents, or a person's touch."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Drive:
    """Forces on the object at k patches of its surface, in the object's frame, at 44.1 kHz.

    Zeros cost nothing to hear. Mode shapes are cached by the identity of `points` and `directions`, so a
    source hands over the same two arrays with every segment.
    """

    points: np.ndarray  # (k, 3) m
    directions: np.ndarray  # (k, 3) unit vectors
    forces: np.ndarray  # (samples, k) float32, N along each direction
