"""Time axes in matplotlib that read in local time, as `time_axes` gives Bokeh."""

from collections.abc import Sequence

import numpy as np
from matplotlib import dates
from matplotlib.axis import XAxis
from matplotlib.ticker import Formatter, Locator
from numpy.typing import ArrayLike

from clustlife_nb.core.kernel import Array
from clustlife_nb.viz.shapes.scales import Clock
from clustlife_nb.viz.time_axes import clock_changes

_DAY = 86_400_000  # Milliseconds.


def local_matplotlib_axis(axis: XAxis, clock: Clock | None) -> None:
    """Put the ticks of an axis of dates at round local times, and label them so."""
    ticks = _LocalTicks(clock)
    axis.set(major_locator=ticks, major_formatter=_LocalLabels(ticks))


def in_days(milliseconds: ArrayLike) -> Array:
    """Turn Bokeh's numbers for dates into matplotlib's."""
    epoch = np.array(dates.get_epoch(), "M8[ms]").astype(float)  # type: ignore[no-untyped-call]
    return np.asarray((np.asarray(milliseconds) - epoch) / _DAY)


class _LocalTicks(Locator):
    def __init__(self, clock: Clock | None) -> None:
        starts, offsets = clock_changes(clock)
        self.starts, self.offsets = in_days(starts), offsets / _DAY
        self.utc = dates.AutoDateLocator(minticks=4, maxticks=9)  # type: ignore[no-untyped-call]

    def offset(self, days: Array) -> Array:
        return np.asarray(self.offsets[np.searchsorted(self.starts[1:], days, "right")])

    def __call__(self) -> list[float]:
        ends = np.array(self.axis.get_view_interval())  # type: ignore[union-attr]
        wall = self.utc.tick_values(*dates.num2date(ends + self.offset(ends)))  # type: ignore[no-untyped-call]
        days = wall - self.offset(wall - self.offset(wall))
        exists = abs(days + self.offset(days) - wall) < 1e-6
        return list(days[exists & (ends[0] <= days) & (days <= ends[1])])


class _LocalLabels(Formatter):
    """Short labels, with what they leave out under the first, as Bokeh's are."""

    def __init__(self, ticks: _LocalTicks) -> None:
        formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S.%f"]
        at_zero = ["%Y", "%b %Y", "%d %b", "%d %b", *formats[4:]]
        self.ticks = ticks
        self.utc = dates.ConciseDateFormatter(ticks.utc, None, formats, None, at_zero, False)  # type: ignore[no-untyped-call]

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{dates.num2date(x + self.ticks.offset(np.array(x))):%Y-%m-%d %H:%M:%S}"  # type: ignore[no-untyped-call]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        wall = np.array(values) + self.ticks.offset(np.array(values))
        if not len(wall):
            return []
        first, *others = self.utc.format_ticks(wall)  # type: ignore[no-untyped-call]
        date = self(values[0])[:10]
        context = date if ":" in first else "" if date[:4] in first else date[:4]
        return [f"{first}\n{context}".strip(), *others]
