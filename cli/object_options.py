"""The argument and options by which every command names an object."""

import functools
from collections.abc import Callable
from typing import Any

import click

from ..errors import InputError

_VALUE_OPTIONS = {
    "material": ("NAME", "A material (steel) or a class of them (metal)."),
    "units": ("m|cm|mm|inch", "The mesh's unit of length, if the file does not settle it."),
    "size": ("LENGTH", "Scale the mesh so that its longest side is this: 0.12 (metres) or 12cm."),
    "up": ("AXIS", "The mesh's axis that points up: x, y, z, -x, -y or -z."),
    "wall_thickness": ("LENGTH", "Hollow, with this wall: 0.0008 (metres) or 0.8mm."),
    "mass": ("MASS", "The empty object's mass, from which the wall follows: 0.118 (kg) or 118g."),
    "youngs_modulus": ("E", "Replace the material's Young's modulus: 70e9 (Pa) or 70GPa."),
    "poisson_ratio": ("NU", "Replace the material's Poisson's ratio."),
    "density": ("RHO", "Replace the material's density, in kg/m3."),
}


def object_source(name: str | None, **options: Any) -> str | dict[str, Any] | None:
    """What `load_object` takes for this name or path and these options; None if no object was named."""
    given = {key: value for key, value in options.items() if value is not None and value is not False}
    if name is None and given:
        option = next(iter(given)).replace("_", "-")
        raise InputError(f"--{option} describes an object; name a mesh or an object too")
    return {"object": name, **given} if given else name


def object_options(*, required: bool = False, flag: str = "") -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add `[OBJECT or MESH]` and its options to a command, which receives them as one argument, `source`.

    With `flag`, its help text, the object is named by `--object`.
    """

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def with_source(*arguments: Any, object_name: str | None, **options: Any) -> Any:
            described = {key: options.pop(key) for key in (*_VALUE_OPTIONS, "solid")}
            return command(*arguments, source=object_source(object_name, **described), **options)

        click.option("--solid", is_flag=True, help="Solid all through, whatever its shape.")(with_source)
        for key, (metavar, text) in reversed(_VALUE_OPTIONS.items()):
            click.option(f"--{key.replace('_', '-')}", metavar=metavar, help=text)(with_source)
        if flag:
            return click.option("--object", "object_name", metavar="OBJECT|MESH", help=flag)(with_source)
        metavar = "OBJECT|MESH" if required else "[OBJECT|MESH]"
        return click.argument("object_name", required=required, metavar=metavar)(with_source)

    return decorate
