"""Fitting the twin to a rig and to an object. docs/calibration.md describes it."""

from .fitting import Calibration, calibrate

__all__ = ["Calibration", "calibrate"]
