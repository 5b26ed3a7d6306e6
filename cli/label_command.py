import functools
from collections.abc import Callable
from dataclasses import asdict
from math import degrees, radians
from pathlib import Path
from typing import Any

import click

from .listings import counts_line, plain
from .object_options import object_options
from .output import json_option, show


def _material_without_mesh(command: Callable[..., None]) -> Callable[..., None]:
    """With no mesh to describe, --material is the label of the whole object."""

    @functools.wraps(command)
    def split(*, material: str | None, **options: Any) -> None:
        alone = options["object_name"] is None
        command(material=None if alone else material, whole=material if alone else None, **options)

    return split


@click.command()
@click.argument("dataset", metavar="DIR", type=click.Path(path_type=Path))
@_material_without_mesh
@object_options()
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The labelled copy to make.")
@click.option("--only", metavar="NAME", help="Label just this object or episode, and copy the rest.")
@click.option("--base-height", type=float, metavar="Z", help="The z, in metres, on which the object stood.")
@click.option("--yaw", type=float, metavar="DEGREES", help="How the object was turned about z, to within 15 degrees.")
@json_option
def command(
    dataset: Path, source: Any, whole: str | None, out: Path, yaw: float | None, as_json: bool, **options: Any
) -> None:
    """Give real taps material labels, from a labelled mesh or one --material.

    OBJECT|MESH may be a folder or a YAML library, whose objects are matched to the episodes' by name.
    """
    from ..workflows.labelling import label_dataset

    options["yaw"] = None if yaw is None else radians(yaw)
    report = label_dataset(dataset, out, model=source, material=whole, progress=True, **options)
    lines = [f"{report.labelled_episodes} of {report.episodes} episodes labelled, in {out}"]
    if report.materials:
        lines.append(f"contacts: {counts_line(report.materials)}")
    lines += [
        f"{fit['episode']}: {fit['model']} at {degrees(fit['yaw']):.0f} degrees, median distance "
        f"{1000 * fit['median_distance']:.1f} mm; "
        f"unlabelled: {fit['stray']} stray, {fit['ambiguous']} ambiguous"
        for fit in report.fits
    ]
    lines += [f"not labelled: {problem}" for problem in report.problems]
    lines += [f"note: {note}" for note in report.notes]
    show(asdict(report), plain(lines), as_json=as_json)
