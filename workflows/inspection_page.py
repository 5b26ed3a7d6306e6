"""The page of `sonictap inspect`. Its size is bounded, however large the data set."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice, product, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from ..errors import InputError
from ..recordings import Episode, Signal
from .pages import figure_address, sound_address, write_page

if TYPE_CHECKING:
    from .inspection import EpisodeSummary, Inspection

MOST_ROWS = 5000
MOST_SOUNDS = 48

_SOUND_BYTES = 2_200_000
_EXCERPT_SAMPLES = 72_000
_AUDIBLE_RATES = (3000, 192_000)  # what browsers play
_TURNS = 4  # sounds from one episode and class, where there is room
_MOST_BARS = 30
_MOST_CHARACTERS = 160
_COLUMNS, _BANDS = 160, 64


def write_inspection_page(path: Path, inspection: "Inspection", summaries: list["EpisodeSummary"], hear: str) -> Path:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the page's name must end in .html, not {path.name!r}")
    wanted = [summary for summary in summaries if hear.casefold() in _words(summary.episode).casefold()]
    if hear and not wanted:
        raise InputError(f"no episode's name, object or labels hold {hear!r}")
    examples, spent = [], 0
    chosen = list(islice(_spread_over_classes(wanted), MOST_SOUNDS))
    for turn, (summary, material) in product(range(_TURNS), chosen):
        if spent < _SOUND_BYTES and len(examples) < MOST_SOUNDS and (example := _example(summary, material, turn)):
            examples.append(example)
            spent += len(example["sound"]) * 3 // 4
    balances = {f"Episodes by {name}": counts for name, counts in inspection.labels.items()}
    if inspection.materials:
        balances = {"Contacts by material": inspection.materials} | balances
    return write_page(
        path,
        "inspection.html",
        title=Path(inspection.folder).resolve().name,
        set=inspection,
        balances=balances,
        most_bars=_MOST_BARS,
        examples=sorted(examples, key=lambda example: example["label"]),
        rows=[_row(summary) for summary in wanted[:MOST_ROWS]],
        row_count=len(wanted),
        hear=hear,
    )


def _name(episode: Episode) -> str:
    return episode.info.metadata.get("import", {}).get("file", episode.key)


def _labels(episode: Episode) -> str:
    return ", ".join(dict.fromkeys(str(value) for value in episode.info.labels.values()))


def _words(episode: Episode) -> str:
    return f"{episode.key} {_name(episode)} {episode.info.object} {_labels(episode)}"


def _row(summary: "EpisodeSummary") -> list[Any]:
    episode = summary.episode
    flaws = [
        *episode.info.metadata.get("import", {}).get("flaws", ()),
        *["incomplete"] * (not episode.info.complete),
    ]
    texts = [text[:_MOST_CHARACTERS] for text in (_name(episode), episode.info.object, _labels(episode))]
    seconds = round(max(summary.seconds.values(), default=0), 2)
    return [*texts, len(episode), summary.contacts, seconds, ", ".join(flaws)]


def _spread_over_classes(summaries: list["EpisodeSummary"]) -> Iterator[tuple["EpisodeSummary", str]]:
    """An episode of each class in turn, with the material to listen for if its contacts have any."""
    classes = defaultdict(list)
    for summary in sorted(summaries, key=lambda summary: summary.episode.digest):
        if summary.seconds:
            for material in summary.materials or [""]:
                classes[material or _labels(summary.episode)].append((summary, material))
    return filter(None, chain.from_iterable(zip_longest(*classes.values())))


def _example(summary: "EpisodeSummary", material: str, turn: int) -> dict[str, Any] | None:
    episode = summary.episode
    name = "audio" if "audio" in summary.seconds else next(iter(summary.seconds))
    columns = episode.columns(name, "contact", "material")
    flags = columns.get("material" if material else "contact", [None] * len(episode))
    choices = [
        (step, channel)
        for step, (at, cell) in enumerate(zip(columns[name], flags, strict=True))
        if at
        for channel in (
            np.flatnonzero(cell == material if material else cell).tolist()
            if np.shape(cell) == (at["channels"],)
            else [None]
        )
    ]
    choices = choices or [(np.flatnonzero(columns[name])[0], None)]
    if turn >= len(choices):
        return None
    step, channel = choices[turn * len(choices) // min(_TURNS, len(choices))]
    try:
        signal = episode.signal(int(step), name)
    except InputError:
        return None  # damaged, in a set that was not verified
    if not signal.samples.size:
        return None
    channel = int(np.ptp(signal.samples, axis=1).argmax()) if channel is None else channel
    samples, start = _excerpt(signal, channel)
    centred = samples - samples.mean()
    audible = _AUDIBLE_RATES[0] <= signal.rate <= _AUDIBLE_RATES[1]
    return {
        "label": (material or _labels(episode))[:_MOST_CHARACTERS],
        "name": _name(episode),
        "object": episode.info.object,
        "where": f"{name}, step {step}, channel {channel}",
        "span": (start / signal.rate, (start + len(samples)) / signal.rate),
        "rate": signal.rate,
        "peak": float(np.abs(samples).max()),
        "outline": _outline(centred),
        "picture": _spectrogram(centred),
        "sound": sound_address(centred, round(signal.rate)) if audible else "",
    }


def _excerpt(signal: Signal, channel: int) -> tuple[np.ndarray, int]:
    """The stretch around the loudest sample, and where it starts."""
    samples = np.nan_to_num(signal.samples[channel], posinf=0, neginf=0)
    start = int(np.abs(samples).argmax()) - _EXCERPT_SAMPLES // 5
    start = max(min(start, len(samples) - _EXCERPT_SAMPLES), 0)
    return samples[start : start + _EXCERPT_SAMPLES], start


def _outline(samples: np.ndarray) -> str:
    """The corners of the waveform's envelope, in a box `_COLUMNS` wide and 40 high."""
    edges = np.arange(_COLUMNS) * len(samples) // _COLUMNS
    scaled = 20 - 19 * samples / max(np.abs(samples).max(), 1e-30)
    upper = enumerate(np.minimum.reduceat(scaled, edges))
    lower = reversed(list(enumerate(np.maximum.reduceat(scaled, edges))))
    return " ".join(f"{x},{y:.1f}" for x, y in chain(upper, lower))


def _spectrogram(samples: np.ndarray) -> str:
    """70 dB below the loudest cell, up to half the sample rate on a square-root scale."""
    size = int(np.clip(len(samples) // 16, 16, 1024))
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, size // 2 + 1), size)
    levels = np.abs(np.fft.rfft(frames[np.arange(_COLUMNS) * len(samples) // _COLUMNS] * np.hanning(size)))
    edges = ((np.arange(_BANDS) / _BANDS) ** 2 * levels.shape[1]).astype(int)
    decibels = 20 * np.log10(np.maximum.reduceat(levels, edges, axis=1) / max(levels.max(), 1e-30) + 1e-9)
    figure = Figure(figsize=(_COLUMNS / 32, _BANDS / 32), dpi=32)
    figure.figimage(colormaps["magma"](np.clip(1 + decibels.T[::-1] / 70, 0, 1), bytes=True))
    return figure_address(figure)
