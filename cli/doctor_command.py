"""`sonictap doctor`"""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from .output import json_option, show

_STEPS = ("zeros", "microphones", "voltage")


def _ask(instruction: str) -> None:
    click.echo(f"{instruction} Then press Enter.", err=True)
    if not sys.stdin.readline():
        raise InputError("calibration needs an operator at the keyboard, but standard input is closed")


def _device_lines(devices: dict[str, list[dict[str, Any]]]) -> str:
    ports = [f"  {port['port']}  {port['description']}" for port in devices["serial_ports"]]
    cards = [
        f"  {card['usb_port'] or '-'}  {card['name']}  {card['channels']} channel(s), {card['default_rate']} Hz"
        for card in devices["sound_cards"]
    ]
    return "\n".join(
        [
            "USB serial ports",
            *(ports or ["  none (if the board is plugged in, brltty may have claimed it)"]),
            "Sound cards",
            *(cards or ["  none"]),
            "Next: sonictap doctor --setup --rig rig.yaml --port PORT [--arm-host ADDRESS]",
        ]
    )


@click.command("doctor")
@click.option("--rig", type=click.Path(dir_okay=False, path_type=Path), help="The rig file.")
@click.option("--setup", is_flag=True, help="Write a new rig file, going through every calibration.")
@click.option("--port", help="With --setup: the servos' serial port.")
@click.option("--servo-ids", type=int, nargs=4, default=(1, 2, 3, 4), help="With --setup: in any order.")
@click.option("--arm-host", help="With --setup: the Panda's address. Leave it out for a hand with no arm.")
@click.option("--calibrate", "steps", type=click.Choice(_STEPS), multiple=True, help="Renew this part of it.")
@click.option("--recover", is_flag=True, help="Clear the arm's reflex. It does not move.")
@json_option
def command(
    rig: Path | None,
    setup: bool,
    port: str | None,
    servo_ids: tuple[int, ...],
    arm_host: str | None,
    steps: tuple[str, ...],
    recover: bool,
    as_json: bool,
) -> int:
    """List devices or, with --rig, check each part of a rig. Exits with 1 if a part fails."""
    from ..workflows import doctor

    if setup != (port is not None) or (arm_host and not setup):
        raise InputError("--setup needs --port, and --port and --arm-host need --setup")
    if rig is None:
        if setup or steps or recover:
            raise InputError("name the rig file with --rig")
        devices = doctor.list_devices()
        show(devices, _device_lines(devices), as_json=as_json)
        return 0
    if port is not None:
        doctor.set_up(rig, _ask, port=port, servo_ids=servo_ids, arm_host=arm_host)
        steps = _STEPS[1:]
    if steps:
        doctor.calibrate(rig, steps, _ask)
    checks = doctor.check_rig(rig, recover=recover)
    healthy = all(check.ok for check in checks)
    text = "\n".join(f"{'ok  ' if c.ok else 'FAIL'}  {c.part:<12} {c.detail}" for c in checks)
    show({"ok": healthy, "checks": [asdict(check) for check in checks]}, text, as_json=as_json)
    return 0 if healthy else 1
