from dataclasses import asdict
from pathlib import Path

import click

from .listings import counts_line, plain
from .output import json_option, show


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--page", type=click.Path(path_type=Path), metavar="FILE.html", help="Write a page to browse and hear.")
@click.option("--hear", metavar="TEXT", help="Fill the page with episodes whose name, object or labels hold this.")
@click.option("--verify/--no-verify", default=True, help="Check every sample against the stored digests.")
@json_option
def command(folder: Path, page: Path | None, hear: str | None, verify: bool, as_json: bool) -> None:
    """Show a data set's counts, class balance, integrity and digest. Exits with 1 if it is damaged."""
    from ..workflows.inspection import inspect_dataset

    if hear and not page:
        raise click.UsageError("--hear chooses what the page holds; add --page FILE.html")
    found = inspect_dataset(folder, verify=verify, page=page, hear=hear or "", progress=True)
    incomplete = f", {found.incomplete} incomplete" if found.incomplete else ""
    rates = ", ".join(f"{rate:g}" for rate in found.sample_rates[:8])
    facts = {
        "episodes": f"{found.episodes}{incomplete}",
        "sources": counts_line(found.sources),
        "objects": found.objects,
        "steps": found.steps,
        "contacts": found.contacts,
        "signals": ", ".join(f"{name} {seconds:.1f} s" for name, seconds in found.signal_seconds.items()),
        "rates": rates and f"{rates} Hz",
        "size": f"{found.bytes / 1e6:.1f} MB",
        **{f"episodes by {name}": counts_line(counts) for name, counts in found.labels.items()},
        "contacts by material": counts_line(found.materials),
        "flaws": counts_line(found.flaws),
        "digest": found.digest,
        "integrity": f"{len(found.damage)} DAMAGED" if found.damage else "intact" if verify else "not checked",
        "page": found.page or "none; --page FILE.html writes one to browse and hear",
    }
    lines = [f"{name}: {value}" for name, value in facts.items() if value]
    show(asdict(found), plain([*lines, *found.damage]), as_json=as_json)
    if found.damage:
        click.get_current_context().exit(1)
