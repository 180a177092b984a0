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
_FEWEST_IN_PHASE = 10  # Fewer may be so by chance.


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
    bins = (times % period * (_PHASES / period)).astype(np.int64)
    return np.bincount(bins, minlength=_PHASES + 1)[:_PHASES]


def round_phase(counts: Array, period: float, units: Iterable[float]) -> float | None:
    """The roundest time at the phase that most fixes are close to, if there is one.

    It is a multiple of the first of the units that has one within the fixes' own jitter.

    >>> late = 180 + np.linspace(0.2, 2, 30) + 240 * np.arange(30)  # minutes
    >>> round_phase(phase_counts(late, 240), 240, [60, 10, 1])
    180
    """
    total = np.append(0, np.tile(counts, 2).cumsum())
    close = total[_CLOSE : _CLOSE + _PHASES] - total[:_PHASES]
    first = int(close.argmax())
    if close[first] <= counts.sum() / 2 or close[first] < _FEWEST_IN_PHASE:
        return None
    ranks = total[first] + close[first] * np.array([0.1, 0.5, 0.9])
    early, middle, late = (total.searchsorted(ranks) - 0.5) * period / _PHASES
    jitter = max(late - early, period / 100)
    rounded = (round(middle % period / unit) * unit for unit in units)
    return next((time % period for time in rounded if abs(time - middle % period) <= jitter), None)
