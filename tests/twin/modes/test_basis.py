from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from sonictap.assets.materials import material
from sonictap.assets.objects import Cover
from sonictap.errors import InputError
from sonictap.twin.modes import Mount, solve

LENGTH, WIDTH, DEPTH = 0.2, 0.008, 0.005
MASS = 2700 * LENGTH * WIDTH * DEPTH
TIP, SIDEWAYS = [[0, DEPTH / 2, LENGTH]], [[0, 1, 0]]


@pytest.fixture(scope="module")
def post(shop):
    return solve(shop.model(shop.box((-WIDTH / 2, -DEPTH / 2, 0), (WIDTH / 2, DEPTH / 2, LENGTH))), count=24)


@pytest.fixture(scope="module")
def foil(shop):
    return shop.model(shop.sheet((0, 0, 0), (0.15, 0, 0), (0, 0.11, 0), 3e-4))


def test_free_object_has_its_inertia(post):
    modes = post.realise()
    assert not modes.frequencies_hz[:6].any()
    assert not modes.decay_rates[:6].any()
    assert modes.mass == pytest.approx(MASS, rel=0.003)
    assert modes.centre_of_mass == pytest.approx([0, 0, LENGTH / 2], abs=1e-4)
    shapes = modes.shapes_along(TIP, SIDEWAYS)[0]
    # A free bar's end yields like a quarter of its mass, in rigid motion and in each bending mode.
    assert np.sum(shapes[:6] ** 2) == pytest.approx(4 / MASS, rel=0.01)
    assert shapes[6] ** 2 == pytest.approx(4 / MASS, rel=0.03)


def test_stiff_mount_makes_a_cantilever(shop, post):
    modes = post.realise(mount=Mount(1e14))
    expected = [shop.beam_hz(root, LENGTH, depth) for root in (1.8751, 4.6941) for depth in (DEPTH, WIDTH)]
    assert modes.frequencies_hz[:4] == pytest.approx(expected, rel=0.01)
    give = np.sum((modes.shapes_along(TIP, SIDEWAYS) / (2 * np.pi * modes.frequencies_hz)) ** 2)
    give += modes.residual_compliance(TIP, SIDEWAYS)[0]
    assert give == pytest.approx(4 * LENGTH**3 / (70e9 * WIDTH * DEPTH**3), rel=0.02)


def test_stiff_mount_makes_a_cantilever_of_a_thin_tube(shop):
    tube = shop.part(trimesh.creation.revolve([(0.008, 0), (0.008, 0.3)], sections=32), 0.001)
    modes = solve(shop.model(tube), count=16).realise(mount=Mount(1e14))
    assert modes.frequencies_hz[:2] == pytest.approx(shop.beam_hz(1.8751, 0.3, 0.008 * np.sqrt(6)), rel=0.03)


def test_soft_mount_bounces_and_damps(post):
    modes = post.realise(mount=Mount(100.0, loss_factor=0.2))
    bounce = np.argmax(np.abs(modes.shapes_along([[0, 0, LENGTH]], [[0, 0, 1]])[0, :6]))
    omega = np.sqrt(100 / MASS)
    assert 2 * np.pi * modes.frequencies_hz[bounce] == pytest.approx(omega, rel=0.005)
    assert modes.decay_rates[bounce] == pytest.approx(0.1 * omega, rel=0.005)


@given(stiffer=st.floats(0.3, 1), denser=st.floats(1, 3), loss=st.floats(1e-4, 0.1))
def test_materials_rescale(shop, post, stiffer, denser, loss):
    other = replace(shop.metal, youngs_modulus=70e9 * stiffer, density=2700 * denser, loss_factor=loss)
    modes = post.realise([other])
    assert modes.frequencies_hz[6:12] == pytest.approx(post.frequencies_hz[:6] * np.sqrt(stiffer / denser))
    assert modes.decay_rates[6:] == pytest.approx(other.decay_rates(modes.frequencies_hz[6:]))


def test_rescaling_one_part_matches_a_fresh_solve(shop):
    head, handle = (
        shop.box((0, 0, 0), (0.08, 0.01, 0.01)),
        shop.box((0.08, 0, 0), (0.2, 0.01, 0.01), youngs_modulus=1e10),
    )
    other = replace(handle.material, youngs_modulus=1.2e10, density=2200.0)
    rescaled = solve(shop.model(head, handle), count=16).realise([head.material, other])
    fresh = solve(shop.model(head, replace(handle, material=other)), count=16)
    assert rescaled.frequencies_hz[6:14] == pytest.approx(fresh.frequencies_hz[:8], rel=0.005)
    assert rescaled.centre_of_mass == pytest.approx(fresh.realise().centre_of_mass, abs=1e-5)
    assert fresh.decay_rates[:8] == pytest.approx(fresh.realise().decay_rates[6:14])


def test_tail_carries_a_plates_mobility(foil):
    modes = solve(foil).realise()
    assert len(modes.frequencies_hz) <= 104
    assert 16 < modes.is_tail.sum() <= 32
    assert np.all(np.diff(modes.frequencies_hz) >= 0)
    points = np.random.default_rng(0).random((400, 3)) * (0.15, 0.11, 0)
    squares = np.mean(modes.shapes_along(points, np.tile([0, 0, 1], (400, 1))) ** 2, axis=0)
    assert squares[6:][~modes.is_tail[6:]].mean() == pytest.approx(1 / modes.mass, rel=0.1)
    band = 2 * np.pi * (16e3 - modes.frequencies_hz[~modes.is_tail][-1])
    endless = 1 / (8 * np.sqrt(70e9 * 3e-4**3 / (12 * 0.91) * 2700 * 3e-4))
    assert np.pi / 2 * squares[modes.is_tail].sum() / band == pytest.approx(endless, rel=0.15)


def test_inaudible_modes_become_compliance(post):
    modes = post.realise()
    assert modes.frequencies_hz[-1] < 20e3 < post.frequencies_hz[-1]
    assert not modes.is_tail.any()
    dropped = post.frequencies_hz > 20e3
    shapes = post.displacements(np.array(TIP))[0, 1, dropped]
    assert modes.residual_compliance(TIP, SIDEWAYS)[0] > np.sum(
        (shapes / (2 * np.pi * post.frequencies_hz[dropped])) ** 2
    )


def test_a_point_just_off_the_surface_moves_with_it(foil):
    modes = solve(foil).realise()
    on, off = modes.shapes_along([[0.04, 0.03, 0], [0.04, 0.03, 0.002]], [[0, 0, 1]] * 2)[:, ~modes.is_tail]
    assert off == pytest.approx(on, abs=0.01 * np.abs(on).max())


def test_cover_adds_damping_only(shop, foil):
    plain = solve(foil)
    covered = solve(shop.model(*foil.parts, covers=(Cover(material("natural-rubber"), 0.003),)))
    assert np.array_equal(covered.frequencies_hz, plain.frequencies_hz)
    assert np.all(covered.decay_rates > 1.5 * plain.decay_rates)


def test_bad_arguments(shop, post):
    with pytest.raises(InputError, match="one for each part"):
        post.realise([shop.metal] * 2)
    with pytest.raises(InputError, match="positive, finite stiffness"):
        Mount(float("nan"))
