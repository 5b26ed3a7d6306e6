import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from sonictap.twin.modes import solve

FREE_FREE = 4.7300
COMB_HZ = [1913, 2399, 2707, 3406, 3958, 5031, 5850, 7665]  # cubic tetrahedra, from benchmarks/modes.py


def hertz(model, **options):
    return solve(model, **{"count": 16, **options}).frequencies_hz


@pytest.mark.parametrize("index", range(10))
def test_references(shop, shared_data, index):
    case = json.loads((shared_data / "modes" / "references.json").read_text())[index]
    constants = {key: case[key] for key in ("youngs_modulus", "poisson_ratio", "density")}
    part = shop.part(trimesh.load_mesh(shared_data / "modes" / case["mesh"]), case.get("wall_thickness"), **constants)
    expected = np.array(case["frequencies_hz"])
    errors = np.abs(hertz(shop.model(part), count=21)[: len(expected)] / expected - 1)
    assert errors.mean() < 0.02
    assert errors.max() < 0.05


def test_foil_tube_does_not_lock_and_converges(shop):
    radius, wall, waves = 0.033, 1e-4, np.arange(2, 6)
    tube = shop.model(shop.part(trimesh.creation.revolve([(radius, 0), (radius, 0.12)], sections=96), wall))
    ring = waves * (waves**2 - 1) / np.sqrt(waves**2 + 1) * wall / radius**2 * np.sqrt(70e9 / 2700 / 12 / 0.91)
    coarse, fine = (np.abs(2 * np.pi * hertz(tube, fineness=f)[:16:4] / ring - 1).max() for f in (0.5, 1))
    assert fine < 0.02
    assert fine < coarse / 2


def test_thick_plate_is_the_same_as_a_wall_and_as_a_solid(shop):
    wall = hertz(shop.model(shop.sheet((0, 0, 0), (0.1, 0, 0), (0, 0.07, 0), 0.008)))
    solid = hertz(shop.model(shop.box((0, 0, 0), (0.1, 0.07, 0.008))))
    assert wall[:12] == pytest.approx(solid[:12], rel=0.02)


@pytest.mark.parametrize("wall", [None, 0.001])
@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_pose_and_subdivision_change_nothing(shop, wall, seed):
    mesh = trimesh.creation.cone(0.03, 0.08, sections=7)
    expected = hertz(shop.model(shop.part(mesh, wall)))[:16]
    moved = mesh.subdivide()
    moved.vertices = Rotation.random(random_state=seed).apply(np.array(moved.vertices)) + seed / 1000
    assert hertz(shop.model(shop.part(moved, wall)))[:16] == pytest.approx(expected, rel=0.015)


def test_slots_do_not_stiffen_a_combs_teeth(shop):
    teeth = [shop.box((0.009 * k, 0, 0), (0.009 * k + 0.005, 0.05 - 0.006 * k, 0.004)) for k in range(5)]
    parts = [shop.box((0, 0, 0), (0.041, 0.01, 0.004)), *teeth]
    constants = {"youngs_modulus": 7e10, "poisson_ratio": 0.33, "density": 2700.0}
    comb = shop.model(*(replace(part, material=replace(shop.metal, **constants)) for part in parts))
    assert hertz(comb)[:8] == pytest.approx(COMB_HZ, rel=0.03)


def test_equal_frequencies_stay_together(shop):
    ball = shop.model(shop.part(trimesh.creation.icosphere(3, 0.05), poisson_ratio=0.25))
    assert len(hertz(ball, count=16)) == 20  # Lamb's groups hold 5, 5, 3 and 7 modes


@pytest.mark.parametrize("start", [0.1, 0.08], ids=["touching", "overlapping"])
def test_solid_parts_are_one_bar(shop, start):
    basis = solve(
        shop.model(shop.box((0, 0, 0), (0.1, 0.01, 0.004)), shop.box((start, 0, 0), (0.2, 0.01, 0.004))), count=16
    )
    assert basis.frequencies_hz[0] == pytest.approx(shop.beam_hz(FREE_FREE, 0.2, 0.004), rel=0.01)
    assert basis.realise().mass == pytest.approx(2700 * 0.2 * 0.01 * 0.004, rel=0.005)


def test_two_materials_in_a_rod_match_the_wave_equation(shop):
    soft = {"youngs_modulus": 70e9 / 4, "density": 2700.0 * 4, "poisson_ratio": 0.0}
    halves = (
        shop.box((0, 0, 0), (0.2, 0.03, 0.03), poisson_ratio=0.0),
        shop.box((0.2, 0, 0), (0.25, 0.03, 0.03), **soft),
    )
    basis = solve(shop.model(*halves), count=16)
    stretching = np.abs(basis.displacements(np.array([[0, 0.015, 0.015]]))[0, 0]) > 0.3
    # The impedances are equal and so are the travel times: a wave crosses in twice that of the first part.
    assert basis.frequencies_hz[stretching][0] == pytest.approx(np.sqrt(70e9 / 2700) / 0.8, rel=0.01)


def test_wall_is_bonded_to_a_solid(shop):
    halves = shop.sheet((0, 0, 0), (0.1, 0, 0), (0, 0.02, 0), 0.002), shop.box((0.1, 0, -0.001), (0.2, 0.02, 0.001))
    assert hertz(shop.model(*halves))[0] == pytest.approx(shop.beam_hz(FREE_FREE, 0.2, 0.002), rel=0.03)


def test_crossing_walls_are_bonded_like_welded_ones(shop):
    along, wall = (0.12, 0, 0), 0.001
    arms = [
        shop.sheet((0, 0, 0), along, across, wall)
        for across in 0.03 * np.array([[0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]])
    ]
    crossing = [shop.sheet(-0.03 * axis, along, 0.06 * axis, wall) for axis in np.eye(3)[1:]]
    assert hertz(shop.model(*crossing))[:8] == pytest.approx(hertz(shop.model(*arms))[:8], rel=0.09)


@pytest.mark.parametrize("kind", ["solid", "wall"])
def test_loose_part_is_tied_on(shop, kind):
    lid = shop.box((0, 0, 0.05), (0.04, 0.04, 0.06))
    if kind == "wall":
        lid = shop.sheet((0, 0, 0.05), (0.04, 0, 0), (0, 0.04, 0), 0.002)
    assert hertz(shop.model(shop.box((0, 0, 0), (0.04, 0.04, 0.04)), lid))[0] > 500


def test_frequencies_fall_in_proportion_to_size(shop):
    small = shop.box((0, 0, 0), (0.003, 0.002, 0.001))
    large = replace(small, vertices=1000 * small.vertices)
    assert 1000 * hertz(shop.model(large))[:16] == pytest.approx(hertz(shop.model(small))[:16], rel=1e-3)
