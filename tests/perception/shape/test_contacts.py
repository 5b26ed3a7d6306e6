import gymnasium as gym
import numpy as np
import pytest

from sonictap import Grasp, Probe, Shake, Slide, Tap
from sonictap.errors import InputError
from sonictap.perception.shape import Contacts

AXIS = np.array([0.55, -0.25, 0.15])


def observe(*primitives, **options):
    with gym.make("SonicTap-v0", audio=False, randomize=False) as env:
        first, _ = env.reset(seed=0, options={"object": "cylinder-004", **options})
        vertices = env.unwrapped.backend.core.state.world.model.surface.vertices
        size = np.hypot(*vertices[:, :2].T).max(), vertices[:, 2].max()
        return [first, *(env.step(primitive)[0] for primitive in primitives)], size


def gaps_to_cylinder(spheres, radius, height):
    x, y, z = (spheres[:, :3] - AXIS).T
    return np.hypot(np.maximum(np.hypot(x, y) - radius, 0), np.maximum(z - height, 0)) - spheres[:, 3]


def test_swept_space_reaches_the_object_and_does_not_enter_it():
    observations, size = observe(Tap("left", 0.06), Tap("back", 0.07), Tap("left", 0.28), Probe(0.3), Probe(0.04))
    contacts = Contacts.from_observations(observations)
    assert len(contacts) == sum(step["contact"].sum() for step in observations) > 0
    assert len(contacts.free) > 20
    assert abs(gaps_to_cylinder(contacts.free, *size).min()) < 0.0015
    assert np.allclose(contacts.origin, AXIS)


def test_a_probe_that_misses_sweeps_a_level_line_over_the_axis():
    contacts = Contacts.from_observations(observe(Probe(0.3))[0])
    tips = contacts.free[contacts.free[:, 3] == 0.01, :3] - AXIS
    assert len(contacts) == 0
    assert np.allclose(tips[:, [0, 2]], (0, 0.3), atol=0.002)
    assert tips[:, 1].min() < 0 < tips[:, 1].max()


def test_a_slide_keeps_its_contacts_but_claims_no_free_space():
    contacts = Contacts.from_observations(observe(Slide("left", 0.06, distance=0.02))[0][1:])
    assert len(contacts) > 0 and len(contacts.free) == 0 and np.isnan(contacts.links).all()


def test_contacts_with_a_lifted_object_are_left_out():
    observations, _ = observe(Grasp(z=0.06), Shake("upward"), mounted=False)
    assert observations[-1]["holding"] and observations[-1]["contact"].any()
    assert len(Contacts.from_observations(observations)) == 0


def test_repeated_taps_of_one_place_count_once():
    points = np.repeat([[0, 0, 0.05], [0.03, 0, 0.05], [0, 0.03, 0.05]], 40, axis=0)
    assert Contacts.from_points(points).places(8) == 3


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.zeros((4, 2)), r"shape \(n, 3\)"),
        ([[0, 0, 0], [0, np.nan, 0]], "row 1"),
        ([[0, 0, 0], [3, 0, 12]], "in metres"),
        ([["a", "b", "c"]], "numbers"),
    ],
)
def test_bad_points_are_refused_with_the_cause(points, cause):
    with pytest.raises(InputError, match=cause):
        Contacts.from_points(points)


def test_an_array_is_not_taken_for_observations():
    with pytest.raises(InputError, match="from_points"):
        Contacts.from_observations(np.zeros((5, 3)))
