"""Text tables as spreadsheets and data loggers save them."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from ...assets.files import check_file, read_text
from ...errors import InputError

MOST_TEXT_BYTES = 256_000_000
MOST_LINES_ABOVE_TABLE = 100
MOST_LINE_CHARACTERS = 16_000_000
START_BYTES = 1 << 16  # what is read to tell the kind of table

_SEPARATORS = ("\t", ";", ",", "|")
_WORD = re.compile(r'"[^"]*"|\S+(?: [(\[][^\d\s]\S*[)\]])?')  # "time (s)" is one

Row = tuple[int, list[str]]  # a line number, from 1, and that line's cells


def read_table_text(path: Path, *, start_only: bool = False) -> str:
    """All of a file, or the whole lines in its first `START_BYTES`."""
    check_file(path, MOST_TEXT_BYTES)
    text = read_text(path, START_BYTES if start_only else -1)
    if start_only and path.stat().st_size > START_BYTES:
        text = text.rpartition("\n")[0]
    # Loggers pad their files with zeros.
    return unicodedata.normalize("NFC", text.replace("\0", ""))


def column_key(heading: str) -> str:
    """A heading without its case, spacing and punctuation: "Object ID" gives "object_id"."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def split_rows(text: str, separator: str, path: Path) -> Iterator[Row]:
    """The rows that hold anything, up to their last filled cell. A space stands for any run of blanks."""
    lines = _lines(text, path)
    if separator == " ":
        for number, line in enumerate(lines, 1):
            if cells := _WORD.findall(line):
                yield number, [cell.strip('"') for cell in cells]
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for raw_cells in reader:
            cells = list(map(str.strip, raw_cells))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}; look for an unclosed quote") from None


def _lines(text: str, path: Path) -> Iterator[str]:
    for match in re.finditer(r".*\n|.+", text):
        if len(line := match[0]) > MOST_LINE_CHARACTERS:
            raise InputError(f"{path}: a line has over {MOST_LINE_CHARACTERS:,} characters; give each sample a row")
        yield line


def find_start(
    text: str, path: Path, score: Callable[[list[str]], float], *, blanks: bool = False
) -> tuple[str, Row] | None:
    """The first row with a `score` above zero, and the separator that suits it best; maybe `blanks`."""
    head = text[:START_BYTES]
    found = []
    for separator in (*_SEPARATORS, " ") if blanks else _SEPARATORS:
        rows = islice(split_rows(head, separator, path), MOST_LINES_ABOVE_TABLE)
        if row := next((row for row in rows if score(row[1])), None):
            found.append(((len(row[1]) == 1, row[0], -score(row[1])), separator, row))
    return min(found, key=lambda start: start[0])[1:] if found else None
