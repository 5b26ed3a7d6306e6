from dataclasses import replace

import numpy as np
import pytest
import trimesh

from sonictap.assets.materials import material
from sonictap.assets.objects import ObjectModel, Part, Surface


class Workshop:
    """Builds small objects with known answers."""

    metal = replace(material("aluminium"), youngs_modulus=70e9, poisson_ratio=0.3, density=2700.0)

    def part(self, mesh, wall=None, **constants):
        return Part(
            "part", np.array(mesh.vertices), np.array(mesh.faces, np.int32), replace(self.metal, **constants), wall
        )

    def box(self, low, high, **constants):
        return self.part(trimesh.creation.box(bounds=[low, high]), **constants)

    def sheet(self, corner, along, across, wall, **constants):
        vertices = np.add(corner, [np.zeros(3), along, np.add(along, across), across])
        return self.part(trimesh.Trimesh(vertices, [[0, 1, 2], [0, 2, 3]]), wall, **constants)

    def model(self, *parts, covers=()):
        whole = trimesh.util.concatenate([trimesh.Trimesh(p.vertices, p.faces, process=False) for p in parts])
        owners = np.repeat(np.arange(len(parts)), [len(p.faces) for p in parts])
        surface = Surface(
            np.array(whole.vertices), np.array(whole.faces), owners, np.full(len(owners), len(covers) - 1)
        )
        return ObjectModel("sample", "sample", parts, surface, covers)

    def beam_hz(self, root, length, depth):
        """Euler-Bernoulli frequency of a rectangular bar, for a root of its frequency equation."""
        return root**2 / length**2 * depth * np.sqrt(70e9 / 2700 / 12) / (2 * np.pi)


@pytest.fixture(scope="session")
def shop():
    return Workshop()
