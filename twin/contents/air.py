"""The resonances of the air above a liquid in an open vessel."""

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from .vessel import Vessel

SOUND_SPEED = 343.0  # m/s
AIR_DENSITY = 1.2  # kg/m3
RESONANCES = 2

_END_CORRECTION = 0.6133  # of the mouth's radius, for a pipe with no flange (Levine and Schwinger)
_CELLS = 48
_WALL_LOSS_FACTOR = 0.02  # estimate


def air_resonances(vessel: Vessel, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies in Hz and loss factors, (2,) each, with the liquid's surface at the height `level`.

    This solves Webster's horn equation, so it gives a tumbler's quarter waves and a bottle's Helmholtz note.
    """
    mouth = vessel.radii[-1]
    edges = np.linspace(level, vessel.top + _END_CORRECTION * mouth, _CELLS + 1)
    step = edges[1] - edges[0]
    cells = vessel.radius_at(edges[1:] - step / 2) ** 2
    links = vessel.radius_at(edges[1:]) ** 2
    links[-1] *= 2  # the open end lies half a cell beyond the last one
    diagonal = (links + np.concatenate([[0], links[:-1]])) / cells
    beside = -links[:-1] / np.sqrt(cells[:-1] * cells[1:])
    wavenumbers = np.sqrt(eigvalsh_tridiagonal(diagonal, beside)[:RESONANCES]) / step
    radiated = np.minimum((wavenumbers * mouth) ** 2, 1) / (np.pi * (2 * np.arange(RESONANCES) + 1))
    return wavenumbers * SOUND_SPEED / (2 * np.pi), radiated + _WALL_LOSS_FACTOR
