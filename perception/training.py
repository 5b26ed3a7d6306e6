"""The one torch training loop: seeded, resumable, and keeping the weights that validate best."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from tqdm import tqdm

from ..errors import InputError, SonicTapError
from ..recordings.files import to_json
from .model_files import ModelFile, load_model, prefixed, save_model


@dataclass(frozen=True)
class Schedule:
    """How to optimise. A "step" `decay` multiplies the rate by `step_factor` every `step_epochs`."""

    epochs: int = 30
    learning_rate: float = 1e-3
    optimizer: Literal["adamw", "adam", "sgd"] = "adamw"
    weight_decay: float = 0.0
    momentum: float = 0.9
    decay: Literal["cosine", "step", "none"] = "cosine"
    step_epochs: int = 10
    step_factor: float = 0.1
    warmup_epochs: float = 0.0
    clip_norm: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.epochs < 1 or not self.learning_rate > 0:
            raise InputError(f"epochs and learning rate must be positive, not {self.epochs} and {self.learning_rate}")

    def rate_at(self, epoch: float) -> float:
        factor = {
            "cosine": (1 + math.cos(math.pi * epoch / self.epochs)) / 2,
            "step": self.step_factor ** (epoch // self.step_epochs),
            "none": 1.0,
        }[self.decay]
        return self.learning_rate * factor * (epoch / self.warmup_epochs if epoch < self.warmup_epochs else 1)


@dataclass
class History:
    """Mean training loss and validation score of each epoch, and the epoch whose weights were kept."""

    losses: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    best_epoch: int = 0


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def seeded(*seed: int) -> Iterator[np.random.Generator]:
    """Seed torch within the block, as when building a network, and leave the caller's random state alone."""
    random = np.random.default_rng(seed)
    with torch.random.fork_rng():
        torch.manual_seed(int(random.integers(2**62)))
        yield random


def shuffled_batches(count: int, size: int, random: np.random.Generator) -> list[np.ndarray]:
    """The numbers below `count` in batches of nearly equal length, none over `size`."""
    return np.array_split(random.permutation(count), -(-count // size))


def network_arrays(network: torch.nn.Module, *, half: bool = False) -> dict[str, np.ndarray]:
    """A copy of the weights for a `ModelFile`. With `half`, matrices and kernels take half the space."""
    return {
        name: (value.half() if half and value.is_floating_point() and value.ndim > 1 else value)
        .numpy(force=True)
        .copy()
        for name, value in network.state_dict().items()
    }


def load_network(network: torch.nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    """Put stored weights into a network, and make it ready to predict."""
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise InputError(f"the stored weights do not fit the network: {error}") from None
    network.eval()


def fit(
    network: torch.nn.Module,
    batches: Callable[[int, np.random.Generator], Any],
    loss: Callable[[Any, torch.device], torch.Tensor],
    schedule: Schedule,
    *,
    validate: Callable[[torch.device], float] | None = None,
    checkpoints: Path | None = None,
    data_key: str = "",
    device: torch.device | None = None,
    progress: bool = False,
) -> History:
    """Train `network` in place, and leave it on the CPU, ready to predict.

    `batches(epoch, random)` gives an epoch's batches, as a list or `DataLoader`; `loss(batch, device)` gives
    one's loss. `validate(device)` gives a score, higher for better: the best epoch's weights are kept.

    With a folder for `checkpoints`, a stopped run resumes to the same result when started again with the same
    first weights, schedule and `data_key` (a digest of the data and all else that the callbacks depend on).
    """
    checkpoint = checkpoints and checkpoints / _checkpoint_name(network, schedule, data_key)
    device = device or best_device()
    network.to(device)
    optimizer = _optimizer(network, schedule)
    history, best = History(), {}
    if checkpoint and checkpoint.exists():
        history, best = _resume(checkpoint, network, optimizer)
    done = len(history.losses)
    epochs = range(done, schedule.epochs)
    bar = tqdm(epochs, "training", schedule.epochs, initial=done, unit="epoch", disable=not progress)
    for epoch in bar:
        with seeded(schedule.seed, epoch) as random:
            network.train()
            work, total = batches(epoch, random), torch.zeros((), device=device)
            for number, batch in enumerate(work):
                for group in optimizer.param_groups:
                    group["lr"] = schedule.rate_at(epoch + (number + 0.5) / len(work))
                optimizer.zero_grad()
                value = loss(batch, device)
                value.backward()
                if schedule.clip_norm:
                    torch.nn.utils.clip_grad_norm_(network.parameters(), schedule.clip_norm)
                optimizer.step()
                total += value.detach()
            history.losses.append(total.item() / len(work))
            if not math.isfinite(history.losses[-1]):
                raise SonicTapError(f"training diverged in epoch {epoch + 1}; lower the learning rate")
            network.eval()
            if validate:
                with torch.no_grad():
                    history.scores.append(float(validate(device)))
        if not validate or history.scores[-1] >= max(history.scores):
            history.best_epoch, best = epoch, network_arrays(network)
        bar.set_postfix({"loss": history.losses[-1]} | ({"best": max(history.scores)} if validate else {}))
        if checkpoint:
            _store(checkpoint, network, optimizer, history, best)
    load_network(network.cpu(), best)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return history


def _optimizer(network: torch.nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
    if schedule.optimizer == "sgd":
        return torch.optim.SGD(learnt, momentum=schedule.momentum, weight_decay=schedule.weight_decay)
    kind = torch.optim.AdamW if schedule.optimizer == "adamw" else torch.optim.Adam
    return kind(learnt, weight_decay=schedule.weight_decay, fused=True)


def _checkpoint_name(network: torch.nn.Module, schedule: Schedule, data_key: str) -> str:
    digest = hashlib.sha256(to_json([asdict(schedule), data_key]).encode())
    for array in network_arrays(network).values():
        digest.update(array.tobytes())
    return f"{digest.hexdigest()[:24]}.safetensors"


def _store(
    path: Path,
    network: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    history: History,
    best: dict[str, np.ndarray],
) -> None:
    arrays = prefixed("last", network_arrays(network)) | prefixed("best", best)
    for number, state in optimizer.state_dict()["state"].items():
        arrays |= prefixed(f"optimizer.{number}", {name: value.numpy(force=True) for name, value in state.items()})
    save_model(path, ModelFile("checkpoint", "torch", arrays, settings=asdict(history)))


def _resume(
    path: Path, network: torch.nn.Module, optimizer: torch.optim.Optimizer
) -> tuple[History, dict[str, np.ndarray]]:
    stored = load_model(path, "checkpoint")
    load_network(network, stored.arrays_under("last"))
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in stored.arrays_under("optimizer").items():
        number, name = key.split(".")
        state.setdefault(int(number), {})[name] = torch.tensor(array)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return History(**stored.settings), stored.arrays_under("best")
