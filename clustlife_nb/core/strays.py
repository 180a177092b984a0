"""Stray clocks: fixes that a long hole in time parts from most of the others."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

Period = tuple[Any, Any, int, object]  # the first time and the last, the number of fixes, and an id


class Hole(NamedTuple):
    """A time without any fix. The strays are on the side of it that has fewer fixes."""

    start: Any
    end: Any
    strays: list[Period]
    others: list[Period]

    @property
    def strays_are_early(self) -> bool:
        return bool(self.strays[0][0] <= self.start)


def holes_between(periods: Iterable[Period]) -> Iterator[Hole]:
    """Each hole between some periods of fixes, which may overlap.

    >>> [hole] = holes_between([(90, 95, 40, "b"), (0, 1, 2, "a"), (92, 99, 40, "a")])
    >>> hole.start, hole.end, hole.strays
    (1, 90, [(0, 1, 2, 'a')])
    """
    ordered = sorted(periods, key=lambda period: period[0])
    covered_until: Any = ordered[0][1] if ordered else None
    for place, (first, last, *_) in enumerate(ordered):
        if first > covered_until:
            strays, others = sorted((ordered[:place], ordered[place:]), key=n_fixes_in)
            yield Hole(covered_until, first, strays, others)
        covered_until = max(covered_until, last)


def n_fixes_in(periods: list[Period]) -> int:
    return sum(period[2] for period in periods)


def length_of(periods: list[Period]) -> Any:
    """From the first time in any of the periods to the last."""
    return max(period[1] for period in periods) - min(period[0] for period in periods)
