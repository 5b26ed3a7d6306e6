import numpy as np
import torch

from sonictap.perception.material.paper import balanced, material_network


def test_the_layers_are_those_of_table_3():
    network = material_network(9)
    shapes = [tuple(value.shape) for value in network.parameters() if value.ndim > 1]
    assert shapes == [(16, 1, 6, 6), (32, 16, 5, 5), (150, 32, 5, 5), (70, 150), (9, 70)]
    assert network(torch.zeros(2, 1, 64, 64)).shape == (2, 9)


def test_balancing_repeats_rare_classes():
    targets = np.repeat([0, 1, 2], [100, 7, 30])
    chosen = balanced(targets, 300, np.random.default_rng(0))
    assert np.bincount(targets[chosen]).tolist() == [100, 100, 100]
    assert len(set(chosen)) == len(targets)
