"""What every shape model gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..metrics import UNKNOWN
from .clouds import write_ply
from .contacts import Contacts

GOOD_ERROR = 0.006  # m of Chamfer-L1


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """A whole surface. A model that cannot judge its own answer leaves all but `cloud` at their defaults."""

    cloud: np.ndarray  # (2000, 3) m, in the frame of the contacts
    confidence: float = 0.0  # that the Chamfer-L1 distance to the truth is at most GOOD_ERROR
    expected_error: float | None = None  # m of Chamfer-L1
    label: str = UNKNOWN  # the category of the shapes that fit best

    def save(self, path: str | Path) -> Path:
        """Write the cloud as a PLY file."""
        return write_ply(path, self.cloud)


class Reconstructor(ABC):
    @abstractmethod
    def predict(self, contacts: Contacts) -> Reconstruction: ...
