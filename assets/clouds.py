"""Point clouds of any object's surface, labelled with the material that a finger would touch."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .materials import MATERIAL_CLASSES, Material
from .objects import ObjectModel
from .rays import upright_crossings

MOST_POINTS = 2_000_000
_STANDOFF = 2e-6  # m: how far off its face a point is tested
_LEAST_EXPOSED = 0.01  # of the area


class LabelledCloud(NamedTuple):
    points: np.ndarray  # (n, 3) m, in the object's frame
    normals: np.ndarray  # (n, 3) unit, outwards
    classes: np.ndarray  # (n,) indices into MATERIAL_CLASSES


def _touched(model: ObjectModel) -> tuple[list[Material], np.ndarray]:
    """The materials of the parts and covers, and the index of the one on top at each face."""
    surface = model.surface
    on_top = np.where(surface.face_covers >= 0, len(model.parts) + surface.face_covers, surface.face_parts)
    return [layer.material for layer in model.parts + model.covers], on_top


def face_materials(model: ObjectModel) -> list[Material]:
    """The material touched at each face of the surface: its cover's if it has one, else its part's."""
    materials, on_top = _touched(model)
    return [materials[index] for index in on_top.tolist()]


def face_classes(model: ObjectModel) -> np.ndarray:
    """(m,) the index into MATERIAL_CLASSES of the material touched at each face of the surface."""
    materials, on_top = _touched(model)
    return np.array([MATERIAL_CLASSES.index(material.label) for material in materials])[on_top]


def face_normals(model: ObjectModel) -> tuple[np.ndarray, np.ndarray]:
    """The (m, 3) outward unit normals and (m,) areas in m2 of the surface's faces."""
    first, second, third = (model.surface.vertices[corner] for corner in model.surface.faces.T)
    crossed = np.cross(second - first, third - first)
    lengths = np.linalg.norm(crossed, axis=1)
    return crossed / np.maximum(lengths, 1e-30)[:, None], lengths / 2


def _exposed(model: ObjectModel, points: np.ndarray) -> np.ndarray:
    """Which of these points are neither inside a part nor shut in, judged along all three axes."""
    # Deep in an open bottle a point is walled in on six sides too, but the outside reaches it.
    is_open_vessel = model.cavity is not None and not model.sealed
    hidden = np.arange(len(points))
    for axes in ([1, 2, 0], [2, 0, 1], [0, 1, 2]):
        if hidden.size:
            turned = points[hidden][:, axes]
            met = upright_crossings(model.surface.vertices[:, axes], model.surface.faces, turned)
            shut_in = (met.lowest < turned[:, 2]) & (turned[:, 2] < met.highest)
            hidden = hidden[shut_in & (met.depth > 0) if is_open_vessel else shut_in]
    return np.bincount(hidden, minlength=len(points)) == 0


def labelled_cloud(model: ObjectModel, count: int = 5000, seed: int = 0) -> LabelledCloud:
    """Points spread evenly by area over the surface that is open to the outside.

    That leaves out faces buried in another part and the inside of anything sealed or hollow. It takes in the
    underside, and the inside of an open vessel.
    """
    if not isinstance(count, int | np.integer) or not 1 <= count <= MOST_POINTS:
        raise InputError(f"a cloud has a whole number of points from 1 to {MOST_POINTS:,}, not {count!r}")
    rng = np.random.default_rng(seed)
    normals, areas = face_normals(model)
    running_area = np.cumsum(areas)
    points, faces, drawn = np.empty((0, 3)), np.empty(0, int), 0
    while drawn < 10_000 or len(points) > _LEAST_EXPOSED * drawn:
        # Size each round by the share of points that has proved to be exposed so far.
        size = min(int(1.1 * (count - len(points)) * (drawn + 1) / (len(points) + 1)) + 64, 100_000)
        picks, along, across = rng.random((3, size))
        picked = np.searchsorted(running_area, picks * running_area[-1])
        first, second, third = (model.surface.vertices[corner] for corner in model.surface.faces[picked].T)
        spots = first + np.sqrt(along)[:, None] * (second - first + across[:, None] * (third - second))
        keep = _exposed(model, spots + _STANDOFF * normals[picked])
        points, faces, drawn = np.vstack([points, spots[keep]]), np.append(faces, picked[keep]), drawn + size
        if len(points) >= count:
            return LabelledCloud(points[:count], normals[faces[:count]], face_classes(model)[faces[:count]])
    raise InputError(f"almost none of {model.name} faces the outside; its faces may be wound inwards")
