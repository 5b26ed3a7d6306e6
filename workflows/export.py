"""Objects as files: meshes, labelled clouds and a contact sheet."""

import dataclasses
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

import matplotlib
import numpy as np
import trimesh
from PIL import Image, ImageDraw, ImageFont
from tqdm import tqdm

from ..assets import catalogue
from ..assets.clouds import face_classes, face_normals, labelled_cloud
from ..assets.materials import CLASS_COLOURS, MATERIAL_CLASSES
from ..assets.objects import ObjectModel
from ..assets.rays import upright_crossings
from ..errors import InputError

EXPORT_FORMAT = 1
_PALETTE = np.array([CLASS_COLOURS[label] for label in MATERIAL_CLASSES], np.uint8)

_TILE, _CAPTION, _LEGEND = 128, 16, 28  # pixels
_COLUMNS, _MOST_LETTERS = 15, 24
_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")  # Pillow's own has no accents
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
# Rows: rightwards, upwards and towards an eye that looks down by 22 degrees.
_VIEW = trimesh.transformations.euler_matrix(np.radians(-68), 0, np.radians(-22), "rxyz")[:3, :3]
_LIGHT = np.array([-0.45, 0.55, 0.7])


def _progress(names: Sequence[str], doing: str) -> Iterable[str]:
    return tqdm(names, desc=doing, unit="object", delay=1, disable=None)


def _description(model: ObjectModel) -> dict[str, object]:
    return {
        "sealed": model.sealed,
        "parts": [
            {
                "name": part.name,
                "material": dataclasses.asdict(part.material),
                "wall_thickness": part.wall_thickness,
            }
            for part in model.parts
        ],
        "covers": [dataclasses.asdict(cover) for cover in model.covers],
    }


def _file_stem(name: str) -> str:
    """A name that stays in its folder on any system. Characters are escaped, so that two names never meet."""
    return re.sub(r"[^\w -]", lambda match: quote(match[0], safe="").replace(".", "%2E"), name)


def export_object(model: ObjectModel, folder: str | Path) -> None:
    """Write the object's mesh as NAME.ply, its labelled cloud as NAME.npz and its constants as NAME.json."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    surface, classes, cloud = model.surface, face_classes(model).astype(np.uint8), labelled_cloud(model)
    mesh = trimesh.Trimesh(
        surface.vertices,
        surface.faces,
        face_colors=_PALETTE[classes],
        face_attributes={"material": classes},
        process=False,
    )
    stem = _file_stem(model.name)
    mesh.export(Path(folder, f"{stem}.ply"))
    np.savez(
        Path(folder, f"{stem}.npz"),
        points=cloud.points.astype(np.float32),
        normals=cloud.normals.astype(np.float32),
        classes=cloud.classes.astype(np.uint8),
        face_classes=classes,
        class_names=np.array(MATERIAL_CLASSES),
    )
    description = {"format": EXPORT_FORMAT, "name": model.name, "category": model.category}
    Path(folder, f"{stem}.json").write_text(json.dumps(description | _description(model), indent=1))


def export_catalogue(folder: str | Path, entries: Sequence[catalogue.Entry] | None = None) -> None:
    """Export these entries, or the whole catalogue, each into the sub-folder of its split."""
    splits = {entry.name: entry.split for entry in (catalogue.entries() if entries is None else entries)}
    for name in _progress(list(splits), "Exporting"):
        export_object(catalogue.build(name), Path(folder, splits[name]))


def draw_object(model: ObjectModel, size: int = _TILE) -> Image.Image:
    """A square picture of the object, filling it and coloured by material class."""
    vertices = model.surface.vertices @ _VIEW.T
    middle = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    steps = np.linspace(-0.53, 0.53, 2 * size) * np.ptp(vertices[:, :2], axis=0).max()
    pixels = np.stack(np.meshgrid(steps, -steps, [0]), axis=-1).reshape(-1, 3) + middle
    seen = upright_crossings(vertices, model.surface.faces, pixels).top_face
    light = 0.62 + 0.42 * face_normals(model)[0] @ _VIEW.T @ _LIGHT
    shaded = (_PALETTE[face_classes(model)] * light[:, None]).clip(0, 255)
    colours = np.vstack([shaded, (255, 255, 255)]).astype(np.uint8)  # the last is for pixels that see no face
    return Image.fromarray(colours[seen].reshape(2 * size, 2 * size, 3)).reduce(2)


def catalogue_pictures(names: Sequence[str]) -> Iterator[tuple[str, Image.Image]]:
    return ((name, draw_object(catalogue.build(name))) for name in _progress(names, "Drawing"))


def draw_contact_sheet(path: str | Path, pictures: Iterable[tuple[str, Image.Image]]) -> None:
    """Save names with their pictures from `draw_object`, as one picture."""
    path = Path(path)
    if path.suffix.lower() not in _PICTURE_SUFFIXES:
        raise InputError(f"cannot save a picture as {path.name}; end its name in {', '.join(_PICTURE_SUFFIXES)}")
    path.parent.mkdir(parents=True, exist_ok=True)
    tiles = list(pictures)
    columns = max(len(CLASS_COLOURS), min(len(tiles) + 1, _COLUMNS), math.isqrt(len(tiles)))
    height = _LEGEND + math.ceil(len(tiles) / columns) * (_TILE + _CAPTION)
    sheet = Image.new("RGB", (columns * _TILE, height), "white")
    pen = ImageDraw.Draw(sheet)
    large, small = (ImageFont.truetype(_FONT, size) for size in (14, 9))
    for place, (label, colour) in enumerate(CLASS_COLOURS.items()):
        pen.rectangle((place * _TILE + 8, 7, place * _TILE + 22, 21), colour, "grey")
        pen.text((place * _TILE + 28, 14), label, "black", large, anchor="lm")
    for place, (name, picture) in enumerate(tiles):
        left, top = place % columns * _TILE, _LEGEND + place // columns * (_TILE + _CAPTION)
        sheet.paste(picture, (left, top))
        caption = name if len(name) <= _MOST_LETTERS else f"{name[: _MOST_LETTERS - 1]}\N{HORIZONTAL ELLIPSIS}"
        pen.text((left + _TILE // 2, top + _TILE), caption, "black", small, anchor="ma")
    sheet.save(path)
