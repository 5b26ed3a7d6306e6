"""What a person may be asked to do while the hand listens."""

from ..assets.contents import Liquid, parse_contents
from ..errors import InputError


def parse_cue(text: str) -> tuple[str, float | None]:
    """The action, and for "pour:100ml" its volume in m3. Any other word names a gesture."""
    action, _, amount = text.strip().lower().partition(":")
    if action != "pour":
        return text.strip().lower(), None
    liquid = parse_contents(f"water:{amount}") if amount else None
    if not isinstance(liquid, Liquid):
        raise InputError(f'a pour needs its volume, as in "pour:100ml", not {text!r}')
    return action, liquid.volume
