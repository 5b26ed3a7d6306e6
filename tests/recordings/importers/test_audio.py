import numpy as np
import pytest
import soundfile

from sonictap.errors import InputError
from sonictap.recordings.importers import audio
from sonictap.recordings.importers.audio import read_audio

NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, (70_000, 2))


def kinds(path):
    return [flaw.kind for flaw in read_audio(path).flaws]


@pytest.mark.parametrize(
    ("name", "subtype", "step"),
    [
        ("a.wav", "PCM_U8", 2**-7),
        ("a.WAV", "PCM_16", 2**-15),
        ("a.wav", "PCM_32", 2**-24),
        ("a.wav", "DOUBLE", 2**-24),
        ("é b.flac", "PCM_24", 2**-23),
    ],
)
def test_every_depth_reads_to_the_same_scale(tmp_path, name, subtype, step):
    soundfile.write(tmp_path / name, NOISE, 96_000, subtype)
    found = read_audio(tmp_path / name)
    assert (found.sample_rate, found.flaws, found.samples.dtype) == (96_000, (), np.float32)
    assert np.abs(found.samples - NOISE.T).max() <= step
    assert np.array_equal(read_audio(tmp_path / name, channel=1).samples, found.samples[1:])


def test_resampling_keeps_pitch_and_level(tmp_path):
    soundfile.write(tmp_path / "a.wav", 0.5 * np.sin(2 * np.pi * 1000 * np.arange(8000) / 8000), 8000)
    samples = read_audio(tmp_path / "a.wav").resampled(44_100)[0]
    expected = 0.5 * np.sin(2 * np.pi * 1000 * np.arange(44_100) / 44_100)
    assert np.abs(samples - expected)[1000:-1000].max() < 1e-3


@pytest.mark.parametrize(
    ("samples", "subtype", "kind", "usable"),
    [
        (0 * NOISE, "PCM_16", "silent", False),
        (0.2 + NOISE / 20_000, "PCM_16", "silent", False),
        (NOISE * [1, 0], "PCM_16", "silent-channel", True),
        (np.clip(3 * NOISE, -1, 1), "PCM_16", "clipped", True),
        (np.clip(3 * NOISE, 0, 1), "PCM_U8", "clipped", True),
        (np.clip(3 * NOISE, -1, 1), "FLOAT", "clipped", True),
        (3 * NOISE, "FLOAT", "over-scale", True),
        (np.where(NOISE > 0.4999, np.nan, NOISE), "FLOAT", "non-finite", False),
        (np.where(NOISE > 0.4999, -np.inf, NOISE), "FLOAT", "non-finite", False),
    ],
)
def test_bad_levels_are_named(tmp_path, samples, subtype, kind, usable):
    soundfile.write(tmp_path / "a.wav", samples, 44_100, subtype)
    assert kinds(tmp_path / "a.wav") == [kind]
    assert read_audio(tmp_path / "a.wav").usable == usable


@pytest.mark.parametrize("container", ["WAV", "RF64", "W64", "AU", "AIFF", "FLAC"])
def test_a_cut_file_is_named_and_keeps_its_start(tmp_path, container):
    path = tmp_path / "a.wav"
    soundfile.write(path, NOISE, 44_100, format=container)
    whole = read_audio(path).samples
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    start = read_audio(path).samples
    assert kinds(path) == ["truncated"]
    assert 30_000 < start.shape[1] <= 35_000
    assert np.array_equal(start, whole[:, : start.shape[1]])


@pytest.mark.parametrize(
    ("name", "at", "unknown"),
    [("a.wav", 40, b"\xff" * 4), ("sox.wav", 40, b"\xfc\xef\xff\x7f"), ("a.flac", 22, bytes(4))],
)
def test_a_streamed_file_of_unstated_length_is_whole(tmp_path, name, at, unknown):
    path = tmp_path / name
    soundfile.write(path, NOISE, 44_100)
    content = path.read_bytes()
    path.write_bytes(content[:at] + unknown + content[at + 4 :])
    assert (read_audio(path).samples.shape, kinds(path)) == ((2, 70_000), [])


@pytest.mark.parametrize("stated", [0, 4096])
def test_sound_past_a_stale_header_is_never_lost_in_silence(tmp_path, stated):
    soundfile.write(path := tmp_path / "a.wav", NOISE, 44_100)
    content = path.read_bytes()
    path.write_bytes(content[:40] + stated.to_bytes(4, "little") + content[44:])
    with pytest.raises(InputError, match=r"(99|100)% of it lies past its stated end, as it was never closed"):
        read_audio(path)


@pytest.mark.parametrize(
    "tail",
    [b"iXML" + (9000).to_bytes(4, "little") + b"x" * 9000, b"ID3" + b"\xff" * 9000, bytes(9000)],
    ids=["chunk", "tag", "padding"],
)
def test_tags_after_the_sound_are_no_fault(tmp_path, tail):
    soundfile.write(path := tmp_path / "a.wav", NOISE, 44_100)
    path.write_bytes(path.read_bytes() + tail)
    assert (read_audio(path).samples.shape, kinds(path)) == ((2, 70_000), [])


def test_an_mp3_whose_length_is_underestimated_is_refused(tmp_path):
    fading = np.concatenate([NOISE[:9000], np.zeros((200_000, 2))])
    soundfile.write(path := tmp_path / "a.mp3", fading, 44_100, bitrate_mode="VARIABLE", compression_level=0)
    assert read_audio(path).samples.shape == fading.T.shape
    content = path.read_bytes()
    path.write_bytes(content[content.index(b"\xff\xfb", 200) :])  # without the first frame, which states it
    with pytest.raises(InputError, match="bit rate varies"):
        read_audio(path)


def test_refusals_name_the_cause(tmp_path, monkeypatch):
    (tmp_path / "text.wav").write_text("no sound here")
    soundfile.write(tmp_path / "empty.wav", np.zeros(0), 44_100)
    soundfile.write(tmp_path / "long.wav", NOISE, 44_100)
    monkeypatch.setattr(audio, "MOST_SAMPLES", 100_000)
    causes = {"text": "not readable as audio", "empty": "no samples", "long": "over 100,000", "gone": "no such"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_audio(tmp_path / f"{name}.wav")
    with pytest.raises(InputError, match="no channel 2"):
        read_audio(tmp_path / "long.wav", channel=2)
