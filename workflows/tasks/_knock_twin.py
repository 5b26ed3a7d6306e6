"""Measured knocks from the twin, made once and cached."""

import functools
import io
from collections.abc import Callable, Sequence

import numpy as np
import soundfile

from ...assets import catalogue
from ...assets.materials import MATERIAL_CLASSES
from ...perception.knock.features import FEATURE_VERSION, Knocks
from ...perception.knock.network import OTHER
from ...perception.knock.trials import Trials
from ...twin.everyday.rooms import Room, draw_room
from ...twin.everyday.shapes import Shape, household
from ...twin.everyday.sounds import LEAD_SECONDS, Scene, draw_scene, record_knock, record_other
from ...twin.everyday.strikers import STRIKERS, UNSEEN_STRIKERS, Striker, draw_striker
from ..collect_plan import catalogue_sample
from . import task_cache
from ._parallel import on_every_core, read_arrays, save_arrays

LABELS = (*MATERIAL_CLASSES, OTHER)
# People seldom knock on soft things.
_SHARES = np.array([4, 4, 4, 4, 4, 1.5, 0.7, 0.5, 0.5, 0.8]) / 24
# How many catalogue shapes are offered, and the numbers of the household ones.
_SHAPES = {"train": (300, range(96)), "validation": (60, range(1000, 1024)), "test": (60, range(2000, 2024))}
_CHUNK = 250  # objects in a file
_FEWEST_FOR_WORKERS = 4  # files

Labelled = tuple[Knocks, np.ndarray]  # an equal number of knocks on each object in turn, and each object's label


@functools.cache
def shapes(split: str, most: int | None = None) -> list[Shape]:
    """The split's shapes that are of one material; or only the first `most` of either source."""
    count, numbers = _SHAPES[split]
    models = (catalogue.build(name) for name in catalogue_sample(min(count, most or count), split))
    plain = [model for model in models if len({part.material for part in model.parts}) == 1]
    models = plain + [household(number) for number in numbers[:most]]
    # Each worker starts elsewhere, and finds the rest of the modes in the cache.
    solved = {at: Shape.of(models[at]) for at in np.random.default_rng().permutation(len(models))}
    return [solved[at] for at in range(len(models))]


def training_pairs(objects: int, seed: int, *, progress: bool = False) -> Labelled:
    """Two knocks on each object, with different strikers in different rooms."""

    def make(rng: np.random.Generator) -> tuple[list[Knocks], str]:
        known, label = shapes("train", _most(objects)), _draw_label(rng)
        scene = None if label == OTHER else draw_scene(known, label, rng)
        strikers = (draw_striker(known, str(name), rng) for name in rng.choice(list(STRIKERS), 2))
        return [_heard(scene, striker, draw_room(rng), rng) for striker in strikers], label

    return _made(f"pairs-{seed}", objects, make, progress)


def sittings(split: str, objects: int, seed: int, *, shifted: bool, progress: bool = False) -> Labelled:
    """Four knocks on each object, with one striker in one room.

    `shifted` takes strikers that training never sees, harsher rooms and microphones, and a real lossy codec.
    """

    def make(rng: np.random.Generator) -> tuple[list[Knocks], str]:
        known, label, room = shapes(split, _most(objects)), _draw_label(rng), draw_room(rng, harsh=shifted)
        scene = None if label == OTHER else draw_scene(known, label, rng)
        striker = draw_striker(known, str(rng.choice(list(UNSEEN_STRIKERS if shifted else STRIKERS))), rng)
        lossy = shifted and rng.random() < 0.3
        return [_heard(scene, striker, room, rng, lossy=lossy) for _ in range(4)], label

    return _made(f"{split}-{'shifted' if shifted else 'usual'}-{seed}", objects, make, progress)


def tool_trials(split: str, rooms: int, seed: int, *, progress: bool = False) -> tuple[Knocks, Trials]:
    """In each room, four objects that are each knocked five times by each of the four unseen strikers."""

    def make(rng: np.random.Generator) -> tuple[list[Knocks], list[str]]:
        known, room = shapes(split, _most(12 * rooms)), draw_room(rng, harsh=rng.random() < 0.3)
        strikers = [draw_striker(known, name, rng) for name in UNSEEN_STRIKERS]
        labels = rng.choice(MATERIAL_CLASSES[:6], 4, replace=False).tolist()
        scenes = [draw_scene(known, label, rng) for label in labels]
        return [_heard(scene, tool, room, rng) for scene in scenes for tool in strikers for _ in range(5)], labels

    knocks, labels = _made(f"{split}-tools-{seed}", rooms, make, progress)
    places, _, tools, _ = np.indices((rooms, 4, len(UNSEEN_STRIKERS), 5)).reshape(4, -1)
    return knocks, Trials(labels.repeat(len(knocks) // len(labels)), tools, places)


def _most(objects: int) -> int | None:
    """A small run solves few shapes."""
    return max(objects // 20, 2) if objects < 400 else None


def _draw_label(rng: np.random.Generator) -> str:
    return str(rng.choice(LABELS, p=_SHARES))


def _heard(
    scene: Scene | None, striker: Striker, room: Room, rng: np.random.Generator, *, lossy: bool = False
) -> Knocks:
    """One knock as a user's would be found and measured, or none if it is lost in the noise time after time."""
    for _ in range(4):
        samples = record_other(room, rng) if scene is None else record_knock(scene, striker, room, rng)
        # People trim their clips, and knock again before the ring has died.
        start = rng.uniform(0.08, LEAD_SECONDS) if rng.random() < 0.2 else 0.0
        end = LEAD_SECONDS + (rng.uniform(0.06, 0.65) if rng.random() < 0.45 else 1)
        samples = samples[round(start * room.rate) : round(end * room.rate)]
        found = Knocks.from_recording(_through_mp3(samples, room.rate) if lossy else samples, room.rate)
        found = found[found.times > LEAD_SECONDS - start - 0.02]
        if len(found):
            return found[np.array([found.levels.argmax()])]
    return Knocks.join([])


def _through_mp3(samples: np.ndarray, rate: int) -> np.ndarray:
    file = io.BytesIO()
    soundfile.write(file, 0.7 * samples, rate, format="MP3", compression_level=0.8)
    return soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")[0]


def _made(
    kind: str,
    count: int,
    make: Callable[[np.random.Generator], tuple[list[Knocks], str | Sequence[str]]],
    progress: bool,
) -> Labelled:
    folder = task_cache("knocks") / f"{FEATURE_VERSION}-{kind}-{_most(count)}"
    folder.mkdir(exist_ok=True)
    paths = {first: folder / f"{first}-{min(_CHUNK, count - first)}.npz" for first in range(0, count, _CHUNK)}

    def write(first: int) -> None:
        rng, rows, names = np.random.default_rng([first, *kind.encode()]), [], []
        while len(names) < min(_CHUNK, count - first):
            knocks, label = make(rng)
            if all(knocks):
                rows += knocks
                names.append(label)
        save_arrays(paths[first], labels=np.ravel(names), **vars(Knocks.join(rows)))

    missing = [first for first, path in paths.items() if not path.exists()]
    on_every_core(write, missing, _FEWEST_FOR_WORKERS, "knocking", progress=progress)
    parts = [read_arrays(path) for path in paths.values()]
    labels = np.concatenate([part.pop("labels") for part in parts])
    return Knocks.join([Knocks(**part) for part in parts]), labels
