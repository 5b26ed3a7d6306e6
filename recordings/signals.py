"""Sampled signals, stored without loss in Feather files that hold one compressed batch for each channel."""

import hashlib
import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..errors import InputError
from .files import reading

FULL_SCALE = 32768
SAMPLE_TYPES = ("int16", "float32", "float64")

# Where a signal lies: `channels` batches from `batch`, which are `channels * length` rows from `row`.
LOCATION = pa.struct(
    [
        ("type", pa.string()),
        ("batch", pa.int64()),
        ("row", pa.int64()),
        ("channels", pa.int64()),
        ("length", pa.int64()),
        ("rate", pa.float64()),
    ]
)

_PIECE = 1 << 20  # samples
_WRITING = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", 1), use_threads=False)
_READING = pa.ipc.IpcReadOptions(use_threads=False)


@dataclass(frozen=True, eq=False)
class Signal:
    """Evenly spaced float `samples`, (channels, n), at `rate` Hz. Audio has a full scale of 1."""

    samples: np.ndarray
    rate: float

    def __post_init__(self) -> None:
        samples = np.atleast_2d(self.samples)
        if samples.ndim != 2 or samples.dtype.kind != "f" or len(samples) == 0:
            raise InputError(
                f"a signal's samples are floats of shape (channels, n), not {samples.dtype} {samples.shape}"
            )
        if not (math.isfinite(self.rate) and self.rate > 0):
            raise InputError(f"a signal's rate is a positive number of hertz, not {self.rate}")
        object.__setattr__(self, "samples", samples)


@lru_cache(maxsize=4096)  # joining a path takes a tenth of the time of reading a window
def sample_file(folder: Path, sample_type: str) -> Path:
    if sample_type not in SAMPLE_TYPES:
        raise InputError(f"{folder} is damaged: it names samples of type {sample_type!r}")
    return folder / f"samples-{sample_type}.feather"


def _narrowest(samples: np.ndarray) -> np.ndarray:
    """The samples in the smallest stored type that holds every one exactly."""
    # In pieces, as the comparisons would otherwise take three times the memory of a long recording.
    pieces = [slice(start, start + _PIECE) for start in range(0, samples.shape[1], _PIECE)]
    with np.errstate(invalid="ignore", over="ignore"):
        counts = np.empty(samples.shape, np.int16)
        for piece in pieces:
            counts[:, piece] = scaled = samples[:, piece] * np.float32(FULL_SCALE)
            if not np.array_equal(counts[:, piece], scaled):
                break
        else:
            return counts
        single = np.ascontiguousarray(samples, np.float32)
    if samples.dtype == np.float32 or np.array_equal(single, samples, equal_nan=True):
        return single
    return np.ascontiguousarray(samples, np.float64)


class SampleWriter:
    """Streams one episode's signals to disk, so that memory does not grow with its length."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: dict[str, tuple[pa.NativeFile, Any]] = {}
        self._ends: dict[str, tuple[int, int]] = {}
        self._hashes: dict[str, Any] = {}

    def add(self, signal: Signal) -> dict[str, Any]:
        """Write a signal and return its `LOCATION`."""
        stored = _narrowest(signal.samples)
        sample_type = stored.dtype.name
        batches = [pa.record_batch([pa.array(channel)], names=["sample"]) for channel in stored]
        if sample_type not in self._open:
            sink = pa.OSFile(str(sample_file(self._folder, sample_type)), "wb")
            self._open[sample_type] = sink, pa.ipc.new_file(sink, batches[0].schema, options=_WRITING)
        for batch in batches:
            self._open[sample_type][1].write_batch(batch)
        self._hashes.setdefault(sample_type, hashlib.sha256()).update(stored)
        first_batch, first_row = self._ends.get(sample_type, (0, 0))
        self._ends[sample_type] = first_batch + len(stored), first_row + stored.size
        channels, length = stored.shape
        return {
            "type": sample_type,
            "batch": first_batch,
            "row": first_row,
            "channels": channels,
            "length": length,
            "rate": float(signal.rate),
        }

    def close(self) -> dict[str, str]:
        """Finish the files and return the digest of each type's samples."""
        while self._open:
            sink, writer = self._open.popitem()[1]
            with sink:
                writer.close()
        return {sample_type: digest.hexdigest() for sample_type, digest in self._hashes.items()}


def read_samples(folder: Path, sample_type: str, batch: int, channels: int = 1) -> np.ndarray:
    """(channels, n) floats, from consecutive batches of an episode's sample file."""
    path = sample_file(folder, sample_type)
    with reading(path), pa.OSFile(str(path)) as source:
        file = pa.ipc.open_file(source, options=_READING)
        stored = [file.get_batch(batch + i).column(0).to_numpy() for i in range(channels)]
        samples = np.array(stored, np.float32 if sample_type == "int16" else sample_type)
    if sample_type == "int16":
        samples *= 1 / FULL_SCALE
    return samples


def digest_samples(folder: Path) -> dict[str, str]:
    """What `SampleWriter.close` returned, computed again from the files."""
    digests = {}
    for sample_type in SAMPLE_TYPES:
        path = sample_file(folder, sample_type)
        if path.exists():
            digest = hashlib.sha256()
            with reading(path), pa.OSFile(str(path)) as source:
                file = pa.ipc.open_file(source, options=_READING)
                for batch in range(file.num_record_batches):
                    digest.update(file.get_batch(batch).column(0).to_numpy())
            digests[sample_type] = digest.hexdigest()
    return digests
