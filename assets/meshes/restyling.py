"""A built-in object in another material, size, wall or mass."""

from dataclasses import replace

import numpy as np

from ...errors import InputError, unknown_name
from ..library import ObjectSpec, PartSpec
from ..objects import Cavity, ObjectModel, Part
from .pieces import find_pieces
from .substance import material_of, part_masses, with_mass_note
from .triangles import Mesh
from .walls import Body, derived_wall_note, make, millimetres


def restyle(model: ObjectModel, spec: ObjectSpec) -> ObjectModel:
    """The model as `spec` describes it. A wall or mass changes its walls or, if it has none, its solids."""
    if spec.units or spec.up:
        raise InputError(f"--units and --up describe a mesh file; {model.name} is upright and in metres")
    names = dict.fromkeys(part.name for part in model.parts)
    for name in spec.parts.keys() - names.keys():
        raise unknown_name(f"part of {model.name}:", name, names)
    if spec.size:
        model = _scaled(model, spec.size / np.ptp(model.surface.vertices, axis=0).max())
    own = [spec.parts.get(part.name, PartSpec()) for part in model.parts]
    parts = [
        replace(part, material=material_of(its, material_of(spec, part.material)))
        for part, its in zip(model.parts, own, strict=True)
    ]
    has_walls = any(part.wall_thickness for part in parts)
    notes = []
    for index, (part, its) in enumerate(zip(parts, own, strict=True)):
        shape = its if its.solid or its.wall_thickness else spec
        if shape.solid and part.wall_thickness:
            raise InputError(f"the {part.name} of {model.name} is a wall and cannot be solid; omit --solid")
        if shape.wall_thickness and (shape is its or part.wall_thickness or not has_walls):
            (parts[index],), _ = _remade([part], shape, None)
            notes.append(f"{part.name}: Wall: {millimetres(shape.wall_thickness)}, as given.")
    if spec.mass:
        parts, notes = _with_walls_for(parts, spec.mass) if has_walls else _remade(parts, spec, spec.mass)
    return with_mass_note(replace(model, parts=tuple(parts), notes=(*model.notes, *notes)))


def _scaled(model: ObjectModel, factor: float) -> ObjectModel:
    parts = tuple(
        replace(p, vertices=p.vertices * factor, wall_thickness=p.wall_thickness and p.wall_thickness * factor)
        for p in model.parts
    )
    if cavity := model.cavity:
        centre = (cavity.centre[0] * factor, cavity.centre[1] * factor)
        cavity = Cavity(cavity.heights * factor, cavity.radii * factor, centre)
    surface = replace(model.surface, vertices=model.surface.vertices * factor)
    return replace(model, parts=parts, surface=surface, cavity=cavity)


def _remade(parts: list[Part], spec: PartSpec, mass: float | None) -> tuple[list[Part], list[str]]:
    bodies = [Body(p.name, find_pieces(Mesh(p.vertices, p.faces.astype(np.int64))), p.material, spec) for p in parts]
    made = make(bodies, mass)
    remade = []
    for old, body in zip(parts, made, strict=True):
        new = next(part for part, _ in body.parts())
        remade.append(replace(old, wall_thickness=new.wall_thickness) if old.wall_thickness else new)
    return remade, [f"{body.name}: {body.note}" for body in made]


def _with_walls_for(parts: list[Part], mass: float) -> tuple[list[Part], list[str]]:
    masses = part_masses(parts)
    in_walls = sum(kilograms for kilograms, part in zip(masses, parts, strict=True) if part.wall_thickness)
    factor = 1 + (mass - sum(masses)) / in_walls
    if factor <= 0:
        raise InputError(f"its solid parts alone weigh more than {mass:g} kg; check the mass")
    for index, part in enumerate(parts):
        if part.wall_thickness:
            (parts[index],), _ = _remade([part], PartSpec(wall_thickness=part.wall_thickness * factor), None)
    return parts, [f"{p.name}: {derived_wall_note(p.wall_thickness, p.material)}" for p in parts if p.wall_thickness]
