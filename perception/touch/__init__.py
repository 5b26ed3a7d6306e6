"""Detecting and naming human touches. docs/touch.md describes it."""

from .classifier import TouchClassifier, TouchExamples, main_touches
from .detector import Touch, TouchDetector, find_touches
from .features import PAPER_FEATURES, paper_features, touch_features

__all__ = [
    "PAPER_FEATURES",
    "Touch",
    "TouchClassifier",
    "TouchDetector",
    "TouchExamples",
    "find_touches",
    "main_touches",
    "paper_features",
    "touch_features",
]
