import numpy as np
import pytest
import soundfile
import trimesh
from PIL import Image


@pytest.fixture
def bar(tmp_path):
    trimesh.creation.box((200, 12, 5)).export(tmp_path / "bar.stl")
    constants = ("--youngs-modulus", 70e9, "--poisson-ratio", 0.3, "--density", 2700)
    return (tmp_path / "bar.stl", "--units", "mm", "--material", "aluminium", "--solid", *constants)


def test_bar_rings_at_its_pitch(run_cli, bar, tmp_path):
    sound, picture = tmp_path / "new" / "bar.wav", tmp_path / "bar.png"
    result = run_cli("modes", *bar, "--count", 3, "--wav", sound, "--plot", picture, "--json").json
    pitch = 4.73**2 / 0.2**2 * 0.005 * np.sqrt(70e9 / 2700 / 12) / (2 * np.pi)
    assert len(result["frequencies_hz"]) == len(result["decay_seconds"]) == 3
    assert result["frequencies_hz"][0] == pytest.approx(pitch, rel=0.01)
    assert result["mass_kg"] == pytest.approx(0.0324, rel=0.01)
    assert result["solve_seconds"] > 0
    samples, rate = soundfile.read(sound)
    loudest = np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)
    assert np.abs(np.array(result["frequencies_hz"]) - loudest).min() < 3
    assert np.asarray(Image.open(picture)).std() > 10


def test_table(run_cli, bar):
    result = run_cli("modes", *bar, "--count", 2)
    assert [line.split()[0] for line in result.out.splitlines()[1:]] == ["mode", "1", "2"]


def test_inaudible_object_writes_no_sound(run_cli, tmp_path):
    trimesh.creation.box((0.02, 0.02, 0.02)).export(tmp_path / "die.stl")
    options = ("--units", "m", "--material", "steel", "--solid", "--count", 1, "--wav", tmp_path / "die.wav")
    result = run_cli("modes", tmp_path / "die.stl", *options)
    assert (result.status, "above hearing" in result.err) == (2, True)
    assert not (tmp_path / "die.wav").exists()


@pytest.mark.parametrize(("options", "message"), [(("--count", 0), "from 1 to"), (("--plot", "a.xyz"), ".png")])
def test_bad_options(run_cli, bar, options, message):
    result = run_cli("modes", *bar, "--count", 2, *options)
    assert (result.status, message in result.err) == (2, True)
