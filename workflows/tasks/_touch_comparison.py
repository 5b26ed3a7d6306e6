"""The touch paper's experiment: five classifiers and ours, in ten-fold validation and on new people."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupShuffleSplit, KFold
from tqdm import tqdm

from ...errors import InputError
from ...perception.clips import Clip
from ...perception.metrics import classification_scores
from ...perception.touch import TouchClassifier, TouchExamples, main_touches, paper_features
from ...perception.touch.paper_models import paper_classifiers
from ._clip_options import read_clips

_LEAST_TOUCHES = 20


def split_people(clips: Sequence[Clip], seed: int) -> tuple[list[Clip], list[Clip]]:
    """The clips of seven people in ten, and those of the rest."""
    people = [clip.group for clip in clips]
    if len(set(people)) < 2:
        raise InputError("testing on new people needs two or more; name their column with --group")
    taught, asked = next(GroupShuffleSplit(1, test_size=0.3, random_state=seed).split(people, groups=people))
    return [clips[n] for n in taught], [clips[n] for n in asked]


def compare_classifiers(
    taught: Sequence[Clip], asked: Sequence[Clip], *, folds: int = 10, seed: int = 0, progress: bool = False
) -> tuple[TouchClassifier, dict[str, dict[str, float]]]:
    """Our model trained on `taught`, and each method's weighted F-score on the strongest touch of each clip."""
    every = [*taught, *asked]
    found = [main_touches(recording)[:1] for recording in read_clips(every, progress)]
    clips = [clip for clip, touches in zip(every, found, strict=True) if touches]
    touches, count = [touch for each in found for touch in each], sum(map(len, found[: len(taught)]))
    if count < _LEAST_TOUCHES or count == len(clips):
        raise InputError(f"comparing classifiers needs {_LEAST_TOUCHES} touches to learn from, and some to test")
    labels, people = np.array([clip.label for clip in clips]), np.array([clip.group for clip in clips])
    rows = np.array([paper_features(touch) for touch in touches])
    examples = TouchExamples.measure(read_clips(clips[:count], progress), count, seed)
    ours = TouchClassifier(seed)

    def our_answers(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        chosen = np.isin(examples.recording, train)
        part = TouchExamples(examples.features[chosen], np.searchsorted(train, examples.recording[chosen]))
        ours.fit(part, labels[train], people[train])
        return np.array([ours.name([touches[n]])[0] for n in test])

    methods: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
        name: lambda train, test, model=model: clone(model).fit(rows[train], labels[train]).predict(rows[test])  # pyright: ignore
        for name, model in paper_classifiers(seed).items()
    } | {"ours": our_answers}
    splits = list(KFold(folds, shuffle=True, random_state=seed).split(labels[:count]))
    scores = {}
    for name, answers in tqdm(methods.items(), "comparing", disable=not progress, leave=False):
        validated = np.concatenate([answers(*split) for split in splits])
        tested = answers(np.arange(count), np.arange(count, len(clips)))
        truth = labels[np.concatenate([test for _, test in splits])]
        scores[name] = {
            "ten_fold": classification_scores(truth, validated)["weighted_f1"],
            "new_people": classification_scores(labels[count:], tested)["weighted_f1"],
        }
    return ours, scores
