"""Checking where `calibrate` and `compare` will write."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError


def check_folder(folder: Path) -> None:
    """That it can be made and written to, before any time is spent."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"{existing} is not a folder that can be written to; choose another --out")


def check_free(files: Iterable[Path], *, force: bool) -> None:
    """Nothing is replaced unasked."""
    for file in files:
        if file.is_dir():
            raise InputError(f"{file} is a folder; choose another --out")
        if file.exists() and not force:
            raise InputError(f"{file} exists; choose another --out, or replace it with --force")
