"""Accelerometer and other time series, from CSV, NPY and NPZ files."""

import math
import re
import zipfile
import zlib
from array import array
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from ...errors import InputError
from .audio import Flaw, level_flaws
from .tables import Row, column_key, find_start, parse_number, read_text, split_rows

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SERIES_SUFFIXES = (*TEXT_SUFFIXES, ".npy", ".npz")
RATE_NAMES = ("rate", "rate_hz", "sample_rate", "sample_rate_hz", "sampling_rate", "samplerate", "sr", "fs")
MOST_ARRAY_BYTES = 2_000_000_000
MOST_CHANNELS = 1024

_TIME = re.compile(r"(?:t|(?:elapsed_|date_?)?time(?:_?stamp)?s?|seconds)(?:_(?:in_)?(\w+))?")
_SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "\N{GREEK SMALL LETTER MU}s", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
}
_COUNTERS = ("", "index", "sample", "n", "unnamed_0")
_MOST_GRID_GROWTH = 4


@dataclass(eq=False)
class Series:
    """Named `signals`, each (channels, n) float64 in the file's own units, at `rate` Hz if that is known."""

    signals: dict[str, np.ndarray]
    rate: float | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    flaws: list[Flaw] = field(default_factory=list)


def read_series(path: str | Path, *, rate: float | None = None, name: str = "series") -> Series:
    """Read a time series. The arrays of an NPZ file keep their names, and anything else is called `name`.

    `rate` counts where the file has neither a rate nor times in a known unit.
    """
    path = Path(path)
    series = _read_table(path, name, rate) if is_text(path) else _read_arrays(path, name, rate)
    if not series.signals:
        raise InputError(f"{path}: holds no series of numbers")
    if max(map(len, series.signals.values())) > MOST_CHANNELS:
        raise InputError(f"{path}: over {MOST_CHANNELS} channels")
    flaws = [flaw for values in series.signals.values() for flaw in level_flaws(values, None)]
    broken = [flaw for flaw in flaws if flaw.kind != "silent"]
    series.flaws += (broken or (flaws if len(flaws) == len(series.signals) else []))[:1]
    return series


def is_text(path: Path) -> bool:
    return path.suffix.lower() in TEXT_SUFFIXES


def _read_arrays(path: Path, name: str, rate: float | None) -> Series:
    series = Series({}, rate)
    clock = None
    for key, values in _load_arrays(path, name).items():
        numeric = values.dtype.kind in "biuf"
        if values.size == 1 and numeric and column_key(key) in RATE_NAMES:
            series.rate = float(values.item())
        elif values.size <= 1 and (numeric or values.dtype.kind == "U"):
            series.metadata[key] = "".join(map(str, values.flat))
        elif values.dtype.kind == "U":
            series.metadata[key] = values.tolist()
        elif not numeric or values.squeeze().ndim > 2:
            raise InputError(
                f"{path}: {key} is {values.dtype} {values.shape}; a series is reals on 1 or 2 axes"
            )
        elif _is_time(key) and values.squeeze().ndim == 1:
            clock = key, values.ravel().astype(float)
        else:
            samples = np.atleast_2d(values.squeeze()).astype(float)
            if key == "audio" and values.dtype.kind == "i":
                samples /= -float(np.iinfo(values.dtype).min)
            series.signals[key] = samples.T if len(samples) > samples.shape[1] else samples
    if clock:
        _apply_times(series, *clock, path)
    return series


def _load_arrays(path: Path, name: str) -> dict[str, np.ndarray]:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        else:
            size = path.stat().st_size
        if size <= MOST_ARRAY_BYTES:
            with path.open("rb") as stream:
                loaded = np.load(stream, allow_pickle=False)
                if isinstance(loaded, np.ndarray):
                    return {name: loaded}
                return {key: np.asarray(loaded[key]) for key in loaded.files}
    except (ValueError, EOFError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{path}: cut short, or not plain NumPy arrays; pickled objects are never loaded"
        ) from None
    raise InputError(f"{path}: over {MOST_ARRAY_BYTES / 1e9:g} GB of arrays; split it")


def _read_table(path: Path, name: str, rate: float | None) -> Series:
    text = read_text(path)
    start = find_start(text, path, _is_data, blanks=True)
    if start is None:
        raise InputError(f"{path}: neither rows of numbers nor a table with a column of file names")
    separator, (first_line, first) = start
    above: list[str] = []
    numbers = array("d")
    numeric = [column for column, cell in enumerate(first) if _value(cell) is not None]
    marks = set()
    for line, cells in split_rows(text, separator, path):
        if line < first_line:
            # A row of units may stand between the headings and the numbers.
            units = len(cells) <= len(above) and all(re.fullmatch(r"[(\[].*[)\]]|", cell) for cell in cells)
            above = (
                [" ".join(pair) for pair in zip(above, cells + [""] * len(above), strict=False)]
                if units
                else cells
            )
        elif cells != above and not cells[0].startswith("#"):
            numbers.extend(_row_values((line, cells), numeric, max(len(first), len(above)), path))
            marks.update(
                mark for mark in ".," for column in numeric if mark in cells[min(column, len(cells) - 1)]
            )
    if not numbers:
        return Series({})
    if len(marks) == 2 or (separator == "," and ("," in marks or (len(above), len(first)) == (1, 2))):
        raise InputError(f"{path}: a comma here could be a decimal mark or not; save numbers as 1234.5")
    if len(above) > len(first) and above[0] == "#":
        above = above[1:]
    return _table_series(np.frombuffer(numbers).reshape(-1, len(numeric)).T, first, above, name, rate, path)


def _table_series(
    columns: np.ndarray, first: list[str], above: list[str], name: str, rate: float | None, path: Path
) -> Series:
    numeric = [column for column, cell in enumerate(first) if _value(cell) is not None]
    titled = len(above) >= len(first)
    headings = above if titled else [f"column {column + 1}" for column in range(len(first))]
    clock, kept = None, {}
    for column, values in zip(numeric, columns, strict=True):
        heading = headings[column]
        steps = np.diff(values)
        counts = column == 0 and len(numeric) > 1 and len(steps) > 1 and steps.min() > 0
        if parse_number(first[column]) is None:
            clock = clock or ("time_s", values)
        elif _is_time(heading) or (counts and not titled and np.ptp(steps) < 0.5 * steps.mean()):
            clock = clock or (heading, values)
        elif not (counts and column_key(heading) in _COUNTERS):
            kept[column] = values
    series = Series({name: np.array(list(kept.values()))} if kept else {}, rate)
    series.metadata["channel_names"] = [headings[column] for column in kept]
    if dropped := [heading for column, heading in enumerate(headings) if column not in numeric]:
        series.flaws.append(Flaw("text-column", f"{', '.join(dropped)} holds no numbers and is not stored"))
    if clock:
        _apply_times(series, *clock, path)
    return series


def _value(cell: str) -> float | None:
    """A number, or an ISO 8601 time as seconds."""
    if (number := parse_number(cell)) is not None:
        return number
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _is_data(cells: list[str]) -> bool:
    others = [cell for cell in cells if _value(cell) is None]
    return 2 * len(others) < len(cells) and all(not cell or cell[0].isalpha() for cell in others)


def _row_values(row: Row, numeric: list[int], width: int, path: Path) -> list[float]:
    line, cells = row
    if len(cells) > width:
        raise InputError(f"{path}, line {line}: {len(cells)} cells in a table of {width} columns")
    values = []
    for column in numeric:
        cell = cells[column] if column < len(cells) else ""
        if (value := _value(cell) if cell else math.nan) is None:
            raise InputError(f"{path}, line {line}: {cell[:40]!r} is not a number")
        values.append(value)
    return values


def _is_time(heading: str) -> bool:
    match = _TIME.fullmatch(column_key(heading))
    return match is not None and match[1] in (None, *_SECONDS_IN)


def _apply_times(series: Series, heading: str, times: np.ndarray, path: Path) -> None:
    """Take the rate from `times`, and put unevenly spaced samples on an even grid."""
    steps = np.diff(times)
    if any(values.shape[1] != len(times) for values in series.signals.values()):
        raise InputError(f"{path}: {heading} has {len(times)} values, which is not the length of every array")
    if not (np.isfinite(times).all() and (steps >= 0).all() and steps.any()):
        raise InputError(f"{path}: the times in {heading!r} do not rise from row to row")
    elapsed = times - times[0]
    step = elapsed[-1] / len(steps)
    # Times rounded for printing stray from the grid by up to their resolution.
    resolution = steps[steps > 0].min() if (steps == 0).any() else step / 2
    if np.abs(elapsed - step * np.arange(len(times))).max() > resolution or steps.max() > 1.6 * max(
        step, resolution
    ):
        step = np.median(steps) or step
        if elapsed[-1] / step > _MOST_GRID_GROWTH * len(times):
            raise InputError(
                f"{path}: {heading!r} jumps after row {steps.argmax() + 1}; split the file there"
            )
        grid = step * np.arange(round(elapsed[-1] / step) + 1)
        for key, values in series.signals.items():
            series.signals[key] = np.array([np.interp(grid, elapsed, channel) for channel in values])
        detail = f"steps of {steps.min():g} to {steps.max():g} in {heading!r} were interpolated to {step:g}"
        series.flaws.append(Flaw("uneven", detail))
    words = column_key(heading).split("_")
    unit = _SECONDS_IN.get(words[-1]) or _SECONDS_IN.get(words[0])
    # With no unit, steps of 1 or more may be samples, milliseconds or anything else.
    if unit or (series.rate is None and step < 1):
        series.rate = float(f"{1 / (step * (unit or 1)):.6g}")
