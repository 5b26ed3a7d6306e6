"""PLY and OFF geometry. Both list polygons by their corners, and modelling programs mix sizes in one file.

trimesh fails on mixed sizes in OFF and binary PLY, reads text that is cut short as a mesh with a hole, and takes
three to five times as long.
"""

import io
import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from .obj import read_points, triangulate
from .triangles import Mesh

_TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
}
_CORNERS = ("vertex_indices", "vertex_index")


@dataclass(frozen=True)
class _Property:
    name: str
    kind: np.dtype
    count_kind: np.dtype | None  # set if it is a list


def parse_off(text: str) -> Mesh:
    """Raises ValueError if the file is malformed."""
    text = re.sub(r"\A\s*[A-Z]*OFF", "", re.sub(r"#[^\n]*", "", text), flags=re.IGNORECASE)
    header, *lines = (line for line in text.splitlines() if line.strip())
    vertex_count, face_count = map(int, header.split()[:2])
    points, faces = _take(lines, 0, vertex_count), _take(lines, vertex_count, face_count)
    return _mesh(read_points(points, [0, 1, 2]), _text_polygons(faces, 0))


def parse_ply(content: bytes) -> Mesh:
    """Raises ValueError if the file is malformed."""
    end = re.search(rb"end_header[ \t]*(\r\n|\n|\r)", content, re.IGNORECASE)
    if end is None:
        raise ValueError("its header has no end")
    header = content[: end.start()].decode(errors="replace").lower()
    order = ">" if re.search(r"format\s+binary_big_endian", header) else "<"
    elements = []
    for keyword, *words in filter(None, map(str.split, header.splitlines())):
        if keyword == "element":
            elements.append((words[0], int(words[1]), []))
        elif keyword == "property":
            kinds = [np.dtype(_TYPES.get(w, w)).newbyteorder(order) for w in words[:-1] if w != "list"]
            elements[-1][2].append(_Property(words[-1], kinds[-1], kinds[0] if len(kinds) > 1 else None))
    if re.search(r"format\s+ascii", header):
        return _text_ply(elements, content[end.end() :].decode(errors="replace"))
    stream, tables = io.BytesIO(content), {}
    stream.seek(end.end())
    for name, count, properties in elements:
        tables[name] = _binary_rows(stream, count, properties)
    vertices = np.column_stack([tables["vertex"][0][axis] for axis in "xyz"]).astype(np.float64)
    faces = [rows[key] for rows in tables["face"] for key in _CORNERS if key in (rows.dtype.names or ())]
    return _mesh(vertices, faces)


def _mesh(vertices: np.ndarray, polygons: list[np.ndarray]) -> Mesh:
    faces = [triangulate(vertices, corners.astype(np.int64)) for corners in polygons if corners.shape[1] > 2]
    return Mesh(vertices, np.concatenate([np.empty((0, 3), np.int64), *faces]))


def _take(lines: list[str], start: int, count: int) -> list[str]:
    if len(lines) < start + count:
        raise ValueError("it has fewer rows than its header says")
    return lines[start : start + count]


def _text_polygons(lines: list[str], column: int) -> list[np.ndarray]:
    """Polygons (n, k) of each size k, from rows that give k in `column` and then the corners."""
    by_size = defaultdict(list)
    for line in lines:
        by_size[int(line.split(maxsplit=column + 1)[column])].append(line)
    if any(size > len(rows[0]) for size, rows in by_size.items()):
        raise ValueError("a face has fewer corners than it says")
    return [
        np.loadtxt(rows, int, usecols=range(column + 1, column + 1 + size), ndmin=2) for size, rows in by_size.items()
    ]


def _text_ply(elements: list[tuple[str, int, list[_Property]]], text: str) -> Mesh:
    lines, start = [line for line in text.splitlines() if line.strip()], 0
    vertices, polygons = np.empty((0, 3)), []
    for name, count, properties in elements:
        rows, columns = _take(lines, start, count), [item.name for item in properties]
        start += count
        if name == "vertex":
            vertices = read_points(rows, [columns.index(axis) for axis in "xyz"])
        elif name == "face":
            polygons = _text_polygons(rows, [column in _CORNERS for column in columns].index(True))
    return _mesh(vertices, polygons)


def _binary_rows(stream: io.BytesIO, count: int, properties: list[_Property]) -> list[np.ndarray]:
    """A table for each shape of row: all at once if every row is like the first, else row by row."""
    if count == 0:
        return []
    start = stream.tell()
    sizes, _ = _next_row(stream, properties)
    layout = _layout(properties, sizes)
    stream.seek(start)
    block = stream.read(count * layout.itemsize)
    if len(block) == count * layout.itemsize:
        rows = np.frombuffer(block, layout)
        lists = [item.name for item in properties if item.count_kind]
        if all((rows[f"{name} size"] == size).all() for name, size in zip(lists, sizes, strict=True)):
            return [rows]
    stream.seek(start)
    by_sizes = defaultdict(list)
    for _ in range(count):
        sizes, row = _next_row(stream, properties)
        by_sizes[sizes].append(row)
    return [np.frombuffer(b"".join(rows), _layout(properties, sizes)) for sizes, rows in by_sizes.items()]


def _next_row(stream: io.BytesIO, properties: list[_Property]) -> tuple[tuple[int, ...], bytes]:
    sizes, row = [], b""
    for item in properties:
        size = 1
        if item.count_kind:
            row += (counted := stream.read(item.count_kind.itemsize))
            size = int.from_bytes(counted, "big" if item.count_kind.byteorder == ">" else "little") if counted else 1
            sizes.append(size)
        row += (values := stream.read(size * item.kind.itemsize))
        if len(values) < size * item.kind.itemsize:
            raise ValueError("it has fewer rows than its header says")
    return tuple(sizes), row


def _layout(properties: list[_Property], sizes: tuple[int, ...]) -> np.dtype:
    fields, remaining = [], iter(sizes)
    for item in properties:
        if item.count_kind:
            fields += [(f"{item.name} size", item.count_kind), (item.name, item.kind, (next(remaining),))]
        else:
            fields.append((item.name, item.kind))
    return np.dtype(fields)
