"""Refuse to resample what would not fit, and say why it is so large."""

from collections.abc import Callable
from functools import partial
from itertools import chain

import pandas as pd

from clustlife_nb.core.memory import most_bytes
from clustlife_nb.core.strays import Period, holes_between, length_of, n_fixes_in
from clustlife_nb.resampling.fleet import Fleet, Tracks

MOST_BYTES = 4 * 10**9
MOST_TICKS = 20_000_000
_MOST_TICKS_FOR_A_STRAY = 1_000_000
_SPARSE = 0.05  # of a grid's cells have a position


class GridTooLarge(ValueError):
    """The (trajectory, time) grid would take too much memory."""


def refuse_long_axis(fleet: Fleet, n_ticks: int, step: str) -> None:
    """Refuse too many ticks, or a great many that only a stray time calls for."""
    if n_ticks > _MOST_TICKS_FOR_A_STRAY and (stray := _stray_times(fleet)):
        raise ValueError(f"At step={step} there would be {n_ticks:,} ticks. {stray}")
    if n_ticks > MOST_TICKS:
        raise ValueError(
            f"At step={step} there would be {n_ticks:,} ticks, and the limit is "
            f"{MOST_TICKS:,}. Use a longer step, or select with start= and end=."
        )


def refuse_large_grid(fleet: Fleet, n_ticks: int, count: Callable[[], int]) -> None:
    """Refuse a grid that would not fit in memory."""
    size = len(fleet.names) * n_ticks * _bytes_per_position(fleet)
    if size > _memory_limit():
        remedy = "Use a longer step, select with start= and end=, or pass chunks= to use Dask."
        if _ragged_bytes(fleet, n_positions := count()) <= _memory_limit():
            remedy = (
                f"It would hold only {n_positions:,} positions, as with separate days or short "
                "trips. Pass ragged=True to list just those."
            )
        remedy = _stray_times(fleet) or remedy
        raise GridTooLarge(
            f"A grid of {len(fleet.names):,} trajectories by {n_ticks:,} ticks would take "
            f"{size / 1e9:,.1f} GB, and the limit is {_memory_limit() / 1e9:.1f} GB. {remedy}"
        )


def refuse_many_positions(fleet: Fleet, n_ticks: int, count: Callable[[], int]) -> None:
    """For a ragged Dataset. Positions are counted only if there could be too many."""
    if _ragged_bytes(fleet, len(fleet.names) * n_ticks) <= _memory_limit():
        return
    n_positions = count()
    if (size := _ragged_bytes(fleet, n_positions)) > _memory_limit():
        raise ValueError(
            f"The {n_positions:,} positions would take {size / 1e9:,.1f} GB. "
            "Use a longer step, select with start= and end=, or pass chunks= to use Dask."
        )


def refuse_sparse_grid(fleet: Fleet, n_ticks: int, count: Callable[[], int]) -> None:
    """Dask could go through a huge and nearly empty grid, but hours later than a ragged one."""
    cells = len(fleet.names) * n_ticks
    if cells * _bytes_per_position(fleet) <= MOST_BYTES:
        return
    n_positions = count()
    if n_positions < _SPARSE * cells and _ragged_bytes(fleet, n_positions) <= _memory_limit():
        raise GridTooLarge(
            f"A grid of {len(fleet.names):,} trajectories by {n_ticks:,} ticks would hold only "
            f"{n_positions:,} positions. Pass ragged=True. To make the grid all the same, pass a "
            "number as chunks=."
        )


def _stray_times(fleet: Fleet) -> str:
    """Advice, if a few fixes lie so far from the rest in time that their clock must be wrong."""
    first, last = fleet.span
    thousandth = (last - first) / 1000 or 1
    periods = chain.from_iterable(fleet.each(partial(_periods, first, thousandth)))
    for hole in holes_between(periods):
        n_strays, n_others = n_fixes_in(hole.strays), n_fixes_in(hole.others)
        are_few = n_strays <= max((n_strays + n_others) // 10, 1) < n_others
        if are_few and length_of(hole.others) <= thousandth:
            early = hole.strays_are_early
            side, keyword = ("before", "start") if early else ("after", "end")
            far, edge = (first, hole.end) if early else (last, hole.start)
            if fleet.datetimes:  # Without a Z, a time would be read on the file's own clock.
                zone = "Z" if "timezone" in fleet.attrs else ""
                far, edge = (f"{pd.Timestamp(time)}{zone}" for time in (far, edge))
            return (
                f"{n_strays:,} of the fixes, as far off as {far}, lie long {side} all the "
                f"others. Leave them out by reading with {keyword}='{edge}'."
            )
    return ""


def _periods(first: float, length: float, tracks: Tracks) -> list[Period]:
    """The fixes, in periods of this length."""
    times = pd.Series(tracks.times).groupby((tracks.times - first) // length)
    rows = times.agg(["min", "max", "size"]).itertuples(index=False)
    return [(start, end, n_fixes, None) for start, end, n_fixes in rows]


def _bytes_per_position(fleet: Fleet) -> int:
    return 8 * len(fleet.variables) + 4  # With its cluster id.


def _ragged_bytes(fleet: Fleet, n_positions: int) -> int:
    return n_positions * (_bytes_per_position(fleet) + 4)  # With its trajectory.


def _memory_limit() -> int:
    return min(MOST_BYTES, most_bytes())
