"""How often each trajectory reports, and so which of its gaps are bridged. Times are in ticks."""

import math
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.geometry import distance
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.resampling.tracks import Lines, TimedTracks, lengths
from clustlife_nb.core.runs import ranges, select_runs

USUAL_GAPS = 3  # This many usual intervals are bridged.
_FEWEST = 3  # intervals whose median is not moved by one outage
_SCATTER = 2_654_435_761  # Its remainders are as good as random.
_NEARLY = 1e-6  # for rounding


class Intervals(NamedTuple):
    """Each trajectory's usual interval."""

    due: Array  # from fix to fix, or from burst to burst; NaN with a single fix
    by_step: Array  # the same, but a device much faster than the step has the step
    is_sure: Array  # whether it has enough fixes to tell

    def of_fleet(self) -> float:
        """The middle trajectory's interval."""
        known = self.due[self.is_sure if self.is_sure.any() else ~np.isnan(self.due)]
        return float(np.quantile(known, 0.5, method="lower")) if len(known) else 1.0

    def outage(self) -> float:
        """A gap that is far longer than both the fleet's interval and the step."""
        return USUAL_GAPS * max(self.of_fleet(), 1)

    def intervals(self) -> Array:
        """How often each has a fix, or would if it kept up with the fleet."""
        return np.where(self.is_sure, np.minimum(self.due, self.of_fleet()), self.of_fleet())

    def max_gaps(self) -> Array:
        """Three usual intervals, and at least two steps."""
        usual = np.where(self.is_sure, self.by_step, self.of_fleet())
        return np.asarray(np.maximum(USUAL_GAPS * usual, 2))

    def is_slow(self) -> Array:
        """Whether each one's usual interval would be an outage for the fleet."""
        return np.asarray(self.is_sure & (self.due > self.outage() + _NEARLY))


def usual_intervals(tracks: TimedTracks, geographic: bool) -> Intervals:
    """A trajectory's median interval, unless it reports in bursts.

    Those show when the fixes within one step count as one: the median is then too long to be
    bridged otherwise.
    """
    plain, n_plain = _median_intervals(tracks.times, tracks.offsets, 0.0)
    by_step, n_by_step = _median_intervals(tracks.times, tracks.offsets, 1.0)
    in_bursts = (by_step > USUAL_GAPS * plain + _NEARLY) & (n_by_step >= _FEWEST)
    sparse = np.flatnonzero(in_bursts & (by_step > USUAL_GAPS))
    in_bursts[sparse] = ~_makes_trips(tracks, sparse, by_step[sparse], geographic)
    by_step = np.where(in_bursts, by_step, plain)
    return Intervals(np.where(by_step >= 2, by_step, plain), by_step, n_plain >= _FEWEST)


@kernel
def _median_intervals(times: Array, tracks: Array, shortest: float) -> tuple[Array, Array]:
    """And their number. A fix less than `shortest` after the last counted one is not counted."""
    medians, counts = np.full(len(tracks) - 1, np.nan), np.zeros(len(tracks) - 1, np.int64)
    gaps = np.empty(len(times))
    for track in range(len(medians)):
        counted, n_gaps = times[tracks[track]], 0
        for time in times[tracks[track] + 1 : tracks[track + 1]]:
            if time - counted >= shortest - _NEARLY:
                gaps[n_gaps], counted = time - counted, time
                n_gaps += 1
        if n_gaps:
            medians[track], counts[track] = _median(gaps[:n_gaps]), n_gaps
    return medians, counts


@kernel
def _median(values: Array) -> float:
    """As `np.median`, but in place and without a branch that depends on a value, so twice as fast.

    >>> float(_median(np.array([5.0, 1, 5, 2, 9, 3])))
    4.0
    """
    low, high, middle = 0, len(values), len(values) // 2
    while True:  # Quickselect: the middle value is among values[low:high], and none before is more.
        pivot = values[low + _SCATTER % (high - low)]
        end_of_less = _move_to_front(values, low, high, pivot)
        if middle < end_of_less:
            high = end_of_less
            continue
        low = _move_to_front(values, end_of_less, high, np.nextafter(pivot, np.inf))
        if middle < low:
            return float(pivot if len(values) % 2 else (values[:middle].max() + pivot) / 2)


@kernel
def _move_to_front(values: Array, low: int, high: int, limit: float) -> int:
    """Put those of values[low:high] that are under the limit first, and say where they end."""
    end = low
    for place in range(low, high):
        value = values[place]
        values[place], values[end] = values[end], value
        end += int(value < limit)
    return end


def _makes_trips(tracks: TimedTracks, which: Array, period: Array, geographic: bool) -> Array:
    """Whether bursts are whole trips, and not samples of a path that goes on between them.

    In a trip the fixes lead somewhere, and about as far as the device moves while it is silent.
    """
    trips = np.zeros(len(which), bool)
    for place, track in enumerate(which):
        own = slice(*tracks.offsets[track : track + 2])
        points, silent = tracks.points[own], np.diff(tracks.times[own]) > period[place] / USUAL_GAPS
        if silent.all() or not silent.any():
            continue
        hops = distance(points[:-1], points[1:], geographic)
        burst_start = np.maximum.accumulate(np.where(silent, np.arange(1, len(points)), 0))
        from_start = distance(points[burst_start], points[1:], geographic)[~silent].mean()
        # Mere scatter is as far from a burst's first fix as from the one before.
        leads_somewhere = from_start > 1.5 * hops[~silent].mean()
        trips[place] = leads_somewhere and from_start > hops[silent].mean() / USUAL_GAPS
    return trips


def travel(tracks: TimedTracks, n_sampled: int, outage: float, geographic: bool) -> Array:
    """For each trajectory: the length of a sample of its moves from fix to fix, and their time."""
    n_moves = np.diff(tracks.offsets) - 1
    stride = n_moves // n_sampled + 1
    track, nth = ranges(np.zeros_like(stride), n_moves // stride)
    fix = tracks.offsets[track] + nth * stride[track]
    time = tracks.times[fix + 1] - tracks.times[fix]
    length = distance(tracks.points[fix], tracks.points[fix + 1], geographic)
    sums = (np.bincount(track, each * (time <= outage), len(stride)) for each in (length, time))
    return np.column_stack(list(sums))


def straying(tracks: TimedTracks, is_slow: Array, geographic: bool) -> Array:
    """For each slow trajectory: how far a fix usually is from the line between its neighbours."""
    off = np.zeros(len(is_slow))
    if is_slow.any():
        fixes, offsets = select_runs(tracks.offsets, np.flatnonzero(is_slow))
        lines, inner = Lines(tracks.take(fixes), geographic), np.arange(1, len(fixes) - 1)
        line = lines.between(inner - 1, inner + 1, lines.tracks.times[inner])
        each = np.split(np.pad(lengths(lines.at_fixes(inner) - line), 1), offsets[1:-1])
        off[is_slow] = [np.median(own[1:-1]) for own in each]
    return off


def usual_move(travelled: Array, outage: float) -> float:
    """How far the fleet goes on average in one usual interval, or in a step if that is longer."""
    # fsum is exact, so the order of the trajectories does not matter.
    length, time = map(math.fsum, travelled.T)
    return length / time * outage / USUAL_GAPS if time else 0.0
