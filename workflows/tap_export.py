"""Write a data set's taps in the SonicSense authors' layout."""

import json
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..errors import InputError
from ..recordings import Episode, Signal, open_dataset
from ..recordings.importers.audio import write_wav
from ..recordings.importers.label_tables import write_label_table
from ..recordings.importers.tap_files import Taps, audio_name, write_taps
from ..rig.streams import FINGERS


@dataclass
class ExportReport:
    out: str
    episodes: int = 0
    taps: int = 0
    sounds: int = 0
    without_taps: int = 0


def export_taps(dataset: str | Path, out: str | Path, *, progress: bool = False) -> ExportReport:
    """Write `taps/NAME.txt`, `audio/NAME/`, `materials/NAME.json` and `labels.csv` into a new folder."""
    episodes, out = open_dataset(dataset), Path(out).expanduser()
    if out.is_file() or any(out.glob("*")):
        raise InputError(f"{out} exists; choose a new or empty folder")
    out.parent.mkdir(parents=True, exist_ok=True)
    report, rows = ExportReport(str(out)), []
    stems = [re.sub(r"[^\w-]+", "_", episode.info.object)[:48].strip("_-") for episode in episodes]
    uses = Counter(stem.casefold() for stem in stems)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".export-") as temporary:
        staged = Path(temporary, "export")
        (staged / "taps").mkdir(parents=True)
        bar = tqdm(episodes, unit="episode", disable=None if progress else True, leave=False)
        for number, (episode, stem) in enumerate(zip(bar, stems, strict=True)):
            # A dot cannot occur in a stem, so these names never meet.
            name = stem if stem and uses[stem.casefold()] == 1 else f"{stem or 'episode'}.{number}"
            if _export_episode(episode, staged, name, report):
                labels = {key: str(value) for key, value in episode.info.labels.items()}
                rows.append({"file": f"taps/{name}.txt", "object": episode.info.object} | labels)
        if not rows:
            raise InputError(f"{dataset} has no taps with contact points, so there is nothing to export")
        write_label_table(staged / "labels.csv", rows)
        out.mkdir(exist_ok=True)
        for part in staged.iterdir():
            part.rename(out / part.name)
    report.episodes, report.without_taps = len(rows), len(episodes) - len(rows)
    return report


def _export_episode(episode: Episode, folder: Path, name: str, report: ExportReport) -> bool:
    rows: dict[int, np.ndarray] = {}  # (4, 5) for each tap: x, y, z, a, v
    materials: dict[int, str] = {}
    for step in episode.steps("contact", "contact_points", "sound_contact", "material", "primitive", "tap", "audio"):
        if "contact_points" not in step or step.get("primitive", "tap") not in ("tap", "probe"):
            continue
        tap = int(step.get("tap", len(rows) + 1))
        contact = step["contact"] > 0
        row = rows.setdefault(tap, np.zeros((FINGERS, 5)))
        row[:, 3] = step.get("sound_contact", contact)
        row[contact, :3], row[contact, 4] = step["contact_points"][contact], 1
        for finger in np.flatnonzero(contact).tolist():
            material = step["material"][finger] if "material" in step else episode.info.labels.get("material")
            materials[FINGERS * (tap - 1) + finger] = str(material or "")
            if isinstance(audio := step.get("audio"), Signal):
                _write_sound(folder / "audio" / name / audio_name(tap, finger), audio.samples[finger], audio.rate)
                report.sounds += 1
    if not rows:
        return False
    table = np.array(list(rows.values()))
    taps = Taps(np.array(list(rows)), table[..., :3], table[..., 3] > 0, table[..., 4] > 0)
    write_taps(folder / "taps" / f"{name}.txt", taps)
    if any(materials.values()):
        (folder / "materials").mkdir(exist_ok=True)
        by_row = [materials.get(row, "") for row in range(FINGERS * max(rows))]
        (folder / "materials" / f"{name}.json").write_text(json.dumps(by_row), encoding="utf-8")
    report.taps += len(rows)
    return True


def _write_sound(path: Path, samples: np.ndarray, rate: float) -> None:
    """As 16-bit integers where that loses nothing, else as floats."""
    counts = np.clip(samples * 32768, -32768, 32767).astype(np.int16)
    exact = np.array_equal(counts / 32768, samples)
    write_wav(path, counts if exact else samples, round(rate), "PCM_16" if exact else "FLOAT")
