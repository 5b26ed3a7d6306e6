"""Tables that give each file its label, as spreadsheets save them."""

import csv
import re
from itertools import zip_longest
from pathlib import Path

from ...assets.files import NOT_UNICODE
from ...errors import InputError
from .audio import AUDIO_SUFFIXES, UNREAD_AUDIO_SUFFIXES
from .series import SERIES_SUFFIXES
from .tables import column_key, find_start, read_table_text, split_rows

RECORDING_SUFFIXES = (*AUDIO_SUFFIXES, *SERIES_SUFFIXES)

_FILE_HEADINGS = ("file", "filename", "file_name", "fname", "path", "filepath", "file_path", "audio_file")
# Spreadsheets run a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"^(?=\s*[=+\-@]|[\t\r])")
_QUOTED_FORMULA = re.compile(r"^'\s*(?=[=+\-@])")


def read_label_table(path: Path) -> list[dict[str, str]] | None:
    """Each row's cells by `column_key`, with the file's name under "file"; None if no column names files.

    Cells stay text. A table with no headings has the columns file, label, column_3 and so on.
    """
    text = read_table_text(path, start_only=True)
    start = find_start(text, path, _has_file_heading) or find_start(text, path, _names_a_recording)
    if start is None:
        return None
    separator, (start_line, start_cells) = start
    rows = list(split_rows(read_table_text(path), separator, path))
    position = next(index for index, (line, _) in enumerate(rows) if line == start_line)
    if _has_file_heading(start_cells):
        headings, body = start_cells, rows[position + 1 :]
        keys = [column_key(heading) for heading in headings]
        file_column = keys.index(next(key for key in _FILE_HEADINGS if key in keys))
    else:
        body = rows[position:]
        if 2 * sum(_names_a_recording(cells) for _, cells in body) < len(body):
            return None  # a time series that mentions a file
        file_column = next(column for column, cell in enumerate(start_cells) if _names_a_recording([cell]))
        if position and len(rows[position - 1][1]) >= len(start_cells):
            headings = rows[position - 1][1]
        else:
            headings = [""] * max(len(cells) for _, cells in body)
            if len(headings) > 1:
                headings[1 if file_column == 0 else 0] = "label"
        keys = [column_key(heading) for heading in headings]
    keys = [key or f"column_{column + 1}" for column, key in enumerate(keys)]
    keys[file_column] = "file"
    if repeated := sorted({key for key in keys if keys.count(key) > 1}):
        raise InputError(f"{path}: two columns are called {repeated[0]!r}; rename one")

    table = []
    for line, cells in body:
        if cells == headings or (len(cells) == 1 and cells[0].startswith("#")):
            continue
        if garbled := next((cell for cell in cells if NOT_UNICODE in cell), None):
            raise InputError(f'{path}, line {line}: {garbled!r} is not Unicode; save the table as "CSV UTF-8"')
        if len(cells) > len(keys):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(keys)} headings; "
                f"give every column a heading, and quote text that holds {separator!r}"
            )
        texts = [_QUOTED_FORMULA.sub("", " ".join(cell.split())) for cell in cells]
        if any(texts[file_column : file_column + 1]):
            table.append(dict(zip_longest(keys, texts, fillvalue="")) | {"file": cells[file_column]})
    return table


def write_label_table(path: Path, rows: list[dict[str, str]]) -> None:
    """Write a table that `read_label_table` reads back, and that spreadsheets open as plain text."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        for row in [{key: key for key in writer.fieldnames}, *rows]:
            writer.writerow({key: _FORMULA.sub("'", cell) for key, cell in row.items()})


def _has_file_heading(cells: list[str]) -> bool:
    return any(column_key(cell) in _FILE_HEADINGS for cell in cells) and not _names_a_recording(cells)


def _names_a_recording(cells: list[str]) -> bool:
    return any(cell.lower().endswith((*RECORDING_SUFFIXES, *UNREAD_AUDIO_SUFFIXES)) for cell in cells)
