from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from .listings import counts_line, plain
from .output import json_option, show

_FILES_SHOWN = 5


@click.command()
@click.argument("source", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="The data set to make.  [default: SOURCE's name + -set]")
@click.option("--table", type=click.Path(path_type=Path), help="A CSV file of labels, instead of those in SOURCE.")
@click.option("--label-column", metavar="NAME", help="The table's column that holds the labels.")
@click.option("--material", metavar="NAME", help="One material for every recording.")
@click.option(
    "--cut",
    type=click.Choice(["none", "strikes", "strike"], case_sensitive=False),
    default="none",
    help="Keep audio whole, cut it into its strikes, or keep each file's one main strike.",
)
@click.option("--channel", type=click.IntRange(0), help="Keep only this audio channel, counted from 0.")
@click.option("--rate", type=float, metavar="HZ", help="The rate of time series that do not state theirs.")
@click.option("--name", default="series", help="What to call the signal of a CSV or NPY time series.")
@json_option
def command(source: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Make a data set from audio files, time series or tap files.

    SOURCE is a folder, a CSV table of files and labels, or one file.
    """
    from ..workflows.importing import import_recordings

    out = out or Path(f"{source.resolve().name if source.is_dir() else source.stem}-set")
    report = import_recordings(source, out, progress=True, **options)
    lines = [f"{report.episodes} episodes ({report.added} new) with {report.steps} steps in {out}"]
    if report.labels:
        lines.append(f"labels: {counts_line(report.labels)}")
    groups = defaultdict(list)
    for problem in report.problems:
        groups[problem["imported"], problem["kind"]].append(problem)
    for (imported, kind), problems in sorted(groups.items()):
        lines.append(f"{kind}, {'kept' if imported else 'LEFT OUT'}: {len(problems)}")
        shown = problems[: _FILES_SHOWN if imported else 4 * _FILES_SHOWN]
        lines += [f"  {problem['file']}: {problem['detail']}" for problem in shown]
        if len(problems) > len(shown):
            lines.append(f"  and {len(problems) - len(shown)} more; --json lists them all")
    lines += [f"note: {note}" for note in report.notes]
    show(asdict(report), plain(lines), as_json=as_json)
