"""Wavefront OBJ geometry, with the names of its objects and groups and with concave polygons kept whole.

trimesh cuts every polygon into a fan, which gives an L-shaped prism 14% too much area, and takes 1.5 times as long.
"""

import re

import manifold3d
import numpy as np

from .triangles import Mesh

_VERTEX = re.compile(r"\nv[ \t]+([^\n#]*)", re.IGNORECASE)
_FACE = re.compile(r"\nf[ \t]+([^\n#]*)", re.IGNORECASE)
# 3ds Max calls its materials "Material #25".
_HEADING = re.compile(r"\n(o|g|usemtl)[ \t]+((?:[^\n#]|#(?=\d))*)", re.IGNORECASE)


def parse_obj(text: str) -> list[tuple[tuple[str, ...], Mesh]]:
    """Each run of faces with its names: of its object, group and material. Raises ValueError if malformed."""
    text = re.sub(r"\n(?:[ \t]*#[^\n]*|[ \t]+)", "\n", "\n" + text).replace("\\\n", " ")
    rows = _VERTEX.findall(text)
    if not rows:
        raise ValueError("it has no vertex lines, so it may not be OBJ at all")
    vertices = read_points(rows, [0, 1, 2])
    first, *rest = _HEADING.split(text)
    names: dict[str, str] = {}
    groups: dict[tuple[str, ...], int] = {}
    polygons, runs = [], []
    for kind, name, block in [("o", "", first), *zip(rest[::3], rest[1::3], rest[2::3], strict=True)]:
        names = {} if kind == "o" else names
        names[kind] = name.strip()
        if found := _FACE.findall(block):
            key = tuple(dict.fromkeys(name for name in names.values() if name))
            runs.append((groups.setdefault(key, len(groups)), len(found)))
            polygons += found
    if not polygons:
        return []
    triangles, polygon_of = _triangles(text, polygons, vertices)
    group_of_run, lengths = np.transpose(runs)
    run_of = np.repeat(np.arange(len(runs)), lengths)[polygon_of]
    group_of = group_of_run[run_of]
    parts = np.split(
        triangles[np.lexsort((run_of, group_of))], np.cumsum(np.bincount(group_of, minlength=len(groups)))[:-1]
    )
    return [(key, Mesh(vertices, faces).select(slice(None))) for key, faces in zip(groups, parts, strict=True)]


def read_points(rows: list[str], columns: list[int]) -> np.ndarray:
    """(n, 3) from lines of numbers. Some exporters write the decimal commas of their user's language."""
    if not rows or not all(map(str.strip, rows)):
        raise ValueError("a vertex has no coordinates")
    return np.loadtxt((row.replace(",", ".") for row in rows), usecols=columns, ndmin=2)


def _triangles(text: str, polygons: list[str], vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Triangles (m, 3), and the polygon (m,) that each comes from."""
    # No index is zero, so zero can mark the end of each polygon.
    numbers = np.fromstring(re.sub(r"/\S*", "", " 0 ".join(polygons)) + " 0", np.int64, sep=" ")
    ends = np.flatnonzero(numbers == 0)
    sides = np.diff(ends, prepend=-1) - 1
    if len(ends) != len(polygons):
        raise ValueError("a face uses vertex 0, but OBJ counts from 1")
    if sides[-1] < 3 and not text.endswith("\n"):
        raise ValueError("its last face has fewer than three corners")
    if numbers.min() < 0:
        vertex_places = [match.start() for match in _VERTEX.finditer(text)]
        before = np.searchsorted(vertex_places, [match.start() for match in _FACE.finditer(text)])
        numbers = np.where(numbers < 0, numbers + np.repeat(before, sides + 1) + 1, numbers)
    if np.count_nonzero((numbers < 1) | (numbers > len(vertices))) > len(ends):
        raise ValueError(f"a face uses a vertex beyond the {len(vertices)} in the file")
    counts = np.unique(sides[sides > 2])  # some exporters write loose edges as faces
    by_sides = [triangulate(vertices, numbers[ends[sides == n, None] + np.arange(-n, 0)] - 1) for n in counts]
    order = np.argsort(sides, kind="stable")
    return np.concatenate([np.empty((0, 3), np.int64), *by_sides]), np.repeat(order, (sides[order] - 2).clip(0))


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
