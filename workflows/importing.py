"""Bring users' recordings into a data set."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..assets import materials
from ..errors import InputError
from ..recordings import DatasetWriter, EpisodeInfo, Signal, open_dataset
from ..recordings.files import MANIFEST
from ..recordings.importers.audio import Flaw
from ..recordings.importers.episodes import Content, Reading, fingerprint, read_entry
from ..recordings.importers.label_tables import RECORDING_SUFFIXES
from ..recordings.importers.sources import Entry, list_recordings

_LONG_SECONDS = 3


@dataclass
class ImportReport:
    """What the set holds of the source. A problem has a `file`, `kind`, `detail` and `imported`."""

    out: str
    episodes: int = 0
    added: int = 0
    steps: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    problems: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_problem(self, file: str, flaw: Flaw, *, imported: bool) -> None:
        self.problems.append({"file": file, "kind": flaw.kind, "detail": flaw.detail, "imported": imported})


def import_recordings(
    source: str | Path,
    out: str | Path,
    *,
    table: str | Path | None = None,
    label_column: str | None = None,
    material: str | None = None,
    progress: bool = False,
    **reading: Any,
) -> ImportReport:
    """Store each recording of a folder, a label table or one file as an episode of the data set `out`.

    `reading` holds fields of `Reading`: `cut`, `channel`, `rate` and `name`. Running it again finishes an
    interrupted import and adds new files. Raises `InputError` if nothing can be imported.
    """
    source, out, how = Path(source).expanduser(), Path(out).expanduser(), Reading(**reading)
    listing = list_recordings(source, table=Path(table).expanduser() if table else None, label_column=label_column)
    report = ImportReport(str(out), notes=listing.notes)
    _name_materials(listing.entries, material and materials.material(material).label, report.notes)
    for name, flaw in listing.problems:
        report.add_problem(name, flaw, imported=False)
    settings = {"made_by": "import", **asdict(how)}
    entries = {_key(entry.name): entry for entry in listing.entries}
    labels, unlabelled, long = Counter(), 0, 0

    with ExitStack() as stack:
        # The folder is made only once there is something to put in it.
        writer = stack.enter_context(DatasetWriter(out, settings)) if (out / MANIFEST).exists() else None
        if writer:
            _check_same_source(out, entries)
        for key, entry in tqdm(entries.items(), unit="file", disable=None if progress else True, leave=False):
            content = read_entry(entry, how)
            usable = not any(flaw.fatal for flaw in content.flaws)
            for flaw in content.flaws:
                report.add_problem(entry.name, flaw, imported=usable)
            for path, flaw in content.part_flaws:
                name = os.path.relpath(path, source if source.is_dir() else source.parent)
                report.add_problem(name, flaw, imported=not flaw.fatal)
            if not usable:
                continue
            writer = writer or stack.enter_context(DatasetWriter(out, settings))
            if key not in writer:
                writer.write_episode(_info(entry, content), content.steps, key=key)
                report.added += 1
            report.episodes += 1
            report.steps += len(content.steps)
            labels.update([entry.labels["label"]] if "label" in entry.labels else [])
            unlabelled += not entry.labels
            audio = content.steps[0].get("audio")
            long += isinstance(audio, Signal) and audio.samples.shape[1] > _LONG_SECONDS * audio.rate

    if not report.episodes:
        raise InputError(_why_nothing(source, report))
    report.labels = dict(sorted(labels.items()))
    if unlabelled:
        report.notes.append(f"{unlabelled} have no label; sub-folders or a table of file and label give them")
    if long:
        report.notes.append(f"{long} last over {_LONG_SECONDS} s and are stored whole; --cut strikes splits taps")
    return report


def _key(name: str) -> str:
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", unaccented.rpartition(".")[0]).strip("-_")[:80]
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:12]}".lstrip("-")


def _material_class(name: str) -> str | None:
    try:
        return materials.material(name).label
    except InputError:
        return None


def _name_materials(entries: list[Entry], whole: str | None, notes: list[str]) -> None:
    """Give the label "material" its class. Labels stand in for it only if every one is a material."""
    labels = {entry.labels["label"] for entry in entries if "label" in entry.labels}
    others = sorted(label for label in labels if not _material_class(label))
    labels_are_materials = not others
    if 0 < len(others) <= len(labels) / 2 and not whole and not any("material" in entry.labels for entry in entries):
        notes.append(
            f"{others[0]!r} is not a material, so no label is stored as one; "
            "rename it, or give the table a column called material"
        )
    for entry in entries:
        named = entry.labels.get("material") or (labels_are_materials and entry.labels.get("label"))
        if whole:
            entry.labels["material"] = whole
        elif named:
            entry.labels["material"] = _material_class(named) or named
            if entry.labels["material"] != named.lower():
                entry.metadata["material_as_given"] = named


def _info(entry: Entry, content: Content) -> EpisodeInfo:
    origin = {
        "file": entry.name,
        "sha256": fingerprint(entry),
        "flaws": [flaw.kind for flaw in content.flaws],
    }
    metadata = content.metadata | entry.metadata | {"import": origin}
    return EpisodeInfo("import", entry.object, labels=entry.labels, metadata=metadata)


def _check_same_source(out: Path, entries: dict[str, Entry]) -> None:
    for episode in open_dataset(out):
        info, entry = episode.info, entries.get(episode.key)
        origin = info.metadata.get("import", {})
        if entry is None:
            cause = "is not in this source"
        elif origin.get("sha256") != fingerprint(entry):
            cause = "has changed since"
        elif (info.object, info.labels) != (entry.object, entry.labels) or any(
            info.metadata.get(key) != value for key, value in entry.metadata.items() if key != "import"
        ):
            cause = "is labelled otherwise now"
        else:
            continue
        raise InputError(f"{out} holds {origin.get('file', episode.key)}, which {cause}; choose another folder")


def _why_nothing(source: Path, report: ImportReport) -> str:
    if not report.problems:
        return f"{source} holds no recordings ({', '.join(RECORDING_SUFFIXES)})"
    first = report.problems[0]
    others = f" (and {len(report.problems) - 1} more problems)" if len(report.problems) > 1 else ""
    return f"nothing in {source} can be imported: {first['file']}: {first['kind']}: {first['detail']}{others}"
