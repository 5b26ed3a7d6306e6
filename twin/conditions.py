"""Everything that varies from one episode to the next. Any of it can be pinned by name.

The fingertip and servo values are estimates: no recording from a real hand has been fitted.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..assets.materials import Material, vary
from ..errors import InputError, unknown_name

SPECTRUM_HZ = np.geomspace(50, 20_000, 16)  # where the noise spectra are given


class Varied(NamedTuple):
    """A value drawn log-uniformly within a factor of `spread` or, when `additive`, uniformly within `spread`."""

    nominal: np.ndarray
    spread: float
    least: float
    most: float
    additive: bool = False

    def around(self, centre: np.ndarray, draw: np.ndarray) -> np.ndarray:
        """The value for a `draw` from -1 to 1."""
        return np.asarray(centre + self.spread * draw if self.additive else centre * self.spread**draw)


def _each_finger(value: Any) -> np.ndarray:
    return np.array([value] * 4, float)


VARIED = {
    "position": Varied(np.zeros(2), 0.0025, -0.05, 0.05, additive=True),  # m from the base's axis
    "yaw": Varied(np.array(0.0), np.pi, -1e3, 1e3, additive=True),
    "mount_stiffness": Varied(np.array(1e6), 4, 1e2, 1e12),  # N/m; a tenth of it under a free object
    "least_mount_hz": Varied(np.array(70.0), 1.5, 0, 5e3),  # a narrow foot is fixed more firmly, to rock this fast
    "mount_loss": Varied(np.array(0.15), 2, 0, 1),
    "tip_modulus": Varied(np.array(3.3e9), 1.2, 1e5, 1e12),  # Pa, of the printed shell
    "tip_frequencies": Varied(_each_finger([1400, 2900, 5200, 8300]), 1.15, 50, 20_000),  # Hz
    "tip_losses": Varied(_each_finger([0.09, 0.07, 0.06, 0.06]), 1.4, 1e-4, 1.9),
    "tip_weights": Varied(_each_finger([0.35, 0.3, 0.3, 0.3]), 1.5, -100, 100),  # of each resonance in the signal
    "microphone_gain": Varied(_each_finger(0.025), 1.5, 0, 1e3),  # full scale per newton
    "highpass_hz": Varied(_each_finger(1500), 1.5, 1, 10_000),  # the piezo's capacitance into the card's input
    "noise_floor": Varied(_each_finger(1.2e-4), 1.6, 0, 1),  # RMS, of full scale
    "floor_spectrum": Varied(_each_finger(np.zeros(16)), 2, -120, 120, additive=True),  # dB at SPECTRUM_HZ
    "hum": Varied(_each_finger(1e-4), 3, 0, 1),
    "mains_hz": Varied(np.array(60.0), 1, 40, 70),
    "servo_noise": Varied(_each_finger(3e-3), 1.6, 0, 1),  # RMS while closing
    "servo_spectrum": Varied(_each_finger(np.zeros(16)), 4, -120, 120, additive=True),  # dB at SPECTRUM_HZ
    "servo_tone_hz": Varied(_each_finger(620), 1.12, 20, 10_000),  # gear mesh
    "arm_noise": Varied(np.array(2.5e-4), 1.6, 0, 1),  # RMS for one joint at 1 rad/s
    "ambient_db": Varied(np.array(50.0), 8, 0, 140, additive=True),  # sound pressure level in the room
    "finger_stiffness": Varied(_each_finger(6e3), 1.25, 1e2, 1e5),  # N/m at the pad, of the link and gears
    "servo_zero": Varied(_each_finger(0), 0.005, -0.2, 0.2, additive=True),  # rad, error of the reported angle
    "servo_friction": Varied(_each_finger(0.06), 1.4, 0, 1),  # N m
    "supply_scale": Varied(np.array(1.0), 1.015, 0.5, 1.5),
    "voltage_noise": Varied(np.array(0.005), 1.4, 0, 1),  # V
    "person": Varied(np.array(5e8), 5e8, 0, 1e9, additive=True),  # whose style of touch; its whole part is a seed
}
MATERIAL_SCALES = ("stiffness_scale", "density_scale", "damping_scale")  # one value, or one for each part

Conditions = dict[str, np.ndarray]


def draw_conditions(
    rng: np.random.Generator, materials: Sequence[Material], pinned: Mapping[str, Any], *, randomize: bool
) -> Conditions:
    """Every value is drawn whatever is pinned, so pinning one never changes another."""
    conditions, limits = {}, {}
    for name, varied in VARIED.items():
        draw = rng.uniform(-1, 1, varied.nominal.shape) * randomize
        conditions[name], limits[name] = varied.around(varied.nominal, draw), (varied.least, varied.most)
    drawn = np.array([_constants(vary(m, rng) if randomize else m) / _constants(m) for m in materials])
    for name, scales in zip(MATERIAL_SCALES, drawn.T, strict=True):
        conditions[name], limits[name] = scales, (1e-3, 1e3)
    for name, value in pinned.items():
        if name not in conditions:
            raise unknown_name("condition", name, conditions)
        conditions[name] = checked(name, value, conditions[name].shape, *limits[name])
    return conditions


def checked(name: str, value: Any, shape: tuple[int, ...], least: float, most: float) -> np.ndarray:
    """A user's `value` as an array of `shape`."""
    try:
        values = np.array(np.broadcast_to(np.asarray(value, float), shape))
    except (TypeError, ValueError):
        wanted = f"a number or numbers of shape {shape}" if shape else "one number"
        raise InputError(f"{name} must be {wanted}, not {value!r}") from None
    if not ((least <= values) & (values <= most)).all():
        raise InputError(f"{name} must lie between {least:g} and {most:g}, not at {value!r}")
    return values


def scaled_materials(materials: Sequence[Material], conditions: Conditions) -> tuple[Material, ...]:
    scales = zip(*(conditions[name].tolist() for name in MATERIAL_SCALES), strict=True)
    return tuple(
        replace(
            material,
            youngs_modulus=material.youngs_modulus * stiffness,
            density=material.density * density,
            loss_factor=material.loss_factor * damping,
            damping_alpha=material.damping_alpha * damping,
            damping_beta=material.damping_beta * damping,
        )
        for material, (stiffness, density, damping) in zip(materials, scales, strict=True)
    )


def _constants(material: Material) -> np.ndarray:
    return np.array([material.youngs_modulus, material.density, material.decay_rates(np.array(1e3)) + 1e-12])
