"""Dice, grains and liquids that move inside an object and push on its wall."""

import numpy as np

from ...assets.containers import check_fit
from ...assets.contents import Contents, Dice, Grains, parse_contents
from ...assets.objects import ObjectModel
from .base import TICK, ContentsModel
from .dice import RigidBodies
from .grains import GrainFlow
from .liquid import Sloshing
from .vessel import Vessel

__all__ = ["TICK", "ContentsModel", "simulate"]


def simulate(contents: Contents | str, model: ObjectModel, rng: np.random.Generator) -> ContentsModel:
    """`contents` at rest in the upright `model`. One number is drawn from `rng`, to seed what follows."""
    contents = parse_contents(contents)
    check_fit(contents, model)
    vessel, own_rng = Vessel(model), np.random.default_rng(rng.integers(2**63))
    if isinstance(contents, Dice):
        return RigidBodies(contents, vessel, own_rng)
    if isinstance(contents, Grains):
        return GrainFlow(contents, vessel, own_rng)
    return Sloshing(contents, vessel, own_rng)
