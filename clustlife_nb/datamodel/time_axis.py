"""The ticks of a Dataset: their step, their clock, and speeds between them."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.arguments import Duration, duration, duration_text, moment, whole_number
from clustlife_nb.io.zones import to_local, zone_label


def has_datetimes(ds: xr.Dataset) -> bool:
    return bool(ds["time"].dtype.kind == "M")


def step_of(ds: xr.Dataset) -> Any:
    """The time between ticks, as a Timedelta or a number; if that varies, its median."""
    # The attribute outlives selections and new coordinates, so it is only for what the axis
    # cannot tell: the step of a single tick, and the digits that subtraction loses.
    stated, gaps = ds.attrs.get("step"), np.diff(ds["time"].values)
    found = np.quantile(gaps, 0.5, method="lower") if len(gaps) else None
    if has_datetimes(ds):
        return pd.Timedelta(found or (stated if isinstance(stated, str) else "1s"))
    if isinstance(stated, Real) and (not found or math.isclose(found, stated, rel_tol=1e-4)):
        found = stated
    return (int if ds["time"].dtype.kind in "iu" else float)(found or 1)


def clock_of(ds: xr.Dataset) -> Array:
    """Each tick's time since the first, in the unit that speeds are per: seconds, or its own."""
    times = ds["time"].values
    return np.asarray((times - times[0]) / (np.timedelta64(1, "s") if has_datetimes(ds) else 1))


def speed_of(ds: xr.Dataset, lengths: Array, ticks: Array) -> Array:
    """Lengths covered on the way to these ticks, per second or per unit of time. NaN at tick 0."""
    times = ds["time"].values
    elapsed = np.diff(times) / (np.timedelta64(1, "s") if has_datetimes(ds) else 1)
    return np.asarray(lengths / np.append(np.nan, elapsed)[ticks])


def step_attribute(step: pd.Timedelta | float) -> str | float:
    """A step in a form that netCDF can hold."""
    return duration_text(step) if isinstance(step, pd.Timedelta) else step


def ticks_lasting(ds: xr.Dataset, name: str, length: Duration | None) -> int:
    """The fewest ticks that last at least this long, each counting one step."""
    if length is None:
        return 1
    return max(math.ceil(duration(name, length, has_datetimes(ds)) / step_of(ds) - 1e-9), 1)


def whole_ticks(ds: xr.Dataset, name: str, length: Duration, least: int = 1) -> int:
    """A number of ticks as it is, or the whole steps in a length of time. `least` is 0 or 1."""
    datetimes = has_datetimes(ds)
    # NumPy's lengths of time pass for whole numbers.
    if not isinstance(length, np.timedelta64) and (isinstance(length, Real) or not datetimes):
        return whole_number(f"{name}, in ticks,", length, least)
    step = step_of(ds)
    ticks = int(duration(name, length, datetimes) // step)
    if ticks < least:
        raise ValueError(f"{name} must be at least one step, {duration_text(step)}, not {length}.")
    return ticks


def tick_of(ds: xr.Dataset, time: object) -> int:
    """The place of a time on the axis. A datetime without a zone is UTC, as the axis is."""
    times = ds.indexes["time"]
    wanted = moment("time", time, has_datetimes(ds))
    tick = int(times.get_indexer(pd.Index([wanted]), method="nearest")[0])
    if abs(times[tick] - wanted) > step_of(ds) * (0 if has_datetimes(ds) else 1e-6):
        raise ValueError(
            f"There is no tick at {time}. The nearest is {times[tick]}; "
            f"the ticks run from {times[0]} to {times[-1]}{clock_name(ds)}."
        )
    return tick


def clock_name(ds: xr.Dataset) -> str:
    """What to write after a time: " UTC" if the data came with a zone."""
    return " UTC" if "timezone" in ds.attrs else ""


def local_time(ds: xr.Dataset, times: Array | pd.Series | pd.Index) -> pd.DatetimeIndex:
    """Times as a wall clock showed them where the data was taken."""
    return to_local(times, ds.attrs.get("timezone", "UTC"))


def hours_text(ds: xr.Dataset) -> str:
    """Say which clock the hours of `local_time` are on, for any table or plot that goes by hour."""
    zone = ds.attrs.get("timezone")
    if zone is None:
        return "hours as written"
    return "hours in UTC" if zone == "UTC" else f"local hours, {zone_label(zone)}"
