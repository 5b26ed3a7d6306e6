"""What the env needs from a backend: carry out motions, and return raw streams."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ..assets.robot import Robot
from .motions import Motion
from .streams import Status, Streams


@dataclass(frozen=True)
class Setup:
    """What `reset` asked for. `None` and empty values were not asked for."""

    seed: int
    object: Any = None  # anything that `assets.loading.load_object` takes
    contents: str | None = None
    position: tuple[float, float] | None = None  # m from the base's axis
    yaw: float | None = None
    mounted: bool | None = None
    sealed: bool | None = None
    conditions: Mapping[str, Any] = field(default_factory=dict)  # pinned values; only a twin can honour them


@dataclass(frozen=True)
class Placed:
    """What stands on the base after a reset. Unless it is known, an object counts as mounted and open."""

    name: str | None
    mounted: bool = True
    sealed: bool = False


@runtime_checkable
class Backend(Protocol):
    """A rig, real or simulated.

    A hand that a person moves has `has_arm` false: it gets no arm moves, and its joints are ignored.
    """

    robot: Robot
    has_arm: bool

    def reset(self, setup: Setup) -> Placed:
        """Make ready for an episode. The env has already opened the fingers and moved the arm clear."""
        ...

    def status(self) -> Status: ...

    def run(self, motion: Motion) -> bool:
        """Carry out one motion and wait for its end. False when an unplanned collision stopped it."""
        ...

    def start_recording(self) -> None: ...

    def stop_recording(self) -> Streams:
        """Everything since `start_recording`. It must work after a fault too, with what there is."""
        ...

    def close(self) -> None: ...


@runtime_checkable
class Simulator(Backend, Protocol):
    """A backend that also knows the truth, can be drawn and rewound, and puts its own arm clear at a reset."""

    def episode_truth(self) -> dict[str, Any]: ...

    def step_truth(self, contact: np.ndarray) -> dict[str, Any]: ...

    def get_state(self) -> Any: ...

    def set_state(self, state: Any) -> None: ...

    def render(self, *, window: bool) -> np.ndarray | None: ...
