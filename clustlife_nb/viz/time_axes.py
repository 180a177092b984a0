"""Time axes that read in local time. What is drawn stays in UTC, as the tables have it."""

from collections.abc import Sequence

import numpy as np
from bokeh.models import (
    Axis,
    CustomJSTicker,
    CustomJSTickFormatter,
    DatetimeTicker,
    DatetimeTickFormatter,
)
from matplotlib import dates
from matplotlib.axis import XAxis
from matplotlib.ticker import Formatter, Locator
from numpy.typing import ArrayLike

from clustlife_nb.core.kernel import Array
from clustlife_nb.viz.shapes.scales import Clock

CLOCK_FORMATS = {
    **dict.fromkeys(("seconds", "minsec"), "%H:%M:%S"),
    **dict.fromkeys(("minutes", "hourmin", "hours"), "%H:%M"),
    "days": "%d %b",
    "months": "%b %Y",
    "context": "%Y-%m-%d",
    "context_which": "start",
    "boundary_scaling": False,
}
_DAY = 86_400_000  # Milliseconds.
_OFFSET = "const offset = t => offsets[Math.max(starts.findLastIndex(start => start <= t), 0)]\n"
# A wall time that the clocks skipped does not come back as itself, and gets no tick.
_TICKS = """const {start, end} = cb_data
const {major} = utc.get_ticks_no_defaults(start + offset(start), end + offset(end), 0, 6)
return major.flatMap(wall => {
    const t = wall - offset(wall - offset(wall))
    return t + offset(t) == wall && start <= t && t <= end ? [t] : []
})"""
_LABELS = "return utc.doFormat(ticks.map(t => t + offset(t)), {loc: 0})[index]"


def local_bokeh_axis(axis: Axis, clock: Clock | None) -> None:
    """Put the ticks of a Bokeh axis of dates at round local times, and label them so."""
    ticker, formatter = DatetimeTicker(), DatetimeTickFormatter(**CLOCK_FORMATS)
    starts, offsets = _changes(clock)
    if offsets.any():
        zone = {"starts": starts.tolist(), "offsets": offsets.tolist()}
        ticker = CustomJSTicker(args={"utc": ticker, **zone}, major_code=_OFFSET + _TICKS)
        formatter = CustomJSTickFormatter(args={"utc": formatter, **zone}, code=_OFFSET + _LABELS)
    axis.update(ticker=ticker, formatter=formatter)


def local_matplotlib_axis(axis: XAxis, clock: Clock | None) -> None:
    """Do the same for matplotlib."""
    ticks = _LocalTicks(clock)
    axis.set(major_locator=ticks, major_formatter=_LocalLabels(ticks))


def in_days(milliseconds: ArrayLike) -> Array:
    """Turn Bokeh's numbers for dates into matplotlib's."""
    epoch = np.array(dates.get_epoch(), "M8[ms]").astype(float)  # type: ignore[no-untyped-call]
    return np.asarray((np.asarray(milliseconds) - epoch) / _DAY)


def _changes(clock: Clock | None) -> tuple[Array, Array]:
    return (np.zeros(1), np.zeros(1)) if clock is None else clock.offsets()


class _LocalTicks(Locator):
    def __init__(self, clock: Clock | None) -> None:
        starts, offsets = _changes(clock)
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
    """Short labels with the full date under the first, as Bokeh's are."""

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
        return [f"{first}\n{self(values[0])[:10]}", *others]
