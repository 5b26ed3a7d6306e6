"""Our material model beside the paper's network, nearest neighbour and chance, all taught with the same taps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...perception.material.learning import SCHEDULE, learn_materials
from ...perception.material.paper import KIND, PaperMaterialModel, nearest_neighbour_labels, short_schedules
from ...perception.material.scoring import held_out, labelled, material_scores
from ...perception.metrics import classification_scores, mean_and_deviation
from ...perception.model_files import load_model, save_model
from ...perception.taps import Taps, evenly
from . import task_cache
from ._twin_taps import TRAINING_OBJECTS, TwinTaps

# Each gives the paper's network, with its trials, at least the processor time that ours takes on the same data.
TWIN_EPOCHS, SPLIT_EPOCHS = 80, 4
_NEIGHBOUR_QUESTIONS = 1500  # nearest neighbour is scored on a sample, as each question reads the whole training set


def twin_baselines(test: Sequence[Taps], twin: TwinTaps, epochs: int | None) -> dict[str, Any]:
    """Scores of the others when taught with the shipped model's data. The network is trained once, and cached."""
    shipped, epochs = replace(twin, seed=0), epochs or TWIN_EPOCHS
    training = labelled([taps for pair in shipped.training(TRAINING_OBJECTS) for taps in pair])
    path = task_cache("material") / f"paper-{shipped.key}-{epochs}.safetensors"
    if not path.exists():
        held = labelled([taps for (taps,) in shipped.validation(TRAINING_OBJECTS, 1).values()])
        save_model(path, _paper_model(training, held, epochs, 0, twin.progress).to_file())
    paper = PaperMaterialModel.from_file(load_model(path, "material", kinds=[KIND]))
    scores = _others(paper, training, labelled(test), twin.seed)
    return {"paper_model_score": scores["paper_refined"], "baselines": scores | vars(paper.refinement)}


def compare_on_splits(
    explorations: Sequence[Taps], groups: Sequence[str], seeds: Sequence[int], epochs: int | None, progress: bool
) -> dict[str, Any]:
    """The paper's protocol: for each seed, a new split by object and every model trained from nothing."""
    runs = []
    for seed in seeds:
        training, validation, test = map(labelled, held_out(explorations, groups, seed, parts=2))
        ours = learn_materials(training, validation, replace(SCHEDULE, seed=seed), progress=progress)
        scores = material_scores(ours, test)
        paper = _paper_model(training, validation, epochs or SPLIT_EPOCHS, seed, progress)
        own = {f"ours_{name}": scores[name]["macro_f1"] for name in ("one_tap", "refined")}
        runs.append(own | _others(paper, training, test, seed))
    means = mean_and_deviation(runs)
    headline = {"score": "ours_refined", "one_tap_score": "ours_one_tap", "paper_model_score": "paper_refined"}
    return {name: means[key] for name, key in headline.items()} | {"splits": len(runs), "macro_f1": means}


def _paper_model(
    training: Sequence[Taps], validation: Sequence[Taps], epochs: int, seed: int, progress: bool
) -> PaperMaterialModel:
    schedules, checkpoints = short_schedules(epochs, seed), task_cache("checkpoints")
    return PaperMaterialModel.learn(training, validation, schedules, checkpoints=checkpoints, progress=progress)


def _others(paper: PaperMaterialModel, training: Sequence[Taps], test: Sequence[Taps], seed: int) -> dict[str, float]:
    asked, labels = Taps.join(test), [paper.labels(taps) for taps in test]
    sample = asked[evenly(len(asked), _NEIGHBOUR_QUESTIONS)]
    refined = [paper.refinement(found, taps.points) for found, taps in zip(labels, test, strict=True)]
    answers = {
        "paper_one_tap": (asked, np.concatenate(labels)),
        "paper_refined": (asked, np.concatenate(refined)),
        "nearest_neighbour": (sample, nearest_neighbour_labels(training, sample)),
        "random": (asked, np.random.default_rng(seed).choice(paper.classes, len(asked))),
    }
    return {name: classification_scores(taps.materials, found)["macro_f1"] for name, (taps, found) in answers.items()}
