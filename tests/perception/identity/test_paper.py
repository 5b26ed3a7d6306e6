import pytest
import torch

from sonictap.perception.identity.paper import IdentityNetwork


def test_the_layers_are_those_of_table_8():
    shapes = [tuple(value.shape[:2]) for value in IdentityNetwork(82).parameters() if value.ndim > 1]
    sound, points = [(16, 15), (32, 16), (150, 32)], [(64, 3), (64, 64), (128, 128), (150, 128)]
    assert shapes == [*sound, *points, (170, 300), (170, 170), (82, 170)]


@pytest.mark.parametrize(("inputs", "hears", "feels"), [("both", 1, 1), ("sound", 1, 0), ("points", 0, 1)])
def test_each_ablation_ignores_one_input(inputs, hears, feels):
    network, mels, places = IdentityNetwork(4, inputs).eval(), torch.randn(1, 15, 64, 64), torch.randn(1, 15, 3)
    logits = network(mels, places)
    assert torch.equal(network(-mels, places), logits) != hears
    assert torch.equal(network(mels, -places), logits) != feels
