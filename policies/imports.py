"""A user's own policy or reward, named as `module:attribute`."""

import os
import pkgutil
import sys
from typing import Any

from ..errors import InputError


def users_object(name: str, what: str) -> Any:
    """The attribute itself if it has `reset`, or else what calling it gives. The current folder is searched last."""
    if os.getcwd() not in sys.path:  # noqa: PTH109
        sys.path.append(os.getcwd())  # noqa: PTH109
    try:
        found = pkgutil.resolve_name(name)
        if isinstance(found, type) or (callable(found) and not hasattr(found, "reset")):
            found = found()
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"cannot make the {what} {name!r}, given as module:attribute: {error}") from error
    if not (callable(found) and hasattr(found, "reset")):
        raise InputError(f"{name} is no {what}: it needs the methods reset and __call__")
    return found
