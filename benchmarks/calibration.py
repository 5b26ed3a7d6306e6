"""Calibration: recovery of hidden hands and objects, the gap that it closes, and agreement on real knocks.

python benchmarks/calibration.py                  # hidden draws through the emulated rig, in real time
python benchmarks/calibration.py --backend twin   # the same draws, recorded in the twin
python benchmarks/calibration.py --quick          # one draw in the twin
python benchmarks/calibration.py --draws 0 --recordings FOLDER   # holding diffimpact-hammer and diffimpact-robot
"""

import argparse
import csv
import itertools
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sonictap import Listen, Tap
from sonictap.assets.loading import load_object
from sonictap.envs.env import SonicTapEnv
from sonictap.policies.base import Script, ScriptedPolicy
from sonictap.recordings import open_dataset
from sonictap.recordings.importers.audio import read_audio
from sonictap.twin.conditions import draw_conditions
from sonictap.twin.modes import solve
from sonictap.twin.profile import MEANINGS, Profile
from sonictap.workflows.calibration import Calibration, calibrate
from sonictap.workflows.calibration.protocol import KNOCKS, LIGHT_GRIP, TAPS, CalibrationProtocol, record
from sonictap.workflows.calibration.rings import Mode, cut_rings, find_modes
from sonictap.workflows.collect import collect
from sonictap.workflows.comparison import compare

OBJECTS = (
    {"object": "bottle-002", "material": "soda-lime"},
    {"object": "mug-003", "material": "porcelain"},
    {"object": "cup-002", "material": "stoneware"},
    {"object": "mug-003", "material": "aluminium"},
    {"object": "cup-002", "material": "borosilicate"},
)
OTHER = "can-001"  # never calibrated on
STRONGEST = 6  # modes of a real object that are looked for again


@dataclass
class OtherTaps(ScriptedPolicy):
    """At random places, and not those of the calibration."""

    height: float

    def script(self) -> Script:
        for number in range(12):
            level = self.rng.uniform(0.035, min(self.height, 0.15) - 0.01)
            yield Tap("left", level + 0.0343 * (-1) ** number, x=self.rng.uniform(-0.008, 0.008))


class Knocks(ScriptedPolicy):
    def script(self) -> Script:
        for _ in range(10):
            yield Listen(1.0, "knock")


def hidden_draw(seed: int) -> tuple[Profile, dict[str, Any], dict[str, Any]]:
    """A hand from the twin's usual ranges; an object as the user knows it; and that object as it really is."""
    rng = np.random.default_rng(seed)
    named = OBJECTS[seed % len(OBJECTS)]
    material = load_object(named).parts[0].material
    drawn = draw_conditions(rng, [material], {"mains_hz": (50, 60)[seed % 2]}, randomize=True)
    stiffness, damping = 1.3 ** rng.uniform(-1, 1), 2 ** rng.uniform(-1, 1)
    true = {name: getattr(material, name) * damping for name in ("loss_factor", "damping_alpha", "damping_beta")}
    true["youngs_modulus"] = material.youngs_modulus * stiffness
    return Profile({name: drawn[name] for name in MEANINGS}, spread=0), named, named | true


def record_draw(folder: Path, backend: str, hand: Profile, true: dict[str, Any], seed: int) -> None:
    same, other = OtherTaps(load_object(true).height), OtherTaps(load_object(OTHER).height)
    if backend == "twin":
        twin = {"profile": hand, "workers": 0, "whole": True, "seed": seed}
        collect(folder / "fit", true, policy=CalibrationProtocol(), robot=LIGHT_GRIP, **twin)
        collect(folder / "same", true, policy=same, **twin | {"seed": seed + 1000})
        collect(folder / "other", OTHER, policy=other, **twin)
        return
    from sonictap.hardware_plugin.emulated.rig import EmulatedRig

    with EmulatedRig(true, profile=hand, patience=300) as rig:
        if not (folder / "fit").exists():
            record(rig.file, folder / "fit", None, TAPS, KNOCKS)
        collect(folder / "same", policy=same, backend="hardware", rig=rig.file, seed=seed)
        collect(folder / "other", OTHER, policy=other, backend="hardware", rig=rig.file, seed=seed)


def true_modes(folder: Path, true: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Of the free object in the recorded episode, which the twin draws alike from the same seed."""
    with closing(SonicTapEnv(object=true, audio=False)) as env:
        env.reset(seed=open_dataset(folder)[0].info.seed)
        world = env.backend.core.state.world
    modes = solve(world.model).realise(world.materials)
    return modes.frequencies_hz[6:14], modes.decay_rates[6:14]


def object_errors(found: Calibration, truth: tuple[np.ndarray, np.ndarray]) -> tuple[float, float]:
    """The largest errors among the lowest eight modes of the fitted object, or NaN where nothing was reported."""
    if found.material is None:
        return np.nan, np.nan
    hertz, rates = (
        np.abs(ours / true - 1).max() for ours, true in zip(found.material.free_modes(), truth, strict=True)
    )
    return hertz, rates if found.material.damping_scale else np.nan


def measure_draw(folder: Path, backend: str, seed: int) -> dict[str, str]:
    hand, named, true = hidden_draw(seed)
    if not (folder / "other").exists():
        record_draw(folder, backend, hand, true, seed)
    began = time.process_time()
    found = calibrate(folder / "fit", object=named)
    seconds = time.process_time() - began
    ours, hidden = found.profile.conditions, dict(hand.conditions)
    hidden["microphone_gain"] = hidden["microphone_gain"] * hidden["tip_weights"].sum(1) / ours["tip_weights"].sum(1)
    row = {"object": f"{named['material']} {named['object']}", "fit, processor seconds": f"{seconds:.0f}"}
    for name in ("tip_frequencies", "tip_losses", "microphone_gain", "highpass_hz", "finger_stiffness", "tip_modulus"):
        row[f"worst {name}"] = f"{np.abs(ours[name] / hidden[name] - 1).max():.1%}"
    for name in ("servo_noise", "noise_floor", "arm_noise"):
        row[f"worst {name}"] = f"{np.abs(ours[name] / hidden[name] - 1).max():.1%}"
    truth = true_modes(folder / "fit", true)
    row["held object: frequency, decay"] = "{:.2%}, {:.0%}".format(*object_errors(found, truth))
    # An unnamed object: the same episode, whose name the twin is kept from knowing.
    unnamed = open_dataset(folder / "fit")
    unnamed[0].info.object = ""
    profiles = {"": found.profile, ", object unnamed": calibrate(unnamed).profile}
    for (title, profile), (part, source) in itertools.product(profiles.items(), (("same", named), ("other", OTHER))):
        after, before = compare(folder / part, profile=profile, object=source).scores
        row[f"spectral distance, {part} object{title}"] = change(before, after, "spectral_distance_db")
        if not title and part == "same":
            row["servo noise distance"] = change(before, after, "closing_distance_db")
            row["classifier"] = change(before, after, "classifier_accuracy")
            row["contact distance, mm"] = f"{after['contact_distance_m'] * 1e3:.2f}"
    options = {"pickup": "object", "reset_options": {"mounted": False}, "workers": 0, "seed": seed}
    knocks = collect(folder / "knocks", true, policy=Knocks(), **options).dataset
    errors = object_errors(calibrate(knocks, object=named), true_modes(folder / "knocks", true))
    row["standing object (twin): frequency, decay"] = "{:.2%}, {:.0%}".format(*errors)
    return row


def change(before: dict[str, Any], after: dict[str, Any], name: str) -> str:
    return f"{before[name]:.2f} > {after[name]:.2f}"


def agreement(pairs: Sequence[tuple[list[Mode], list[Mode]]]) -> str:
    """How each side's strongest modes come back in the other."""
    gaps, decays = [], []
    for first, second in (ordered for pair in pairs for ordered in (pair, pair[::-1])):
        for mode in sorted(first, key=lambda mode: -mode.level_db)[:STRONGEST]:
            nearest = min(second, key=lambda other: abs(other.frequency_hz - mode.frequency_hz), default=None)
            gaps.append(abs(nearest.frequency_hz / mode.frequency_hz - 1) if nearest else np.inf)
            if nearest and gaps[-1] < 0.01:
                decays.append(abs(nearest.decay_rate - mode.decay_rate) * 2 / (nearest.decay_rate + mode.decay_rate))
    return (
        f"{len(gaps):>5}{np.mean(np.array(gaps) < 0.01):>12.0%}{np.median(gaps):>10.2%}"
        f"{np.mean(np.array(decays) < 0.15):>13.0%}{np.median(decays):>10.1%}"
    )


def real_knocks(folder: Path) -> None:
    def halves(blows: list[list[np.ndarray]]) -> tuple[list[Mode], list[Mode]]:
        first, second = (find_modes([ring for blow in blows[start::2] for ring in blow]) for start in (0, 1))
        return first, second

    files = sorted((folder / "diffimpact-hammer").glob("*.flac"))
    hammered = [[[ring] for ring in cut_rings(read_audio(file, channel=0).samples)] for file in files]
    tapped: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    with (folder / "diffimpact-robot/manifest.csv").open() as table:
        for row in csv.DictReader(table):
            samples = read_audio(folder / "diffimpact-robot" / row["file"]).samples
            tapped[row["object_id"]][row["tool"]].append(cut_rings(samples))
    by_tool = [
        [find_modes([ring for blow in blows for ring in blow]) for blows in tools.values()] for tools in tapped.values()
    ]
    rows = {
        "hammer, halves": list(map(halves, hammered)),
        "robot, halves": [halves([blow for blows in tools.values() for blow in blows]) for tools in tapped.values()],
        "robot, tools": [pair for tools in by_tool for pair in itertools.combinations(tools, 2)],
        "robot, other objects": [(a[0], b[-1]) for a, b in itertools.permutations(by_tool, 2)],
    }
    print(f"\n{'real knocks':<22}modes  within 1%    median  decay in 15%    median")
    for title, pairs in rows.items():
        print(f"{title:<22}{agreement(pairs)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--backend", choices=("emulated", "twin"), default="emulated")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--seed", type=int, default=100, help="of the first draw")
    parser.add_argument("--keep", type=Path, help="a folder in which recordings are kept, and found again")
    parser.add_argument("--recordings", type=Path, default=Path(__file__).parents[2] / "shared/data/recordings")
    arguments = parser.parse_args()
    backend, draws = ("twin", 1) if arguments.quick else (arguments.backend, arguments.draws)
    with tempfile.TemporaryDirectory() as scratch:
        seeds = range(arguments.seed, arguments.seed + draws)
        rows = [measure_draw(Path(arguments.keep or scratch, f"{backend}-{seed}"), backend, seed) for seed in seeds]
    for title in rows[0] if rows else ():
        print(f"{title:<48}" + "".join(f"{row[title]:<22}" for row in rows))
    if arguments.recordings.is_dir() and not arguments.quick:
        real_knocks(arguments.recordings)


if __name__ == "__main__":
    main()
