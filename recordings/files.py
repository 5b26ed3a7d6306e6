"""Names of a data set's files, and ways to write them that survive a crash."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..assets.files import check_file
from ..errors import InputError

FORMAT = "sonictap-dataset"
VERSION = 1

MANIFEST = "dataset.json"
EPISODES = "episodes"
STAGING = ".staging"
JOURNALS = ".journals"
LOCK = ".lock"

EPISODE_INFO = "episode.json"
STEPS = "steps.parquet"
ARRAYS = "arrays.parquet"

_MOST_JSON_BYTES = 500_000_000
_SIGNS_OF_DAMAGE = (OSError, ValueError, LookupError, TypeError, OverflowError, RecursionError, pa.ArrowException)


def _plain(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    raise TypeError(f"{type(value).__name__} is not a number, text, list or dictionary")


def to_json(value: Any, *, indent: int | None = None) -> str:
    """Canonical JSON: equal values give equal text."""
    try:
        return json.dumps(value, default=_plain, sort_keys=True, allow_nan=False, indent=indent)
    except (TypeError, ValueError) as error:
        raise InputError(f"settings, labels and metadata must be finite JSON values: {error}") from error


def sync(path: Path) -> None:
    """Force a file, or a folder's list of names, onto the disk."""
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder, and journals its names itself
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish(staged: Path, destination: Path) -> None:
    """Move a finished file or flat folder into place: after any crash it is there whole or not at all."""
    for path in (*staged.glob("*"), staged):
        sync(path)
    staged.replace(destination)
    sync(destination.parent)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the many ways in which a damaged file fails into one error that names it."""
    try:
        yield
    except InputError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(f"{path} is damaged or missing: {error}") from error


def read_versioned(path: Path, format_name: str, newest: int) -> dict[str, Any]:
    """A JSON file of ours, refusing other programs' files and versions newer than this release."""
    check_file(path, _MOST_JSON_BYTES, "is it the right file?")
    with reading(path):
        content = json.loads(path.read_bytes())
        if not isinstance(content, dict) or content.get("format") != format_name:
            raise InputError(f"{path} is not a {format_name} file")
        if content["version"] > newest:
            raise InputError(
                f"{path} has format version {content['version']} and this release reads up to {newest}; "
                "upgrade sonictap"
            )
    return content


def _why_no_set(folder: Path) -> str:
    if not folder.is_dir():
        return "it is a file; name the set's folder, unpacked" if folder.exists() else "there is no such folder"
    nearby = [*(parent / MANIFEST for parent in folder.absolute().parents[:2]), *sorted(folder.glob(f"*/{MANIFEST}"))]
    if found := next((path for path in nearby if path.is_file()), None):
        return f"it has no {MANIFEST}; did you mean {found.parent}?"
    return f"it has no {MANIFEST}; `sonictap import` makes a set from a folder of recordings"


def read_settings(folder: Path) -> dict[str, Any]:
    """The settings that a data set was made with."""
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a SonicTap data set: {_why_no_set(folder)}")
    with reading(path):
        return dict(read_versioned(path, FORMAT, VERSION)["settings"])
