"""Choose the clock that fixes are resampled to, and the longest gap that is bridged."""

from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core import clock as clocks
from clustlife_nb.core.clock import Clock
from clustlife_nb.core.histogram import Histogram
from clustlife_nb.core.interpolation import TimedTracks, parked_gaps
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.arguments import Duration, duration, duration_text, moment, positive
from clustlife_nb.resampling.fleet import Fleet, InMemory, Tracks
from clustlife_nb.resampling.limits import refuse_long_axis

Moment = str | float | datetime | np.datetime64

_ROUND_STEPS = "1s 2s 5s 10s 15s 30s 1min 2min 5min 10min 15min 30min 1h 2h 3h 6h 12h 1D"


class Timing(NamedTuple):
    """What is decided for the whole fleet, so that each part can be resampled on its own."""

    clock: Clock
    span: Array
    geographic: bool
    parked: float | None  # A radius.
    max_gap: float | None = None  # In ticks, if it was given.
    fleet_medians: tuple[float, ...] = ()  # Of the intervals in ticks, if the fleet is in parts.

    def in_ticks(self, tracks: Tracks) -> Array:
        """The times of the fixes, in ticks since the first."""
        return self.clock.in_ticks(_with_span(tracks.times, self.span))[: len(tracks.times)]

    def apply(self, tracks: Tracks) -> TimedTracks:
        """The tracks on this clock, with their limits."""
        times, offsets, points = self.in_ticks(tracks), tracks.offsets, tracks.points
        if self.max_gap is None:
            max_gaps = clocks.default_max_gaps(times, offsets, self.fleet_medians)
        else:
            max_gaps = np.full(len(tracks.trajectory), self.max_gap)
        if self.parked is None:
            parked = np.zeros(len(times), bool)
        else:
            parked = parked_gaps(points, offsets, self.parked, self.geographic)
        return TimedTracks(tracks.trajectory, offsets, times, points, tracks.kept, max_gaps, parked)


def choose_timing(
    fleet: Fleet,
    step: Duration | None,
    origin: Moment | None,
    max_gap: Duration | None,
    parked: float | None,
) -> Timing:
    """Check the arguments of `resample`, and find the defaults for those that are None."""
    radius = None if parked is None else positive("parked", parked)
    timing = Timing(_choose_clock(fleet, step, origin), fleet.span, "lon" in fleet.axes, radius)
    if max_gap is not None:
        limit = _as_number(duration("max_gap", max_gap, fleet.datetimes))
        return timing._replace(max_gap=limit / timing.clock.step)
    if isinstance(fleet.parts, InMemory):
        return timing

    def histograms(part: Tracks) -> list[Histogram]:
        counted = partial(clocks.counted_intervals, timing.in_ticks(part), part.offsets)
        return [Histogram.of(counted(shortest)[0]) for shortest in clocks.COUNTINGS]

    by_counting = zip(*fleet.each(histograms), strict=True)
    return timing._replace(fleet_medians=tuple(Histogram.joined(h).median() for h in by_counting))


def time_axis(clock: Clock, dtype: np.dtype) -> Array:
    """The ticks, of the same kind as the fixes' times where they can be."""
    times = clock.times()
    return times if dtype.kind == "i" and (times % 1).any() else times.astype(dtype)


def as_duration(number: float, datetimes: bool) -> pd.Timedelta | float:
    """A length on the clock, as users give it."""
    return pd.Timedelta(number) if datetimes else number


def _choose_clock(fleet: Fleet, step: Duration | None, origin: Moment | None) -> Clock:
    length: float | None
    if step is not None:
        length = _as_number(duration("step", step, fleet.datetimes))
    elif (length := _regular_step(fleet)) is None:
        raise ValueError(
            "The fixes do not share a regular clock, so give a step. "
            f"Try step={_suggested_step(fleet)!r}, about their usual interval."
        )
    if origin is not None:
        zero = _as_number(moment("origin", origin, fleet.datetimes))
    else:
        zero = fleet.span[0].item() if step is None or _in_phase(fleet, length) else 0
    clock = clocks.clock_over(fleet.span, zero, length)

    text = duration_text(as_duration(length, fleet.datetimes))
    if clock.n_ticks < 1:
        raise ValueError(
            f"No multiple of step={text} lies between the first fix and the last. "
            "Use a shorter one."
        )
    refuse_long_axis(fleet, clock.n_ticks, text)
    return clock


def _regular_step(fleet: Fleet) -> int | float | None:
    """The step of the clock that all fixes share, if they do.

    Any times in whole seconds lie on a one-second clock, so the step must also be one at which a
    fair part of the fixes (a tenth) do follow each other.
    """
    span = np.ptp(fleet.span).item()
    if not span:
        return 10**9 if fleet.datetimes else 1.0
    step = _intervals(fleet).quantile(0.1)
    # As a float, one difference is too rough to multiply by thousands.
    steps = [step] if fleet.datetimes else [float(f"{step:.4g}"), span / round(span / step)]
    return next((step for step in steps if _in_phase(fleet, step)), None)


def _suggested_step(fleet: Fleet) -> str | float:
    usual = _intervals(fleet).median()
    if not fleet.datetimes:
        return float(f"{usual:.2g}")
    if usual < 7e8:
        return duration_text(pd.Timedelta(float(f"{usual:.1g}")))
    return min(_ROUND_STEPS.split(), key=lambda s: abs(np.log(pd.Timedelta(s).value / usual)))


def _intervals(fleet: Fleet) -> Histogram:
    """The times between a trajectory's fixes; if none has two, between any fixes."""
    if fleet.intervals.counts.any():
        return fleet.intervals
    return Histogram.of(np.diff(np.unique(np.concatenate(fleet.each(lambda part: part.times)))))


def _in_phase(fleet: Fleet, step: float) -> bool:
    """Whether every fix is a whole number of steps from the first."""
    return all(fleet.each(partial(_on_ticks, fleet.span, step)))


def _on_ticks(span: Array, step: float, tracks: Tracks) -> bool:
    return clocks.all_on_ticks(_with_span(tracks.times, span), span[0].item(), step)


def _with_span(times: Array, span: Array) -> Array:
    """The rounding allowed to floats grows with the largest one, and must be alike in all parts."""
    return np.append(times, span) if times.dtype.kind == "f" else times


def _as_number(value: pd.Timedelta | pd.Timestamp | float) -> float:
    return value.value if isinstance(value, pd.Timedelta | pd.Timestamp) else value
