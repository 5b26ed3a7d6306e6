from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sonictap.errors import InputError
from sonictap.recordings.importers.tap_files import Taps, is_tap_file, read_taps, tap_and_finger, write_taps

CLEAN = "55.5 -25 20 1 1 0 1\n0 0 0 1 0 1 1\n52 -22.5 21 0 1 3 2\n"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("taps") / "mug.txt"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Mug, 3 May\nX\tY\tZ\tA\tV\tF\tI\n\n" + CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", ";").replace(".", ","),
        "".join(reversed(CLEAN.splitlines(keepends=True))),
        "i,f,v,a,z,y,x\n" + "\n".join(",".join(line.split()[::-1]) for line in CLEAN.splitlines()),
        "55.5 -25 20 1 1 1 0\nnan nan nan 1.0 0.0 2.0 0.0\n5.2e1 -22.5 21 0 1 4 1",
    ],
)
def test_rows_become_metres_by_tap_and_finger(path, text):
    path.write_text(text)
    taps = read_taps(path)
    assert is_tap_file(path)
    assert taps.numbers.tolist() == [1, 2]
    assert np.argwhere(taps.contact).tolist() == [[0, 0], [1, 3]]
    assert np.argwhere(taps.heard).tolist() == [[0, 0], [0, 1]]
    assert taps.points[taps.contact] == pytest.approx(np.array([[0.555, -0.25, 0.2], [0.52, -0.225, 0.21]]))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1 2 3 0 2 0 3", "a and v"),
        ("1 2 3 0 1 5 3", "f must"),
        ("1 2 3 0 1 0 1e9", "i must"),
        ("1 2 3 0 1 0", "the file ends within a row"),
        ("1 inf 3 0 1 0 3", "x, y and z"),
        ("1 2 3 0 1 3 2", "this tap and finger already"),
        ("1 2 3 0 1 0 3 8", "8 cells"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(path, row, cause):
    path.write_text(CLEAN + row)
    with pytest.raises(InputError, match=f"line 4: {cause}"):
        read_taps(path)


@pytest.mark.parametrize("centimetre", [0.01, 10])
def test_metres_and_millimetres_are_refused(path, centimetre):
    path.write_text("".join(f"0 0 {tap * centimetre} 1 1 0 {tap}\n" for tap in range(1, 25)))
    with pytest.raises(InputError, match="must be in centimetres"):
        read_taps(path)


def test_a_bad_first_row_is_not_taken_for_a_title(path):
    path.write_text(CLEAN.replace("55.5", "n/a"))
    with pytest.raises(InputError, match="line 1: 'n/a'"):
        read_taps(path)


@given(st.sets(st.integers(1, 40), min_size=1), st.integers(0, 99))
def test_written_rows_are_where_the_authors_look_and_read_back(path, numbers, seed):
    random, numbers = np.random.default_rng(seed), np.array(sorted(numbers))
    heard, contact = random.random((2, len(numbers), 4)) < 0.5
    points = random.uniform(-0.2, 0.2, (len(numbers), 4, 3)) * contact[..., None]
    write_taps(path, Taps(numbers, points, heard, contact))
    rows = np.loadtxt(path)[4 * (numbers[:, None] - 1) + np.arange(4)]
    assert np.allclose(rows[..., :3], 100 * points, atol=1e-6)
    assert np.array_equal(rows[..., 4], contact)
    again = read_taps(path)
    assert np.allclose(again.points[numbers - 1], points, atol=1e-8)
    assert np.array_equal(again.heard[numbers - 1], heard)


JUNK = st.sampled_from([*'\n\r\t ,;|"#-.014\0', "nan", "1e999", "# ", "x", "2024-01-01"]) | st.text(max_size=3)


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 12), JUNK), max_size=6), st.binary(max_size=2))
def test_any_damage_gives_sound_taps_or_an_input_error(path, edits, tail):
    text = CLEAN
    for at, removed, junk in edits:
        text = text[:at] + junk + text[at + removed :]
    path.write_bytes(text.encode() + tail)
    try:
        taps = read_taps(path)
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert np.abs(taps.points).max() <= 10
        assert not taps.points[~taps.contact].any()
        assert (np.diff(taps.numbers, prepend=0) > 0).all()


def test_audio_names():
    assert tap_and_finger(Path("mug 7/tap012_finger3.mp3")) == (12, 3)
    for name in ("12.wav", "augmented1_12_3.wav", "3_12.wav"):
        with pytest.raises(InputError, match="a tap and a finger"):
            tap_and_finger(Path(name))
