import numpy as np
import pytest
import torch
from scipy.signal import iirpeak, lfilter

from sonictap.errors import InputError
from sonictap.perception.texture import dft321, spectrogram_crops
from sonictap.perception.texture.haptic import HapticPreprocessor, biotac_signals, haptic_cnn, read_biotac
from sonictap.perception.texture.resnet import spectrogram_encoder
from sonictap.perception.texture.statistics import _FINE, _sharpness, _spectra


def test_dft321_keeps_the_energy_of_each_frequency_however_the_sensor_is_turned():
    random = np.random.default_rng(0)
    axes, turn = random.normal(size=(3, 1001)), np.linalg.qr(random.normal(size=(3, 3)))[0]
    assert np.sum(dft321(axes) ** 2) == pytest.approx(np.sum(axes**2))
    np.testing.assert_allclose(*(np.abs(np.fft.rfft(dft321(each))) for each in (axes, turn @ axes)))


def test_spectrograms_have_the_papers_size_and_feed_the_resnet():
    crops = spectrogram_crops(np.sin(2 * np.pi * 1000 * np.arange(30_000) / 10_000), 2)
    assert crops.shape == (2, 50, 250) and (crops.argmax(axis=2) == 49).all()
    encoder = spectrogram_encoder(8, pretrained=False).eval()
    assert encoder(torch.tensor(crops[None])).shape == (1, 8)
    assert sum(map(torch.numel, encoder.parameters())) == 11_176_512 + 513 * 8


def test_a_lightly_damped_mode_is_sharp_in_its_own_octave():
    noise = np.random.default_rng(0).normal(size=44_100)
    rung = (noise + 10 * lfilter(*iirpeak(1500, quality, 44_100), noise) for quality in (100, 2))
    sharp, dull = (_sharpness(_spectra(sound, *_FINE)[0].mean(axis=0))[7:] for sound in rung)
    assert np.argmax(sharp / dull) == 3 and sharp[3] > 2 * dull[3]


def test_four_procedures_of_any_length_give_64_signals_of_150():
    random, shapes = np.random.default_rng(0), {"pdc": 1, "pac": 22, "tdc": 1, "tac": 1, "Electrodes": 19}

    def procedure(length):
        arrays = {f"F{n}{name}": random.normal(size=(rows, length)) for n in (0, 1) for name, rows in shapes.items()}
        return biotac_signals(arrays | {"F0pdc": 2000 + np.arange(length)})

    signals = HapticPreprocessor().fit_transform([[procedure(n) for n in (90, 150, 400, 1000)] for _ in range(3)])
    assert signals.shape == (3, 64, 150)
    np.testing.assert_allclose(signals[0, ::16], np.tile(np.linspace(-1, 1, 150) * 3**0.5, (4, 1)), atol=0.03)
    assert haptic_cnn()(torch.tensor(signals)).shape == (3, 32)
    with pytest.raises(InputError, match="F0pdc"):
        biotac_signals({})


def test_real_biotac_trials_are_read(shared_data):
    files = sorted((shared_data / "recordings" / "phac2-hold").glob("*.npz"))[::20]
    signals = HapticPreprocessor().fit_transform([[read_biotac(file)] for file in files])
    assert signals.shape == (3, 16, 150) and signals.std(axis=2).min() > 0
