from itertools import count

import numpy as np
import pytest
import trimesh

from sonictap.assets.loading import load_object


@pytest.fixture
def load(tmp_path):
    """Save meshes in one file, and load it with these options."""
    numbers = count()

    def save_and_load(*meshes, suffix=".ply", **options):
        path = tmp_path / f"mesh{next(numbers)}{suffix}"
        trimesh.util.concatenate(meshes).export(path)
        return load_object({"mesh": path, **options})

    return save_and_load


@pytest.fixture
def cup():
    """80 mm across and 100 mm tall, with both sides of a 4 mm wall."""
    outline = np.array([(0, 0), (40, 0), (40, 100), (36, 100), (36, 4), (0, 4)]) / 1000
    return trimesh.creation.revolve(outline, sections=48)


@pytest.fixture
def can():
    return trimesh.creation.cylinder(radius=0.033, height=0.1, sections=64)


@pytest.fixture
def block():
    return trimesh.creation.box((0.04, 0.06, 0.1))
