"""Contents against closed forms, published trends, real pours and rigid-body runs.

Name the sections to run, or none for all.
"""

import argparse
import csv
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym
import numpy as np
import soundfile
from scipy import ndimage, signal
from scipy.spatial.transform import Rotation

from sonictap import Grasp, Listen, Shake
from sonictap.assets.catalogue.meshes import Shape
from sonictap.assets.catalogue.pieces import assemble, vessel
from sonictap.assets.containers import CONTAINERS, capacity, suitable_container
from sonictap.assets.contents import Liquid, parse_contents
from sonictap.assets.materials import material
from sonictap.assets.objects import ObjectModel
from sonictap.rig.streams import SAMPLE_RATE
from sonictap.twin.contents import TICK, ContentsModel, simulate
from sonictap.twin.contents.air import air_resonances
from sonictap.twin.contents.dice import RigidBodies
from sonictap.twin.contents.vessel import Vessel
from sonictap.twin.modes import Mount, solve

POURS = Path(__file__).resolve().parents[2] / "shared" / "data" / "recordings" / "sound-of-water"
TICK_RATE = SAMPLE_RATE // TICK
Poses = tuple[np.ndarray, np.ndarray]


def turn(seconds: float = 3.89) -> Poses:
    """Half a turn there and back, about a level axis 5 cm above the foot."""
    angles = np.pi * np.sin(np.linspace(0, np.pi, round(seconds * TICK_RATE) + 1)) ** 2
    rotations = Rotation.from_rotvec(np.outer(angles, [1, 0, 0])).as_matrix()
    return rotations, rotations @ [0, 0, -0.05]


def sway(amplitude: tuple[float, ...] = (0, 0.01, 0), hertz: float = 3.7, seconds: float = 2.38) -> Poses:
    times = np.arange(round(seconds * TICK_RATE) + 1) / TICK_RATE
    fade = np.sin(np.pi / 2 * np.minimum(np.minimum(times, times[::-1]) / 0.4, 1)) ** 2
    return np.tile(np.eye(3), (len(times), 1, 1)), np.outer(fade * np.sin(2 * np.pi * hertz * times), amplitude)


def rest(seconds: float) -> Poses:
    return sway((0, 0, 0), seconds=seconds)


def beaker(bottom: float, top: float, height: float, wall: float = 1.0) -> ObjectModel:
    """A glass with these inner diameters and depth, in mm."""
    profile = [(0, 0), (bottom / 2 + wall, 0), (top / 2 + wall, height + wall)]
    return assemble("beaker", "cup", [vessel(material("glass"), Shape(profile), wall)])


def filled(text: str) -> tuple[ContentsModel, ObjectModel]:
    model = CONTAINERS[suitable_container(text)]()
    return simulate(text, model, np.random.default_rng(0)), model


def record(env: gym.Env, contents: str, primitive: Shake | Listen, seed: int) -> tuple[np.ndarray, float]:
    """The audio of one primitive after a grasp, and the processor's seconds for it."""
    env.reset(seed=seed, options={"contents": contents, "mounted": False})
    env.step(Grasp())
    began = time.process_time()
    info = env.step(primitive)[4]
    assert not info["refusal"], info["refusal"]
    return info["recording"].audio, time.process_time() - began


def trends(quick: bool) -> None:
    """SonicSense's Table 11, through the env: RMS and spectral centroid, each averaged over frames and fingers."""
    import librosa

    env, trials = gym.make("SonicTap-v0"), 5 if quick else 30
    print(f"{'series':14}{'measure':10}{'paper':7}{'holds':7}twin: mean +- standard error of {trials} trials")
    for name, series, motion, expected in (
        ("1, 3, 5 dice", ["dice:1", "dice:3", "dice:5"], "wrist", [1]),
        ("6-30 edges", ["dice:3:6-edges", "dice:3:12-edges", "dice:3:30-edges"], "wrist", [1, -1]),
        ("100-300 ml", ["water:100ml", "water:200ml", "water:300ml"], "horizontal", [1, -1]),
    ):
        values = np.empty((2, len(series), trials))
        for index, seed in np.ndindex(len(series), trials):
            audio, _ = record(env, series[index], Shake(motion), seed)
            values[0, index, seed] = 1e3 * librosa.feature.rms(y=audio).mean()
            values[1, index, seed] = librosa.feature.spectral_centroid(y=audio, sr=SAMPLE_RATE).mean()
        for measure, sign, rows in zip(("RMS x1000", "centroid"), expected, values, strict=False):
            means, errors = rows.mean(axis=1), rows.std(axis=1, ddof=1) / np.sqrt(trials)
            holds = "yes" if (sign * np.diff(means) > 0).all() else "no"
            cells = ", ".join(f"{mean:.4g} +- {error:.2g}" for mean, error in zip(means, errors, strict=True))
            print(f"{name:14}{measure:10}{'rises' if sign > 0 else 'falls':7}{holds:7}{cells}")


def sloshing(quick: bool) -> None:
    """The free swing of the surface after a nudge, against the closed form for a cylinder."""
    print("diameter  depth (mm)  closed form  twin (Hz)")
    for diameter, depth in ((40, 40), (65, 10), (65, 30), (65, 90), (120, 20)):
        model, radius = beaker(diameter, diameter, 150), diameter / 2000
        water = simulate(Liquid("water", np.pi * radius**2 * depth / 1000), model, np.random.default_rng(0))
        water.advance(*sway((0, 0.001, 0), 3.0, 0.5))
        slopes, moment = [], rest(0.01)
        for _ in range(300):
            water.advance(*moment)
            slopes.append(water.surface_normal[1])
        hertz, power = signal.periodogram(slopes, 100, "hann", 2**16)
        exact = np.sqrt(1.8412 * 9.81 / radius * np.tanh(1.8412 * depth / 1000 / radius)) / (2 * np.pi)
        print(f"{diameter:8}{depth:7}{exact:18.3f}{hertz[power.argmax()]:11.3f}")


def french(quick: bool) -> None:
    """The lowest ring mode of a filling glass, against (f0 / f)^2 = 1 + 1.25 rho_l R / (5 rho_g a) (h / H)^4."""
    fills = np.array([0.25, 0.5, 0.75, 0.9, 1.0])
    print(f"diameter x height x wall (mm)   f / f0 at fills {fills}: twin / French")
    for diameter, height, wall in ((70, 100, 1.2), (80, 80, 1.0), (60, 120, 1.4))[: 1 if quick else 3]:
        model = beaker(diameter, diameter, height, wall)
        modes = solve(model).realise(mount=Mount(stiffness=1e10, loss_factor=0.0))
        angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        rim = modes.shapes_along(*Vessel(model).wall(np.full(16, model.cavity.heights[-1]), angles))
        ring = np.flatnonzero(np.abs(np.fft.rfft(rim, axis=0)).argmax(axis=0) == 2)[0]
        law = (1 + 0.25 * 998 * diameter / 2 / (material("glass").density * wall) * fills**4) ** -0.5
        ratios = [
            simulate(Liquid("water", fill * capacity(model.cavity)), model, np.random.default_rng(0)).load_modes(
                modes.frequencies_hz, modes.decay_rates, modes.shapes_along
            )[2][ring]
            for fill in fills
        ]
        cells = "  ".join(f"{ours:.3f}/{theirs:.3f}" for ours, theirs in zip(ratios, law, strict=True))
        print(f"{diameter} x {height} x {wall}   {cells}   largest error {np.abs(ratios / law - 1).max():.1%}")


def pitch_track(sound: np.ndarray, rate: int, shares: np.ndarray) -> np.ndarray:
    """The loudest rising ridge at these `shares` of a pour, found with no knowledge of the container.

    An air column shortens steadily, so a ridge is a straight line in period: two numbers, searched on a grid.
    """
    hertz, times, power = signal.spectrogram(sound, rate, "hann", 4096, 2048)
    pitches = np.geomspace(200, 6000, 400)
    levels = np.log(np.array([np.interp(pitches, hertz, frame) for frame in power.T]) + 1e-20)
    levels -= np.median(levels, axis=0)
    levels = ndimage.uniform_filter1d(levels, 7, axis=1) - ndimage.uniform_filter1d(levels, 61, axis=1)
    progress = times * rate / len(sound)
    frames = np.flatnonzero(progress <= shares[-1])
    starts, slopes = np.meshgrid(np.geomspace(250, 1500, 200), np.linspace(0.4, 0.98, 59))
    ridges = starts[..., None] / (1 - slopes[..., None] * progress[frames])
    best = levels[frames, np.searchsorted(pitches, ridges)].mean(axis=-1).argmax()
    return starts.flat[best] / (1 - slopes.flat[best] * shares)


def pours(quick: bool) -> None:
    """Real pours, taken to fill their container steadily, over the first 70%: the real pitch fades after that."""
    if not POURS.is_dir():
        print(f"skipped: {POURS} is absent")
        return
    shares, tracks = np.linspace(0, 0.7, 15), []
    print("container      real start, end (Hz)   mean error of the twin's: resonance  simulated sound")
    for row in csv.DictReader((POURS / "manifest.csv").read_text().splitlines()):
        real = pitch_track(*soundfile.read(POURS / row["file"]), shares)
        model = beaker(*(10 * float(row[f"{size}_cm"]) for size in ("diameter_bottom", "diameter_top", "net_height")))
        glass, water = Vessel(model), simulate("water:0ml", model, np.random.default_rng(0))
        solved = np.array([air_resonances(glass, level)[0][0] for level in glass.level(shares * glass.capacity)])
        water.pour(glass.capacity, float(row["seconds"]))
        heard = pitch_track(water.advance(*rest(float(row["seconds"]))).forces[:, -1], SAMPLE_RATE, shares)
        tracks.append((real, solved, heard))
        errors = np.abs(np.array([solved, heard]) / real - 1).mean(axis=1)
        print(f"{row['object_id']:15}{real[0]:10.0f}{real[-1]:6.0f}{errors[0]:42.1%}{errors[1]:17.1%}")
    real, solved, heard = np.swapaxes(tracks, 0, 1)
    pairs = np.abs(solved[:, None] / real - 1).mean(axis=-1)
    print(f"median {np.median(pairs.diagonal()):.1%}; {(pairs.diagonal() <= 0.1).sum()} of {len(real)} within 10%")
    print(f"control, with another container's sizes: median {np.median(pairs[~np.eye(len(real), dtype=bool)]):.1%}")


def grains(quick: bool) -> None:
    """The statistical model against every grain as a rigid icosahedron, on contents that it was not set on."""
    motions = {
        "turn": turn(),
        "fast turn": turn(2),
        "sway": sway(),
        "hard sway": sway((0, 0.02, 0), 4),
        "toss": sway((0, 0, 0.025), 4),
    }
    print("contents                 motion      level (dB, twin - rigid)  centroid (Hz, twin / rigid)  envelope r")
    for text in ("red-bean:60", "omeprazole-capsule:8g", "fruited-sterculia:20g", "black-bean:50g")[
        : 1 if quick else 4
    ]:
        contents = parse_contents(text)
        bottle = Vessel(filled(text)[1])
        for name, poses in motions.items():
            results = []
            for model in (type(filled(text)[0]), RigidBodies):
                drives = [model(contents, bottle, np.random.default_rng(seed)).advance(*poses) for seed in range(2)]
                silence = np.zeros((TICK * (len(poses[0]) - 1), 1))
                spectra = [
                    signal.spectrogram(drive.forces.T if drive else silence.T, SAMPLE_RATE, "hann", 2048, 0)
                    for drive in drives
                ]
                hertz, power = spectra[0][0][5:], sum(spectrum[2].sum(axis=0)[5:] for spectrum in spectra) + 1e-20
                results.append(
                    (10 * np.log10(power.sum()), np.average(hertz, weights=power.sum(axis=1)), power.sum(axis=0) ** 0.5)
                )
            (level, centroid, envelope), (rigid_level, rigid_centroid, rigid_envelope) = results
            label = f"{contents.name} x{contents.count}"
            if not any(envelope > 1e-8):
                print(f"{label:25}{name:12}    silent, unlike the rigid bodies")
                continue
            likeness = np.corrcoef(envelope, rigid_envelope)[0, 1]
            print(
                f"{label:25}{name:12}{level - rigid_level:+10.1f}"
                f"{centroid:25.0f} / {rigid_centroid:<16.0f}{likeness:6.2f}"
            )


SECTIONS: dict[str, Callable[[bool], None]] = {
    section.__name__: section for section in (trends, sloshing, french, pours, grains)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=[[], *SECTIONS], metavar="|".join(SECTIONS))
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.sections or SECTIONS:
        print(f"\n{name}: {SECTIONS[name].__doc__.splitlines()[0]}")
        SECTIONS[name](arguments.quick)
