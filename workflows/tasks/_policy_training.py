"""Trains a policy with Stable-Baselines3, in rounds that each end with a checkpoint."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv
from tqdm import tqdm

from ...envs.env import SonicTapEnv
from ...envs.knowledge import REWARDS
from ...envs.moves import SafeTaps
from ...envs.rewards import Reward
from ...errors import InputError, unknown_name
from ...perception.model_files import TWIN_CAVEAT, ModelFile, load_model, prefixed, save_model
from ...policies.imports import users_object
from ...policies.learned import LearnedPolicy

_CHECKPOINT = "policy-checkpoint"
_ROLLOUT, _ROLLOUTS_A_ROUND = 128, 4  # steps of each env between PPO's updates, and updates between checkpoints
_RATES, _HALF_RATE_STEPS = {"ppo": 2e-3, "sac": 1e-3}, 40_000
_BUFFER = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


@dataclass(frozen=True)
class Recipe:
    """All that decides what is learnt, but for the number of steps."""

    algorithm: str
    reward: str
    audio: bool
    envs: int
    seed: int


def train_policy(
    recipe: Recipe, steps: int, checkpoint: Path, *, resume: bool, processes: bool, progress: bool
) -> LearnedPolicy:
    """Each round is seeded afresh, so a resumed run ends with the same weights as an unbroken one."""
    saved = _checkpoint_to_resume(checkpoint, recipe, resume)
    makers: list = [partial(_make_env, recipe, _make_reward(recipe.reward))] * recipe.envs
    envs: VecEnv = SubprocVecEnv(makers) if processes else DummyVecEnv(makers)
    with _one_thread(), closing(envs):
        learner, returns = _learner(recipe, envs), []
        if saved:
            _restore(learner, saved)
            returns = saved.card["returns"]
        with tqdm(
            desc="training", total=steps, initial=learner.num_timesteps, unit="step", disable=not progress
        ) as bar:
            while (done := learner.num_timesteps) < steps:
                learner.set_random_seed(int(np.random.SeedSequence([recipe.seed, done]).generate_state(1)[0] >> 1))
                learner.set_env(envs)
                learner.learn(min(steps - done, _ROLLOUT * _ROLLOUTS_A_ROUND * recipe.envs), reset_num_timesteps=False)
                if episodes := learner.ep_info_buffer:
                    returns.append(round(float(np.mean([episode["r"] for episode in episodes])), 3))
                    episodes.clear()
                    bar.set_postfix(reward=returns[-1], refresh=False)
                card = {"steps": learner.num_timesteps, "goal": steps, "returns": returns}
                save_model(checkpoint, ModelFile(_CHECKPOINT, "sb3", _state(learner), [], {}, asdict(recipe), card))
                bar.update(min(learner.num_timesteps, steps) - done)
    policy = LearnedPolicy.from_learner(learner)
    policy.card = asdict(recipe) | {"steps": learner.num_timesteps, "returns": returns, "caveat": TWIN_CAVEAT}
    return policy


def _make_reward(name: str) -> Reward:
    if ":" in name:
        return users_object(name, "reward")
    if name not in REWARDS:
        raise unknown_name("reward", name, REWARDS)
    return REWARDS[name]()


def _make_env(recipe: Recipe, reward: Reward) -> Monitor:
    return Monitor(SafeTaps(SonicTapEnv(audio=recipe.audio, reward=reward), continuous=recipe.algorithm == "sac"))


def _learner(recipe: Recipe, envs: VecEnv) -> PPO | SAC:
    def rate(_: float) -> float:  # by the steps made and not those left, so that a run can be lengthened
        return _RATES[recipe.algorithm] / (1 + (learner.num_timesteps if learner else 0) / _HALF_RATE_STEPS)

    learner = None
    shared: dict[str, Any] = {"learning_rate": rate, "gamma": 0.85, "seed": recipe.seed % 2**31, "device": "cpu"}
    shared |= {"batch_size": _ROLLOUT, "policy_kwargs": {"net_arch": [64, 64], "activation_fn": torch.nn.Tanh}}
    if recipe.algorithm == "ppo":
        learner = PPO("MlpPolicy", envs, n_steps=_ROLLOUT, n_epochs=8, gae_lambda=0.5, ent_coef=0.02, **shared)
    else:
        learner = SAC("MlpPolicy", envs, buffer_size=50_000, ent_coef="auto_0.02", **shared)
    return learner


def _checkpoint_to_resume(path: Path, recipe: Recipe, resume: bool) -> ModelFile | None:
    if not path.exists():
        if resume:
            raise InputError(f"there is no checkpoint {path} to resume; give the same --out, or leave out --resume")
        return None
    saved = load_model(path, _CHECKPOINT)
    if not resume:
        if saved.card["steps"] < saved.card["goal"]:
            raise InputError(f"{path} holds an unfinished run; add --resume, or delete it to start again")
        return None
    changed = [f"{name} {value}" for name, value in saved.settings.items() if getattr(recipe, name, None) != value]
    if changed:
        raise InputError(f"{path} was trained with {', '.join(changed)}; resume it with the same")
    return saved


def _tensors(learner: PPO | SAC) -> dict[str, Any]:
    return learner.policy.state_dict() | ({"entropy": learner.log_ent_coef} if isinstance(learner, SAC) else {})


def _optimizers(learner: PPO | SAC) -> list[Any]:
    if isinstance(learner, SAC):
        return [learner.actor.optimizer, learner.critic.optimizer, learner.ent_coef_optimizer]
    return [learner.policy.optimizer]


def _state(learner: PPO | SAC) -> dict[str, np.ndarray]:
    """The learner as plain arrays, since Stable-Baselines3's own files are pickles."""
    arrays = prefixed("network", {name: tensor.detach().numpy() for name, tensor in _tensors(learner).items()})
    for number, optimizer in enumerate(_optimizers(learner)):
        for index, moments in optimizer.state_dict()["state"].items():
            arrays |= prefixed(f"optimizer{number}.{index}", {name: value.numpy() for name, value in moments.items()})
    if buffer := getattr(learner, "replay_buffer", None):
        arrays |= prefixed("buffer", {name: getattr(buffer, name)[: buffer.size()] for name in _BUFFER})
    return arrays


def _restore(learner: PPO | SAC, saved: ModelFile) -> None:
    learner.num_timesteps = saved.card["steps"]
    for name, tensor in _tensors(learner).items():
        tensor.detach().copy_(torch.tensor(saved.arrays[f"network.{name}"]))
    for number, optimizer in enumerate(_optimizers(learner)):
        state = optimizer.state_dict()
        for key, array in saved.arrays_under(f"optimizer{number}").items():
            index, name = key.split(".")
            state["state"].setdefault(int(index), {})[name] = torch.tensor(array)
        optimizer.load_state_dict(state)
    if buffer := getattr(learner, "replay_buffer", None):
        for name, array in saved.arrays_under("buffer").items():
            getattr(buffer, name)[: len(array)] = array
        laps, buffer.pos = divmod(learner.num_timesteps // learner.n_envs, buffer.buffer_size)
        buffer.full = laps > 0


@contextmanager
def _one_thread() -> Iterator[None]:
    """More threads only slow so small a network, and their number would change its last bits."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
