"""`sonictap emulate`"""

import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import click

from ..errors import InputError
from .object_options import object_options
from .output import json_option, show

_WATCH_PERIOD = 0.5  # s


def _make_room(path: Path) -> None:
    """Remove an earlier emulated rig's file, so that its appearance means ready. A real rig's is kept."""
    from ..hardware_plugin.rig_file import load_rig

    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent} for the rig file")
    if path.exists():
        emulated = path.stat().st_size == 0
        with suppress(InputError):
            emulated = load_rig(path).operator.socket is not None
        if not emulated:
            raise InputError(f"{path} exists and is not an emulated rig's file: name another")
        path.unlink()


@click.command("emulate")
@object_options()
@click.option("--rig", "path", type=click.Path(dir_okay=False, path_type=Path), required=True, help="File to write.")
@click.option("--contents", metavar="WHAT:AMOUNT", help="Fill the object: dice:3, water:200ml.")
@click.option("--robot", type=click.Path(path_type=Path), help="A YAML file of changes to the robot description.")
@click.option("--profile", type=click.Path(path_type=Path), help="Keep this one hand; else each reset draws another.")
@click.option(
    "--pickup", type=click.Choice(["fingertips", "object"]), default="fingertips", help="The microphones' place."
)
@click.option("--arm/--no-arm", default=True, help="Without an arm, the hand is held beside the object.")
@click.option("--interface", is_flag=True, help="One four-channel sound card in place of four.")
@click.option("--fault", "faults", metavar="NAME", multiple=True, help="Rehearse a fault, such as brown-out.")
@click.option("--fault-after", type=click.FloatRange(0), default=5.0, help="Seconds from the first reset.")
@json_option
def command(
    source: Any,
    path: Path,
    contents: str | None,
    robot: Path | None,
    profile: Path | None,
    pickup: Literal["fingertips", "object"],
    arm: bool,
    interface: bool,
    faults: tuple[str, ...],
    fault_after: float,
    as_json: bool,
) -> None:
    """Serve the twin through the real devices' protocols until stopped. The rig file appears once it is ready."""
    from ..hardware_plugin.emulated.rig import EmulatedRig

    _make_room(path)
    # A shell starts background jobs with Ctrl-C ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with EmulatedRig(
        source, contents=contents, robot=robot, arm=arm, interface=interface, profile=profile, pickup=pickup
    ) as rig:
        for fault in faults:
            rig.inject(fault, after=fault_after, from_reset=True)
        name = rig.truth()["object"]
        try:
            rig.file.save(path)
            text = f'Serving {name}. Use backend="hardware", rig="{path}". Ctrl-C stops.'
            show({"rig": str(path), "object": name}, text, as_json=as_json)
            while True:
                time.sleep(_WATCH_PERIOD)
                rig.truth()  # raises if the rig has died
        except KeyboardInterrupt:
            pass
        finally:
            path.unlink(missing_ok=True)  # its port's name will soon belong to some terminal
