"""Whether each body is solid or hollow, and how thick its wall is."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import InputError
from ..library import PartSpec
from ..materials import Material
from ..objects import Part
from .graphs import connected_pieces, hull
from .midsurface import middle_sheet
from .pieces import Piece, fuse
from .substance import part_masses
from .triangles import Mesh, join

# The thinnest, typical and thickest wall of household containers, in metres. These are estimates.
WALLS = {
    "metal": (0.05e-3, 0.25e-3, 1.3e-3),
    "glass": (0.6e-3, 3e-3, 6e-3),
    "ceramic": (1.5e-3, 4e-3, 10e-3),
    "paper": (0.05e-3, 0.5e-3, 2.5e-3),
    "plastic": (0.1e-3, 1e-3, 4e-3),
    "wood": (1e-3, 5e-3, 20e-3),
    "rubber": (0.2e-3, 2e-3, 10e-3),
    "foam": (1e-3, 5e-3, 40e-3),
    "fabric": (0.2e-3, 2e-3, 20e-3),
}
_USUALLY_HOLLOW = ("metal", "glass", "ceramic", "paper", "plastic")
# Below this share of its mass as a solid, a body is hollow; above it, it is of a lighter grade.
_HOLLOW_BELOW = {"wood": 0.4, "foam": 0.0, "fabric": 0.0}
_MOST_TRIMMINGS_THINNED = 3
_LARGEST_DECAL = 0.02  # share of a solid's area: a smaller sheet on it is a label
_DENSEST = 23_000  # kg/m3


@dataclass(frozen=True, eq=False)
class Form:
    """A body as solid and sheet. `outside` is what a finger meets, if that is not those two."""

    solid: Mesh | None = None
    sheet: Mesh | None = None
    outside: Mesh | None = None


@dataclass(frozen=True, eq=False)
class Body:
    """The pieces that share a material. `named` is false when only the material's constants are known."""

    name: str
    pieces: list[Piece]
    material: Material
    spec: PartSpec
    named: bool = True

    @cached_property
    def filled(self) -> Form:
        """Solid wherever it can be."""
        solid = self.spec.solid
        sheets = [p for p in self.pieces if (p.solid is None if solid else p.is_sheet)]
        solids = [p.solid for p in self.pieces if p.solid and p not in sheets]
        if sum(p.surface.area for p in sheets) < _LARGEST_DECAL * self.pieces[0].surface.area:
            sheets = []
        return Form(fuse(solids) if solids else None, join(p.surface for p in sheets) if sheets else None)

    @cached_property
    def is_bulky(self) -> bool:
        """Whether it is a lump like a can or a box, rather than a wall or a tool."""
        solid = self.filled.solid
        has_opening = solid is not None and self.pieces[0].opening > 0.02 * solid.area
        return self._girth > 0.04 or self._is_full(0.01 if has_opening else 0.02)

    @property
    def _girth(self) -> float:
        """A long rod's diameter, or twice a plate's thickness."""
        solid = self.filled.solid
        return 4 * solid.volume / solid.area if solid else 0.0

    def _is_full(self, least_girth: float) -> bool:
        solid = self.filled.solid
        return solid is not None and self._girth > least_girth and solid.volume > 0.5 * hull(solid.vertices).volume

    @cached_property
    def hollowed(self) -> Form:
        """A sheet all over: the middle of a wall that has both its sides, or else the skin as it stands."""
        solid, loose = self.filled.solid, self.filled.sheet
        # A slab too thick to be a plate is a flat tin.
        if solid is not None and not self.is_bulky and not self._is_full(0.012):
            main, *others = connected_pieces(solid)
            if middle := middle_sheet(join([main, *(shell for shell in others if shell.volume < 0)])):
                extra = [loose] if loose else []
                return Form(sheet=join([middle, *_trimmings(others), *extra]), outside=join([solid, *extra]))
        closed = [p.solid for p in self.pieces if p.solid and not p.opening]
        skins = [p.surface for p in self.pieces if p.opening or not p.solid]
        shells = connected_pieces(fuse(closed)) if closed else []
        if shells and not self.pieces[0].opening:
            skins.insert(0, shells.pop(0))
        return Form(sheet=join(skins + _trimmings(shells)))

    @property
    def is_skin(self) -> bool:
        """Whether it is hollow when the user does not say."""
        if self.pieces[0].is_sheet:
            return True
        if self.named and self.material.label in _USUALLY_HOLLOW:
            return self.is_bulky
        # A block whose base was never scanned is still a block.
        is_block = self.named and self.material.label in ("wood", "foam")
        return not is_block and self.pieces[0].opening > 0.1 * self.pieces[0].surface.area and self.is_bulky


def _trimmings(shells: list[Mesh]) -> list[Mesh]:
    """Sheets for the lesser pieces of a hollow body, such as its lid."""
    return [
        (index < _MOST_TRIMMINGS_THINNED and middle_sheet(shell)) or shell
        for index, shell in enumerate(shells)
        if shell.volume > 0
    ]


@dataclass(frozen=True, eq=False)
class Made:
    """A body with its form, its wall in metres, and its material, whose density may have been adjusted."""

    name: str
    form: Form
    wall: float
    material: Material
    note: str

    def parts(self) -> Iterator[tuple[Part, Mesh | None]]:
        """Its parts, each with what a finger meets if that is not the part itself."""
        for mesh, wall in ((self.form.solid, None), (self.form.sheet, self.wall)):
            if mesh:
                part = Part(self.name, mesh.vertices, mesh.faces.astype(np.int32), self.material, wall)
                yield part, self.form.outside


def _mass(bodies: Iterable[Made]) -> float:
    return sum(part_masses([part for body in bodies for part, _ in body.parts()]))


def millimetres(length: float) -> str:
    return f"{float(f'{length * 1e3:.3g}'):g} mm"


def make(bodies: list[Body], mass: float | None) -> list[Made]:
    """Settle each body. `mass` is of them all, in kg; it sets the wall or density of those left open."""
    if mass is None:
        return [_as_described(body) for body in bodies]
    fixed = {body: _as_described(body) for body in bodies if body.spec.wall_thickness}
    free = [body for body in bodies if body not in fixed]
    left = mass - _mass(fixed.values())
    if not free or left <= 0:
        raise InputError("the walls given leave nothing for the mass to set; give one or the other")
    settled = fixed | _solid_with_mass(free, left)
    if len(settled) < len(bodies):
        settled = fixed | _hollow_with_mass(free, left)
    return [settled[body] for body in bodies]


def _as_described(body: Body) -> Made:
    label = body.material.label
    typical = WALLS[label][1]
    if wall := body.spec.wall_thickness:
        _check_wall(body, wall)
        return Made(body.name, body.hollowed, wall, body.material, f"Wall: {millimetres(wall)}, as given.")
    if body.spec.solid:
        if body.pieces[0].solid is None:
            raise InputError("its surface encloses nothing, so it cannot be solid; give --wall-thickness")
        return Made(body.name, body.filled, typical, body.material, "Solid, as given.")
    if body.is_skin:
        if not body.named:
            raise InputError("it is an open sheet; give --wall-thickness, --mass, --material or --solid")
        typical = min(typical, 0.03 * body.pieces[0].surface.area ** 0.5)  # a miniature has a thinner one
        note = (
            f"Wall: {millimetres(typical)}, typical of {label}, because the mesh is only a skin. "
            "The pitch depends on it: give --wall-thickness, --mass or --solid."
        )
        return Made(body.name, body.hollowed, typical, body.material, note)
    note = "Solid, as modelled."
    if body.pieces[0].opening:
        note = "Solid, with its openings capped; give --wall-thickness or --mass if it is a single sheet."
    if body.filled.sheet:
        note += f" Its open sheets have a wall of {millimetres(typical)}."
    return Made(body.name, body.filled, typical, body.material, note)


def _check_wall(body: Body, wall: float) -> None:
    area = body.hollowed.sheet.area if body.hollowed.sheet else 0.0
    solid = body.filled.solid
    closed_skin = solid and body.hollowed.outside is None and not body.pieces[0].opening
    if wall > 0.2 * area**0.5 or (solid and closed_skin and wall * area > 2 * solid.volume):
        raise InputError(
            f"a wall of {millimetres(wall)} does not fit in it; a bare number is in metres, so write "
            "0.8mm for millimetres, or give --solid"
        )
    if wall < 1e-6:
        raise InputError(f"a wall of {wall:.2g} m is under the limit of 0.001 mm; check the wall or the mass")


def _solid_with_mass(bodies: list[Body], mass: float) -> dict[Body, Made]:
    """The bodies as solids with their density scaled to this mass; nothing if it is too light for that."""
    main = max(bodies, key=lambda body: body.pieces[0].surface.area)
    label, insisted = main.material.label, all(body.spec.solid for body in bodies)
    if main.pieces[0].is_sheet and not insisted:
        return {}
    solids = [
        _as_described(b) if b.spec.solid else Made(b.name, b.filled, WALLS[label][1], b.material, "") for b in bodies
    ]
    share = mass / _mass(solids)
    too_light = share < _HOLLOW_BELOW.get(label, 0.6) or (
        label in _USUALLY_HOLLOW and share < 0.9 and main.hollowed.outside is not None
    )
    if too_light and not insisted:
        return {}
    density = share * main.material.density
    if density > _DENSEST or (share > 5 and density > 2000):
        raise InputError(
            f"{mass:g} kg is {share:.3g} times what it would weigh as solid {main.material.name}; "
            "a bare number is in kilograms, so write 118g for grams"
        )
    doubt = ""
    if label in _USUALLY_HOLLOW and main.is_bulky and not insisted:
        doubt = f" That is implausible for an empty {label} container: does the mass include contents?"
    elif label in _USUALLY_HOLLOW and not 0.6 < share < 1.5:
        doubt = f" That is implausible for {main.material.name}: check the mass and the material."
    made = {}
    for body, solid in zip(bodies, solids, strict=True):
        scaled = replace(body.material, density=share * body.material.density)
        note = f"Solid, with a density of {scaled.density:.0f} kg/m3 to match the mass.{doubt}"
        made[body] = replace(solid, material=scaled, note=note)
    return made


def _hollow_with_mass(bodies: list[Body], mass: float) -> dict[Body, Made]:
    made = {body: _as_described(body) for body in bodies if body.spec.solid}
    left = mass - _mass(made.values())
    if left <= 0:
        raise InputError(f"its solid parts alone weigh more than {mass:g} kg; check the mass")
    hollow = [body for body in bodies if body not in made]
    wall = left / _mass(Made(body.name, body.hollowed, 1.0, body.material, "") for body in hollow)
    for body in hollow:
        _check_wall(body, wall)
        made[body] = Made(body.name, body.hollowed, wall, body.material, derived_wall_note(wall, body.material))
    return made


def bulky_wall_note(vessel: Made) -> list[str]:
    """A warning, if a vessel that was left solid has a wall that only a scanner would give it."""
    solid, label = vessel.form.solid, vessel.material.label
    if solid is None or (wall := 2 * solid.volume / solid.area) <= WALLS[label][2]:
        return []
    return [
        f"Its modelled wall, about {wall * 1e3:.1f} mm, is implausible for {label}. "
        "Scans overstate thin walls: give --mass or --wall-thickness."
    ]


def derived_wall_note(wall: float, material: Material) -> str:
    thinnest, _, thickest = WALLS[material.label]
    note = f"Wall: {millimetres(wall)}, from the mass."
    if thinnest <= wall <= thickest:
        return note
    cause = "does the mass include contents?" if wall > thickest else "check the mass and the units."
    usual = f"{thinnest * 1e3:g}-{millimetres(thickest)}"
    return f"{note} That is implausible for {material.label} (usually {usual}): {cause}"
