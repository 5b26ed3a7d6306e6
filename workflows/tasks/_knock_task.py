"""The material task for ordinary recordings: rebuilding the model, teaching it a user's classes, and scoring it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...assets.materials import MATERIAL_CLASSES
from ...errors import InputError
from ...perception.knock.examples import fit_weights, material_columns
from ...perception.knock.features import Knocks
from ...perception.knock.model import KnockModel
from ...perception.knock.network import OTHER
from ...perception.knock.trials import fit_recipes
from ...perception.metrics import calibration_error, classification_scores, fit_temperature
from ...perception.taps import evenly
from . import task_cache
from ._knock_files import Take, labelled_takes

TRAINING_OBJECTS = 60_000
_MOST_KNOCKS = 500  # of a class, kept in a taught model; beyond that, an even sample


def rebuild(out: Path, objects: int | None, epochs: int | None, seed: int, progress: bool) -> dict[str, Any]:
    """Train on the twin alone. Validation objects set the confidence, and the recipe for users' classes."""
    from ...perception.knock.learning import SCHEDULE, learn_knocks
    from . import _knock_twin as twin

    schedule = replace(SCHEDULE, seed=seed, epochs=epochs or SCHEDULE.epochs)
    objects = objects or TRAINING_OBJECTS
    count = int(np.clip(objects // 40, 8, 500))
    usual, shifted = (twin.sittings("validation", count, seed, shifted=is_, progress=progress) for is_ in (False, True))
    model = learn_knocks(
        *twin.training_pairs(objects, seed, progress=progress),
        Knocks.join([usual[0], shifted[0]]),
        np.append(usual[1], shifted[1]),
        list(MATERIAL_CLASSES),
        schedule,
        checkpoints=task_cache("checkpoints"),
        progress=progress,
    )
    knocks, trials = twin.tool_trials("validation", max(count // 12, 1), seed, progress=progress)
    model.recipes = fit_recipes(model.hear(knocks), trials, model.materials)
    accuracy = {
        name: _scores(model, _twin_takes(*made))["accuracy"] for name, made in (("usual", usual), ("shifted", shifted))
    }
    model.card = {"trained_on": ["twin"], "objects": objects, "epochs": schedule.epochs, "seed": seed}
    model.card |= {"validation_accuracy": accuracy, "caveat": "Trained on the twin alone: it has heard no real knock."}
    return {"model": str(model.save(out)), "classes": model.classes} | model.card


def teach(out: Path, data: Sequence[Path], label: str | None, start: Path | None, progress: bool) -> dict[str, Any]:
    """A model of the data's own classes. Where each has several objects or files, they are held out in turn."""
    base = KnockModel.load(start)
    takes, skipped = labelled_takes(data, label, progress=progress)
    if unheard := {take.label for take in takes} - {take.label for take in takes if len(take.knocks)}:
        raise InputError(f"no knock was found in any recording of {', '.join(sorted(unheard))}")
    skipped += [f"{take.name}: no knock was found" for take in takes if not len(take.knocks)]
    sizes = [len(take.knocks) for take in takes]
    labels = np.repeat([take.label for take in takes], sizes)
    if len(set(labels)) < 2:
        raise InputError(f"only the class {takes[0].label!r} has knocks; give two or more, each in a sub-folder")
    members = (np.flatnonzero(labels == name) for name in np.unique(labels))
    kept = np.concatenate([rows[evenly(len(rows), _MOST_KNOCKS)] for rows in members])
    model = base.taught(Knocks.join([take.knocks for take in takes])[kept], labels[kept])
    model.card = {"trained_on": ["recordings"], "knocks": dict(Counter(labels[kept].tolist()))}
    examples = model.examples
    assert examples
    for unit in ("object", "file"):
        groups = np.repeat([take.object if unit == "object" else take.name for take in takes], sizes)[kept]
        if (evidence := examples.held_out(groups)) is not None:
            logits = evidence @ examples.weights
            model.card[f"accuracy_on_a_held_out_{unit}"] = float(np.mean(logits.argmax(axis=1) == examples.targets))
            # Files of one object are more alike than a new recording will be, so they may only lower the confidence.
            cooler = np.divide(examples.weights, max(fit_temperature(logits, examples.targets), 1)).tolist()
            weights = fit_weights(evidence, examples.targets, cooler) if unit == "object" else cooler
            model.examples = replace(examples, weights=weights)
            break
    result = {"classes": model.classes} | model.card | ({"skipped": skipped} if skipped else {})
    model.card["started_from"] = base.card
    return {"model": str(model.save(out))} | result


def score(
    data: Sequence[Path],
    label: str | None,
    model: Path | None,
    objects: int,
    seed: int,
    report: Path | None,
    progress: bool,
) -> dict[str, Any]:
    """Accuracy over recordings, choosing among the classes that the data has; by default on unseen twin objects."""
    learnt = KnockModel.load(model)
    result = _real_scores(learnt, data, label, progress) if data else _twin_scores(learnt, objects, seed, progress)
    if report:
        from ._report import write_report

        result["report"] = str(write_report(report, "Materials from knocks", result))
    return result


def _real_scores(model: KnockModel, data: Sequence[Path], label: str | None, progress: bool) -> dict[str, Any]:
    takes, skipped = labelled_takes(data, label, progress=progress)
    takes = [replace(take, label=_class_of(model, take.label)) for take in takes]
    present = sorted({take.label for take in takes})
    choices = present if len(present) > 1 else model.classes
    scores = _scores(model, takes, choices) | ({"skipped": skipped} if skipped else {})
    return {"score": scores["accuracy"], "data": "recordings", "chosen_among": choices} | scores


def _twin_scores(model: KnockModel, objects: int, seed: int, progress: bool) -> dict[str, Any]:
    from ._knock_twin import sittings

    if model.examples:
        raise InputError("this model has classes of its own; give --data with recordings of them")
    made = (sittings("test", objects, seed, shifted=shifted, progress=progress) for shifted in (False, True))
    usual, shifted = (_scores(model, _twin_takes(*sitting)) for sitting in made)
    return {"score": usual["accuracy"], "data": "twin", "usual": usual, "shifted": shifted}


def _class_of(model: KnockModel, label: str) -> str:
    by_key = {name.casefold(): name for name in model.classes}
    if label.casefold() in by_key:
        return by_key[label.casefold()]
    if model.examples or (column := material_columns([label], model.materials)[0]) < 0:
        raise InputError(f"the data has the label {label!r}, and the model knows only {', '.join(model.classes)}")
    return model.materials[column]


def _twin_takes(knocks: Knocks, labels: np.ndarray) -> list[Take]:
    """Each knock on its own."""
    each = labels.repeat(len(knocks) // len(labels)).tolist()
    return [Take("", label, "", knocks[at : at + 1]) for at, label in enumerate(each) if label != OTHER]


def _scores(model: KnockModel, takes: Sequence[Take], classes: Sequence[str] = ()) -> dict[str, Any]:
    found, truth = [model.predict(take.knocks, classes=classes) for take in takes], [take.label for take in takes]
    predicted = np.array([one.label for one in found])
    gap = calibration_error([one.confidence for one in found], predicted == truth)
    return {"calibration_error": gap} | classification_scores(truth, predicted)
