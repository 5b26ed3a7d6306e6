"""What is in a container, from the sound of shaking it. docs/containers.md describes the models."""

from .descriptors import DESCRIPTORS, EXPERIMENTS, descriptors, summarise_descriptors
from .features import shake_features
from .labels import split_label, unit_of
from .recognizer import ContentsRecognizer, Guess
from .trials import Trial, TrialTable, stored_trials
from .wiener import study_features, wiener_filter

__all__ = [
    "DESCRIPTORS",
    "EXPERIMENTS",
    "ContentsRecognizer",
    "Guess",
    "Trial",
    "TrialTable",
    "descriptors",
    "shake_features",
    "split_label",
    "stored_trials",
    "study_features",
    "summarise_descriptors",
    "unit_of",
    "wiener_filter",
]
