"""Materials: nine classes, each a range of physical constants."""

from dataclasses import dataclass

import numpy as np

MATERIAL_CLASSES = ("plastic", "glass", "wood", "metal", "ceramic", "paper", "rubber", "foam", "fabric")


@dataclass(frozen=True)
class Material:
    """One isotropic material. `name` is its own ("steel") and `label` its class ("metal")."""

    name: str
    label: str
    density: float  # kg/m3
    youngs_modulus: float  # Pa
    poisson_ratio: float
    loss_factor: float  # the part of the damping that does not depend on frequency
    damping_alpha: float  # 1/s, Rayleigh mass term
    damping_beta: float  # s, Rayleigh stiffness term
    friction: float  # sliding, against the plastic fingertip
    roughness: float  # m, RMS height of the surface
    roughness_length: float  # m, correlation length of that height

    def decay_rates(self, frequencies_hz: np.ndarray) -> np.ndarray:
        """Amplitude decay rate in 1/s of modes at these frequencies."""
        omega = 2 * np.pi * frequencies_hz
        return (self.damping_alpha + self.loss_factor * omega + self.damping_beta * omega**2) / 2
