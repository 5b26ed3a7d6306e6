"""What commands print: text for people, or one JSON value with `--json`."""

import json
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value and nothing else.")


def show(result: Any, text: str, *, as_json: bool) -> None:
    """Print `result` as JSON, or else `text`. Progress and notes belong on standard error."""
    click.echo(json.dumps(result, allow_nan=False) if as_json else text)
