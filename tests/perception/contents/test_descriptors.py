import librosa
import numpy as np
import pytest

from sonictap.errors import InputError
from sonictap.perception.contents import DESCRIPTORS, EXPERIMENTS, descriptors, summarise_descriptors
from sonictap.recordings import Signal

RATE = 44_100


def rattle(seconds=0.7, channels=2):
    random = np.random.default_rng(0)
    times = np.arange(round(seconds * RATE)) / RATE
    return (
        random.normal(0, 0.01, (channels, len(times))) + np.exp(-40 * (times % 0.2)) * np.sin(9000 * times) / 4
    ).astype("f")


@pytest.mark.parametrize("experiment", ["dice-number", "pouring", "shaking"])
def test_they_equal_separate_librosa_calls(experiment):
    y, feature = rattle(channels=1)[0], librosa.feature
    plain = {"y": y, "hop_length": EXPERIMENTS[experiment].hop}
    rated = plain | {"sr": RATE}
    mel = rated | {"n_mels": 64, "fmax": EXPERIMENTS[experiment].highest_hz}
    chroma = feature.chroma_stft(**rated, tuning=0.0)
    expected = {
        "rms": feature.rms(**plain),
        "centroid": feature.spectral_centroid(**rated),
        "bandwidth": feature.spectral_bandwidth(**rated),
        "contrast": feature.spectral_contrast(**rated),
        "flatness": feature.spectral_flatness(**plain),
        "roll-off": feature.spectral_rolloff(**rated, roll_percent=0.9),
        "zero crossings": feature.zero_crossing_rate(**plain),
        "tempogram": feature.tempogram(onset_envelope=librosa.onset.onset_strength(**mel)),
        "polynomial": feature.poly_features(**rated, order=3),
        "mfcc": feature.mfcc(**mel),
        "chroma": chroma,
        "tonnetz": feature.tonnetz(chroma=chroma),
    }
    found = dict(zip(DESCRIPTORS, descriptors(Signal(y, RATE), experiment), strict=True))
    assert found == pytest.approx({name: float(values.mean()) for name, values in expected.items()}, rel=1e-3)


def test_channels_are_averaged_and_silence_is_finite():
    samples = rattle() * [[1], [0]]
    each = [descriptors(Signal(channel, RATE)) for channel in samples]
    assert np.isfinite(each).all()
    assert descriptors(Signal(samples, RATE)) == pytest.approx(np.mean(each, axis=0))


def test_a_tone_at_another_rate_keeps_its_frequency():
    tone = np.sin(2 * np.pi * 3000 * np.arange(32_000) / 16_000)
    rms, centroid, *_ = descriptors(Signal(tone, 16_000))
    assert (rms, centroid) == pytest.approx((0.5**0.5, 3000), rel=0.02)


def test_the_summary_rescales_and_gives_standard_errors():
    summary = summarise_descriptors(np.array([[1, 5], [2, 5], [4, 5], [5, 5]]) * 1e-20, np.array(list("aabb")))
    assert np.array(summary["b"]) == pytest.approx(np.array([[0.875, 0], [0.125, 0]]))


@pytest.mark.parametrize(
    ("sound", "cause"),
    [
        (Signal(np.zeros((RATE, 4)), RATE), "44100 channels of 4 samples"),
        (Signal(np.zeros(7000), 10), "700 s"),
        (Signal(np.full(RATE, np.nan), RATE), "not finite"),
        (np.zeros(RATE), "Signal"),
    ],
)
def test_bad_sounds_are_refused(sound, cause):
    with pytest.raises(InputError, match=cause):
        descriptors(sound)
