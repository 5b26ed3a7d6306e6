"""Text files that hold columns of numbers, under any title, headings and units."""

import math
import re
from array import array
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ...errors import InputError
from .tables import find_start, read_text, split_rows

_ROWS_JUDGED = 100
# What was meant as a number, even if it does not parse. Its row is then refused, not taken for a heading.
_NUMERAL = re.compile(r"[-+(.]*\d[\d\W]*")
_UNIT = re.compile(r"[(\[].*[)\]]|.+/.+|[-%]?|[mun\N{MICRO SIGN}k]?(?:s|g|v|n|m|hz|pa)|cm|sec|deg|rad", re.I)


@dataclass(frozen=True, eq=False)
class NumberTable:
    columns: np.ndarray  # (columns, rows) float64; NaN for an empty cell, and seconds for an ISO 8601 time
    lines: np.ndarray  # (rows,) line numbers
    headings: list[str] | None  # of those columns, with any units; "time (s)" over ISO times
    text_headings: list[str]  # of the columns that hold no numbers


def parse_number(cell: str) -> float | None:
    """A cell's value, with a decimal point or comma, or None if it is no number."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def read_number_table(path: Path, *, most_rows: int | None = None) -> NumberTable:
    """Read columns separated by commas, semicolons, tabs or blanks. A bad cell is refused with its line."""
    text = read_text(path)
    start = find_start(text, path, _data_score, blanks=True)
    if start is None:
        raise InputError(f"{path}: holds no rows of plain numbers, and no column of file names")
    separator, (first_line, _) = start
    rows = split_rows(text, separator, path)
    above = []
    while (row := next(rows))[0] < first_line:
        above.append(row[1])
    head = [row, *islice((row for row in rows if not row[1][0].startswith("#")), _ROWS_JUDGED)]
    if len(head) > 1 and _are_column_numbers(head[0][1], head[1][1]):
        above.append(head.pop(0)[1])
    headings = _headings(above, len(head[0][1]))
    width = len(headings or head[0][1])
    samples = [[cells[column] for _, cells in head if column < len(cells)] for column in range(width)]
    numeric = [column for column in range(width) if any(_value(cell) is not None for cell in samples[column])]
    lone_heading = bool(above) and len(above[-1]) == 1 and width == 2
    if separator == "," and lone_heading and all(cell.isdigit() for cell in samples[1]):
        raise InputError(f"{path}: two columns, or one with decimal commas? Give each column a heading")

    numbers, lines = array("d"), array("q")
    with_point = with_comma = False
    for line, cells in islice(chain(head, rows), most_rows):
        if cells[0].startswith("# ") or cells in above[-2:]:
            continue
        if len(cells) > width:
            raise InputError(f"{path}, line {line}: {len(cells)} cells in a table of {width} columns")
        cells += [""] * (width - len(cells))
        cells = [cells[column] for column in numeric]
        numbers.extend(_values(cells, line, path))
        lines.append(line)
        written = "".join(cells)
        with_point, with_comma = with_point or "." in written, with_comma or "," in written
        if with_comma and (with_point or (separator == "," and re.search(r"\d,\d{3}\b", " ".join(cells)))):
            raise InputError(f"{path}, line {line}: a comma may mark decimals or thousands; write 1234.5")
    if not lines or not numeric:
        raise InputError(f"{path}: holds no rows of plain numbers")

    names = headings or [f"column {column + 1}" for column in range(width)]
    dated = [column for column in numeric if all(parse_number(cell) is None for cell in samples[column])]
    return NumberTable(
        columns=np.frombuffer(numbers).reshape(len(lines), len(numeric)).T,
        lines=np.frombuffer(lines, np.int64),
        headings=["time (s)" if c in dated else names[c] for c in numeric] if headings or dated else None,
        text_headings=[names[column] for column in range(width) if column not in numeric],
    )


def _value(cell: str) -> float | None:
    if (number := parse_number(cell)) is not None:
        return number
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _values(cells: list[str], line: int, path: Path) -> list[float]:
    try:
        return list(map(float, cells))
    except ValueError:
        values = []
    for cell in cells:
        if (value := _value(cell) if cell else math.nan) is None:
            raise InputError(f"{path}, line {line}: {cell[:40]!r} is not a number")
        values.append(value)
    return values


def _data_score(cells: list[str]) -> float:
    """Above zero for a row that is mostly numbers, and the higher the more of it parses."""
    filled = [cell for cell in cells if cell]
    parsed = [_value(cell) is not None for cell in filled]
    meant = sum(good or bool(_NUMERAL.fullmatch(cell)) for good, cell in zip(parsed, filled, strict=True))
    is_comment = cells[0] == "#" or cells[0].startswith("# ")
    return 1 + sum(parsed) / len(filled) if 2 * meant > len(filled) and not is_comment else 0


def _are_column_numbers(cells: list[str], below: list[str]) -> bool:
    """Whether a row is the 0, 1, 2 that pandas writes over unnamed columns."""
    names = cells if cells[0] else cells[1:]
    return names == [str(column) for column in range(len(names))] and any("." in cell for cell in below)


def _headings(above: list[list[str]], width: int) -> list[str] | None:
    rows = [row[1:] if row[0] == "#" else row for row in above[-2:]]
    if len(rows) == 2 and len(rows[0]) >= max(width, len(rows[1])) and all(map(_UNIT.fullmatch, rows[1])):
        units = rows[1] + [""] * (len(rows[0]) - len(rows[1]))
        return [
            name if unit in ("", "-") or "(" in name else f"{name} {unit}"
            for name, unit in zip(rows[0], units, strict=True)
        ]
    return rows[-1] if rows and len(rows[-1]) >= width else None
