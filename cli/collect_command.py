"""`sonictap collect`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from .object_options import object_options
from .output import json_option, show
from .profile_option import profile_option


def _pairs(_context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    if any(not (name and value) for name, _, value in pairs):
        raise click.BadParameter("write it as NAME=VALUE", param=option)
    return {name.strip(): value.strip() for name, _, value in pairs}


def _objects(source: Any, count: int | None, split: str | None, category: str | None, twin: bool) -> Any:
    from ..assets import catalogue
    from ..workflows.collect_plan import catalogue_sample

    if source is not None:
        if count or split or category:
            raise InputError("--objects, --split and --category choose from the catalogue; drop them or the name")
        options = source if isinstance(source, dict) else {"object": source}
        text = options["object"]
        names = [text] if Path(text).expanduser().exists() else [name.strip() for name in text.split(",")]
        return [options | {"object": name} for name in names if name]
    if split or category:
        if not twin:
            raise InputError("--split and --category are for the twin; on the rig, name your objects")
        return catalogue_sample(count or len(catalogue.names(split, category)), split, category)
    return count


@click.command()
@object_options()
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The data set's folder.")
@click.option("--objects", "count", type=click.IntRange(1), help="This many objects.  [default: 15; on a rig, 1]")
@click.option("--split", metavar="train|validation|test", help="Only this part of the catalogue.")
@click.option("--category", help="Only this category of the catalogue.")
@click.option(
    "--policy",
    default="heuristic",
    help="heuristic, learned, informative, random, a file, or shake, pour, slide, touch.",
)
@click.option("--contents", multiple=True, help="Such as dice:3 or water:200ml. Repeat it for several.")
@click.option("--repeats", default=1, type=click.IntRange(1), help="Episodes of each object and contents.")
@click.option("--seed", default=0, help="The same seed gives the same set.")
@click.option("--label", "labels", multiple=True, callback=_pairs, metavar="NAME=VALUE", help="Label every episode.")
@click.option("--max-steps", type=click.IntRange(1), help="End an episode after this many steps.")
@click.option("--audio/--no-audio", default=True, help="Without sound, contacts come much faster.")
@click.option("--whole", is_flag=True, help="Keep whole recordings of the twin's taps, as on the rig.")
@click.option("--backend", default="twin", help="twin or hardware.")
@click.option("--rig", type=click.Path(path_type=Path), help="The rig file, for --backend hardware.")
@click.option("--robot", type=click.Path(path_type=Path), help="Changes to the robot description, in YAML.")
@profile_option
@click.option("--workers", type=click.IntRange(1), help="Episodes at a time.  [default: one for each core]")
@click.option("--ray", metavar="ADDRESS", help="Run on a Ray cluster: HOST:PORT, auto, or local for a new one.")
@json_option
def command(
    source: Any, out: Path, count: int | None, split: str | None, category: str | None, as_json: bool, **options: Any
) -> None:
    """Record a data set from the twin or the rig. Run the same command again to resume it.

    OBJECT|MESH is a name, names with commas between, a mesh, a YAML library or a folder of meshes.
    """
    from ..workflows.collect import collect

    objects = _objects(source, count, split, category, options["backend"] == "twin")
    given = {name: value for name, value in options.items() if value is not None}
    with redirect_stdout(sys.stderr):  # Ray prints its notices there
        result = collect(out, objects, progress=True, **given)
    dataset = result.dataset
    for title, reason in result.failures.items():
        click.echo(f"sonictap: skipped {title}: {reason}", err=True)
    steps = sum(map(len, dataset))
    summary = {
        "episodes": len(dataset),
        "added": result.added,
        "steps": steps,
        "failed": [{"object": title, "reason": reason} for title, reason in result.failures.items()],
        "digest": dataset.digest,
        "out": str(out),
    }
    skipped = f", {len(result.failures)} skipped" if result.failures else ""
    text = f"{out}: {len(dataset)} episodes ({result.added} new{skipped}), {steps} steps, digest {dataset.digest[:12]}"
    show(summary, text, as_json=as_json)
