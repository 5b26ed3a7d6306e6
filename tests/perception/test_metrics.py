import numpy as np
import pytest
from scipy.special import softmax

from sonictap.errors import InputError
from sonictap.perception.metrics import (
    calibration_error,
    chances_among,
    class_mask,
    classification_scores,
    fit_temperature,
)


def test_scores_match_a_count_by_hand():
    scores = classification_scores(list("aaab"), ["a", "a", "unknown", "a"])
    assert scores["confusion"] == [[2, 0, 1], [1, 0, 0], [0, 0, 0]]
    assert [scores[name] for name in ("accuracy", "macro_f1", "weighted_f1")] == pytest.approx([0.5, 1 / 3, 0.5])


def test_temperature_undoes_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (4000, 4))
    targets = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(5 * logits, targets) == pytest.approx(5, rel=0.07)
    right = logits.argmax(axis=1) == targets
    honest, boastful = (calibration_error(softmax(n * logits, axis=1).max(axis=1), right) for n in (1, 5))
    assert honest < 0.03 < 0.2 < boastful


def test_classes_are_chosen_in_any_case():
    assert class_mask(["Wood", "glass"], ["WOOD"]).tolist() == [True, False]
    assert class_mask(["Wood", "glass"], ()).all()
    with pytest.raises(InputError, match="choose from Wood, glass"):
        class_mask(["Wood", "glass"], ["oak"])


def test_leaving_out_the_believed_class_leaves_no_confidence():
    allowed = np.array([False, True, True])
    assert chances_among(np.log([0.001, 0.8, 0.199]), allowed) == pytest.approx([0, 0.8, 0.2], abs=1e-3)
    assert chances_among(np.log([0.5, 0.4, 0.1]), allowed | True) == pytest.approx([0.5, 0.4, 0.1])
    for lead in (15.0, 900.0):
        chances = chances_among(np.array([lead, 0, 5], np.float32), allowed)
        assert chances == pytest.approx([0, 0.5, 0.5], abs=0.01) and chances.argmax() == 2
