"""Kept columns: a coordinate if no trajectory's value changes, and else a variable.

Beside the fixes, a column travels as floats, with NaN where it is missing. Unless it holds floats
itself, these are codes: places among its distinct values, which are its levels.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array

if TYPE_CHECKING:
    import dask.array as da

Levels = pd.Series | None

_MISSING: dict[str, str | bool] = {"O": "", "b": False}
_LARGEST_EXACT = 2**53  # of the whole numbers that a float holds


def encode(column: pd.Series) -> tuple[Array, Levels]:
    """A column as floats, and its levels in order if those are codes."""
    if pd.api.types.is_float_dtype(column):
        return column.to_numpy(float, na_value=np.nan), None
    codes, levels = pd.factorize(column, sort=True)
    return np.where(codes < 0, np.nan, codes), pd.Series(levels).infer_objects()


def as_coordinate(values: Array, levels: Levels) -> Array:
    """The value of each trajectory."""
    return values if levels is None else _for_netcdf(levels.reindex(_as_codes(values)))


def as_variable(
    dims: tuple[Hashable, ...], values: Array | da.Array, levels: Levels
) -> xr.Variable:
    """The value of each position. Where there is none, it is NaN, "" or False."""
    if levels is None:
        return xr.Variable(dims, values)
    lookup = _for_netcdf(levels)
    if lookup.dtype.kind in "iu" and np.abs(lookup).max() > _LARGEST_EXACT:
        lookup = _for_netcdf(levels.astype(str))
    lookup = np.append(lookup, _MISSING.get(lookup.dtype.kind, np.nan))
    if isinstance(values, np.ndarray):
        # The cells share a few strings. Without fastpath, xarray would copy one for each cell.
        return xr.Variable(dims, _look_up(lookup, values), fastpath=True)
    meta = np.empty((0, 0), lookup.dtype)
    return xr.Variable(dims, values.map_blocks(partial(_look_up, lookup), meta=meta))


def _look_up(lookup: Array, values: Array) -> Array:
    return np.asarray(lookup[_as_codes(values)])


def _as_codes(values: Array) -> Array:
    return np.asarray(np.fmax(values, -1).astype(np.intp))  # -1 for NaN


def _for_netcdf(column: pd.Series) -> Array:
    """Numbers and booleans as they are, and all else as text."""
    if not pd.api.types.is_numeric_dtype(column):
        return column.astype(str).where(column.notna(), "").to_numpy(object)
    return np.asarray(
        column.to_numpy(float, na_value=np.nan) if column.hasnans else column.tolist()
    )
