"""The scales of a picture: its size, its clock, its units and round numbers."""

import math
import re
from datetime import timezone
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.schema import length_units
from clustlife_nb.datamodel.time_axis import has_datetimes, step_of
from clustlife_nb.io.zones import to_local, zone_label

WIDTH, HEIGHT = 620, 320  # Of a chart's frame. With a legend, it fits a window of 1024 pixels.


class Clock:
    """Times as steps since the first tick, so that one piece of code serves dates and numbers.

    It does not hold the Dataset, so shapes that hold it are small enough to send to a process.
    """

    def __init__(self, ds: xr.Dataset) -> None:
        self._times, self.has_dates = ds["time"].values, has_datetimes(ds)
        self._first = self._times[0]
        self._step = step_of(ds).to_timedelta64() if self.has_dates else step_of(ds)
        self._zone, self._zone_text = ds.attrs.get("timezone", "UTC"), zone_text(ds)
        self.label, self.ticks = time_label(ds), (self._times - self._first) / self._step
        # A `ClosedClock` leaves ticks out, and has breaks: where each begins and ends, in steps.
        self.shown, self.breaks = np.arange(len(self._times)), np.empty((0, 2))

    def steps(self, times: ArrayLike) -> Array:
        """Turn times into steps."""
        return np.asarray((np.asarray(times) - self._first) / self._step)

    def times(self, steps: ArrayLike) -> Array:
        """Turn steps, which may be fractions, into times."""
        step = np.timedelta64(self._step, "ns") if self.has_dates else self._step
        return np.asarray(self._first + np.asarray(steps, float) * step)

    def time_at(self, steps: ArrayLike) -> Array:
        """Give the time of the first tick at or after each of the steps, or else of the last."""
        following = self.ticks[self.shown].searchsorted(np.asarray(steps))
        return np.asarray(self._times[self.shown.take(following, mode="clip")])

    def numbers(self, times: ArrayLike) -> Array:
        """Turn times into Bokeh's numbers, which for dates are milliseconds."""
        times = np.asarray(times)
        if self.has_dates:
            return np.asarray((times - np.datetime64(0, "ms")) / np.timedelta64(1, "ms"))
        return np.asarray(times, float)

    def texts(self, times: ArrayLike) -> Array:
        """Write times in local time, for a column whose heading names the zone."""
        times = np.asarray(times)
        return np.asarray((to_local(times, self._zone) if self.has_dates else times).astype(str))

    def tooltips(self, times: ArrayLike) -> Array:
        """Write times in local time and with their zone, where that is known."""
        pairs = zip(self.texts(times), self._zones(np.asarray(times)), strict=True)
        return np.array([f"{text} {zone}".strip() for text, zone in pairs], object)

    def _zones(self, times: Array) -> list[str]:
        """Name the zone of each time. Of a clock with several offsets, that is its own offset."""
        if not self.has_dates or "," not in self._zone_text:
            return [self._zone_text if self.has_dates else ""] * len(times)
        offsets = to_local(times, self._zone) - pd.DatetimeIndex(times)
        return [str(timezone(offset.to_pytimedelta())) for offset in offsets]

    def text(self, time: np.datetime64 | pd.Timestamp | float) -> str:
        """Write a time for a title: in local time and with its zone, where that is known."""
        if not self.has_dates:
            return f"{time:.12g}"
        local = to_local(pd.Index([time]), self._zone)[0]
        in_minutes = not self._step % np.timedelta64(1, "m") and not local.second
        (zone,) = self._zones(pd.Index([time]).to_numpy())
        return f"{str(local)[: 16 if in_minutes else None]} {zone}".strip()

    def offsets(self) -> tuple[Array, Array]:
        """Give when each offset of the local clock from UTC starts, and the offsets, as numbers."""
        first, last = pd.DatetimeIndex(self._times[[0, -1]])
        # Clocks change on a quarter hour. Over years, a few hours are less than a pixel.
        every = "15min" if last - first < pd.Timedelta(days=400) else "6h"
        utc = pd.date_range(first.floor(every), last.ceil(every), freq=every)
        offsets = self.numbers(to_local(utc, self._zone)) - self.numbers(utc)
        changes = np.diff(offsets, prepend=np.inf) != 0
        return self.numbers(utc)[changes], offsets[changes]

    def axis(self, start: float, stop: float) -> dict[str, Any]:
        """Give `theme.framed` the options for a time axis between two numbers of steps."""
        options = {"xlabel": self.label, "xlim": tuple(self.times([start, stop]))}
        if self.has_dates:
            return {**options, "clock": self}
        if stop - start < 12:
            times = self._times[(start <= self.ticks) & (self.ticks <= stop)]
            options["xticks"] = [(time, self.text(time)) for time in times.tolist()]
        return options


def time_text(ds: xr.Dataset, time: np.datetime64 | pd.Timestamp | float) -> str:
    """Write one time as `Clock.text` does."""
    return Clock(ds).text(time)


def zone_text(ds: xr.Dataset) -> str:
    """Name the local clock, such as "Europe/London" or "UTC-05:00". Empty if it is unknown."""
    return re.sub(r"(?<!\S)(?=[+-]\d)", "UTC", zone_label(ds.attrs.get("timezone", "")))


def time_label(ds: xr.Dataset) -> str:
    """Give the label of a time axis, such as "time (Europe/London)"."""
    return with_units("time", zone_text(ds) if has_datetimes(ds) else "")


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


def round_ticks(low: float, high: float) -> list[tuple[float, str]]:
    """Give round places along a logarithmic axis, with their labels in full."""
    ticks = sorted({round_below(value) for value in np.geomspace(low, high, 200)})
    ticks = ticks[:: 3 if len(ticks) > 13 else 1]
    return [(tick, f"{tick:,.10g}") for tick in ticks if tick >= low]
