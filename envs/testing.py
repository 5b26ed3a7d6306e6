"""Regression tests: store a small snapshot of a seeded episode, and compare later runs with it.

A snapshot keeps a digest of every signal, for the exact comparison on the machine that made it. For other
machines it also keeps the small values themselves and a sketch of each sound.
"""

import hashlib
import json
import platform
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from ..errors import InputError
from ..recordings.files import publish, read_versioned, reading
from ..recordings.signals import FULL_SCALE

FORMAT = "sonictap-snapshot"
VERSION = 1

Actions = Iterable[Any] | Callable[[Any], Any]

_MOST_VALUES_KEPT = 256
_SKETCH_SIZE = 24
_MOST_DIFFERENCES_SHOWN = 6
_SELF = "observation"  # the name of an observation that is not a dictionary


class SnapshotMismatch(AssertionError):
    """An episode no longer matches its snapshot."""


@dataclass(frozen=True)
class Tolerance:
    """How far a run on another machine may differ."""

    absolute: float = 1e-5  # in each value's SI unit
    relative: float = 1e-5
    decibels: float = 0.5  # for the levels in `summary`
    sound: float = 0.02  # change of a channel's magnitude spectrum, as a share of its size
    sound_floor: float = 0.25 / FULL_SCALE  # RMS; rounding to 16 bits can move a quiet channel this much


def _machine() -> str:
    """A digest of all that decides how sums are rounded: the processor and the numerical libraries."""
    import scipy.linalg  # noqa: F401  (loads the second BLAS, so that the answer is the same at any time)
    from llvmlite import binding
    from numba import config
    from threadpoolctl import threadpool_info

    blas = sorted(
        {
            str([pool.get(key) for key in ("internal_api", "version", "architecture", "num_threads")])
            for pool in threadpool_info()
            if pool["user_api"] == "blas"
        }
    )
    processor = getattr(config, "CPU_NAME", None) or binding.get_host_cpu_name()
    simd = np.show_config("dicts").get("SIMD Extensions")
    libraries = [version(name) for name in ("numpy", "scipy", "numba", "pybullet")]
    parts = [platform.system(), platform.machine(), platform.libc_ver(), processor, simd, blas, libraries]
    return hashlib.sha256(str(parts).encode()).hexdigest()[:16]


def _sketch(channels: np.ndarray) -> np.ndarray:
    """A count sketch of each magnitude spectrum, (channels, 24).

    The distance between two sketches estimates the RMS distance between their spectra, to about 15%.
    """
    length = channels.shape[1]
    spectra = np.abs(np.fft.rfft(channels.astype(np.float64))) * np.sqrt(2) / length
    spectra = np.pad(spectra, ((0, 0), (0, -spectra.shape[1] % _SKETCH_SIZE)))
    # Signs from a hash, as no random generator promises the same stream for ever.
    signs = np.frombuffer(hashlib.shake_128(FORMAT.encode()).digest(spectra.shape[1]), np.uint8) % 2 * 2.0 - 1
    return (spectra * signs).reshape(len(channels), -1, _SKETCH_SIZE).sum(axis=1)


def _summarise(name: str, value: Any) -> dict[str, Any]:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise InputError(f"a snapshot holds numbers, and {name!r} is a {type(value).__name__}")
    summary: dict[str, Any] = {
        "shape": list(array.shape),
        "digest": hashlib.sha256(array.astype(np.float64).tobytes()).hexdigest()[:16],
    }
    if array.size <= _MOST_VALUES_KEPT:
        return summary | {"values": _rounded(array, 9)}
    return summary | {"sketch": _rounded(_sketch(array.reshape(len(array) if array.ndim > 1 else 1, -1)), 5)}


def _checked(summary: dict[str, Any]) -> dict[str, Any]:
    """A stored summary. Raises if an edit or a merge has left it unfit to compare."""
    shape = summary["shape"]
    if "sketch" in summary:
        kept = {"sketch": np.array(summary["sketch"], float).reshape(shape[0] if shape[1:] else 1, _SKETCH_SIZE)}
    else:
        kept = {"values": np.array(summary["values"], float).reshape(shape)}
    return {"shape": shape, "digest": summary["digest"]} | {key: array.ravel().tolist() for key, array in kept.items()}


def _rounded(array: np.ndarray, digits: int) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in array.astype(np.float64).flat]


def _signals(observation: Any, **outcome: Any) -> dict[str, Any]:
    named = dict(observation) if isinstance(observation, Mapping) else {_SELF: observation}
    return {name: _summarise(name, value) for name, value in (named | outcome).items() if value is not None}


def _play(env: gym.Env, actions: Actions, seed: int, options: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
    observation, _ = env.reset(seed=seed, options=options)
    yield _signals(observation)
    if callable(actions):
        if hasattr(actions, "reset"):
            actions.reset(seed)  # pyright: ignore[reportFunctionMemberAccess]
        choose = actions
    else:
        remaining = iter(actions)
        choose = lambda _: next(remaining, None)  # noqa: E731
    while (action := choose(observation)) is not None:
        observation, reward, terminated, truncated, info = env.step(action)
        yield _signals(
            observation, action=info.get("action"), reward=reward, terminated=terminated, truncated=truncated
        )
        if terminated or truncated:
            return


@dataclass(frozen=True)
class Snapshot:
    """A summary of each signal at the reset (`steps[0]`) and after each step."""

    steps: list[dict[str, Any]]
    machine: str

    @classmethod
    def take(
        cls,
        env: gym.Env,
        actions: Actions,
        *,
        seed: int = 0,
        options: dict[str, Any] | None = None,
        steps: int | None = None,
    ) -> "Snapshot":
        """Run one episode, of at most `steps` steps. `actions` is a list of actions, or a policy."""
        if isinstance(actions, str) or not (callable(actions) or isinstance(actions, Iterable)):
            raise InputError(f"give a list of actions, or a policy such as make_policy('heuristic'), not {actions!r}")
        played = islice(_play(env, actions, seed, options), None if steps is None else steps + 1)
        return cls(list(played), _machine())

    def save(self, path: str | Path) -> None:
        """Write JSON with one line for each signal, so that a diff shows what moved."""
        path = Path(path)
        steps = ",\n".join(
            "{\n" + ",\n".join(f" {json.dumps(name)}: {json.dumps(step[name])}" for name in sorted(step)) + "\n}"
            for step in self.steps
        )
        head = f'"format": "{FORMAT}", "version": {VERSION}, "machine": "{self.machine}"'
        path.parent.mkdir(parents=True, exist_ok=True)
        staged = path.with_name(f"{path.name}.partial")
        staged.write_text(f'{{{head}, "steps": [\n{steps}\n]}}\n', encoding="utf-8")
        publish(staged, path)

    @classmethod
    def load(cls, path: str | Path) -> "Snapshot":
        stored = read_versioned(Path(path), FORMAT, VERSION)
        with reading(Path(path)):
            return cls([{name: _checked(step[name]) for name in step} for step in stored["steps"]], stored["machine"])

    def differences(
        self, now: "Snapshot", *, tolerance: Tolerance | None = None, ignore: Collection[str] = ()
    ) -> list[str]:
        """One line for each signal that moved, earliest first.

        With no `tolerance`, the comparison is exact if both come from one machine, else within `Tolerance()`.
        """
        if tolerance is None and self.machine != now.machine:
            tolerance = Tolerance()
        found, ignored = [], {ignore} if isinstance(ignore, str) else set(ignore)
        for number, (before, after) in enumerate(zip(self.steps, now.steps, strict=False)):
            for name in sorted((before.keys() | after.keys()) - ignored):
                allowed = (
                    replace(tolerance, absolute=tolerance.decibels) if tolerance and name == "summary" else tolerance
                )
                if change := _change(before.get(name), after.get(name), allowed):
                    found.append(f"{f'step {number}' if number else 'reset'}: {name}{change}")
        if len(self.steps) != len(now.steps):
            found.append(f"the episode had {len(self.steps) - 1} steps and now has {len(now.steps) - 1}")
        return found


def _change(before: dict[str, Any] | None, after: dict[str, Any] | None, tolerance: Tolerance | None) -> str:
    """How a signal moved, to follow its name; empty if it did not."""
    if before is None or after is None:
        return " is new" if before is None else " is gone"
    if before["shape"] != after["shape"]:
        return f" had shape {tuple(before['shape'])} and now has {tuple(after['shape'])}"
    if before["digest"] == after["digest"]:
        return ""
    measure = _sound_change if "sketch" in before else _value_change
    if tolerance is not None:
        return measure(before, after, tolerance)
    return measure(before, after, Tolerance(0, 0, 0, 0, 0)) or " changed, too slightly or subtly to measure here"


def _value_change(before: dict[str, Any], after: dict[str, Any], tolerance: Tolerance) -> str:
    old, new = np.array(before["values"]), np.array(after["values"])
    moved = ~np.isclose(new, old, tolerance.relative, tolerance.absolute, equal_nan=True)
    if not moved.any():
        return ""
    worst = np.argmax(np.where(moved, np.abs(new - old), -1))
    place = [int(index) for index in np.unravel_index(worst, before["shape"])] or ""
    return f"{place} was {old[worst]:.9g} and is now {new[worst]:.9g}"


def _sound_change(before: dict[str, Any], after: dict[str, Any], tolerance: Tolerance) -> str:
    old, new = (np.reshape(summary["sketch"], (-1, _SKETCH_SIZE)) for summary in (before, after))
    size, distance = np.linalg.norm(old, axis=1), np.linalg.norm(new - old, axis=1)
    moved = ~(distance <= tolerance.sound * size + tolerance.sound_floor)
    if not moved.any():
        return ""
    shares = distance / np.maximum(size, 1 / FULL_SCALE)
    worst = int(np.argmax(np.where(moved, shares, -1)))
    return f"[{worst}] has a spectrum that moved by {100 * shares[worst]:.3g}%"


def assert_matches_snapshot(
    path: str | Path,
    env: gym.Env,
    actions: Actions,
    *,
    seed: int = 0,
    options: dict[str, Any] | None = None,
    steps: int | None = None,
    tolerance: Tolerance | None = None,
    ignore: Collection[str] = (),
    update: bool = False,
) -> None:
    """Run an episode as `Snapshot.take` does, and raise `SnapshotMismatch` unless it matches the file.

    With `update`, write the file instead. A missing file fails, so that a test cannot pass by mistake.
    """
    __tracebackhide__ = True
    now = Snapshot.take(env, actions, seed=seed, options=options, steps=steps)
    mend = "run pytest --sonictap-update, or pass update=True"
    if update:
        return now.save(path)
    if not Path(path).exists():
        raise SnapshotMismatch(f"there is no snapshot at {path}; to write it, {mend}")
    stored = Snapshot.load(path)
    if found := stored.differences(now, tolerance=tolerance, ignore=ignore):
        exact = tolerance is None and stored.machine == now.machine
        how = "exactly, as this machine made it" if exact else f"within {tolerance or Tolerance()}"
        hidden = len(found) - _MOST_DIFFERENCES_SHOWN
        lines = found[:_MOST_DIFFERENCES_SHOWN] + [f"and {hidden} more"] * (hidden > 0)
        raise SnapshotMismatch(
            "\n  ".join([f"the episode differs from {path} (compared {how}):", *lines])
            + f"\nIf the change is meant, {mend}."
        )
