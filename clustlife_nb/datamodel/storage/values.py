"""From the Dataset's variables to a value for each row of some frames."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames, Values
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.schema import ATTRS


def by_tick(variable: xr.Variable) -> xr.Variable:
    """The variable on (time, trajectory), one long where it does not vary. It stays lazy."""
    dims = "time", "trajectory"
    return variable.transpose(*dims) if variable.ndim == 2 else variable.set_dims(dims)


def at_rows(grid: Array, frames: Frames) -> Values:
    """Of a (time, trajectory) array on the frames' ticks, or one that broadcasts to it."""
    places = frames.trajectory if grid.shape[1] > 1 else np.zeros_like(frames.trajectory)
    if len(grid) > 1:
        places = places + frames.ticks * grid.shape[1]
    return as_values(grid.ravel()).take(places)


def as_values(flat: Array) -> Values:
    """Numbers as they are, and text as categories, of which "" is none."""
    if flat.dtype.kind not in "OUT":
        return flat
    # A few strings are repeated millions of times, and their addresses are the quickest to compare.
    objects = flat.astype(object, copy=False)
    codes, addresses = pd.factorize(np.frombuffer(objects.tobytes(), np.intp))
    examples = np.empty(len(addresses), np.intp)
    examples[codes] = np.arange(len(codes))
    distinct = pd.Series(objects[examples], dtype=object)
    numbers, texts = pd.factorize(distinct.where(distinct != ""))
    return pd.Categorical.from_codes(numbers[codes], texts, validate=False)


def as_array(values: Values) -> Array:
    if isinstance(values, pd.Categorical):
        return np.array([*values.categories, ""], object).take(values.codes)
    return values


def attrs_of(ds: xr.Dataset, name: str) -> Mapping[Any, object]:
    """The attributes of a variable that the Dataset has, or of one of our own that it is to get."""
    return ds.variables[name].attrs if name in ds.variables else ATTRS[name]


def as_variable(dims: Sequence[str], array: Array, attrs: Mapping[Hashable, object]) -> xr.Variable:
    # Without fastpath, xarray makes a string for each cell of text that shares a few.
    return xr.Variable(dims, array, dict(attrs), fastpath=True)
