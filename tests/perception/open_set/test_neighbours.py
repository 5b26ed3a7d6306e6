import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise
from sklearn.model_selection import cross_val_score

from sonictap.errors import InputError
from sonictap.perception.open_set.neighbours import KernelNeighbours, Relearner
from sonictap.perception.open_set.sparse import SparseRepresentation

ROWS, NUMBERS = make_blobs(600, 12, centers=6, random_state=0)
LABELS = np.array(list("abcdef"))[NUMBERS]
KNOWN, FIRST = NUMBERS < 4, np.arange(600) < 300
TAUGHT = ROWS[KNOWN & FIRST], LABELS[KNOWN & FIRST]


@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("linear", lambda a, b: a @ b.T / 12),
        ("polynomial", pairwise.polynomial_kernel),
        ("sigmoid", lambda a, b: pairwise.sigmoid_kernel(a, b, coef0=0)),
        ("rational-quadratic", lambda a, b: 1 - (d := cdist(a, b, "sqeuclidean")) / (d + 12)),
        ("rbf", pairwise.rbf_kernel),
    ],
)
def test_novelty_is_the_mean_distance_between_kernel_rows(name, kernel):
    stored, asked = ((rows - TAUGHT[0].mean(axis=0)) / TAUGHT[0].std(axis=0) for rows in (TAUGHT[0], ROWS[~FIRST]))
    expected = np.sort(cdist(kernel(asked, stored), kernel(stored, stored)), axis=1)[:, :14].mean(axis=1)
    assert KernelNeighbours(kernel=name, gamma=1).fit(*TAUGHT).judge(ROWS[~FIRST])[1] == pytest.approx(
        expected, rel=2e-3
    )


def test_landmarks_keep_the_answers_and_the_scale():
    (exact, novelty), (rough, estimate) = (KernelNeighbours(landmarks=n).fit(*TAUGHT).judge(ROWS) for n in (999, 100))
    assert (rough == exact)[KNOWN].all()
    assert np.median(estimate / novelty) == pytest.approx(1, abs=0.1)


@pytest.mark.filterwarnings("ignore:Orthogonal matching")  # a stored row is its own whole representation
@pytest.mark.parametrize("model", [KernelNeighbours(), SparseRepresentation(atoms=3)])
def test_the_automatic_threshold_keeps_most_known_rows_and_no_strangers(model):
    predicted = model.fit(*TAUGHT).predict(ROWS)
    assert 0.8 < np.mean((predicted == LABELS)[KNOWN & ~FIRST]) < 0.99
    assert np.mean(predicted[~KNOWN] == "unknown") > 0.95


@pytest.mark.parametrize("gamma", [0.25, 3])
def test_the_threshold_keeps_its_share_of_new_rows_even_when_the_kernel_is_narrow(gamma):
    rows = np.random.default_rng(0).normal(size=(900, 36))
    model = KernelNeighbours(gamma=gamma, keep=0.8).fit(rows[:300], ["a"] * 300)
    assert np.mean(model.predict(rows[300:]) == "a") == pytest.approx(0.8, abs=0.07)


def test_copies_in_one_group_do_not_shrink_the_threshold():
    rows, labels, groups = (np.repeat(each, 4, axis=0) for each in (*TAUGHT, np.arange(len(TAUGHT[0]))))
    predicted = KernelNeighbours(neighbours=3).fit(rows, labels, groups).predict(ROWS[KNOWN & ~FIRST])
    assert np.mean(predicted != "unknown") > 0.8


def test_relearning_names_strangers_round_after_round():
    loop = Relearner(KernelNeighbours().fit(*TAUGHT))
    for stranger in "ef":
        assert set(loop.observe(ROWS[FIRST & (stranger == LABELS)])) == {"unknown"}
        with pytest.raises(InputError, match="as many labels"):
            loop.learn([stranger])
        loop.learn([stranger] * len(loop.collected))
    assert np.mean((loop.predict(ROWS) == LABELS)[~FIRST & ~KNOWN]) > 0.8


def test_it_is_a_scikit_learn_classifier():
    assert cross_val_score(KernelNeighbours(threshold=np.inf), ROWS, LABELS, cv=2).min() == 1


@pytest.mark.parametrize(("rows", "cause"), [(ROWS[0], "shape"), (ROWS[:, :5], "12"), (ROWS * np.nan, "finite")])
def test_bad_rows_are_refused(rows, cause):
    with pytest.raises(InputError, match=cause):
        KernelNeighbours().fit(*TAUGHT).predict(rows)
