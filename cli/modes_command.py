"""`sonictap modes`."""

import logging
import math
from pathlib import Path
from typing import Any

import click

from .object_options import object_options
from .output import json_option, show

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("modes")
@object_options(required=True)
@click.option("--count", type=int, default=64, help="How many modes, from the lowest.")
@click.option("--fineness", type=float, default=1.0, help="From 0.5 to 3. Solve again at 2 to check a result.")
@click.option("--no-cache", is_flag=True, help="Solve afresh, and store nothing.")
@click.option("--plot", type=_FILE, help="Draw the lowest twelve mode shapes in this picture file.")
@click.option("--wav", type=_FILE, help="Write the sound of the object, struck, to this file.")
@json_option
def command(
    source: Any, count: int, fineness: float, no_cache: bool, plot: Path | None, wav: Path | None, as_json: bool
) -> None:
    """Print the frequencies and decay times at which a free object rings."""
    from ..workflows.modes import find_modes, write_sound

    logging.getLogger(__name__).info("reading and solving")
    found = find_modes(source, count=count, fineness=fineness, cache=not no_cache)
    for note in found.model.notes:
        click.echo(note, err=True)
    if plot:
        from ..workflows.mode_pictures import draw_modes

        draw_modes(found, plot)
    if wav:
        write_sound(found, wav)
    lines = [f"{found.model.name}: {found.solve_seconds:.2f} s", "mode  frequency (Hz)  decay by 60 dB (s)"]
    for number, (hertz, seconds) in enumerate(zip(found.frequencies_hz, found.decay_seconds, strict=True), 1):
        lines.append(f"{number:4}  {hertz:14.1f}  {seconds:#18.3g}")
    lines += [f"Wrote {path}" for path in (plot, wav) if path]
    result = {
        "object": found.model.name,
        "frequencies_hz": found.frequencies_hz.tolist(),
        "decay_seconds": [seconds if math.isfinite(seconds) else None for seconds in found.decay_seconds.tolist()],
        "mass_kg": found.mass,
        "solve_seconds": found.solve_seconds,
        "notes": list(found.model.notes),
        "plot": plot and str(plot),
        "wav": wav and str(wav),
    }
    show(result, "\n".join(lines), as_json=as_json)
