"""Whether the fingers can carry the object."""

import numpy as np

from ..rig.streams import opposed
from .world import World

GRAVITY = np.array([0, 0, -9.81])


def grip_strength(world: World, stops: np.ndarray, forces: np.ndarray, hand_axis: np.ndarray) -> float:
    """The largest load in N that friction holds, for fingers pressing at their `stops` with `forces` (4,).

    `hand_axis` (3,) leaves the palm, in the object's frame. Fingers that close short of an object's widest
    part squeeze it out along that axis, which uses up friction; past it, they draw it safely to the palm.
    """
    if not opposed(forces):
        return 0.0
    friction = float(forces @ [world.law_at(face).material.friction for face in stops["face"].tolist()])
    ejection = max(float(forces @ (stops["inward"] @ hand_axis)), 0.0)
    return float(np.sqrt(max(friction**2 - ejection**2, 0.0)))
