from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from sonictap.errors import InputError
from sonictap.twin.modes import Mount, solve, solving


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SONICTAP_CACHE", str(tmp_path))
    return tmp_path / "modes"


@pytest.fixture
def plate(shop):
    return shop.model(shop.sheet((0, 0, 0), (0.1, 0, 0), (0, 0, 0.08), 0.001))


def fingerprint(model, **options):
    modes = solve(model, count=16, fineness=0.5, **options).realise(mount=Mount(1e6))
    shapes = modes.shapes_along([[0.02, 0, 0.05]], [[0, 1, 0]])
    return np.concatenate([modes.frequencies_hz, modes.decay_rates, shapes[0]]).tobytes()


def test_cold_warm_and_threaded_results_are_identical(folder, plate, monkeypatch):
    with threadpool_limits(2):
        uncached = fingerprint(plate, cache=False)
    assert not folder.exists()
    with threadpool_limits(1):
        assert fingerprint(plate) == uncached
    monkeypatch.setattr(solving, "analyse", None)
    assert fingerprint(plate) == uncached


def test_changed_wall_is_solved_afresh(folder, shop, plate):
    assert fingerprint(plate) != fingerprint(shop.model(replace(plate.parts[0], wall_thickness=0.002)))


@pytest.mark.parametrize("place", [0, 0.001, 0.3, 0.9, 0.999, None])
def test_damaged_entry_is_rebuilt(folder, plate, place):
    expected = fingerprint(plate)
    (entry,) = folder.iterdir()
    content = bytearray(entry.read_bytes())
    if place is None:
        del content[len(content) // 2 :]
    else:
        content[int(place * len(content))] ^= 0x55
    entry.write_bytes(content)
    assert fingerprint(plate) == expected
    assert solving._read(entry) is not None


def test_unusable_cache_folder_costs_only_time(folder, plate):
    folder.write_text("in the way")
    assert fingerprint(plate) == fingerprint(plate, cache=False)


def test_parallel_solves_leave_one_entry(folder, plate):
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(fingerprint, [plate] * 3))) == 1
    assert [entry.suffix for entry in folder.iterdir()] == [".npz"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda part: replace(part, faces=part.faces[:, ::-1]), "inside out"),
        (lambda part: replace(part, faces=part.faces[2:]), "open"),
        (lambda part: replace(part, vertices=part.vertices * (1, 1, 0)), "flat"),
        (lambda part: replace(part, vertices=part.vertices * np.nan), "not finite"),
        (lambda part: replace(part, faces=part.faces[:0]), "no faces"),
        (lambda part: replace(part, wall_thickness=0.0), "positive wall"),
        (lambda part: replace(part, material=replace(part.material, poisson_ratio=0.5)), "Poisson"),
        (lambda part: replace(part, material=replace(part.material, density=0)), "density"),
    ],
)
def test_bad_parts_are_named(shop, plate, spoil, message):
    with pytest.raises(InputError, match=message):
        solve(replace(plate, parts=(spoil(shop.box((0, 0, 0), (0.1, 0.1, 0.1))),)))


@pytest.mark.parametrize(
    "options", [{"count": 0}, {"count": 401}, {"fineness": 10}, {"fineness": np.nan}, {"count": 400, "fineness": 3}]
)
def test_limits(plate, options):
    with pytest.raises(InputError, match=r"must be from|too much memory"):
        solve(plate, **options)
