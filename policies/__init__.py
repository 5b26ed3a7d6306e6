"""Policies that choose primitives from observations."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium

from ..assets.robot import Robot, load_robot
from ..errors import unknown_name
from .base import Observation, Policy, ScriptedPolicy
from .baselines import RandomMoves, RandomPolicy
from .heuristic import HeuristicPolicy
from .imports import users_object
from .informative import InformativePolicy
from .learned import LearnedPolicy
from .protocols import PourProtocol, ShakeProtocol, SlideProtocol, TouchProtocol

__all__ = [
    "POLICIES",
    "HeuristicPolicy",
    "InformativePolicy",
    "LearnedPolicy",
    "Policy",
    "PourProtocol",
    "RandomMoves",
    "RandomPolicy",
    "ScriptedPolicy",
    "ShakeProtocol",
    "SlideProtocol",
    "TouchProtocol",
    "make_policy",
    "play",
]

POLICIES: dict[str, Callable[[Robot], Policy]] = {
    "heuristic": HeuristicPolicy,
    "learned": lambda robot: LearnedPolicy.load(robot=robot),
    "informative": InformativePolicy,
    "random": RandomPolicy,
    "random-moves": RandomMoves,
    "shake": lambda _: ShakeProtocol(),
    "pour": lambda _: PourProtocol(),
    "slide": lambda _: SlideProtocol(),
    "touch": lambda _: TouchProtocol(),
}


def make_policy(name: str | Path | Policy, robot: Robot | None = None) -> Policy:
    """A policy for `robot` (an env's is `env.unwrapped.robot`). A policy passes through.

    `name` is one of `POLICIES`, a file from `sonictap train policy`, or your own as `module:attribute`.
    """
    if not isinstance(name, str | Path):
        return name
    if isinstance(name, str) and name.lower() in POLICIES:
        return POLICIES[name.lower()](load_robot(robot))
    path = Path(name).expanduser()
    if isinstance(name, Path) or path.is_file() or path.suffix.lower() == ".safetensors":
        return LearnedPolicy.load(path, robot)
    if ":" in name:
        return users_object(name, "policy")
    raise unknown_name("policy", name, POLICIES)


def play(
    env: gymnasium.Env, policy: Policy, *, seed: int | None = None, options: dict[str, Any] | None = None
) -> Iterator[tuple[Observation, dict[str, Any]]]:
    """One episode: the observation and info of the reset, then those of each step."""
    observation, info = env.reset(seed=seed, options={**getattr(policy, "reset_options", {}), **(options or {})})
    policy.reset(seed)
    yield observation, info
    terminated = truncated = False
    while not (terminated or truncated):
        observation, _, terminated, truncated, info = env.step(policy(observation))
        yield observation, info
