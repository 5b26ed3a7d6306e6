import numpy as np

from sonictap.perception.touch.model_tree import LogisticModelTree


def test_it_splits_only_where_one_linear_model_will_not_do():
    rows = np.random.default_rng(0).normal(size=(900, 3))
    flat = rows[:, 0] + rows[:, 1] > 0
    bent = np.where(rows[:, 2] > 0, np.where(flat, "a", "b"), np.where(rows[:, 0] - rows[:, 1] > 0, "c", "a"))
    for labels, depth, least in ((flat, 0, 0.97), (bent, 1, 0.93)):
        tree = LogisticModelTree(max_depth=1, max_rounds=40).fit(rows[:500], labels[:500])
        assert tree.score(rows[500:], labels[500:]) > least
        assert tree.depth_ >= depth
