import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sonictap.errors import InputError
from sonictap.recordings.importers import series, tables
from sonictap.recordings.importers.series import read_series

VALUES = np.array([[0.5, -1.25, 2.0, 0.75], [9.5, 9.75, 9.25, 9.0]])
CLEAN = "time (s),x,y\n0.000,0.5,9.5\n0.002,-1.25,9.75\n0.004,2.0,9.25\n0.006,0.75,9.0\n"
BODY = CLEAN.partition("\n")[2]


def read(tmp_path, text, **options):
    (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_series(tmp_path / "a.csv", **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        BODY,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        "# t x y\n" + BODY.replace(",", "  "),
        "Logger 2,,\nRate,500\n,,\n" + CLEAN + ",,\n\n",
        "Time,x,y\nms,m/s2,g\n" + BODY.replace("0.00", ""),
        "Zeit,x,y\n" + BODY.replace("0.00", "2024-05-01T10:00:00.00"),
        ",t,x,y\n" + "".join(f"{row},{line}\n" for row, line in enumerate(BODY.split())),
        "0,1,2\n" + BODY,
        "Zeit (ms),x,y\n" + BODY.replace("0.00", ""),
        ("t (µs),x (m/s²),y (°C)\n" + re.sub(r"0\.00(\d)", r"\g<1>000", BODY)).encode("cp1252"),
        "Zeit;x;y\n" + BODY.replace("0.00", "01/05/2024 9:00:00.00").replace(",", ";").replace(".", ","),
        "Time,x,y\n23:59:59.996,0.5,9.5\n23:59:59.998,-1.25,9.75\n0:00:00,2.0,9.25\n0:00:00.002,0.75,9.0\n",
        "time,seconds_elapsed,x,y\n" + re.sub(r"0\.00(\d)", r"171455760000\g<1>000000,\g<0>", BODY),
        CLEAN + "\0" * 64,
        CLEAN.replace(",", " "),
        "% t x y\n" + BODY.replace(",", " "),
        '"t" "x" "y"\n' + "".join(f'"{row}" {line.replace(",", " ")}\n' for row, line in enumerate(BODY.split(), 1)),
        "".join(f"{row},{line}\n" for row, line in enumerate(BODY.split())),
        "Sample No,t,x,y\n" + "".join(f"{row},{line}\n" for row, line in enumerate(BODY.split(), 7)),
        ",x,y\n" + BODY.replace("0.00", "0 days 00:00:00.00"),
        "t,x,y\n" + re.sub(r"(-?\d)\.(\d+)", r'"\1,\2"', BODY),
    ],
)
def test_every_way_to_save_a_table_gives_the_same_series(tmp_path, text):
    found = read(tmp_path, text)
    assert np.array_equal(found.signals["series"], VALUES)
    assert (found.rate, found.flaws) == (pytest.approx(500, rel=1e-4), [])


def test_a_date_in_a_column_of_its_own_is_text(tmp_path):
    found = read(tmp_path, "Date,Time,x,y\n" + BODY.replace("0.00", "2024-05-01,10:00:00.00"))
    assert np.array_equal(found.signals["series"], VALUES)
    assert (found.rate, [flaw.detail for flaw in found.flaws]) == (500, ["not stored: Date"])


def test_a_table_may_be_mostly_text(tmp_path):
    found = read(tmp_path, "t,x,y,a,b,c\n" + BODY.replace("\n", ",tap,left,mug\n"))
    assert np.array_equal(found.signals["series"], VALUES)


def test_a_rate_is_never_guessed(tmp_path):
    counted = "time,x,y\n" + BODY.replace("0.00", "")
    assert read(tmp_path, counted).rate is None
    assert read(tmp_path, counted, rate=100).rate == 100
    assert read(tmp_path, CLEAN, rate=100).rate == 500


def test_a_lost_sample_is_interpolated_and_named(tmp_path):
    times = np.delete(np.arange(50) / 100, 25)
    found = read(tmp_path, "t,x\n" + "".join(f"{time},{3 * time}\n" for time in times))
    assert found.signals["series"][0] == pytest.approx(3 * np.arange(50) / 100)
    assert (found.rate, [flaw.kind for flaw in found.flaws]) == (100, ["uneven"])


def test_rounded_times_leave_the_samples_alone(tmp_path):
    found = read(tmp_path, "t,x\n" + "".join(f"{row / 3200:.3f},{row % 7}\n" for row in range(3201)))
    assert np.array_equal(found.signals["series"][0], np.arange(3201) % 7)
    assert found.rate == 3200


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("0.5", "#DIV/0!"), "line 2: '#DIV/0!'"),
        (CLEAN.replace("0.5", "(0.5)"), r"line 2: '\(0.5\)'"),
        (CLEAN.replace("9.25", '"9,250"'), "line 4: a comma"),
        ("x\n0,5\n1,25\n", "decimal commas"),
        (CLEAN.replace("0.004", "0.001"), "rise"),
        (CLEAN.replace("0.006", "60"), "jumps after row 3"),
        ("time,x\n", "no rows"),
        ("t,x,y\n" + "".join(f"{row},1.5,{row}.5 g\n" for row in range(5)), "line 2: '0.5 g' .* unit to the heading"),
        ("t\tx\n0\t999\n1\t1,230\n", "line 3: a comma"),
        ("t;x\n0;999,5\n1;1.230\n", "line 3: a comma"),
        ("t,x\n10:00:00,1\n10:00:01,2\nsoon,3\n", "line 4: 'soon' is not a time"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_an_empty_cell_is_non_finite(tmp_path):
    (flaw,) = read(tmp_path, CLEAN.replace("9.75", "")).flaws
    assert str(flaw).startswith("non-finite: line 3")


def test_a_log_that_breaks_off_keeps_its_whole_rows(tmp_path):
    found = read(tmp_path, CLEAN + "0.008,-")
    assert np.array_equal(found.signals["series"], VALUES)
    assert [str(flaw) for flaw in found.flaws] == ["truncated: breaks off within line 6"]


def test_a_channel_may_be_a_row(tmp_path):
    channels = np.random.default_rng(0).normal(size=(3, 2000))
    np.savetxt(tmp_path / "a.csv", channels, delimiter=",")
    assert np.array_equal(read_series(tmp_path / "a.csv").signals["series"], channels)


def test_a_rising_speed_is_no_clock(tmp_path):
    found = read(tmp_path, "v (m/s),x_min\n0.1,1\n0.2,2\n0.3,3\n")
    assert (found.signals["series"].shape, found.rate) == ((2, 3), None)


@given(
    hundredths=st.lists(st.tuples(*[st.integers(-(10**9), 10**9)] * 2), min_size=2, max_size=6),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("'", "."), ("\u202f", ",")]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_numbers_come_back_from_any_locale(tmp_path_factory, hundredths, separator, marks, line_end, encoding):
    values, local = np.array(hundredths) / 100, str.maketrans(dict(zip(",.", marks, strict=True)))
    rows = [["x", "y"], *([f'"{value:,.2f}"'.translate(local) for value in row] for row in values)]
    content = "".join(separator.join(row) + line_end for row in rows).encode(encoding)
    assert np.array_equal(read(tmp_path_factory.getbasetemp(), content).signals["series"], values.T)


def test_arrays_have_time_on_their_longer_axis(tmp_path):
    np.save(tmp_path / "a.npy", VALUES.T)
    np.savez(tmp_path / "a.npz", force=VALUES, still=np.ones(4, np.uint16), fs=200, who="left hand")
    assert np.array_equal(read_series(tmp_path / "a.npy", name="force").signals["force"], VALUES)
    found = read_series(tmp_path / "a.npz")
    assert np.array_equal(found.signals["force"], VALUES)
    assert (found.rate, found.metadata, found.flaws) == (200, {"who": "left hand"}, [])


def test_pickles_and_cut_arrays_are_refused(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    np.save(tmp_path / "a.npy", np.array([Trap()]))
    np.savez(tmp_path / "b.npz", x=np.array([Trap()]))
    np.savez(tmp_path / "c.npz", x=VALUES)
    (tmp_path / "c.npz").write_bytes((tmp_path / "c.npz").read_bytes()[:100])
    for name in ("a.npy", "b.npz", "c.npz"):
        with pytest.raises(InputError, match="pickled objects are never loaded"):
            read_series(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(series, "MOST_ARRAY_BYTES", 50_000)
    monkeypatch.setattr(tables, "MOST_TEXT_BYTES", 50)
    np.savez_compressed(tmp_path / "a.npz", x=np.zeros(10_000))
    with pytest.raises(InputError, match="GB of arrays"):
        read_series(tmp_path / "a.npz")
    with pytest.raises(InputError, match="over the limit"):
        read(tmp_path, CLEAN)
