"""Fixes as arrays: in memory, or in many parts on Dask, behind one way to ask about them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array
from clustlife_nb.dataset.dask.tasks import Tasks

Result = TypeVar("Result")

_MARKS = 1000  # Values that stand for a part's own, when we look for a quantile of all.


class Tracks(NamedTuple):
    """The fixes of some trajectories, one after another."""

    trajectory: Array  # each one's place on the trajectory axis
    offsets: Array
    times: Array  # int64 nanoseconds, or float64
    points: Array


@dataclass(frozen=True)
class Fleet:
    """All the fixes. No trajectory is in two parts, and no part is empty."""

    parts: Tracks | Tasks
    names: pd.Index
    axes: tuple[str, ...]
    time_dtype: np.dtype[Any]
    kept: pd.DataFrame  # each trajectory's first value in the columns that were kept
    attrs: dict[str, Any]  # as `read` gives them

    @property
    def datetimes(self) -> bool:
        return self.time_dtype.kind == "M"

    @cached_property
    def span(self) -> Array:
        """The first time and the last."""
        ends = np.array(self.each(lambda tracks: (tracks.times.min(), tracks.times.max())))
        return np.array([ends.min(), ends.max()])

    def each(self, function: Callable[[Tracks], Result]) -> list[Result]:
        """The function's result for each part."""
        if isinstance(self.parts, Tracks):
            return [function(self.parts)]
        return self.parts.map(function).compute("Measuring fixes")

    def quantile(self, values: Callable[[Tracks], Array], share: float) -> Array:
        """Of all parts' values in order, the two on either side of a share; none if there are none.

        Their mean at 0.5 is the median. Of many parts, only the values near these two are gathered.
        """
        if isinstance(self.parts, Tracks):
            found = values(self.parts)
            ranks = _ranks(len(found), share)
            return np.partition(found, ranks)[ranks]
        sizes, strides, marks = zip(*self.each(partial(_marks, values)), strict=True)
        ranks = _ranks(sum(sizes), share)
        if not len(ranks):
            return np.empty(0)
        # A mark stands for a stride of values, so each part's count is too high by less than one.
        marked, up_to = _cumulated(marks, list(map(np.full, map(len, marks), strides)))
        low = marked[up_to.searchsorted(ranks[0], "right")]
        high = np.append(marked, np.inf)[up_to.searchsorted(ranks[1] + sum(strides), "right")]
        below, near, counts = zip(*self.each(partial(_between, values, low, high)), strict=True)
        found, up_to = _cumulated(near, counts)
        return np.asarray(found[up_to.searchsorted(ranks - sum(below), "right")])


def fleet_of(fixes: pd.DataFrame) -> Fleet:
    """Of clean fixes in memory."""
    names, dtype = fixes["trajectory"].cat.categories, fixes["time"].dtype
    return Fleet(tracks_of(fixes), names, axes_in(fixes), dtype, first_kept(fixes), fixes.attrs)


def axes_in(fixes: pd.DataFrame) -> tuple[str, ...]:
    return ("lon", "lat") if "lon" in fixes else tuple(axis for axis in "xyz" if axis in fixes)


def tracks_of(fixes: pd.DataFrame) -> Tracks:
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
    kept = [name for name in fixes.attrs.get("kept", []) if name in fixes]
    if not kept:
        return pd.DataFrame(index=fixes["trajectory"].cat.categories)
    return fixes.groupby("trajectory")[kept].first()


def _ranks(n_values: int, share: float) -> Array:
    rank = (n_values - 1) * share
    return np.array([np.floor(rank), np.ceil(rank)] if n_values else [], np.int64)


def _marks(values: Callable[[Tracks], Array], tracks: Tracks) -> tuple[int, int, Array]:
    found = np.sort(values(tracks))
    stride = len(found) // _MARKS + 1
    return len(found), stride, found[::stride].copy()


def _between(
    values: Callable[[Tracks], Array], low: float, high: float, tracks: Tracks
) -> tuple[int, Array, Array]:
    found = values(tracks)
    near, counts = np.unique(found[(found >= low) & (found <= high)], return_counts=True)
    return int((found < low).sum()), near, counts


def _cumulated(values: Any, counts: Any) -> tuple[Array, Array]:
    """All parts' values in order, and the count up to each."""
    values, counts = np.concatenate(values), np.concatenate(counts)
    order = np.argsort(values)
    return values[order], counts[order].cumsum()
