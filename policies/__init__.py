"""Policies that choose primitives from observations."""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium

from ..assets.robot import Robot, load_robot
from ..errors import unknown_name
from .base import Observation, Policy, ScriptedPolicy
from .heuristic import HeuristicPolicy
from .protocols import PourProtocol, ShakeProtocol, SlideProtocol, TouchProtocol

__all__ = [
    "POLICIES",
    "HeuristicPolicy",
    "Policy",
    "PourProtocol",
    "ScriptedPolicy",
    "ShakeProtocol",
    "SlideProtocol",
    "TouchProtocol",
    "make_policy",
    "play",
]

POLICIES: dict[str, Callable[[Robot], Policy]] = {
    "heuristic": HeuristicPolicy,
    "shake": lambda _: ShakeProtocol(),
    "pour": lambda _: PourProtocol(),
    "slide": lambda _: SlideProtocol(),
    "touch": lambda _: TouchProtocol(),
}


def make_policy(name: str | Policy, robot: Robot | None = None) -> Policy:
    """The policy of this name for `robot` (an env's is `env.unwrapped.robot`). A policy passes through."""
    if not isinstance(name, str):
        return name
    if name not in POLICIES:
        raise unknown_name("policy", name, POLICIES)
    return POLICIES[name](load_robot(robot))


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
