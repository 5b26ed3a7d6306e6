"""A solved object, from which modes for any material constants and mount follow in a millisecond or two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ...assets.materials import Material
from ...assets.objects import ObjectModel
from ...errors import InputError
from ...threads import one_thread
from .response import Modes, ShapeTable
from .sampling import normals_and_areas
from .solution import RIGID, Solution
from .tail import statistical_tail

_HIGHEST = 2 * np.pi * 20e3  # rad/s
_MOST_MODES = 104  # unless more were solved: the cost of sound is proportional to their number


@dataclass(frozen=True)
class Mount:
    """Springs under the object, alike in every direction and spread evenly over its footprint."""

    stiffness: float  # N/m, of all of them together
    loss_factor: float = 0.1

    def __post_init__(self) -> None:
        if not (0 < self.stiffness < np.inf and 0 <= self.loss_factor < np.inf):
            raise InputError(f"a mount needs a positive, finite stiffness and no negative loss factor: {self}")


class ModalBasis:
    """`frequencies_hz` are the free object's, without its rigid motions. `solve_seconds` is the time that
    solving, or reading the cache, took.
    """

    def __init__(self, model: ObjectModel, solution: Solution, solve_seconds: float) -> None:
        self.frequencies_hz = np.sqrt(solution.eigenvalues[: solution.mode_count]) / (2 * np.pi)
        self.solve_seconds = solve_seconds
        self._solution = solution
        self._materials = [part.material for part in model.parts]
        self._shapes = solution.shapes()
        self._points = np.ascontiguousarray(solution.points.T)
        self._thickness = solution.thickness.astype(float)
        self._cover_loss = _cover_loss(model, solution)
        # Each part's share of its material's mass.
        members = solution.part_materials == np.arange(len(solution.mass))[:, None]
        masses = members * (solution.part_masses + 1e-30)
        self._shares = masses / masses.sum(axis=1, keepdims=True)
        upper = slice(solution.mode_count // 2, solution.mode_count)
        motion = np.einsum("pa,pan->pn", solution.normals, self._shapes[:, :, upper])
        band = 2 * np.pi * max(np.ptp(self.frequencies_hz[upper]), 0.05 * self.frequencies_hz[-1])
        mobility = np.pi / 2 * np.square(motion).sum(axis=1) / band
        self._tail_strength = float(np.mean(mobility / self._walls(self._materials)[0]))

    @property
    def decay_rates(self) -> np.ndarray:
        """Amplitude decay rates in 1/s that go with `frequencies_hz`."""
        energies = np.diagonal(self._solution.stiffness, axis1=1, axis2=2)[:, RIGID : RIGID + len(self.frequencies_hz)]
        return self._material_rates(self._materials, energies / energies.sum(axis=0), self.frequencies_hz)

    def displacements(self, points: np.ndarray) -> np.ndarray:
        """Mass-normalised shapes (k, 3, modes) that go with `frequencies_hz`, at `points` (k, 3) on the surface."""
        table = self.realise().table
        picking = np.eye(len(table.kept), len(self.frequencies_hz), -RIGID)
        shapes = table.evaluate(
            np.repeat(points, 3, axis=0), np.tile(np.eye(3), (len(points), 1)), picking, table.waves[:0]
        )[0]
        return shapes.reshape(len(points), 3, -1)

    def realise(self, materials: Sequence[Material] | None = None, mount: Mount | None = None) -> Modes:
        """The modes with one of `materials` for each part (Poisson's ratios stay as solved), free or mounted."""
        materials = self._materials if materials is None else materials
        if len(materials) != len(self._materials):
            raise InputError(f"expected {len(self._materials)} materials, one for each part, not {len(materials)}")
        with one_thread():
            return self._realise(materials, mount)

    def _realise(self, materials: Sequence[Material], mount: Mount | None) -> Modes:
        solution = self._solution
        ratios = [
            (new.youngs_modulus / old.youngs_modulus, new.density / old.density)
            for new, old in zip(materials, self._materials, strict=True)
        ]
        stiffer, denser = (self._shares @ ratios).T
        stiffnesses = stiffer[:, None, None] * solution.stiffness
        mass = np.tensordot(denser, solution.mass, 1)
        springs = np.sqrt(mount.stiffness if mount else 0) * solution.footprint
        squares, mixing = linalg.eigh(stiffnesses.sum(axis=0) + springs.T @ springs, mass, check_finite=False)
        if mount is None:
            squares[:RIGID] = 0
        omegas = np.sqrt(np.maximum(squares, 0))
        solved = RIGID + int(solution.mode_count)
        count = min(solved, int(np.searchsorted(omegas, _HIGHEST)))
        kept = np.ascontiguousarray(mixing[:, :count])
        mobility, wave_constant = self._walls(materials)
        tail = statistical_tail(omegas[RIGID:solved], self._tail_strength, wave_constant, max(_MOST_MODES - count, 0))
        frequencies = np.concatenate([omegas[:count], tail.omegas]) / (2 * np.pi)

        # Each material, and the mount, damps a mode by its share of that mode's strain energy.
        energies = np.vstack([np.sum(kept * (stiffnesses @ kept), axis=1), np.square(springs @ kept).sum(axis=0)])
        energies = np.maximum(energies, 0) + 1e-300
        shares = energies / energies.sum(axis=0)
        typical = shares[:, count // 2 :].sum(axis=1, keepdims=True) / max(count - count // 2, 1)
        shares = np.hstack([shares, np.repeat(typical, len(tail.omegas), axis=1)])
        mount_rates = shares[-1] * np.pi * frequencies * (mount.loss_factor if mount else 0)
        rates = self._material_rates(materials, shares[:-1], frequencies) + mount_rates
        dropped = np.ascontiguousarray(mixing[:, count:] / omegas[count:])
        return Modes(
            frequencies_hz=frequencies,
            decay_rates=rates * (frequencies > 0),
            is_tail=np.arange(len(frequencies)) >= count,
            mass=float(mass[0, 0]),
            centre_of_mass=solution.centre + mass[[1, 2, 0], [5, 3, 4]] / mass[0, 0],
            table=ShapeTable(
                self._points,
                solution.normals,
                self._shapes,
                solution.centre,
                mobility,
                kept,
                dropped,
                tail.waves,
                tail.beyond,
            ),
        )

    def _material_rates(self, materials: Sequence[Material], shares: np.ndarray, hertz: np.ndarray) -> np.ndarray:
        """Decay rates (modes,) in 1/s, given each material's `shares` (materials, modes) of the strain energy."""
        rates = self._shares @ [material.decay_rates(hertz) for material in materials]
        return np.sum(shares * (rates + np.pi * hertz * self._cover_loss), axis=0)

    def _walls(self, materials: Sequence[Material]) -> tuple[np.ndarray, float]:
        """For flat plates like the walls: the mobility (p,) in m/(N s), and the typical wave constant in m2/s."""
        constants = [
            (np.sqrt(m.youngs_modulus / (12 * (1 - m.poisson_ratio**2) * m.density)), m.density) for m in materials
        ]
        speeds, densities = np.array(constants)[self._solution.point_parts].T
        wave_constants = speeds * self._thickness
        return 1 / (8 * densities * self._thickness * wave_constants), float(1 / np.mean(1 / wave_constants))


def _cover_loss(model: ObjectModel, solution: Solution) -> float:
    """The loss factor that covers add: Oberst's formula for a free layer on a plate, by share of area."""
    if not model.covers:
        return 0.0
    surface = model.surface
    areas = normals_and_areas(surface.vertices[surface.faces])[1]
    moduli = np.array([part.material.youngs_modulus for part in model.parts])[solution.point_parts]
    loss = 0.0
    for index, cover in enumerate(model.covers):
        depth = cover.thickness / solution.thickness.astype(float)
        bending = cover.material.youngs_modulus / moduli * depth * (3 + 6 * depth + 4 * depth**2)
        share = areas[surface.face_covers == index].sum() / areas.sum()
        loss += share * cover.material.loss_factor * np.mean(bending / (1 + bending))
    return float(loss)
