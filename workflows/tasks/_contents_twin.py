"""Shakes and pours in the twin. Only their features are kept, as the sound of a training set would fill gigabytes."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...assets import catalogue
from ...assets.containers import capacity, check_fit, suitable_container
from ...assets.contents import DICE, STUDY_CONTENTS, Contents, Dice, Grains, Liquid
from ...assets.objects import ObjectModel
from ...envs.env import SonicTapEnv
from ...errors import InputError
from ...perception.contents.recognizer import KIND
from ...perception.contents.trials import POUR, Measures, Trial, TrialTable
from ...recordings import Signal
from ...rig.primitives import Grasp, Listen, Shake
from ...rig.streams import SAMPLE_RATE
from ...twin.profile import Profile
from ..collect_plan import catalogue_sample
from . import task_cache
from ._parallel import on_every_core, read_arrays, save_arrays

STUDY_MOTIONS = ("rotate-90", "rotate-180", "rotate-180-horizontal", "upward")
HEAVIER = (
    *("barley-rice", "black-bean", "black-rice", "brown-rice", "sorghum"),
    *("grits", "mung-bean", "red-bean", "soybean", "yellow-millet"),
)
MOST_DICE = 6
LEAST_WATER, MOST_WATER = 50e-6, 400e-6  # m3

_LOWEST_VESSEL = 0.095  # m; the hand cannot close on much less
_SMALLEST_VESSEL = 250e-6  # m3
_FULLEST = 0.85
_BOTH_WAYS = ("wrist", "horizontal")
_GRASPS_A_FILE, _FEWEST_FOR_WORKERS = 15, 4


class Grasping(NamedTuple):
    """One episode. With `lidded`, even an open container is turned over."""

    container: str
    contents: str | None
    motions: tuple[str, ...]
    lidded: bool = False


class _Mix(NamedTuple):
    """Grasps of grains and of water in each vessel, and wrist turns in a grasp of dice."""

    grains: int
    waters: int
    dice_turns: int
    vessels_a_round: int  # of the usual containers


_TRAINING_MIX, _TESTING_MIX = _Mix(4, 4, 3, 5), _Mix(2, 6, 4, 4)


def vessels(split: str, count: int) -> list[ObjectModel]:
    """Up to `count` bottles, cans, cups and mugs of a split of the catalogue, large enough to grasp and fill."""
    kinds = {entry.name: entry.category for entry in catalogue.entries(split)}
    names = (name for name in catalogue_sample(len(kinds), split) if kinds[name] in ("bottle", "can", "cup", "mug"))
    return [
        model
        for model in map(catalogue.build, names)
        if model.cavity is not None
        and capacity(model.cavity) >= _SMALLEST_VESSEL
        and model.surface.vertices[:, 2].max() >= _LOWEST_VESSEL
    ][:count]


def everyday_plan(split: str, count: int, seed: int) -> list[Grasping]:
    """Dice, water and grains in `count` catalogue vessels, and some rounds of them in their usual containers."""
    random, plan = np.random.default_rng([seed, catalogue.SPLITS.index(split)]), []
    mix, models = _TRAINING_MIX if split == "train" else _TESTING_MIX, vessels(split, count)

    def water(most: float) -> Liquid:
        return Liquid("water", round(random.uniform(LEAST_WATER, min(most, MOST_WATER)), 6))

    for number, model in enumerate(models):
        assert model.cavity is not None
        room = _FULLEST * capacity(model.cavity)
        dice = [Dice(n) for n in range(1, MOST_DICE + 1)]
        grains = [STUDY_CONTENTS[(mix.grains * number + n) % len(STUDY_CONTENTS)] for n in range(mix.grains)]
        others: list[Contents] = [Grains(each.name, round(each.mass * random.uniform(0.7, 2), 3)) for each in grains]
        others.append(Dice(int(random.integers(1, MOST_DICE + 1)), (6, 30)[number % 2]))
        for each in (each for each in dice if _fits(each, model)):
            motions = ("wrist",) * mix.dice_turns + ("horizontal",) * ((each.count + number) % 2)
            plan.append(Grasping(model.name, str(each), motions, True))
        plan += [Grasping(model.name, str(each), _BOTH_WAYS, True) for each in others if _fits(each, model)]
        for n in range(mix.waters):
            plan.append(Grasping(model.name, str(water(room)), (("horizontal", "wrist")[n == 0], "horizontal")))
        plan += [Grasping(model.name, None, _BOTH_WAYS)] * (number % 2)
    for _ in range(len(models) // mix.vessels_a_round + 1):
        dice = [Dice(int(random.integers(1, MOST_DICE + 1)), edges) for edges in (12, *DICE)]
        for each in (*STUDY_CONTENTS, *dice, water(MOST_WATER), water(MOST_WATER)):
            plan.append(Grasping(suitable_container(each), str(each), _BOTH_WAYS))
        plan.append(Grasping(str(random.choice(["dice-box", "water-bottle", "bottle-200ml"])), None, _BOTH_WAYS))
    return plan


def study_plan(grasps: int) -> list[Grasping]:
    """The open-set study: its 20 contents in four motions, and ten of them at 100 g. Two trials a grasp."""
    usual = [Grasping(suitable_container(each), str(each), STUDY_MOTIONS * 2) for each in STUDY_CONTENTS]
    return (usual + [Grasping("bottle-200ml", f"{name}:100g", ("rotate-180",) * 2) for name in HEAVIER]) * grasps


def status_plans(trials: int) -> dict[str, list[Grasping]]:
    """SonicSense's four experiments, with `trials` of each state. A grasp serves three shakes, or three pours."""

    def shaken(container: str, motion: str, *fillings: str) -> list[Grasping]:
        shares = [min(3, trials - done) for done in range(0, trials, 3)]
        return [Grasping(container, filling, (motion,) * share) for share in shares for filling in fillings]

    return {
        "dice-number": shaken("dice-box", "wrist", "dice:1", "dice:3", "dice:5"),
        "dice-shape": shaken("dice-box", "wrist", *(str(Dice(1, edges)) for edges in DICE)),
        "pouring": [Grasping("water-bottle", None, (POUR,) * 3)] * trials,
        "shaking": shaken("water-bottle", "horizontal", "water:100ml", "water:200ml", "water:300ml"),
    }


@dataclass(frozen=True)
class Shaker:
    """The twin that carries out plans. Each episode draws its own microphones, unless all use `one_hand`."""

    one_hand: bool = False
    profile: Profile | None = None
    progress: bool = field(default=False, repr=False)

    def trials(self, plan: Sequence[Grasping], seed: str, first: int = 0) -> Iterator[Trial]:
        """Episodes count from `first`, and a dropped container ends one. Equal `seed` texts share their draws."""
        with closing(SonicTapEnv(randomize=not self.one_hand, profile=self.profile)) as env:
            for number, grasping in enumerate(plan, first):
                yield from _episode(env, grasping, f"{seed}-{number}")

    def table(self, plan: Sequence[Grasping], seed: str, measures: Measures) -> TrialTable:
        """The features of `trials`, made once and then found in the cache."""
        folder = task_cache("contents") / f"{seed}-{_digest(repr([KIND, list(plan), self, sorted(measures)]))}"
        folder.mkdir(exist_ok=True)
        batches = np.array_split(np.arange(len(plan)), max(len(plan) // _GRASPS_A_FILE, 1))
        paths = {range(batch[0], batch[-1] + 1): folder / f"{batch[0]}.npz" for batch in batches}

        def write(batch: range) -> None:
            table = TrialTable.measure(self.trials(plan[batch.start : batch.stop], seed, batch.start), measures)
            texts = np.array([table.label, table.episode, table.container, table.motion])
            save_arrays(paths[batch], texts=texts, **table.features)

        missing = [batch for batch, path in paths.items() if not path.exists()]
        on_every_core(write, missing, _FEWEST_FOR_WORKERS, "shaking", progress=self.progress)
        parts = [read_arrays(path) for path in paths.values()]
        features = {name: np.vstack([part[name] for part in parts]) for name in measures}
        return TrialTable(*np.hstack([part["texts"] for part in parts]), features=features)


def _episode(env: SonicTapEnv, grasping: Grasping, episode: str) -> Iterator[Trial]:
    options = {"object": grasping.container, "contents": grasping.contents, "mounted": False}
    env.reset(seed=int(_digest(episode), 16), options=options | {"sealed": grasping.lidded or None})
    holding = env.step(Grasp())[0]["holding"][0]
    for done, motion in enumerate(grasping.motions if holding else (), 1):
        observation, *_, info = env.step(Listen(13.0, "pour:100ml") if motion == POUR else Shake(motion))
        if not observation["holding"][0]:
            break
        if not info["refusal"]:
            label = f"{POUR} {done}" if motion == POUR else grasping.contents or "empty"
            yield Trial(Signal(info["recording"].audio, SAMPLE_RATE), label, episode, grasping.container, motion)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _fits(contents: Contents, model: ObjectModel) -> bool:
    try:
        check_fit(contents, model)
    except InputError:
        return False
    return True
