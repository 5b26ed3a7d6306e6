"""The option by which commands take a rig's profile."""

from pathlib import Path

import click

profile_option = click.option(
    "--profile", type=click.Path(path_type=Path), help="A file from `sonictap calibrate`: the twin imitates that rig."
)
