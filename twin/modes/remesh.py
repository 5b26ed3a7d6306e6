"""Even triangles for any middle surface: the dual of a Voronoi diagram that keeps to its edges and creases."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...kernels import kernel
from .graphs import components, graph
from .sampling import jitter, least_of_each, normals_and_areas

_FINE = 0.45  # longest edge of the mesh that carries the diagram, in element sizes
_CREASE_ANGLES = np.radians([1.1, 3.1, 8.1, 20.1, 40.1])
_MOST_CREASES = 1.6  # their total length, as a share of that of lines one element apart
_RELAXATIONS = 4
_MOST_BENDING = 0.06  # mean squared turn of the normal within one node's patch, before it is divided


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray  # (n, 3) m
    faces: np.ndarray  # (m, 3)
    parts: np.ndarray  # (m,) index of each face's part

    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Each edge's ends (e, 2), and for each face the edges (m, 3) from corner k to corner k + 1."""
        following = self.faces[:, [1, 2, 0]]
        keys = np.minimum(self.faces, following) * len(self.vertices) + np.maximum(self.faces, following)
        unique, sides = np.unique(keys.ravel(), return_inverse=True)
        return np.column_stack(np.divmod(unique, len(self.vertices))), sides.reshape(-1, 3)

    def shaken(self, distance: float) -> "Mesh":
        """Moved just enough that no two lengths are equal."""
        return Mesh(self.vertices + distance * jitter(self.vertices.shape), self.faces, self.parts)

    def folds(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each edge's ends (e, 2), the angle (e,) between its faces, and whether (e,) it is a border."""
        edges, sides = self.edges()
        normals = normals_and_areas(self.vertices[self.faces])[0]
        face_of = np.repeat(np.arange(len(sides)), 3)
        one, other = np.empty((2, len(edges)), int)
        one[sides.ravel()] = face_of
        other[sides.ravel()[::-1]] = face_of[::-1]
        forward = np.bincount(sides.ravel(), (self.faces < self.faces[:, [1, 2, 0]]).ravel())
        cosines = np.einsum("ij,ij->i", normals[one], normals[other]) * np.where(forward == 1, 1, -1)
        border = (np.bincount(sides.ravel()) != 2) | (self.parts[one] != self.parts[other])
        return edges, np.arccos(np.where(border, 1, cosines.clip(-1, 1))), border

    def lengths(self, edges: np.ndarray) -> np.ndarray:
        spans = self.vertices[edges[:, 0]] - self.vertices[edges[:, 1]]
        return np.sqrt(np.einsum("ij,ij->i", spans, spans))


def remesh(mesh: Mesh, size: float) -> Mesh:
    """Triangles with sides of about `size`, smaller where the surface turns sharply."""
    fine = _subdivide(mesh.shaken(1e-6 * size), _FINE * size).shaken(1e-6 * size)
    points = fine.vertices
    edges, angles, border = fine.folds()
    normals, areas = normals_and_areas(points[fine.faces])
    weights = np.bincount(fine.faces.ravel(), np.repeat(areas, 3), len(points)) + 1e-12 * size**2
    creases = _creases(fine, edges, angles, border, areas.sum(), size)
    # Corners claim their nodes first, creases next and the open surface last.
    ranks = np.full(len(points), 2)
    ranks[creases] = 1
    ranks[_corners(fine, creases)] = 0
    graphs = [graph(len(points), links) for links in (creases, creases, edges)]
    few_corners = np.count_nonzero(ranks == 0) < areas.sum() / size**2
    radii = size * np.array([0.08 if few_corners else 0.25, 0.75, 0.75])[ranks]
    seeds, owners = _voronoi(points, weights, ranks, radii, graphs)
    smooth = np.all(ranks[fine.faces] == 2, axis=1)
    sharp = _bending(owners[fine.faces[smooth, 0]], normals[smooth], areas[smooth], len(seeds)) > _MOST_BENDING
    if sharp.any():
        seeds, owners = _voronoi(points, weights, ranks, radii * np.where(sharp[owners], 0.55, 1), graphs)
    faces = owners[fine.faces]
    distinct = np.flatnonzero(np.all(faces != faces[:, [1, 2, 0]], axis=1))
    kept = distinct[np.unique(np.sort(faces[distinct]) @ (1 << 40, 1 << 20, 1), return_index=True)[1]]
    corners = points[seeds[faces[kept]]]
    longest = ((corners - corners[:, [1, 2, 0]]) ** 2).sum(axis=2).max(axis=1)
    kept = kept[normals_and_areas(corners)[1] > 1e-3 * longest]
    used, new_faces = np.unique(faces[kept].ravel(), return_inverse=True)
    return Mesh(points[seeds[used]], new_faces.reshape(-1, 3), fine.parts[kept])


def _subdivide(mesh: Mesh, longest: float) -> Mesh:
    """Halve every edge that is longer than `longest`, until there is none."""
    finished = []
    while True:
        edges, sides = mesh.edges()
        lengths = mesh.lengths(edges)
        # The longest go first, which turns slivers into even triangles and not into more slivers.
        long = lengths > max(longest, 0.6 * lengths.max())
        if not long.any():
            break
        vertices = np.concatenate([mesh.vertices, mesh.vertices[edges[long]].mean(axis=1)])
        middles = np.where(long, len(mesh.vertices) + np.cumsum(long) - 1, -1)[sides]
        spans = lengths[sides]
        done = spans.max(axis=1) <= longest
        finished.append((mesh.faces[done], mesh.parts[done]))
        faces, parts, middles, spans = mesh.faces[~done], mesh.parts[~done], middles[~done], spans[~done]
        pieces = []
        while len(faces):
            whole = middles.max(axis=1) < 0
            pieces.append((faces[whole], parts[whole]))
            rows = np.flatnonzero(~whole)[:, None]
            turn = rows, (spans[~whole].argmax(axis=1)[:, None] + np.arange(3)) % 3
            (a, b, c), (ab, bc, ca), (_, bc_span, ca_span) = faces[turn].T, middles[turn].T, spans[turn].T
            none = np.full(len(a), -1)
            faces = np.hstack([[a, ab, c], [ab, b, c]]).T
            middles = np.hstack([[none, none, ca], [none, bc, none]]).T
            spans = np.hstack([[none, none, ca_span], [none, bc_span, none]]).T
            parts = np.tile(parts[~whole], 2)
        mesh = Mesh(vertices, *(np.concatenate(column) for column in zip(*pieces, strict=True)))
    finished.append((mesh.faces, mesh.parts))
    return Mesh(mesh.vertices, *(np.concatenate(column) for column in zip(*finished, strict=True)))


def _creases(
    mesh: Mesh, edges: np.ndarray, angles: np.ndarray, border: np.ndarray, area: float, size: float
) -> np.ndarray:
    """Edges (e, 2) that the new mesh should follow: borders, and the gentlest folds that it has room for."""
    lengths = mesh.lengths(edges)
    folded = border
    for angle in _CREASE_ANGLES[::-1]:
        candidates = border | (angles > angle)
        if lengths[candidates].sum() > _MOST_CREASES * area / size:
            break
        folded = candidates
    chains = components(len(mesh.vertices), edges[folded])[edges[folded, 0]]
    return edges[folded][np.bincount(chains, lengths[folded])[chains] > 2 * size]


def _corners(mesh: Mesh, creases: np.ndarray) -> np.ndarray:
    """Vertices at which creases end, branch or turn."""
    directions = (mesh.vertices[creases[:, 1]] - mesh.vertices[creases[:, 0]]) / mesh.lengths(creases)[:, None]
    pull = np.zeros_like(mesh.vertices)
    np.add.at(pull, creases[:, 0], directions)
    np.add.at(pull, creases[:, 1], -directions)
    degrees = np.bincount(creases.ravel(), minlength=len(pull))
    return np.flatnonzero((degrees > 2) | (np.linalg.norm(pull, axis=1) > 0.5))


def _bending(patches: np.ndarray, normals: np.ndarray, areas: np.ndarray, count: int) -> np.ndarray:
    total = np.bincount(patches, areas, count) + 1e-300
    spread = np.array([np.bincount(patches, areas * a * b, count) / total for a in normals.T for b in normals.T])
    return (spread[::4].sum(axis=0) - (spread**2).sum(axis=0)) / 2


def _voronoi(
    points: np.ndarray, weights: np.ndarray, ranks: np.ndarray, radii: np.ndarray, graphs: list[sparse.csr_array]
) -> tuple[np.ndarray, np.ndarray]:
    """Seeds at least `radii` apart, moved towards the centres of their patches, and each vertex's patch."""
    sweep = np.argsort(points @ (0.02, 0.15, 1.0), kind="stable")
    groups = [sweep[ranks[sweep] == rank] for rank in range(3)]
    seeds, reach = np.zeros(0, int), (2 * radii.max()) ** 2
    for relaxation in range(_RELAXATIONS + 1):
        squared, owners = np.full(len(points), np.inf), np.full(len(points), -1)
        for rank, links in enumerate(graphs):
            # Vertices on a crease stay with a seed on that crease, or the crease would be notched.
            open_to_claim = ranks >= rank
            order = np.concatenate([seeds[ranks[seeds] == rank], groups[rank]])
            spacing = radii * 1.6 if relaxation and rank else radii
            limits = np.concatenate([np.zeros(len(order) - len(groups[rank])), spacing[groups[rank]] ** 2])
            arguments = points, links.indptr, links.indices, open_to_claim, reach, squared, owners
            if rank == 2:
                claimed = np.flatnonzero(owners >= 0)
                _spread(claimed, owners[claimed], np.full(len(claimed), -1.0), *arguments)
            _spread(order, order, limits, *arguments)
        seeds, owners = np.unique(owners, return_inverse=True)
        if relaxation < _RELAXATIONS:
            peers = np.flatnonzero(ranks == ranks[seeds[owners]])
            patches, mass = owners[peers], np.where(ranks[peers] == 2, weights[peers], 1)
            centres = np.column_stack([np.bincount(patches, mass * axis) for axis in points[peers].T])
            away = points[peers] - (centres / np.bincount(patches, mass)[:, None])[patches]
            seeds = peers[least_of_each(patches, np.einsum("ij,ij->i", away, away))]
    return seeds, owners


@kernel
def _spread(
    sources: np.ndarray,
    seeds: np.ndarray,
    limits: np.ndarray,
    points: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    open_to_claim: np.ndarray,
    reach: float,
    squared: np.ndarray,
    owners: np.ndarray,
) -> None:
    """From each source that is farther than its limit from any seed, claim what lies nearest its own seed.

    Distances are squared and straight, but a claim travels along edges, so it never jumps a gap.
    """
    stack = np.empty(len(points) + 1, np.int64)
    for k in range(len(sources)):
        seed = seeds[k]
        if squared[sources[k]] <= limits[k]:
            continue
        squared[seed], owners[seed] = 0.0, seed
        stack[0], height = sources[k], 1
        while height:
            height -= 1
            vertex = stack[height]
            for entry in range(starts[vertex], starts[vertex + 1]):
                other = neighbours[entry]
                distance = 0.0
                for axis in range(3):
                    distance += (points[other, axis] - points[seed, axis]) ** 2
                if open_to_claim[other] and distance < min(squared[other], reach):
                    squared[other], owners[other] = distance, seed
                    stack[height] = other
                    height += 1
