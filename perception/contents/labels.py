"""Labels such as `dice:3` or `water:200ml`, as a kind of contents and an amount of it."""

import math

from ...assets.contents import LIQUIDS, Dice, Liquid, parse_contents
from ...errors import InputError

EMPTY = "empty"


def split_label(label: str) -> tuple[str, float]:
    """The kind, and the number of dice or the millilitres of liquid; NaN for anything else.

    Dice other than cubes are kinds of their own, as in "dice:30-edges". Text that names no contents is its own kind.
    """
    try:
        contents = parse_contents(label)
    except InputError:
        return label, math.nan
    if contents.mass == 0:
        return EMPTY, math.nan
    if isinstance(contents, Dice):
        return str(contents).replace(f":{contents.count}", "", 1), contents.count
    return contents.name, round(contents.volume * 1e6, 6) if isinstance(contents, Liquid) else math.nan


def join_label(kind: str, amount: float | None) -> str:
    """The inverse of `split_label`, to the nearest die or millilitre."""
    if amount is None:
        return kind
    name, colon, shape = kind.partition(":")
    return f"{name}:{round(amount)}{'ml' if unit_of(kind) == 'ml' else ''}{colon}{shape}"


def unit_of(kind: str) -> str:
    """Of the kind's amounts: "ml", "dice", or "" for a kind of the user's own."""
    return "ml" if kind in LIQUIDS else "dice" if kind.partition(":")[0] == "dice" else ""
