"""Fixes as arrays: in memory, or in many parts on Dask, behind one way to ask about them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core.clock import intervals
from clustlife_nb.core.histogram import Histogram
from clustlife_nb.core.kernel import Array
from clustlife_nb.dataset.dask.partitioned import Part, Partitioned, Result


class Tracks(NamedTuple):
    """The fixes of some trajectories, one after another."""

    trajectory: Array  # each one's place on the trajectory axis
    offsets: Array
    times: Array  # int64 nanoseconds, or float64
    points: Array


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


@dataclass(frozen=True)
class Fleet:
    """All the fixes. No trajectory is in two parts, and no part is empty."""

    parts: Parts[Tracks]
    names: pd.Index
    axes: tuple[str, ...]
    time_dtype: np.dtype
    kept: pd.DataFrame  # each trajectory's first value in the columns that were kept
    attrs: dict[Hashable, Any]  # as `read` gives them

    @property
    def datetimes(self) -> bool:
        """Whether times are dates, and not plain numbers."""
        return self.time_dtype.kind == "M"

    @cached_property
    def span(self) -> Array:
        """The first time and the last."""
        ends = np.array(self.each(lambda tracks: (tracks.times.min(), tracks.times.max())))
        return np.array([ends.min(), ends.max()])

    @cached_property
    def intervals(self) -> Histogram:
        """The times from each fix to the next of its trajectory."""
        parts = self.each(lambda tracks: Histogram.of(intervals(tracks.times, tracks.offsets)))
        return Histogram.joined(parts)

    def each(self, function: Callable[[Tracks], Result]) -> list[Result]:
        """The function's result for each part."""
        return self.parts.map(function).compute()


def fleet_of(fixes: pd.DataFrame) -> Fleet:
    """The fleet of clean fixes in memory."""
    names, dtype = fixes["trajectory"].cat.categories, fixes["time"].to_numpy().dtype
    parts = InMemory(tracks_of(fixes))
    return Fleet(parts, names, axes_in(fixes), dtype, first_kept(fixes), fixes.attrs)


def axes_in(fixes: pd.DataFrame) -> tuple[str, ...]:
    """The names of the columns that hold a position."""
    return ("lon", "lat") if "lon" in fixes else tuple(axis for axis in "xyz" if axis in fixes)


def tracks_of(fixes: pd.DataFrame) -> Tracks:
    """Clean fixes as arrays."""
    times = fixes["time"].to_numpy()
    codes = fixes["trajectory"].cat.codes.to_numpy()
    trajectory = np.arange(int(codes[-1]) + 1)
    return Tracks(
        trajectory,
        np.append(np.searchsorted(codes, trajectory.astype(codes.dtype)), len(codes)),
        times.view(np.int64) if times.dtype.kind == "M" else times.astype(np.float64),
        np.column_stack([fixes[axis].to_numpy() for axis in axes_in(fixes)]),
    )


def first_kept(fixes: pd.DataFrame) -> pd.DataFrame:
    """Each trajectory's first value in the columns that were kept."""
    kept = [name for name in fixes.attrs.get("kept", []) if name in fixes]
    if not kept:
        return pd.DataFrame(index=fixes["trajectory"].cat.categories)
    return fixes.groupby("trajectory")[kept].first()
