import dataclasses

import numpy as np
import pytest

from sonictap.assets.containers import CONTAINERS, capacity, check_fit, suitable_container
from sonictap.assets.contents import STUDY_BOTTLES, STUDY_CONTENTS, parse_contents
from sonictap.assets.objects import Cavity
from sonictap.errors import InputError


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_suits_the_hand(name):
    width, _, height = np.ptp(CONTAINERS[name]().surface.vertices, axis=0)
    assert 0.04 <= width <= 0.1001
    assert height >= 0.09


def test_capacity_of_a_cone():
    assert capacity(Cavity(np.array([0, 0.1]), np.array([0, 0.03]))) == pytest.approx(np.pi * 0.03**2 * 0.1 / 3)


def test_the_study_contents_go_in_their_own_bottles():
    assert {c.name: suitable_container(c) for c in STUDY_CONTENTS} == STUDY_BOTTLES


@pytest.mark.parametrize(
    ("text", "name"),
    [("dice:5", "dice-box"), ("dice:99", "jar-1500ml"), ("water:0ml", "water-bottle"), ("salt:200g", "bottle-200ml")],
)
def test_a_container_that_suits(text, name):
    assert suitable_container(text) == name


def test_what_does_not_fit_is_refused():
    box = CONTAINERS["dice-box"]()
    tube = dataclasses.replace(box, cavity=Cavity(np.array([0, 0.1]), np.array([0.01, 0.01])))
    for text, model, cause in [
        ("water:1l", box, "needs 1000 ml, but dice-box holds 3"),
        ("dice:1", CONTAINERS["touch-shell"](), "no cavity"),
        ("dice:1", tube, "20 mm at its smallest"),
    ]:
        with pytest.raises(InputError, match=cause):
            check_fit(parse_contents(text), model)
    with pytest.raises(InputError, match="no built-in container"):
        suitable_container("water:5l")
