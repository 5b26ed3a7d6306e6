"""Makes the files that the suite's commands read: `suite_inputs.py NAME...`, such as bowl-20000.obj or set-15."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sonictap import Grasp, Listen, Shake, Slide, Tap
from sonictap.rig.primitives import Primitive
from sonictap.rig.streams import SAMPLE_RATE

RECORDINGS: dict[str, tuple[dict[str, str], list[Primitive]]] = {
    "taps": ({"object": "mug-003"}, [Tap("left", 0.06)]),
    "shakes": ({"contents": "dice:3"}, [Grasp(), Shake()]),
    "slides": ({"object": "bottle-002"}, [Slide("left", 0.06, clearance=0.06, distance=0.03)]),
    "touches": ({"object": "touch-shell"}, [Listen(3, "tickle")]),
}


def recording(kind: str, seed: int = 0) -> np.ndarray:
    """(4, n) audio from the twin."""
    from sonictap.envs.env import SonicTapEnv

    options, primitives = RECORDINGS[kind]
    with SonicTapEnv(pickup="object" if kind == "touches" else "fingertips") as env:
        env.reset(seed=seed, options=options)
        return [env.step(primitive)[4] for primitive in primitives][-1]["recording"].audio


def knock(seed: int) -> np.ndarray:
    """(44100,) a few modes that ring in a little noise, as a microphone in the air hears them."""
    from sonictap.twin.ringing import ring

    rng = np.random.default_rng(seed)
    sound = ring(rng.uniform(300, 9000, 12), rng.uniform(10, 80, 12), np.full(12, 0.05), SAMPLE_RATE * 3 // 4)
    return np.pad(sound, (SAMPLE_RATE - len(sound), 0)) + rng.normal(0, 2e-4, SAMPLE_RATE).astype(np.float32)


def bowl(path: Path, faces: int) -> None:
    """A closed mesh in millimetres, with a wall 4 mm thick and about this many faces."""
    import trimesh
    from manifold3d import CrossSection

    sides = round((faces / 2) ** 0.5)
    angles = np.linspace(0, 1.4, sides // 2)
    outer, inner = (np.column_stack([r * np.sin(angles), 60 - r * np.cos(angles)]) for r in (60, 56))
    mesh = CrossSection([np.vstack([outer, inner[::-1]])]).revolve(sides).to_mesh()
    trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts).export(path)


def data_set(path: Path, objects: int) -> None:
    from sonictap.workflows.collect import collect

    collect(path, objects)


def calibration_set(path: Path, _: int) -> None:
    from sonictap.workflows.calibration.protocol import LIGHT_GRIP, CalibrationProtocol
    from sonictap.workflows.collect import collect

    collect(path, "mug-003", policy=CalibrationProtocol(), robot=LIGHT_GRIP, whole=True, workers=0)


def sounds(path: Path, count: int) -> None:
    """WAV files of the kind that the folder is named for, in three subfolders as if they were classes."""
    import soundfile

    kind = path.name.rpartition("-")[0]
    few = [knock(seed) if kind == "knocks" else recording(kind, seed).T for seed in range(6)]
    for number in range(count):
        (path / "abc"[number % 3]).mkdir(parents=True, exist_ok=True)
        soundfile.write(path / "abc"[number % 3] / f"{number}.wav", few[number % len(few)], SAMPLE_RATE)


MAKERS: dict[str, Callable[[Path, int], None]] = {
    "bowl": bowl,
    "set": data_set,
    "calibration": calibration_set,
    **dict.fromkeys([*RECORDINGS, "knocks"], sounds),
}


def made(name: str) -> Path:
    """The input of this name in the current folder, made if it is not there yet."""
    path = Path(name)
    if not path.exists():
        kind, _, size = path.stem.rpartition("-")
        MAKERS[kind](path, int(size))
    return path


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        made(argument)
