"""Time axes that read in local time. What is drawn stays in UTC, as the tables have it."""

import numpy as np
from bokeh.models import (
    Axis,
    CustomJSTicker,
    CustomJSTickFormatter,
    DatetimeTicker,
    DatetimeTickFormatter,
)

from clustlife_nb.core.kernel import Array
from clustlife_nb.viz.shapes.scales import Clock

_FORMATS = {
    **dict.fromkeys(("seconds", "minsec"), "%H:%M:%S"),
    **dict.fromkeys(("minutes", "hourmin", "hours"), "%H:%M"),
    "days": "%d %b",
    "months": "%b %Y",
}
# Under the first label goes what the labels leave out.
_CONTEXTS = dict.fromkeys(["microseconds", "milliseconds", *_FORMATS], "%Y-%m-%d")
_CONTEXTS |= {"days": "%Y", "months": " ", "years": " "}
_LABEL_WIDTH = 80  # In pixels, with room between labels.
_OFFSET = "const offset = t => offsets[Math.max(starts.findLastIndex(start => start <= t), 0)]\n"
# A wall time that the clocks skipped does not come back as itself, and gets no tick.
_TICKS = """const {start, end} = cb_data
const {major} = utc.get_ticks_no_defaults(start + offset(start), end + offset(end), 0, n_ticks)
return major.flatMap(wall => {
    const t = wall - offset(wall - offset(wall))
    return t + offset(t) == wall && start <= t && t <= end ? [t] : []
})"""
_LABELS = "return utc.doFormat(ticks.map(t => t + offset(t)), {loc: 0})[index]"


def local_bokeh_axis(axis: Axis, clock: Clock | None, width: int | None = None) -> None:
    """Put the ticks of a Bokeh axis of dates at round local times, and label them so."""
    context = DatetimeTickFormatter(**_CONTEXTS, boundary_scaling=False)
    formatter = DatetimeTickFormatter(**_FORMATS, context=context, context_which="start")
    n_ticks = min(6, width // _LABEL_WIDTH) if width else 6
    ticker = DatetimeTicker(desired_num_ticks=n_ticks)
    starts, offsets = clock_changes(clock)
    if offsets.any():
        zone = {"starts": starts.tolist(), "offsets": offsets.tolist(), "n_ticks": n_ticks}
        ticker = CustomJSTicker(args={"utc": ticker, **zone}, major_code=_OFFSET + _TICKS)
        formatter = CustomJSTickFormatter(args={"utc": formatter, **zone}, code=_OFFSET + _LABELS)
    axis.update(ticker=ticker, formatter=formatter)


def clock_changes(clock: Clock | None) -> tuple[Array, Array]:
    """Give the clock's `offsets`. Without a clock, times read as they are."""
    return (np.zeros(1), np.zeros(1)) if clock is None else clock.offsets()
