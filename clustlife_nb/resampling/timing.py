"""Choose the clock that fixes are resampled to, and the longest gap that is bridged."""

import math
from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core.histogram import Histogram
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.resampling import clock as clocks
from clustlife_nb.core.resampling.clock import Clock
from clustlife_nb.core.resampling.interpolation import parked_gaps
from clustlife_nb.core.resampling.intervals import (
    Intervals,
    straying,
    travel,
    usual_intervals,
    usual_move,
)
from clustlife_nb.core.resampling.tracks import ROUNDING, TimedTracks
from clustlife_nb.datamodel.arguments import Duration, duration, duration_text, moment, positive
from clustlife_nb.resampling.fleet import Fleet, Parts, Tracks, by_trajectory
from clustlife_nb.resampling.limits import refuse_long_axis

Moment = str | float | datetime | np.datetime64

_ROUND_STEPS = "1s 2s 5s 10s 15s 30s 1min 2min 5min 10min 15min 30min 1h 2h 3h 6h 12h 1D"
_ROUND_TIMES = "1h 30min 15min 5min 1min 30s 10s 5s 1s 100ms 10ms 1ms"
# The pace of the fleet is told from so many moves: in all; and of each trajectory, least and most.
_SAMPLED_MOVES, _SAMPLED_MOVES_EACH = 50_000, (4, 32)


class Timing(NamedTuple):
    """What is decided for the whole fleet, so that each part can be resampled on its own."""

    clock: Clock
    step: float  # in seconds, or the data's own unit
    geographic: bool
    parked: float | None  # a radius
    n_fixes: int
    interval: float  # the fleet's usual one, in ticks like those below
    outage: float
    usual_move: float  # how far the fleet goes in its interval, or in a step if that is longer
    max_gaps: Array  # for each trajectory
    too_slow: Array  # for each trajectory: whether the default limit was cut short


def put_on_clock(
    fleet: Fleet,
    step: Duration | None,
    origin: Moment | None,
    max_gap: Duration | None,
    parked: float | None,
) -> tuple[Parts[TimedTracks], Timing]:
    """Check the arguments of `resample`, and apply them or their defaults."""
    radius = None if parked is None else positive("parked", parked)
    clock, geographic = _choose_clock(fleet, step, origin), "lon" in fleet.axes
    tracks = fleet.parts.map(partial(_in_ticks, clock, fleet.span))

    def survey(part: TimedTracks) -> tuple[Array, ...]:
        return np.diff(part.offsets), *usual_intervals(part, geographic)

    n_fixes, *columns = by_trajectory(tracks, survey)
    usual = Intervals(*columns)
    intervals, outage, is_slow = usual.intervals(), usual.outage(), usual.is_slow()
    max_gaps, too_slow = usual.max_gaps(), np.zeros_like(is_slow)
    n_sampled = int(np.clip(_SAMPLED_MOVES // len(n_fixes), *_SAMPLED_MOVES_EACH))
    (travelled,) = by_trajectory(
        tracks, lambda part: (travel(part, n_sampled, outage, geographic),)
    )
    move = usual_move(travelled, outage)
    if max_gap is not None:
        max_gaps[:] = _as_number(duration("max_gap", max_gap, fleet.datetimes)) / clock.step
    elif is_slow.any():
        # A slow one is not bridged if its lines are farther off than the fleet moves between
        # fixes. One that stands still, or goes straight, is where its line says.
        (off,) = by_trajectory(
            tracks, lambda part: (straying(part, is_slow[part.trajectory], geographic),)
        )
        too_slow = off > move + ROUNDING
        max_gaps[too_slow] = outage
        intervals[is_slow & ~too_slow] = np.inf  # Their lines need no guide.

    def with_limits(part: TimedTracks) -> TimedTracks:
        if radius is not None:
            part = part._replace(parked=parked_gaps(part.points, part.offsets, radius, geographic))
        own = part.trajectory
        return part._replace(max_gaps=max_gaps[own], intervals=intervals[own])

    unit = clock.step / (1e9 if fleet.datetimes else 1)
    facts = int(n_fixes.sum()), usual.of_fleet(), outage, move, max_gaps, too_slow
    return tracks.map(with_limits), Timing(clock, unit, geographic, radius, *facts)


def _in_ticks(clock: Clock, span: Array, tracks: Tracks) -> TimedTracks:
    """The tracks on the clock, as yet with no limits."""
    times = clock.in_ticks(_with_span(tracks.times, span))[: len(tracks.times)]
    none, parked = np.full(len(tracks.trajectory), np.inf), np.zeros(len(times), bool)
    trajectory, offsets, _, points, kept = tracks
    return TimedTracks(trajectory, offsets, times, points, kept, none, none, parked)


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
    elif step is None or _in_phase(fleet, length):
        zero = fleet.span[0].item()
    else:
        zero = _scheduled_phase(fleet, length)
    clock = clocks.clock_over(fleet.span, zero, length)

    text = duration_text(as_duration(length, fleet.datetimes))
    if clock.n_ticks < 1:
        raise ValueError(
            f"No multiple of step={text} lies between the first fix and the last. "
            "Use a shorter one."
        )
    refuse_long_axis(fleet, clock.n_ticks, text)
    return clock


def _scheduled_phase(fleet: Fleet, step: float) -> float:
    """The round time, within a step of the epoch, at which most fixes were due; or else 0."""
    units = round_units(step, fleet.datetimes)
    # Fixes that come several times a step have as many phases, and any one of them will do.
    per_step = max(round(step / (fleet.intervals.median() or step)), 1)
    for period in dict.fromkeys([step, step // per_step if fleet.datetimes else step / per_step]):
        counts = fleet.phase_counts(period)
        for peak in clocks.peaks_in(counts, period, 1):
            phase = clocks.round_time(peak, period, units)
            if peak.n_fixes > counts.sum() / 2 and phase is not None:
                return phase
    return 0


def round_units(period: float, datetimes: bool) -> list[float]:
    """The units of which a round time within this period is a multiple, the roundest first."""
    if datetimes:
        # None is over an hour, so that a clock that is an hour ahead gives the same ticks.
        return [pd.Timedelta(unit).value for unit in _ROUND_TIMES.split()]
    return [10.0 ** (math.floor(math.log10(period)) - digits) for digits in range(5)]


def round_length(length: float, datetimes: bool) -> float:
    """A length on the clock as one would type it: within a twentieth of the given one.

    >>> round_length(23.96, False), pd.Timedelta(round_length(pd.Timedelta("479min").value, True))
    (24.0, Timedelta('0 days 08:00:00'))
    """
    if not datetimes:
        return float(f"{length:.2g}")
    rounded = (round(length / unit) * unit for unit in round_units(length, True))
    return next((each for each in rounded if abs(each - length) <= length / 20), round(length))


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
