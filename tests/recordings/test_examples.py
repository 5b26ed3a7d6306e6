import numpy as np
import pytest

from sonictap.errors import InputError
from sonictap.recordings import (
    Clips,
    DatasetWriter,
    EpisodeInfo,
    MixedSampler,
    Signal,
    Windows,
    open_dataset,
    split_by_object,
)


@pytest.fixture(scope="module")
def taps(tmp_path_factory):
    """Ten objects in five families. Each sample is 100 x object + 10 x step + finger."""
    folder = tmp_path_factory.mktemp("taps")
    with DatasetWriter(folder) as writer:
        for number in range(10):
            steps = [
                {
                    "audio": Signal(np.arange(4.0)[:, None] + np.full(8, 100 * number + 10 * step), 44100),
                    "contact": [0, 1, 0, step],
                    "material": ["", "wood", "", "glass"],
                    "contact_points": np.arange(12.0).reshape(4, 3),
                }
                for step in range(2)
            ]
            info = EpisodeInfo("twin", f"o{number}", labels={"category": "mug"}, metadata={"family": f"f{number // 2}"})
            writer.write_episode(info, [*steps, {"contact": [1, 1, 1, 1]}])
    return open_dataset(folder)


def test_windows_are_the_touching_fingers_with_their_own_labels(taps):
    windows = Windows(taps, ["material", "contact_points", "category", "object"])
    assert [windows.samples(i)[0] for i in range(4)] == [1, 11, 13, 101]
    assert len(windows) == 30
    last = windows[-1]
    assert (last["audio"].tolist(), last["contact_points"].tolist()) == ([913] * 8, [9, 10, 11])
    assert (last["material"], last["category"], last["object"], last["rate"]) == ("glass", "mug", "o9", 44100)
    assert len(Windows(taps, where=None)) == 80


def test_clips_hold_every_channel(taps):
    clips = Clips(taps, ["contact"])
    assert len(clips) == 20
    assert clips[3]["audio"][:, 0].tolist() == [110, 111, 112, 113]
    assert clips.values["contact"].shape == (20, 4)


def test_a_missing_label_or_signal_is_named(taps):
    with pytest.raises(InputError, match=r"no 'colour'.*category"):
        Windows(taps, ["colour"])
    with pytest.raises(InputError, match="they have audio"):
        Clips(taps, name="sound")


def test_torch_batches_a_mixture(taps):
    data = pytest.importorskip("torch.utils.data")
    synthetic, real = Windows(taps.episodes[:9], ["object"]), Windows(taps.episodes[9:], ["object"])
    sampler = MixedSampler(synthetic, real, {0: 0.0, 2: 0.25, 5: 1.0}, size=20)
    loader = data.DataLoader(data.ConcatDataset([synthetic, real]), batch_size=20, sampler=sampler)
    real_counts = []
    for epoch in (0, 1, 2, 4, 9):
        sampler.set_epoch(epoch)
        (batch,) = loader
        assert batch["audio"].shape == (20, 8)
        real_counts.append(batch["object"].count("o9"))
    assert real_counts == [0, 0, 5, 5, 20]


def test_a_schedule_that_cannot_be_met_is_refused():
    with pytest.raises(InputError, match="real examples"):
        MixedSampler(range(3), [], {0: 0.5})
    with pytest.raises(InputError, match="from 0"):
        MixedSampler(range(3), range(3), {1: 0.5})


def test_splits_keep_a_family_together_and_follow_the_seed(taps):
    def families(seed):
        parts = split_by_object(taps, (0.6, 0.2, 0.2), seed=seed)
        assert [len(part) for part in parts] == [6, 2, 2]
        return [{episode.info.metadata["family"] for episode in part} for part in parts]

    assert [len(part) for part in families(0)] == [3, 1, 1]
    assert families(0) == families(0) != families(1)
    with pytest.raises(InputError, match="5 objects into 10"):
        split_by_object(taps, [0.1] * 10)
