"""SonicSense's container experiments: the descriptors' summary, and how well each state can be told apart."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold

from ...errors import InputError
from ...perception.contents import DESCRIPTORS, ContentsRecognizer, TrialTable, descriptors, shake_features
from ...perception.contents.descriptors import rescaled, summarise_descriptors
from ...perception.contents.trials import POUR, Measures, stored_trials
from ...recordings import Episode
from ._contents_study import tuned


def status_measures(experiment: str) -> Measures:
    return {"ours": shake_features, "descriptors": partial(descriptors, experiment=experiment)}


def stored_experiments(episodes: Sequence[Episode], label: str | None) -> dict[str, TrialTable]:
    """A table for each motion, measured with the settings of the experiment that suits it."""
    tables = {}
    for motion in sorted({trial.motion for trial in stored_trials(episodes, label)}) or [""]:
        measures = status_measures({POUR: "pouring", "horizontal": "shaking"}.get(motion, "dice-number"))
        trials = (trial for trial in stored_trials(episodes, label) if trial.motion == motion)
        tables[motion or "recorded"] = TrialTable.measure(trials, measures)
    return tables


def run_status(tables: Mapping[str, TrialTable]) -> dict[str, Any]:
    """Each table holds an experiment's `status_measures`. Accuracy is over three folds of whole episodes."""
    accuracy, summary = [], []
    for experiment, table in tables.items():
        if (
            len(np.unique(table.label)) < 2
            or min(len(set(table.episode[table.label == n])) for n in set(table.label)) < 3
        ):
            raise InputError(f"{experiment} needs two or more states, each in three or more episodes or imported files")
        accuracy.append({"experiment": experiment, "trials": len(table)} | _cross_validated(table))
        for state, (means, errors) in summarise_descriptors(table.features["descriptors"], table.label).items():
            cells = [f"{mean:.2f} ± {error:.2f}" for mean, error in zip(means, errors, strict=True)]
            summary.append({"experiment": experiment, "state": state} | dict(zip(DESCRIPTORS, cells, strict=True)))
    score, paper = (float(np.mean([row[name] for row in accuracy])) for name in ("ours", "descriptors"))
    return {"score": score, "paper_model_score": paper, "accuracy": accuracy, "descriptors": summary}


def _cross_validated(table: TrialTable) -> dict[str, float]:
    rows, ours, labels = rescaled(table.features["descriptors"]), table.features["ours"], table.label
    # Numbering each state's episodes from 0 puts every state in every fold.
    turns = np.zeros(len(table), int)
    for state in np.unique(labels):
        turns[labels == state] = np.unique(table.episode[labels == state], return_inverse=True)[1]
    right = np.zeros((2, len(table)))
    for taught, asked in GroupKFold(3).split(rows, groups=turns % 3):
        paper = tuned("svm", rows[taught], labels[taught], turns[taught])
        model = ContentsRecognizer().fit(ours[taught], labels[taught], table.episode[taught])
        right[:, asked] = np.array([paper.predict(rows[asked]), model.judge(ours[asked])[0]]) == labels[asked]
    return dict(zip(("descriptors", "ours"), right.mean(axis=1).tolist(), strict=True))
