"""What parts are made of, and what they weigh."""

from collections.abc import Sequence
from dataclasses import replace

from ..library import PartSpec
from ..materials import Material, material
from ..objects import ObjectModel, Part
from .triangles import Mesh


def material_of(spec: PartSpec, default: Material) -> Material:
    """The material that `spec` names, or else `default`, with the constants that `spec` gives."""
    base = material(spec.material) if spec.material else default
    constants = {"youngs_modulus", "poisson_ratio", "density", "loss_factor", "damping_alpha", "damping_beta"}
    return replace(base, **spec.model_dump(include=constants, exclude_none=True))


def part_masses(parts: Sequence[Part]) -> list[float]:
    """Each part's mass in kg. Where solids overlap, the space belongs to the earlier one."""
    masses, solids = [], []
    for part in parts:
        mesh = Mesh(part.vertices, part.faces)
        volume = mesh.area * part.wall_thickness if part.wall_thickness else mesh.volume
        if not part.wall_thickness:
            if solids and not (own := mesh.to_manifold()).is_empty():
                others = (solid.to_manifold() for solid in solids)
                for other in (other for other in others if not other.is_empty()):
                    own -= other
                volume = own.volume()
            solids.append(mesh)
        masses.append(part.material.density * volume)
    return masses


def mass(model: ObjectModel) -> float:
    """The mass of the empty object, in kg."""
    return sum(part_masses(model.parts))


def with_mass_note(model: ObjectModel) -> ObjectModel:
    kilograms = mass(model)
    text = f"{kilograms:.3f} kg" if kilograms >= 0.9995 else f"{kilograms * 1e3:.3g} g"
    return replace(model, notes=(*model.notes, f"Mass: {text}."))
