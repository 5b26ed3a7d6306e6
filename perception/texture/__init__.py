"""Surfaces, known or not, from the sound or vibration of rubbing them. docs/open-set.md describes it."""

from .classifier import TextureClassifier
from .spectrograms import dft321, spectrogram_crops
from .statistics import one_channel, texture_statistics

__all__ = ["TextureClassifier", "dft321", "one_channel", "spectrogram_crops", "texture_statistics"]
