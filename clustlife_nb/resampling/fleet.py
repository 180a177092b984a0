"""Fixes as arrays: in memory, or in many parts on Dask, behind one way to ask about them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from clustlife_nb.core.histogram import Histogram
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.resampling.clock import intervals, phase_counts
from clustlife_nb.core.resampling.tracks import TimedTracks
from clustlife_nb.datamodel.dask.partitioned import Part, Partitioned, Result
from clustlife_nb.datamodel.schema import TIME_TO_FIX
from clustlife_nb.resampling.kept import Levels, as_coordinate, encode


class Tracks(NamedTuple):
    """The fixes of some trajectories, one after another."""

    trajectory: Array  # each one's place on the trajectory axis
    offsets: Array
    times: Array  # int64 nanoseconds, or float64
    points: Array
    kept: Array  # a column of floats for each kept column


@dataclass(frozen=True)
class InMemory(Generic[Part]):
    """Data in a single part, which answers as `Partitioned` does."""

    part: Part

    def map(self, function: Callable[[Part], Result]) -> InMemory[Result]:
        """The function's result, which is made now."""
        return InMemory(function(self.part))

    def compute(self) -> list[Part]:
        """The one part, in a list."""
        return [self.part]


Parts = InMemory[Part] | Partitioned[Part]
AnyTracks = TypeVar("AnyTracks", Tracks, TimedTracks)


@dataclass(frozen=True)
class Fleet:
    """All the fixes. No trajectory is in two parts, and no part is empty."""

    parts: Parts[Tracks]
    names: pd.Index
    axes: tuple[str, ...]
    time_dtype: np.dtype
    kept: dict[str, Levels]
    attrs: dict[Hashable, Any]  # as `read` gives them

    @property
    def datetimes(self) -> bool:
        """Whether times are dates, and not plain numbers."""
        return self.time_dtype.kind == "M"

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of all that a fix gives to a position."""
        return *self.axes, TIME_TO_FIX, *self.kept

    @cached_property
    def n_fixes(self) -> int:
        """The number of fixes in all the parts."""
        return sum(self.each(lambda tracks: len(tracks.times)))

    @cached_property
    def span(self) -> Array:
        """The first time and the last."""
        ends = np.array(self.each(_span))
        return np.array([ends.min(), ends.max()])

    @cached_property
    def intervals(self) -> Histogram:
        """The times from each fix to the next of its trajectory."""
        parts = self.each(lambda tracks: Histogram.of(intervals(tracks.times, tracks.offsets)))
        return Histogram.joined(parts)

    def phase_counts(self, period: float) -> Array:
        """How many fixes fall in each thousandth of a period. Each period is counted once."""
        if period not in self._phase_counts:
            parts = self.each(lambda tracks: phase_counts(tracks.times, period))
            self._phase_counts[period] = np.sum(parts, axis=0)
        return self._phase_counts[period]

    @cached_property
    def _phase_counts(self) -> dict[float, Array]:
        return {}

    def each(self, function: Callable[[Tracks], Result]) -> list[Result]:
        """The function's result for each part."""
        return self.parts.map(function).compute()


def by_trajectory(
    parts: Parts[AnyTracks], measure: Callable[[AnyTracks], tuple[Array, ...]]
) -> list[Array]:
    """The arrays that a function gives for each part, joined in the order of the axis."""
    found = parts.map(lambda part: (part.trajectory, *measure(part))).compute()
    places, *columns = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(places)
    return [column[order] for column in columns]


def fleet_of(fixes: pd.DataFrame) -> Fleet:
    """The fleet of clean fixes in memory."""
    names, dtype = fixes["trajectory"].cat.categories, fixes["time"].to_numpy().dtype
    tracks, levels = tracks_of(fixes)
    return Fleet(InMemory(tracks), names, axes_in(fixes), dtype, levels, fixes.attrs)


def split_off_constants(fleet: Fleet) -> tuple[Fleet, dict[str, Array]]:
    """The fleet with only the kept columns that change, and each trajectory's value in the others.

    A missing value is no change: many sources give a name or a type on only some of the rows.
    """
    if not fleet.kept:
        return fleet, {}
    places, least, most = map(np.concatenate, zip(*fleet.each(_kept_ranges), strict=True))
    changes, least = np.asarray((least < most).any(axis=0)), least[np.argsort(places)]
    changing, constant = {}, {}
    for column, (name, levels) in enumerate(fleet.kept.items()):
        if changes[column]:
            changing[name] = levels
        else:
            constant[name] = as_coordinate(least[:, column], levels)
    parts = fleet.parts.map(lambda tracks: tracks._replace(kept=tracks.kept.compress(changes, 1)))
    return replace(fleet, parts=parts, kept=changing), constant


def _span(tracks: Tracks) -> tuple[Array, Array]:
    return tracks.times[tracks.offsets[:-1]].min(), tracks.times[tracks.offsets[1:] - 1].max()


def _kept_ranges(tracks: Tracks) -> tuple[Array, Array, Array]:
    kept, starts = tracks.kept, tracks.offsets[:-1]
    return tracks.trajectory, np.fmin.reduceat(kept, starts), np.fmax.reduceat(kept, starts)


def axes_in(fixes: pd.DataFrame) -> tuple[str, ...]:
    """The names of the columns that hold a position."""
    axes = ("lon", "lat", "z") if "lon" in fixes else ("x", "y", "z")
    return tuple(axis for axis in axes if axis in fixes)


def tracks_of(fixes: pd.DataFrame) -> tuple[Tracks, dict[str, Levels]]:
    """Clean fixes as arrays, and the levels of their kept columns."""
    kept, levels = np.empty((len(fixes), len(fixes.attrs["kept"]))), {}
    for column, name in enumerate(fixes.attrs["kept"]):
        kept[:, column], levels[name] = encode(fixes[name])
    times = fixes["time"].to_numpy()
    codes = fixes["trajectory"].cat.codes.to_numpy()
    trajectory = np.arange(int(codes[-1]) + 1)
    tracks = Tracks(
        trajectory,
        np.append(np.searchsorted(codes, trajectory.astype(codes.dtype)), len(codes)),
        times.view(np.int64) if times.dtype.kind == "M" else times.astype(np.float64),
        np.column_stack([fixes[axis].to_numpy() for axis in axes_in(fixes)]),
        kept,
    )
    return tracks, levels
