"""Mesh files as named runs of triangles, with the unit and up axis that they state."""

import io
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from ...errors import InputError
from ..files import check_file, read_text
from .obj import parse_obj
from .ply import parse_off, parse_ply
from .stl import binary_face_count, parse_text_stl, read_binary_stl
from .triangles import Mesh

MAX_FACES = 2_500_000
MAX_FILE_BYTES = 800_000_000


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
    check_file(path, MAX_FILE_BYTES, "decimate the mesh")
    with path.open("rb") as file:
        head = file.read(65536)
    try:
        with np.errstate(all="ignore"):  # what is not finite is refused below
            content = _READERS[suffix](path, head)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the parsers raise every kind of error on a damaged file
        raise InputError(f"{path} is truncated or damaged ({error}); export it again") from error
    groups = [(names, mesh) for names, mesh in content.groups if len(mesh.faces)]
    if not groups:
        raise InputError(f"{path} has no faces; a point cloud or a NURBS surface must be meshed first")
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


def _read_obj(path: Path, _head: bytes) -> MeshFile:
    text = read_text(path)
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
    count = binary_face_count(head, path.stat().st_size)
    if count is not None:
        _check_face_count(path, count)
        return MeshFile([((), _soup(read_binary_stl(path, count)))])
    text = read_text(path)
    _check_face_count(path, text.count("endfacet"))
    return MeshFile([((name,) if name else (), _soup(corners)) for name, corners in parse_text_stl(text)])


def _soup(corners: np.ndarray) -> Mesh:
    return Mesh(corners.reshape(-1, 3).astype(np.float64), np.arange(3 * len(corners)).reshape(-1, 3))


def _read_off(path: Path, head: bytes) -> MeshFile:
    if declared := re.search(rb"^\D*\d+[ \t]+(\d+)", re.sub(rb"#[^\n]*", b"", head)):
        _check_face_count(path, int(declared[1]))
    return MeshFile([((), parse_off(read_text(path)))])


def _read_ply(path: Path, head: bytes) -> MeshFile:
    declared = re.search(rb"element\s+face\s+(\d+)", head, re.IGNORECASE)
    count = int(declared[1]) if declared else 0
    _check_face_count(path, count)
    return MeshFile([((), parse_ply(path.read_bytes()))] if count else [])


def _read_gltf(path: Path, head: bytes) -> MeshFile:
    import trimesh
    from trimesh.resolvers import FilePathResolver

    if re.search(rb'"extensionsRequired"[^\]]*(draco|meshopt)', head):
        raise InputError(f"{path} is compressed (Draco or meshopt); export it without compression")
    binary = head.startswith(b"glTF")
    scene = trimesh.load_scene(
        io.BytesIO(path.read_bytes() if binary else _with_plain_buffer_names(path)),
        file_type="glb" if binary else "gltf",
        resolver=FilePathResolver(str(path)),
        process=False,
        skip_materials=True,
    )
    nodes = [(node, *scene.graph[node]) for node in scene.graph.nodes_geometry]
    nodes = [(node, place, name) for node, place, name in nodes if isinstance(scene.geometry[name], trimesh.Trimesh)]
    _check_face_count(path, sum(len(scene.geometry[name].faces) for *_, name in nodes))  # before instances are copied
    groups = []
    for node, place, name in nodes:
        mesh, names = scene.geometry[name], tuple(dict.fromkeys((str(node), str(name))))
        groups.append((names, Mesh(np.array(trimesh.transform_points(mesh.vertices, place)), np.array(mesh.faces))))
    return MeshFile(groups, 1.0, "y")


def _with_plain_buffer_names(path: Path) -> bytes:
    """glTF writes "my mug.bin" as "my%20mug.bin", which trimesh would take for the name itself."""
    document = json.loads(read_text(path))
    for buffer in document.get("buffers", []):
        if not buffer["uri"].startswith("data:"):
            buffer["uri"] = unquote(buffer["uri"])
            if not (path.parent / buffer["uri"]).is_file():
                raise InputError(f"{path} keeps its geometry in {buffer['uri']}, which must be copied with it")
    return json.dumps(document).encode()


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
