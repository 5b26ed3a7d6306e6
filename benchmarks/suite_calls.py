"""The suite's cases through Python and the env. `suite_calls.py NAME SIZE...` writes costs.json.

A case takes a size and gives the job to time, and perhaps a peer that gives its own processor seconds for the
same input. Each imports just what it uses, and its peer last, so that the peak of memory is its own.
"""

import importlib
import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from measuring import median_cost
from suite_inputs import knock, made, recording

from sonictap import Grasp, Listen, Shake, Slide, Tap
from sonictap.rig.streams import SAMPLE_RATE

Job = Callable[[], object]
Peer = Callable[[], float]
Prepare = Callable[[int], Job | tuple[Job, Peer]]

_SECONDS = 0.6  # for which a quick job is repeated


class Call(NamedTuple):
    through: str
    size: int
    input: str  # with {} for the size
    peer: str
    prepare: Prepare


CALLS: dict[str, Call] = {}


def case(through: str, size: int, described: str, peer: str = "") -> Callable[[Prepare], Prepare]:
    def register(prepare: Prepare) -> Prepare:
        CALLS[prepare.__name__.replace("_", "-")] = Call(through, size, described, peer, prepare)
        return prepare

    return register


def script(name: str) -> Any:
    """Another benchmark, for the peer that it sets up."""
    return importlib.import_module(name)


def timed(job: Job) -> Peer:
    return lambda: median_cost(job, seconds=_SECONDS).processor


def episode(env: gym.Env, policy: str, name: str, seed: int = 0) -> list[dict[str, np.ndarray]]:
    from sonictap.policies import make_policy, play

    return [observation for observation, _ in play(env, make_policy(policy), seed=seed, options={"object": name})]


def stepping(options: dict[str, Any], before: list[Any], primitives: list[Any], **arguments: Any) -> Job:
    """The `primitives`, each time from the state that those `before` them leave."""
    env: Any = gym.make("SonicTap-v0", max_steps=10**6, **arguments).unwrapped
    env.reset(seed=0, options=options)
    for primitive in before:
        env.step(primitive)
    state = env.get_state()

    def job() -> None:
        env.set_state(state)
        for primitive in primitives:
            assert not env.step(primitive)[4]["refusal"]

    return job


def tapping(count: int, *, audio: bool) -> tuple[Job, Peer]:
    def peer() -> float:
        importlib.import_module("panda_gym")
        return count / script("env").panda_steps(gym.make("PandaReach-v3"), 400)

    heights = islice(cycle(np.linspace(0.05, 0.1, 40)), count)
    return stepping({"object": "bottle-002"}, [Tap()], [Tap("left", z) for z in heights], audio=audio), peer


def exploring(count: int, policy: str, *, audio: bool) -> Job:
    from sonictap.workflows.collect_plan import catalogue_sample

    env, names = gym.make("SonicTap-v0", audio=audio), catalogue_sample(count, "test")
    return lambda: [len(episode(env, policy, name)) for name in names]


def shaking(contents: str, primitives: list[Any]) -> Job:
    return stepping({"contents": contents, "mounted": False}, [Grasp()], primitives)


@case("env", 70, "{} taps", "panda-gym, as many steps")
def taps(size: int) -> tuple[Job, Peer]:
    return tapping(size, audio=True)


@case("env", 70, "{} taps", "panda-gym, as many steps")
def silent_taps(size: int) -> tuple[Job, Peer]:
    return tapping(size, audio=False)


@case("env", 1, "{} x the heuristic's episode")
def heuristic(size: int) -> Job:
    return exploring(size, "heuristic", audio=True)


@case("env", 1, "{} x an episode without sound")
def learned_policy(size: int) -> Job:
    return exploring(size, "learned", audio=False)


@case("env", 3, "{} dice for 3.9 s", "PyBullet, no sound")
def dice(size: int) -> tuple[Job, Peer]:
    def peer() -> float:
        return 3.89 / script("contents_speed").bullet_speed(f"dice:{size}", script("contents").turn())

    return shaking(f"dice:{size}", [Shake()]), peer


@case("env", 15, "{} g of mung beans for 3.9 s")
def grains(size: int) -> Job:
    return shaking(f"mung-bean:{size}g", [Shake()])


@case("env", 1, "{} x 2.4 s of shaken water")
def water(size: int) -> Job:
    return shaking("water:200ml", [Shake("horizontal")] * size)


@case("env", 6, "300 ml in {} s")
def pour(size: int) -> Job:
    return shaking("water:0ml", [Listen(size, "pour:300ml")])


@case("env", 1, "{} x a slide of 3 cm")
def slide(size: int) -> Job:
    return stepping({"object": "bottle-002"}, [], [Slide("left", 0.06, clearance=0.06, distance=0.03)] * size)


@case("env", 1, "{} x a stroke, in 3 s")
def gesture(size: int) -> Job:
    return stepping({"object": "touch-shell"}, [], [Listen(3, "stroke")] * size, pickup="object")


@case("Python", 32, "{} modes for 1 s", "genny")
def ringing(size: int) -> tuple[Job, Peer]:
    from sonictap.twin.ringing import ring

    modes = np.geomspace(200, 12_000, size), np.linspace(2, 10, size), np.ones(size)

    def peer() -> float:
        from genny.physical import modal

        return timed(partial(modal.render_modes, np.eye(1, SAMPLE_RATE)[0], modal.Modes(*modes, "vdd")))()

    return partial(ring, *modes, SAMPLE_RATE), peer


@case("Python", 20_000, "OBJ of {:,} faces", "trimesh, which only reads it")
def load_mesh(size: int) -> tuple[Job, Peer]:
    import trimesh

    from sonictap.assets.loading import load_object

    path = made(f"bowl-{size}.obj")
    described = {"mesh": path, "material": "porcelain", "units": "mm", "up": "z"}

    def job() -> None:
        path.touch()  # or the object would be remembered
        load_object(described)

    return job, timed(partial(trimesh.load_mesh, path))


@case("Python", 500, "64 modes, {:,} faces", "TetGen and NGSolve")
def solve_modes(size: int) -> tuple[Job, Peer]:
    import trimesh

    from sonictap.assets.materials import material
    from sonictap.workflows.modes import find_modes

    path = made(f"bowl-{size}.obj")
    described = {"mesh": path, "material": "porcelain", "units": "mm", "up": "z", "solid": True}
    mesh = trimesh.load_mesh(path).apply_scale(1e-3)
    peer = timed(lambda: script("modes").tetrahedra(mesh, material("porcelain"), 2, 64))
    return partial(find_modes, described, cache=False), peer


@case("Python", 100, "{:,} strikes, at random", "a WAV file each")
def read_windows(size: int) -> tuple[Job, Peer]:
    from sonictap.recordings import Windows, open_dataset

    windows = Windows(open_dataset(made("set-15")), ["material"])
    picks = np.random.default_rng(0).permutation(len(windows))[:size]

    def peer() -> float:
        samples = [windows.samples(pick) for pick in picks]
        return size / script("data").time_files(Path(tempfile.mkdtemp(dir=".")) / "wav", samples, np.arange(size))[1]

    return lambda: [len(windows[pick]) for pick in picks.tolist()], peer


@case("Python", 120, "{:,} contacts", "trimesh")
def registration(size: int) -> tuple[Job, Peer]:
    from sonictap.assets.clouds import labelled_cloud
    from sonictap.assets.loading import load_object
    from sonictap.recordings.labelling import register

    model = load_object("hammer-000")
    contacts = labelled_cloud(model, size).points[:, [1, 0, 2]] * [-1, 1, 1] + 0.3
    return partial(register, contacts, model), timed(lambda: script("registration").peer(contacts, model))


@case("Python", 100, "{:,} strikes", "librosa")
def mel_images(size: int) -> tuple[Job, Peer]:
    from sonictap.perception.mel import mel_image

    windows = np.random.default_rng(0).normal(size=(size, 20_000)).astype(np.float32)
    return lambda: list(map(mel_image, windows)), timed(lambda: list(map(script("material").librosa_image, windows)))


def explorations(count: int) -> list[dict[str, np.ndarray]]:
    env = gym.make("SonicTap-v0")
    return [step for seed in range(count) for step in episode(env, "heuristic", "mug-003", seed)]


@case("Python", 1, "{} x an exploration")
def material_model(size: int) -> Job:
    from sonictap.perception.material import MaterialModel

    return partial(MaterialModel.load().predict, explorations(size))


@case("Python", 1, "{} x an exploration")
def identity_model(size: int) -> Job:
    from sonictap.perception.identity import IdentityModel

    return partial(IdentityModel.load().predict, explorations(size))


@case("Python", 1, "{} x an exploration")
def shape_model(size: int) -> Job:
    from sonictap.perception.shape import Contacts, ShapeModel

    model, steps = ShapeModel.load(), explorations(size)
    return lambda: model.predict(Contacts.from_observations(steps))


@case("Python", 10, "{} knocks in one recording")
def knock_model(size: int) -> Job:
    from sonictap.perception.knock.features import Knocks
    from sonictap.perception.knock.model import KnockModel

    model, sound = KnockModel.load(), np.concatenate([knock(seed) for seed in range(size)])
    return lambda: model.predict(Knocks.from_recording(sound, SAMPLE_RATE))


def signal(kind: str, repeats: int) -> Any:
    from sonictap.recordings import Signal

    return Signal(np.tile(recording(kind), repeats), SAMPLE_RATE)


@case("Python", 1, "{} x 3.9 s, four channels", "librosa")
def descriptors(size: int) -> tuple[Job, Peer]:
    from sonictap.perception import contents

    given = signal("shakes", size), "dice-number"
    return partial(contents.descriptors, *given), timed(lambda: script("descriptors").separate_calls(*given))


@case("Python", 1, "{} x a shake")
def contents_model(size: int) -> Job:
    from sonictap.perception.contents import ContentsRecognizer

    return partial(ContentsRecognizer.load().guess, [signal("shakes", 1)] * size)


@case("Python", 10, "{} x 3 s, one channel", "librosa's onsets")
def touch_detector(size: int) -> tuple[Job, Peer]:
    import librosa

    from sonictap.perception.touch import find_touches

    sound = signal("touches", size).samples[0]
    peer = timed(lambda: librosa.onset.onset_detect(y=sound, sr=SAMPLE_RATE, hop_length=256))
    return partial(find_touches, sound, SAMPLE_RATE), peer


@case("Python", 1, "{} x a slide, as one recording")
def texture_model(size: int) -> Job:
    from sonictap.perception.texture import TextureClassifier

    return partial(TextureClassifier.load().name, signal("slides", size))


def run(call: Call, sizes: list[int]) -> list[dict[str, Any]]:
    """Each size, after one run that loads or compiles what the job needs; then the peer in the same way."""
    rows, peers = [], []
    for size in sizes:
        prepared = call.prepare(size)
        job, peer = prepared if isinstance(prepared, tuple) else (prepared, None)
        if not rows:
            job()
        rows.append({"input": call.input.format(size), "cost": median_cost(job, seconds=_SECONDS)})
        peers.append(peer)
    try:
        for row, peer in zip([{}, *rows], [peers[0], *peers], strict=True):
            row["peer"] = peer and peer()
    except ModuleNotFoundError as error:
        print(f"no peer, as {error.name} is not installed", file=sys.stderr)
    return rows


if __name__ == "__main__":
    Path("costs.json").write_text(json.dumps(run(CALLS[sys.argv[1]], list(map(int, sys.argv[2:])))))
