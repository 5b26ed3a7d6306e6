"""The one description of an object, whether it comes from the catalogue or from a user's mesh.

Everything is in metres in the object's frame: z is up, the object stands on z = 0, and the z axis passes
through the centre of the smallest upright cylinder that holds it.
"""

from dataclasses import dataclass

import numpy as np

from .materials import Material

NO_CATEGORY = "mesh"  # what a scan is filed under when its user names no category


@dataclass(frozen=True, eq=False)
class Part:
    """A piece of one material, as the vibration solver sees it. Parts that touch or overlap are bonded.

    With no `wall_thickness` the faces are closed, wind outwards and bound a solid. With one, they are the
    middle surface of a wall, and may be open.
    """

    name: str
    vertices: np.ndarray  # (n, 3) float64
    faces: np.ndarray  # (m, 3) int32
    material: Material
    wall_thickness: float | None = None


@dataclass(frozen=True)
class Cover:
    """A soft layer on some faces: it cushions a tap and adds damping, but no stiffness."""

    material: Material
    thickness: float


@dataclass(frozen=True, eq=False)
class Surface:
    """What a finger can touch and a picture shows."""

    vertices: np.ndarray  # (n, 3) float64
    faces: np.ndarray  # (m, 3) int32
    face_parts: np.ndarray  # (m,) index of the part under each face
    face_covers: np.ndarray  # (m,) index of the cover on each face, or -1


@dataclass(frozen=True, eq=False)
class Cavity:
    """The room for contents, as a surface of revolution about an upright axis through `centre`."""

    heights: np.ndarray  # (k,) rising, from the floor to the mouth
    radii: np.ndarray  # (k,) inner radius at each height
    centre: tuple[float, float] = (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class ObjectModel:
    """An object's geometry and materials. `notes` tell the user what was assumed in making it."""

    name: str
    category: str
    parts: tuple[Part, ...]
    surface: Surface
    covers: tuple[Cover, ...] = ()
    cavity: Cavity | None = None
    sealed: bool = False
    notes: tuple[str, ...] = ()

    @property
    def height(self) -> float:
        return float(self.surface.vertices[:, 2].max())

    @property
    def radius(self) -> float:
        """Of the upright cylinder about the z axis that holds the object."""
        return float(np.hypot(*self.surface.vertices[:, :2].T).max())
