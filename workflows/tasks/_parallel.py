"""Filling the tasks' cache on every core."""

import os
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from ...errors import SonicTapError

Job = TypeVar("Job")


def on_every_core(work: Callable[[Job], None], jobs: Sequence[Job], fewest: int, title: str, *, progress: bool) -> None:
    """Fewer than `fewest` jobs are not worth starting workers for, and run in this process."""
    from ...threads import one_thread
    from ..collect_workers import Failure, run_locally

    here = ((job, one_thread()(work)(job)) for job in jobs)
    finished = here if len(jobs) < fewest else run_locally(work, jobs, os.cpu_count() or 1)
    for job, result in tqdm(finished, title, len(jobs), leave=False, disable=not progress):
        if isinstance(result, Failure):
            raise SonicTapError(f"{title} failed for {job}: {result.reason}")


def save_arrays(path: Path, **arrays: Any) -> None:
    """The file appears whole or not at all, even if several processes write it."""
    staged = path.with_name(f".{uuid.uuid4().hex}.npz")
    np.savez(staged, **arrays)
    staged.replace(path)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as stored:
        return dict(stored)
