"""The pieces of a clean mesh, each wound outwards, and the solids that they bound once holes are capped."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import manifold3d
import numpy as np

from ...errors import InputError
from .graphs import components, connected_pieces, split
from .obj import triangulate
from .triangles import Mesh, join

MOST_PIECES = 1000

# As shares of the area: a smaller patch is a scanner's speck, and a smaller hole is its blind spot.
_SPECK = 2e-5
_PINHOLE = 2e-3
_MOST_CAPPED = 0.3


@dataclass(frozen=True, eq=False)
class Piece:
    """A connected surface. `surface` has its pinholes filled; `opening` is the area of its other holes."""

    surface: Mesh
    opening: float
    _capped_patches: list[Mesh]

    @cached_property
    def solid(self) -> Mesh | None:
        """What the piece encloses when every hole is capped, if anything."""
        patches = [patch for patch in self._capped_patches if patch.volume > 1e-6 * patch.area**1.5]
        if len(patches) == 1 and 2 * len(patches[0].twins) == len(patches[0].half_edges):
            return patches[0]
        return _from_solid(_union([patch.to_manifold() for patch in patches]))

    @property
    def is_sheet(self) -> bool:
        """Whether it is too open to be the outside of a body."""
        return self.opening > _MOST_CAPPED * self.surface.area or self.solid is None


def find_pieces(mesh: Mesh) -> list[Piece]:
    """The pieces of a clean mesh, largest first."""
    speck = _SPECK * mesh.area
    meshes = connected_pieces(mesh, speck)
    if len(meshes) > MOST_PIECES:
        raise InputError(f"it is in {len(meshes):,} pieces, over the limit of {MOST_PIECES:,}; merge its vertices")
    pieces = (_piece(piece, speck) for piece in meshes)
    return [piece for piece in pieces if piece is not None]


def fuse(solids: list[Mesh]) -> Mesh:
    """The union of solids, largest first. One that mostly fills another, wholly inside it, is its hollow."""
    if len(solids) == 1:
        return solids[0]
    bodies: list[manifold3d.Manifold] = []
    for solid in map(Mesh.to_manifold, sorted(solids, key=lambda solid: -solid.volume)):
        for index, body in enumerate(bodies):
            volume = solid.volume()
            if 0.05 * body.volume() < volume < 0.9999 * body.volume() and (solid - body).volume() < 1e-6 * volume:
                bodies[index] = body - solid
                break
        else:
            bodies.append(solid)
    return _from_solid(_union(bodies)) or join(solids)


def _union(solids: list[manifold3d.Manifold]) -> manifold3d.Manifold:
    whole = [solid for solid in solids if not solid.is_empty()]
    return manifold3d.Manifold.batch_boolean(whole, manifold3d.OpType.Add)


def _from_solid(solid: manifold3d.Manifold) -> Mesh | None:
    """Without the slivers of air or matter that are left where two solids all but coincide."""
    if solid.is_empty():
        return None
    shells = connected_pieces(Mesh.from_manifold(solid))
    return join(shell for shell in shells if abs(shell.volume) >= 1e-5 * abs(shells[0].volume))


def _piece(mesh: Mesh, speck: float) -> Piece | None:
    """A patch is what is joined by edges of exactly two faces: it can be wound one way, and capped."""
    mesh, labels = _wind(mesh)
    free = {tuple(point) for point in mesh.vertices[np.unique(mesh.border)].tolist()}
    surfaces, capped, opening = [], [], 0.0
    for patch in split(mesh, labels, max(speck, 10 * _SPECK * mesh.area)):
        pinholes, others = [], []
        for loop in _loops(patch):
            cap = _cap(patch, loop)
            # A loop where this patch meets others is a junction, not a hole.
            free_share = np.mean([tuple(point) in free for point in patch.vertices[loop].tolist()])
            is_pinhole = cap.area < _PINHOLE * patch.area and free_share > 0.5
            (pinholes if is_pinhole else others).append((loop, cap))
            opening += 0.0 if is_pinhole else free_share * cap.area
        surface, closed = _with_caps(patch, pinholes), _with_caps(patch, pinholes + others)
        surfaces.append(surface if closed.volume >= 0 else surface.flipped())
        capped.append(closed if closed.volume >= 0 else closed.flipped())
    return Piece(_rejoin(surfaces), float(opening), capped) if surfaces else None


def _rejoin(patches: list[Mesh]) -> Mesh:
    if len(patches) == 1:
        return patches[0]
    mesh = join(patches)
    vertices, targets = np.unique(mesh.vertices, axis=0, return_inverse=True)
    return Mesh(vertices, targets.reshape(-1)[mesh.faces])


def _wind(mesh: Mesh) -> tuple[Mesh, np.ndarray]:
    """Turn faces to agree with their neighbours, and label each with its patch."""
    count = len(mesh.faces)
    first, second = mesh.twins.T
    clash = mesh.half_edges[first, 0] == mesh.half_edges[second, 0]
    # Node f is face f as it stands, and node f + count is the same face turned over.
    agreeing = np.column_stack([first // 3, second // 3 + count * clash])
    as_is, turned = components(np.vstack([agreeing, (agreeing + count) % (2 * count)]), 2 * count).reshape(2, -1)
    faces = np.where((turned < as_is)[:, None], mesh.faces[:, ::-1], mesh.faces)
    return Mesh(mesh.vertices, faces), np.minimum(as_is, turned)


def _loops(patch: Mesh) -> Iterator[list[int]]:
    """The vertices round each hole, in the order that winds its cap like the patch."""
    unmatched = np.ones(len(patch.half_edges), bool)
    unmatched[patch.twins] = False
    edges = Counter(map(tuple, patch.half_edges[unmatched].tolist()))
    onward = defaultdict(list)
    for (start, end), count in edges.items():
        onward[end] += [start] * (count - edges[end, start])
    for origin in list(onward):
        path, places = [origin], {origin: 0}
        while onward[path[-1]]:
            vertex = onward[path[-1]].pop()
            if vertex in places:
                yield path[places[vertex] :]
                while path[-1] != vertex:
                    del places[path.pop()]
            else:
                places[vertex] = len(path)
                path.append(vertex)


def _cap(patch: Mesh, loop: list[int]) -> Mesh:
    """Faces over the loop's vertices and, last, their centre."""
    ring, steps = patch.vertices[loop], np.arange(len(loop))
    lengths = np.linalg.norm(np.roll(ring, -1, axis=0) - ring, axis=1)
    vertices = np.vstack([ring, np.average(ring, axis=0, weights=lengths + np.roll(lengths, 1))])
    fan = Mesh(vertices, np.column_stack([steps, np.roll(steps, -1), np.full(len(loop), len(loop))]))
    spanned = fan.area_vectors.sum(axis=0)
    if (fan.area_vectors @ spanned >= 0).all() or np.linalg.norm(spanned) < 0.2 * fan.area:
        return fan
    return Mesh(vertices, triangulate(ring, steps[None]))


def _with_caps(patch: Mesh, caps: list[tuple[list[int], Mesh]]) -> Mesh:
    if not caps:
        return patch
    vertices = np.vstack([patch.vertices, *(cap.vertices[-1] for _, cap in caps)])
    faces = [np.array([*loop, hub])[cap.faces] for hub, (loop, cap) in enumerate(caps, len(patch.vertices))]
    return Mesh(vertices, np.vstack([patch.faces, *faces])).select(slice(None))
