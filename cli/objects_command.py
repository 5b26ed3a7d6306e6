"""`sonictap objects`: list, export or draw the catalogue."""

import dataclasses
from pathlib import Path

import click

from .output import json_option, show


@click.command("objects")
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
def command(category: str | None, split: str | None, folder: Path | None, sheet: Path | None, as_json: bool) -> None:
    """List, export or draw the catalogue's objects."""
    from ..assets import catalogue

    entries = catalogue.entries(split, category)
    lines = []
    if sheet:
        from ..workflows.export import draw_contact_sheet

        draw_contact_sheet(sheet, [entry.name for entry in entries])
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
