"""A mesh's scale and which way is up, from what the user says, what the file says, and its shape."""

import numpy as np

from ...errors import InputError
from ..library import METRES_PER_UNIT, ObjectSpec
from .graphs import diameter, hull
from .triangles import Mesh

HOUSEHOLD_SIZES = (0.02, 0.5)  # m, end to end
_BELIEVABLE_SIZES = (0.004, 3.0)  # m, when the file itself states the unit
_POSSIBLE_SIZES = (1e-4, 1e3)  # m, when the user does
_UNIT_WORDS = {"m": "metres", "cm": "centimetres", "mm": "millimetres", "inch": "inches"}

# Rows are the object's axes in the file's frame.
_TURNS = {
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "x": [[0, 0, -1], [0, 1, 0], [1, 0, 0]],
}


def choose_scale(points: np.ndarray, stated: float | None, spec: ObjectSpec) -> tuple[float, str]:
    """Metres for each unit of the file, and a note that says why."""
    size = diameter(points)
    if spec.size or spec.units:
        scale = METRES_PER_UNIT[spec.units] if spec.units else (spec.size or 0) / np.ptp(points, axis=0).max()
        if not _POSSIBLE_SIZES[0] <= size * scale <= _POSSIBLE_SIZES[1]:
            raise InputError(f"that scale makes it {size * scale:.3g} m long; check --units or --size")
        return (
            scale,
            f"Units: {_UNIT_WORDS[spec.units]}, as given." if spec.units else "Scaled to the size given.",
        )
    if stated:
        word = next((_UNIT_WORDS[u] for u, m in METRES_PER_UNIT.items() if np.isclose(m, stated)), f"{stated:g} m")
        if not _BELIEVABLE_SIZES[0] <= size * stated <= _BELIEVABLE_SIZES[1]:
            raise InputError(
                f"it states its units as {word}, which makes it {size * stated:.3g} m long; "
                "give --units (m, cm, mm or inch) or --size"
            )
        return stated, f"Units: {word}, as the file states."
    low, high = HOUSEHOLD_SIZES
    fitting = [unit for unit, metres in METRES_PER_UNIT.items() if low <= size * metres <= high]
    # Below 1 the other units give a speck, and above 500 a piece of furniture. Meshes scaled to fit a unit
    # cube or sphere look like inches, and are not.
    if _BELIEVABLE_SIZES[0] <= size < 0.99:
        fitting = ["m"]
    elif size < 3.5:
        fitting = []
    elif 500 <= size < 1000:
        fitting = ["mm"]
    if len(fitting) != 1:
        units = fitting or METRES_PER_UNIT
        choices = ", or ".join(f"{size * METRES_PER_UNIT[u] * 100:.3g} cm if in {u}" for u in units)
        raise InputError(f"it does not state its units, and is {choices}, end to end; give --units or --size")
    return METRES_PER_UNIT[fitting[0]], f"Units: {_UNIT_WORDS[fitting[0]]}, the only plausible ones."


def choose_up(points: np.ndarray, stated: str | None, given: str | None) -> tuple[np.ndarray, str]:
    """The rotation (3, 3) from the file's frame to the object's, and a note that says why."""
    if given:
        turn = np.array(_TURNS[given[-1]], float) * ([[1], [-1], [-1]] if given[0] == "-" else 1)
        return turn, f"Up: {given}, as given."
    up, why = (stated, "as the file states") if stated in _TURNS else ("z", "by default")
    other = "y" if up == "z" else "z"
    low, high = points.min(axis=0), points.max(axis=0)
    on_floor = dict(zip("xyz", np.abs(low) < 5e-3 * (high - low), strict=True))
    centred = np.abs(low + high) < 0.2 * (high - low)
    # Modellers stand an object on the origin, and exporters often name the wrong axis.
    if on_floor[other] and centred.sum() == 2:
        up, why = other, f"because it stands on the plane {other} = 0; give --up if that is wrong"
    elif not (stated and on_floor[up]):
        footing = _footing(points)
        if footing[up] < 0.2 and footing[other] > max(0.15, 3 * footing[up]):
            up, why = other, f"because it would not stand with {up} up; give --up if that is wrong"
    return np.array(_TURNS[up], float), f"Up: {up}, {why}."


def _footing(points: np.ndarray) -> dict[str, float]:
    """For each axis, the share of the object's shadow along it that is a flat foot or rim."""
    outline = hull(points)
    areas = Mesh(outline.points, outline.simplices).areas
    footing = {}
    for axis, slopes in zip("xyz", outline.equations[:, :3].T, strict=True):
        level = max(areas[side * slopes > np.cos(np.radians(4))].sum() for side in (1, -1))
        footing[axis] = float(level / (areas @ np.abs(slopes) / 2))
    return footing
