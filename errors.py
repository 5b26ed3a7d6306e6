"""Errors that a user can mend. The command line prints them on one line and exits with status 2."""

import difflib
from collections.abc import Iterable

_MOST_CHOICES_LISTED = 30


class SonicTapError(Exception):
    """Base of every error that SonicTap raises on purpose. Its message names the cause and the mend."""


class InputError(SonicTapError, ValueError):
    """A bad argument, option, action or file."""


class HardwareError(SonicTapError, RuntimeError):
    """A device is missing or has faulted. The rig has been stopped."""


def unknown_name(what: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`: it lists them, or the closest when they are many."""
    valid = list(choices)
    if len(valid) <= _MOST_CHOICES_LISTED:
        return InputError(f"unknown {what} {name!r}; choose from {', '.join(valid)}")
    closest = difflib.get_close_matches(str(name), valid, n=5, cutoff=0)
    return InputError(f"unknown {what} {name!r}; the closest are {', '.join(closest)}")
