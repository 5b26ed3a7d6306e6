from dataclasses import replace

import numpy as np
import pytest

from sonictap.errors import InputError
from sonictap.perception.model_files import load_model, save_model
from sonictap.perception.shape import Contacts, ShapeModel, chamfer_l1
from sonictap.perception.shape.baselines import NearestShape
from sonictap.perception.shape.scoring import mean_error
from sonictap.workflows.collect_plan import catalogue_sample
from sonictap.workflows.tasks._shape_data import twin_examples


@pytest.fixture(scope="module")
def model():
    return ShapeModel.load()


@pytest.fixture(scope="module")
def examples():
    return twin_examples(catalogue_sample(15, "validation")[::2], seed=5)


def test_the_shipped_model_reconstructs_unseen_objects(model, examples):
    assert mean_error(model, examples) < 0.0055


def test_bare_points_in_a_frame_of_their_own_will_do(model, examples):
    shift = np.array([-3.0, 1.0, 0.4])
    answers = [model.predict(Contacts.from_points(example.contacts.points + shift)) for example in examples]
    assert np.median([chamfer_l1(a.cloud - shift, e.cloud) for a, e in zip(answers, examples, strict=True)]) < 0.007


def test_an_object_that_stands_off_the_axis_is_found(model, examples):
    shift, example = np.array([0.03, -0.02, 0]), examples[0]
    answer = model.predict(Contacts.from_points(example.contacts.points + shift, example.contacts.directions))
    assert chamfer_l1(answer.cloud - shift, example.cloud) < 0.007


@pytest.mark.parametrize(("count", "repeats"), [(0, 1), (1, 1), (7, 1), (3, 100)])
def test_few_contacts_give_a_guess_with_no_confidence(model, examples, count, repeats):
    answer = model.predict(Contacts.from_points(np.tile(examples[0].contacts.points[:count], (repeats, 1))))
    assert (answer.confidence, answer.label) == (0, "unknown")
    assert answer.cloud.shape == (2000, 3) and np.isfinite(answer.cloud).all()


def test_points_on_no_surface_get_little_confidence(model, examples):
    scattered = np.random.default_rng(0).uniform((0.5, -0.3, 0.16), (0.6, -0.2, 0.3), (150, 3))
    assert model.predict(Contacts.from_points(scattered)).confidence < 0.3
    assert np.median([model.predict(example.contacts).confidence for example in examples]) > 0.8


def test_very_many_points_on_the_surface_are_met(model):
    turns, heights = np.random.default_rng(0).uniform((0, 0.012), (2 * np.pi, 0.1), (50_000, 2)).T
    points = np.c_[0.04 * np.cos(turns), 0.04 * np.sin(turns), heights]
    cloud = model.predict(Contacts.from_points(points, on_surface=True)).cloud
    wall = cloud[(cloud[:, 2] > 0.03) & (cloud[:, 2] < 0.07)]
    assert np.median(np.hypot(*wall[:, :2].T)) == pytest.approx(0.04, abs=0.001)


def test_a_saved_model_answers_alike_and_a_misshapen_one_is_refused(model, examples, tmp_path):
    path = model.save(tmp_path / "copy.safetensors")
    first, second = (each.predict(examples[1].contacts) for each in (model, ShapeModel.load(path)))
    assert np.array_equal(first.cloud, second.cloud) and first.confidence == second.confidence
    file = load_model(path)
    save_model(path, replace(file, arrays={**file.arrays, "templates.fields": file.arrays["templates.fields"][:, :5]}))
    with pytest.raises(InputError, match="impossible sizes"):
        ShapeModel.load(path)


def test_the_nearest_neighbour_of_a_training_object_is_itself(examples):
    cloud = NearestShape(examples).predict(examples[3].contacts).cloud
    assert np.isin(cloud[:, 0].round(9), examples[3].cloud[:, 0].round(9)).mean() > 0.99
