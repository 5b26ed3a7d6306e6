import numpy as np
import pytest
import torch

from sonictap.errors import SonicTapError
from sonictap.perception.training import Schedule, fit, load_network, network_arrays, seeded, shuffled_batches

POINTS = torch.tensor(np.random.default_rng(0).normal(size=(64, 3)), dtype=torch.float32)
TARGETS = POINTS @ torch.tensor([[1.0], [-2.0], [0.5]])


def train(schedule, *, stop_at=None, epochs_run=None, **options):
    with seeded(1):
        network = torch.nn.Sequential(torch.nn.Linear(3, 16), torch.nn.Dropout(0.05), torch.nn.Linear(16, 1))

    def batches(epoch, random):
        if epoch == stop_at:
            raise KeyboardInterrupt
        if epochs_run is not None:
            epochs_run.append(epoch)
        return shuffled_batches(64, 16, random)

    def loss(batch, device):
        return (network(POINTS[batch].to(device)) - TARGETS[batch].to(device)).square().mean()

    return network, fit(network, batches, loss, schedule, **options)


def same_weights(first, second):
    return all(map(np.array_equal, network_arrays(first).values(), network_arrays(second).values()))


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, optimizer):
    schedule = Schedule(epochs=8, learning_rate=0.03, optimizer=optimizer)
    whole, history = train(schedule)
    assert history.losses[-1] < history.losses[0] / 10
    with pytest.raises(KeyboardInterrupt):
        train(schedule, stop_at=5, checkpoints=tmp_path)
    other_data, resumed_epochs = [], []
    train(schedule, checkpoints=tmp_path, data_key="other", epochs_run=other_data)
    resumed, resumed_history = train(schedule, checkpoints=tmp_path, epochs_run=resumed_epochs)
    assert (other_data[0], resumed_epochs) == (0, [5, 6, 7])
    assert same_weights(whole, resumed) and resumed_history == history
    assert not list(tmp_path.iterdir())


def test_the_best_epoch_is_kept_and_the_callers_random_state_is_not_touched():
    state, scores = torch.get_rng_state(), iter([0.1, 0.9, 0.5, 0.2])
    kept, history = train(Schedule(epochs=4, decay="none"), validate=lambda device: next(scores))
    assert history.best_epoch == 1
    assert same_weights(kept, train(Schedule(epochs=2, decay="none"))[0])
    assert torch.equal(state, torch.get_rng_state())


def test_divergence_and_misfitting_weights_are_named():
    with pytest.raises(SonicTapError, match="lower the learning rate"):
        train(Schedule(learning_rate=1e4, optimizer="sgd"))
    with pytest.raises(SonicTapError, match="do not fit"):
        load_network(torch.nn.Linear(2, 2), network_arrays(torch.nn.Linear(3, 2), half=True))
