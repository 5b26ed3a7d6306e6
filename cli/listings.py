"""Users' names and labels as lines of text."""

from collections.abc import Iterable, Mapping

_MOST_COUNTS = 12


def counts_line(counts: Mapping[str, int]) -> str:
    """The commonest names with their counts."""
    ordered = sorted(counts.items(), key=lambda item: -item[1])
    rest = f" and {len(ordered) - _MOST_COUNTS} more" if len(ordered) > _MOST_COUNTS else ""
    return ", ".join(f"{name} {count}" for name, count in ordered[:_MOST_COUNTS]) + rest


def plain(lines: Iterable[str]) -> str:
    """The lines joined, with control characters spelled out so that a terminal does not act on them."""
    return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)
