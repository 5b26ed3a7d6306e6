"""What solids and shells have in common once they are discretised.

Unknowns come in blocks of three: a displacement, or a rotation, in the object's frame.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

# A detail is a correction to the displacement, and is zero in any rigid motion.
DISPLACEMENT, ROTATION, DETAIL = range(3)


@dataclass(frozen=True)
class Skin:
    """Points that cover a body's surface (a shell's middle surface), in the object's frame."""

    points: np.ndarray  # (n, 3) m
    normals: np.ndarray  # (n, 3) unit
    areas: np.ndarray  # (n,) m2
    parts: np.ndarray  # (n,) index of the part


@dataclass(frozen=True)
class Anchors:
    """Places at which a body can be tied to another."""

    points: np.ndarray  # (n, 3) m
    displacement: sparse.csr_array  # (3 n, unknowns)
    rotation: sparse.csr_array  # (3 n, unknowns)
    stiffness: np.ndarray  # (n,) N/m of the material around each
    turning_stiffness: np.ndarray  # (n,) N m/rad


class Body(Protocol):
    positions: np.ndarray  # (blocks, 3) m
    kinds: np.ndarray  # (blocks,) DISPLACEMENT, ROTATION or DETAIL
    axes: np.ndarray  # (3, 3) columns along which the body is best cut in two
    stiffness: dict[int, sparse.bsr_array]  # by material
    mass: dict[int, sparse.csr_array]  # by material, one entry a block
    part_masses: np.ndarray  # (parts,) kg
    skin: Skin

    def interpolation(self, chosen: np.ndarray) -> sparse.csr_array:
        """Weights (k, blocks) that give the displacement of the `chosen` skin points."""
        ...

    def anchors(self, chosen: np.ndarray) -> Anchors:
        """Anchors at the `chosen` skin points."""
        ...

    def thickness(self, chosen: np.ndarray) -> np.ndarray:
        """Depth (k,) in metres of the material under the `chosen` skin points."""
        ...

    def support(self, chosen: np.ndarray) -> np.ndarray:
        """The area (k,) in m2 with which each of the `chosen` skin points would rest on a table."""
        ...


def per_axis(weights: sparse.csr_array) -> sparse.csr_array:
    """Weights (k, blocks) applied to x, y and z alike: (3 k, 3 blocks)."""
    return sparse.csr_array(sparse.kron(weights, sparse.eye_array(3), format="csr"))


def cross_matrices(vectors: np.ndarray) -> np.ndarray:
    """Matrices (n, 3, 3) that take the cross product of each of `vectors` (n, 3) with their operand."""
    return np.cross(np.eye(3), vectors[:, None])
