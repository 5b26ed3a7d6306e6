"""Check a user's library or folder of meshes before collecting from it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tqdm import tqdm

from ..assets.clouds import face_classes
from ..assets.loading import fit_problem, load_object, mass, objects_by_name
from ..assets.materials import MATERIAL_CLASSES
from ..assets.objects import ObjectModel
from ..errors import InputError


@dataclass
class CheckedObject:
    """`problem` says why the object cannot be loaded, and so has no measures, or does not fit the hand."""

    name: str
    problem: str | None = None
    category: str | None = None
    materials: list[str] = field(default_factory=list)
    height: float | None = None  # m
    width: float | None = None  # m
    mass: float | None = None  # kg
    notes: list[str] = field(default_factory=list)  # what was assumed


def check_objects(source: str | dict[str, Any]) -> Iterator[tuple[CheckedObject, ObjectModel | None]]:
    """Load each object that `source` names, one at a time."""
    for name, described in tqdm(objects_by_name(source).items(), unit="object", delay=1, disable=None, leave=False):
        try:
            model = load_object(described)
        except InputError as error:
            yield CheckedObject(name, str(error)), None
            continue
        materials = [MATERIAL_CLASSES[number] for number in sorted(set(face_classes(model).tolist()))]
        measures = model.height, 2 * model.radius, mass(model)
        yield CheckedObject(name, fit_problem(model), model.category, materials, *measures, list(model.notes)), model
