"""What stays the same through an episode: the object, how it stands, and the drawn conditions."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..assets.catalogue import names
from ..assets.contents import Contents, parse_contents
from ..assets.loading import ObjectSource, fit_problem, load_object
from ..assets.materials import Material
from ..assets.meshes.substance import part_masses
from ..assets.objects import ObjectModel
from ..assets.robot import Robot
from ..errors import InputError
from ..rig.backend import Placed, Setup
from .conditions import Conditions, draw_conditions, scaled_materials
from .contact import ContactLaw, contact_law
from .mesh_tree import MeshTree

Pickup = Literal["fingertips", "object"]  # where the four microphones are


@dataclass(frozen=True, eq=False)
class World:
    seed: int
    model: ObjectModel
    placed: Placed
    contents: Contents | None
    conditions: Conditions
    materials: tuple[Material, ...]  # of each part, as drawn for this episode
    tree: MeshTree
    laws: dict[tuple[int, int], ContactLaw]  # by part and cover
    radius: float
    height: float
    standing_pose: np.ndarray  # (4, 4) of the object in the arm's base frame

    @functools.cached_property
    def mass(self) -> float:
        """kg, empty."""
        return float(np.dot(part_masses(self.model.parts), self.conditions["density_scale"]))

    def law_at(self, face: int) -> ContactLaw:
        surface = self.model.surface
        return self.laws[surface.face_parts[face], surface.face_covers[face]]

    def rng(self, purpose: int) -> np.random.Generator:
        """Each purpose has a stream of its own, so that switching one off changes no other."""
        return np.random.default_rng([self.seed, purpose])


OBJECT, CONDITIONS, MICROPHONES, CONTENTS, PICKUPS, TOUCHES = range(6)


def build_world(robot: Robot, setup: Setup, *, randomize: bool) -> World:
    contents = None if setup.contents is None else parse_contents(setup.contents)
    model = load_object(_source(setup, contents))
    stage, radius, height = robot.stage, model.radius, model.height
    pose_pins = {name: value for name in ("position", "yaw") if (value := getattr(setup, name)) is not None}
    nominal = [part.material for part in model.parts]
    rng = np.random.default_rng([setup.seed, CONDITIONS])
    conditions = draw_conditions(rng, nominal, {**setup.conditions, **pose_pins}, randomize=randomize)
    if height > stage.largest_object_height or radius > stage.largest_object_radius:
        raise InputError(fit_problem(model) or f"{model.name} is larger than the robot description allows")
    materials = scaled_materials(nominal, conditions)
    cosine, sine = np.cos(conditions["yaw"]), np.sin(conditions["yaw"])
    pose = np.eye(4)
    pose[:2, :2] = [[cosine, -sine], [sine, cosine]]
    pose[:3, 3] = *(stage.centre + conditions["position"]), stage.height
    tip = robot.hand.tip_radius, float(conditions["tip_modulus"])
    laws = {
        (index, layer): contact_law(*tip, material, part.wall_thickness, cover)
        for index, (part, material) in enumerate(zip(model.parts, materials, strict=True))
        for layer, cover in enumerate((None, *model.covers), -1)
    }
    # What has contents is there to be shaken, so it stands free unless the user says otherwise.
    mounted = contents is None if setup.mounted is None else setup.mounted
    sealed = (model.sealed or model.cavity is None) if setup.sealed is None else setup.sealed
    placed = Placed(model.name, mounted, sealed)
    return World(setup.seed, model, placed, contents, conditions, materials, _tree(model), laws, radius, height, pose)


def _source(setup: Setup, contents: Contents | None) -> ObjectSource:
    if setup.object is not None:
        return setup.object
    if contents is not None:
        from ..assets.containers import suitable_container

        return suitable_container(contents)
    training = names(split="train")
    return training[np.random.default_rng([setup.seed, OBJECT]).integers(len(training))]


@functools.lru_cache(maxsize=4)
def _tree(model: ObjectModel) -> MeshTree:
    return MeshTree(model.surface.vertices, model.surface.faces)
