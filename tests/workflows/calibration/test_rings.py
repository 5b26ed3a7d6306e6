"""Modes from recordings of knocks, and an object's constants from them."""

import numpy as np
import pytest
import soundfile
import soxr
import trimesh

from sonictap import InputError
from sonictap.assets.loading import load_object
from sonictap.twin.modes import solve
from sonictap.twin.ringing import ring
from sonictap.workflows.calibration import calibrate
from sonictap.workflows.calibration.rings import cut_rings, find_modes

RATE = 44_100
HERTZ, DECAYS = np.array([440, 1210, 1224, 3300, 7100.0]), np.array([3, 6, 6, 60, 250.0])


def knocks(hertz=HERTZ, decays=DECAYS, count=6, wander=0.0, bounce=0.0, seconds=0.8):
    rng, length, pieces = np.random.default_rng(0), round(seconds * RATE), [np.zeros(RATE // 5)]
    for _ in range(count):
        pitch = 1 + wander * rng.normal()
        sound = ring(hertz * pitch, decays, 0.1 * rng.uniform(0.3, 1, len(hertz)), length)
        sound[900:] += bounce * sound[:-900].copy()
        pieces.append(sound * np.minimum(np.linspace(40, 0, length), 1))
    sound = np.concatenate(pieces)
    return sound + 2e-4 * rng.normal(size=len(sound)) + 1e-3 * np.sin(2 * np.pi * 150 * np.arange(len(sound)) / RATE)


def assert_modes(modes, hertz=HERTZ, decays=DECAYS):
    assert [mode.frequency_hz for mode in modes] == pytest.approx(hertz, rel=0.002)
    assert [mode.decay_rate for mode in modes] == pytest.approx(decays, rel=0.1)


@pytest.mark.parametrize("flaw", [{}, {"wander": 3e-4}, {"bounce": 0.7}, {"count": 1}])
def test_modes_come_back_beside_hum_and_a_close_neighbour(flaw):
    assert_modes(find_modes(cut_rings(knocks(**flaw)[None])))


def test_clipping_is_skipped_and_noise_has_no_modes():
    kept = [0, 3]
    loud = np.clip(9 * knocks(HERTZ[kept], np.array([30, 40.0])), -1, 1)
    assert_modes(find_modes(cut_rings(loud[None])), HERTZ[kept], [30, 40])
    noise = np.random.default_rng(0).normal(size=(6, RATE // 2)) * np.exp(-20 * np.arange(RATE // 2) / RATE)
    assert find_modes(list(noise)) == []


def test_files_of_any_rate_and_channels_agree_and_bad_ones_are_named(tmp_path, run_cli):
    sound = knocks(count=3)
    soundfile.write(tmp_path / "a.WAV", soxr.resample(sound, RATE, 48_000), 48_000, subtype="PCM_24")
    soundfile.write(tmp_path / "b.flac", np.column_stack([0 * sound, 0.5 * sound + 0.01]), RATE)
    soundfile.write(tmp_path / "quiet.wav", 0 * sound, RATE)
    found = calibrate(tmp_path)
    assert_modes(found.modes)
    assert "quiet.wav: silent" in found.notes[0]
    for arguments, message in (
        ([tmp_path / "quiet.wav"], "quiet.wav: silent"),
        ([tmp_path, "--episode", "first"], "--episode does not apply to audio files"),
        ([tmp_path / "b.flac", "--channel", 2], "no channel 2"),
        ([tmp_path / "missing.wav"], "no such file"),
        ([], "give either"),
        ([tmp_path, "--taps", 30], "--taps is for recording"),
    ):
        result = run_cli("calibrate", *arguments, "--out", tmp_path / "out")
        assert (result.status, message in result.err) == (2, True), result.err


def test_a_folder_of_several_objects_is_refused(tmp_path):
    for name in ("sorted/cup/1.wav", "sorted/vase/1.wav", "listed/1.wav", "listed/2.wav"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / name, knocks(count=1), RATE)
    (tmp_path / "listed/labels.csv").write_text("file,label,object\n1.wav,glass,cup\n2.wav,glass,vase\n")
    for folder, kinds in (("sorted", "labels"), ("listed", "objects")):
        with pytest.raises(InputError, match=rf"mixes {kinds} \(cup, vase\)"):
            calibrate(tmp_path / folder)
    named = [tmp_path / "sorted/cup", tmp_path / "sorted/vase", tmp_path / "sorted/cup/1.wav"]
    assert {mode.rings for mode in calibrate(named).modes} == {2}


def test_the_edge_of_a_low_sample_rate_is_no_mode(tmp_path):
    sound = knocks(HERTZ[:1], DECAYS[:1] * 10)
    sound[RATE // 5 :: round(0.8 * RATE)] += 0.9  # a blow's click fills the band
    soundfile.write(tmp_path / "phone.wav", soxr.resample(sound, RATE, 8000), 8000)
    found = calibrate(tmp_path)
    assert_modes(found.modes, HERTZ[:1], DECAYS[:1] * 10)
    assert "above 3600 Hz" in found.notes[0]


def test_a_mesh_gets_the_constants_that_make_it_ring_as_recorded(tmp_path, run_cli):
    trimesh.creation.box([0.012, 0.03, 0.25]).export(tmp_path / "bar.stl")
    named = {"object": str(tmp_path / "bar.stl"), "material": "stoneware", "units": "m"}
    basis = solve(load_object(named))
    hertz, decays = (
        1.08 * basis.frequencies_hz[:5],
        0.5 * load_object(named).parts[0].material.decay_rates(1.08 * basis.frequencies_hz[:5]),
    )
    soundfile.write(tmp_path / "knocks.wav", knocks(hertz, decays, seconds=0.4), RATE)
    arguments = [tmp_path / "knocks.wav", "--object", named["object"], "--units", "m", "--out", tmp_path / "fit"]
    arguments += ["--material", "stoneware"]
    (tmp_path / "fit").mkdir()
    (tmp_path / "fit/profile.yaml").write_text("of the hand")
    result = run_cli("calibrate", *arguments, "--json").json
    assert (tmp_path / "fit/profile.yaml").read_text() == "of the hand"
    assert result["object"]["stiffness_scale"] == pytest.approx(1.08**2, rel=0.002)
    assert result["object"]["damping_scale"] == pytest.approx(0.5, rel=0.05)
    fitted = solve(load_object(result["object_file"]))
    assert fitted.frequencies_hz[:5] == pytest.approx(hertz, rel=0.002)
    assert fitted.decay_rates[:5] == pytest.approx(decays, rel=0.05)
    assert "--force" in run_cli("calibrate", *arguments).err
    soundfile.write(tmp_path / "knocks.wav", knocks(HERTZ * [1.9, 1, 1.4, 0.8, 0.55]), RATE)
    other = run_cli("calibrate", *arguments, "--force", "--json").json
    assert "object" not in other
    assert "No one stiffness" in other["notes"][0]
    assert "from an earlier calibration" in other["notes"][1]


def test_two_halves_of_real_hammer_strikes_agree(shared_data):
    samples, _ = soundfile.read(shared_data / "recordings/diffimpact-hammer/ceramic.flac")
    rings = cut_rings(samples.T[:1])
    first, second = (max(find_modes(rings[start::2]), key=lambda mode: mode.level_db) for start in (0, 1))
    assert first.frequency_hz == pytest.approx(second.frequency_hz, rel=0.01)
    assert first.decay_rate == pytest.approx(second.decay_rate, rel=0.15)
