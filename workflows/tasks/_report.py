"""The page that `--report` writes: a task's scores, its confusion matrices and any other pictures."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..pages import figure_address, write_page

_MOST_CLASSES_WITH_COUNTS = 16


def write_report(path: Path, title: str, scores: dict[str, Any], figures: Sequence[tuple[str, Figure]] = ()) -> Path:
    """Tabulate `scores` at any depth, draw each `confusion` in them, and add the captioned `figures`."""
    sections = list(_sections(scores, ""))
    drawn = [
        (
            f"Confusion, {name.replace('_', ' ')}".removesuffix(", "),
            confusion_figure(part["classes"], part["confusion"]),
        )
        for name, part in sections
        if "confusion" in part
    ]
    tables = [
        (name, [(key, value) for key, value in part.items() if isinstance(value, str | int | float)])
        for name, part in sections
    ]
    pictures = [(caption, figure_address(figure)) for caption, figure in (*drawn, *figures)]
    return write_page(path, "scores.html", title=title, tables=tables, pictures=pictures)


def confusion_figure(classes: Sequence[str], confusion: Sequence[Sequence[int]]) -> Figure:
    """True classes in rows, each shaded by its own total."""
    counts = np.array(confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(2.5 + 0.35 * len(classes), 11)
    figure = Figure(figsize=(side, side), dpi=100, layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    style: dict[str, Any] = {"parse_math": False, "fontsize": 9 if len(classes) <= 40 else 6}
    axes.set_xticks(range(len(classes)), classes, rotation=90, **style)
    axes.set_yticks(range(len(classes)), classes, **style)
    axes.set(xlabel="predicted", ylabel="true")
    if len(classes) <= _MOST_CLASSES_WITH_COUNTS:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=8)
    return figure


def _sections(scores: dict[str, Any], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    yield name, scores
    for key, value in scores.items():
        if isinstance(value, dict):
            yield from _sections(value, f"{name} / {key}" if name else str(key))
