"""The one way to name an object: by catalogue name, mesh file, YAML file or mapping."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from ..errors import InputError, unknown_name
from . import catalogue
from .library import ObjectSpec, file_stamp, parse_spec, read_library
from .meshes.substance import mass, with_mass_note
from .objects import ObjectModel

__all__ = [
    "YAML_SOURCE",
    "ObjectSource",
    "ObjectSpec",
    "fit_problem",
    "list_objects",
    "load_object",
    "mass",
    "object_name",
    "objects_by_name",
    "resolve_spec",
]

ObjectSource = str | os.PathLike[str] | Mapping[str, Any] | ObjectSpec | ObjectModel

MESH_SUFFIXES = (".obj", ".stl", ".ply", ".glb", ".gltf", ".dae", ".off")
HAND_HEIGHTS = (0.03, 0.30)  # m
HAND_WIDTH = 0.14  # m

_OTHER_MESH_SUFFIXES = (".3mf", ".fbx", ".usdz", ".step", ".stp", ".3ds", ".wrl")
_YAML_SUFFIXES = (".yaml", ".yml")
YAML_SOURCE = re.compile(r"(.+\.ya?ml)(?::(.+))?", re.IGNORECASE)
_LABELS = {"name", "category", "sealed"}
# An option replaces those that say the same thing another way.
_RIVALS = {
    "units": {"size"},
    "size": {"units"},
    "mass": {"wall_thickness"},
    "wall_thickness": {"mass", "solid"},
    "solid": {"wall_thickness"},
    "material": {"youngs_modulus", "poisson_ratio", "density", "loss_factor", "damping_alpha", "damping_beta"},
}


def load_object(source: ObjectSource) -> ObjectModel:
    """The object that `source` names. Recent results are kept and shared, so do not change their arrays.

    `source` is a catalogue or container name, a mesh file, a YAML file of one object, `library.yaml:name`,
    a name from a library in `$SONICTAP_OBJECTS`, or a mapping with the fields of `ObjectSpec`.
    """
    if isinstance(source, ObjectModel):
        return source
    if isinstance(source, str | os.PathLike):
        source = {"object": os.fspath(source)}
    spec = resolve_spec(source if isinstance(source, ObjectSpec) else parse_spec(source))
    stamp = spec.mesh and file_stamp(spec.mesh)
    return _build(spec.model_dump_json(), stamp)


def list_objects(folder_or_library: str | os.PathLike[str]) -> list[str]:
    """Sources for the objects of a YAML library, or of the meshes and YAML files in a folder and below it.

    A mesh that one of those YAML files describes is listed through it alone.
    """
    path = Path(folder_or_library).expanduser()
    if not path.is_dir():
        if path.suffix.lower() in MESH_SUFFIXES:
            return [str(file_stamp(path)[0])]
        return [f"{path}:{name}" for name in read_library(path)]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(step.startswith(".") for step in file.relative_to(path).parts)
    )
    libraries = [file for file in files if file.suffix.lower() in _YAML_SUFFIXES]
    described = {spec.mesh.resolve() for file in libraries for spec in read_library(file).values() if spec.mesh}
    sources = [source for file in libraries for source in list_objects(file)]
    sources += [str(f) for f in files if f.suffix.lower() in MESH_SUFFIXES and f.resolve() not in described]
    # So that a scan in another format is named, and not passed over, unless it has been converted.
    converted = {file.stem for file in files if file.suffix.lower() in MESH_SUFFIXES}
    sources += [str(f) for f in files if f.suffix.lower() in _OTHER_MESH_SUFFIXES and f.stem not in converted]
    if not sources:
        raise InputError(f"{path} holds no YAML file and no mesh ({', '.join(MESH_SUFFIXES)})")
    return sources


def object_name(source: ObjectSource | None) -> str | None:
    """What recordings call `source`. No mesh is read, and a name that is no file stands, as on a rig it may."""
    if isinstance(source, Mapping):
        return source.get("name") or object_name(source.get("object", source.get("mesh")))
    if not isinstance(source, str | os.PathLike):
        return getattr(source, "name", None)
    given = os.fspath(source)
    if YAML_SOURCE.fullmatch(given) and (spec := _look_up(given)) and spec.name:
        return spec.name
    is_file = given.lower().endswith(MESH_SUFFIXES + _OTHER_MESH_SUFFIXES + _YAML_SUFFIXES)
    return Path(given).stem if is_file else given


def objects_by_name(source: str | os.PathLike[str] | Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """A source for each object of a folder or a library, or for one object, under the name that recordings give it.

    A mapping's options, such as `material`, go to every one.
    """
    options = dict(source) if isinstance(source, Mapping) else {"object": source}
    given = os.fspath(options.pop("mesh", None) or options.pop("object", ""))
    root = Path(given).expanduser()
    found = list_objects(root) if root.is_dir() or root.suffix.lower() in _YAML_SUFFIXES else [given]
    for item in found:
        _look_up(item)  # a mistyped name fails here, and not at its turn
    names = [str(object_name(item)) for item in found]
    uses, objects = Counter(names), {}
    for name, item in zip(names, found, strict=True):
        # Scans often come as mug/model.obj and can/model.obj.
        if uses[name] > 1 and not YAML_SOURCE.fullmatch(item):
            name = Path(item).relative_to(root).as_posix()
        if name in objects:
            raise InputError(f"{given} has two objects named {name!r}; rename one")
        objects[name] = {"name": name, **options, "object": item}
    return objects


def fit_problem(model: ObjectModel) -> str | None:
    """Why the hand cannot explore this object, with its size; None if it fits."""
    height, width = round(model.height, 4), round(2 * model.radius, 4)
    if height > HAND_HEIGHTS[1] or width > HAND_WIDTH:
        fault = "large"
    elif height < HAND_HEIGHTS[0]:
        fault = "small"
    else:
        return None
    return (
        f"{model.name} is too {fault} for the hand: it is {height * 100:.1f} cm tall and {width * 100:.1f} cm "
        f"across, and the hand takes {HAND_HEIGHTS[0] * 100:.0f}-{HAND_HEIGHTS[1] * 100:.0f} cm tall and up "
        f"to {HAND_WIDTH * 100:.0f} cm across; check --units and --up, or scale it with --size"
    )


def resolve_spec(spec: ObjectSpec) -> ObjectSpec:
    """Follow `object` through files and libraries until it is a mesh or a built-in name."""
    followed = set()
    while spec.object is not None and (base := _look_up(spec.object)) is not None:
        if spec.object in followed:
            raise InputError(f"the object {spec.object!r} is described in terms of itself")
        followed.add(spec.object)
        options = spec.model_dump(exclude_defaults=True, exclude={"object"})
        replaced = {rival for key in options for rival in _RIVALS.get(key, ())}
        spec = parse_spec(base.model_dump(exclude_defaults=True, exclude=replaced) | options)
    return spec.model_copy(update={"mesh": spec.mesh and spec.mesh.expanduser()})


def _look_up(name: str) -> ObjectSpec | None:
    if match := YAML_SOURCE.fullmatch(name):
        library = read_library(Path(match[1]).expanduser())
        if match[2] is None and len(library) > 1:
            first = next(iter(library))
            raise InputError(f"{name} holds {len(library)} objects; name one, as in {name}:{first}")
        entry = match[2] or next(iter(library))
        if entry not in library:
            raise unknown_name(f"object in {match[1]}:", entry, library)
        return library[entry]
    if Path(name).suffix.lower() in MESH_SUFFIXES:
        return ObjectSpec(mesh=Path(name))
    if _builder(name.lower()):
        return None
    listed = {}
    for path in reversed(os.environ.get("SONICTAP_OBJECTS", "").split(os.pathsep)):
        listed |= read_library(Path(path).expanduser()) if path else {}
    if name in listed:
        return listed[name]
    if Path(name).suffix or len(Path(name).parts) > 1:
        return ObjectSpec(mesh=Path(name))
    raise unknown_name("object", name, [*catalogue.names(), *_containers(), *listed])


def _containers() -> Mapping[str, Callable[[], ObjectModel]]:
    from .containers import CONTAINERS

    return CONTAINERS


def _builder(name: str) -> Callable[[], ObjectModel] | None:
    return partial(catalogue.build, name) if name in catalogue.names() else _containers().get(name)


@lru_cache(maxsize=16)
def _build(description: str, _stamp: object) -> ObjectModel:
    spec = ObjectSpec.model_validate_json(description)
    if spec.mesh is not None:
        from .meshes.building import build_from_mesh

        model = build_from_mesh(spec.mesh, spec)
    else:
        build = _builder(str(spec.object).lower())
        assert build is not None
        model = build()
        if spec.model_dump(exclude_defaults=True).keys() <= {"object", *_LABELS}:
            model = with_mass_note(model)
        else:
            from .meshes.restyling import restyle

            model = restyle(model, spec)
    labels = spec.model_dump(include=_LABELS, exclude_none=True)
    return replace(model, **labels)
