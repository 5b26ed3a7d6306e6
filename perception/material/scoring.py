"""Scores of material models on labelled explorations."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...errors import InputError
from ..metrics import calibration_error, classification_scores
from ..taps import Taps
from .model import MaterialModel

_DEAL = 7


def labelled(explorations: Sequence[Taps], classes: Sequence[str] = ()) -> list[Taps]:
    """The contacts that were heard and have a material, one of `classes` if any are given."""
    kept = [
        taps[taps.eventful & (np.isin(taps.materials, classes) if classes else taps.materials != "")]
        for taps in explorations
    ]
    if not any(map(len, kept)):
        wanted = f"one of the materials {', '.join(classes)}" if classes else "a material"
        raise InputError(f"the data holds no audible tap that is labelled with {wanted}")
    return [taps for taps in kept if len(taps)]


def material_scores(model: MaterialModel, explorations: Sequence[Taps]) -> dict[str, Any]:
    """Scores over contacts, for `one_tap` alone and `refined` by the rest, and of each object's main material."""
    labelled(explorations, model.classes)
    explorations = labelled(explorations)
    maps, classes = [model.predict(taps) for taps in explorations], np.array(model.classes)
    truth = np.concatenate([taps.materials for taps in explorations])

    def scores(parts: list[np.ndarray]) -> dict[str, Any]:
        probabilities = np.concatenate(parts)
        predicted = classes[probabilities.argmax(axis=1)]
        gap = calibration_error(probabilities.max(axis=1), predicted == truth)
        return {"calibration_error": gap} | classification_scores(truth, predicted)

    main = map(_main_material, explorations)
    return {
        "object_accuracy": float(np.mean([found.label == name for found, name in zip(maps, main, strict=True)])),
        "one_tap": scores([found.tap_probabilities for found in maps]),
        "refined": scores([found.probabilities for found in maps]),
    }


def held_out(explorations: Sequence[Taps], groups: Sequence[str], seed: int, *, parts: int) -> list[list[Taps]]:
    """The explorations to train on, then so many `parts` of about a seventh each, with no group on two sides.

    Groups are dealt in order of their main material, and each material's first always goes to training.
    """
    random, members = np.random.default_rng(seed), defaultdict(list)
    for taps, group in zip(explorations, groups, strict=True):
        members[group].append(taps)
    mains = {group: _main_material(Taps.join(members[group])) for group in random.permutation(sorted(members))}
    dealt: list[list[Taps]] = [[] for _ in range(1 + parts)]
    met, turn = set(), 0
    for group in sorted(mains, key=mains.__getitem__):
        part = 0
        if mains[group] in met:
            part, turn = turn % _DEAL + 1, turn + 1
        dealt[part if part <= parts else 0] += members[group]
        met.add(mains[group])
    if not all(dealt):
        raise InputError(
            f"{len(mains)} objects of {len(met)} materials leave none to validate or test on; "
            "record at least two objects, or files, of each material"
        )
    return dealt


def _main_material(taps: Taps) -> str:
    names, counts = np.unique(taps.materials, return_counts=True)
    return str(names[counts.argmax()])
