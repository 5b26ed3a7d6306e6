"""An object's whole surface from a few touches. The paper's network, which needs torch, is in `paper`."""

from .clouds import chamfer_l1, write_ply
from .contacts import Contacts
from .model import ShapeModel
from .reconstruction import Reconstruction

__all__ = ["Contacts", "Reconstruction", "ShapeModel", "chamfer_l1", "write_ply"]
