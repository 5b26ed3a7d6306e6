"""From a mesh file to an object."""

from pathlib import Path

import numpy as np
import trimesh

from ..library import METRES_PER_UNIT, ObjectSpec
from ..materials import material
from ..objects import ObjectModel, Part, Surface
from .substance import material_of


def build_from_mesh(path: Path, spec: ObjectSpec) -> ObjectModel:
    mesh = trimesh.load_mesh(path)
    mesh.merge_vertices(merge_tex=True, merge_norm=True)
    mesh.fix_normals()
    vertices = np.array(mesh.vertices) * METRES_PER_UNIT[spec.units or "m"]
    vertices -= [*(vertices.min(0) + vertices.max(0))[:2] / 2, vertices[:, 2].min()]
    faces = np.array(mesh.faces, np.int32)
    part = Part("body", vertices, faces, material_of(spec, material("plastic")), spec.wall_thickness)
    surface = Surface(vertices, faces, np.zeros(len(faces), np.int32), np.full(len(faces), -1, np.int32))
    return ObjectModel(path.stem, "mesh", (part,), surface)
