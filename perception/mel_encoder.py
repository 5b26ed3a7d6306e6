"""What the paper's material and identity networks share (Tables 3 and 8): three convolutions over mel images."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from .training import History, Schedule

MEL_CODE = 150
_TRIAL_SHARE = 6

Network = TypeVar("Network", bound=nn.Module)


def mel_encoder(channels: int, dropout: float) -> nn.Sequential:
    """(n, channels, 64, 64) to (n, 150)."""
    layers = nn.Sequential(
        *(nn.Conv2d(channels, 16, 6, stride=2), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 5), nn.BatchNorm2d(32), nn.Dropout(dropout), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, MEL_CODE, 5), nn.BatchNorm2d(MEL_CODE), nn.ReLU(), nn.Flatten()),
    )
    return layers.to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]


def as_tensor(array: np.ndarray, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(array).to(device).float()


def tuned(
    train: Callable[[Schedule], tuple[Network, History]], schedules: Sequence[Schedule]
) -> tuple[Network, Schedule]:
    """Try each schedule for a sixth of its epochs, then train in full with the one that validated best."""

    def trial(schedule: Schedule) -> float:
        return max(train(replace(schedule, epochs=max(schedule.epochs // _TRIAL_SHARE, 1)))[1].scores)

    best = max(schedules, key=trial) if len(schedules) > 1 else schedules[0]
    return train(best)[0], best
