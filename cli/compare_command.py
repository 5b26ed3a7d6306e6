"""`sonictap compare`"""

from datetime import datetime
from pathlib import Path
from typing import Any

import click

from .listings import plain
from .object_options import object_options
from .out_files import check_folder, check_free
from .output import json_option, show
from .profile_option import profile_option


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.argument("other", type=click.Path(path_type=Path), required=False)
@profile_option
@click.option("--episode", metavar="KEY", help="Only this episode of DATA.")
@click.option("--steps", type=click.IntRange(1), help="At most this many steps of each side.  [default: 400]")
@click.option("--pickup", type=click.Choice(["fingertips", "object"]), help="Where the rig's microphones were.")
@click.option("--out", type=click.Path(path_type=Path), help="The report, or its folder.  [default: new, in runs]")
@click.option("--force", is_flag=True, help="Replace an earlier report.")
@object_options(flag="What was tapped, if the twin does not know it; or a library or folder of them.")
@json_option
def command(
    data: Path, other: Path | None, source: Any, out: Path | None, force: bool, as_json: bool, **options: Any
) -> None:
    """Replay a rig's data set in the twin, or take two data sets, and report how they differ."""
    from ..workflows.comparison import compare
    from ..workflows.comparison.report import score_rows

    out = (out or Path(f"runs/comparison-{datetime.now():%Y%m%d-%H%M%S}")).expanduser()
    if out.suffix.lower() not in (".html", ".htm"):
        out /= "comparison.html"
    check_folder(out.parent)
    check_free([out], force=force)
    given = {name: value for name, value in options.items() if value is not None}
    comparison = compare(data, other, object=source, **given)
    report = comparison.write_report(out)
    first, *others = (side.name for side in comparison.sides)
    rows = [(f"Against {first}", others), *(row[:2] for row in score_rows(comparison.scores))]
    lines = [(f"{title:<47} " + "".join(f"{value:<19} " for value in values)).rstrip() for title, values in rows]
    text = plain([*lines, *comparison.notes, f"Report file: {report}"])
    show(comparison.summary() | {"report": str(report)}, text, as_json=as_json)
