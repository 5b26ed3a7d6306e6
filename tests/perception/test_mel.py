import librosa
import numpy as np
import pytest

from sonictap.errors import InputError
from sonictap.perception.mel import mel_image, mel_power


@pytest.fixture(scope="module")
def windows():
    random, time = np.random.default_rng(0), np.arange(20_000) / 44_100
    ring = np.sin(2 * np.pi * random.uniform(200, 7000, (3, 1)) * time) * np.exp(-60 * np.abs(time - 0.09))
    return (0.4 * ring + random.normal(0, 1e-3, ring.shape)).astype(np.float32)


def test_equals_librosa(windows):
    for window, power, image in zip(windows, mel_power(windows), mel_image(windows, standardise=False), strict=True):
        wanted = librosa.feature.melspectrogram(y=window, sr=44_100, n_fft=2048, hop_length=313, n_mels=64, fmax=8192)
        np.testing.assert_allclose(power, wanted, rtol=2e-3)
        np.testing.assert_allclose(image, librosa.power_to_db(wanted, ref=np.max), atol=0.01)


def test_standardised_images_ignore_gain(windows):
    images = mel_image(windows)
    assert images.shape == (3, 64, 64) and images.dtype == np.float32
    np.testing.assert_allclose(images.mean(axis=(1, 2)), 0, atol=1e-4)
    np.testing.assert_allclose(images.std(axis=(1, 2)), 1, atol=1e-4)
    np.testing.assert_allclose(mel_image(0.1 * windows), images, atol=1e-3)


def test_silence_is_zeros():
    assert not mel_image(np.zeros(20_000)).any()


@pytest.mark.parametrize(("bad", "cause"), [(np.zeros((20_000, 4)), "shape"), (np.full(20_000, np.nan), "finite")])
def test_bad_audio_is_refused(bad, cause):
    with pytest.raises(InputError, match=cause):
        mel_image(bad)
