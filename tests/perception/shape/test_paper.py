import numpy as np
import pytest
import torch

from sonictap.perception.shape.paper import PaperNetwork, blend_schedule, chamfer_loss
from sonictap.recordings import MixedSampler


def test_the_network_is_that_of_table_6_and_joins_pooled_features_as_pcn_does():
    network, points = PaperNetwork().eval(), torch.rand(30, 3)
    layers = [tuple(layer.weight.shape) for layer in network.modules() if isinstance(layer, torch.nn.Linear)]
    assert layers == [(128, 3), (256, 128), (512, 512), (1024, 512), (1024, 1024), (1024, 1024), (6000, 1024)]
    features = network.first(points[:12])
    joined = network.joined(torch.cat([features, features.amax(0).expand(12, -1)], dim=1))
    plain = network.decoder(network.widened(network.norm(joined).relu()).amax(0)).reshape(2000, 3)
    assert torch.allclose(network(points, [12, 18])[0], plain, atol=1e-5)


def test_the_loss_and_its_gradient_are_those_of_all_pairs():
    random = np.random.default_rng(0)
    cloud, truth = torch.tensor(random.random((1, 40, 3)), requires_grad=True), random.random((70, 3))
    pairs = (cloud[0, :, None] - torch.tensor(truth)).norm(dim=2)
    plain, loss = pairs.amin(0).mean() + pairs.amin(1).mean(), chamfer_loss(cloud, [truth])
    assert loss.item() == pytest.approx(plain.item())
    assert torch.allclose(*(torch.autograd.grad(value, cloud)[0] for value in (loss, plain)))


@pytest.mark.parametrize("epochs", [1000, 20])
def test_real_data_is_blended_in_as_in_table_5(epochs):
    sampler, shares = MixedSampler(range(100), range(100), blend_schedule(epochs)), []
    for tenth in range(10):
        sampler.set_epoch(tenth * epochs // 10)
        shares.append(np.mean(np.array(list(sampler)) >= 100))
    assert shares == pytest.approx([0, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 1, 1])
