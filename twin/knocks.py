"""A light knock with the end of a pen, which sets an object ringing so that its modes can be measured."""

import numpy as np

from ..assets.clouds import labelled_cloud
from ..assets.objects import ObjectModel
from ..rig.streams import SAMPLE_RATE
from .contents.impacts import add_impact, contact_modulus, hertz_time
from .contents.vessel import main_wall
from .drive import Drive

_MASS, _RADIUS, _MODULUS = 0.002, 0.004, 3e9  # kg, m and Pa of the pen's end; estimates
_SPEED = 0.3  # m/s
_RESTITUTION = 0.6
_SECONDS = 0.03


def knock(model: ObjectModel, rng: np.random.Generator) -> Drive:
    """The force of one knock at a random place on the upper half of `model`."""
    spots = labelled_cloud(model, 32, int(rng.integers(2**31)))
    spot = [int(np.argmax(spots.points[:, 2] > model.height / 2))]
    material, impedance = main_wall(model)
    speed = _SPEED * rng.lognormal(0, 0.3)
    seconds = hertz_time(_MASS, _RADIUS, contact_modulus(_MODULUS, material.youngs_modulus), speed)
    forces = np.zeros((round(_SECONDS * SAMPLE_RATE), 1), np.float32)
    add_impact(forces, 0, 0.0, (1 + _RESTITUTION) * _MASS * speed, seconds, _MASS / impedance)
    return Drive(spots.points[spot], -spots.normals[spot], forces)
