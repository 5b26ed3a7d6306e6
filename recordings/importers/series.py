"""Accelerometer and other time series, from CSV, NPY and NPZ files."""

import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...assets.files import NOT_UNICODE, check_file
from ...errors import InputError
from .audio import Flaw, level_flaws
from .number_tables import read_number_table
from .tables import column_key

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
_COUNTERS = ("", "0", "index", "sample", "n", "unnamed_0")
_MOST_GRID_GROWTH = 4
_MOST_UNNAMED_COLUMNS = 64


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
    if not any(flaw.fatal for flaw in series.flaws):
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
            raise InputError(f"{path}: {key} is {values.dtype} {values.shape}; a series is reals on 1 or 2 axes")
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
    check_file(path)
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
    except Exception:  # what a damaged archive or header raises depends on where the damage is
        raise InputError(f"{path}: cut short, or not plain NumPy arrays; pickled objects are never loaded") from None
    raise InputError(f"{path}: over {MOST_ARRAY_BYTES / 1e9:g} GB of arrays; split it")


def _read_table(path: Path, name: str, rate: float | None) -> Series:
    table = read_number_table(path)
    columns, headings = table.columns, table.headings
    if headings is None and len(columns) > max(len(table.lines), _MOST_UNNAMED_COLUMNS):
        columns = columns.T  # a channel in each row, as NumPy and MATLAB save such an array
    # In a Windows code page, the one letter that a unit of time can lose is the micro sign.
    names = [name.replace(f"{NOT_UNICODE}s", "\N{MICRO SIGN}s") for name in headings or ()]
    names = names or [f"column {column + 1}" for column in range(len(columns))]
    clocks = [column for column, name in enumerate(names) if _is_time(name) or _tells_time(name, columns[column])]
    counters = [0] if len(names) > 1 and _counts_rows(columns[0], names[0] if headings else "", bool(clocks)) else []
    # With no headings, the time is the first column that rises evenly, after any row numbers.
    if not headings and len(names) > 2 and counters and (np.diff(columns[0]) == 1).all() and _rises_evenly(columns[1]):
        clocks = [1]
    kept = sorted(set(range(len(names))) - {*clocks, *counters})
    series = Series({name: columns[kept]} if kept else {}, rate)
    series.metadata["channel_names"] = [names[column] for column in kept]
    if table.text_headings:
        series.flaws.append(Flaw("text-column", f"not stored: {', '.join(table.text_headings[:20])}"))
    if table.cut_short:
        series.flaws.append(Flaw("truncated", f"breaks off within line {table.lines[-1] + 1}"))
    if len(gaps := table.lines[~np.isfinite(table.columns).all(axis=0)]):
        series.flaws.append(Flaw("non-finite", f"line {gaps[0]} has an empty cell, NaN or infinity", fatal=True))
    elif clocks or counters:
        best = max(clocks, key=lambda c: (bool(_time_unit(names[c])), len(np.unique(columns[c]))), default=0)
        _apply_times(series, names[best], columns[best], path)
    return series


def _counts_rows(values: np.ndarray, heading: str, beside_clock: bool) -> bool:
    """Whether a first column is no channel: an unnamed time, or row numbers."""
    numbered = beside_clock and len(values) > 2 and bool((np.diff(values) == 1).all())
    return numbered or (column_key(heading) in _COUNTERS and _rises_evenly(values))


def _rises_evenly(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return len(steps) > 1 and bool(steps.min() > 0 and steps.max() < 1.5 * steps.min())


def _is_time(heading: str) -> bool:
    match = _TIME.fullmatch(column_key(heading))
    return match is not None and match[1] in (None, *_SECONDS_IN)


def _tells_time(heading: str, values: np.ndarray) -> bool:
    """Whether a column such as "Zeit (ms)" or "seconds_elapsed" is a clock: in a unit of time, and never falling."""
    named = _time_unit(heading) or "time" in column_key(heading)
    return bool(named) and values[-1] > values[0] and bool((np.diff(values) >= 0).all())


def _time_unit(heading: str) -> float | None:
    """Seconds in the unit that a heading ends with, or spells out first. "m/s" and "x_min" are not times."""
    words = column_key(heading).split("_")
    if _is_time(heading) or not re.search(r"/|_min$", heading):
        return _SECONDS_IN.get(words[-1]) or (_SECONDS_IN.get(words[0]) if len(words[0]) > 3 else None)
    return None


@np.errstate(over="ignore")  # a wild time is refused below
def _apply_times(series: Series, heading: str, times: np.ndarray, path: Path) -> None:
    """Take the rate from `times`, and put unevenly spaced samples on an even grid."""
    if any(values.shape[1] != len(times) for values in series.signals.values()):
        raise InputError(f"{path}: {heading!r} has {len(times)} values, but not every array is that long")
    if not np.isfinite(times).all() or (np.diff(times) < 0).any() or times[-1] == times[0]:
        raise InputError(f"{path}: the times in {heading!r} must be numbers that rise from row to row")
    elapsed, steps = times - times[0], np.diff(times)
    step = elapsed[-1] / len(steps)
    # Times rounded for printing repeat, and stray from the grid by up to their resolution.
    allowed = steps[steps > 0].min() if (steps == 0).mean() > 0.1 else step / 2
    if np.abs(elapsed - step * np.arange(len(times))).max() > allowed or steps.max() > step + allowed:
        step = np.median(steps) or step
        if elapsed[-1] / step > _MOST_GRID_GROWTH * len(times):
            raise InputError(f"{path}: {heading!r} jumps after row {steps.argmax() + 1}; split the file there")
        grid = step * np.arange(round(elapsed[-1] / step) + 1)
        for key, values in series.signals.items():
            series.signals[key] = np.array([np.interp(grid, elapsed, channel) for channel in values])
        detail = f"steps of {steps.min():g} to {steps.max():g} in {heading!r} were interpolated to {step:g}"
        series.flaws.append(Flaw("uneven", detail))
    unit = _time_unit(heading)
    # With no unit, steps of 1 or more may be samples, milliseconds or anything else.
    if unit or (series.rate is None and step < 1):
        series.rate = float(f"{1 / (step * (unit or 1)):.6g}")
