"""The identity protocols: what is enrolled, what is asked, and the scores."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from ...errors import InputError
from ..metrics import UNKNOWN, calibration_error, classification_scores
from ..taps import Taps, evenly
from .model import FEWEST_ENROLLED, MOST_ASKED, IdentityModel

QUESTIONS = 10  # about each object

Objects = Mapping[str, Sequence[Taps]]  # each object's explorations


class Split(NamedTuple):
    """Each object's explorations to enrol or train on, and one each to tune on and to test on."""

    by: str  # "placement" or "tap"
    training: dict[str, list[Taps]]
    validation: dict[str, Taps]
    test: dict[str, Taps]


def usable(explorations: Sequence[Taps], fewest: int = FEWEST_ENROLLED) -> list[Taps]:
    return [taps[taps.eventful] for taps in explorations if taps.eventful.sum() >= fewest]


def split_objects(objects: Objects, seed: int, *, by_tap: bool = False) -> Split:
    """Whole explorations go to testing, validation and training, in turn with the `seed`; two give no validation.

    `by_tap` is the paper's way, and the only one unless most objects were explored twice: 20%, 20% and 60% of the
    contacts. It flatters a model, as all three then share microphones and pose. Objects with too few are left out.
    """
    heard = {name: usable(explorations) for name, explorations in sorted(objects.items())}
    by_tap |= 2 * sum(len(explorations) > 1 for explorations in heard.values()) <= len(heard)
    split, random = Split("tap" if by_tap else "placement", {}, {}, {}), np.random.default_rng(seed)
    for name, explorations in heard.items():
        if by_tap and len(taps := Taps.join(explorations)) >= 3 * FEWEST_ENROLLED:
            fifth = len(taps) // 5
            test, held, taught = (
                taps[np.sort(rows)] for rows in np.split(random.permutation(len(taps)), [fifth, 2 * fifth])
            )
            split.test[name], split.validation[name], split.training[name] = test, held, [taught]
        elif not by_tap and len(explorations) > 1:
            test, *rest = (explorations[(seed + at) % len(explorations)] for at in range(len(explorations)))
            split.test[name] = test[evenly(len(test), MOST_ASKED)]
            if len(rest) > 1:
                split.validation[name] = rest.pop(0)
            split.training[name] = rest
    if len(split.test) < 2:
        raise InputError(f"scoring identity needs two or more named objects with {3 * FEWEST_ENROLLED} contacts each")
    return split


def draw_questions(objects: Mapping[str, Taps], size: int, seed: int) -> dict[str, np.ndarray]:
    """For each object, (questions, size) rows of its contacts at random, or all of them where it has fewer."""
    random = np.random.default_rng([seed, size])
    return {
        name: np.array([random.permutation(len(taps))[:size] for _ in range(QUESTIONS)])
        for name, taps in objects.items()
    }


def enrolled(model: IdentityModel, objects: Objects) -> IdentityModel:
    """The model's network, knowing only `objects`."""
    gallery = model.emptied()
    for name, explorations in objects.items():
        for taps in explorations:
            gallery.enrol(name, taps)
    return gallery


def identity_scores(model: IdentityModel, asked: Sequence[tuple[str, Taps]]) -> dict[str, Any]:
    """`accuracy` is that of the likeliest name, over enrolled objects. The other scores allow "unknown"."""
    answers, truth = [model.predict(taps) for _, taps in asked], np.array([name for name, _ in asked])
    known, labels = np.isin(truth, model.names), np.array([answer.label for answer in answers])
    right = labels == np.where(known, truth, UNKNOWN)
    scores: dict[str, Any] = {"calibration_error": calibration_error([a.confidence for a in answers], right)}
    if known.any():
        likeliest = np.array([answer.candidates[0][0] if answer.candidates else UNKNOWN for answer in answers])
        scores |= {"known_named": float(right[known].mean())} | classification_scores(truth[known], likeliest[known])
    if not known.all():
        scores["unknown_caught"] = float(right[~known].mean())
    if known.any() and not known.all():
        scores["auc"] = float(roc_auc_score(~known, [answer.novelty for answer in answers]))
    return scores


def protocol_scores(model: IdentityModel, split: Split, seed: int) -> dict[str, Any]:
    """Accuracy with 15 and 5 contacts; with 15 and one enrolled exploration; and with half the objects as strangers."""

    def asked(size: int) -> list[tuple[str, Taps]]:
        questions = draw_questions(split.test, size, seed)
        return [(name, split.test[name][rows]) for name, each in questions.items() for rows in each]

    whole, fifteen = enrolled(model, split.training), asked(15)
    scores = identity_scores(whole, fifteen)
    result = {"accuracy_15": scores["accuracy"], "accuracy_5": identity_scores(whole, asked(5))["accuracy"]}
    once = {name: explorations[:1] for name, explorations in split.training.items()}
    single = scores if len(whole.owners) == len(once) else identity_scores(enrolled(model, once), fifteen)
    result["enrolled_once_15"] = single["accuracy"]
    half = enrolled(
        model, {name: once[name] for name in np.random.default_rng(seed).permutation(list(once))[::2].tolist()}
    )
    for size, questions in (("15", fifteen), ("all", list(split.test.items()))):
        strangers = identity_scores(half, questions)
        result |= {f"{name}_{size}": strangers[name] for name in ("known_named", "unknown_caught", "auc")}
        result[f"calibration_error_{size}"] = strangers["calibration_error"]
    return result | {name: scores[name] for name in ("classes", "confusion")}
