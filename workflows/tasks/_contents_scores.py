"""Scores of a trained contents model: kinds, strangers and amounts."""

from typing import Any

import numpy as np

from ...perception.contents import ContentsRecognizer, TrialTable, split_label, unit_of
from ...perception.metrics import calibration_error
from ...perception.open_set import open_set_scores
from ._contents_study import kinds, tuned


def score_model(model: ContentsRecognizer, table: TrialTable) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The scores and, by kind, (2, episodes) true and estimated amounts.

    `score` is the accuracy of single trials of known kinds, with none rejected. An amount is estimated with its
    kind given, from all trials of an episode.
    """
    rows, truth = table.features["ours"], kinds(table)
    scores = open_set_scores(truth, *model.judge(rows), model.threshold_, model.classes_)
    known = np.isin(truth, model.classes_)
    episodes = [np.flatnonzero(known & (table.episode == name)) for name in np.unique(table.episode[known])]
    pooled = np.array([model.pooled_proba(rows[each]) for each in episodes])
    right = model.classes_[pooled.argmax(axis=1)] == truth[[each[0] for each in episodes]]
    result: dict[str, Any] = {
        "score": scores["known_accuracy"],
        "episode_accuracy": float(right.mean()),
        "episode_calibration_error": calibration_error(pooled.max(axis=1), right),
        "episodes": len(episodes),
    }
    amounts, estimates, errors = np.array([split_label(label)[1] for label in table.label]), {}, []
    familiar = np.isin(table.container, model.card.get("containers", []))
    for kind in model.measured_:
        own = [each for each in episodes if truth[each[0]] == kind and np.isfinite(amounts[each[0]])]
        if not own:
            continue
        firsts = [each[0] for each in own]
        pairs = [[model.amount(rows[trials], kind)[0] for trials in (each, each[:2], each[:1])] for each in own]
        answers = np.column_stack([amounts[firsts], pairs]).T
        estimates[kind] = answers[:2]
        for name, chosen in {"new": ~familiar[firsts], "seen": familiar[firsts]}.items():
            if chosen.any():
                errors.append({"kind": kind, "containers": name} | _errors(unit_of(kind), *answers[:, chosen]))
    return result | {"amounts": errors} | scores, estimates


def score_paper(taught: TrialTable, asked: TrialTable) -> dict[str, float]:
    """The accuracy of the study's tuned kernel k-NN on single trials, and on the mean features of whole episodes."""
    asked, scores = asked[np.isin(kinds(asked), kinds(taught))], {}
    for name, prepare in {"paper_model_score": _trial_rows, "paper_model_episode_accuracy": _episode_rows}.items():
        scores[name] = float(tuned("kernel k-nn", *prepare(taught)).score(*prepare(asked)[:2]))
    return scores


def _trial_rows(table: TrialTable) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return table.features["paper"], kinds(table), table.episode


def _episode_rows(table: TrialTable) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    names, firsts = np.unique(table.episode, return_index=True)
    means = [table.features["paper"][table.episode == name].mean(axis=0) for name in names]
    return np.array(means), kinds(table)[firsts], names


def _errors(unit: str, truth: np.ndarray, estimated: np.ndarray, two: np.ndarray, one: np.ndarray) -> dict[str, Any]:
    """Beside the errors of an episode's first two trials, of its first alone, and of always answering the median."""
    row: dict[str, Any] = {"unit": unit, "episodes": len(truth)}
    for prefix, answers in {"": estimated, "two_trials_": two, "one_trial_": one, "median_": np.median(truth)}.items():
        row[f"{prefix}mean_error"] = float(np.abs(answers - truth).mean())
        within_one = float(np.mean(np.abs(np.round(answers) - truth) <= 1))
        row[f"{prefix}within_one"] = within_one if unit == "dice" else None
    return row
