"""`solve`: check an object, then read its modes from the cache or compute and store them."""

import contextlib
import hashlib
import time
import uuid
from pathlib import Path

import numpy as np

from ...assets.cache import cache_folder
from ...assets.objects import ObjectModel, Part
from ...errors import InputError
from ...threads import one_thread
from .analysis import analyse
from .basis import ModalBasis
from .sampling import Triangles
from .solution import Solution

MOST_COUNT = 400
FINENESS_RANGE = (0.5, 3.0)
_FEWEST_SOLVED = 16
_METHOD = 3  # part of every cache key: raise it with any change that alters a solution


def solve(model: ObjectModel, *, count: int = 64, fineness: float = 1.0, cache: bool = True) -> ModalBasis:
    """The lowest `count` vibration modes, and a few more where that would split a group of equal frequency.

    `fineness` refines the discretisation: 2 spends about four times the effort. With `cache`, solutions are
    kept in `$SONICTAP_CACHE`, or else in the user's cache folder.
    """
    started = time.perf_counter()
    if not 1 <= count <= MOST_COUNT:
        raise InputError(f"the number of modes must be from 1 to {MOST_COUNT}, not {count}")
    if not FINENESS_RANGE[0] <= fineness <= FINENESS_RANGE[1]:
        raise InputError(f"fineness must be from {FINENESS_RANGE[0]} to {FINENESS_RANGE[1]}, not {fineness}")
    effort = fineness**2 * max(count / 64, 1)
    if effort > FINENESS_RANGE[1] ** 2:
        raise InputError(f"{count} modes at fineness {fineness} would take too much memory; lower one of them")
    count = max(int(count), _FEWEST_SOLVED)
    path = _entry(model, count, fineness)
    solution = _read(path) if cache else None
    if solution is None:
        solution = _compute(model, count, effort)
        if cache:
            _write(path, solution)
    return ModalBasis(model, solution, time.perf_counter() - started)


def _compute(model: ObjectModel, count: int, effort: float) -> Solution:
    if not model.parts:
        raise InputError(f"{model.name} has no parts")
    for part in model.parts:
        if problem := _problem(part):
            raise InputError(f"part {part.name!r} of {model.name} {problem}")
    try:
        with one_thread():
            return analyse(model.parts, count, effort)
    except np.linalg.LinAlgError as error:
        raise InputError(
            f"the modes of {model.name} could not be solved ({error}); try another fineness, or give thin parts "
            "as surfaces with a wall thickness"
        ) from error


def _problem(part: Part) -> str | None:
    material = part.material
    if not (0 < material.youngs_modulus < np.inf and 0 < material.density < np.inf):
        return "needs a positive Young's modulus and density"
    if not -1 < material.poisson_ratio < 0.5:
        return f"needs a Poisson's ratio between -1 and 0.5, not {material.poisson_ratio}"
    if not np.isfinite(part.vertices).all():
        return "has vertices that are not finite"
    faces = Triangles.of([part], [0])
    if not len(faces.areas):
        return "has no faces"
    if part.wall_thickness is not None:
        return None if 0 < part.wall_thickness < np.inf else "needs a positive wall thickness"
    area = faces.areas.sum()
    if faces.volume < 1e-6 * area**1.5 or np.linalg.norm(faces.areas @ faces.normals) > 1e-2 * area:
        return "is open, flat or inside out; close it, or give it a wall thickness"
    return None


def _entry(model: ObjectModel, count: int, fineness: float) -> Path:
    digest = hashlib.sha256(np.array([_METHOD, count, fineness], float).data)
    for part in model.parts:
        material = part.material
        constants = [material.youngs_modulus, material.poisson_ratio, material.density, part.wall_thickness]
        digest.update(np.array([*constants, len(part.vertices), len(part.faces)], float).data)
        digest.update(np.ascontiguousarray(part.vertices, float).data)
        digest.update(np.ascontiguousarray(part.faces, np.int32).data)
    folder = cache_folder()
    return folder / "modes" / f"{digest.hexdigest()[:32]}.npz"


def _read(path: Path) -> Solution | None:
    """The stored solution, or None if it is missing or damaged: the archive's checksums cover every array."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return Solution(**arrays)
    except Exception:  # what a damaged archive raises depends on where the damage is
        return None


def _write(path: Path, solution: Solution) -> None:
    """Store atomically. A cache that is full or read-only costs time, and nothing else."""
    draft = path.with_suffix(f".{uuid.uuid4().hex}.draft")
    with contextlib.suppress(OSError):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                np.savez(file, **vars(solution))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
