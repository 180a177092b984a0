"""The steps of a smoothed Dataset that lie too near an end of the data to be judged.

Smoothing keeps a change if the states on both sides of it outlast the window. Where the data ends
sooner, flicker looks like any other change, so every event there is censored.
"""

import numpy as np
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import ranges
from clustlife_nb.datamodel.settings import unconfirmed_of, with_unconfirmed


def unconfirmed_steps(has_data: Array, window: int) -> Array:
    """List the steps within `window` of the data's ends, and of holes too long to be bridged.

    A step is named by the tick that it leads to.

    >>> unconfirmed_steps(np.array([1, 1, 1, 1, 0, 0, 1, 1], bool), window=1).tolist()
    [1, 3, 7]
    """
    seen = np.flatnonzero(has_data)
    is_apart = np.diff(seen, prepend=-np.inf, append=np.inf) > window + 1
    first, last = seen[is_apart[:-1]], seen[is_apart[1:]]  # of each stretch of data
    n_steps = np.minimum(last - first, min(window, len(has_data)))
    at_start = ranges(first + 1, first + 1 + n_steps)[1]
    at_end = ranges(last + 1 - n_steps, last + 1)[1]
    return np.union1d(at_start, at_end)


def unconfirmed_ticks(ds: xr.Dataset) -> Array:
    """List the ticks of a tracked Dataset to which smoothing could not judge the step."""
    if (listed := unconfirmed_of(ds)) is None:
        return np.empty(0, np.int64)
    ticks = listed - ds.variables["tick"].values[0]
    return np.asarray(ticks[(ticks >= 0) & (ticks < ds.sizes["time"])])


def renumbered(old: xr.Dataset, new: xr.Dataset) -> xr.Dataset:
    """Carry the record over to a Dataset whose ticks will be numbered afresh."""
    if (listed := unconfirmed_of(old)) is None or "tick" not in old.coords:
        return new
    is_listed = old["tick"].isin(listed)
    times = old["time"][is_listed.any(set(is_listed.dims) - {"time"})]
    return with_unconfirmed(new, np.flatnonzero(new["time"].isin(times)))
