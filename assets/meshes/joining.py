"""Make an object's parts touch. Modellers leave gaps that no one sees, and scanners leave floating specks."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ...errors import InputError
from ..objects import Part
from .graphs import connected_pieces, diameter
from .triangles import Mesh, join

_TOUCHING, _WIDEST_GAP = 1e-3, 0.03  # shares of the object's size
_LARGEST_SPECK = 0.02  # share of its area
_SAMPLES = 30_000


@dataclass(frozen=True, eq=False)
class _Shell:
    """A connected piece of the part with this index. `wall` is 0 for a solid."""

    part: int
    mesh: Mesh
    wall: float


def connect(parts: list[Part]) -> tuple[list[Part | None], list[str]]:
    """The parts with small gaps closed and specks dropped (None if that was all of one), and notes."""
    shells = [
        _Shell(index, mesh, part.wall_thickness or 0.0)
        for index, part in enumerate(parts)
        for mesh in connected_pieces(Mesh(part.vertices, part.faces))
    ]
    if len(shells) == 1:
        return list(parts), []
    size, area = diameter(np.vstack([p.vertices for p in parts])), sum(s.mesh.area for s in shells)
    hollows = [shell for shell in shells if not shell.wall and shell.mesh.volume < 0]
    main, *loose = sorted((s for s in shells if s not in hollows), key=lambda shell: -shell.mesh.area)
    held, closed_gaps = [main, *hollows], []
    while loose:
        target = _Target(held)
        steps = {shell: target.shortest_step(shell, area) for shell in loose}
        gaps = {shell: float(np.linalg.norm(step)) for shell, step in steps.items()}
        reach = {shell: _TOUCHING * size + (shell.wall + main.wall) / 4 for shell in loose}
        if touching := [shell for shell in loose if gaps[shell] <= reach[shell]]:
            held += touching
        elif touching := [shell for shell in loose if gaps[shell] <= _WIDEST_GAP * size]:
            held += [_bridge(shell, steps[shell], target, size) for shell in touching]
            closed_gaps += [gaps[shell] for shell in touching]
        elif max(shell.mesh.area for shell in loose) > _LARGEST_SPECK * area:
            raise InputError(
                f"it holds separate objects, {min(gaps.values()) * 1e3:.3g} mm apart; "
                "save each in its own file, or move them until they touch"
            )
        else:
            break
        loose = [shell for shell in loose if shell not in touching]
    notes = [f"Joined pieces across gaps of up to {max(closed_gaps) * 1e3:.2g} mm."] if closed_gaps else []
    notes += [f"Left out {len(loose)} small piece(s) that touch nothing."] if loose else []
    return [_gather(part, [s.mesh for s in held if s.part == index]) for index, part in enumerate(parts)], notes


def _gather(part: Part, meshes: list[Mesh]) -> Part | None:
    if not meshes:
        return None
    mesh = join(meshes)
    return replace(part, vertices=mesh.vertices, faces=mesh.faces.astype(np.int32))


def _bridge(shell: _Shell, step: np.ndarray, target: "_Target", size: float) -> _Shell:
    """Draw an open edge, such as a lid's, onto its neighbour all round; else move the whole piece."""
    vertices, edge = shell.mesh.vertices.copy(), np.unique(shell.mesh.border)
    steps = target.steps(vertices[edge])
    near = np.linalg.norm(steps, axis=1) <= _WIDEST_GAP * size
    if near.sum() >= 3:
        vertices[edge[near]] += steps[near]
    else:
        vertices += step * (1 + _TOUCHING * size / np.linalg.norm(step))
    return replace(shell, mesh=Mesh(vertices, shell.mesh.faces))


def _scatter(mesh: Mesh, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Points (n, 3) spread over the mesh, at least one on each face, and the face of each."""
    faces = np.repeat(np.arange(len(mesh.faces)), 1 + (count * mesh.areas / mesh.area).astype(int))
    shares = np.random.default_rng(0).dirichlet(np.ones(3), len(faces))
    return np.einsum("nk,nkj->nj", shares, mesh.vertices[mesh.faces[faces]]), faces


class _Target:
    """The pieces that are already held together."""

    def __init__(self, shells: list[_Shell]) -> None:
        self._mesh = join(shell.mesh for shell in shells)
        points, self._faces = _scatter(self._mesh, _SAMPLES)
        self._tree = KDTree(points, balanced_tree=False, compact_nodes=False)
        solids = [shell.mesh for shell in shells if not shell.wall]
        self._solid = join(solids).to_manifold() if solids else None

    def shortest_step(self, shell: _Shell, total_area: float) -> np.ndarray:
        """(3,): the least move that brings the shell into touch."""
        scattered, _ = _scatter(shell.mesh, int(_SAMPLES * shell.mesh.area / total_area))
        points = np.vstack([shell.mesh.vertices, scattered])
        if self._solid and any(self._solid.winding_number(points[:: len(points) // 50 + 1].copy())):
            return np.zeros(3)
        steps = self.steps(points[np.argsort(self._tree.query(points, eps=0.5)[0])[:300]])
        return steps[np.linalg.norm(steps, axis=1).argmin()]

    def steps(self, points: np.ndarray) -> np.ndarray:
        """(n, 3): from each point to the nearest point of the surface."""
        faces = self._faces[self._tree.query(points, k=6)[1]]
        corners, normals = self._mesh.vertices[self._mesh.faces[faces]], self._mesh.normals[faces][:, :, None]
        offsets, edges = points[:, None, None] - corners, np.roll(corners, -1, axis=2) - corners
        along = (offsets * edges).sum(-1) / np.maximum((edges**2).sum(-1), 1e-300)
        over_face = ((np.cross(edges, offsets) * normals).sum(-1) > 0).all(-1)[..., None, None]
        to_plane = -normals * (offsets * normals).sum(-1, keepdims=True)
        steps = np.where(over_face, to_plane, along.clip(0, 1)[..., None] * edges - offsets)
        steps = steps.reshape(len(points), 18, 3)
        return steps[np.arange(len(points)), np.linalg.norm(steps, axis=2).argmin(axis=1)]
