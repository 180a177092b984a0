"""The scales of a picture: its size, its clock, its units and round numbers."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from clustlife_nb.core.kernel import Array
from clustlife_nb.dataset.schema import length_units
from clustlife_nb.dataset.time_axis import clock_name, has_datetimes, step_of

WIDTH, HEIGHT = 620, 320  # Of a chart's frame. With a legend, it fits a window of 1024 pixels.


class Clock:
    """Times as steps since the first tick, so that one piece of code serves dates and numbers."""

    def __init__(self, ds: xr.Dataset) -> None:
        self._ds = ds
        self._first = ds["time"].values[0]
        self._step = step_of(ds).to_timedelta64() if has_datetimes(ds) else step_of(ds)
        self.ticks = self.steps(ds["time"].values)

    def steps(self, times: ArrayLike) -> Array:
        """Turn times into steps."""
        return np.asarray((np.asarray(times) - self._first) / self._step)

    def times(self, steps: ArrayLike) -> Array:
        """Turn steps, which may be fractions, into times."""
        step = np.timedelta64(self._step, "ns") if has_datetimes(self._ds) else self._step
        return np.asarray(self._first + np.asarray(steps, float) * step)

    def axis(self, start: float, stop: float) -> dict[str, Any]:
        """Options for a time axis between two numbers of steps."""
        options = {"xlabel": time_label(self._ds), "xlim": tuple(self.times([start, stop]))}
        if stop - start < 12 and not has_datetimes(self._ds):
            times = self._ds["time"].values[(start <= self.ticks) & (self.ticks <= stop)]
            options["xticks"] = [(time, time_text(self._ds, time)) for time in times.tolist()]
        return options


def time_text(ds: xr.Dataset, time: np.datetime64 | pd.Timestamp | float) -> str:
    """Give a time for a title."""
    if not has_datetimes(ds):
        return f"{time:.12g}"
    in_minutes = not step_of(ds) % pd.Timedelta(minutes=1) and not pd.Timestamp(time).second
    return str(pd.Timestamp(time))[: 16 if in_minutes else None] + clock_name(ds)


def time_label(ds: xr.Dataset) -> str:
    """Give the label of a time axis: "time (UTC)" if the data came with a zone."""
    return with_units("time", clock_name(ds).strip() if has_datetimes(ds) else "")


def length_label(ds: xr.Dataset, name: str) -> str:
    """Give the label of an axis of lengths, such as "eps (m)"."""
    return with_units(name, length_units(ds))


def with_units(name: str, units: str) -> str:
    """Put the units, if there are any, in brackets after a name."""
    return f"{name} ({units})" if units else name


def round_below(number: float) -> float:
    """Give the largest of ..., 0.5, 1, 2, 5, 10, ... that is at most `number`."""
    power = 10.0 ** math.floor(math.log10(number))
    return max((digit * power for digit in (2, 5) if digit * power <= number), default=power)
