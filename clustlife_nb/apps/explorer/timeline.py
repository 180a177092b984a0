"""The explorer's time axis, with an alluvial diagram or a storyline on it."""

import numpy as np
import pandas as pd
import xarray as xr
from bokeh.models import BasicTicker, DatetimeAxis, LinearAxis, Span

from clustlife_nb.apps.explorer.canvas import PLAIN_AXIS, Canvas, span
from clustlife_nb.apps.explorer.diagrams import Bands, Choice, Lines
from clustlife_nb.apps.explorer.state import ALLUVIAL, STORYLINE
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.blocks import between
from clustlife_nb.viz import theme
from clustlife_nb.viz.shapes.herds import Herds
from clustlife_nb.viz.shapes.scales import Clock, time_label
from clustlife_nb.viz.time_axes import local_bokeh_axis


class Timeline(Canvas):
    """The clusters through time. `ticks` are the ends of the range that is laid out."""

    def __init__(self) -> None:
        super().__init__("width", (620, 230), x_axis_type=None, y_axis_label="members")
        plot = self.figure
        plot.grid.visible = False
        self._axes = {True: DatetimeAxis(), False: LinearAxis()}
        for axis in self._axes.values():
            axis.update(**PLAIN_AXIS)
            plot.add_layout(axis, "below")
        self._bands, self._lines = Bands(self), Lines(self)
        self._kind = ALLUVIAL
        self.cursor = Span(dimension="height", line_color=theme.INK, line_dash="dashed")
        plot.add_layout(self.cursor)

    @property
    def diagram(self) -> Bands | Lines:
        """The diagram on show."""
        return self._bands if self._kind == ALLUVIAL else self._lines

    def open(self, ds: xr.Dataset) -> None:
        """Take in all of a new Dataset."""
        clock = Clock(ds)
        self._times = clock.numbers(ds["time"].values)
        self._step = np.ptp(clock.numbers(clock.times([0, 1])))
        if clock.has_dates:
            local_bokeh_axis(self._axes[True], clock)
        for datetimes, axis in self._axes.items():
            axis.update(visible=datetimes == clock.has_dates, axis_label=time_label(ds))
        self._axes[False].ticker = self._times.tolist() if len(self._times) < 8 else BasicTicker()
        self.zoom_out()

    def zoom_out(self) -> None:
        """Take in all the ticks."""
        self.ticks, self._is_moved, self.is_stale = (0, len(self._times)), False, True
        edge = 0.3 * self._step + 0.021 * np.ptp(self._times)
        self._span(self._times[[0, -1]] + [-edge, edge])

    def zoom_in(self, tick: int) -> None:
        """Take in a third as many ticks, round one of them."""
        width = max(np.ptp(self.ticks) // 3, 2)
        first = int(np.clip(tick - width // 2, 0, max(len(self._times) - width, 0)))
        self.ticks = first, min(first + int(width), len(self._times))
        self._is_moved, self.is_stale = False, True

    def follow(self, corners: Array) -> None:
        """Narrow or widen to the times that the user has moved to, with at least two ticks."""
        start, end = corners[:, 0]
        # A storyline's names take up the ends of the view.
        inset = self._margin * (end - start) if self._kind == STORYLINE else 0
        first, stop = self._times.searchsorted([start + inset, end - inset]).tolist()
        self._is_moved = True
        first = max(min(first, len(self._times) - 2), 0)
        self.ticks = first, min(max(stop, first + 2), len(self._times))

    def draw(
        self, kind: str, ds: xr.Dataset, events: pd.DataFrame, herds: Herds, choice: Choice
    ) -> None:
        """Lay out the ticks in view, as a diagram of this kind."""
        self._kind, self.is_stale = kind, False
        ds, view = between(ds, *self.ticks), self.figure.x_range
        self.fill(**dict.fromkeys(self.sources))
        steps = (view.end - view.start) / self._step if self._is_moved else None
        if (ends := self.diagram.draw(ds, events, herds, choice, steps)) is not None:
            self._margin = (-0.5 - ends[0]) / np.ptp(ends)
            clock = Clock(ds)
            self._span(clock.numbers(clock.times(ends)))
        self._bands.show_key(kind == ALLUVIAL)
        self.diagram.outline(choice.cluster)

    def point_at(self, tick: int) -> None:
        """Move the cursor."""
        self.cursor.location = self._times[tick]

    def under(self, x: float, y: float) -> tuple[int, Choice]:
        """Find the tick at a point, and what is drawn there."""
        tick = int(np.clip(abs(self._times - x).argmin(), self.ticks[0], self.ticks[1] - 1))
        return tick, self.diagram.under(x, y, self._times[tick], tick - self.ticks[0])

    def _span(self, ends: Array) -> None:
        if self.ticks == (0, len(self._times)):
            self.figure.x_range.bounds = tuple(ends.tolist())
        else:
            low, high = self.figure.x_range.bounds
            self.figure.x_range.bounds = float(min(low, ends[0])), float(max(high, ends[1]))
        span(self.figure.x_range, *ends)
