"""One middle sheet from a solid that has both sides of a wall, such as a scanned mug.

The outer side is kept, because a scanner sees it best and because handles, stems and feet grow from it. It is
cut from the inner side at the rim, and moved in by half the wall.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from .graphs import components, diameter, graph, hull
from .triangles import Mesh

_FACING = 0.7  # cosine, between the two sides of a wall
_WALL_WIDTH = 4  # in thicknesses: anything narrower is a rod or a lump
_LEAST_INNER_SHARE = 0.1


def middle_sheet(solid: Mesh) -> Mesh | None:
    """The middle of the solid's wall, or None if the solid is not mostly wall."""
    size = diameter(solid.vertices)
    body = solid.to_manifold()
    if body.is_empty():
        return None
    # Refined, so that no face is part wall and part something else. A dense mesh has its edges there already.
    mesh = Mesh.from_manifold(body.refine_to_length(size / (30 if len(solid.faces) < 8000 else 12)))
    partners, depths = _look_through(mesh, size)
    paired = np.einsum("ij,ij->i", mesh.normals, mesh.normals[partners]) < -_FACING
    paired &= depths < size / _WALL_WIDTH
    if not paired.any():
        return None
    thickness = _median(depths[paired], mesh.areas[paired])
    # Looking down from a rim, the far side is the foot.
    paired &= depths < np.maximum(4 * thickness, 2 * depths[partners]).clip(max=12 * thickness)
    outer, inner = _sides(mesh, partners, depths, paired)
    if mesh.areas[inner].sum() < _LEAST_INNER_SHARE * mesh.area:
        return None
    kept = _without_rim(mesh, _outer_region(mesh, outer, inner, thickness), paired, thickness)
    # Both sides of a handle or a rib are kept, and must not meet.
    reach = np.minimum(depths / np.where(kept[partners], 4, 2), 0.75 * thickness)
    return _move_inwards(mesh.select(kept), np.where(paired, reach, 0.0)[kept], thickness)


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _look_through(mesh: Mesh, size: float) -> tuple[np.ndarray, np.ndarray]:
    """For each face, the face that lies behind it and how far; itself and infinity if none is near."""
    partners, depths = np.arange(len(mesh.faces)), np.full(len(mesh.faces), np.inf)
    length = size / _WALL_WIDTH
    starts = mesh.centres - 1e-6 * size * mesh.normals
    body = mesh.to_manifold(numbered=True)
    rays = zip(starts.tolist(), (starts - length * mesh.normals).tolist(), strict=True)
    for face, (start, end) in enumerate(rays):
        if hits := body.ray_cast(start, end):
            partners[face], depths[face] = hits[0].face_id, hits[0].distance * length
    return partners, depths


def _face_graph(mesh: Mesh, turning_cost: float = 0.0) -> csr_array:
    """Neighbouring faces, at the distance between their centres plus a cost for each radian of turn."""
    pairs = mesh.twins // 3
    turns = np.arccos(np.einsum("ij,ij->i", *mesh.normals[pairs.T]).clip(-1, 1))
    steps = np.linalg.norm(np.subtract(*mesh.centres[pairs.T]), axis=1)
    return graph(pairs, len(mesh.faces), steps + turning_cost * turns + 1e-12)


def _regions(mesh: Mesh, chosen: np.ndarray) -> np.ndarray:
    pairs = mesh.twins // 3
    return components(pairs[chosen[pairs].all(axis=1)], len(mesh.faces))


def _heaviest_region(mesh: Mesh, chosen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    labels = _regions(mesh, chosen)
    return labels == np.bincount(labels, weights * chosen).argmax()


def _sides(mesh: Mesh, partners: np.ndarray, depths: np.ndarray, paired: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the faces that are surely on the outer and on the inner side of a wall."""
    corners = mesh.vertices[hull(mesh.vertices).vertices]
    corners = corners[:: len(corners) // 400 + 1]
    overhang = (mesh.normals @ corners.T).max(axis=1) - np.einsum("ij,ij->i", mesh.normals, mesh.centres)
    lead = overhang[partners] - overhang
    seeds = paired & (lead > _WALL_WIDTH * depths)
    if mesh.areas[seeds].sum() < 0.05 * mesh.area:  # no vessel, but perhaps a plate: either side will do
        shares, axes = np.linalg.eigh((mesh.normals.T * mesh.areas * paired) @ mesh.normals)
        if shares[-1] < 0.8 * shares.sum():  # a rod
            return np.zeros_like(paired), np.zeros_like(paired)
        axis = axes[:, -1]
        sides = [paired & (sign * mesh.normals @ axis > _FACING) for sign in (1, -1)]
        seeds, lead = max(sides, key=lambda side: mesh.areas[side].sum()), np.ones(len(lead))
    seeds &= _heaviest_region(mesh, seeds, mesh.areas * lead)
    # Elsewhere the outer side is the one that is sooner reached from there, which keeps it in one piece.
    walk = dijkstra(_face_graph(mesh), directed=False, indices=np.flatnonzero(seeds), min_only=True)
    walk = np.minimum(walk, 1e6)
    detour = walk[partners] - walk
    outer = seeds | (paired & (detour > _WALL_WIDTH * depths))
    inner = paired & (seeds[partners] | (-detour > _WALL_WIDTH * depths))
    return outer, inner & ~outer


def _outer_region(mesh: Mesh, outer: np.ndarray, inner: np.ndarray, thickness: float) -> np.ndarray:
    """Give every other face to the side that reaches it with less turning, so that they meet on the rim."""
    sure = np.flatnonzero(outer | inner)
    links = _face_graph(mesh, turning_cost=10 * thickness)
    *_, nearest = dijkstra(links, directed=False, indices=sure, min_only=True, return_predecessors=True)
    beyond = (nearest < 0) | inner[nearest.clip(0)]
    dropped = _heaviest_region(mesh, beyond, mesh.areas) | (nearest < 0)
    # The underside of a foot goes too. But a stray patch would leave a hole, and a band round a handle or
    # inside a foot ring would cut the sheet apart.
    labels = _regions(mesh, beyond & ~dropped)
    for label in np.flatnonzero(np.bincount(labels, mesh.areas) > 0.04 * mesh.area):
        patch = mesh.select(labels == label)
        is_disc = len(patch.vertices) - len(patch.twins) - len(patch.border) + len(patch.faces) == 1
        dropped |= is_disc & (labels == label) & beyond
    return _heaviest_region(mesh, ~dropped, mesh.areas)


def _without_rim(mesh: Mesh, kept: np.ndarray, paired: np.ndarray, thickness: float) -> np.ndarray:
    """Drop the faces on top of the rim, which cross the wall instead of running along it."""
    cut = mesh.half_edges[mesh.twins[np.not_equal(*kept[mesh.twins.T // 3]), 0]]
    if not len(cut):
        return kept
    starts, ends = mesh.vertices[cut.T]
    along_cut = np.vstack([starts + share * (ends - starts) for share in np.linspace(0, 1, 9)])
    distances, _ = KDTree(along_cut).query(mesh.centres, distance_upper_bound=2 * thickness)
    doubtful, wall = np.flatnonzero(kept & ~paired & np.isfinite(distances)), np.flatnonzero(kept & paired)
    beside = wall[KDTree(mesh.centres[wall]).query(mesh.centres[doubtful])[1]]
    dropped = ~kept
    dropped[doubtful] = np.einsum("ij,ij->i", mesh.normals[doubtful], mesh.normals[beside]) < _FACING
    labels = _regions(mesh, dropped)
    kept = _heaviest_region(mesh, ~np.isin(labels, labels[~kept]), mesh.areas)
    # A face held by one edge is a tooth, which would flap.
    pairs = mesh.twins // 3
    for _ in range(2):
        neighbours = np.bincount(pairs.ravel(), kept[pairs[:, ::-1]].ravel(), len(kept))
        kept = kept & ((neighbours > 1) | paired)
    return _heaviest_region(mesh, kept, mesh.areas)


def _move_inwards(sheet: Mesh, reach: np.ndarray, thickness: float) -> Mesh:
    """Move each face in by `reach`, smoothed over the wall's thickness so that no fillet folds over."""
    count, corners = len(sheet.vertices), sheet.faces.ravel()
    trust = sheet.areas * np.where(reach > 0, 1.0, 0.01)
    weights = np.bincount(corners, np.repeat(trust, 3) / 3, count) + 1e-12 * thickness**2
    edges = np.diff(sheet.vertices[sheet.faces[:, [0, 1, 2, 0]]], axis=1)
    facing_corner = -np.einsum("fkj,fkj->fk", np.roll(edges, 1, axis=1), np.roll(edges, -1, axis=1))
    cotangents = facing_corner / np.maximum(2 * sheet.areas, 1e-3 * facing_corner.sum(axis=1) + 1e-300)[:, None]
    links = graph(sheet.half_edges, count, cotangents.ravel() / 2)
    links = thickness**2 * (links + links.T)
    smoothing = diags_array(weights + links.sum(axis=1)) - links
    solve = splu(smoothing.tocsc(), permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True}).solve
    moves = np.zeros((count, 3))
    # A wall asks only for its own move along its normal, so that a corner follows both its walls.
    for _ in range(4):
        wanted = moves[sheet.faces].mean(axis=1) * (reach > 0)[:, None]
        wanted -= sheet.normals * (reach + np.einsum("ij,ij->i", wanted, sheet.normals))[:, None]
        pulls = np.repeat(wanted * trust[:, None], 3, axis=0) / 3
        moves = solve(np.column_stack([np.bincount(corners, pull, count) for pull in pulls.T]))
    return Mesh(sheet.vertices + moves, sheet.faces)
