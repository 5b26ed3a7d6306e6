"""STL geometry. trimesh reads a file that is cut short as an empty mesh, and is too slow to import for the twin."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

_COUNT_AT, _FACES_AT = 80, 84
_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])


def binary_face_count(head: bytes, size: int) -> int | None:
    """From a file's first bytes and its size; None if it is text. Raises ValueError if the two disagree."""
    stated = int.from_bytes(head[_COUNT_AT:_FACES_AT], "little")
    present, spare = divmod(size - _FACES_AT, _FACE.itemsize)
    if (present, spare) == (stated, 0):
        return stated
    # A binary file may start with "solid" too, and text in UTF-16 has a zero after each letter.
    if re.search(rb"f\0?a\0?c\0?e\0?t\0?\s", head, re.IGNORECASE) and b"\0\0" not in head[:512]:
        return None
    if not spare and not stated:
        return present  # written as a stream, with the count never filled in
    if present < stated or (present > stated and not spare):
        raise ValueError(f"its header says {stated:,} faces and it holds {max(present, 0):,}")
    return stated


def read_binary_stl(path: Path, count: int) -> np.ndarray:
    """Triangles (count, 3, 3)."""
    return np.fromfile(path, _FACE, count, offset=_FACES_AT)["corners"]


def parse_text_stl(text: str) -> Iterator[tuple[str, np.ndarray]]:
    """Each solid's name and triangles (m, 3, 3). Raises ValueError if the text is malformed."""
    *solids, tail = text.lower().split("endsolid")
    if "vertex" in tail:
        raise ValueError("it has no endsolid line")
    for solid in solids:
        name = re.search(r"^\s*solid[ \t]+(\S[^\n]*)", solid[:500], re.M)
        if rows := re.findall(r"vertex[ \t]+([^\n]*)", solid.partition("facet")[2].replace(",", ".")):
            yield name[1].strip() if name else "", np.loadtxt(rows).reshape(-1, 3, 3)


def binary_stl(triangles: np.ndarray) -> bytes:
    """A file of `triangles` (m, 3, 3)."""
    records = np.zeros(len(triangles), _FACE)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    records["normal"] = normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30)
    records["corners"] = triangles
    return bytes(_COUNT_AT) + len(records).to_bytes(4, "little") + records.tobytes()
