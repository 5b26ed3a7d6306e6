"""The one stored format for twin, rig and imported data. docs/data.md specifies it."""

from .dataset import Dataset, open_dataset
from .episode import Episode, EpisodeInfo
from .examples import Clips, Windows
from .sampling import MixedSampler, split_by_object
from .signals import Signal
from .writer import DatasetWriter

__all__ = [
    "Clips",
    "Dataset",
    "DatasetWriter",
    "Episode",
    "EpisodeInfo",
    "MixedSampler",
    "Signal",
    "Windows",
    "open_dataset",
    "split_by_object",
]
