"""The material under each contact. See docs/material.md."""

from .model import MaterialMap, MaterialModel
from .refinement import Refinement

__all__ = ["MaterialMap", "MaterialModel", "Refinement"]
