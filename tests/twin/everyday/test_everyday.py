"""The physics of ordinary knocks, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import sosfreqz

from sonictap.assets.materials import MATERIAL_CLASSES, material
from sonictap.twin.contact import hertz_stiffness
from sonictap.twin.everyday import rooms
from sonictap.twin.everyday.bodies import build_body, draw_body
from sonictap.twin.everyday.shapes import Shape, household
from sonictap.twin.everyday.sounds import draw_scene, record_knock
from sonictap.twin.everyday.strikers import STRIKERS, Striker, contact_force, draw_striker

RATE = 44_100


@pytest.fixture(scope="module")
def shapes():
    return [Shape.of(household(number)) for number in (3, 2)]  # a bar, and a very thin dish


def test_a_rescaled_bar_rings_as_beam_theory_says(shapes):
    length, _, depth = np.ptp(household(3).surface.vertices, axis=0) * 2
    glass = material("glass")
    expected = 1.028 * depth / length**2 * np.sqrt(glass.youngs_modulus / glass.density)
    bodies = [build_body(shapes[:1], glass, length, 0.01, (0, 0), np.random.default_rng(seed)) for seed in range(20)]
    assert np.median([body.frequencies_hz[0] for body in bodies]) == pytest.approx(expected, rel=0.02)


def test_a_blow_on_a_rigid_body_lasts_as_hertz_says(shapes):
    body = build_body(shapes, material("steel"), 0.3, 0.01, (0, 0), np.random.default_rng(0))
    rigid, striker = replace(body, motions=0 * body.motions, give=0.0), Striker(0.05, 1e8, 0.005, None)
    stiffness = 1 / (1 / 1e8 + 1 / hertz_stiffness(0.005, 200e9, 0.29))
    force = contact_force(rigid, 0, striker, 0.5, held=1)
    deepest = (1.25 * 0.05 * 0.5**2 / stiffness) ** 0.4
    assert len(force) == pytest.approx(2.943 * deepest / 0.5 * RATE, abs=1)
    assert force.sum() / RATE == pytest.approx(2 * 0.05 * 0.5, rel=0.01)


@settings(max_examples=60, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from(MATERIAL_CLASSES), st.sampled_from(list(STRIKERS)))
def test_no_contact_gains_energy_and_every_knock_is_a_usable_recording(shapes, seed, label, name):
    rng = np.random.default_rng(seed)
    scene, striker, room = draw_scene(shapes, label, rng), draw_striker(shapes, name, rng), rooms.draw_room(rng)
    assert 0 < contact_force(scene.body, 0, striker, 1.0).sum() / RATE < 2.05 * striker.mass
    samples = record_knock(scene, striker, room, rng)
    assert 0.8 < len(samples) / room.rate < 0.83 and 0.01 < np.abs(samples).max() < 2.5


def test_hard_materials_ring_longer_than_wood_and_plastic(shapes):
    rng = np.random.default_rng(0)

    def loss(label):
        bodies = [draw_body(shapes, label, rng) for _ in range(40)]
        return np.median(np.concatenate([body.decay_rates / (np.pi * body.frequencies_hz) for body in bodies]))

    assert 3 * max(map(loss, ("metal", "glass", "ceramic"))) < min(map(loss, ("wood", "plastic")))


def test_a_resonant_section_has_its_gain_at_its_frequency():
    section = rooms._section(5000, (0, 0, 1), 4.0)
    np.testing.assert_allclose(np.abs(sosfreqz([section], [0, 5000], fs=RATE)[1]), [1, 4])
