"""Find the recordings in a folder or a table, and what each is labelled."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ...assets.files import check_file
from ...errors import InputError, unknown_name
from ..files import MANIFEST
from .audio import AUDIO_SUFFIXES, UNREAD_AUDIO_SUFFIXES, Flaw
from .label_tables import RECORDING_SUFFIXES, read_label_table
from .series import RATE_NAMES, is_text
from .tables import MOST_TEXT_BYTES, column_key
from .tap_files import is_tap_file

MOST_FILES = 1_000_000
LABEL_NAMES = ("label", "material", "category", "contents")

_LABEL_HEADINGS = ("label", "labels", "class", "class_name", *LABEL_NAMES[1:], "gesture", "texture", "target")
_OBJECT_HEADINGS = ("object_id", "object", "object_name")
_ROW_NUMBERS = ("column_1", "unnamed_0", "index")  # as pandas and R save them
_SPLITS = ("train", "training", "val", "valid", "validation", "test", "testing")
_NOT_DATA = ("readme", "license", "licence", "notes", "__macosx", "@eadir")
_SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".xlsm", ".ods", ".numbers")
_SAVE_AS_CSV = 'a spreadsheet; save it as "CSV UTF-8"'


@dataclass
class Entry:
    """One recording. `name` is its path below the source, and `sounds` are a tap file's audio files."""

    path: Path
    name: str
    object: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    metadata: dict[str, str] = field(default_factory=dict)
    sounds: list[Path] | None = None


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    problems: list[tuple[str, Flaw]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def list_recordings(source: Path, *, table: Path | None = None, label_column: str | None = None) -> Listing:
    """The recordings in a folder, a label table or one file, in the order of their names.

    A folder is labelled by `table`, else by the label tables in it, else by its sub-folders.
    """
    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    for path in (source, table):
        if path and path.suffix.lower() in _SPREADSHEET_SUFFIXES:
            raise InputError(f"{path}: {_SAVE_AS_CSV}")
    if source.is_file() and source.suffix.lower() not in (*RECORDING_SUFFIXES, *UNREAD_AUDIO_SUFFIXES):
        raise InputError(f"{source}: not one of {', '.join(RECORDING_SUFFIXES)}")
    root = source if source.is_dir() else source.parent
    found = list(_walk(root, _SPREADSHEET_SUFFIXES)) if source.is_dir() else [source]
    sheets = [path for path in found if path.suffix.lower() in _SPREADSHEET_SUFFIXES]
    found = [path for path in found if path.suffix.lower() not in _SPREADSHEET_SUFFIXES]
    tables = {path: rows for path in found if path != table and (rows := _rows(path, strict=not table))}
    if table:
        if not (rows := read_label_table(table)):
            raise InputError(f"{table}: no row names a file; give it the headings file and label")
        found, tables = [path for path in found if path not in tables], {table: rows}
    if source in tables:
        found = list(_walk(root))
    entries = _entries([path for path in found if path not in tables], root, whole=source.is_dir() or bool(tables))

    listing = Listing()
    if tables:
        _label_from_tables(listing, entries, tables, root, label_column)
        listed = {entry.name for entry in listing.entries} if source.is_dir() else {e.name for e in entries}
        unlisted = Flaw("unlisted", "no row of the label table names it", fatal=True)
        listing.problems += [(entry.name, unlisted) for entry in entries if entry.name not in listed]
    elif label_column:
        raise InputError(f"{source} has no label table to take the column {label_column!r} from")
    else:
        listing.entries = [_label_from_folders(entry) for entry in entries]
        listing.problems += [(_name(path, root), Flaw("unreadable", _SAVE_AS_CSV, fatal=True)) for path in sheets]
    listing.entries.sort(key=lambda entry: entry.name)
    _merge_spellings(listing)
    return listing


def recording_files(folder: Path) -> list[Path]:
    """Every recording in or below a folder, whether or not a label table there names it."""
    return [path for path in _walk(folder) if not _rows(path, strict=False)]


def _walk(root: Path, other_suffixes: tuple[str, ...] = ()) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    visited, count = set(), 0
    for folder, folders, files in os.walk(root, onerror=fail, followlinks=True):
        if (MANIFEST in files and "episodes" in folders) or (real := Path(folder).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(filter(_may_be_data, folders))
        if (count := count + len(files)) > MOST_FILES:
            raise InputError(f"{root} holds over {MOST_FILES:,} files; import its sub-folders one by one")
        paths = [Path(folder, file) for file in sorted(filter(_may_be_data, files))]
        converted = {path.stem for path in paths if path.suffix.lower() in AUDIO_SUFFIXES}
        for path in paths:
            unread = path.suffix.lower() in UNREAD_AUDIO_SUFFIXES and path.stem not in converted
            if unread or path.suffix.lower() in (*RECORDING_SUFFIXES, *other_suffixes):
                yield path


def _may_be_data(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower().removesuffix(".txt") not in _NOT_DATA


def _rows(path: Path, *, strict: bool) -> list[dict[str, str]] | None:
    if not is_text(path):
        return None
    try:
        check_file(path, MOST_TEXT_BYTES)
    except InputError:
        return None  # named later, with the other unreadable recordings
    try:
        return read_label_table(path)
    except InputError:
        if strict:
            raise
        return None


def _name(path: Path, root: Path) -> str:
    name = Path(os.path.relpath(path, root)).as_posix()
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def _entries(paths: list[Path], root: Path, *, whole: bool) -> list[Entry]:
    """An entry for each file, except that a tap file takes the audio in a folder of its name."""
    entries = {path: Entry(path, _name(path, root)) for path in paths}
    tap_files = defaultdict(list)
    for path, entry in entries.items():
        with suppress(InputError):
            if is_text(path) and is_tap_file(path):
                entry.sounds = []
                tap_files[folded(path.stem)].append(entry)
    if tap_files:
        for path in paths if whole else _walk(root):
            owners = tap_files.get(folded(path.absolute().parent.name))
            if owners and path.suffix.lower() in AUDIO_SUFFIXES:
                nearest = max(owners, key=lambda owner: len(os.path.commonpath([owner.path, path])))
                nearest.sounds.append(path)
                entries.pop(path, None)
    return list(entries.values())


def folded(name: str) -> str:
    """The same for names that differ only in case, or in how their accents are coded."""
    return unicodedata.normalize("NFC", name).casefold()


def _label_from_folders(entry: Entry) -> Entry:
    """Read `[split/]label/[object/]file`. A tap file is an object, and its folder is seldom a class."""
    path = PurePosixPath(entry.name)
    folders = list(path.parts[:-1])
    if split := next((folder for folder in folders[:2] if folder.lower() in _SPLITS), None):
        entry.metadata["split"] = split.lower()
        folders.remove(split)
    if entry.sounds is not None:
        entry.object = path.stem
    elif folders:
        entry.labels["label"] = folders[0]
        entry.object = "/".join(folders[:2]) if len(folders) > 1 else ""
    return entry


def _label_from_tables(
    listing: Listing,
    entries: list[Entry],
    tables: dict[Path, list[dict[str, str]]],
    root: Path,
    label_column: str | None,
) -> None:
    by_name = {entry.name: entry for entry in entries}
    by_ending = defaultdict(list)
    for entry in entries:
        for name in {entry.name, str(PurePosixPath(entry.name).with_suffix(""))}:
            parts = folded(name).split("/")
            for first in range(len(parts)):
                by_ending["/".join(parts[first:])].append(entry)

    def matches(written: str, folder: Path) -> list[Entry]:
        path = folder / written.replace("\\", "/")
        if (name := _name(path, root)) in by_name:
            return [by_name[name]]
        if path.suffix.lower() in RECORDING_SUFFIXES and os.path.isfile(path):  # noqa: PTH113 (never raises)
            return [by_name.setdefault(name, Entry(path, name))]
        if path.suffix.lower() in UNREAD_AUDIO_SUFFIXES:  # it may have been converted since
            written = written.rpartition(".")[0]
        parts = folded(written).replace("\\", "/").removeprefix("./").split("/")
        # A full path from another computer is matched by its longest ending that is found here.
        foreign = parts[0] == "" or parts[0].endswith(":")
        endings = ["/".join(parts[first:]) for first in range(len(parts) if foreign else 1)]
        return next((by_ending[ending] for ending in endings if ending in by_ending), [])

    labelled: dict[str, dict[str, str]] = {}
    for table, rows in tables.items():
        headings = list(dict.fromkeys(key for row in rows for key in row))
        label_key = _label_key(headings, label_column, table, listing)
        object_key = next((key for key in _OBJECT_HEADINGS if key in headings), "")
        for row in rows:
            written = row.pop("file")
            found = matches(written, table.parent)
            if len(found) > 1:
                raise InputError(f"{table}: {written!r} could be {found[0].name} or {found[1].name}; give its path")
            if not found:
                flaw = Flaw("missing", f"listed in {table.name}, but not found", fatal=True)
                if os.path.isfile(table.parent / written):  # noqa: PTH113 (never raises)
                    flaw = Flaw("unreadable", f"not one of {', '.join(RECORDING_SUFFIXES)}", fatal=True)
                listing.problems.append((written, flaw))
            elif (entry := found[0]).name not in labelled:
                labelled[entry.name] = row
                _label_from_row(entry, row, label_key, object_key)
                listing.entries.append(entry)
            elif labelled[entry.name] != row:
                mend = "keep one row" if len(tables) == 1 else "choose one table with --table"
                raise InputError(f"{table}: {entry.name} is listed again with other values; {mend}")


def _label_key(headings: list[str], label_column: str | None, table: Path, listing: Listing) -> str:
    others = [heading for heading in headings if heading != "file"]
    if label_column:
        if column_key(label_column) not in others:
            raise unknown_name(f"column of {table}", label_column, others)
        return column_key(label_column)
    known = [key for key in _LABEL_HEADINGS if key in others]
    unknown = [key for key in others if key not in (*_OBJECT_HEADINGS, "split", *RATE_NAMES, *_ROW_NUMBERS)]
    if not known and len(unknown) > 1:
        raise InputError(f"{table} has no column called label; choose one of {', '.join(others)} with --label-column")
    key = next(iter(known + unknown), "")
    if key not in ("", "label"):
        listing.notes.append(f"labels come from the column {key!r} of {table.name}; --label-column chooses another")
    return key


def _label_from_row(entry: Entry, row: dict[str, str], label_key: str, object_key: str) -> None:
    row = {key: cell.lower() if key == "split" else cell for key, cell in row.items() if cell}
    if not label_key or entry.sounds is not None:
        _label_from_folders(entry)
    entry.object = row.get(object_key, entry.object)
    entry.labels |= {key: row[key] for key in LABEL_NAMES[1:] if key in row}
    entry.metadata |= {key: cell for key, cell in row.items() if key not in (label_key, object_key, *entry.labels)}
    if label_key in row:
        entry.labels["label"] = row[label_key]


def _merge_spellings(listing: Listing) -> None:
    """Labels and objects that differ only in case or in the coding of accents take the commonest spelling."""

    def commonest(texts: list[str]) -> dict[str, str]:
        chosen: dict[str, str] = {}
        counts = Counter(texts)
        for text in sorted(counts, key=lambda text: (counts[text], text), reverse=True):
            if chosen.setdefault(folded(text), text) != text:
                listing.notes.append(f"{text!r} was read as {chosen[folded(text)]!r}")
        return {text: chosen[folded(text)] for text in counts}

    objects = commonest([entry.object for entry in listing.entries])
    for entry in listing.entries:
        entry.object = objects[entry.object]
    for key in LABEL_NAMES:
        labelled = [entry.labels for entry in listing.entries if key in entry.labels]
        spellings = commonest([labels[key] for labels in labelled])
        for labels in labelled:
            labels[key] = spellings[labels[key]]
