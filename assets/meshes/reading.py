"""Mesh files as named runs of triangles, with the unit and up axis that they state."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from .obj import parse_obj
from .ply import parse_off, parse_ply
from .triangles import Mesh

MAX_FACES = 2_500_000
MAX_FILE_BYTES = 800_000_000

_STL_HEADER_BYTES = 84
_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])


@dataclass(frozen=True)
class MeshFile:
    """`groups` are the file's meshes, in place, each with the names that it goes by."""

    groups: list[tuple[tuple[str, ...], Mesh]]
    metres_per_unit: float | None = None
    up: str | None = None


def read_mesh(path: Path) -> MeshFile:
    """Read geometry alone: no texture or material file is opened."""
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise InputError(f"cannot read {path}: export it as one of {', '.join(_READERS)}")
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB; decimate the mesh")
    with path.open("rb") as file:
        head = file.read(65536)
    if not head.strip():
        raise InputError(f"{path} is empty; export the mesh again")
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the mesh; run git lfs pull")
    try:
        content = _READERS[suffix](path, head)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the parsers raise every kind of error on a damaged file
        raise InputError(f"{path} is truncated or damaged ({error}); export it again") from error
    groups = [(names, mesh) for names, mesh in content.groups if len(mesh.faces)]
    if not groups:
        raise InputError(f"{path} has no faces; a point cloud must be meshed first")
    _check_face_count(path, sum(len(mesh.faces) for _, mesh in groups))
    for _, mesh in groups:
        if not np.isfinite(mesh.vertices).all():
            raise InputError(f"{path} has vertices that are not finite (NaN or infinity); export it again")
        if mesh.faces.min() < 0 or mesh.faces.max() >= len(mesh.vertices):
            raise InputError(f"{path} is damaged (a face uses a missing vertex); export it again")
    return MeshFile(groups, content.metres_per_unit, content.up)


def _check_face_count(path: Path, count: int) -> None:
    if count > MAX_FACES:
        raise InputError(f"{path} has {count:,} faces, over the limit of {MAX_FACES:,}; decimate it")


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _read_obj(path: Path, _head: bytes) -> MeshFile:
    text = _text(path)
    _check_face_count(path, text.count("\nf "))
    groups = parse_obj(text)
    # OBJ has no count of faces, but one that was cut short ends mid-line with vertices left over.
    used = sum(len(mesh.vertices) for _, mesh in groups)
    if groups and not text.endswith("\n") and used < 0.98 * text.count("\nv "):
        raise ValueError("it ends in the middle of its faces")
    stated = re.search(r"^#.*\bunits?\b[ :=]*(milli|centi|)(met(?:er|re)|inch)", text[:2000].lower(), re.M)
    if stated is None:
        return MeshFile(groups)
    return MeshFile(groups, 0.0254 if stated[2] == "inch" else {"milli": 1e-3, "centi": 1e-2, "": 1}[stated[1]])


def _read_stl(path: Path, head: bytes) -> MeshFile:
    if b"\0" in head[:512] or not re.search(rb"solid|facet", head[:512], re.IGNORECASE):
        count = int.from_bytes(head[80:_STL_HEADER_BYTES], "little")
        if path.stat().st_size < _STL_HEADER_BYTES + count * _STL_FACE.itemsize:
            raise ValueError(f"it is too short for the {count:,} faces in its header")
        _check_face_count(path, count)
        return MeshFile([((), _soup(np.fromfile(path, _STL_FACE, count, offset=_STL_HEADER_BYTES)["corners"]))])
    *solids, tail = _text(path).lower().split("endsolid")
    if "vertex" in tail:
        raise ValueError("it has no endsolid line")
    groups = []
    for solid in solids:
        rows = re.findall(r"vertex[ \t]+([^\n]*)", solid.partition("facet")[2])
        _check_face_count(path, len(rows) // 3)
        name = re.search(r"^\s*solid[ \t]+(\S[^\n]*)", solid[:500], re.M)
        if rows:
            groups.append(((name[1].strip(),) if name else (), _soup(np.loadtxt(rows).reshape(-1, 3, 3))))
    return MeshFile(groups)


def _soup(corners: np.ndarray) -> Mesh:
    return Mesh(corners.reshape(-1, 3).astype(np.float64), np.arange(3 * len(corners)).reshape(-1, 3))


def _read_off(path: Path, head: bytes) -> MeshFile:
    if declared := re.search(rb"^\D*\d+[ \t]+(\d+)", re.sub(rb"#[^\n]*", b"", head)):
        _check_face_count(path, int(declared[1]))
    return MeshFile([((), parse_off(_text(path)))])


def _read_ply(path: Path, head: bytes) -> MeshFile:
    declared = re.search(rb"element\s+face\s+(\d+)", head, re.IGNORECASE)
    count = int(declared[1]) if declared else 0
    _check_face_count(path, count)
    return MeshFile([((), parse_ply(path.read_bytes()))] if count else [])


def _read_gltf(path: Path, head: bytes) -> MeshFile:
    import trimesh

    if re.search(rb'"extensionsRequired"[^\]]*(draco|meshopt)', head):
        raise InputError(f"{path} is compressed (Draco or meshopt); export it without compression")
    scene = trimesh.load_scene(path, file_type=path.suffix[1:].lower(), process=False, skip_materials=True)
    groups = []
    for node in scene.graph.nodes_geometry:
        transform, name = scene.graph[node]
        mesh = scene.geometry[name]
        if isinstance(mesh, trimesh.Trimesh):
            vertices = trimesh.transform_points(mesh.vertices, transform)
            names = tuple(dict.fromkeys((str(node), str(name))))
            groups.append((names, Mesh(np.array(vertices), np.array(mesh.faces))))
    return MeshFile(groups, 1.0, "y")


def _read_collada(path: Path, _head: bytes) -> MeshFile:
    from collada import Collada
    from collada.common import DaeBrokenRefError, DaeUnsupportedError

    with path.open("rb") as file:
        document = Collada(file, ignore=[DaeUnsupportedError, DaeBrokenRefError])
    groups = []
    for geometry in document.scene.objects("geometry") if document.scene else ():
        for primitive in geometry.primitives():
            triangles = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
            if len(triangles) and triangles.vertex_index.shape[1] == 3:
                mesh = Mesh(np.array(triangles.vertex, np.float64), np.array(triangles.vertex_index, np.int64))
                names = (geometry.original.name or geometry.original.id,)
                groups.append((names, mesh.select(slice(None))))
    asset = document.assetInfo
    return MeshFile(groups, asset.unitmeter, asset.upaxis[0].lower()) if asset else MeshFile(groups)


_READERS: dict[str, Callable[[Path, bytes], MeshFile]] = {
    ".obj": _read_obj,
    ".stl": _read_stl,
    ".ply": _read_ply,
    ".glb": _read_gltf,
    ".gltf": _read_gltf,
    ".dae": _read_collada,
    ".off": _read_off,
}
