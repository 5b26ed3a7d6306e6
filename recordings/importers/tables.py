"""Text tables as spreadsheets and data loggers save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import charset_normalizer

from ...errors import InputError

MOST_TEXT_BYTES = 256_000_000
MOST_LINES_ABOVE_TABLE = 100

_SEPARATORS = ("\t", ";", ",", "|")

Row = tuple[int, list[str]]  # a line number, from 1, and that line's cells


def read_text(path: Path) -> str:
    """A file's text, from UTF-8, UTF-16 or Windows-1252."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MOST_TEXT_BYTES:
        raise InputError(f"{path}: larger than {MOST_TEXT_BYTES / 1e6:g} MB; split it")
    encodings = ["utf_8", "utf_16", "cp1252"]
    text = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=1.0).best()
    if text is None:
        raise InputError(f"{path}: not a text file; save it as CSV in UTF-8")
    return unicodedata.normalize("NFC", str(text)).replace("\0", "")


def column_key(heading: str) -> str:
    """A heading without its case, spacing and punctuation: "Object ID" gives "object_id"."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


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
    text: str, path: Path, score: Callable[[list[str]], float], *, blanks: bool = False
) -> tuple[str, Row] | None:
    """The first row with a `score` above zero, and the separator that suits it best; maybe `blanks`."""
    head = text[: 1 << 16]
    found = []
    for separator in (*_SEPARATORS, " ") if blanks else _SEPARATORS:
        rows = islice(split_rows(head, separator, path), MOST_LINES_ABOVE_TABLE)
        if row := next((row for row in rows if score(row[1])), None):
            found.append(((len(row[1]) == 1, row[0], -score(row[1])), separator, row))
    return min(found, key=lambda start: start[0])[1:] if found else None
