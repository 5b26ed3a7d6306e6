"""The open-set study's experiments, with our model beside its methods. Tuning sees only the training trials."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ...errors import InputError
from ...perception.contents import ContentsRecognizer, TrialTable, split_label
from ...perception.metrics import classification_scores
from ...perception.open_set import draw_classes, run_protocol
from ...perception.open_set.neighbours import KERNELS, KernelNeighbours, Relearner
from ...perception.open_set.sparse import SparseRepresentation

_DRAWS = 5
_THRESHOLD_SCALES = (0.5, 0.65, 0.8, 0.9, 1.0, 1.15, 1.3, 1.6, 2.0)  # of the automatic one
_OPEN_SET_SCORES = ("auc", "accuracy", "known_accuracy", "known_kept", "unknown_caught")

Split = tuple[TrialTable, TrialTable]


def kinds(table: TrialTable) -> np.ndarray:
    """(n,) the labels without their amounts."""
    return np.array([split_label(label)[0] for label in table.label])


def split_episodes(table: TrialTable, seed: int) -> Split:
    """Two thirds of each label's episodes to learn from, and the rest to test on."""
    random, held = np.random.default_rng(seed), []
    for label in np.unique(table.label):
        episodes = random.permutation(np.unique(table.episode[table.label == label]))
        held += list(episodes[: round(len(episodes) / 3)])
    asked = np.isin(table.episode, held)
    if asked.all() or not asked.any():
        raise InputError("a split needs two or more episodes, or imported files, with the same label")
    return table[~asked], table[asked]


def tuned(method: str, rows: np.ndarray, labels: np.ndarray, episodes: np.ndarray, kernel: str = "rbf") -> Any:
    """A closed-set method, fitted with the settings that did best on held-out `episodes`."""
    folds = min(4, len(np.unique(episodes)))
    counts = [count for count in (1, 4, 8, 14) if count <= len(rows) // 3] or [1]
    model, grid = {
        "k-nn": (
            make_pipeline(StandardScaler(), KNeighborsClassifier()),
            {"kneighborsclassifier__n_neighbors": counts},
        ),
        "svm": (
            make_pipeline(StandardScaler(), SVC()),
            {"svc__C": [1, 10, 100], "svc__gamma": np.array([0.1, 0.3, 1]) / rows.shape[1]},
        ),
        "src": (SparseRepresentation(threshold=np.inf), {"atoms": [2, 6, 12]}),
        "kernel k-nn": (
            KernelNeighbours(kernel=kernel, threshold=np.inf),
            {"neighbours": counts, "gamma": [0.1, 0.4, 1.5]},
        ),
    }[method]
    if folds < 2:
        raise InputError("tuning needs two or more episodes, or imported files, to learn from")
    return GridSearchCV(model, grid, cv=GroupKFold(folds)).fit(rows, labels, groups=episodes).best_estimator_


def run_study(table: TrialTable, seed: int) -> dict[str, Any]:
    """`table` holds the features "ours" and "paper". Each kind's commonest amount is its usual one."""
    names = kinds(table)
    usual = np.zeros(len(table), bool)
    for name in np.unique(names):
        labels, counts = np.unique(table.label[names == name], return_counts=True)
        usual |= table.label == labels[counts.argmax()]
    splits = {
        str(motion) or "recorded": split_episodes(table[usual & (table.motion == motion)], seed)
        for motion in np.unique(table.motion)
    }
    compared = {motion: _compare(*split) for motion, split in splits.items()}
    turns = [motion for motion in splits if motion.startswith("rotate-180")] or list(splits)
    chosen, main = turns[-1], splits[turns[-1]]
    result: dict[str, Any] = {
        "score": compared[chosen]["ours"],
        "paper_model_score": compared[chosen]["kernel k-nn"],
        "motion": chosen,
        "accuracy": [{"motion": motion} | row for motion, row in compared.items()],
        "kernels": {kernel: _accuracy("kernel k-nn", *main, kernel) for kernel in KERNELS},
    }
    if not usual.all():
        result["amounts"] = _weights(table, usual, seed)
    if (count := len(np.unique(kinds(main[0])))) >= 4:
        models = {motion: _open_set_models(splits[motion][0]) for motion in turns}
        result["open_set"] = [
            row for motion in turns for row in _open_set(motion, models[motion], *splits[motion], seed)
        ]
        model, half = models[chosen]["oskknn"], count // 2
        sizes = range(2, half + 1, 2)
        result["thresholds"] = [_loop(model, *main, half, half, scale, seed) for scale in _THRESHOLD_SCALES]
        result["known_classes"] = [_loop(model, *main, size, half, 1.0, seed) for size in sizes]
        result["unknown_classes"] = [_loop(model, *main, half, size, 1.0, seed) for size in sizes]
    nearest = _ours(main[0]).judge(main[1].features["ours"])[0]
    return result | {"ours": classification_scores(kinds(main[1]), nearest)}


def _ours(taught: TrialTable) -> ContentsRecognizer:
    return ContentsRecognizer().fit(taught.features["ours"], kinds(taught), taught.episode)


def _accuracy(method: str, taught: TrialTable, asked: TrialTable, kernel: str = "rbf") -> float:
    model = tuned(method, taught.features["paper"], kinds(taught), taught.episode, kernel)
    return float(model.score(asked.features["paper"], kinds(asked)))


def _compare(taught: TrialTable, asked: TrialTable) -> dict[str, float]:
    ours = np.mean(_ours(taught).judge(asked.features["ours"])[0] == kinds(asked))
    return {method: _accuracy(method, taught, asked) for method in ("k-nn", "svm", "src", "kernel k-nn")} | {
        "ours": float(ours)
    }


def _weights(table: TrialTable, usual: np.ndarray, seed: int) -> list[dict[str, Any]]:
    """The kinds and motions that come in other amounts too: in the usual amount, in the others, and mixed."""
    names = kinds(table)
    varied = np.isin(names, names[~usual]) & np.isin(table.motion, table.motion[~usual])
    parts = {"usual": varied & usual, "other": ~usual, "mixed": varied}
    if len(np.unique(names[varied])) < 2:
        return []
    return [{"amount": name} | _compare(*split_episodes(table[rows], seed)) for name, rows in parts.items()]


def _open_set_models(taught: TrialTable) -> dict[str, Any]:
    data = taught.features["paper"], kinds(taught), taught.episode
    papers = {"oskknn": tuned("kernel k-nn", *data), "ossrc": tuned("src", *data)}
    return {name: model.set_params(threshold=None) for name, model in papers.items()} | {"ours": ContentsRecognizer()}


def _open_set(
    motion: str, models: dict[str, Any], taught: TrialTable, asked: TrialTable, seed: int
) -> list[dict[str, Any]]:
    names, rows = kinds(taught), []
    draws = draw_classes(names, len(np.unique(names)) // 2, draws=_DRAWS, seed=seed)
    for name, model in models.items():
        key = "ours" if name == "ours" else "paper"
        train, test = (taught.features[key], names, taught.episode), (asked.features[key], kinds(asked))
        scores = run_protocol(model.fit, train, test, draws)
        rows.append({"motion": motion, "method": name} | {score: scores[score] for score in _OPEN_SET_SCORES})
    return rows


def _loop(
    model: KernelNeighbours, taught: TrialTable, asked: TrialTable, known: int, unknown: int, scale: float, seed: int
) -> dict[str, Any]:
    """Accuracy on every class after OSKKNN has met the strangers' training trials and learnt those it rejected."""
    names, truth, rows, runs = kinds(taught), kinds(asked), taught.features["paper"], []
    for familiar, strange in draw_classes(names, known, unknown=unknown, draws=_DRAWS, seed=seed):
        first = np.isin(names, familiar)
        model.fit(rows[first], names[first], taught.episode[first])
        model.threshold_ *= scale
        loop, met = (
            Relearner(model, replace(model, threshold=np.inf)),
            np.isin(names, strange),
        )
        rejected = ~np.isin(loop.observe(rows[met]), familiar)
        right = loop.learn(names[met][rejected]).predict(asked.features["paper"]) == truth
        shares = [right[np.isin(truth, each)].mean() for each in (familiar, strange, [*familiar, *strange])]
        runs.append([model.threshold_, *shares])
    scores = zip(
        ("threshold", "known_accuracy", "relearnt_accuracy", "accuracy"), np.mean(runs, axis=0).tolist(), strict=True
    )
    return {"known": known, "unknown": unknown, "times_automatic": scale} | dict(scores)
