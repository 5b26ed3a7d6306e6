"""A triangle mesh and its measures."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import manifold3d
import numpy as np


@dataclass(frozen=True, eq=False)
class Mesh:
    """Vertices (n, 3) float64 and faces (m, 3) of indices into them."""

    vertices: np.ndarray
    faces: np.ndarray

    @cached_property
    def area_vectors(self) -> np.ndarray:
        """(m, 3): each face's normal times its area."""
        first, second, third = (self.vertices[corner] for corner in self.faces.T)
        return np.cross(second - first, third - first) / 2

    @cached_property
    def areas(self) -> np.ndarray:
        return np.linalg.norm(self.area_vectors, axis=1)

    @cached_property
    def normals(self) -> np.ndarray:
        return self.area_vectors / np.maximum(self.areas, 1e-300)[:, None]

    @cached_property
    def centres(self) -> np.ndarray:
        return sum((self.vertices[corner] for corner in self.faces.T), np.zeros(3)) / 3

    @property
    def area(self) -> float:
        return float(self.areas.sum())

    @property
    def centroid(self) -> np.ndarray:
        """(3,): the centre of the surface's area."""
        return self.areas @ self.centres / self.area

    @cached_property
    def volume(self) -> float:
        """Enclosed by a closed mesh; negative if it is wound inwards."""
        return float(np.vdot(self.centres - self.vertices[0], self.area_vectors)) / 3

    @cached_property
    def half_edges(self) -> np.ndarray:
        """(3 m, 2): row 3 f + k runs from corner k of face f to the next corner."""
        return self.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)

    @cached_property
    def _edge_groups(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        start, end = self.half_edges.T.astype(np.int64)
        keys = np.minimum(start, end) * len(self.vertices) + np.maximum(start, end)
        order = np.argsort(keys)
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        return order, firsts, np.diff(firsts, append=len(keys))

    @cached_property
    def twins(self) -> np.ndarray:
        """(k, 2): the two half-edges of each edge that joins exactly two faces."""
        order, firsts, counts = self._edge_groups
        return np.column_stack([order[firsts[counts == 2] + step] for step in (0, 1)])

    @cached_property
    def border(self) -> np.ndarray:
        """(k, 2): the half-edges that belong to one face alone."""
        order, firsts, counts = self._edge_groups
        return self.half_edges[order[firsts[counts == 1]]]

    def select(self, chosen: np.ndarray | slice) -> "Mesh":
        """The chosen faces, without the vertices that they do not use."""
        faces = self.faces[chosen]
        if faces.size < len(self.vertices) // 8:
            used, renumbered = np.unique(faces, return_inverse=True)
            return Mesh(self.vertices[used], renumbered.reshape(-1, 3))
        used = np.zeros(len(self.vertices), bool)
        used[faces] = True
        return Mesh(self.vertices[used], (np.cumsum(used) - 1)[faces])

    def flipped(self) -> "Mesh":
        return Mesh(self.vertices, self.faces[:, ::-1])

    def to_manifold(self, *, numbered: bool = False) -> manifold3d.Manifold:
        """Empty unless the mesh is closed. If `numbered`, a ray's hit gives the index of its face."""
        arrays = np.array(self.vertices, np.float64, order="C"), np.array(self.faces, np.uint64, order="C")
        numbers = np.arange(len(self.faces), dtype=np.uint64) if numbered else None
        return manifold3d.Manifold(manifold3d.Mesh64(*arrays, face_id=numbers))

    @staticmethod
    def from_manifold(solid: manifold3d.Manifold) -> "Mesh":
        mesh = solid.to_mesh64()
        return Mesh(np.array(mesh.vert_properties[:, :3]), np.array(mesh.tri_verts, np.int64))


def join(meshes: Iterable[Mesh]) -> Mesh:
    """One mesh with the faces of all, in order."""
    meshes = list(meshes)
    offsets = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    faces = [mesh.faces + offset for mesh, offset in zip(meshes, offsets, strict=False)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(faces))
