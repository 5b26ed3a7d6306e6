"""A cavity and its wall, as the contents meet them. Everything is in metres in the object's frame."""

from functools import cached_property

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.stats import qmc

from ...assets.materials import Material
from ...assets.objects import ObjectModel, Part

TILTS = np.linspace(0, np.pi, 37)  # of the cavity's axis from the vertical

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_SLICES = 200
_CLOUD_POINTS = 2048


class Vessel:
    """The cavity of `model`. It never changes, so copies share it."""

    def __init__(self, model: ObjectModel) -> None:
        assert model.cavity is not None
        self.name, self.sealed = model.name, model.sealed
        self.heights = np.array(model.cavity.heights, float)
        self.radii = np.maximum(model.cavity.radii, 1e-4).astype(float)
        self.axis = np.array([*model.cavity.centre, 0.0])
        self.floor, self.top = float(self.heights[0]), float(self.heights[-1])
        self.middle = self.axis + np.array([0, 0, (self.floor + self.top) / 2])

        self._levels = np.linspace(self.floor, self.top, _SLICES + 1)
        self._volumes = cumulative_trapezoid(np.pi * self.radius_at(self._levels) ** 2, self._levels, initial=0)
        self.capacity = float(self._volumes[-1])

        self.material, self.impedance = main_wall(model)

    def __deepcopy__(self, memo: dict) -> "Vessel":
        return self

    def radius_at(self, heights: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(heights, self.heights, self.radii))

    def level(self, volume: np.ndarray | float) -> np.ndarray:
        """The height to which `volume` m3 fills the upright cavity."""
        return np.asarray(np.interp(volume, self._volumes, self._levels))

    def wall(self, heights: np.ndarray, azimuths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points (n, 3) on the side wall, and their outward normals (n, 3)."""
        step = (self.top - self.floor) / 100
        flare = (self.radius_at(heights + step) - self.radius_at(heights - step)) / (2 * step)
        normals = np.column_stack([np.cos(azimuths), np.sin(azimuths), -flare]) / np.hypot(1, flare)[:, None]
        return self._points(self.radius_at(heights), azimuths, heights), normals

    def end(self, count: int, *, lid: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Points (count, 3) that share the floor or the lid equally, and their outward normals."""
        index = np.arange(count)
        radii = self.radii[-1 if lid else 0] * np.sqrt((index + 0.5) / count)
        points = self._points(radii, index * _GOLDEN_ANGLE, np.full(count, self.top if lid else self.floor))
        return points, np.tile([0.0, 0.0, 1.0 if lid else -1.0], (count, 1))

    def patches(self, on_wall: int, on_each_end: int) -> tuple[np.ndarray, np.ndarray]:
        """Points and outward normals spread over the wall, from the bottom up, then the floor and any lid."""
        index = np.arange(on_wall)
        heights = self.level(self.capacity * (index + 0.5) / on_wall)
        groups = [self.wall(heights, index * _GOLDEN_ANGLE), self.end(on_each_end)]
        if self.sealed:
            groups.append(self.end(on_each_end, lid=True))
        points, normals = zip(*groups, strict=True)
        return np.concatenate(points), np.concatenate(normals)

    @cached_property
    def cloud(self) -> np.ndarray:
        """(n, 2) x from the axis, and z, of points that share the cavity's volume equally."""
        below, outwards, around = qmc.Halton(3, scramble=False).random(_CLOUD_POINTS // 2).T
        heights = self.level(below * self.capacity)
        x = self.radius_at(heights) * np.sqrt(outwards) * np.cos(np.pi * around)
        return np.column_stack([np.concatenate([x, -x]), np.tile(heights, 2)])

    def _points(self, radii: np.ndarray, azimuths: np.ndarray, heights: np.ndarray) -> np.ndarray:
        return self.axis + np.column_stack([radii * np.cos(azimuths), radii * np.sin(azimuths), heights])


def main_wall(model: ObjectModel) -> tuple[Material, float]:
    """The material of the part with the most surface, and its point impedance in N s/m as a wide plate."""
    measured = [(*_area_and_thickness(part), part.material) for part in model.parts]
    _, thickness, material = max(measured, key=lambda entry: entry[0])
    return material, 2.4 * thickness**2 * (material.youngs_modulus * material.density) ** 0.5


def _area_and_thickness(part: Part) -> tuple[float, float]:
    a, b, c = part.vertices[part.faces].transpose(1, 0, 2)
    doubled_areas = np.cross(b - a, c - a)
    area = float(np.linalg.norm(doubled_areas, axis=1).sum()) / 2
    if part.wall_thickness is not None:
        return area, part.wall_thickness
    return area / 2, abs(float(np.sum(a * doubled_areas))) / (3 * area)
