"""An object's modes as a contact sees them."""

from dataclasses import dataclass, field

import numpy as np

from ...kernels import helper, kernel_with

_NEIGHBOURS = 8


@dataclass(frozen=True, eq=False)
class ShapeTable:
    """Shapes of the reduced model's coordinates at points on the surface, and how modes are made of them."""

    points: np.ndarray  # (3, p) m
    normals: np.ndarray  # (p, 3)
    shapes: np.ndarray  # (p, 3, n - 6)
    centre: np.ndarray  # (3,) m
    mobility: np.ndarray  # (p,) m/(N s) of an endless plate like the wall at each point
    kept: np.ndarray  # (n, solved modes)
    dropped: np.ndarray  # (n, other modes), each divided by its angular frequency
    waves: np.ndarray  # (tail modes, 5): wave vector, phase, and amplitude at unit mobility
    beyond: float  # s: the compliance of everything above the last mode, at unit mobility

    def evaluate(
        self, points: np.ndarray, directions: np.ndarray, mixing: np.ndarray, waves: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Shapes (k, columns of `mixing`, then `waves`) along the directions, and the wall's mobility (k,)."""
        points, directions = np.array((points, directions), float).reshape(2, -1, 3)
        result, mobility = np.zeros((len(points), mixing.shape[1] + len(waves))), np.empty(len(points))
        surface = self.points, self.normals, self.shapes, self.centre, self.mobility
        _interpolate(points, directions, *surface, mixing, waves, result, mobility)
        return result, mobility


@dataclass(frozen=True, eq=False)
class Modes:
    """Mass-normalised modes by rising frequency. The first six are rigid: at 0 Hz if free, else on the mount."""

    frequencies_hz: np.ndarray  # (modes,)
    decay_rates: np.ndarray  # (modes,) 1/s, of amplitude
    is_tail: np.ndarray  # (modes,) true for the statistical stand-ins for modes that were not solved
    mass: float  # kg
    centre_of_mass: np.ndarray  # (3,) m, object frame
    table: ShapeTable = field(repr=False)

    def shapes_along(self, points: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Displacement (k, modes) in 1/sqrt(kg) along unit `directions` (k, 3) at `points` (k, 3).

        Both are in the object's frame, and the points lie on the surface or within a few millimetres of it.
        """
        return self.table.evaluate(points, directions, self.table.kept, self.table.waves)[0]

    def residual_compliance(self, points: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Static give (k,) in m/N that the modes leave out, apart from the contact's own indentation."""
        shapes, mobility = self.table.evaluate(points, directions, self.table.dropped, self.table.waves[:0])
        return np.einsum("ij,ij->i", shapes, shapes) + self.table.beyond * mobility


@kernel_with(fastmath={"contract"})
def _interpolate(
    queries: np.ndarray,
    directions: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    shapes: np.ndarray,
    centre: np.ndarray,
    mobilities: np.ndarray,
    mixing: np.ndarray,
    waves: np.ndarray,
    result: np.ndarray,
    mobility: np.ndarray,
) -> None:
    nearest, weights = np.empty(_NEIGHBOURS + 1, np.int64), np.empty(_NEIGHBOURS + 1)
    coordinates = np.empty(len(mixing))
    for k in range(len(queries)):
        query, direction = queries[k], directions[k]
        _fit_weights(query, points, normals, nearest, weights)
        coordinates[:] = 0
        facing = 0.0
        for a in range(3):
            b, c = (a + 1) % 3, (a + 2) % 3
            facing += normals[nearest[0], a] * direction[a]
            coordinates[a] = direction[a]
            coordinates[3 + a] = (query[b] - centre[b]) * direction[c] - (query[c] - centre[c]) * direction[b]
            for i in range(_NEIGHBOURS):
                weight, shape = weights[i] * direction[a], shapes[nearest[i], a]
                for j in range(len(shape)):
                    coordinates[6 + j] += weight * shape[j]
        row = result[k]
        for j in range(len(mixing)):
            amount = coordinates[j]
            for mode in range(mixing.shape[1]):
                row[mode] += amount * mixing[j, mode]
        mobility[k] = mobilities[nearest[0]] * facing**2
        for j in range(len(waves)):
            phase = waves[j, 0] * query[0] + waves[j, 1] * query[1] + waves[j, 2] * query[2] + waves[j, 3]
            row[mixing.shape[1] + j] = waves[j, 4] * np.cos(phase) * facing * np.sqrt(mobilities[nearest[0]])


@helper
def _fit_weights(
    query: np.ndarray, points: np.ndarray, normals: np.ndarray, nearest: np.ndarray, weights: np.ndarray
) -> None:
    """Find the nearest points, and weights that evaluate a linear fit to them at the query's foot."""
    weights[:], nearest[:] = np.inf, 0
    x, y, z = query[0], query[1], query[2]
    limit = np.inf
    for point in range(points.shape[1]):
        squared = (points[0, point] - x) ** 2 + (points[1, point] - y) ** 2 + (points[2, point] - z) ** 2
        if squared < limit:
            place = _NEIGHBOURS
            while place and weights[place - 1] > squared:
                weights[place], nearest[place] = weights[place - 1], nearest[place - 1]
                place -= 1
            weights[place], nearest[place] = squared, point
            limit = weights[_NEIGHBOURS]
    least, total, height = weights[0], 0.0, 0.0
    for i in range(_NEIGHBOURS):
        weights[i] = ((limit - weights[i]) / (limit - least + 1e-30)) ** 4 + 1e-9
        total += weights[i]
    mean, system = np.zeros(3), np.zeros((3, 4))
    for i in range(_NEIGHBOURS):
        weights[i] /= total
        for a in range(3):
            mean[a] += weights[i] * points[a, nearest[i]]
    for a in range(3):
        height += (query[a] - points[a, nearest[0]]) * normals[nearest[0], a]
    for a in range(3):
        # The ridge flattens the fit in directions in which the points do not spread.
        system[a, a] = 2e-3 * (limit - least) + 1e-18
        system[a, 3] = query[a] - height * normals[nearest[0], a] - mean[a]
        for b in range(3):
            for i in range(_NEIGHBOURS):
                system[a, b] += weights[i] * (points[a, nearest[i]] - mean[a]) * (points[b, nearest[i]] - mean[b])
    for a in range(3):
        for b in range(3):
            if b != a:
                ratio = system[b, a] / system[a, a]
                for c in range(4):
                    system[b, c] -= ratio * system[a, c]
    for i in range(_NEIGHBOURS):
        tilt = 1.0
        for a in range(3):
            tilt += (points[a, nearest[i]] - mean[a]) * system[a, 3] / system[a, a]
        weights[i] *= tilt
