"""The page, and the captioned pictures, of the container experiments."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from ...perception.contents import TrialTable, unit_of
from ...perception.contents.descriptors import rescaled
from ..pages import figure_address, write_page
from ._report import confusion_figure

Pictures = list[tuple[str, Figure]]


def status_pictures(tables: Mapping[str, TrialTable], seed: int) -> Pictures:
    figure = Figure(figsize=(2.55 * len(tables), 3.3), dpi=100, layout="constrained")
    for axes, (experiment, table) in zip(
        figure.subplots(1, len(tables), squeeze=False)[0], tables.items(), strict=True
    ):
        embedding = TSNE(perplexity=min(20, (len(table) - 1) / 3), max_iter=500, random_state=seed)
        points = embedding.fit_transform(rescaled(table.features["descriptors"]))
        states = np.unique(table.label)
        marks = [
            axes.scatter(*points[table.label == state].T, s=18, marker="os^Dv"[n % 5]) for n, state in enumerate(states)
        ]
        axes.set(title=experiment, xticks=[], yticks=[])
        legend = axes.legend(
            marks, states, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, fontsize=7, frameon=False
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return [("t-SNE of the twelve descriptors, a point for each trial", figure)]


def study_pictures(result: Mapping[str, Any]) -> Pictures:
    if "thresholds" not in result:
        return []
    figure = Figure(figsize=(10, 3.4), dpi=100, layout="constrained")
    sweeps = {
        "thresholds": ("times_automatic", "threshold / automatic threshold"),
        "known_classes": ("known", "known classes"),
        "unknown_classes": ("unknown", "unknown classes"),
    }
    for axes, (name, (varied, title)) in zip(figure.subplots(1, 3, sharey=True), sweeps.items(), strict=True):
        for score, label in {"known_accuracy": "known", "relearnt_accuracy": "relearnt", "accuracy": "all"}.items():
            axes.plot([row[varied] for row in result[name]], [row[score] for row in result[name]], "o-", label=label)
        axes.set(xlabel=title, ylim=(0, 1))
    figure.axes[0].set_ylabel("accuracy")
    figure.axes[0].legend()
    return [(f"OSKKNN after relearning, {result['motion']}", figure)]


def amount_pictures(estimates: Mapping[str, np.ndarray]) -> Pictures:
    """`estimates` holds, by kind of contents, (2, n) true and estimated amounts."""
    if not estimates:
        return []
    figure = Figure(figsize=(2.55 * len(estimates), 2.8), dpi=100, layout="constrained")
    for axes, (kind, pairs) in zip(
        figure.subplots(1, len(estimates), squeeze=False)[0], estimates.items(), strict=True
    ):
        axes.scatter(*pairs, s=14, alpha=0.6)
        axes.axline((pairs.min(),) * 2, slope=1, color="grey", linewidth=0.8)
        axes.set(title=kind, xlabel=f"true ({unit_of(kind)})", ylabel="estimated")
    return [("Amounts, a point for each episode", figure)]


def write_contents_page(path: Path, title: str, result: Mapping[str, Any], pictures: Pictures) -> Path:
    """Single values go in one table, and each list of rows in its own."""
    scores = result.get("ours", result)
    if "confusion" in scores:
        pictures = [*pictures, ("Confusion of our model", confusion_figure(scores["classes"], scores["confusion"]))]
    return write_page(
        path,
        "contents.html",
        title=title,
        pictures=[(caption, figure_address(figure)) for caption, figure in pictures],
        tables=[("", [(name, value) for name, value in result.items() if isinstance(value, str | int | float)])],
        grids={
            name: rows for name, rows in result.items() if rows and isinstance(rows, list) and isinstance(rows[0], dict)
        },
    )
