"""The `sonictap` command. Each module named in `COMMANDS` holds one click command called `command`."""

import errno
import importlib
import io
import logging
import os
import sys

import click

from ..errors import SonicTapError
from .listings import plain

COMMANDS = (
    "explore",
    "objects",
    "modes",
    "collect",
    "inspect",
    "import",
    "export",
    "label",
    "train",
    "evaluate",
    "predict",
    "calibrate",
    "compare",
    "emulate",
    "doctor",
)
_EXTRAS = {"torch": "train", "stable_baselines3": "policy", "huggingface_hub": "resnet", "ray": "ray"}


class _LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return importlib.import_module(f".{cmd_name}_command", __package__).command


@click.group(cls=_LazyCommands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="sonictap")
def sonictap() -> None:
    """A robot hand that taps, grasps and shakes objects and hears them, simulated or real."""


def main(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status: 2, with one line on standard error, for a user's error."""
    _show_notices()
    # Torch's threads would spin while they wait for each other, which on a busy machine slows training tenfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows redirects in a code page, which lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return sonictap.main(arguments, prog_name="sonictap", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as request:
        click.echo(request.format_message())
        return 0
    except (click.Abort, KeyboardInterrupt):
        click.echo("sonictap: interrupted", err=True)
        return 130
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        click.echo(
            f"sonictap: this needs {error.name}; in the checkout, run: pip install '.[{_EXTRAS[error.name]}]'", err=True
        )
        return 2
    except (click.ClickException, SonicTapError, OSError, MemoryError) as error:
        click.echo(f"sonictap: {plain([' '.join(_cause(error).split())])}", err=True)
        return 2


def _show_notices() -> None:
    """Tell a person at a terminal why a command pauses, as when the first use compiles."""
    logger = logging.getLogger("sonictap")
    if sys.stderr.isatty() and not logger.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("\r\033[Ksonictap: %(message)s"))  # over any progress bar
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)


def _cause(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, MemoryError):
        return "out of memory; split or reduce the input, or use fewer workers"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        place = error.filename or "the output and the cache"
        return f"{os.strerror(error.errno)}; make room for {place}, and run it again"
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error)


if __name__ == "__main__":
    sys.exit(main())
