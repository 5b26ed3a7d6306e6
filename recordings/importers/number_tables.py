"""Text files that hold columns of numbers, under any title, headings and units."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from ...errors import InputError
from .number_cells import Kind, Layout, read_cells
from .numerals import UNIT, has_unit, parse_clock, parse_number
from .tables import START_BYTES, find_start, read_table_text, split_rows

_ROWS_JUDGED = 100
# What was meant as a number, even if it does not parse. Its row is then refused, not taken for a heading.
_NUMERAL = re.compile(r"[-+(.]*\d[\d\W]*")
_UNIT = re.compile(rf"[(\[].*[)\]]|.+/.+|-?|{UNIT}", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class NumberTable:
    columns: np.ndarray  # (columns, rows) float64; NaN for an empty cell, and seconds for a clock time
    lines: np.ndarray  # (rows,) line numbers
    headings: list[str] | None  # of those columns, with any units; "time (s)" over clock times
    text_headings: list[str]  # of the columns that hold no numbers
    cut_short: bool  # the file ends within a row, which is left out


def read_number_table(path: Path, *, start_only: bool = False) -> NumberTable:
    """Read columns separated by commas, semicolons, tabs or blanks. A bad cell is refused with its line."""
    text = read_table_text(path, start_only=start_only)
    start = find_start(text, path, _data_score, blanks=True) or find_start(text, path, _has_two_numbers)
    if start is None:
        raise InputError(f"{path}: holds no rows of plain numbers, and no column of file names")
    separator, (first_line, _) = start
    rows = split_rows(text, separator, path)
    above = []
    while (row := next(rows))[0] < first_line:
        above.append(row)
    judged = min(_ROWS_JUDGED, 1 + 100_000 // len(row[1]))
    head = [row, *islice((row for row in rows if not row[1][0].startswith("#")), judged)]
    if len(head) > 1 and _are_column_numbers(head[0][1], head[1][1]):
        above.append(head.pop(0))
    headings = _headings([cells for _, cells in above], [cells for _, cells in head], separator)
    width = len(headings or head[0][1])
    samples = [[cells[column] for _, cells in head if column < len(cells)] for column in range(width)]
    kinds: list[Kind] = [_kind(cells) for cells in samples]
    numeric = [column for column, kind in enumerate(kinds) if kind != "text"]
    lone_heading = bool(above) and len(above[-1][1]) == 1 and width == 2
    if separator == "," and lone_heading and all(cell.isdigit() for cell in samples[1]):
        raise InputError(f"{path}: two columns, or one with decimal commas? Give each column a heading")
    if not numeric:
        raise InputError(f"{path}: holds no rows of plain numbers")

    last_start = text.rfind("\n") + 1
    _, last = next(split_rows(text[last_start:], separator, path), (0, []))
    cut_short = 0 < len(last) <= numeric[-1] and not last[0].startswith("#")
    top = text[:START_BYTES].split("\n")
    layout = Layout(path, separator, head[0][0], [top[line - 1].strip() for line, _ in above[-2:]], kinds)
    values, lines = read_cells(text[:last_start] if cut_short else text, layout)
    if not len(lines):
        raise InputError(f"{path}: holds no rows of plain numbers")
    names = headings or [f"column {column + 1}" for column in range(width)]
    return NumberTable(
        columns=values.T,
        lines=lines,
        headings=[names[c] if kinds[c] == "number" else "time (s)" for c in numeric]
        if headings or "clock" in kinds
        else None,
        text_headings=[name for name, kind in zip(names, kinds, strict=True) if kind == "text"],
        cut_short=cut_short,
    )


def _kind(cells: list[str]) -> Kind:
    # Readings with their unit in each cell count as numbers, so that they are refused and not dropped as text.
    if any(parse_number(cell) is not None for cell in cells) or (len(set(cells)) > 3 and all(map(has_unit, cells))):
        return "number"
    return "clock" if any(parse_clock(cell) is not None for cell in cells) else "text"


def _data_score(cells: list[str]) -> float:
    """Above zero for a row that is mostly numbers, and the higher the more of it parses."""
    filled = [cell for cell in cells if cell]
    parsed = [parse_number(cell) is not None or parse_clock(cell) is not None for cell in filled]
    meant = sum(good or bool(_NUMERAL.fullmatch(cell)) for good, cell in zip(parsed, filled, strict=True))
    is_comment = cells[0] == "#" or cells[0].startswith("# ")
    return 1 + sum(parsed) / len(filled) if 2 * meant > len(filled) and not is_comment else 0


def _has_two_numbers(cells: list[str]) -> bool:
    return sum(parse_number(cell) is not None for cell in cells) > 1 and not cells[0].startswith("#")


def _are_column_numbers(cells: list[str], below: list[str]) -> bool:
    """Whether a row is the 0, 1, 2 that pandas writes over unnamed columns."""
    names = cells if cells[0] else cells[1:]
    return names == [str(column) for column in range(len(names))] and any("." in cell for cell in below)


def _headings(above: list[list[str]], body: list[list[str]], separator: str) -> list[str] | None:
    rows, width = [row[1:] if row[0] in ("#", "%") else row for row in above[-2:]], len(body[0])
    if rows and separator == " " and len(rows[-1]) > max(map(len, body)):
        return None  # a title, or headings with blanks in them, which cannot be matched to the columns
    first = [cells[0] for cells in body[:3]]
    if rows and len(rows[-1]) == width - 1 > 1 and first in (["0", "1", "2"], ["1", "2", "3"]):
        return ["", *rows[-1]]  # R and pandas print row numbers under no heading
    if len(rows) == 2 and len(rows[0]) >= max(width, len(rows[1])) and all(map(_UNIT.fullmatch, rows[1])):
        units = rows[1] + [""] * (len(rows[0]) - len(rows[1]))
        return [
            name if unit in ("", "-") or "(" in name else f"{name} {unit}"
            for name, unit in zip(rows[0], units, strict=True)
        ]
    return rows[-1] if rows and len(rows[-1]) >= width else None
