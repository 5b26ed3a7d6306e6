"""Solved shapes with their size and material divided out, so that one serves for any of either."""

from dataclasses import dataclass

import numpy as np
import trimesh

from ...assets.catalogue.meshes import loft, oval
from ...assets.clouds import face_normals, labelled_cloud
from ...assets.materials import material
from ...assets.objects import ObjectModel, Part, Surface
from ..modes import solve
from .draws import between

_POINTS = 96


@dataclass(frozen=True, eq=False)
class Shape:
    """An object of unit size, mass and speed of sound."""

    wall: float  # twice the volume over the area
    area: float  # of both sides of every wall
    frequencies: np.ndarray  # (modes,)
    motions: np.ndarray  # (points, modes) mass-normalised, along the surface's normal
    recoils: np.ndarray  # (points,) the inverse of the mass that a blow there meets in the rigid body

    @staticmethod
    def of(model: ObjectModel) -> "Shape":
        """The model's parts must be of one material."""
        basis, substance = solve(model), model.parts[0].material
        modes, size = basis.realise(), float(np.ptp(model.surface.vertices, axis=0).max())
        points, normals, _ = labelled_cloud(model, _POINTS, 0)
        # The surface of a household shell is its middle, and so has one side.
        area = face_normals(model)[1].sum() * (2 if model.category == "shell" else 1)
        return Shape(
            wall=2 * modes.mass / substance.density / area / size,
            area=area / size**2,
            frequencies=basis.frequencies_hz * size * np.sqrt(substance.density / substance.youngs_modulus),
            motions=np.einsum("pa,pam->pm", normals, basis.displacements(points)) * np.sqrt(modes.mass),
            recoils=np.square(modes.shapes_along(points, normals)[:, :6]).sum(axis=1) * modes.mass,
        )


def household(number: int) -> ObjectModel:
    """One of an endless series of what the catalogue lacks as too wide for the hand: dishes, boards, bars, pipes."""
    rng = np.random.default_rng([number, 17])
    kind = ("dish", "board", "dish", "bar", "dish", "pipe", "dish", "board")[number % 8]
    wall = None
    if kind == "dish":  # from plates through bowls to pans and tubs
        turn, squareness = np.linspace(0, np.pi / 2 * rng.uniform(0.6, 1), 12), between(rng, 1.5, 6)
        radii, heights = np.sin(turn) ** (2 / squareness), 1 - np.abs(np.cos(turn)) ** (2 / squareness)
        foot = rng.uniform(0.2, 0.55)
        radii = np.append([0, foot / 2], foot + (1 - foot) * radii / radii[-1])
        heights = np.append([0, 0], heights / heights[-1] * between(rng, 0.15, 1.3))
        section = oval(rng.uniform(0.6, 1), rng.uniform(2, 5)) if rng.random() < 0.25 else oval(0.99)
        vertices, faces = _turned(0.1 * radii, 0.1 * heights, section)
        wall = 0.2 * between(rng, 0.002, 0.06)
    elif kind == "pipe":
        radius = between(rng, 0.008, 0.04)
        vertices, faces = _turned(np.full(16, radius), np.linspace(0, 0.3, 16), oval())
        wall = radius * between(rng, 0.03, 0.25)
    else:
        width = rng.uniform(0.3, 1) if kind == "board" else between(rng, 0.04, 0.2)
        depth = between(rng, 0.012, 0.12) if kind == "board" else width * between(rng, 0.2, 1)
        box = trimesh.creation.box(bounds=[[0, 0, 0], [0.3, 0.3 * width, 0.3 * depth]])
        vertices, faces = np.array(box.vertices), np.array(box.faces, np.int32)
    part = Part(kind, vertices, faces, material("steel"), wall)
    surface = Surface(vertices, faces, np.zeros(len(faces), int), np.full(len(faces), -1))
    return ObjectModel(f"{kind}-{number}", "shell" if wall else "solid", (part,), surface)


def _turned(radii: np.ndarray, heights: np.ndarray, section: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mesh = loft(np.dstack([radii[:, None, None] * section, np.repeat(heights[:, None], len(section), axis=1)]))
    return mesh.vertices, mesh.faces.astype(np.int32)
