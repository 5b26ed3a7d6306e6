"""Measuring how far the twin is from a rig, or one data set from another. docs/calibration.md describes it."""

from .comparing import Comparison, compare

__all__ = ["Comparison", "compare"]
