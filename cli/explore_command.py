"""`sonictap explore`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from .object_options import object_options
from .output import json_option, show
from .profile_option import profile_option


@click.command()
@object_options()
@click.option("--contents", help="Grasp and shake it with this inside: dice:3, water:200ml, mung-bean:50g.")
@click.option("--sealed/--open", default=None, help="Whether it may be turned over. On a rig it counts as open.")
@click.option(
    "--policy", help="heuristic (the default), learned, informative, random, a file, or shake, pour, slide, touch."
)
@click.option("--pickup", type=click.Choice(["fingertips", "object"]), help="Where the twin's microphones are.")
@click.option("--backend", default="twin", help="twin or hardware.")
@click.option("--rig", type=click.Path(path_type=Path), help="The rig file, for --backend hardware.")
@click.option("--robot", type=click.Path(path_type=Path), help="Changes to the robot description, in YAML.")
@profile_option
@click.option("--seed", default=0, type=click.IntRange(0), help="The same seed gives the same episode.")
@click.option("--out", type=click.Path(path_type=Path), help="Folder for the report.  [default: a new one in runs]")
@json_option
def command(source: Any, as_json: bool, **options: Any) -> None:
    """Tap an object all over, or shake it, and write a report to see and hear."""
    from ..workflows.explore import explore

    with redirect_stdout(sys.stderr):
        exploration = explore(source, progress=True, **{k: v for k, v in options.items() if v is not None})
    facts = exploration.summary()
    lines = ["{object}: {contacts} contacts and {collisions} collisions in {steps} steps".format(**facts)]
    lines += facts["notes"]
    lines += [
        f"{asked}: {answer}" + (truth and f". Truth: {truth}") for asked, answer, truth in exploration.perceived.rows
    ]
    lines += [f"{name.capitalize()} file: {facts[name]}" for name in ("recording", "shape", "report") if name in facts]
    show(facts, "\n".join(lines), as_json=as_json)
