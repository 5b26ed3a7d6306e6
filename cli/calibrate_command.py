"""`sonictap calibrate`"""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from .listings import plain
from .object_options import object_options
from .out_files import check_folder, check_free
from .output import json_option, show

_MODES_SHOWN = 12


def _files(out: Path) -> tuple[Path, Path]:
    """Where the profile and the object go."""
    if out.suffix.lower() in (".yaml", ".yml"):
        return out, out.with_stem(f"{out.stem}-object")
    return out / "profile.yaml", out / "object.yaml"


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    if rig := summary.get("conditions"):
        yield "finger  strikes  gain /N  high-pass Hz  servo noise  floor     resonances Hz"
        names = ("microphone_gain", "highpass_hz", "servo_noise", "noise_floor", "tip_frequencies")
        for finger, strikes in enumerate(summary["strikes"]):
            gain, highpass, servo, floor, tips = (rig[name][finger] for name in names)
            resonances = ", ".join(f"{hertz:.0f}" for hertz in tips)
            yield f"{finger:<8}{strikes:<9}{gain:<9.3g}{highpass:<14.0f}{servo:<13.2g}{floor:<10.2g}{resonances}"
        yield "Misfit: {strike_misfit_db:.2f} dB in strikes, {noise_misfit_db:.2f} dB in servo noise".format(**summary)
    if modes := sorted(summary["modes"], key=lambda mode: -mode["level_db"])[:_MODES_SHOWN]:
        yield f"mode Hz   decay /s  level dB  rings   (the strongest {len(modes)} of {len(summary['modes'])})"
        for mode in sorted(modes, key=lambda mode: mode["frequency_hz"]):
            yield "{frequency_hz:<10.1f}{decay_rate:<10.1f}{level_db:<10.0f}{rings}".format(**mode)
    if fit := summary.get("object"):
        damping = " and damping x {damping_scale:.2f} +/- {damping_error:.0%}" if fit["damping_scale"] else ""
        yield ("{name}: stiffness x {stiffness_scale:.3f}" + damping + ", from {matched} modes").format(**fit)
    yield from summary["notes"]
    for name, title in (("recording", "Recording"), ("profile", "Profile file"), ("object_file", "Object file")):
        if name in summary:
            yield f"{title}: {summary[name]}"


@click.command()
@click.argument("data", nargs=-1, type=click.Path(path_type=Path))
@click.option("--rig", type=click.Path(path_type=Path), help="Record on this rig first; it moves.")
@click.option("--out", type=click.Path(path_type=Path), default="calibration", help="A folder, or the profile's file.")
@click.option("--force", is_flag=True, help="Replace the files of an earlier calibration.")
@click.option("--taps", type=int, help="On a rig: 16 to 100 taps to record.  [default: 24]")
@click.option("--knocks", type=int, help="On a rig: 0 to 60 knocks of yours on the held object.  [default: 20]")
@click.option("--recording", type=click.Path(path_type=Path), help="On a rig: its folder.  [default: new, in runs]")
@click.option("--episode", metavar="KEY", help="Fit this episode of the data set.  [default: the best for it]")
@click.option("--channel", type=click.IntRange(0), help="Only this channel of audio files, from 0.")
@object_options(flag="What is struck: a catalogue name, a mesh or an object file.")
@json_option
def command(data: tuple[Path, ...], source: Any, out: Path, force: bool, as_json: bool, **options: Any) -> None:
    """Fit the twin to a rig, and to an object.

    DATA is a data set of the hand's taps, which gives a profile; or audio files of knocks on one object, which
    give its modes and, with --object, its stiffness and damping. --rig records for both.
    """
    from ..workflows.calibration import calibrate

    profile_file, object_file = _files(out.expanduser())
    check_folder(profile_file.parent)
    given = {name: value for name, value in options.items() if value is not None}
    if "rig" in given:
        check_free([profile_file, object_file], force=force)  # before it moves
    elif idle := given.keys() & {"taps", "knocks", "recording"}:
        raise InputError(f"--{min(idle)} is for recording on a rig; add --rig, or leave it out")
    with redirect_stdout(sys.stderr):
        found = calibrate(data, object=source, **given)
    written = [file for file, result in ((profile_file, found.profile), (object_file, found.material)) if result]
    check_free(written, force=force)
    if found.source and not found.material and object_file.exists():
        found.notes.append(f"{object_file} is from an earlier calibration, and is left as it was.")
    summary = found.summary()
    if written:
        profile_file.parent.mkdir(parents=True, exist_ok=True)
    if found.profile:
        found.profile.save(profile_file)
        summary["profile"] = str(profile_file)
    if found.material:
        found.save_object(object_file)
        summary["object_file"] = str(object_file)
    show(summary, plain(_lines(summary)), as_json=as_json)
