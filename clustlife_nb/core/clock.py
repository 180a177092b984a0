"""Universal time: the ticks, and where the fixes fall among them.

Times are int64 nanoseconds, for datetimes, or float64.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.histogram import Histogram
from clustlife_nb.core.kernel import Array, kernel, read_only

_ON_TICK = 1e-6  # In ticks: how far rounding may have moved a plain number off its tick.
_OWN_MEDIAN_NEEDS = 20  # fixes
COUNTINGS = 0.0, 1.0  # The shortest interval that counts, in ticks: any, and then a step.
_USUAL_GAPS = 3  # This many usual intervals are bridged.


class Clock(NamedTuple):
    """Ticks at `origin + k * step`, for `n_ticks` whole numbers k from `first`."""

    origin: int | float
    step: int | float
    first: int
    n_ticks: int

    def times(self) -> Array:
        """The time of each tick."""
        times = self.origin + np.arange(self.first, self.first + self.n_ticks) * self.step
        # So that 3 * 0.1 is the 0.3 that people type.
        decimals = 9 - math.floor(math.log10(self.step))
        return times.round(decimals) if times.dtype.kind == "f" else times

    def in_ticks(self, times: Array) -> Array:
        """Times as ticks since the first; a whole number exactly when on a tick."""
        return _in_ticks(times, self.origin + self.first * self.step, self.step)


def _in_ticks(times: Array, origin: float, step: float) -> Array:
    if times.dtype.kind == "i":
        return _divide_exactly(read_only(times), origin, step, np.empty(len(times)))
    largest = max(-times.min(initial=0), times.max(initial=0))
    slack = max(_ON_TICK, 4 * float(np.spacing(largest)) / step)
    ticks = (times - origin) / step
    whole = np.rint(ticks)
    return np.where(np.abs(ticks - whole) <= slack, whole, ticks)


@kernel
def _divide_exactly(times: Array, origin: float, step: float, ticks: Array) -> Array:
    for fix in range(len(times)):
        whole, rest = divmod(times[fix] - origin, step)
        ticks[fix] = whole + rest / step
    return ticks


def all_on_ticks(times: Array, origin: float, step: float) -> bool:
    """Whether every time is a whole number of steps from `origin`."""
    # The first few usually settle it.
    ticks = (_in_ticks(some, origin, step) for some in (times[:100], times))
    return all(np.array_equal(some, np.rint(some)) for some in ticks)


def clock_over(span: Array, origin: float, step: float) -> Clock:
    """The multiples of `step` from `origin` that lie within the span, given as two times.

    >>> clock_over(np.array([0.05, 0.3]), 0.0, 0.1).times()
    array([0.1, 0.2, 0.3])
    """
    if span.dtype.kind == "i":  # Exactly: floats cannot tell nanoseconds apart.
        start, end = (int(time) - origin for time in span)
        first, last = int(-(-start // step)), int(end // step)
    else:
        start, end = _in_ticks(span, origin, step)
        first, last = math.ceil(start), math.floor(end)
    return Clock(origin, step, first, last - first + 1)


def intervals(times: Array, tracks: Array) -> Array:
    """The times between consecutive fixes of each trajectory, whose offsets are `tracks`."""
    return np.delete(np.diff(times), tracks[1:-1] - 1)


def counted_intervals(times: Array, tracks: Array, shortest: float) -> tuple[Array, Array]:
    """The intervals between counted fixes, and each trajectory's offset among them.

    A fix is not counted if it comes less than `shortest` after the last one that was.

    >>> counted_intervals(np.array([0, 0.1, 0.2, 3, 3.1, 7]), np.array([0, 6]), 1.0)
    (array([3., 4.]), array([0, 2]))
    """
    return _counted_intervals(times, tracks, shortest, np.empty(len(times)))


@kernel
def _counted_intervals(
    times: Array, tracks: Array, shortest: float, gaps: Array
) -> tuple[Array, Array]:
    offsets = np.zeros(len(tracks), np.int64)
    n_gaps = 0
    for track in range(len(tracks) - 1):
        counted = times[tracks[track]]
        for time in times[tracks[track] + 1 : tracks[track + 1]]:
            if time - counted >= shortest - _ON_TICK:
                gaps[n_gaps], counted = time - counted, time
                n_gaps += 1
        offsets[track + 1] = n_gaps
    return gaps[:n_gaps], offsets


def default_max_gaps(times: Array, tracks: Array, fleet: Sequence[float] = ()) -> Array:
    """For each trajectory, in ticks: three times its usual interval, and at least two.

    That is its median interval, unless it reports in bursts. Those show when fixes within one step
    count as one: the median is then too long to be bridged otherwise. A trajectory with too few
    fixes to judge by takes the fleet's two medians, which must be given if these are only some of
    its trajectories.
    """
    medians = []
    for way, shortest in enumerate(COUNTINGS):
        gaps, offsets = counted_intervals(times, tracks, shortest)
        medians.append(_medians(gaps, offsets))
        if (few := np.diff(offsets) + 1 < _OWN_MEDIAN_NEEDS).any():
            medians[way][few] = fleet[way] if fleet else Histogram.of(gaps).median()
    every_fix, by_step = medians
    usual = np.where(by_step > _USUAL_GAPS * every_fix + _ON_TICK, by_step, every_fix)
    return np.asarray(np.maximum(_USUAL_GAPS * usual, 2))


@kernel
def _medians(gaps: Array, offsets: Array) -> Array:
    medians = np.zeros(len(offsets) - 1)
    for track in range(len(medians)):
        if offsets[track + 1] > offsets[track]:
            medians[track] = np.median(gaps[offsets[track] : offsets[track + 1]])
    return medians
