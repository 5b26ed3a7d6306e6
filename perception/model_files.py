"""A model on disk: one safetensors file whose JSON header says how to use it. See docs/perception.md."""

import json
import uuid
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ..assets.files import check_file
from ..errors import InputError
from ..recordings.files import publish, to_json

VERSION = 1
SHIPPED = Path(__file__).parent / "weights"
TWIN_CAVEAT = "Trained on the twin alone. Accuracy on the twin is not accuracy on a rig."

_HEADER_KEY = "sonictap-model"


@dataclass(frozen=True, eq=False)
class ModelFile:
    """All that a model needs. Everything but `arrays` is plain JSON.

    `kind` names the architecture within its `task`, and `settings` rebuild it. `preprocessing` says what its
    input must look like, such as the sample rate. `card` is for people: training data, scores and caveats.
    """

    task: str
    kind: str
    arrays: Mapping[str, np.ndarray]
    classes: list[str] = field(default_factory=list)
    preprocessing: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    card: dict[str, Any] = field(default_factory=dict)

    def arrays_under(self, prefix: str) -> dict[str, np.ndarray]:
        """The arrays named `prefix.NAME`, by NAME. The inverse of `prefixed`."""
        start = f"{prefix}."
        return {name.removeprefix(start): array for name, array in self.arrays.items() if name.startswith(start)}


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def check_destination(path: str | Path) -> Path:
    """Refuse to overwrite anything but a model. Call it before long training, too."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file, such as {path / 'model.safetensors'}")
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            if _HEADER_KEY.encode() not in file.read(64):
                raise InputError(f"{path} exists and is not a SonicTap model; choose another name")
    return path


def save_model(path: str | Path, model: ModelFile) -> Path:
    """Write a model, whole or not at all. Equal models give equal bytes."""
    path = check_destination(path)
    arrays = {name: np.asarray(array, order="C") for name, array in model.arrays.items()}
    header = {name: value for name, value in vars(model).items() if name != "arrays"}
    text = to_json(header | {"version": VERSION, "checksum": _checksum(arrays)})
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        staged.write_bytes(safetensors.numpy.save(arrays, {_HEADER_KEY: text}))
        publish(staged, path)
    finally:
        staged.unlink(missing_ok=True)
    return path


def load_model(path: str | Path, task: str | None = None, *, kinds: Sequence[str] = ()) -> ModelFile:
    """Read a model, refusing files that are foreign, damaged, too new or for another `task` or `kinds` of model."""
    path = Path(path).expanduser()
    check_file(path)
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            text = (file.metadata() or {}).get(_HEADER_KEY)
            if text is None:
                raise InputError(f"{path} holds another program's weights, not a SonicTap model")
            header = json.loads(text)
            if header["version"] > VERSION:
                raise InputError(
                    f"{path} has model format {header['version']} and this release reads up to {VERSION}; "
                    "upgrade sonictap"
                )
            arrays = file.get_tensors()
        if header["checksum"] != _checksum(arrays):
            raise InputError(f"{path} is damaged: its weights do not match their checksum")
        parts = ("task", "kind", "classes", "preprocessing", "settings", "card")
        model = ModelFile(arrays=arrays, **{name: header[name] for name in parts})
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is cut short, damaged or not a model from `sonictap train`: {error}") from None
    if task is not None and model.task != task:
        raise InputError(f"{path} is a model for the task {model.task!r}, not {task!r}")
    if kinds and model.kind not in kinds:
        raise InputError(f"{path} is a kind of model, {model.kind!r}, that this release lacks; upgrade sonictap")
    return model


def shipped_model(name: str) -> Path:
    """Where the package keeps its model `name`."""
    return SHIPPED / f"{name}.safetensors"


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return checksum
