"""Stiff springs that bond walls to solids and to each other, and loose pieces to their nearest neighbour."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .body import Anchors, Body, cross_matrices
from .graphs import components, graph
from .sampling import least_of_each, thin_out
from .shell import Shell
from .solid import Solid

_TIGHTNESS = 10  # a tie is this many times stiffer than the material around it
_LOOSE_REACH = 1e-3  # m: a loose piece is held wherever it is within this of its closest approach
_MOST_LOOSE_TIES = 16

Tie = tuple[Body, Anchors, Body, Anchors]


def tie_stiffness(bodies: Sequence[Body]) -> list[sparse.bsr_array]:
    """Stiffness, over the bodies' unknowns in order, that makes them one connected object."""
    ties = list(_contacts(bodies))
    matrices = [_stiffness(bodies, *tie) for tie in ties]
    return matrices + [_stiffness(bodies, *tie) for tie in _loose_ties(bodies, matrices)]


def _contacts(bodies: Sequence[Body]) -> Iterator[Tie]:
    for shell in (body for body in bodies if isinstance(body, Shell)):
        nodes = shell.skin.points
        half = shell.thickness(np.arange(len(nodes))) / 2
        sizes = np.sqrt(shell.skin.areas)
        first, second = _touching_nodes(shell, half, sizes)
        if len(first):
            yield shell, shell.anchors(first), shell, shell.anchors(second)
        for solid in (body for body in bodies if isinstance(body, Solid)):
            tree = KDTree(solid.skin.points, balanced_tree=False, compact_nodes=False)
            reach = half + np.hypot(0.25 * sizes, 0.7 * solid.voxel)
            near = tree.query(nodes, distance_upper_bound=reach.max())[0] < reach
            held = np.flatnonzero(near | solid.contains(nodes))
            if len(held):
                yield (
                    shell,
                    shell.anchors(held),
                    solid,
                    solid.anchors_near(nodes[held], np.asarray(tree.query(nodes[held])[1])),
                )


def _touching_nodes(shell: Shell, half: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nodes whose wall lies on or crosses another wall, and the nearest node of that one."""
    nodes, normals = shell.skin.points, shell.skin.normals
    pairs = KDTree(nodes).query_pairs(sizes.max() + 2 * half.max(), output_type="ndarray")
    first, second = np.concatenate([pairs, pairs[:, ::-1]]).T
    offsets, size = nodes[first] - nodes[second], np.maximum(sizes[first], sizes[second])
    distances, walls = np.linalg.norm(offsets, axis=1), half[first] + half[second]
    crossing = np.linalg.norm(np.cross(normals[first], normals[second]), axis=1)
    gaps = np.abs(np.sum(offsets * normals[second], axis=1))
    touching = (gaps < walls + (0.12 + 0.45 * crossing) * size) & (distances < walls + 0.85 * size)
    sheets = components(len(nodes), shell.edges)
    same = np.flatnonzero(touching & (sheets[first] == sheets[second]))
    if len(same):
        # Within one sheet, only a wall that comes from afar and runs into it counts: not its own neighbours.
        step = graph(len(nodes), shell.edges) + sparse.eye_array(len(nodes), dtype=bool, format="csr")
        nearby = (step @ step @ step @ step)[first[same], second[same]]
        touching[same] = ~nearby & ((crossing[same] > 0.5) | (distances[same] < 0.4 * size[same]))
    closest = np.flatnonzero(touching)[least_of_each(first[touching], distances[touching])]
    return first[closest], second[closest]


def _loose_ties(bodies: Sequence[Body], contacts: list[sparse.bsr_array]) -> Iterator[Tie]:
    """Join the piece nearest to the largest one, and so on until none is left."""
    own = sparse.block_diag([sum(_links(matrix) for matrix in body.stiffness.values()) for body in bodies], "csr")
    count, pieces = connected_components(sum((_links(matrix) for matrix in contacts), own), directed=False)
    if count == 1:
        return
    owners, indices, points, labels, first_block = [], [], [], [], 0
    for number, body in enumerate(bodies):
        chosen = thin_out(body.skin.points, 20000)[0]
        weights = body.interpolation(chosen)
        labels.append(pieces[first_block + weights.indices[weights.indptr[:-1]]])
        owners.append(np.full(len(chosen), number))
        indices.append(chosen)
        points.append(body.skin.points[chosen])
        first_block += len(body.positions)
    owner, index, point, label = (np.concatenate(column) for column in (owners, indices, points, labels))
    gaps, partners = np.full(len(point), np.inf), np.zeros(len(point), int)
    loose, newest = np.ones(len(point), bool), np.argmax(np.bincount(label))
    while True:
        joined = np.flatnonzero(label == newest)
        loose[joined] = False
        rest = np.flatnonzero(loose)
        if not len(rest):
            return
        distances, nearest = KDTree(point[joined]).query(point[rest])
        closer = distances < gaps[rest]
        gaps[rest[closer]], partners[rest[closer]] = distances[closer], joined[np.asarray(nearest)[closer]]
        best = rest[np.argmin(gaps[rest])]
        newest, here, there = label[best], owner[best], owner[partners[best]]
        alike = (label == newest) & (owner == here) & (owner[partners] == there)
        held = np.flatnonzero(alike & (gaps <= gaps[best] + _LOOSE_REACH))
        held = held[thin_out(point[held], _MOST_LOOSE_TIES)[0]]
        first, second = bodies[int(here)], bodies[int(there)]
        yield first, first.anchors(index[held]), second, second.anchors(index[partners[held]])


def _links(matrix: sparse.bsr_array) -> sparse.csr_array:
    count = len(matrix.indptr) - 1
    return sparse.csr_array((np.ones(len(matrix.indices), bool), matrix.indices, matrix.indptr), (count, count))


def _stiffness(bodies: Sequence[Body], first: Body, here: Anchors, second: Body, there: Anchors) -> sparse.bsr_array:
    """Springs between rigid arms that reach from each pair of anchors to the point between them."""
    sizes = [3 * len(body.positions) for body in bodies]

    def motion(body: Body, anchors: Anchors, other: Anchors) -> sparse.csr_array:
        count, number = len(anchors.points), bodies.index(body)
        arms = cross_matrices((anchors.points - other.points) / 2)
        levers = sparse.bsr_array((arms, np.arange(count), np.arange(count + 1)))
        rows = sparse.csr_array(sparse.vstack([anchors.displacement + levers @ anchors.rotation, anchors.rotation]))
        layout = (rows.data, rows.indices + sum(sizes[:number]), rows.indptr)
        return sparse.csr_array(layout, shape=(6 * count, sum(sizes)))

    springs = np.concatenate(
        [np.minimum(here.stiffness, there.stiffness), np.minimum(here.turning_stiffness, there.turning_stiffness)]
    )
    weights = sparse.diags_array(np.repeat(np.sqrt(_TIGHTNESS * springs), 3))
    stretch = sparse.bsr_array(weights @ (motion(first, here, there) - motion(second, there, here)), blocksize=(3, 3))
    return stretch.T @ stretch
