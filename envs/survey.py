"""What the contacts and misses so far say of an upright object's outline, and a wrapper that shows it to a learner."""

import math

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

from ..assets.loading import HAND_HEIGHTS
from ..assets.robot import Robot
from ..rig.kinematics import FINGER_SIGNS
from .observations import Observation

LEVELS = np.arange(0.014, 0.314, 0.004)  # m above the base at which a pad can pass
PATHS = 8  # ways in for a finger: from the left or the back, past the axis or through it, and from either hand
BANDS = 5  # equal parts of the object's height
FEATURES = 6 + BANDS * (3 + PATHS // 2)
CROSSING = 0.03  # m; a finger whose joint passes this near the line to the axis meets anything that stands there

_RING_SPREAD, _SWEEP_SPREAD = 0.005, 0.015  # m of height of which a contact tells, and a finger's path
_RING_WEIGHT, _SWEEP_WEIGHT, _HEIGHT_WEIGHT = 1.2, 2.0, 0.5
_ASTRAY = 0.1  # m; a finger whose joint is further from that line meets next to nothing
_HEIGHT_ENOUGH = 0.006  # m; narrowing the top far beyond this earns little
_WIDEST = 0.08  # m from the axis to the centre of a tip that touches
_SWEPT = 2.0  # rad; a finger that closed this far has passed the axis


class Survey:
    """Give `add` each observation. Heights are those of the pads, and radii those of the tips' centres, in metres.

    The highest level that can be touched lies between `low` and `high`. `rings` (levels,) counts the contacts near
    each level, `sweeps` (levels, PATHS) the fingers that closed near it, and `bounds` (levels,) is the largest
    radius that their misses allow.
    """

    def __init__(self, robot: Robot) -> None:
        self.robot, self._origin = robot, np.array([*robot.stage.centre, robot.stage.height])
        self.low, self.high = float(LEVELS[0]), HAND_HEIGHTS[1] + robot.hand.tip_radius
        self.rings, self.sweeps = np.zeros(len(LEVELS)), np.zeros((len(LEVELS), PATHS))
        self.bounds = np.full(len(LEVELS), _WIDEST)
        self._clear, self._weights, self._radii = [self.high], np.full(len(LEVELS), 1e-3), np.full(len(LEVELS), 4e-5)

    @property
    def top(self) -> float:
        return (self.low + self.high) / 2

    def add(self, observation: Observation) -> None:
        if observation["holding"][0] or observation["refused"][0] or observation["collision"][0]:
            return
        touched = observation["contact"] != 0
        if touched.any():
            tips = observation["contact_points"] - self.robot.hand.tip_radius * observation["contact_directions"]
            x, y, z = (tips[touched] - self._origin).T
            heights = nearness(z, _SWEEP_SPREAD)
            self.rings += nearness(z).sum(axis=0)
            self._weights += heights.sum(axis=0)
            self._radii += np.hypot(x, y) @ heights
            self.low = max(self.low, float(z.max()))
        self._add_sweeps(observation, ~touched & (observation["finger_angles"] > _SWEPT))
        self.high = min((level for level in self._clear if level > self.low), default=self.low)

    def radii(self) -> np.ndarray:
        """(levels,) the likely radius at each level."""
        return np.minimum(self._radii / self._weights, self.bounds)

    def shares(self) -> np.ndarray:
        """(levels,) how much of the object lies at each level, adding up to 1."""
        present = np.clip((self.high + 0.002 - LEVELS) / (self.high - self.low + 0.002), 0, 1)
        return present / present.sum()

    def information(self) -> float:
        """In nats, up to a constant: it grows as the height is narrowed down and the taps spread over the object."""
        return spread_information(self.shares(), self.rings, self.sweeps) + height_information(self.high - self.low)

    def features(self) -> np.ndarray:
        """(FEATURES,) float32 of about unit size: the height, then each band's radius, bound and unswept paths."""
        shares, rings, sweeps = self.shares(), 1 / (1 + self.rings), 1 / (1 + self.sweeps)
        band = np.minimum((LEVELS - LEVELS[0]) * (BANDS / (self.top - LEVELS[0] + 1e-3)), BANDS - 1).astype(int)
        pooling = (band == np.arange(BANDS)[:, None]) * shares
        pooling /= pooling.sum(axis=1, keepdims=True) + 1e-9
        unswept = (pooling @ sweeps).reshape(BANDS, -1, 2).sum(axis=2) - 1
        gap, overall = self.high - self.low, (math.log(shares @ rings), math.log(shares @ sweeps.mean(axis=1)))
        whole = (
            10 * self.top - 1,
            5 * gap,
            0.7 * math.log(gap + 1e-3) + 3,
            float(50 * shares @ self.radii() - 2),
            *overall,
        )
        bands = 50 * pooling @ self.radii() - 2, 25 * pooling @ self.bounds - 2, 3 * pooling @ rings - 1
        return np.concatenate((whole, *bands, unswept.ravel()), dtype=np.float32)

    def _add_sweeps(self, observation: Observation, missed: np.ndarray) -> None:
        """Only taps from the side count. Each finger that closed freely bounds the radius at its level."""
        *flange, i, j, k, w = observation["hand_pose"].tolist()
        forward = 2 * (i * k + j * w), 2 * (j * k - i * w)
        upright = 2 * (j * k + i * w)
        if abs(upright) < 0.99:
            return
        hand, (x, y, z) = self.robot.hand, (flange - self._origin).tolist()
        across = 1 - 2 * (j * j + k * k), 2 * (i * j + k * w)
        ahead = x * forward[0] + y * forward[1] + hand.joint[2]
        sides, tiers = FINGER_SIGNS.T
        asides = x * across[0] + y * across[1] + sides * hand.joint[0]
        levels = z + tiers * upright * hand.joint[1]
        self.sweeps += swept(levels, asides, back=abs(forward[0]) > abs(forward[1]))
        for aside, level in zip(asides[missed].tolist(), levels[missed].tolist(), strict=True):
            near = np.abs(LEVELS - level) < hand.tip_radius
            self.bounds[near] = np.minimum(self.bounds[near], max(math.hypot(aside, ahead) - hand.finger_length, 0))
            if abs(aside) < CROSSING:
                self._clear.append(level)


def nearness(heights: np.ndarray, spread: float = _RING_SPREAD) -> np.ndarray:
    """(n, levels) from 1 at each of `heights` (n,) down to 0 far from it."""
    return np.exp(-0.5 * ((heights[:, None] - LEVELS) / spread) ** 2)


def swept(levels: np.ndarray, asides: np.ndarray, *, back: bool) -> np.ndarray:
    """(levels, PATHS) for fingers whose joints are at `levels` (n,), and `asides` (n,) from the line to the axis."""
    paths = 4 * back + 2 * (np.abs(asides) < CROSSING) + (asides > 0)
    return nearness(levels, _SWEEP_SPREAD).T @ (
        (paths[:, None] == np.arange(PATHS)) & (np.abs(asides) < _ASTRAY)[:, None]
    )


def spread_information(shares: np.ndarray, rings: np.ndarray, sweeps: np.ndarray) -> float:
    """Minus the logarithms of the mean variances left, where n measurements leave 1 / (1 + n)."""
    untouched, unswept = (1 / (1 + rings)) @ shares, (1 / (1 + sweeps)).mean(axis=1) @ shares
    return -_RING_WEIGHT * math.log(untouched) - _SWEEP_WEIGHT * math.log(unswept)


def height_information(gap: float) -> float:
    return -_HEIGHT_WEIGHT * math.log(gap + _HEIGHT_ENOUGH)


class SurveyObservation(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Adds `survey`, the `Survey.features` of the episode so far, to the observation."""

    def __init__(self, env: gymnasium.Env) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)
        assert isinstance(env.observation_space, Dict)
        self.observation_space = Dict({**env.observation_space, "survey": Box(-np.inf, np.inf, (FEATURES,))})

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Observation, dict]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._survey = Survey(self.get_wrapper_attr("robot"))
        return observation | {"survey": self._survey.features()}, info

    def step(self, action: object) -> tuple:
        observation, *rest = self.env.step(action)
        self._survey.add(observation)
        return observation | {"survey": self._survey.features()}, *rest
