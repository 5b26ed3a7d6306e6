import numpy as np
import pytest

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
    ],
)
def test_every_way_to_save_a_table_gives_the_same_series(tmp_path, text):
    found = read(tmp_path, text)
    assert np.array_equal(found.signals["series"], VALUES)
    assert (found.rate, found.flaws) == (pytest.approx(500, rel=1e-4), [])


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
    ],
)
def test_doubtful_tables_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_an_empty_cell_is_non_finite(tmp_path):
    assert [flaw.kind for flaw in read(tmp_path, CLEAN.replace("9.75", "")).flaws] == ["non-finite"]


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
    with pytest.raises(InputError, match="larger than"):
        read(tmp_path, CLEAN)
