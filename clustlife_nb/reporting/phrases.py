"""Shares, lengths of time and lists, as a report words them."""

from collections.abc import Sequence

_UNITS = (("days", 86_400), ("h", 3600), ("min", 60), ("s", 1))
MOST_LISTED = 10


def percent(share: float) -> str:
    return "<0.1%" if share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def interval_text(value: float, is_dated: bool) -> str:
    """Seconds in a fitting unit, or a plain number as it is."""
    if not is_dated:
        return f"{value:g}"
    unit, seconds = next(pair for pair in _UNITS if value >= 2 * pair[1] or pair[0] == "s")
    return f"{value / seconds:.3g} {unit}"


def some_of(items: Sequence[str], between: str = "; ") -> str:
    """The first few, and how many more there are."""
    more = [f"and {len(items) - MOST_LISTED:,} more"] if len(items) > MOST_LISTED else []
    return between.join([*items[:MOST_LISTED], *more])
