"""The page that shows a comparison."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...rig.streams import SAMPLE_RATE
from ..pages import figure_address, sound_address, sound_picture_address, write_page
from .scores import contact_gaps, mean_spectra
from .sides import BANDS_HZ, ENVELOPE_BLOCK, Side

# Each figure's title, its format, and its value for two sides that are alike.
FIGURES = {
    "spectral_distance_db": ("Spectral distance of strikes", "{:.2f} dB", "0"),
    "tap_distance_db": ("The same, strike by strike", "{:.2f} dB", "0"),
    "level_difference_db": ("Difference in peak level", "{:+.1f} dB", "0"),
    "decay_ratio": ("Ratio of decay times", "{:.2f}", "1"),
    "closing_distance_db": ("Spectral distance of servo noise", "{:.2f} dB", "0"),
    "rest_distance_db": ("Spectral distance at rest", "{:.2f} dB", "0"),
    "sustained_distance_db": ("Spectral distance of shakes, slides and listens", "{:.2f} dB", "0"),
    "contact_distance_m": ("Median distance between contact points", "{:.2f} mm", "0"),
    "contact_agreement": ("Fingers that agree on contact", "{:.1%}", "100%"),
    "classifier_accuracy": ("Classifier's accuracy at telling them apart", "{:.2f}", "0.5"),
}
_NOISE_TITLES = {"closing": "Servo noise while closing", "rest": "Noise at rest", "sustained": "Long sounds"}
_COLOURS = ("#1c2430", "#e8590c", "#74a9d8")
_STRIKES_SHOWN, _SHOWN_SAMPLES = 4, 12_000


def score_rows(scores: Sequence[dict[str, Any]]) -> list[tuple[str, list[str], str]]:
    """For each figure that could be measured: its title, its text for each of `scores`, and its ideal."""

    def text(name: str, own: dict[str, Any]) -> str:
        if own[name] is None:
            return "-"
        margin = f" +/- {own['classifier_margin']:.2f}" if name == "classifier_accuracy" else ""
        return FIGURES[name][1].format(own[name] * (1e3 if name.endswith("_m") else 1)) + margin

    return [
        (title, [text(name, own) for own in scores], ideal)
        for name, (title, _, ideal) in FIGURES.items()
        if scores[0].get(name) is not None
    ]


def write_report(
    sides: Sequence[Side], scores: Sequence[dict[str, Any]], notes: Sequence[str], path: Path, *, paired: bool
) -> Path:
    pictures = []
    if all(side.contacts for side in sides[:2]):
        pictures.append(("Contact points", _contacts(sides[:2], paired)))
    if all(side.windows for side in sides):
        pictures.append(("Mean spectra of strikes", _spectra(mean_spectra(*sides))))
        pictures.append(("Decay and level of strikes", _decay_and_level(sides)))
    for kind, title in _NOISE_TITLES.items():
        noises = [noise for side in sides if (noise := side.noise(kind)) is not None]
        if len(noises) == len(sides):
            pictures.append((title, _spectra(noises)))
    return write_page(
        path,
        "comparison.html",
        title=f"{sides[0].name} against {sides[1].name}",
        sides=[{"name": s.name, "strikes": len(s.windows), "colour": c} for s, c in zip(sides, _COLOURS, strict=False)],
        paired=paired,
        rows=score_rows(scores),
        notes=notes,
        pictures=pictures,
        sounds=_sounds(sides),
    )


def _figure(columns: int, **shared: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(12, 3.4), dpi=90)
    figure.subplots_adjust(left=0.06, right=0.99, top=0.91, bottom=0.15, wspace=0.08 if shared else 0.25)
    return figure, figure.subplots(1, columns, squeeze=False, **shared)[0]


def _spectra(levels: Sequence[np.ndarray]) -> str:
    figure, plots = _figure(len(levels[0]), sharey=True)
    for finger, plot in enumerate(plots):
        # The first line is wide, so that it still shows where the second lies on it.
        for own, colour, width in zip(levels, _COLOURS, (3.2, 1.4, 1.4), strict=False):
            plot.semilogx(BANDS_HZ, own[finger], color=colour, linewidth=width)
        plot.set(title=f"finger {finger}" if len(plots) > 1 else "", xlabel="Hz", xlim=(90, 18_000))
        plot.set_xticks([100, 1000, 10_000], ["100", "1k", "10k"], minor=False)
        plot.grid(alpha=0.3)
    plots[0].set_ylabel("dB in a third of an octave")
    return figure_address(figure)


def _decay_and_level(sides: Sequence[Side]) -> str:
    figure, (envelope, decay, level) = _figure(3)
    for side, colour in zip(sides, _COLOURS, strict=False):
        times = np.arange(side.envelopes.shape[1]) * ENVELOPE_BLOCK / SAMPLE_RATE * 1e3
        envelope.plot(times, np.median(side.envelopes, axis=0), color=colour)
        envelope.fill_between(times, *np.quantile(side.envelopes, (0.25, 0.75), axis=0), color=colour, alpha=0.12)
        decay.ecdf(side.decay_seconds * 1e3, color=colour)
        level.ecdf(side.peaks_db, color=colour)
    envelope.set(title="median and quartiles", xlabel="ms from the onset", ylabel="dB of full scale")
    decay.set(title="decay", xlabel="ms for nine tenths of the energy", ylabel="share of strikes")
    level.set(title="level", xlabel="peak, dB of full scale", ylabel="share of strikes")
    return figure_address(figure)


def _contacts(sides: Sequence[Side], paired: bool) -> str:
    gaps = list(contact_gaps(*sides).values()) if paired else []
    figure, plots = _figure(3 if gaps else 2)
    for plot, axis, title in zip(plots, (1, 2), ("from above", "from the side"), strict=False):
        for side, colour, marker in zip(sides, _COLOURS, "ox", strict=False):
            points = np.array(list(side.contacts.values())) * 100
            plot.plot(points[:, 0], points[:, axis], marker, color=colour, markersize=5, fillstyle="none")
        plot.set(title=title, xlabel="x, cm", ylabel=f"{'xyz'[axis]}, cm")
        plot.set_aspect("equal", adjustable="datalim")
    if gaps:
        plots[2].ecdf(np.array(gaps) * 1e3, color=_COLOURS[1])
        plots[2].set(title="distance", xlabel="mm between the two", ylabel="share of contacts")
    return figure_address(figure)


def _sounds(sides: Sequence[Side]) -> list[list[dict[str, str]]]:
    """Rows with a sound from each side. In a replay they are the same move's."""
    columns = []
    for side in sides:
        places, column = list(side.windows), []
        count = min(_STRIKES_SHOWN, *(len(each.windows) for each in sides))
        for index in np.linspace(0, len(places) - 1, count).round().astype(int):
            column.append(_sound(side, places[index], "strike", side.windows[places[index]][:_SHOWN_SAMPLES]))
        columns.append(column + [_sound(side, place, *sound) for place, sound in side.long_sounds.items()])
    return [list(row) for row in zip(*columns, strict=False)]


def _sound(side: Side, place: tuple[int, int, int], kind: str, samples: np.ndarray) -> dict[str, str]:
    finger = f", finger {place[2]}" if side.fingered else ""
    with np.errstate(divide="ignore"):  # a window may be padded with zeros
        picture = sound_picture_address(samples, SAMPLE_RATE)
    return {
        "side": side.name,
        "caption": f"{kind} in episode {place[0] + 1}, step {place[1] + 1}{finger}",
        "picture": picture,
        "audio": sound_address(samples, SAMPLE_RATE),
    }
