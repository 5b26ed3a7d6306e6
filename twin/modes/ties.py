"""Stiff springs that bond walls to solids and to each other, and loose pieces to their nearest neighbour."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .body import Anchors, Body, cross_matrices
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
        nodes, normals = shell.skin.points, shell.skin.normals
        half = shell.thickness(np.arange(len(nodes))) / 2
        pairs = KDTree(nodes).query_pairs(shell.size + 2 * half.max(), output_type="ndarray")
        first, second = pairs[shell.sheets[pairs[:, 0]] != shell.sheets[pairs[:, 1]]].T
        offsets = nodes[first] - nodes[second]
        gaps = np.min([np.abs(np.sum(offsets * normals[end], axis=1)) for end in (first, second)], axis=0)
        distances, walls = np.linalg.norm(offsets, axis=1), half[first] + half[second]
        touching = np.flatnonzero((gaps < walls + 0.1 * shell.size) & (distances < walls + 0.75 * shell.size))
        if len(touching):
            closest = touching[least_of_each(first[touching], distances[touching])]
            yield shell, shell.anchors(first[closest]), shell, shell.anchors(second[closest])
        for solid in (body for body in bodies if isinstance(body, Solid)):
            tree = KDTree(solid.skin.points, balanced_tree=False, compact_nodes=False)
            reach = half + np.hypot(0.2 * shell.size, 0.7 * solid.voxel)
            near = tree.query(nodes, distance_upper_bound=reach.max())[0] < reach
            held = np.flatnonzero(near | solid.contains(nodes))
            if len(held):
                yield shell, shell.anchors(held), solid, solid.anchors_near(nodes[held], tree.query(nodes[held])[1])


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
        gaps[rest[closer]], partners[rest[closer]] = distances[closer], joined[nearest[closer]]
        best = rest[np.argmin(gaps[rest])]
        newest, here, there = label[best], owner[best], owner[partners[best]]
        alike = (label == newest) & (owner == here) & (owner[partners] == there)
        held = np.flatnonzero(alike & (gaps <= gaps[best] + _LOOSE_REACH))
        held = held[thin_out(point[held], _MOST_LOOSE_TIES)[0]]
        first, second = bodies[here], bodies[there]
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
