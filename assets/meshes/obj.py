"""Wavefront OBJ geometry, with the names of its objects and groups and with concave polygons kept whole."""

import re
from collections import defaultdict

import manifold3d
import numpy as np

from .triangles import Mesh

_VERTEX = re.compile(r"\nv[ \t]+([^\n]*)", re.IGNORECASE)
_FACE = re.compile(r"\nf[ \t]+([^\n]*)", re.IGNORECASE)
_HEADING = re.compile(r"\n(o|g|usemtl)[ \t]+([^\n]*)", re.IGNORECASE)


def parse_obj(text: str) -> list[tuple[tuple[str, ...], Mesh]]:
    """Each run of faces with its names: of its object, group and material. Raises ValueError if malformed."""
    text = re.sub(r"\n[ \t]+", "\n", "\n" + re.sub(r"#[^\n]*", "", text).replace("\\\n", " "))
    rows = _VERTEX.findall(text)
    if not rows:
        return []
    vertices = np.loadtxt(rows, usecols=(0, 1, 2), ndmin=2)
    first, *rest = _HEADING.split(text)
    names: dict[str, str] = {}
    groups = defaultdict(list)
    seen = 0
    for kind, name, block in [("o", "", first), *zip(rest[::3], rest[1::3], rest[2::3], strict=True)]:
        names = {} if kind == "o" else names
        names[kind] = name.strip()
        if polygons := _FACE.findall(block):
            key = tuple(dict.fromkeys(name for name in names.values() if name))
            groups[key].append(_triangles(block, polygons, vertices, seen))
        seen += block.count("\nv ") + block.count("\nv\t")
    return [(key, Mesh(vertices, np.concatenate(runs)).select(slice(None))) for key, runs in groups.items()]


def _triangles(block: str, polygons: list[str], vertices: np.ndarray, seen: int) -> np.ndarray:
    # No index is zero, so zero can mark the end of each polygon.
    numbers = np.fromstring(re.sub(r"/\S*", "", " 0 ".join(polygons)) + " 0", np.int64, sep=" ")
    ends = np.flatnonzero(numbers == 0)
    sides = np.diff(ends, prepend=-1) - 1
    if len(ends) != len(polygons):
        raise ValueError("a face uses vertex 0, but OBJ counts from 1")
    if sides.min() < 3:
        raise ValueError("a face has fewer than three corners")
    if numbers.min() < 0:
        vertex_places = [match.start() for match in _VERTEX.finditer(block)]
        before = seen + np.searchsorted(vertex_places, [match.start() for match in _FACE.finditer(block)])
        numbers = np.where(numbers < 0, numbers + np.repeat(before, sides + 1) + 1, numbers)
    if np.count_nonzero((numbers < 1) | (numbers > len(vertices))) > len(ends):
        raise ValueError(f"a face uses a vertex beyond the {len(vertices)} in the file")
    by_sides = (numbers[ends[sides == count, None] + np.arange(-count, 0)] - 1 for count in np.unique(sides))
    return np.concatenate([triangulate(vertices, corners) for corners in by_sides])


def triangulate(vertices: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    """Triangles (m, 3) that cover polygons (n, k), wound as they are."""
    count = polygons.shape[1]
    if count == 3:
        return polygons
    fans = polygons[:, [[0, corner, corner + 1] for corner in range(1, count - 1)]]
    hubs = vertices[fans[..., 0]]
    turns = np.cross(vertices[fans[..., 1]] - hubs, vertices[fans[..., 2]] - hubs)
    normals = turns.sum(axis=1)
    for index in np.flatnonzero((np.einsum("nkj,nj->nk", turns, normals) < 0).any(axis=1)):
        across = np.cross(normals[index], np.eye(3)[np.abs(normals[index]).argmin()])
        axes = np.array([across, np.cross(normals[index], across)])
        outline = vertices[polygons[index]] @ axes.T / np.maximum(np.linalg.norm(axes, axis=1), 1e-300)
        ears = np.asarray(manifold3d.triangulate([outline], allow_convex=False))
        if len(ears) == count - 2:
            fans[index] = polygons[index][ears]
    return fans.reshape(-1, 3)
