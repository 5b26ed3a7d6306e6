"""The pieces that designs are made of, in millimetres, and their assembly into an object in metres."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..circles import enclosing_circle
from ..materials import Material
from ..objects import Cavity, Cover, ObjectModel, Part, Surface
from .meshes import Mesh, Points, Shape, Warp, capped, joined, loft, oval, tube

_THINNEST_SOLID_WALL = 1.5


@dataclass(frozen=True, eq=False)
class Piece:
    name: str
    material: Material
    surface: Mesh
    outer_faces: int | None = None  # in a hollow piece, how many faces come before those of the inside
    middle: Mesh | None = None
    wall_thickness: float | None = None
    room: np.ndarray | None = None  # (k, 2) radius and height of the room for contents
    seals: bool = False
    cover: Cover | None = None
    covered_faces: np.ndarray | None = None

    def warped(self, warp: Warp) -> "Piece":
        """The piece with `warp` applied to its (n, 3) vertices."""
        middle = self.middle and Mesh(warp(self.middle.vertices), self.middle.faces)
        return replace(self, surface=Mesh(warp(self.surface.vertices), self.surface.faces), middle=middle)

    def covered(self, material: Material, thickness: float, where: Callable[[np.ndarray], np.ndarray]) -> "Piece":
        """The piece with a cover on the outer faces that `where` picks from their (m, 3, 3) corners."""
        corners = self.surface.vertices[self.surface.faces[: self.outer_faces]]
        cover = Cover(material, round(thickness / 1000, 6))
        return replace(self, cover=cover, covered_faces=np.flatnonzero(where(corners)))

    def sleeved(self, material: Material, thickness: float, low: float, high: float) -> "Piece":
        """The piece with a cover on the rings of faces that reach between two heights."""
        return self.covered(
            material, thickness, lambda at: (at[..., 2].max(axis=1) > low) & (at[..., 2].min(axis=1) < high)
        )


def solid(name: str, material: Material, rings: np.ndarray) -> Piece:
    """A solid inside rings that start and end in a point."""
    return Piece(name, material, loft(rings))


def wall(name: str, material: Material, shape: Shape, thickness: float, outside: Shape | None = None) -> Piece:
    """A hollow piece, `thickness` deep under `shape`. `outside` adds a heavy base or a stem, if thick."""
    thickness = round(thickness, 2)
    outer, inner = (outside or shape).rings(), shape.rings(thickness)[::-1]
    skin = loft(outer)
    if shape.profile[0][0] > 0:
        surface = loft(np.concatenate([inner, outer]))
    elif shape.profile[-1][0] > 0:
        surface = loft(np.concatenate([outer, inner]))
    else:
        # Turning the faces over, not the rings, cuts both sides' cells alike, so they cannot cross if warped.
        lining = loft(inner[::-1])
        surface = joined([skin, Mesh(lining.vertices, lining.faces[:, ::-1])])
    piece = Piece(name, material, surface, len(skin.faces))
    if thickness >= _THINNEST_SOLID_WALL:
        return piece
    return replace(piece, middle=loft(shape.rings(thickness / 2)), wall_thickness=thickness)


def vessel(material: Material, shape: Shape, thickness: float, outside: Shape | None = None) -> Piece:
    """A wall that holds contents. It is sealed if its profile ends on the axis."""
    rings = shape.rings(thickness)
    x, y, heights = rings[..., 0], rings[..., 1], rings[:, 0, 2]
    radii = np.sqrt((x * np.roll(y, -1, axis=1) - y * np.roll(x, -1, axis=1)).sum(axis=1) / (2 * np.pi))
    # The room runs from the top of a domed floor to the underside of a sunken top.
    side = np.flatnonzero(np.diff(heights) > 1e-3) + 1
    side = np.concatenate([side[:1] - 1, side])
    between = (heights[side] > heights[0] + 1e-3) & (heights[side] < heights[-1] - 1e-3)
    levels = np.concatenate([heights[:1], heights[side][between], heights[-1:]])
    room = np.column_stack([np.interp(levels, heights[side], radii[side]).clip(min=1), levels])
    return replace(wall("body", material, shape, thickness, outside), room=room, seals=shape.profile[-1][0] == 0)


def lid(material: Material, mouth: Shape, thickness: float, skirt: float, rise: float = 0.0) -> Piece:
    """A lid over the top `skirt` of a vessel, sunk in by half its thickness and standing `rise` above."""
    radius, height = np.add(mouth.profile[-1], thickness / 2)
    profile = [(radius, height - skirt), (radius, height)]
    if rise:
        profile += [(0.96 * radius, height + 0.85 * rise), (0.8 * radius, height + rise)]
    section = mouth.section if mouth.round_below is None else oval()
    shape = Shape([*profile, (0, height + rise)], section)
    return replace(wall("lid", material, shape, thickness), seals=True)


def radius_at(shape: Shape, heights: float | np.ndarray) -> np.ndarray:
    """The radius of an open vessel's side at these heights."""
    profile = np.asarray(shape.profile)
    side = profile[np.flatnonzero(profile[:, 1] == profile[:, 1].min())[-1] :]
    return np.asarray(np.interp(heights, side[:, 1], side[:, 0]))


def attachment(name: str, material: Material, body: Shape, thickness: float, path: Points, half_sizes: Points) -> Piece:
    """A handle or spout along a path of x and z. Whatever would enter the round `body` ends in its wall."""

    def stop_in_wall(vertices: np.ndarray) -> np.ndarray:
        x, y, z = vertices.T
        middle = np.sqrt((radius_at(body, z) - thickness / 2) ** 2 - np.minimum(y**2, 100))
        return np.column_stack([np.sign(x) * np.maximum(np.abs(x), middle), y, z])

    return solid(name, material, capped(tube(path, half_sizes, oval(1, 2.5, 10)))).warped(stop_in_wall)


def handle(
    material: Material,
    body: Shape,
    thickness: float,
    span: tuple[float, float],
    reach: float,
    droop: float,
    half_sizes: tuple[float, float],
) -> Piece:
    """A loop on the +x side between the heights of `span`. `droop` turns a D (0) into an ear (1)."""
    low, high = span
    turn = np.linspace(0, np.pi, 15)
    out = np.sin(turn) ** 0.8
    heights = low + (high - low) * ((1 - np.cos(turn)) / 2 + 0.22 * droop * out)
    roots = np.interp(turn, (0, np.pi), radius_at(body, np.array(span)))
    path = np.column_stack([roots + reach * out, heights])
    # Level ends that start just inside the wall meet it squarely.
    path[[0, -1], 1] = path[[1, -2], 1]
    path[[0, -1], 0] = [radius_at(body, z + half_sizes[0] * np.array([-1, 1])).min() for z in path[[0, -1], 1]]
    path[[0, -1], 0] -= thickness / 2 + 2
    return attachment("handle", material, body, thickness, path, [half_sizes])


def _metres(millimetres: np.ndarray) -> np.ndarray:
    # Whole micrometres hide the last bits of sines and powers, which differ between machines.
    return np.rint(millimetres * 1000) / 1e6 + 0.0


def assemble(name: str, category: str, pieces: list[Piece]) -> ObjectModel:
    """The object that these pieces make, centred on the z axis and standing on z = 0."""
    whole = joined([piece.surface for piece in pieces])
    centre, _ = enclosing_circle(whole.vertices[:, :2])
    origin = np.array([*centre, whole.vertices[:, 2].min()])

    parts, covers, face_covers, cavity = [], [], [], None
    for piece in pieces:
        vertices, faces = piece.middle or piece.surface
        thickness = piece.wall_thickness and round(piece.wall_thickness / 1000, 6)
        parts.append(Part(piece.name, _metres(vertices - origin), faces.astype(np.int32), piece.material, thickness))
        face_covers.append(np.full(len(piece.surface.faces), -1, np.int32))
        if piece.cover:
            face_covers[-1][piece.covered_faces] = len(covers)
            covers.append(piece.cover)
        if piece.room is not None:
            radii, heights = _metres(piece.room - (0, origin[2])).T.copy()
            x, y = _metres(-origin[:2]).tolist()
            cavity = Cavity(heights, radii, (x, y))

    face_parts = np.repeat(np.arange(len(pieces), dtype=np.int32), [len(labels) for labels in face_covers])
    surface = Surface(
        _metres(whole.vertices - origin),
        whole.faces.astype(np.int32),
        face_parts,
        np.concatenate(face_covers),
    )
    sealed = any(piece.seals for piece in pieces)
    return ObjectModel(name, category, tuple(parts), surface, tuple(covers), cavity, sealed)
