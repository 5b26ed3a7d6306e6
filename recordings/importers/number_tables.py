"""Text files that hold columns of numbers, under any title, headings and units."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ...errors import InputError
from .numerals import UNIT, has_unit, parse_clock, parse_number, plain_numerals, unwrap_clock
from .tables import Row, find_start, read_table_text, split_rows

_ROWS_JUDGED = 100
_CELLS_AT_A_TIME = 4096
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


def read_number_table(path: Path, *, most_rows: int | None = None) -> NumberTable:
    """Read columns separated by commas, semicolons, tabs or blanks. A bad cell is refused with its line."""
    text = read_table_text(path)
    start = find_start(text, path, _data_score, blanks=True)
    if start is None:
        raise InputError(f"{path}: holds no rows of plain numbers, and no column of file names")
    separator, (first_line, _) = start
    rows = split_rows(text, separator, path)
    above = []
    while (row := next(rows))[0] < first_line:
        above.append(row[1])
    judged = min(_ROWS_JUDGED, 1 + 100_000 // len(row[1]))
    head = [row, *islice((row for row in rows if not row[1][0].startswith("#")), judged)]
    if len(head) > 1 and _are_column_numbers(head[0][1], head[1][1]):
        above.append(head.pop(0)[1])
    headings = _headings(above, len(head[0][1]))
    width = len(headings or head[0][1])
    samples = [[cells[column] for _, cells in head if column < len(cells)] for column in range(width)]
    kinds = list(map(_kind, samples))
    numeric = [column for column, kind in enumerate(kinds) if kind != "text"]
    lone_heading = bool(above) and len(above[-1]) == 1 and width == 2
    if separator == "," and lone_heading and all(cell.isdigit() for cell in samples[1]):
        raise InputError(f"{path}: two columns, or one with decimal commas? Give each column a heading")
    if not numeric:
        raise InputError(f"{path}: holds no rows of plain numbers")

    last_line, last_cells = text.count("\n") + 1, next(split_rows(text[text.rfind("\n") + 1 :], separator, path), None)
    cut_short = last_cells is not None and len(last_cells[1]) <= numeric[-1] and not last_cells[1][0].startswith("#")
    repeated, left_out = above[-2:], last_line if cut_short else 0
    body = (row for row in chain(head, rows) if row[1][0][:2] != "# " and row[1] not in repeated and row[0] != left_out)
    values, lines = _convert(islice(body, most_rows), kinds, separator, path)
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


def _kind(cells: list[str]) -> str:
    # Readings with their unit in each cell count as numbers, so that they are refused and not dropped as text.
    if any(parse_number(cell) is not None for cell in cells) or (len(set(cells)) > 3 and all(map(has_unit, cells))):
        return "number"
    return "clock" if any(cell and parse_clock(cell) is not None for cell in cells) else "text"


def _convert(rows: Iterator[Row], kinds: list[str], separator: str, path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The values (rows, columns that are not text), and their lines (rows,)."""
    width, kind_of = len(kinds), np.array(kinds)
    numbers, clocks = kind_of == "number", kind_of == "clock"
    blocks, all_lines, with_point, with_comma = [], [], False, False
    while batch := list(islice(rows, 1 + _CELLS_AT_A_TIME // width)):
        for line, cells in batch:
            if len(cells) > width:
                raise InputError(f"{path}, line {line}: {len(cells)} cells in a table of {width} columns")
            if len(cells) < width:
                cells += [""] * (width - len(cells))
        lines, cells = np.array([line for line, _ in batch]), np.array([cells for _, cells in batch], object)
        written = "\0".join(cells[:, numbers].flat)
        if not written.isascii() or any(mark in written for mark in ", '"):
            written = plain_numerals(written)
        with_point, with_comma = with_point or "." in written, with_comma or "," in written
        if with_comma and (with_point or (separator == "," and re.search(r"\d,\d{3}\b", written))):
            line = lines[written[: max(written.find(","), written.find("."))].count("\0") // numbers.sum()]
            raise InputError(f"{path}, line {line}: a comma may mark decimals or thousands; write 1234.5")
        block = np.zeros(cells.shape)
        try:
            plain = [cell or "nan" for cell in written.replace(",", ".").split("\0")][: len(batch) * numbers.sum()]
            block[:, numbers] = np.array(plain, float).reshape(len(batch), -1)
        except ValueError:
            raise _bad_cell(batch, kinds, path) from None
        if None in (times := list(map(parse_clock, cells[:, clocks].flat))):
            raise _bad_cell(batch, kinds, path)
        block[:, clocks] = np.reshape(times, (len(batch), -1))
        blocks.append(block[:, numbers | clocks])
        all_lines.append(lines)
    if not blocks:
        raise InputError(f"{path}: holds no rows of plain numbers")
    values = np.concatenate(blocks)
    for column in np.flatnonzero(clocks[numbers | clocks]):
        values[:, column] = unwrap_clock(values[:, column])
    return values, np.concatenate(all_lines)


def _bad_cell(batch: list[Row], kinds: list[str], path: Path) -> InputError:
    parsers = {"number": parse_number, "clock": parse_clock, "text": str}
    line, cell, kind = next(
        (line, cell, kind)
        for line, cells in batch
        for cell, kind in zip(cells, kinds, strict=True)
        if cell and parsers[kind](cell) is None
    )
    mend = "; move its unit to the heading" if has_unit(cell) else ""
    return InputError(f"{path}, line {line}: {cell[:40]!r} is not a {'time' if kind == 'clock' else kind}{mend}")


def _data_score(cells: list[str]) -> float:
    """Above zero for a row that is mostly numbers, and the higher the more of it parses."""
    filled = [cell for cell in cells if cell]
    parsed = [parse_number(cell) is not None or parse_clock(cell) is not None for cell in filled]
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
