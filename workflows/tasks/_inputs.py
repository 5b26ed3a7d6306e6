"""What `predict` is given: recordings, folders of them, and data sets."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ...errors import InputError
from ...perception.clips import step_signals
from ...recordings import Episode, Signal, open_dataset
from ...recordings.files import MANIFEST
from ...recordings.importers.sources import recording_files
from ._clip_options import read_recording

Origin = dict[str, Any]  # the first columns of a row of answers: the file, and any episode and step


def is_data_set(path: Path) -> bool:
    return (Path(path) / MANIFEST).exists()


def read_inputs(
    files: Sequence[Path], rate: float | None = None, *, progress: bool = False
) -> Iterator[tuple[Origin, Episode | Signal]]:
    """Each file, each recording in or below a folder, and each episode of a data set."""
    found: list[tuple[Path, Episode | None]] = []
    for path in map(Path, [files] if isinstance(files, str | Path) else files):
        if is_data_set(path):
            inside = [(path, episode) for episode in open_dataset(path)]
        else:
            inside = [(file, None) for file in (recording_files(path) if path.is_dir() else [path])]
        if not inside:
            raise InputError(f"{path} holds no recordings")
        found += inside
    for path, episode in tqdm(
        found, "predicting", delay=1, disable=not (progress and sys.stderr.isatty()), leave=False
    ):
        if episode is None:
            yield {"file": str(path)}, read_recording(path, rate, progress=progress)
        else:
            yield {"file": str(path), "episode": episode.key}, episode


def read_steps(
    files: Sequence[Path], primitive: str, rate: float | None = None, *, progress: bool = False
) -> Iterator[tuple[Origin, Signal]]:
    """As `read_inputs`, with an episode giving each of its steps of `primitive`, or its imported ones."""
    heard = False
    for origin, source in read_inputs(files, rate, progress=progress):
        for step, signal in step_signals(source, primitive) if isinstance(source, Episode) else [(None, source)]:
            heard = True
            yield origin | ({} if step is None else {"step": step}), signal
    if not heard:
        raise InputError(f"the data holds no imported recording, and no {primitive} that heard an object")


@contextmanager
def blaming(origin: Origin) -> Iterator[None]:
    """Say which input an error is about."""
    try:
        yield
    except InputError as error:
        place = ", ".join(value if name == "file" else f"{name} {value}" for name, value in origin.items())
        raise InputError(f"{place}: {error}") from None
