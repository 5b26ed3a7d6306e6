"""Material labels for real taps: place a labelled model on the contacts, and read off its nearest points.

The model stands upright, so its pose is a yaw and an offset. Point-to-plane ICP runs from many poses at once.

A contact point is the centre of a finger's pad, but a round fingertip seldom touches just there. Where the
pad's direction is known, the fit is of the fingertip's centre, which lies one radius from the surface wherever
it touches. Where it is not, a contact may lie well outside the surface but hardly inside it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..assets.clouds import LabelledCloud, labelled_cloud
from ..assets.materials import MATERIAL_CLASSES
from ..assets.objects import ObjectModel
from ..assets.robot import load_robot
from ..errors import InputError

FEWEST_CONTACTS = 8
FARTHEST = 0.02  # m from the surface, beyond which a contact is not on the object
WORST_FIT = 0.003  # m: the median misfit beyond which the model is not this object

YAW_DOUBT = np.radians(15)  # either side of a yaw that the user gives

_CLOUD_POINTS = 20_000
_COARSE_POINTS = 2_000  # enough to find the basins, and far quicker to search
_YAWS = 24
_SCALE = 0.002  # m: the misfit at which a contact's weight has halved
_OUTSIDE_WEIGHT = 0.25  # of a contact outside the surface, when the pad's direction is unknown
_RIVAL_EVIDENCE = 6.0  # log-likelihood by which a pose must lose before it is ruled out
_LEAST_NOISE = 0.001  # m
_INDEPENDENT_CONTACTS = 100  # errors of calibration are shared, so more contacts add no certainty
_HEIGHTS_TRIED = (-0.016, -0.008, -0.004, -0.002, 0.002, 0.004, 0.008, 0.016)  # m, around the best pose


@dataclass(frozen=True, eq=False)
class Registration:
    """The model's pose in the contacts' frame, and each contact's label."""

    yaw: float  # rad about z, applied first
    offset: np.ndarray  # (3,) m
    distances: np.ndarray  # (n,) m from each fingertip to the surface
    materials: np.ndarray  # (n,) class names; "" for contacts that are `stray` or `ambiguous`
    stray: np.ndarray  # (n,) bool: too far from the surface
    ambiguous: np.ndarray  # (n,) bool: a pose that fits as well gives another material

    def place(self, points: np.ndarray) -> np.ndarray:
        """Points (m, 3) of the model's frame in the contacts' frame."""
        return _turn(points, np.array([self.yaw]))[0] + self.offset


def register(
    contacts: np.ndarray,
    model: ObjectModel,
    *,
    directions: np.ndarray | None = None,
    tip_radius: float | None = None,
    base_height: float | None = None,
    yaw: float | None = None,
) -> Registration:
    """Fit an upright `model` to `contacts`, (n, 3) in metres in any frame whose z axis points up.

    `directions`, (n, 3) unit vectors, are those that the pads faced, and `tip_radius` defaults to the robot's.
    Give `base_height`, the z on which the object stood, and its `yaw` to within `YAW_DOUBT`, if they are known.
    Raises `InputError` when the contacts are too few, or the model fits them nowhere.
    """
    contacts = np.asarray(contacts, float)
    if contacts.ndim != 2 or contacts.shape[1] != 3 or not np.isfinite(contacts).all():
        raise InputError(f"contacts are finite points of shape (n, 3), not {contacts.shape}")
    if len(contacts) < FEWEST_CONTACTS:
        raise InputError(f"{len(contacts)} contacts cannot place a model; that takes at least {FEWEST_CONTACTS}")
    cloud = labelled_cloud(model, _CLOUD_POINTS)
    if not np.isfinite([base_height or 0, yaw or 0]).all():
        raise InputError("the base height and the yaw must be finite numbers")
    poses = _starting_poses(contacts, cloud.points, base_height, yaw)
    if directions is None:
        surface = _Surface(cloud, standoff=0, outside_weight=_OUTSIDE_WEIGHT)
    else:
        surface = _Surface(cloud, load_robot().hand.tip_radius if tip_radius is None else tip_radius, 1)
        contacts = contacts - surface.standoff * directions

    rivals = _search(np.random.default_rng(0).permutation(contacts), poses, surface, base_height is None, yaw)
    gaps, _, nearest = surface.gaps(_to_model(contacts, rivals))
    distances = np.abs(gaps[0])
    if np.median(distances * surface.weights(gaps[0])) > WORST_FIT:
        raise InputError(
            f"{model.name} does not fit the contacts: at best half are over {1000 * np.median(distances):.1f} mm "
            "from it; check that it is the right mesh, and check --units, --up and --base-height"
        )
    classes, stray = cloud.classes[nearest], distances > FARTHEST
    ambiguous = (classes != classes[0]).any(axis=0) & ~stray
    materials = np.where(ambiguous | stray, "", np.array(MATERIAL_CLASSES)[classes[0]])
    return Registration(float(rivals[0, 0] % (2 * np.pi)), rivals[0, 1:], distances, materials, stray, ambiguous)


class _Surface:
    """The model's surface, moved outwards by `standoff`."""

    def __init__(self, cloud: LabelledCloud, standoff: float, outside_weight: float) -> None:
        self.standoff = standoff
        self._cloud = cloud
        self._outside_weight = outside_weight
        self._tree = KDTree(cloud.points, leafsize=32, balanced_tree=False, compact_nodes=False)
        self._disc_radius = self._tree.query(cloud.points[:200], k=2)[0][:, 1].max()

    def coarse(self) -> "_Surface":
        cloud = LabelledCloud(*(values[:_COARSE_POINTS] for values in self._cloud))
        return _Surface(cloud, self.standoff, self._outside_weight)

    def gaps(self, points: np.ndarray, slack: float = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For points (..., 3): the distance, negative inside; its gradient; and the nearest sample's index."""
        nearest = np.asarray(self._tree.query(points, eps=slack)[1])
        apart, normals = points - self._cloud.points[nearest], self._cloud.normals[nearest]
        height = (apart * normals).sum(axis=-1, keepdims=True)
        # Each sample stands for a small disc, so the room between samples adds no distance.
        across = apart - height * normals
        across *= np.maximum(1 - self._disc_radius / np.linalg.norm(across, axis=-1, keepdims=True).clip(1e-12), 0)
        apart = height * normals + across
        distance = np.linalg.norm(apart, axis=-1, keepdims=True).clip(1e-12)
        # Beside an edge, a point can be behind its sample's plane and still be outside.
        distance *= np.where(height < -0.7 * distance, -1, 1)
        return distance[..., 0] - self.standoff, apart / distance, nearest

    def weights(self, gaps: np.ndarray) -> np.ndarray:
        return np.where(gaps > 0, self._outside_weight, 1)


def _search(
    contacts: np.ndarray, poses: np.ndarray, surface: _Surface, free_height: bool, yaw: float | None
) -> np.ndarray:
    """The best pose, followed by those that the contacts cannot rule out."""

    def refine(
        surface: _Surface, poses: np.ndarray, used: int, iterations: int, free_height: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        for _ in range(iterations):
            poses = _improve(poses, contacts[:used], surface, free_height=free_height)
            if yaw is not None:
                poses[:, 0] = poses[:, 0].clip(yaw - YAW_DOUBT, yaw + YAW_DOUBT)
        gaps = surface.gaps(_to_model(contacts[:used], poses))[0]
        misfits = np.abs(gaps) * surface.weights(gaps)
        order = np.argsort(_cost(misfits, _SCALE))
        return poses[order], misfits[order]

    coarse = surface.coarse()
    poses, _ = refine(coarse, poses, 32, 6, free_height)
    poses, _ = refine(coarse, _distinct(poses)[:40], 80, 6, free_height)
    poses, misfits = refine(surface, _distinct(poses)[:24], 160, 4, free_height)
    if free_height:
        # Steep walls hardly fix the height, yet every start slides to the same one.
        raised, raised_misfits = refine(surface, poses[0] + np.outer(_HEIGHTS_TRIED, (0, 0, 0, 1)), 160, 3, False)
        poses, misfits = np.vstack([poses, raised]), np.vstack([misfits, raised_misfits])
    noise = max(1.5 * np.median(misfits[0]), _LEAST_NOISE)
    # Student's t with four degrees of freedom.
    evidence = 2.5 * _cost(misfits, 2 * noise) * min(_INDEPENDENT_CONTACTS / misfits.shape[1], 1)
    order = np.argsort(evidence)
    return poses[order[evidence[order] <= evidence.min() + _RIVAL_EVIDENCE]]


def _cost(misfits: np.ndarray, scale: float) -> np.ndarray:
    return np.log1p((misfits / scale) ** 2).sum(axis=-1)


def _turn(points: np.ndarray, yaws: np.ndarray) -> np.ndarray:
    """Points (n, 3) or (poses, n, 3) turned about z by each of `yaws`, (poses, n, 3)."""
    flat = (points[..., 0] + 1j * points[..., 1]) * np.exp(1j * yaws)[:, None]
    return np.stack([flat.real, flat.imag, np.broadcast_to(points[..., 2], flat.shape)], axis=-1)


def _to_model(contacts: np.ndarray, poses: np.ndarray) -> np.ndarray:
    return _turn(contacts - poses[:, None, 1:], -poses[:, 0])


def _starting_poses(
    contacts: np.ndarray, cloud: np.ndarray, base_height: float | None, yaw: float | None
) -> np.ndarray:
    """Rows of yaw, x, y, z that bring the middles of the two sets together, at a few heights."""
    low, high = np.quantile(contacts, (0.02, 0.98), axis=0)
    cloud = cloud[:500]
    heights = np.linspace(high[2] - cloud[:, 2].max(), low[2], 4) if base_height is None else [base_height]
    yaws = np.arange(_YAWS) * 2 * np.pi / _YAWS if yaw is None else yaw + np.linspace(-YAW_DOUBT, YAW_DOUBT, 7)
    poses = []
    for height in heights:
        # Only the part of the model at the contacts' heights can have been touched.
        beyond = np.abs(np.clip(cloud[:, 2] + height, low[2], high[2]) - cloud[:, 2] - height)
        turned = _turn(cloud[beyond <= beyond.min() + 0.005], yaws)
        for middle in (np.quantile(turned, (0.02, 0.98), axis=1).mean(axis=0), np.median(turned, axis=1)):
            poses.append(np.column_stack([yaws, ((low + high) / 2 - middle)[:, :2], np.full(len(yaws), height)]))
    return np.concatenate(poses)


def _distinct(poses: np.ndarray) -> np.ndarray:
    """The first of each group of poses within about 3 degrees and 2 mm."""
    cells = np.column_stack([poses[:, 0] % (2 * np.pi) / 0.05, poses[:, 1:] / 0.002]).round()
    return poses[np.sort(np.unique(cells, axis=0, return_index=True)[1])]


def _improve(poses: np.ndarray, contacts: np.ndarray, surface: _Surface, *, free_height: bool) -> np.ndarray:
    """One reweighted Gauss-Newton step for every pose."""
    points = _to_model(contacts, poses)
    gaps, gradients, _ = surface.gaps(points, slack=0.1)
    lever = 0.05  # m: gives turning and moving the same unit, so that one damping suits both
    turning = (points[..., 0] * gradients[..., 1] - points[..., 1] * gradients[..., 0]) / lever
    weights = surface.weights(gaps)
    jacobian = np.concatenate([turning[..., None], gradients * (1, 1, free_height)], axis=-1) * weights[..., None]
    misfits = gaps * weights
    scale = np.maximum(np.median(np.abs(misfits), axis=1, keepdims=True), _SCALE)
    weighted = (jacobian / (1 + (misfits / scale) ** 2)[..., None]).transpose(0, 2, 1)
    step = np.linalg.solve(weighted @ jacobian + 0.05 * np.eye(4), weighted @ misfits[..., None])[..., 0]
    return poses + np.column_stack([step[:, 0] / lever, _turn(step[:, None, 1:], poses[:, 0])[:, 0]])
