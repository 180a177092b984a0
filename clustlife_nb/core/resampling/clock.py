"""Universal time: the ticks, and where the fixes fall among them.

Times are int64 nanoseconds, for datetimes, or float64.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.kernel import Array, kernel, read_only

_ON_TICK = 1e-6  # In ticks: how far rounding may have moved a plain number off its tick.
_PHASES, _CLOSE = 1000, 100  # Fixes are close to one phase within a tenth of the period.
FEWEST_IN_PHASE = 10  # Fewer may be so by chance.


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


def phase_counts(times: Array, period: float) -> Array:
    """How many of the times fall in each thousandth of a period that starts at time 0."""
    return _count_phases(read_only(times), period, np.zeros(_PHASES + 1, np.int64))[:_PHASES]


@kernel
def _count_phases(times: Array, period: float, counts: Array) -> Array:
    for time in times:
        counts[int(time % period * (_PHASES / period))] += 1
    return counts


class Peak(NamedTuple):
    """A tenth of the period in which many fixes fall."""

    first_bin: int  # among those of `phase_counts`
    n_fixes: int
    middle: float  # the median phase
    jitter: float

    def holds(self, times: Array, period: float) -> Array:
        """Whether each time is in this tenth."""
        bins = (times % period * (_PHASES / period)).astype(np.int64)
        return (bins - self.first_bin) % _PHASES < _CLOSE


def peaks_in(counts: Array, period: float, most: int) -> list[Peak]:
    """The fullest tenth of the period, then the fullest for the fixes that are left, and so on.

    >>> minutes = np.r_[np.arange(30) * 120 + 1, np.arange(20) * 120 + 61]
    >>> [(p.n_fixes, round(p.middle)) for p in peaks_in(phase_counts(minutes, 120), 120, 4)]
    [(30, 1), (20, 61)]
    """
    peaks: list[Peak] = []
    left = counts.copy()
    while len(peaks) < most:
        n_before = np.append(0, np.tile(left, 2).cumsum())  # Twice round, as a tenth may wrap.
        n_in_tenth = n_before[_CLOSE : _CLOSE + _PHASES] - n_before[:_PHASES]
        first = int(n_in_tenth.argmax())
        if n_in_tenth[first] < FEWEST_IN_PHASE:
            break
        ranks = n_before[first] + n_in_tenth[first] * np.array([0.1, 0.5, 0.9])
        early, middle, late = (n_before.searchsorted(ranks) - 0.5) * period / _PHASES
        jitter = max(late - early, period / 100)
        peaks.append(Peak(first, int(n_in_tenth[first]), float(middle % period), float(jitter)))
        # Its stragglers go with it, or they would make a second peak.
        left[np.arange(first - _CLOSE // 2, first + _CLOSE * 3 // 2) % _PHASES] = 0
    return peaks


def round_time(peak: Peak, period: float, units: Iterable[float]) -> float | None:
    """The multiple of the first of the units that has one within the peak's own jitter.

    >>> late = 180 + np.linspace(0.2, 2, 30) + 240 * np.arange(30)  # minutes
    >>> [peak] = peaks_in(phase_counts(late, 240), 240, 1)
    >>> round_time(peak, 240, [60, 10, 1])
    180
    """
    rounded = (round(peak.middle / unit) * unit for unit in units)
    return next((time % period for time in rounded if abs(time - peak.middle) <= peak.jitter), None)
