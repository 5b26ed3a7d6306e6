"""How a user describes an object: as a mapping, a YAML file of one object, or a YAML library of many."""

import re
from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ..errors import InputError, unknown_name
from .files import check_name
from .yaml_files import read_yaml

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "inch": 0.0254}
MAX_YAML_BYTES = 5_000_000

_UNIT_SPELLINGS = {"in": "inch", "inches": "inch"} | {
    f"{prefix}{metre}": f"{prefix[:1]}m"
    for prefix in ("", "centi", "milli")
    for metre in ("metre", "metres", "meter", "meters")
}


def _quantity(scales: Mapping[str, float], value: Any) -> Any:
    """A number in SI units, from a number or from text such as "0.8 mm"."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z/3]*)", value.strip().lower())
    units = {"": 1.0} | {unit.lower(): scale for unit, scale in scales.items()}
    unit = _UNIT_SPELLINGS.get(match[2], match[2]) if match else None
    if match is None or unit not in units:
        raise ValueError(f"should be a number with a decimal point, alone or with {', '.join(scales)}")
    return float(match[1]) * units[unit]


def _word(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    word = value.strip().lower().removeprefix("+")
    return _UNIT_SPELLINGS.get(word, word)


def _in(**scales: float) -> BeforeValidator:
    return BeforeValidator(partial(_quantity, scales))


Length = Annotated[float, Field(gt=0), _in(**METRES_PER_UNIT)]
Mass = Annotated[float, Field(gt=0), _in(kg=1, g=1e-3, lb=0.45359237, oz=0.028349523)]
Modulus = Annotated[float, Field(gt=0), _in(Pa=1, kPa=1e3, MPa=1e6, GPa=1e9)]
Density = Annotated[float, Field(gt=0), _in(**{"kg/m3": 1, "g/cm3": 1e3})]


class PartSpec(BaseModel):
    """What a part is made of. Constants replace those of the named material."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    material: Annotated[str, BeforeValidator(_word)] | None = None
    youngs_modulus: Modulus | None = None
    poisson_ratio: Annotated[float, Field(gt=-1, lt=0.5)] | None = None
    density: Density | None = None
    loss_factor: Annotated[float, Field(ge=0, le=2)] | None = None
    damping_alpha: Annotated[float, Field(ge=0, le=1e6)] | None = None  # 1/s
    damping_beta: Annotated[float, Field(ge=0, le=1e-2)] | None = None  # s
    wall_thickness: Length | None = None
    solid: bool = False

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        """Take a bare name as the material, and keys as the command line spells them."""
        if isinstance(given, str):
            return {"material": given}
        if not isinstance(given, Mapping):
            return given
        entry = {re.sub(r"[- ]", "_", str(key).strip().lower()): value for key, value in given.items()}
        for key in entry:
            if key not in cls.model_fields:
                raise unknown_name("key", key, cls.model_fields)
        entry = {key: value for key, value in entry.items() if value is not None}
        if isinstance(entry.get("material"), Mapping):
            constants = dict(entry.pop("material"))
            return cls._tidy({"material": constants.pop("name", None), **constants, **entry})  # type: ignore
        return entry

    @model_validator(mode="after")
    def _solid_or_hollow(self) -> Self:
        if self.solid and self.wall_thickness:
            raise ValueError("an object is either solid or has a wall thickness; give only one")
        return self


class ObjectSpec(PartSpec):
    """An object: a `mesh` file, or the name of another `object`, and what is known about it."""

    mesh: Path | None = None
    object: str | None = None
    name: str | None = None
    category: str | None = None
    units: Annotated[Literal["m", "cm", "mm", "inch"], BeforeValidator(_word)] | None = None
    size: Length | None = None  # the longest side of the box around the mesh
    up: Annotated[Literal["x", "y", "z", "-x", "-y", "-z"], BeforeValidator(_word)] | None = None
    mass: Mass | None = None  # of the empty object
    sealed: bool | None = None
    parts: dict[str, PartSpec] = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.mesh is None) == (self.object is None):
            raise ValueError("give either `mesh` (a file) or `object` (a name)")
        if self.units and self.size:
            raise ValueError("the units and the size both set the scale; give only one")
        if self.wall_thickness and self.mass:
            raise ValueError("the wall thickness follows from the mass; give only one")
        return self


def parse_spec(entry: Any, where: str = "the object") -> ObjectSpec:
    """Validate a mapping. `where` names it in the error."""
    if not isinstance(entry, Mapping):
        raise InputError(f"{where} should be a mapping such as {{mesh: mug.obj, material: ceramic}}")
    try:
        return ObjectSpec.model_validate(entry)
    except ValidationError as error:
        fault = error.errors()[0]
        field = f"{'.'.join(map(str, fault['loc']))} " if fault["loc"] else ""
        reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        value = f", not {fault['input']!r}" if field and isinstance(fault["input"], str | float | int) else ""
        raise InputError(f"{where}: {field}{reason}{value}") from None


def file_stamp(path: Path) -> tuple[Path, int, int, int]:
    """Changes whenever the file does."""
    try:
        status = check_name(path).stat()
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}") from None
    if not path.is_file():
        raise InputError(f"{path} is not a file; name one mesh or YAML file")
    return path.absolute(), status.st_mtime_ns, status.st_ctime_ns, status.st_size


def read_library(path: Path) -> Mapping[str, ObjectSpec]:
    """The objects of a YAML file by name. A file that describes one object is a library of one."""
    return _read_library(file_stamp(path))


@lru_cache(maxsize=8)
def _read_library(stamp: tuple[Path, int, int, int]) -> dict[str, ObjectSpec]:
    path = stamp[0]
    document = read_yaml(path, MAX_YAML_BYTES, "split the library")
    specs = {}
    for name, entry in _entries(document, path):
        spec = parse_spec(entry, f"{path}: {name}")
        if name in specs:
            raise InputError(f"{path}: two objects are named {name!r}; rename one")
        # Libraries written on Windows keep working elsewhere.
        mesh = spec.mesh and path.parent / Path(str(spec.mesh).replace("\\", "/")).expanduser()
        specs[name] = spec.model_copy(update={"name": spec.name or name, "mesh": mesh})
    return specs


def _entries(document: Any, path: Path) -> list[tuple[str, Any]]:
    if isinstance(document, dict):
        if (version := document.pop("version", 1)) not in (1, "1"):
            raise InputError(f"{path} has format version {version!r}; this release reads version 1")
        keys = {key.lower(): key for key in map(str, document)}
        if "objects" in keys:
            if extra := keys.keys() - {"objects"}:
                raise unknown_name(f"key in {path}:", min(extra), ("version", "objects"))
            document = document[keys["objects"]]
        elif any(not isinstance(document[keys[key]], dict) for key in keys.keys() & ObjectSpec.model_fields):
            return [(parse_spec(document, str(path)).name or path.stem, document)]
    if isinstance(document, dict) and document:
        return list(document.items())
    if isinstance(document, list) and document:
        specs = [parse_spec(entry, f"{path}: object {number}") for number, entry in enumerate(document, 1)]
        names = [spec.name or spec.object or Path(str(spec.mesh)).stem for spec in specs]
        return list(zip(names, document, strict=True))
    raise InputError(f"{path} describes no object; it needs `mesh:` and `material:`, or `objects:`")
