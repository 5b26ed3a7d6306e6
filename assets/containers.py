"""Containers to shake and pour into, and a shell to touch. Sizes are in millimetres; walls are our estimates."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from ..errors import InputError
from .catalogue.meshes import Shape, bezier
from .catalogue.pieces import assemble, vessel, wall
from .contents import STUDY_BOTTLES, Contents, Dice, Liquid, parse_contents
from .materials import material
from .objects import Cavity, ObjectModel

_LOWEST_GRIP = 95.0  # the hand cannot close on anything much lower


def _closed_cylinder(name: str, kind: str, diameter: float, height: float, thickness: float) -> ObjectModel:
    """One too low to grasp stands on a hollow foot."""
    radius, foot = diameter / 2, max(_LOWEST_GRIP - height, 0.0)
    profile = [(0, foot), (radius, foot), (radius, foot + height), (0, foot + height)]
    pieces = [vessel(material(kind), Shape(profile), thickness)]
    if foot:
        pieces.append(
            wall(
                "foot",
                material(kind),
                Shape([(0, 0), (radius, 0), (radius, foot + thickness / 2)]),
                thickness,
            )
        )
    return assemble(name, "container", pieces)


def _water_bottle() -> ObjectModel:
    shoulder = bezier((32.5, 130), (32.5, 148), (17, 152), (17, 165))
    shape = Shape([(0, 0), (32.5, 0), *shoulder, (17, 180)])
    return assemble("water-bottle", "container", [vessel(material("pet"), shape, 0.8)])


def _touch_shell() -> ObjectModel:
    dome = bezier((48, 70), (48, 105), (28, 120), (0, 120), count=7)
    return assemble("touch-shell", "shell", [wall("shell", material("abs"), Shape([(0, 0), (48, 0), *dome]), 1.4)])


_BUILDERS = {
    name: partial(_closed_cylinder, name, *design)
    for name, design in {
        # The bottles of the open-set study.
        "bottle-50ml": ("polyethylene", 41, 44, 1.0),
        "bottle-100ml": ("polyethylene", 51, 56, 1.0),
        "bottle-200ml": ("polyethylene", 61, 89, 1.0),
        "dice-box": ("polystyrene", 70, 110, 1.4),
        "jar-1500ml": ("pet", 100, 200, 1.2),
    }.items()
} | {"water-bottle": _water_bottle, "touch-shell": _touch_shell}

CONTAINERS: dict[str, Callable[[], ObjectModel]] = {name: cache(build) for name, build in _BUILDERS.items()}


def capacity(cavity: Cavity) -> float:
    """m3."""
    low, high = cavity.radii[:-1], cavity.radii[1:]
    return float(np.pi / 3 * np.sum(np.diff(cavity.heights) * (low**2 + low * high + high**2)))


def check_fit(contents: Contents, model: ObjectModel) -> None:
    """Raise `InputError` unless `model` has room for `contents`."""
    if problem := _misfit(contents, model):
        raise InputError(problem)


def suitable_container(contents: Contents | str) -> str:
    """The name of the usual container for `contents`, or of a larger one if they need it."""
    contents = parse_contents(contents)
    if isinstance(contents, Dice | Liquid):
        names = ["dice-box" if isinstance(contents, Dice) else "water-bottle"]
    else:
        names = [STUDY_BOTTLES[contents.name], "bottle-200ml"]
    for name in [*names, "jar-1500ml"]:
        if not _misfit(contents, CONTAINERS[name]()):
            return name
    raise InputError(f"no built-in container holds {contents}; use less, or name a larger object")


def _misfit(contents: Contents, model: ObjectModel) -> str | None:
    cavity = model.cavity
    if cavity is None:
        return f"{model.name} has no cavity for {contents}; choose a hollow object, such as a mug or a bottle"
    room = capacity(cavity)
    if contents.volume > room:
        return (
            f"{contents} needs {contents.volume * 1e6:.0f} ml, but {model.name} holds {room * 1e6:.0f} ml; "
            "use less, or a larger container"
        )
    if isinstance(contents, Liquid):
        return None
    # A die needs room to turn on its corners.
    size = contents.particle.diameter * (2.1 if isinstance(contents, Dice) and contents.edges == 6 else 1.4)
    narrowest = min(2 * cavity.radii.max(), np.ptp(cavity.heights))
    if size > narrowest:
        return (
            f"a piece of {contents} needs {size * 1e3:.0f} mm to move, but the cavity of {model.name} is "
            f"{narrowest * 1e3:.0f} mm at its smallest; use a larger container"
        )
    return None
