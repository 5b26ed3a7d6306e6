import numpy as np
import pytest
import torch
from sklearn.base import clone

from sonictap.perception.open_set import draw_classes, open_set_scores, openness, run_protocol
from sonictap.perception.open_set.prototypes import GaussianPrototypes, prototype_loss
from sonictap.perception.open_set.prototypes_baselines import CentreLoss, OpenMax, ThresholdedSoftmax
from sonictap.perception.open_set.radii import fit_radii
from sonictap.perception.open_set.whitened import WhitenedPrototypes
from sonictap.perception.training import Schedule, seeded


def blobs(seed, each=40):
    numbers = np.arange(5 * each) % 5
    return 8 * np.eye(8)[numbers] + np.random.default_rng(seed).normal(size=(5 * each, 8)), numbers.astype(str)


def test_the_loss_is_its_formula():
    loss = prototype_loss(torch.tensor([[1.0, 2.0]]), torch.tensor([0]), margin=0.5, likelihood=0.1)
    assert loss.item() == pytest.approx(-np.log(np.exp(-1.5) / (np.exp(-1.5) + np.exp(-2))) + 0.1)


def test_radii_follow_each_class_and_keep_their_share():
    classes = np.arange(4000) % 2
    distances = np.random.default_rng(0).uniform(0, 1 + 2 * classes)
    assert fit_radii(distances, classes, 3, 0.9)[:2] == pytest.approx([0.9, 2.7], rel=0.05)


def test_scores_match_a_count_by_hand():
    scores = open_set_scores(list("aabxx"), list("abbab"), [0.1, 0.2, 1.5, 2.0, 0.9], 1.0, ["a", "b"])
    expected = {"accuracy": 0.4, "known_accuracy": 2 / 3, "known_kept": 2 / 3, "unknown_caught": 0.5, "auc": 5 / 6}
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert openness(4, 9) == pytest.approx(1 / 3)


@pytest.mark.parametrize("kind", [GaussianPrototypes, ThresholdedSoftmax, CentreLoss, OpenMax, WhitenedPrototypes])
def test_every_method_tells_strangers_that_it_never_saw(kind):
    with seeded(0):
        model = kind() if kind is WhitenedPrototypes else kind(torch.nn.Linear(8, 8), Schedule(12, 0.03))
    draws, seen = draw_classes(blobs(0)[1], 3, draws=1), set()

    def fit(rows, labels):
        seen.update(labels)
        return clone(model).fit(rows, labels)

    scores = run_protocol(fit, blobs(0), blobs(1), draws)
    assert seen == set(draws[0][0])
    assert scores["known_accuracy"] > 0.97 and scores["known_kept"] > 0.8
    assert scores["auc"] > (0.6 if kind is OpenMax else 0.9)


def test_objects_of_one_class_get_prototypes_of_their_own():
    rows, objects = blobs(0)
    taught = objects < "4"
    model = WhitenedPrototypes().fit(rows[taught], np.where(objects < "2", "wood", "felt")[taught], objects[taught])
    between = 4 * (np.eye(8)[0] + np.eye(8)[1])
    assert model.predict([*(8 * np.eye(8)[[0, 1, 2, 4]]), between]).tolist() == [
        *("wood", "wood", "felt", "unknown", "unknown")
    ]
