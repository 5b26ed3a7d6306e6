import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly
from sklearn.base import clone

from sonictap.errors import InputError
from sonictap.perception.contents import ContentsRecognizer, Guess, recognizer, shake_features, split_label
from sonictap.recordings import Signal

RATE = 44_100
TIMES = np.arange(RATE // 2) / RATE


def knocks(count, pitch, seed):
    random = np.random.default_rng(seed)
    samples = random.normal(0, 1e-3, len(TIMES))
    for start in random.choice(np.arange(6, 21) * 1000, count, replace=False):
        samples[start : start + 900] += np.sin(2 * np.pi * pitch * TIMES[:900]) * np.exp(-500 * TIMES[:900]) / 4
    return Signal(samples, RATE)


@pytest.fixture(scope="module")
def model():
    counts = np.tile(np.arange(1, 7), 8)
    sounds = [knocks(count, 3000, n) for n, count in enumerate(counts)] + [knocks(4, 700, n) for n in range(24)]
    return ContentsRecognizer().fit(sounds, ["dice"] * 48 + ["nuts"] * 24, amounts=[*counts, *[math.nan] * 24])


def test_it_names_and_counts_new_shakes(model):
    answers = [str(model.guess([knocks(count, 3000, 100 + n) for n in range(3)])) for count in (1, 3, 5)]
    assert answers == ["dice:1", "dice:3", "dice:5"]
    assert model.guess(knocks(4, 700, 99))[::2] == ("nuts", None, None)


@pytest.mark.parametrize("samples", [np.zeros(RATE), np.sin(TIMES**2 * 30_000), knocks(4, 9000, 0).samples])
def test_strange_sounds_are_unknown(model, samples):
    assert model.guess(Signal(samples, RATE)) == Guess("unknown", 0.0)


def test_gain_offset_rate_and_spare_channels_change_nothing():
    sound = knocks(3, 3000, 0).samples
    expected = shake_features(Signal(sound, RATE))
    for same in (sound * 1e-4, sound + 0.1, np.vstack([sound, sound, 0 * sound])):
        assert shake_features(Signal(same, RATE)) == pytest.approx(expected, abs=0.01)
    assert np.abs(shake_features(Signal(resample_poly(sound, 2, 1, axis=1), 2 * RATE)) - expected).mean() < 0.05


def test_the_shortest_sound_has_features():
    assert np.isfinite(shake_features(Signal(knocks(0, 0, 0).samples[:, :4410], RATE))).all()


def test_a_saved_model_answers_alike(model, tmp_path):
    loaded, sound = ContentsRecognizer.load(model.save(tmp_path / "m.safetensors")), knocks(2, 3000, 77)
    assert loaded.guess(sound) == model.guess(sound)
    assert loaded.guess(sound, ["NUTS"])[:2] == ("nuts", 1.0)


def test_networks_learn_what_only_several_shakes_tell(monkeypatch, tmp_path):
    monkeypatch.setattr(recognizer, "_ROWS_FOR_NETWORKS", 100)
    monkeypatch.setattr(recognizer, "_FOLDS", 2)
    # Either kind gives either shake, but only in "alike" are the two of a grasp the same.
    signs = np.tile([1, 1, -1, -1, 1, -1, -1, 1], 20)
    rows = signs[:, None] + np.random.default_rng(0).normal(0, 0.1, (160, 8))
    kinds = np.tile(np.repeat(["alike", "mixed"], 4), 20)
    model = ContentsRecognizer().fit(rows, kinds, np.random.default_rng(0).permutation(80).repeat(2))
    loaded = ContentsRecognizer.load(model.save(tmp_path / "m.safetensors"))
    answers = [loaded.classes_[loaded.pooled_proba(pair).argmax()] for pair in rows[:8].reshape(4, 2, 8)]
    assert answers == ["alike", "alike", "mixed", "mixed"]


def test_one_kind_is_enough_to_learn_amounts(model):
    counts = np.tile([1, 3, 5], 4)
    alone = clone(model).fit([knocks(count, 3000, n) for n, count in enumerate(counts)], ["dice"] * 12, None, counts)
    (few, error), (many, _) = (alone.amount([knocks(count, 3000, 50)], "dice") for count in (1, 5))
    assert few < 2.5 < 3.5 < many
    assert 0 < error < 1.5


@pytest.mark.parametrize(
    ("shakes", "cause"), [([], "no shakes"), (np.zeros((4, RATE)), "Signal"), (["a.wav"], "Signal")]
)
def test_bad_shakes_are_refused(model, shakes, cause):
    with pytest.raises(InputError, match=cause):
        model.guess(shakes)


@given(st.integers(1, 200), st.sampled_from(["dice:{}", "dice:{}:30-edges", "water:{}ml", "oil:{}ml"]))
def test_labels_survive_splitting(amount, form):
    kind, number = split_label(form.format(amount))
    assert str(Guess(kind, 1.0, number)) == form.format(amount)


def test_labels_as_people_type_them():
    assert split_label("Water: 0.2 L") == ("water", 200)
    assert [split_label(text)[0] for text in ("dice:0", "Mung beans", "M4 nuts")] == ["empty", "mung-bean", "M4 nuts"]
