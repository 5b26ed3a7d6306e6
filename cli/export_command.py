from dataclasses import asdict
from pathlib import Path

import click

from .output import json_option, show


@click.command()
@click.argument("dataset", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A new or empty folder.")
@json_option
def command(dataset: Path, out: Path, as_json: bool) -> None:
    """Write a data set's taps as `x y z a v f i` files with their audio."""
    from ..workflows.tap_export import export_taps

    report = export_taps(dataset, out, progress=True)
    text = f"{report.episodes} tap files with {report.taps} taps and {report.sounds} sounds in {out}"
    if report.without_taps:
        text += f"\n{report.without_taps} episodes have no taps and were left out"
    show(asdict(report), text, as_json=as_json)
