"""What a test against chance measures: the items of a user's function, or every pair's index."""

from collections.abc import Callable, Hashable, Mapping

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.pairs import Pairs
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.society.association import indices, ticks_in_common

Measure = Callable[[xr.Dataset], float | pd.Timedelta | Mapping[Hashable, float] | pd.Series]


class Items:
    """The items that a function gives for the data, and the same items of any draw."""

    def __init__(self, measure: Measure, ds: xr.Dataset, fill: float | pd.Timedelta | None) -> None:
        self._measure, self.observed = measure, _as_series(measure(ds))
        if fill is None:
            fill = 0 if self.observed.dtype.kind in "biu" else np.nan
        self._lacking = fill.total_seconds() if isinstance(fill, pd.Timedelta) else fill

    def of(self, draw: xr.Dataset) -> Array:
        found, wanted = _as_series(self._measure(draw)), self.observed.index
        if found.index.equals(wanted):
            return as_numbers(found)
        places = found.index.get_indexer(wanted) if len(found) else np.full(len(wanted), -1)
        return np.append(as_numbers(found), self._lacking)[places]


class PairIndex:
    """An index of association for every pair, from the ticks at which the two are neighbours."""

    def __init__(self, name: str, n_trajectories: int) -> None:
        self._name, self._n = name, n_trajectories
        self.a, self.b = np.triu_indices(n_trajectories, 1)
        self._first_pair = offsets_of(np.arange(n_trajectories)[::-1])  # Of each as `a`.

    def of(self, frames: Frames, *versions: Pairs) -> list[Array]:
        """Measure each version of the neighbours. All have the rows of these frames."""
        who, rows = frames.trajectory, versions[0]
        arrivals, departures = (np.flatnonzero(beside < 0) for beside in (rows.earlier, rows.later))
        first, last = (
            rows.tick[ends[np.argsort(who[ends], kind="stable")]] for ends in (arrivals, departures)
        )
        offsets = offsets_of(np.bincount(who[arrivals], minlength=self._n))
        both_present = ticks_in_common(self.a, self.b, first, last, offsets)
        n_present = np.bincount(who, minlength=self._n)
        summed = n_present[self.a] + n_present[self.b]
        return [
            indices(self._together(who[pairs.a], who[pairs.b]), both_present, summed)[self._name]
            for pairs in versions
        ]

    def _together(self, a: Array, b: Array) -> Array:
        return np.bincount(self._first_pair[a] + (b - a - 1), minlength=len(self.a))


def ties(one: Array, other: Array) -> Array:
    """Tell which numbers are equal. The same terms summed in another order must still tie."""
    return np.isclose(one, other, rtol=1e-12, atol=0)


def _as_series(result: object) -> pd.Series:
    if isinstance(result, xr.DataArray):
        result = result.to_series() if result.ndim else result.values[()]
    if isinstance(result, Mapping | pd.Series):
        items = pd.Series(result).infer_objects()
    else:
        items = pd.Series({"measure": result}, dtype=object).infer_objects()
    if len(items) and items.dtype.kind not in "biufm" and result is not pd.NaT:
        raise ValueError(
            "measure must give a number, or a dict or Series of numbers, such as one column of a "
            f"table, but gave a {type(result).__name__} of {items.dtype}."
        )
    if not items.index.is_unique:
        raise ValueError(
            f"measure gave the item {items.index[items.index.duplicated()][0]!r} twice. Give each "
            "item an index of its own, as .set_index(['a', 'b']) does for pairs."
        )
    return items


def as_numbers(items: pd.Series) -> Array:
    if items.dtype.kind == "M":  # pandas takes a lone NaT for a date.
        return np.full(len(items), np.nan)
    numbers = items.dt.total_seconds() if items.dtype.kind == "m" else items
    return numbers.to_numpy(float, na_value=np.nan)
