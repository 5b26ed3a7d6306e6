"""The mass that a filling adds to each mode of the wall, from potential flow in an upright cylinder."""

from collections.abc import Callable

import numpy as np
from scipy.special import ive

from .vessel import Vessel

ShapesAlong = Callable[[np.ndarray, np.ndarray], np.ndarray]

_RINGS = 24
_AZIMUTHS = 24
_FLOOR_POINTS = 32
_AXIAL_TERMS = 10
_LEVELS = 48
_FLOOR_WAVENUMBER = 3.0  # times the radius: between the first two patterns that leave the volume as it is


class Loading:
    """Keeps the shapes on the wall and the levels worked out so far, until it meets other modes."""

    def __init__(self, vessel: Vessel) -> None:
        self._vessel = vessel
        self._spacing = (vessel.top - vessel.floor) / _RINGS
        self._rings = vessel.floor + self._spacing * (np.arange(_RINGS) + 0.5)
        self._frequencies = np.empty(0)
        self._harmonics = self._floor = np.empty(0)
        self._by_level: dict[int, np.ndarray] = {}

    def added_volumes(self, volume: float, frequencies_hz: np.ndarray, shapes_along: ShapesAlong) -> np.ndarray:
        """(modes,) added mass over modal mass, for each kg/m3 of a filling of `volume` m3."""
        vessel = self._vessel
        if not np.array_equal(frequencies_hz, self._frequencies):
            self._sample(shapes_along)
            self._frequencies = np.array(frequencies_hz)
        position = _LEVELS * (float(vessel.level(volume)) - vessel.floor) / (vessel.top - vessel.floor)
        below = min(int(position), _LEVELS - 1)
        for level in {below, below + 1} - self._by_level.keys():
            self._by_level[level] = self._at_depth((vessel.top - vessel.floor) * level / _LEVELS)
        return (below + 1 - position) * self._by_level[below] + (position - below) * self._by_level[below + 1]

    def _sample(self, shapes_along: ShapesAlong) -> None:
        azimuths = np.arange(_AZIMUTHS) * 2 * np.pi / _AZIMUTHS
        wall = shapes_along(*self._vessel.wall(np.repeat(self._rings, _AZIMUTHS), np.tile(azimuths, _RINGS)))
        harmonics = np.fft.rfft(wall.reshape(_RINGS, _AZIMUTHS, -1), axis=1) / _AZIMUTHS
        self._harmonics = np.stack([harmonics.real, harmonics.imag], axis=2, dtype=np.float32).reshape(_RINGS, -1)
        floor = shapes_along(*self._vessel.end(_FLOOR_POINTS))
        self._floor = np.array([floor.mean(axis=0) ** 2, floor.var(axis=0)])
        self._by_level = {0: np.zeros(wall.shape[1])}

    def _at_depth(self, depth: float) -> np.ndarray:
        """Twice the flow's kinetic energy. Pressure vanishes at the surface, so it is a sum of odd quarter waves."""
        vessel = self._vessel
        radius = float(vessel.radius_at(vessel.floor + depth * np.linspace(0.3, 1, 8)).mean())
        wavenumbers = (np.arange(_AXIAL_TERMS)[:, None] + 0.5) * np.pi / depth
        edges = np.minimum(np.arange(_RINGS + 1) * self._spacing, depth)
        projection = 2 * np.diff(np.sin(wavenumbers * edges)) / (wavenumbers * depth)
        speeds = projection.astype(np.float32) @ self._harmonics  # axial term by (harmonic, real or imaginary, mode)
        orders = np.arange(_AZIMUTHS // 2 + 1)
        bessel = ive(np.arange(len(orders) + 1), wavenumbers * radius)
        # How far into the filling each pattern reaches: I(kR) / (k I'(kR)).
        reach = 1 / (wavenumbers * bessel[:, 1:] / bessel[:, :-1] + orders / radius)
        reach[:, 1:-1] *= 2  # these harmonics stand for a pair
        squares = np.square(speeds, out=speeds).reshape(2 * reach.size, -1)
        wall = np.pi * radius * depth * (reach.repeat(2).astype(np.float32) @ squares).astype(float)
        floor_reach = np.tanh(_FLOOR_WAVENUMBER * depth / radius) * radius / _FLOOR_WAVENUMBER
        floor = depth * self._floor[0] + floor_reach * self._floor[1]
        return wall + np.pi * vessel.radii[0] ** 2 * floor
