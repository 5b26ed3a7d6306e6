"""Known shapes, each stored as surface points and a field of distances to the surface."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ...assets.circles import enclosing_circle
from .clouds import CLOUD_POINTS, even_subset

GRID = (22, 22, 26)
MARGIN = 0.014  # m of field beside and above a shape: more than a fingertip's radius
FIELD_STEP = 0.0003  # m for each count of a field
_POINT_COUNTS = 127
_NARROWEST_WAY = 0.004  # m; with half a cell, the radius of a ball that cannot slip between a cloud's points
_SIZE_WEIGHT = 0.25
ROUND = 16  # the order of symmetry given to a solid of revolution
_SAME_SURFACE = 3.2  # mean gaps between a cloud's points; nearly all of its surface is nearer a point than this


class Templates(NamedTuple):
    """Each stands on z = 0 around the z axis, with its sides along x and y."""

    fields: np.ndarray  # (t, *GRID) int8 signed distances, over the box of `sizes` and its margin
    points: np.ndarray  # (t, 2000, 3) int8 shares of `sizes`; any number of the first ones is an even sample
    sizes: np.ndarray  # (t, 4) m: reach along x and y, height, and reach from the axis
    symmetries: np.ndarray  # (t,) how many times a shape repeats in a turn
    counts: np.ndarray  # (t,) how many training objects each stands for
    labels: np.ndarray  # (t,) text: the category of each

    def surface(self, index: int, count: int = CLOUD_POINTS) -> np.ndarray:
        """(count, 3) m"""
        return self.points[index, :count] * (self.sizes[index, :3] / _POINT_COUNTS)

    def take(self, indices: np.ndarray) -> "Templates":
        return Templates(*(array[indices] for array in self))


def join_templates(parts: Sequence[Templates]) -> Templates:
    return Templates(*map(np.concatenate, zip(*parts, strict=True)))


def make_template(cloud: np.ndarray, label: str) -> Templates:
    """From points (n, 3) in metres all over an upright object, wherever it stands and however it is turned."""
    cloud = _squared_up(cloud)
    size = np.maximum(np.abs(cloud).max(axis=0), 1e-3)
    tree = KDTree(cloud, leafsize=32)
    points = np.resize(cloud[even_subset(cloud, CLOUD_POINTS)], (CLOUD_POINTS, 3))
    return Templates(
        _distance_field(tree, size)[None],
        np.round(points / size * _POINT_COUNTS).astype(np.int8)[None],
        np.append(size, np.hypot(*cloud[:, :2].T).max())[None],
        np.array([_symmetry(tree, points[:150])]),
        np.ones(1),
        np.array([label]),
    )


def condense(templates: Templates, most: int) -> Templates:
    """At most this many templates: of each group of like ones the most typical, which then counts for them all."""
    from scipy.cluster.hierarchy import fcluster, ward

    if len(templates.counts) <= most:
        return templates
    # Mirror images are folded together, and sizes matter little, as a fit changes them.
    box = [(0, _POINT_COUNTS)] * 3
    spread = [np.histogramdd(np.abs(points), (5, 5, 10), box)[0] for points in templates.points]
    outlines = np.sqrt(ndimage.gaussian_filter(np.array(spread) / CLOUD_POINTS, (0, 0.5, 0.5, 0.5)))
    kinds = templates.labels[:, None] == np.unique(templates.labels)
    traits = np.hstack([outlines.reshape(len(kinds), -1), _SIZE_WEIGHT * np.log(templates.sizes[:, :3]), 0.1 * kinds])
    groups = fcluster(ward(traits), most, "maxclust")
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    typical = [rows[np.argmin(np.square(traits[rows] - traits[rows].mean(axis=0)).sum(axis=1))] for rows in members]
    return templates.take(np.array(typical))._replace(counts=np.array([templates.counts[m].sum() for m in members]))


def turned(points: np.ndarray, yaw: float) -> np.ndarray:
    """`points` (n, 3), turned about the z axis."""
    cosine, sine = np.cos(yaw), np.sin(yaw)
    return points @ np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])


def _squared_up(cloud: np.ndarray) -> np.ndarray:
    """Centre the cloud, and turn it so that the least rectangle around it lies along x."""
    cloud = cloud - (*enclosing_circle(cloud[:, :2])[0], cloud[:, 2].min())
    bearings = np.radians(np.arange(180))
    widths = np.ptp(np.column_stack([np.cos(bearings), np.sin(bearings)]) @ cloud[:, :2].T, axis=1)
    areas = widths * np.roll(widths, 90)
    # Of rectangles that are nearly as small, the longest is taken.
    return turned(cloud, -bearings[np.argmin(areas / widths**0.25)])


def _distance_field(tree: KDTree, size: np.ndarray) -> np.ndarray:
    """Positive wherever a small ball can reach from outside, the inside of an open vessel included."""
    high = size + MARGIN
    axes = [np.linspace(*ends) for ends in zip(high * (-1, -1, 0), high, GRID, strict=True)]
    cell = np.array([axis[1] - axis[0] for axis in axes])
    distances = np.asarray(tree.query(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1), eps=0.02)[0])
    regions = np.asarray(ndimage.label(distances > _NARROWEST_WAY + cell.max() / 2)[0])  # pyright: ignore
    reached = np.where(regions == regions[0, 0, -1], distances, -1.0)
    # A node is outside if it lies in the empty ball around some node that was reached.
    spans = np.minimum(np.ceil((_NARROWEST_WAY + cell.max() / 2) / cell), 4).astype(int)
    offsets = np.meshgrid(*(np.arange(-n, n + 1) * step for n, step in zip(spans, cell, strict=True)), indexing="ij")
    outside = ndimage.grey_dilation(reached, structure=-np.linalg.norm(offsets, axis=0), mode="nearest") > 0
    return np.clip(np.round(np.where(outside, distances, -distances) / FIELD_STEP), -127, 127).astype(np.int8)


def _symmetry(tree: KDTree, sample: np.ndarray) -> int:
    tolerance = _SAME_SURFACE * np.asarray(tree.query(tree.data[:300], k=2)[0])[:, 1].mean()

    def repeats(order: float) -> bool:
        return bool(np.quantile(tree.query(turned(sample, 2 * np.pi / order))[0], 0.98) <= tolerance)

    if repeats(7.3) and repeats(4):
        return ROUND
    return next((order for order in (6, 5, 4, 3, 2) if repeats(order)), 1)
