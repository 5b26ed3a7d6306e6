"""The twin's materials beside published constants and recorded modes: damping, sound speed and pitch.

The damping ranges were set with these sources in view, so this is calibration and not validation.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sonictap.assets import catalogue
from sonictap.assets.materials import MATERIAL_CLASSES, Material, draw_material
from sonictap.twin.modes import solve
from sonictap.workflows.collect_plan import catalogue_sample

TABLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "recordings" / "tdw-modal-stats"
# Its tables for soft materials ring like metal, and are left out.
PREFIXES = {
    "plastic": ["plastic_hard"],
    "glass": ["glass"],
    "wood": ["wood"],
    "metal": ["metal"],
    "ceramic": ["ceramic", "stone"],
}
OCTAVES = 250 * 2.0 ** np.arange(6)  # Hz, lower edges
QUOTED_HZ = np.array([1000.0, 5000.0])
DRAWS = 2000

# Rayleigh's alpha (1/s) and beta (s): the table of NeuralSound and DiffSound, then the fits of Ren, Yeh and Lin (2013).
RAYLEIGH = {
    "plastic": [(30, 1e-6), (0.5, 4e-7), (52.627, 8.7753e-7)],
    "glass": [(1, 1e-7), (18.301, 1.4342e-7)],
    "wood": [(60, 2e-6), (2.1364, 3.0828e-6)],
    "metal": [(5, 1e-7), (5, 3e-8), (2, 3e-8), (6.3035, 2.116e-8)],
    "ceramic": [(6, 1e-7), (0.037388, 8.4142e-8)],
}
# An unreviewed fit of the decay rate, a + b f, to the RealImpact recordings.
REAL_IMPACT = {"wood": (80.8, 0.0082), "plastic": (54.8, 0.0118), "metal": (5.0, 0.0028), "glass": (52.2, 0.002)}
# Handbook loss factors of the material alone, with no support or radiation.
BULK_LOSS = {
    "plastic": (0.02, 0.04),
    "glass": (6e-4, 2e-3),
    "wood": (0.008, 0.013),
    "metal": (2e-5, 1e-3),
    "rubber": (0.05, 0.5),
    "foam": (0.06, 0.1),
    "fabric": (0.5, 0.5),
}
# Density (kg/m3) and Young's modulus (Pa), from the same table and from handbooks.
ELASTIC = {
    "plastic": [(1070, 1.4e9), (1020, 2e9), (900, 1.5e9), (950, 1.2e9), (1050, 3.3e9), (1400, 3e9), (1190, 5.6e9)],
    "glass": [(2600, 62e9), (2500, 71e9), (2230, 64e9)],
    "wood": [(750, 11e9), (640, 11.9e9), (670, 12e9), (600, 5.4e9)],
    "metal": [(7850, 200e9), (8000, 210e9), (2700, 72e9), (8500, 95e9), (7265, 50e9)],
    "ceramic": [(2700, 72e9), (2500, 80e9)],
    "paper": [(900, 1e9), (900, 3e9)],
    "rubber": [(1150, 1e7), (1150, 1e8)],
    "foam": [(33, 1.3e5), (11.2, 2.93e5)],
    "fabric": [(60, 2e4), (171, 1e7), (809, 1e8)],
}


def recorded(label: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """The frequencies (Hz) and loss factors of each distinct table."""
    files = sorted(file for prefix in PREFIXES.get(label, []) for file in TABLES.glob(f"{prefix}_*.json"))
    tables = [json.loads(text) for text in dict.fromkeys(file.read_text() for file in files)]
    pairs = dict.fromkeys((tuple(table["cf"]), tuple(table["rt"])) for table in tables)
    return [(np.array(hertz), np.log(1000) / np.pi / np.multiply(hertz, t60)) for hertz, t60 in pairs]


def octave_medians(label: str) -> np.ndarray:
    """Median frequency and loss factor (n, 2) in each octave of each table: single modes scatter too widely."""
    bands = [
        (hertz[chosen], loss[chosen])
        for hertz, loss in recorded(label)
        for low in OCTAVES
        if (chosen := (hertz >= low) & (hertz < 2 * low)).any()
    ]
    return np.array([[np.median(hertz), np.median(loss)] for hertz, loss in bands]).reshape(-1, 2)


def published(label: str) -> np.ndarray:
    """Frequency and loss factor (n, 2) of each published damping law at 1 and 5 kHz."""
    omega = 2 * np.pi * QUOTED_HZ
    laws = [alpha / omega + beta * omega for alpha, beta in RAYLEIGH.get(label, [])]
    if label in REAL_IMPACT:
        constant, slope = REAL_IMPACT[label]
        laws.append(2 * (constant + slope * QUOTED_HZ) / omega)
    return np.array([pair for law in laws for pair in zip(QUOTED_HZ, law, strict=True)]).reshape(-1, 2)


def drawn(label: str) -> list[Material]:
    rng = np.random.default_rng(0)
    return [draw_material(label, rng) for _ in range(DRAWS)]


def loss_band(materials: list[Material], hertz: np.ndarray) -> np.ndarray:
    """The 1st, 50th and 99th percentiles (3, n) of the loss factor."""
    return np.percentile([one.decay_rates(hertz) / (np.pi * hertz) for one in materials], [1, 50, 99], axis=0)


def tally(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> str:
    return f"{np.sum(values < low)}/{np.sum((values >= low) & (values <= high))}/{np.sum(values > high)}"


def twin_pitches(label: str, count: int) -> list[np.ndarray]:
    """The solved frequencies (Hz) of up to `count` training objects made of this class alone."""
    plain = {entry.name for entry in catalogue.entries("train") if entry.materials == (label,)}
    names = [name for name in catalogue_sample(420, "train") if name in plain][:count]
    return [solve(catalogue.build(name)).frequencies_hz for name in names]


def draw_damping(axes: Axes, label: str) -> None:
    hertz = np.geomspace(200, 16e3, 40)
    low, middle, high = loss_band(drawn(label), hertz)
    axes.fill_between(hertz, low, high, color="C0", alpha=0.25, linewidth=0, label="twin, middle 98%")
    axes.plot(hertz, middle, color="C0")
    axes.plot(*octave_medians(label).T, ".", color="C1", label="recorded, median of an octave")
    axes.plot(*published(label).T, "kx", markersize=5, label="published damping laws")
    axes.set(xscale="log", yscale="log", title=label, ylim=(2e-4, 0.3), xlabel="Hz")


def draw_pitches(axes: Axes, twin: list[np.ndarray], label: str) -> None:
    for offset, objects, colour in ((0, twin, "C0"), (len(twin) + 1, [hertz for hertz, _ in recorded(label)], "C1")):
        for row, hertz in enumerate(sorted(objects, key=np.min)):
            axes.plot(hertz, np.full(len(hertz), offset + row), "|", color=colour, markersize=4)
    axes.set(xscale="log", xlim=(50, 2e4), yticks=[], xlabel="Hz")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="solve 3 objects of each class, not 20")
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    print("Counts are below/inside/above the middle 98% of the twin's draws.")
    print(f"{'':8} {'loss, 1 kHz':>16} {'5 kHz':>16} {'bulk':>12} {'laws':>6} {'octaves':>8} {'speed, m/s':>11} {'':6}")
    for label in MATERIAL_CLASSES:
        materials = drawn(label)
        ranges = [f"{low:.2g}-{high:.2g}" for low, _, high in loss_band(materials, QUOTED_HZ).T]
        counts = [
            tally(points[:, 1], *loss_band(materials, points[:, 0])[::2]) if len(points) else ""
            for points in (published(label), octave_medians(label))
        ]
        bulk = "{:g}-{:g}".format(*BULK_LOSS[label]) if label in BULK_LOSS else ""
        low, high = np.percentile([np.sqrt(one.youngs_modulus / one.density) for one in materials], [1, 99])
        speeds = tally(np.sqrt([modulus / density for density, modulus in ELASTIC[label]]), low, high)
        print(
            f"{label:8} {ranges[0]:>16} {ranges[1]:>16} {bulk:>12} {counts[0]:>6} {counts[1]:>8} "
            f"{low:5.0f}-{high:<5.0f} {speeds:>6}"
        )

    print("\nLowest mode in Hz (least, median, greatest)")
    figure = Figure(figsize=(12, 5.2), layout="constrained")
    grid = figure.subplots(2, len(PREFIXES), sharey="row", height_ratios=[3, 2])
    for label, (upper, lower) in zip(PREFIXES, grid.T, strict=True):
        twin = twin_pitches(label, 3 if options.quick else 20)
        ours, theirs = np.array([hertz[0] for hertz in twin]), np.array([hertz.min() for hertz, _ in recorded(label)])
        spans = [np.percentile(lowest, [0, 50, 100]).round().astype(int) for lowest in (ours, theirs)]
        print(f"{label:8} twin {spans[0]!s:22} recorded {spans[1]!s:20} {tally(theirs, ours.min(), ours.max())}")
        draw_damping(upper, label)
        draw_pitches(lower, twin, label)
    grid[0, 0].set_ylabel("loss factor")
    grid[1, 0].set_ylabel("modes, one object a row")
    grid[0, 0].legend(loc="lower left", fontsize=8)
    if options.picture:
        figure.savefig(options.picture, dpi=90)


if __name__ == "__main__":
    main()
