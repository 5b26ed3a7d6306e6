import numpy as np

from sonictap.perception.material import Refinement

LINE = np.arange(60)[:, None] * [0, 0, 0.002]
TRUTH = np.repeat(["wood", "metal"], [40, 20])


def spoilt():
    labels = TRUTH.copy()
    labels[[5, 20]], labels[[12, 50]] = "metal", "foam"
    return labels


def test_rare_labels_become_the_commonest():
    refined = Refinement(occurrences=3, rounds=0)(spoilt(), LINE)
    assert refined[[5, 12, 50]].tolist() == ["metal", "wood", "wood"]


def test_votes_remove_outliers_and_keep_the_boundary():
    np.testing.assert_array_equal(Refinement(0, 5, 1)(spoilt(), LINE), TRUTH)


def test_tuning_keeps_a_small_part_that_the_defaults_erase():
    assert "metal" not in Refinement()(spoilt(), LINE)
    tuned = Refinement.tuned([spoilt()], [LINE], [TRUTH])
    assert np.mean(tuned(spoilt(), LINE) == TRUTH) > 0.98


def test_fewer_contacts_than_neighbours():
    assert Refinement()(TRUTH[:1], LINE[:1]).tolist() == ["wood"]
