"""Material labels for real taps: place a labelled model on the contacts, and read off its nearest points.

The model stands upright, so its pose is a yaw and an offset. Point-to-plane ICP runs from many poses at once.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..assets.clouds import LabelledCloud, labelled_cloud
from ..assets.materials import MATERIAL_CLASSES
from ..assets.objects import ObjectModel
from ..errors import InputError

FEWEST_CONTACTS = 8
FARTHEST = 0.012  # m from the surface, beyond which a contact is not on the object
WORST_FIT = 0.004  # m, the median distance beyond which the model is not this object

_CLOUD_POINTS = 40_000
_YAWS = 24
_SCALE = 0.003  # m: the distance at which a contact's weight has halved
# Poses kept, contacts used, and iterations, for each round of the search.
_ROUNDS = ((None, 48, 8), (48, 256, 12))
_RIVAL_EVIDENCE = 6.0  # log-likelihood by which a pose must lose before it is ruled out
_LEAST_NOISE = 0.001  # m


@dataclass(frozen=True, eq=False)
class Registration:
    """The model's pose in the contacts' frame, and each contact's label."""

    yaw: float  # rad about z, applied first
    offset: np.ndarray  # (3,) m
    distances: np.ndarray  # (n,) m from each contact to the surface
    materials: np.ndarray  # (n,) class names; "" for contacts that are `stray` or `ambiguous`
    ambiguous: np.ndarray  # (n,) bool: a pose that fits as well gives another material

    @property
    def stray(self) -> np.ndarray:
        return self.distances > FARTHEST

    def place(self, points: np.ndarray) -> np.ndarray:
        """Points (m, 3) of the model's frame in the contacts' frame."""
        return _turn(points, np.array([self.yaw]))[0] + self.offset


def register(contacts: np.ndarray, model: ObjectModel, *, base_height: float | None = None) -> Registration:
    """Fit an upright `model` to `contacts`, (n, 3) in metres in any frame whose z axis points up.

    `base_height` is the z on which the object stood, if that is known. Raises `InputError` when the contacts
    are too few, or the model fits them nowhere.
    """
    contacts = np.asarray(contacts, float)
    if contacts.ndim != 2 or contacts.shape[1] != 3 or not np.isfinite(contacts).all():
        raise InputError(f"contacts are finite points of shape (n, 3), not {contacts.shape}")
    if len(contacts) < FEWEST_CONTACTS:
        raise InputError(
            f"{len(contacts)} contacts cannot place a model; that takes at least {FEWEST_CONTACTS}"
        )
    surface = _Surface(labelled_cloud(model, _CLOUD_POINTS))
    poses = _starting_poses(contacts, surface.cloud.points, base_height)
    shuffled = np.random.default_rng(0).permutation(contacts)
    costs = np.zeros(len(poses))
    for kept, used, iterations in _ROUNDS:
        poses = _distinct(poses[np.argsort(costs)])[:kept]
        for _ in range(iterations):
            poses = _improve(poses, shuffled[:used], surface, free_height=base_height is None)
        distances = surface.distances(_to_model(shuffled[:used], poses))[0]
        costs = _cost(distances, _SCALE)

    noise = max(1.5 * np.median(distances[costs.argmin()]), _LEAST_NOISE)
    evidence = _cost(distances, 2 * noise) * 2.5  # Student's t with four degrees of freedom
    order = np.argsort(evidence)
    rivals = poses[order[evidence[order] <= evidence.min() + _RIVAL_EVIDENCE]]
    distances, nearest = surface.distances(_to_model(contacts, rivals))
    if (typical := np.median(distances[0])) > WORST_FIT:
        raise InputError(
            f"{model.name} does not fit the contacts: at best half are over {1000 * typical:.1f} mm from it; "
            "check that it is the right mesh, with the right --units and --up"
        )
    classes = surface.cloud.classes[nearest]
    ambiguous = (classes != classes[0]).any(axis=0) & (distances[0] <= FARTHEST)
    materials = np.where(ambiguous | (distances[0] > FARTHEST), "", np.array(MATERIAL_CLASSES)[classes[0]])
    return Registration(float(rivals[0, 0] % (2 * np.pi)), rivals[0, 1:], distances[0], materials, ambiguous)


class _Surface:
    def __init__(self, cloud: LabelledCloud) -> None:
        self.cloud = cloud
        self._tree = KDTree(cloud.points, leafsize=32, balanced_tree=False, compact_nodes=False)
        self._spacing = 2 * self._tree.query(cloud.points[:200], k=2)[0][:, 1].max()

    def gaps(self, points: np.ndarray, slack: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """The vector (..., 3) from the surface to each point, and the index of its nearest sample."""
        nearest = self._tree.query(points, eps=slack)[1]
        apart, normals = points - self.cloud.points[nearest], self.cloud.normals[nearest]
        along = (apart * normals).sum(axis=-1, keepdims=True) * normals
        # Each sample stands for a small disc, so the gaps between samples add no distance.
        across = np.linalg.norm(apart - along, axis=-1, keepdims=True)
        beyond = np.maximum(1 - self._spacing / 2 / np.maximum(across, 1e-12), 0)
        return along + beyond * (apart - along), nearest

    def distances(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gaps, nearest = self.gaps(points)
        return np.linalg.norm(gaps, axis=-1), nearest


def _cost(distances: np.ndarray, scale: float) -> np.ndarray:
    return np.log1p((distances / scale) ** 2).sum(axis=-1)


def _turn(points: np.ndarray, yaws: np.ndarray) -> np.ndarray:
    """Points (n, 3) or (poses, n, 3) turned about z by each of `yaws`, (poses, n, 3)."""
    flat = (points[..., 0] + 1j * points[..., 1]) * np.exp(1j * yaws)[:, None]
    return np.stack([flat.real, flat.imag, np.broadcast_to(points[..., 2], flat.shape)], axis=-1)


def _to_model(contacts: np.ndarray, poses: np.ndarray) -> np.ndarray:
    return _turn(contacts - poses[:, None, 1:], -poses[:, 0])


def _starting_poses(contacts: np.ndarray, cloud: np.ndarray, base_height: float | None) -> np.ndarray:
    """Rows of yaw, x, y, z that bring the middles, tops or bottoms of the two sets together."""
    low, high = np.quantile(contacts, (0.02, 0.98), axis=0)
    top = cloud[:, 2].max()
    heights = np.linspace(high[2] - top, low[2], 4) if base_height is None else [base_height]
    yaws = np.linspace(0, 2 * np.pi, _YAWS, endpoint=False)
    poses = []
    for height in heights:
        # Only the part of the model at the contacts' heights can have been touched.
        gaps = np.abs(np.clip(cloud[:2000, 2] + height, low[2], high[2]) - cloud[:2000, 2] - height)
        turned = _turn(cloud[:2000][gaps <= gaps.min() + 0.005], yaws)
        for middle in (np.quantile(turned, (0.02, 0.98), axis=1).mean(axis=0), np.median(turned, axis=1)):
            poses.append(np.column_stack([yaws, ((low + high) / 2 - middle)[:, :2], np.full(_YAWS, height)]))
    return np.concatenate(poses)


def _distinct(poses: np.ndarray) -> np.ndarray:
    """The first of each group of poses within about 3 degrees and 2 mm."""
    cells = np.column_stack([poses[:, 0] % (2 * np.pi) / 0.05, poses[:, 1:] / 0.002]).round()
    return poses[np.sort(np.unique(cells, axis=0, return_index=True)[1])]


def _improve(poses: np.ndarray, contacts: np.ndarray, surface: _Surface, *, free_height: bool) -> np.ndarray:
    """One reweighted Gauss-Newton step for every pose."""
    points = _to_model(contacts, poses)
    gaps, _ = surface.gaps(points, slack=0.5)
    distances = np.linalg.norm(gaps, axis=-1)
    directions = gaps / np.maximum(distances, 1e-12)[..., None]
    lever = 0.05  # m: gives turning and moving the same unit, so that one damping suits both
    turning = (points[..., 0] * directions[..., 1] - points[..., 1] * directions[..., 0]) / lever
    jacobian = np.concatenate([turning[..., None], directions * (1, 1, free_height)], axis=-1)
    scale = np.maximum(np.median(distances, axis=1, keepdims=True), _SCALE)
    weighted = (jacobian / (1 + (distances / scale) ** 2)[..., None]).transpose(0, 2, 1)
    step = np.linalg.solve(weighted @ jacobian + 0.2 * np.eye(4), weighted @ distances[..., None])[..., 0]
    return poses + np.column_stack([step[:, 0] / lever, _turn(step[:, None, 1:], poses[:, 0])[:, 0]])
