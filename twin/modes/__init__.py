"""Vibration modes of an object, by finite elements, from its geometry and materials."""

from .basis import ModalBasis, Mount
from .response import Modes
from .solving import solve

__all__ = ["ModalBasis", "Modes", "Mount", "solve"]
