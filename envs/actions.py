"""Typed primitives as points of one flat box, for learners."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ..assets.robot import Robot
from ..errors import InputError, unknown_name
from ..rig.primitives import LEAST_CLEARANCE, LONGEST_SLIDE, MOST_CLEARANCE, PRIMITIVES, Primitive

# After one score for each primitive come these parameters; a primitive reads those that it has.
SLOTS = ("choice", "x", "y", "z", "clearance", "length")
_LONGEST_FLAT_LISTEN = 5.0


class ActionCodec:
    """The highest score picks the primitive. Each parameter maps -1 to 1 onto its range or its choices."""

    def __init__(self, robot: Robot, primitives: Sequence[str] | None = None) -> None:
        chosen = [primitives] if isinstance(primitives, str) else list(PRIMITIVES if primitives is None else primitives)
        for name in chosen or [None]:
            if name not in PRIMITIVES:
                raise unknown_name("primitive", name, PRIMITIVES)
        self.names = tuple(dict.fromkeys(chosen))
        self.space = Box(-1, 1, (len(self.names) + len(SLOTS),), np.float32)
        reach = robot.stage.reach
        ranges = {
            "x": ("x", -reach, reach),
            "y": ("y", -reach, reach),
            "z": ("z", 0.0, robot.stage.largest_object_height),
            "clearance": ("clearance", LEAST_CLEARANCE, MOST_CLEARANCE),
            "distance": ("length", 0.005, LONGEST_SLIDE),
            "seconds": ("length", 0.1, _LONGEST_FLAT_LISTEN),
        }
        self._numbers = {
            name: [
                (field.name, len(self.names) + SLOTS.index(slot), low, high)
                for field in fields(PRIMITIVES[name])
                if field.name in ranges
                for slot, low, high in [ranges[field.name]]
            ]
            for name in self.names
        }

    def decode(self, action: Any) -> Primitive:
        """The primitive that `action` stands for. Values beyond the box count as lying on its edge."""
        if isinstance(action, Primitive):
            if action.name not in self.names and action.name != "done":
                raise InputError(f"this env was made with primitives={list(self.names)}, without {action.name!r}")
            return action
        try:
            flat = np.asarray(action, np.float64)
        except (TypeError, ValueError):
            raise InputError(f"an action is a primitive such as Tap() or an array, not {action!r}") from None
        if flat.shape != self.space.shape:
            raise InputError(f"an action has shape {self.space.shape}, not {flat.shape}")
        if not np.isfinite(flat).all():
            raise InputError(f"an action must be finite, not {flat.tolist()}")
        shares = [(min(max(value, -1.0), 1.0) + 1) / 2 for value in flat.tolist()]
        kind = PRIMITIVES[self.names[flat[: len(self.names)].argmax()]]
        values: dict[str, Any] = {
            name: min(low + (high - low) * shares[index], high) for name, index, low, high in self._numbers[kind.name]
        }
        for name, choices in kind.choices.items():
            values[name] = choices[min(int(shares[len(self.names)] * len(choices)), len(choices) - 1)]
        return kind(**values)

    def encode(self, primitive: Primitive) -> np.ndarray:
        """The point of the box that stands for `primitive`, or the nearest one. A listen's cue has no place in it."""
        flat = [1.0 if name == primitive.name else -1.0 for name in self.names] + [0.0] * len(SLOTS)
        for name, index, low, high in self._numbers.get(primitive.name, ()):
            flat[index] = min(max(2 * (getattr(primitive, name) - low) / (high - low) - 1, -1.0), 1.0)
        for name, choices in primitive.choices.items():
            flat[len(self.names)] = (2 * choices.index(getattr(primitive, name)) + 1) / len(choices) - 1
        return np.array(flat, np.float32)
