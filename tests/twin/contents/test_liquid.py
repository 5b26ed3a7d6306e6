import numpy as np
import pytest
from scipy import signal

from sonictap.assets.containers import CONTAINERS
from sonictap.assets.contents import Liquid
from sonictap.errors import InputError
from sonictap.twin.contents.air import air_resonances
from sonictap.twin.contents.bubbles import add_bubble
from sonictap.twin.contents.vessel import Vessel


def pitch(samples, rate):
    hertz, power = signal.welch(samples, rate, nperseg=min(len(samples), 2048), nfft=2**15)
    return hertz[power.argmax()]


@pytest.mark.parametrize(("radius", "depth"), [(0.0325, 0.09), (0.0325, 0.01), (0.06, 0.03)])
def test_a_cylinder_sloshes_at_its_closed_form_frequency(radius, depth, filled, hollow, poses):
    water = filled(Liquid("water", np.pi * radius**2 * depth), hollow([0, 0.15], [radius, radius]))
    slopes, tilted = [], poses(0.01, angle=lambda t: np.full_like(t, 0.03))
    for _ in range(400):
        water.advance(*tilted)
        slopes.append(water.surface_normal[1])
    exact = np.sqrt(1.8412 * 9.81 / radius * np.tanh(1.8412 * depth / radius)) / (2 * np.pi)
    assert pitch(np.array(slopes), 100) == pytest.approx(exact, rel=0.01)


def test_shaking_at_resonance_is_loudest(filled, poses):
    def loudness(hertz):
        def shift(t):
            return 1.5 / (2 * np.pi * hertz) ** 2 * np.sin(np.pi * t / 4) ** 2 * np.sin(2 * np.pi * hertz * t)

        drive = filled("water:250ml").advance(*poses(4, shift=shift))
        return np.linalg.norm(drive.forces) if drive else 0

    assert loudness(3.7) > 3 * max(loudness(2.0), loudness(6.0))


def test_a_bubble_of_one_millimetre_rings_near_minnaerts_pitch():
    forces = np.zeros((4096, 1), np.float32)
    add_bubble(forces, 0, 0, 1e-3, 998.0, 1e-6, 1.0)
    crossings = np.flatnonzero(np.diff(np.sign(forces[:70, 0])))
    assert 44100 / 2 / np.diff(crossings).mean() == pytest.approx(3290, rel=0.03)


def test_a_tube_has_odd_quarter_waves_and_a_flask_has_helmholtzs_note(hollow):
    tube, _ = air_resonances(Vessel(hollow([0, 0.2], [0.02, 0.02])), 0.05)
    np.testing.assert_allclose(tube, 343 / 4 / (0.15 + 0.6133 * 0.02) * np.array([1, 3]), rtol=0.002)
    flask, _ = air_resonances(Vessel(hollow([0, 0.06, 0.0601, 0.1], [0.05, 0.05, 0.008, 0.008])), 0)
    helmholtz = 343 / (2 * np.pi) * np.sqrt(0.008**2 / (0.05**2 * 0.06) / (0.04 + 0.6133 * 0.008))
    assert flask[0] == pytest.approx(helmholtz, rel=0.03)


def test_a_pour_arrives_steadily_and_its_pitch_rises(filled, hollow, poses):
    water, volume = filled("water:0ml", hollow([0, 0.2], [0.03, 0.03])), np.pi * 0.03**2 * 0.12
    water.pour(volume, 12)
    for second in range(12):
        air = water.advance(*poses(1)).forces[:, -1]
        assert water.contents.volume == pytest.approx(volume * (second + 1) / 12)
        column = 0.2 - 0.01 * (second + 0.5) + 0.6133 * 0.03
        assert pitch(air, 44100) == pytest.approx(343 / 4 / column, rel=0.07)
    water.advance(*poses(1))
    assert water.mass == pytest.approx(998 * volume)
    assert water.at_rest


@pytest.mark.parametrize(
    ("name", "volume", "seconds", "cause"),
    [
        ("dice-box", 1e-4, 1, "sealed"),
        ("water-bottle", 4e-4, 1, "overflow"),
        ("water-bottle", -1e-4, 1, "above 0"),
        ("water-bottle", np.nan, 1, "above 0"),
        ("water-bottle", 1e-4, 0, "above 0"),
    ],
)
def test_impossible_pours_are_refused(name, volume, seconds, cause, filled):
    water = filled("water:200ml", CONTAINERS[name]())
    with pytest.raises(InputError, match=cause):
        water.pour(volume, seconds)
    assert water.at_rest
