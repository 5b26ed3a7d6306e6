"""A few moves that cannot collide, for policies to choose among, and the wrapper that offers them to a learner."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from ..assets.robot import Robot
from ..errors import InputError
from ..rig.primitives import SAFE_CLEARANCE, Done, Tap
from .observations import Observation
from .survey import BANDS, CROSSING, FEATURES, LEVELS, Survey

MOVES = (*(f"{aim}-{band}" for aim in ("pinch", "reach") for band in range(BANDS)), "seek", "cross", "stop")
SEEK, CROSS, STOP = range(2 * BANDS, len(MOVES))
MOST_TAPS = 32
VIEW = FEATURES + 3 * CROSS + 3

_SIDES = ("left", "back")
_PINCH_SHIFT = 0.012  # m aside, so that two pinches of one band meet other bearings
_GOLDEN = 0.618  # steps of this share of a range never land near an earlier one


class Explorer:
    """Turns moves into taps from the side, and keeps the `survey` of what they found.

    The palm stays `clearance` from the base's axis, outside any object that fits the hand. A pinch closes both
    pairs of fingers on a band of the object's height. A reach shifts the hand until one pair sweeps through the
    axis, which finds what is too slender to pinch. A seek reaches halfway between the bounds of the top, and a
    cross goes to the other side. A move that is repeated lands somewhere new.
    """

    def __init__(self, robot: Robot, clearance: float = SAFE_CLEARANCE) -> None:
        self.robot, self.clearance, self.survey = robot, clearance, Survey(robot)
        self.side, self.taps, self.over = 0, 0, False
        self._tried, self._missed = np.zeros((len(_SIDES), CROSS), int), np.zeros(CROSS)
        self._last = SEEK

    def tap_for(self, move: int) -> Tap:
        """The tap that a move other than the stop would make now."""
        side, move = self._resolved(move)
        survey, (joint_x, joint_y, _) = self.survey, self.robot.hand.joint
        here, anywhere = int(self._tried[side, move]), int(self._tried[:, move].sum())
        if move == SEEK:
            level = survey.top
        else:
            share = (move % BANDS + (0.3 + 0.4 * (move // BANDS) + _GOLDEN * anywhere) % 1) / BANDS
            level = LEVELS[0] + share * (survey.top - LEVELS[0])
        shift = _PINCH_SHIFT if move < BANDS else min(joint_x - 0.75 * CROSSING, self.robot.stage.reach)
        shift *= (-1) ** (here + move)
        # The upper fingers take the level if the lower ones then clear the base.
        z = level - joint_y if level - 2 * joint_y >= LEVELS[0] else level + joint_y
        return Tap(_SIDES[side], z, *((0.0, shift) if side else (shift, 0.0)), self.clearance)

    def make(self, move: int) -> Tap | Done:
        """The primitive for `move`. Give its observation to `see`."""
        if move == STOP or self.over:
            return Done()
        tap = self.tap_for(move)
        self.side, self._last = self._resolved(move)
        self._tried[self.side, self._last] += 1
        self.taps += 1
        return tap

    def see(self, observation: Observation) -> None:
        """The exploration is `over` after `MOST_TAPS`, or a collision, which shows that the object does not fit."""
        self.survey.add(observation)
        self._missed[self._last] += self.taps > 0 and not observation["contact"].any()
        self.over = self.taps >= MOST_TAPS or bool(observation["collision"][0])

    def view(self) -> np.ndarray:
        """(VIEW,) float32: the survey, how often each move was made here and from the other side, and its misses."""
        counts = np.sqrt((self._tried[self.side], self._tried[1 - self.side], self._missed)).ravel()
        progress = 2 * self.side - 1, 3 * self.taps / MOST_TAPS - 1.5, self._tried[self.side].sum() / 8 - 1
        return np.concatenate((self.survey.features(), counts, progress), dtype=np.float32)

    def _resolved(self, move: int) -> tuple[int, int]:
        """The side and the move made there. A cross reaches for the middle band."""
        return (1 - self.side, BANDS + BANDS // 2) if move == CROSS else (self.side, move)


class SafeTaps(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """An action is one of `MOVES`, and an observation is the explorer's view.

    With `continuous`, as SAC needs, an action scores each move and the highest wins. `info` keeps only the
    `primitive` and its `seconds`, as vector envs copy it at every step.
    """

    def __init__(self, env: gymnasium.Env, *, continuous: bool = False, clearance: float = SAFE_CLEARANCE) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, continuous=continuous, clearance=clearance)
        gymnasium.Wrapper.__init__(self, env)
        self.action_space = Box(-1, 1, (len(MOVES),)) if continuous else Discrete(len(MOVES))
        self.observation_space = Box(-np.inf, np.inf, (VIEW,))
        self._clearance = clearance

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        _, info = self.env.reset(seed=seed, options=options)
        self._explorer = Explorer(self.get_wrapper_attr("robot"), self._clearance)
        return self._explorer.view(), info

    def step(self, action: Any) -> tuple[np.ndarray, Any, bool, bool, dict[str, Any]]:
        given = np.asarray(action)
        scored = isinstance(self.action_space, Box)
        if given.shape != self.action_space.shape or not (
            np.isfinite(given).all() if scored else given.item() in range(len(MOVES))
        ):
            raise InputError(f"an action is a point of {self.action_space}, not {action!r}")
        primitive = self._explorer.make(int(given.argmax() if scored else given))
        observation, reward, terminated, truncated, info = self.env.step(primitive)
        self._explorer.see(observation)
        kept = {name: info[name] for name in ("primitive", "seconds")}
        return self._explorer.view(), reward, terminated or self._explorer.over, truncated, kept
