"""What a data set holds, and whether it is intact."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..errors import InputError
from ..recordings import Episode, open_dataset


@dataclass
class EpisodeSummary:
    episode: Episode
    contacts: int
    seconds: dict[str, float]  # of each signal
    rates: set[float]
    materials: Counter[str]  # of its contacts


@dataclass
class Inspection:
    """`labels` counts episodes by each label's values, and `materials` counts labelled contacts."""

    folder: str
    digest: str
    verified: bool
    damage: list[str]
    episodes: int
    incomplete: int
    objects: int
    steps: int
    contacts: int
    bytes: int
    sources: dict[str, int]
    signal_seconds: dict[str, float]
    sample_rates: list[float]
    labels: dict[str, dict[str, int]]
    materials: dict[str, int]
    flaws: dict[str, int]
    settings: dict[str, Any]
    page: str | None = None


def inspect_dataset(
    folder: str | Path,
    *,
    verify: bool = True,
    page: str | Path | None = None,
    hear: str = "",
    progress: bool = False,
) -> Inspection:
    """Count a data set and, with `verify`, check every byte of it against its digests.

    `page` names an HTML file to write. Its sounds come from the episodes whose names or labels hold `hear`.
    """
    damage: list[str] = []
    dataset = open_dataset(folder, on_damage=damage.append)
    summaries = []
    for episode in tqdm(dataset, unit="episode", disable=None if progress else True, leave=False):
        try:
            if verify:
                episode.verify()
            summaries.append(_summarise(episode))
        except InputError as error:
            damage.append(str(error))

    infos = [episode.info for episode in dataset]
    labels, seconds, materials = defaultdict(Counter), defaultdict(float), Counter()
    for info in infos:
        for name, value in info.labels.items():
            labels[name][str(value)] += 1
    for summary in summaries:
        materials.update(summary.materials)
        for name, length in summary.seconds.items():
            seconds[name] += length
    inspection = Inspection(
        folder=str(folder),
        digest=dataset.digest,
        verified=verify,
        damage=damage,
        episodes=len(dataset),
        incomplete=sum(not info.complete for info in infos),
        objects=len(dataset.objects),
        steps=sum(map(len, dataset)),
        contacts=sum(summary.contacts for summary in summaries),
        bytes=sum(file.stat().st_size for episode in dataset for file in episode.folder.iterdir()),
        sources=_ranked(Counter(info.source for info in infos)),
        signal_seconds={name: round(length, 3) for name, length in sorted(seconds.items())},
        sample_rates=sorted({rate for summary in summaries for rate in summary.rates}),
        labels={name: _ranked(counts) for name, counts in sorted(labels.items())},
        materials=_ranked(materials),
        flaws=_ranked(Counter(flaw for info in infos for flaw in info.metadata.get("import", {}).get("flaws", ()))),
        settings=dataset.settings,
    )
    if page:
        from .inspection_page import write_inspection_page

        inspection.page = str(write_inspection_page(Path(page), inspection, summaries, hear))
    return inspection


def _ranked(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _summarise(episode: Episode) -> EpisodeSummary:
    signals = episode.signal_names
    columns = episode.columns("contact", "material", *signals)
    locations = {name: [at for at in columns.pop(name) if at] for name in signals}
    contact, material = (
        np.concatenate([np.zeros(0, kind), *(np.ravel(cell) for cell in columns.get(name, ()) if cell is not None)])
        for name, kind in (("contact", bool), ("material", str))
    )
    return EpisodeSummary(
        episode,
        contacts=int(np.count_nonzero(contact)),
        seconds={name: sum(at["length"] / at["rate"] for at in found) for name, found in locations.items()},
        rates={at["rate"] for found in locations.values() for at in found},
        materials=Counter(filter(None, material.tolist())),
    )
