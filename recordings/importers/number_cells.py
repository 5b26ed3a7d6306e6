"""The rows of a table of numbers as an array, in bulk.

pyarrow.csv and numpy.loadtxt refuse rows that omit their last cells, and cannot name a bad cell's line.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute

from ...errors import InputError
from .numerals import has_unit, parse_clock, plain_numerals, unwrap_clock
from .tables import split_rows

Kind = Literal["number", "clock", "text"]

pc: Any = pyarrow.compute  # its functions are made on import, where no type checker sees them

_PIECE = 1 << 20  # characters at a time
_DECIMAL_COMMA = re.compile(r",(?!\d{3}\b)|\b0,|\d{4},")
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)$"


@dataclass(frozen=True)
class Layout:
    """How a table is written. Its rows start on `first_line`, from 1, and its `headings` may recur among them."""

    path: Path
    separator: str
    first_line: int
    headings: list[str]  # whole lines
    kinds: list[Kind]  # of each column

    def refuse(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}")


def read_cells(text: str, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """The values (rows, columns that are not text), with NaN for an empty cell, and the rows' lines (rows,)."""
    kinds, marks = np.array(layout.kinds), set()
    blocks, all_lines = [np.empty((0, np.count_nonzero(kinds != "text")))], [np.empty(0, int)]
    for rows, lines in _pieces(text, layout):
        cells, row_of = pc.utf8_trim_whitespace(rows.flatten()), rows.value_parent_indices().to_numpy()
        filled = np.flatnonzero(pc.binary_length(cells).to_numpy())
        row_of = row_of[filled]
        column_of = filled - rows.offsets.to_numpy()[row_of]
        if len(beyond := row_of[column_of >= len(kinds)]):
            count = column_of[row_of == beyond[0]].max() + 1
            raise layout.refuse(int(lines[beyond[0]]), f"{count} cells in a table of {len(kinds)} columns")
        block = np.full((len(rows), len(kinds)), np.nan)
        for kind in {"number", "clock"} & set(layout.kinds):
            chosen = np.flatnonzero((kinds == kind)[column_of])
            written, places = cells.take(filled[chosen]), lines[row_of[chosen]]
            values = _numbers(written, places, marks, layout) if kind == "number" else _times(written, places, layout)
            block[row_of[chosen], column_of[chosen]] = values
        used = np.bincount(row_of, minlength=len(rows)) > 0
        blocks.append(block[used][:, kinds != "text"])
        all_lines.append(lines[used])
    values = np.concatenate(blocks)
    for column in np.flatnonzero(kinds[kinds != "text"] == "clock"):
        values[:, column] = unwrap_clock(values[:, column])
    return values, np.concatenate(all_lines)


def _pieces(text: str, layout: Layout) -> Iterator[tuple[pa.ListArray, np.ndarray]]:
    """Rows of cells and their lines, without comments and headings."""
    start, line = 0, 1
    while start < len(text):
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        piece = text[start:end]
        texts = pc.split_pattern(pa.array([piece]), "\n").flatten()
        lines, trimmed = line + np.arange(len(texts)), pc.utf8_trim_whitespace(texts)
        skipped = pc.or_(pc.starts_with(trimmed, "# "), pc.is_in(trimmed, pa.array([*layout.headings, "#", ""])))
        kept = np.flatnonzero(~skipped.to_numpy(zero_copy_only=False) & (lines >= layout.first_line))
        if '"' in piece:
            rows = list(split_rows("\n".join(texts.take(kept).to_pylist()), layout.separator, layout.path))
            yield pa.array([row[1] for row in rows], pa.list_(pa.string())), lines[kept[[row[0] - 1 for row in rows]]]
        elif layout.separator == " ":
            yield pc.utf8_split_whitespace(trimmed.take(kept)), lines[kept]
        else:
            yield pc.split_pattern(texts.take(kept), layout.separator), lines[kept]
        start, line = end, lines[-1]


def _numbers(cells: pa.Array, lines: np.ndarray, marks: set[str], layout: Layout) -> np.ndarray:
    """`marks` gathers the decimal marks that the table has used so far."""
    if not len(cells):
        return np.empty(0)
    written = pc.binary_join(pa.ListArray.from_arrays([0, len(cells)], cells), "\0")[0].as_py()
    plain = cells
    if not written.isascii() or any(mark in written for mark in ", '"):
        written = plain_numerals(written)
        plain = pc.split_pattern(pa.array([written.replace(",", ".")]), "\0").flatten()
    new = {mark for mark in ".," if mark in written} - marks
    marks |= new
    # Semicolons go with decimal commas. Otherwise some number must show that 1,234 is not over a thousand.
    if len(marks) > 1 or ("," in new and layout.separator != ";" and not _DECIMAL_COMMA.search(written)):
        line = lines[written.count("\0", 0, max(map(written.find, new)))]
        raise layout.refuse(line, "a comma may mark decimals or thousands; write 1234.5")
    try:
        return plain.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        bad = pc.match_substring_regex(plain, _NUMBER).index(False).as_py()
    mend = "; move its unit to the heading" if has_unit(cell := cells[bad].as_py()) else ""
    raise layout.refuse(int(lines[bad]), f"{cell[:40]!r} is not a number{mend}")


def _times(cells: pa.Array, lines: np.ndarray, layout: Layout) -> np.ndarray:
    seconds = list(map(parse_clock, cells.to_pylist()))
    if None in seconds:
        bad = seconds.index(None)
        raise layout.refuse(lines[bad], f"{cells[bad].as_py()[:40]!r} is not a time")
    return np.array(seconds)
