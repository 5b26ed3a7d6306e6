import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from sonictap.errors import InputError
from sonictap.recordings import DatasetWriter, EpisodeInfo, Signal, open_dataset
from sonictap.recordings.tables import as_cell, from_column, to_table


def pcm(seed, shape=(4, 500)):
    return np.random.default_rng(seed).integers(-32768, 32768, shape).astype(np.float32) / 32768


def write(folder, seeds=(0, 1), **info):
    with DatasetWriter(folder) as writer:
        for seed in seeds:
            steps = [{"audio": Signal(pcm([seed, i]), 44100), "point": [seed, i, 0.5]} for i in range(3)]
            writer.write_episode(EpisodeInfo("twin", f"o{seed}", seed, **info), steps, arrays={"cloud": np.eye(3)})
    return open_dataset(folder)


@pytest.mark.parametrize(
    ("samples", "stored_as"),
    [
        (np.array([[-1, 32767 / 32768, 0]]), "int16"),
        (pcm(0, (50, 3)).T, "int16"),
        (np.array([[1.0, 0]], np.float32), "float32"),
        (np.array([[1 / 2**23, -1]]), "float32"),
        (np.array([[np.nan, np.inf, 9.5]], np.float32), "float32"),
        (np.array([[0.1, 1e300]]), "float64"),
        (np.zeros((2, 0)), "int16"),
    ],
)
def test_samples_come_back_exactly_from_the_narrowest_type(tmp_path, samples, stored_as):
    with DatasetWriter(tmp_path) as writer:
        writer.write_episode(EpisodeInfo("import"), [{"series": Signal(samples, 99.5)}])
    (episode,) = open_dataset(tmp_path)
    np.testing.assert_array_equal(episode.signal(0, "series").samples, samples)
    assert episode[0]["series"].rate == 99.5
    assert [path.name for path in episode.folder.glob("samples-*")] == [f"samples-{stored_as}.feather"]
    episode.verify()


@st.composite
def columns(draw):
    axes = draw(st.integers(0, 3))
    shapes = arrays.array_shapes(min_dims=axes, max_dims=axes, min_side=1, max_side=3)
    dtype = draw(st.sampled_from(["?", "i1", "u8", "f4", "f8"]))
    return draw(st.lists(st.none() | arrays.arrays(dtype, shapes), min_size=1, max_size=5))


@given(columns().filter(lambda cells: any(cell is not None for cell in cells)))
def test_any_column_keeps_its_values_shapes_types_and_gaps(cells):
    table = to_table([{} if cell is None else {"x": as_cell("x", cell)} for cell in cells])
    for read, cell in zip(from_column(table, "x"), cells, strict=True):
        if cell is None:
            assert read is None
        else:
            np.testing.assert_array_equal(read, cell, strict=True)


def test_text_and_empty_values_round_trip(tmp_path):
    steps = [{"names": ["é", ""], "lost": np.zeros((0, 3), int)}, {"names": [], "lost": [[1, 2, 3]]}]
    with DatasetWriter(tmp_path) as writer:
        writer.write_episode(EpisodeInfo("import", labels={"n": np.int64(3)}), steps)
        writer.write_episode(EpisodeInfo("import"), [])
    dataset = open_dataset(tmp_path)
    first, second = dataset[0]
    assert first["names"].tolist() == ["é", ""]
    assert (first["lost"].shape, second["lost"].tolist()) == ((0, 3), [[1, 2, 3]])
    assert dataset[0].info.labels == {"n": 3}
    assert (list(dataset[1]), dataset[1].names, dataset[1].arrays()) == ([], [], {})
    assert dataset.verify() == []


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"x": "text"}, "is numeric"),
        ({"x": [1]}, "1 axes"),
        ({"y": {}}, "cannot store"),
        ({}, "at least one"),
    ],
)
def test_a_bad_step_is_refused_and_the_episode_goes_on(tmp_path, step, message):
    with DatasetWriter(tmp_path) as writer, writer.episode(EpisodeInfo("import")) as episode:
        episode.add_step({"x": 1})
        with pytest.raises(InputError, match=message):
            episode.add_step(step)
        episode.add_step({"x": 2})
    assert open_dataset(tmp_path)[0].column("x").tolist() == [1, 2]


def test_a_reused_buffer_is_copied(tmp_path):
    buffer = np.zeros(2)
    with DatasetWriter(tmp_path) as writer, writer.episode(EpisodeInfo("import")) as episode:
        for value in (1, 2):
            buffer[:] = value
            episode.add_step({"x": buffer})
    assert open_dataset(tmp_path)[0].column("x").tolist() == [[1, 1], [2, 2]]


def test_pandas_reads_it_as_documented(tmp_path):
    pandas = pytest.importorskip("pandas")
    folder = write(tmp_path)[1].folder
    step = pandas.read_parquet(folder / "steps.parquet").iloc[2]
    at = step["audio"]
    samples = pandas.read_feather(folder / f"samples-{at['type']}.feather")["sample"].to_numpy()
    audio = samples[at["row"] :][: at["channels"] * at["length"]].reshape(at["channels"], -1) / 32768
    np.testing.assert_array_equal(audio, pcm([1, 2]))
    assert step["point"].tolist() == [1, 2, 0.5]


def test_digest_follows_content_and_not_order(tmp_path):
    digest = write(tmp_path / "a").digest
    assert write(tmp_path / "b", (1, 0)).digest == digest
    assert write(tmp_path / "c", (0, 2)).digest != digest
    assert write(tmp_path / "d", labels={"material": "wood"}).digest != digest


@pytest.mark.parametrize("file", ["samples-int16.feather", "steps.parquet", "arrays.parquet"])
@pytest.mark.parametrize("harm", ["cut", "delete", "swap"])
def test_damage_is_found_and_named(tmp_path, file, harm):
    dataset = write(tmp_path)
    path = dataset[0].folder / file
    content = path.read_bytes()
    path.unlink()
    if harm != "delete":
        other = dataset[1].folder / file.replace("arrays", "steps")
        path.write_bytes(content[:-20] if harm == "cut" else other.read_bytes())
    (problem,) = dataset.verify()
    assert dataset[0].key in problem


def test_one_damaged_description_need_not_hide_the_rest(tmp_path):
    (write(tmp_path)[0].folder / "episode.json").write_text("{")
    with pytest.raises(InputError, match="damaged"):
        open_dataset(tmp_path)
    problems = []
    assert open_dataset(tmp_path, on_damage=problems.append).objects == ["o1"]
    assert len(problems) == 1


def test_a_set_stored_in_version_1_still_opens():
    dataset = open_dataset(Path(__file__).with_name("version-1"))
    assert (dataset.verify(), dataset.digest[:16]) == ([], "cb0b3e8a5a885ab5")
    first, second = dataset[0]
    assert first["audio"].samples.tolist() == [[0.5, -1], [0, 0.25]]
    assert (second["audio"].samples.tolist(), second["times"].tolist()) == ([[0.1]], [0.2, 0.3])
    assert dataset[0].info.labels == {"material": "wood"}


def test_a_copied_set_opens_from_home_among_other_programs_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copytree(Path(__file__).parent / "version-1", tmp_path / "sets" / "é")
    (tmp_path / "sets" / "é" / "episodes" / ".ipynb_checkpoints").mkdir()
    manifest = tmp_path / "sets" / "é" / "dataset.json"
    manifest.write_text(manifest.read_text(), encoding="utf-8-sig")
    assert len(open_dataset("~/sets/é")) == 1
    for near in ("~/sets", "~/sets/é/episodes"):
        with pytest.raises(InputError, match=r"did you mean .*sets/é\?"):
            open_dataset(near)


def test_a_newer_version_is_refused(tmp_path):
    write(tmp_path)
    manifest = tmp_path / "dataset.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))
    for opener in (open_dataset, DatasetWriter):
        with pytest.raises(InputError, match=r"version 2.*upgrade"):
            opener(tmp_path)


def test_importing_loads_neither_torch_nor_pybullet():
    code = "import sys, sonictap.recordings; sys.exit(bool({'torch', 'pybullet', 'numba'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
