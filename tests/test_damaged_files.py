"""Whatever happens to a file, its reader gives a sound result or an `InputError`."""

import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from sonictap.assets.library import read_library
from sonictap.assets.meshes.reading import read_mesh
from sonictap.envs.testing import Snapshot
from sonictap.errors import InputError
from sonictap.recordings import open_dataset
from sonictap.recordings.importers.label_tables import read_label_table
from sonictap.recordings.importers.series import read_series

TESTS = Path(__file__).parent
BOX = trimesh.creation.box()
SNAPSHOT = (
    '{"format": "sonictap-snapshot", "version": 1, "machine": "a", '
    '"steps": [{"x": {"shape": [2], "digest": "b", "values": [1, 2]}}]}'
)
JUNK = [*'-.,;"\n\t\0#/:[{ 0²', "nan", "1e999", "4000000000", "10:00:00", "null", "*a", ""]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 2**16),
        st.sampled_from([0, 1, 4, 20, 10_000]),
        st.sampled_from(JUNK).map(str.encode) | st.binary(max_size=4),
    ),
    min_size=1,
    max_size=3,
)


def damaged(content, edits):
    content = bytearray(content.encode() if isinstance(content, str) else content)
    for place, length, junk in edits:
        place = place * 7919 % (len(content) + 1)  # hypothesis favours small numbers
        content[place : place + length] = junk
    return content


def check_mesh(path):
    for _, mesh in read_mesh(path).groups:
        assert np.isfinite(mesh.vertices[mesh.faces]).all() and mesh.faces.shape[1] == 3


def check_series(path):
    series = read_series(path)
    assert any(flaw.fatal for flaw in series.flaws) or np.isfinite(series.signals["series"]).all()


def check_snapshot(path):
    now = Snapshot([{"x": {"shape": [2], "digest": "c", "values": [5, 6]}}], "a")
    assert Snapshot.load(path).differences(now)


SAMPLES = {
    "a.obj": (check_mesh, BOX.export(file_type="obj")),
    "a.off": (check_mesh, BOX.export(file_type="off")),
    "a.ply": (check_mesh, BOX.export(file_type="ply")),
    "text.ply": (check_mesh, BOX.export(file_type="ply", encoding="ascii")),
    "a.stl": (check_mesh, BOX.export(file_type="stl")),
    "text.stl": (check_mesh, BOX.export(file_type="stl_ascii")),
    "a.csv": (check_series, "time (s),x,y\n" + "".join(f"0.{row},{row % 3}.5,-{row}\n" for row in range(9))),
    "local.csv": (check_series, "Zeit;x\n" + "".join(f"1.5.2024 10:00:0{row},5;1.23{row},5\n" for row in range(9))),
    "labels.csv": (read_label_table, 'Taps\nfile,label\na.wav,metal\nb.wav,"wood, oak"\n'),
    "a.yaml": (read_library, "objects:\n  mug: &a {mesh: a.stl, mass: 118 g, parts: {2: steel}}\n"),
    "a.json": (check_snapshot, SNAPSHOT),
}


@pytest.mark.parametrize("name", SAMPLES)
@given(edits=EDITS)
def test_a_users_file(tmp_path_factory, name, edits):
    (check, content), path = SAMPLES[name], tmp_path_factory.getbasetemp() / f"damaged-{name}"
    path.write_bytes(damaged(content, edits))
    with suppress(InputError):
        check(path)


@given(name=st.sampled_from(["episode.json", "steps.parquet", "arrays.parquet", "samples-int16.feather"]), edits=EDITS)
def test_a_stored_set_is_found_damaged_or_is_unchanged(tmp_path_factory, name, edits):
    original, copy = TESTS / "recordings" / "version-1", tmp_path_factory.getbasetemp() / "damaged-set"
    shutil.copytree(original, copy, dirs_exist_ok=True)
    path = copy / "episodes" / "0000000" / name
    path.write_bytes(damaged(path.read_bytes(), edits))
    with suppress(InputError):
        dataset = open_dataset(copy)
        steps, problems = list(dataset[0]), dataset.verify()
        assert problems or repr(steps) == repr(list(open_dataset(original)[0]))
