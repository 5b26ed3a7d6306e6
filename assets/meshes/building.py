"""From a mesh file to an object: read, scale, mend, stand upright, and settle what is solid."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError, unknown_name
from ..circles import enclosing_circle
from ..library import ObjectSpec, PartSpec
from ..materials import material
from ..objects import NO_CATEGORY, ObjectModel, Surface
from .cavity import find_cavity
from .cleaning import clean
from .graphs import connected_pieces
from .joining import connect
from .pieces import find_pieces
from .placing import choose_scale, choose_up
from .reading import MeshFile, read_mesh
from .substance import material_of, with_mass_note
from .triangles import Mesh, join
from .walls import Body, Made, bulky_wall_note, make

_REST = "body"  # the name of whatever no entry of `parts` names
_DEFAULT_MATERIAL = "plastic"


def build_from_mesh(path: Path, spec: ObjectSpec) -> ObjectModel:
    """The object in this file, as `spec` describes it."""
    content = read_mesh(path)
    try:
        return _build(path.stem, content, spec)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _build(name: str, content: MeshFile, spec: ObjectSpec) -> ObjectModel:
    meshes = _meshes_by_part(content, spec)
    points = np.vstack([mesh.vertices for mesh in meshes.values()])
    if not (spec.wall_thickness or spec.mass) and _is_flat(points):
        raise InputError("the mesh is flat; give --wall-thickness if it is a plate")
    scale, scale_note = choose_scale(points, content.metres_per_unit, spec)
    turn, up_note = choose_up(points, content.up, spec.up)
    centre = points.mean(axis=0)
    bodies = [
        _body(part, Mesh((mesh.vertices - centre) @ turn.T * scale, mesh.faces), spec) for part, mesh in meshes.items()
    ]
    made = make(bodies, spec.mass)
    model = _assemble(name, made)
    notes = [scale_note, up_note]
    if any(body.name == _REST for body in bodies) and not (spec.material or spec.youngs_modulus or spec.density):
        notes.append(f"Material: {_DEFAULT_MATERIAL}, because none was given; give --material.")
    notes += [f"{body.name}: {body.note}" if len(made) > 1 else body.note for body in made]
    if model.cavity and bodies[0].named and not (spec.solid or spec.mass):
        notes += bulky_wall_note(made[0])
    return with_mass_note(replace(model, notes=(*notes, *model.notes)))


def _is_flat(points: np.ndarray) -> bool:
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return spreads[-1] < 2e-5 * spreads[0]


def _meshes_by_part(content: MeshFile, spec: ObjectSpec) -> dict[str, Mesh]:
    """A clean mesh for each entry of `parts`, and one for the rest."""
    groups = content.groups
    everything = join(mesh for _, mesh in groups)
    size = float(np.linalg.norm(np.ptp(everything.vertices, axis=0)))
    if not 1e-12 < size < 1e12:
        raise InputError(f"the mesh is {size:g} units across, which is no object; export it again")
    known = {name.casefold(): name for names, _ in groups for name in names}
    if any(key.isdigit() and key not in known for key in spec.parts):
        pieces = connected_pieces(clean(everything, size))
        groups = [((str(number),), piece) for number, piece in enumerate(pieces, 1)]
        known = {names[0]: names[0] for names, _ in groups}
    wanted = {key.casefold(): key for key in spec.parts}
    for key in wanted.keys() - known.keys():
        raise unknown_name("part", wanted[key], [*known.values(), "or number the pieces from 1, largest first"])
    chosen = defaultdict(list)
    for names, mesh in groups:
        matches = [wanted[name.casefold()] for name in names if name.casefold() in wanted]
        chosen[matches[-1] if matches else _REST].append(mesh)
    meshes = {part: clean(join(members), size) for part, members in chosen.items()}
    if any(mesh.area < 1e-9 * size**2 for mesh in meshes.values()):
        raise InputError("the mesh's faces have no area; export it again")
    return meshes


def _body(name: str, mesh: Mesh, spec: ObjectSpec) -> Body:
    own = spec.parts.get(name, PartSpec())
    shape = own if own.solid or own.wall_thickness else spec
    constants_only = all(not s.material for s in (own, spec)) and any(
        s.youngs_modulus or s.density for s in (own, spec)
    )
    substance = material_of(own, material_of(spec, material(_DEFAULT_MATERIAL)))
    pieces = find_pieces(mesh)
    if not pieces:
        raise InputError("its faces do not join into a surface; export it again")
    return Body(name, pieces, substance, shape, named=not constants_only)


def _assemble(name: str, made: list[Made]) -> ObjectModel:
    """Join the bodies up and move them into the object's frame."""
    members = [member for body in made for member in body.parts()]
    connected, notes = connect([part for part, _ in members])
    kept = [(part, outside) for part, (_, outside) in zip(connected, members, strict=True) if part]
    outsides = [outside or Mesh(part.vertices, part.faces) for part, outside in kept]
    touched = join(outsides)
    origin = [*enclosing_circle(touched.vertices[:, :2])[0], touched.vertices[:, 2].min()]
    parts = tuple(replace(part, vertices=part.vertices - origin) for part, _ in kept)
    face_parts = np.repeat(np.arange(len(parts), dtype=np.int32), [len(mesh.faces) for mesh in outsides])
    faces = touched.faces.astype(np.int32)
    surface = Surface(touched.vertices - origin, faces, face_parts, np.full(len(faces), -1, np.int32))
    return ObjectModel(name, NO_CATEGORY, parts, surface, (), *find_cavity(parts), tuple(notes))
