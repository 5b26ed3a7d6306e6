"""`sonictap objects`: list, export or draw the catalogue, or a user's own objects."""

import dataclasses
from pathlib import Path
from typing import Any

import click

from .listings import plain
from .object_options import object_options
from .output import json_option, show


@click.command("objects")
@object_options()
@click.option("--category", help="Only this category, such as mug or wine-glass.")
@click.option("--split", help="Only this split: train, validation or test.")
@click.option(
    "--export",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write each object's mesh and labelled 5,000-point cloud into this folder.",
)
@click.option(
    "--sheet",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the objects in this PNG or JPEG file.",
)
@json_option
def command(
    source: Any, category: str | None, split: str | None, folder: Path | None, sheet: Path | None, as_json: bool
) -> None:
    """List, export or draw the catalogue's objects, or check your own.

    OBJECT|MESH may be a folder or a YAML library. Each of its objects is shown with its size, its mass and what was
    assumed. Exits with 1 if any cannot be used.
    """
    if source is not None:
        if category or split:
            raise click.UsageError("--category and --split choose from the catalogue; drop them or the name")
        return _own_objects(source, folder, sheet, as_json)

    from ..assets import catalogue

    entries = catalogue.entries(split, category)
    lines = []
    if sheet:
        from ..workflows.export import catalogue_pictures, draw_contact_sheet

        draw_contact_sheet(sheet, catalogue_pictures([entry.name for entry in entries]))
        lines.append(f"Drew {len(entries)} objects in {sheet}")
    if folder:
        from ..workflows.export import export_catalogue

        export_catalogue(folder, entries)
        lines.append(f"Exported {len(entries)} objects to {folder}")
    if not lines:
        rows = [("name", "split", "style", "materials")]
        rows += [(entry.name, entry.split, entry.style, ", ".join(entry.materials)) for entry in entries]
        lines = ["{:<26}{:<12}{:<19}{}".format(*row) for row in rows]
    show([dataclasses.asdict(entry) for entry in entries], "\n".join(lines), as_json=as_json)


def _own_objects(source: Any, folder: Path | None, sheet: Path | None, as_json: bool) -> None:
    from ..workflows.export import draw_contact_sheet, draw_object, export_object
    from ..workflows.own_objects import check_objects

    if folder and any(folder.glob("*")):  # it might hold the very meshes that would be replaced
        raise click.UsageError(f"{folder} holds files; export to a new or empty folder")
    found, pictures, lines = [], [], []
    for checked, model in check_objects(source):
        found.append(checked)
        lines.append(checked.name)
        if model is not None:
            size = f"{100 * model.height:.1f} cm tall, {200 * model.radius:.1f} cm across"
            lines[-1] += f": {', '.join(checked.materials)}, {size}"
            lines += [f"  {note}" for note in checked.notes]
            pictures += [(checked.name, draw_object(model))] if sheet else []
            if folder:
                export_object(model, folder)
        lines += [f"  CANNOT BE USED: {checked.problem}"] if checked.problem else []
    usable = sum(not checked.problem for checked in found)
    lines.append(f"{usable} of {len(found)} can be used")
    if sheet:
        draw_contact_sheet(sheet, pictures)
    lines += [f"Wrote {path}" for path in (folder, sheet) if path and path.exists()]
    show([dataclasses.asdict(checked) for checked in found], plain(lines), as_json=as_json)
    if usable < len(found):
        click.get_current_context().exit(1)
