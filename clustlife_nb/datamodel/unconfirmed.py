"""The steps of a smoothed Dataset that lie too near an end of the data to be judged.

Smoothing keeps a change if the states on both sides of it outlast the window. Where the data ends
sooner, flicker looks like any other change, so every event there is censored.
"""

import json

import numpy as np
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import ranges

_ATTRIBUTE = "smooth_unconfirmed"  # As JSON, values of the coordinate `tick`, which a slice keeps.


def unconfirmed_ticks(ds: xr.Dataset) -> Array:
    """List the ticks of a tracked Dataset to which smoothing could not judge the step."""
    return np.asarray(_listed(ds) - ds.variables["tick"].values[0])


def unconfirmed_after(ds: xr.Dataset, has_data: Array, window: int) -> dict[str, str]:
    """The attribute for the Dataset once it is smoothed, and its ticks are numbered afresh.

    It adds the steps within `window` of the data's ends, and of holes too long to be bridged.
    """
    seen = np.flatnonzero(has_data)
    is_apart = np.diff(seen, prepend=-np.inf, append=np.inf) > window + 1
    first, last = seen[is_apart[:-1]], seen[is_apart[1:]]
    n_steps = np.minimum(last - first, min(window, len(has_data)))
    start = np.append(first + 1, last + 1 - n_steps)
    old, new = unconfirmed_ticks(ds), ranges(start, start + np.tile(n_steps, 2))[1]
    return _listing(np.union1d(old[(old >= 0) & (old < len(has_data))], new))


def renumbered(old: xr.Dataset, new: xr.Dataset) -> xr.Dataset:
    """Carry the record over to a Dataset whose ticks will be numbered afresh."""
    if _ATTRIBUTE not in old.attrs or "tick" not in old.coords:
        return new
    is_listed = old["tick"].isin(_listed(old))
    times = old["time"][is_listed.any(set(is_listed.dims) - {"time"})]
    return new.assign_attrs(_listing(np.flatnonzero(new["time"].isin(times))))


def _listed(ds: xr.Dataset) -> Array:
    return np.array(json.loads(ds.attrs.get(_ATTRIBUTE, "[]")), np.int64)


def _listing(ticks: Array) -> dict[str, str]:
    return {_ATTRIBUTE: json.dumps(ticks.tolist())}
