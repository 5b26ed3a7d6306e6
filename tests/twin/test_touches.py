import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sonictap.assets import catalogue
from sonictap.assets.containers import CONTAINERS
from sonictap.errors import InputError
from sonictap.twin.touches import GESTURES, Person, touch


def forces(gesture, person, seed=0):
    return touch(gesture, person, CONTAINERS["touch-shell"](), np.random.default_rng(seed)).forces


@given(st.sampled_from(GESTURES), st.integers(0, 10**9), st.sampled_from(catalogue.names()[::25]))
def test_any_person_can_touch_any_object(gesture, seed, name):
    drive = touch(gesture, Person.draw(seed), catalogue.build(name), np.random.default_rng(seed))
    np.testing.assert_allclose(np.linalg.norm(drive.directions, axis=1), 1)
    assert 0 < np.abs(drive.forces).max() < 1000
    assert not drive.forces[[0, -1]].any()


def test_gestures_have_the_papers_durations_and_intensities():
    drawn = {gesture: [forces(gesture, Person.draw(seed), seed) for seed in range(15)] for gesture in GESTURES}
    seconds = {gesture: np.median([len(f) for f in each]) / 44100 for gesture, each in drawn.items()}
    peaks = {gesture: np.median([f.max() for f in each]) for gesture, each in drawn.items()}
    assert max(seconds["tap"], seconds["slap"]) < 0.3 < 0.6 < min(seconds["stroke"], seconds["tickle"])
    assert peaks["slap"] > 3 * max(peaks["tap"], peaks["stroke"], peaks["tickle"])


def test_a_persons_habits_show_in_their_touches():
    usual = Person(nail_use=0, repetition=0)
    assert forces("tap", dataclasses.replace(usual, strength=2)).sum() == pytest.approx(
        2 * forces("tap", usual).sum(), rel=0.02
    )
    assert len(forces("stroke", dataclasses.replace(usual, patience=2))) > 1.8 * len(forces("stroke", usual))
    pad, nail = (np.abs(np.diff(forces("tap", Person(nail_use=use)), axis=0)).max() for use in (0, 1))
    assert nail > 3 * pad


def test_seeds_fix_the_person_and_the_gesture():
    assert Person.draw(1) == Person.draw(1) != Person.draw(2)
    np.testing.assert_array_equal(forces("tickle", Person.draw(1)), forces("tickle", Person.draw(1)))


def test_a_mug_is_touched_on_its_outside():
    mug = catalogue.build("mug-003")
    for seed in range(10):
        points = touch("slap", Person(), mug, np.random.default_rng(seed)).points
        inner = np.interp(points[:, 2], mug.cavity.heights, mug.cavity.radii)
        assert (np.linalg.norm(points[:, :2] - mug.cavity.centre, axis=1) > inner + 5e-4)[
            points[:, 2] < mug.cavity.heights[-1] - 0.003
        ].all()


def test_an_unknown_gesture_lists_the_known():
    with pytest.raises(InputError, match="stroke, tickle, tap, slap"):
        forces("hug", Person())
