"""What parts are made of and what they weigh."""

from dataclasses import replace

from ..library import ObjectSpec, PartSpec
from ..materials import Material, material
from ..objects import ObjectModel
from .triangles import Mesh


def material_of(spec: PartSpec, default: Material) -> Material:
    base = material(spec.material) if spec.material else default
    constants = {"youngs_modulus", "poisson_ratio", "density", "loss_factor"}
    return replace(base, **spec.model_dump(include=constants, exclude_none=True))


def mass(model: ObjectModel) -> float:
    """Of the empty object, in kg."""
    meshes = [(Mesh(part.vertices, part.faces), part) for part in model.parts]
    return sum(
        p.material.density * (m.area * p.wall_thickness if p.wall_thickness else m.volume) for m, p in meshes
    )


def restyle(model: ObjectModel, spec: ObjectSpec) -> ObjectModel:
    return replace(
        model, parts=tuple(replace(p, material=material_of(spec, p.material)) for p in model.parts)
    )
