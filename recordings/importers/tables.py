"""Text tables as spreadsheets and data loggers save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import charset_normalizer

from ...errors import InputError

MOST_TEXT_BYTES = 256_000_000
MOST_LINES_ABOVE_TABLE = 100

_SEPARATORS = ("\t", ";", ",", "|")

Row = tuple[int, list[str]]  # a line number, from 1, and that line's cells


def read_text(path: Path, most_bytes: int = MOST_TEXT_BYTES) -> str:
    """A file's text, from UTF-8, UTF-16 or Windows-1252."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > most_bytes:
        raise InputError(f"{path}: larger than {most_bytes / 1e6:g} MB; split it")
    encodings = ["utf_8", "utf_16", "cp1252"]
    text = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=1.0).best()
    if text is None:
        raise InputError(f"{path}: not a text file; save it as CSV in UTF-8")
    return str(text)


def column_key(heading: str) -> str:
    """A heading without its case, spacing and punctuation: "Object ID" gives "object_id"."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def parse_number(cell: str) -> float | None:
    """A cell's value, with a decimal point or comma, or None if it is no number."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def split_rows(text: str, separator: str, path: Path) -> Iterator[Row]:
    """The rows that hold anything, up to their last filled cell. A space stands for any run of blanks."""
    lines = io.StringIO(text, newline=None)
    if separator == " ":
        yield from ((number, line.split()) for number, line in enumerate(lines, 1) if line.strip())
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}; look for an unclosed quote") from None


def find_start(
    text: str, path: Path, starts_table: Callable[[list[str]], bool], *, blanks: bool = False
) -> tuple[str, Row] | None:
    """The separator and the first row that `starts_table`, below any title. `blanks` may separate too."""
    head = text[: 1 << 17]
    found = []
    for separator in (*_SEPARATORS, " ") if blanks else _SEPARATORS:
        rows = islice(split_rows(head, separator, path), MOST_LINES_ABOVE_TABLE)
        if row := next((row for row in rows if starts_table(row[1])), None):
            found.append((separator, row))
    return min(found, key=lambda start: (len(start[1][1]) == 1, start[1][0]), default=None)
