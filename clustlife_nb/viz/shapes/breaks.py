"""A time axis on which the long breaks between separate days, or between bursts, are closed up."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.blocks import map_blocks
from clustlife_nb.datamodel.storage import Block
from clustlife_nb.datamodel.time_axis import local_time
from clustlife_nb.viz.shapes.labels import uncrowded
from clustlife_nb.viz.shapes.scales import WIDTH, Clock, round_below

# With more breaks than this, their marks would be under a pixel wide.
_MOST_BREAKS = 120
# The width of one closed break, and of all together, against that of the ticks with data.
_WIDEST_BREAK, _ALL_BREAKS = 0.02, 0.25
_LABEL_WIDTH = 75  # Pixels.
_ROUND_SECONDS = [1, 10, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86400, 7 * 86400, 28 * 86400]


def clock_for(ds: xr.Dataset) -> Clock:
    """Give the clock for a plot of the whole run: closed up, if breaks take most of its time.

    A break is a run of ticks at which no two trajectories have a position, so that no cluster
    could be seen. A time when all were seen apart is a finding, and keeps its width.
    """

    def has_company(frames: Frames, block: Block) -> Array:
        return np.diff(block.own(frames).offsets) > 1

    has_data = np.concatenate(list(map_blocks(has_company, ds, "Looking for breaks")))
    breaks = np.flatnonzero(np.diff(has_data, prepend=True, append=True)).reshape(-1, 2)
    lengths = breaks[:, 1] - breaks[:, 0]
    longest = np.sort(np.argsort(-lengths, kind="stable")[:_MOST_BREAKS])
    longest = longest[lengths[longest] > max(_WIDEST_BREAK * has_data.sum(), 2)]
    if not has_data.any() or 2 * lengths[longest].sum() <= len(has_data):
        return Clock(ds)
    width = has_data.sum() * min(_WIDEST_BREAK, _ALL_BREAKS / len(longest))
    return ClosedClock(ds, breaks[longest], max(int(width), 1))


class ClosedClock(Clock):
    """A clock that gives each break `width` steps. Its axis is of those steps, with dated labels.

    Each row of `breaks` is a break's first tick and the tick after its last. Of ticks 0 to 7, with
    the break (2, 6) and a width of 1, the ticks 0, 1, 2, 6 and 7 lie at the steps 0 to 4.
    """

    def __init__(self, ds: xr.Dataset, breaks: Array, width: int) -> None:
        super().__init__(ds)
        self._real, self.has_dates = Clock(ds), False
        is_shown = np.ones(len(self._times), bool)
        for first, stop in breaks:
            is_shown[first + width : stop] = False
        self.shown = np.flatnonzero(is_shown)
        self.ticks = np.interp(np.arange(len(is_shown)), self.shown, np.arange(len(self.shown)))
        begins = self.ticks[breaks[:, 0]] - 0.5
        self.breaks = np.column_stack([begins, begins + width])
        self._wall = pd.Index(self._times[self.shown])
        if self._real.has_dates:
            self._wall = local_time(ds, self._wall)

    def steps(self, times: ArrayLike) -> Array:
        """Turn times of the data into steps."""
        return np.asarray(np.interp(self._real.steps(times), self._real.ticks, self.ticks))

    def times(self, steps: ArrayLike) -> Array:
        """Give the places of steps on the axis, which are those same numbers."""
        return np.asarray(steps, float)

    def tooltips(self, times: ArrayLike) -> Array:
        """Write times of the data, as a plain clock does."""
        return self._real.tooltips(times)

    def text(self, time: np.datetime64 | pd.Timestamp | float) -> str:
        """Write a time of the data, as a plain clock does."""
        return self._real.text(time)

    def axis(self, start: float, stop: float) -> dict[str, Any]:
        """Label where the longest stretches of data begin, and round times where there is room."""
        label_steps = _LABEL_WIDTH * (stop - start) / WIDTH
        begins = np.append(0, self.breaks[:, 1] + 0.5)
        ends = np.append(self.breaks[:, 0], len(self.shown))
        wanted = np.append(begins[np.argsort(begins - ends)], self._round_steps(label_steps))
        has_data = wanted < ends[begins.searchsorted(wanted, "right") - 1]
        wanted = wanted[has_data & (start <= wanted) & (wanted <= stop)]
        middles = np.column_stack([wanted, np.zeros(len(wanted))])
        steps = np.sort(wanted[uncrowded(middles, np.full(middles.shape, label_steps))]).astype(int)
        ticks = list(zip(steps.tolist(), self._labels(self._wall[steps]), strict=True))
        return {"xlabel": self.label, "xlim": (start, stop), "xticks": ticks}

    def _round_steps(self, least: float) -> Array:
        """Give the steps at which a round time begins, such as each hour, `least` or more apart."""
        if not self._real.has_dates:
            counts = self._wall.to_numpy() // round_below(2.5 * least * self._step)
        else:
            units = (np.timedelta64(seconds, "s") for seconds in _ROUND_SECONDS)
            unit = next((u for u in units if u / self._step >= least), np.timedelta64(182, "D"))
            counts = (self._wall.to_numpy() - np.datetime64(0, "s")) // unit
        return np.flatnonzero(np.diff(counts)) + 1

    def _labels(self, times: pd.Index) -> list[str]:
        """Write the time of day, and under it the date: under the first only, if all share it."""
        if not isinstance(times, pd.DatetimeIndex):
            return [self.text(time) for time in times]
        hours, dates = times.strftime("%H:%M"), times.strftime("%Y-%m-%d")
        if times.floor("min").has_duplicates:
            hours = times.strftime("%H:%M:%S")
        is_one_day = dates.nunique() == 1
        return list(hours.where(dates.duplicated() & is_one_day, hours + "\n" + dates))
