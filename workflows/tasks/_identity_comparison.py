"""The paper's identity network, its two ablations, nearest neighbour and chance, asked the questions that ours is."""

import json
from collections.abc import Callable
from functools import partial

import numpy as np

from ...errors import InputError
from ...perception.identity.paper import CONTACTS, Inputs, learn_paper_network, neighbour_distances, short_schedules
from ...perception.identity.scoring import Split, draw_questions
from ...perception.tap_training import digest
from ...perception.taps import Taps, evenly
from . import task_cache

EPOCHS, SETS, BATCH = 6, 50, 32  # of each network's training; an epoch has SETS questions about each object
_TUNING_CONTACTS = 20
_TITLES: dict[Inputs, str] = {"both": "paper", "sound": "paper_sound_only", "points": "paper_points_only"}


def baseline_scores(split: Split, seed: int, epochs: int | None, progress: bool) -> dict[str, float]:
    """Accuracies, named as in `protocol_scores`. They are worked out once for each split, and cached."""
    if len(split.validation) < len(split.test):
        raise InputError("--baseline needs three explorations of every object, or --split tap")
    everything = [
        *(t for each in split.training.values() for t in each),
        *split.validation.values(),
        *split.test.values(),
    ]
    epochs = epochs or EPOCHS
    path = task_cache("identity") / f"baselines-{digest(everything, seed, epochs, SETS)[:16]}.json"
    if not path.exists():
        path.write_text(json.dumps(_networks(split, seed, epochs, progress) | _neighbours(split, seed)))
    return json.loads(path.read_text())


def _accuracy(split: Split, size: int, seed: int, answer: Callable[[str, np.ndarray], np.ndarray]) -> float:
    questions = draw_questions(split.test, size, seed).items()
    return float(np.mean([answer(name, rows) == number for number, (name, rows) in enumerate(questions)]))


def _networks(split: Split, seed: int, epochs: int, progress: bool) -> dict[str, float]:
    training, validation = list(map(Taps.join, split.training.values())), list(split.validation.values())
    learn = partial(
        learn_paper_network, sets=SETS, batch=BATCH, checkpoints=task_cache("checkpoints"), progress=progress
    )
    scores = {}
    for inputs, title in _TITLES.items():
        network = learn(training, validation, inputs, short_schedules(epochs, seed))
        for size in (CONTACTS, 5):
            scores[f"{title}_{size}"] = _accuracy(
                split, size, seed, lambda name, rows, network=network: network.name(split.test[name], rows)
            )
    return scores


def _neighbours(split: Split, seed: int) -> dict[str, float]:
    # Each exploration is compared once; an object's distance is then the least over all of its, or its first's.
    known = [taps for explorations in split.training.values() for taps in explorations]
    firsts = np.cumsum([0, *map(len, split.training.values())])[:-1]
    held = {name: taps[evenly(len(taps), _TUNING_CONTACTS)] for name, taps in split.validation.items()}
    tuning, testing = (_distances(known, part) for part in (held, split.test))
    ways = {
        "nearest_neighbour": lambda distances: np.minimum.reduceat(distances, firsts, axis=-1),
        "nearest_neighbour_enrolled_once": lambda distances: distances[..., firsts],
    }
    scores, random = {}, np.random.default_rng(seed)
    for title, by_object in ways.items():
        right = [
            by_object(tuning[name])[:, rows].mean(axis=2).argmin(axis=2) == number
            for number, (name, rows) in enumerate(draw_questions(held, CONTACTS, seed).items())
        ]
        weight = np.mean(right, axis=(0, 2)).argmax()
        nearest = {name: by_object(distances[weight]) for name, distances in testing.items()}
        for size in (CONTACTS, 5):
            scores[f"{title}_{size}"] = _accuracy(
                split, size, seed, lambda name, rows, nearest=nearest: nearest[name][rows].mean(axis=1).argmin(axis=1)
            )
    return scores | {"random": _accuracy(split, 1, seed, lambda _, rows: random.integers(len(firsts), size=len(rows)))}


def _distances(known: list[Taps], asked: dict[str, Taps]) -> dict[str, np.ndarray]:
    distances = neighbour_distances(known, Taps.join(list(asked.values())))
    return dict(zip(asked, np.split(distances, np.cumsum(list(map(len, asked.values())))[:-1], axis=1), strict=True))
