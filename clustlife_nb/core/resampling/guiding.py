"""Bridge missed fixes in company: hide fixes, learn whom to follow, and bend the lines."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import from_cartesian, to_cartesian
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.resampling.companions import Bends, Moments
from clustlife_nb.core.resampling.tracks import ROUNDING, Lines, TimedTracks, fingerprints, lengths
from clustlife_nb.core.runs import ranges

_MISSED = 1.5  # intervals: a longer gap is nearer to two of them than to one
_MOST_HIDDEN = 4000
_GOLDEN = (5**0.5 - 1) / 2
_SMALLEST_CLASS = 50  # hidden fixes
_WEIGHTS = np.linspace(0, 1, 21)
# A gain counts in part from the first number of standard errors, and in full from the second. Among
# a dozen classes, chance seldom passes the first by much, and one more fix changes little.
_LIKELY, _SURE = 2, 4
_SAME = 1 + 1e-9  # the ratio of two distances that differ only by rounding


class Gaps(NamedTuple):
    """The bridged gaps that hold a tick."""

    fix: Array  # the one before it
    track: Array
    length: Array
    first_tick: Array
    n_ticks: Array

    def take(self, rows: Array) -> Gaps:
        return Gaps(*(column[rows] for column in self))


class Hidden(NamedTuple):
    """Fixes to be found again, each from a gap between two others."""

    trajectory: Array
    start: Array
    time: Array
    end: Array
    error: Array  # Cartesian: from the straight line to the fix
    lot: Array  # as if drawn at random

    def take(self, rows: Array) -> Hidden:
        return Hidden(*(column[rows] for column in self))

    def straying(self) -> float:
        """How far a straight line is usually off, for each tick that it is from a fix."""
        to_fix = np.minimum(self.time - self.start, self.end - self.time)
        return float(np.median(lengths(self.error) / to_fix))

    def sample(self) -> Hidden:
        """Those with the lowest lots. Any that tie stay together, since names must not decide."""
        if len(self.lot) <= _MOST_HIDDEN:
            return self
        highest = np.partition(self.lot, _MOST_HIDDEN - 1)[_MOST_HIDDEN - 1]
        return self.take(np.flatnonzero(self.lot <= highest))


class Curve(NamedTuple):
    """The weight that a bend is given, at some rising distances. The last weight is 0."""

    distances: Array
    weights: Array

    def reach(self) -> float:
        """The distance from which on the weight is 0."""
        last_with_weight = np.flatnonzero(self.weights).max(initial=-1)
        return float(self.distances[last_with_weight + 1])


class Weights(NamedTuple):
    """How much of its companions' bend a track takes, by the distance of the nearest.

    Ships in convoy turn alike, and ships that pass one at anchor tell nothing, at the same
    distances. So companions that kept pace have a curve of their own.
    """

    keeping_pace: Curve
    others: Curve

    def reach(self) -> float:
        """The distance from which on no companion has any weight."""
        return max(curve.reach() for curve in self)

    def of(self, found: Bends) -> Array:
        """How far to move each position."""
        weight = np.where(found.kept_pace, *(np.interp(found.distance, *curve) for curve in self))
        return np.asarray(found.bend * weight[:, None])


def missed_gaps(tracks: TimedTracks, first_tick: int, n_ticks: int) -> Gaps:
    """The gaps in which a fix was due, with their ticks from `first_tick` up to `n_ticks`."""
    fix = tracks.gaps_over(_MISSED * tracks.intervals)
    track, length = tracks.track_of_rising(fix), tracks.times[fix + 1] - tracks.times[fix]
    first = np.maximum(np.floor(tracks.times[fix]) + 1, first_tick).astype(int)
    count = np.minimum(np.ceil(tracks.times[fix + 1]), n_ticks).astype(int) - first
    bridged = length <= tracks.max_gaps[track] + ROUNDING
    return Gaps(fix, track, length, first, count).take(np.flatnonzero(bridged & (count > 0)))


def hide(lines: Lines, length: float, share_of_ticks: float) -> Hidden:
    """Fixes in the middle of made-up gaps, like the real gaps of this length.

    The gaps begin at a share of the ticks, so that companions need be sought at only those.
    """
    tracks = lines.tracks
    is_start = np.zeros(len(tracks.times), bool)
    _mark_starts(tracks.times, tracks.offsets, share_of_ticks, is_start)
    start = np.flatnonzero(is_start)
    # The middle of two thirds of a gap is about as far off as the average position in all of it.
    fix = _first_after(tracks.times, tracks.offsets, start, length / 3)
    end = _first_after(tracks.times, tracks.offsets, fix, length / 3)
    fits = (start < fix) & (fix < end) & (tracks.times[end] - tracks.times[start] <= 2 * length)
    start, fix, end = start[fits], fix[fits], end[fits]
    times = tracks.times[start], tracks.times[fix], tracks.times[end]
    hidden_at = lines.at_fixes(fix)
    error = hidden_at - lines.between(start, end, times[1])
    lots = _lots(times[0], lengths(error), lengths(hidden_at - lines.at_fixes(start)))
    return Hidden(tracks.trajectory[tracks.track_of_rising(start)], *times, error, lots).sample()


@kernel
def _mark_starts(times: Array, offsets: Array, share_of_ticks: float, is_start: Array) -> None:
    """Mark each track's first fix at each of a share of the ticks."""
    for track in range(len(offsets) - 1):
        last_tick = -np.inf
        for fix in range(offsets[track], offsets[track + 1]):
            tick = np.rint(times[fix])
            # Multiples of the golden ratio are evenly spread, and keep time with no schedule.
            turns = tick * _GOLDEN
            is_start[fix] = (tick != last_tick) & (turns - np.floor(turns) < share_of_ticks)
            last_tick = tick


@kernel
def _first_after(times: Array, offsets: Array, fixes: Array, wait: float) -> Array:
    """For each of some rising fixes, the first that is `wait` later, or else its track's last."""
    found, track = fixes.copy(), 0
    for row, fix in enumerate(fixes):
        while offsets[track + 1] <= fix:
            track += 1
        while found[row] + 1 < offsets[track + 1] and times[found[row]] < times[fix] + wait:
            found[row] += 1
    return found


def _lots(time: Array, error: Array, move: Array) -> Array:
    """A well-mixed number for each hidden fix, from its time and the rough shape of its path.

    A shape is the same under any name, origin, north and unit of length. Coordinates are not.
    """
    shape = np.divide(error, error + move, out=np.zeros(len(time)), where=error + move > 0)
    return fingerprints(time, np.rint(shape * 1024)[:, None])


def moments_of(lines: Lines, hidden: Hidden) -> Moments:
    """The hidden fixes' times, as if their gaps were real."""
    track = lines.tracks.trajectory.searchsorted(hidden.trajectory)
    before, after = (lines.first_from(track, time) for time in (hidden.start, hidden.end))
    return Moments(track, before, after, hidden.time)


def learn(error: Array, found: Bends) -> Weights | None:
    """The weights that find the hidden fixes best; or None, if all are 0."""
    curves = []
    for of_kind in found.kept_pace, ~found.kept_pace:
        rows = np.flatnonzero(np.isfinite(found.distance))
        if of_kind[rows].sum() >= _SMALLEST_CLASS:  # Else it is too rare for its own curve.
            rows = rows[of_kind[rows]]
        rows = rows[np.argsort(found.distance[rows], kind="stable")]
        curves.append(_curve(found.distance[rows], error[rows], found.bend[rows]))
    return Weights(*curves) if any(curve.weights.any() for curve in curves) else None


def _curve(distance: Array, error: Array, bend: Array) -> Curve:
    classes = _classes(distance)
    distances = [np.median(distance[rows]) for rows in classes]
    weights = [_best_weight(error[rows], bend[rows]) for rows in classes]
    # Nothing was learned of companions that are much farther off than any that were tried.
    tried = distance.max(initial=0)
    return Curve(
        np.array([*distances, tried, 2 * tried + ROUNDING]),
        np.array([*weights, *(weights[-1:] or [0]), 0]),
    )


def _classes(distance: Array) -> list[Array]:
    """Runs of the sorted distances that span a doubling, or more if that would be too few.

    Equal distances, such as those from A to B and from B to A, stay in one class.

    >>> [len(rows) for rows in _classes(np.arange(1.0, 251))]
    [50, 52, 148]
    """
    cuts = [0]
    while len(distance) - cuts[-1] >= _SMALLEST_CLASS:
        farthest = max(2 * distance[cuts[-1]], distance[cuts[-1] + _SMALLEST_CLASS - 1])
        cuts.append(int(distance.searchsorted(farthest * _SAME, "right")))
    return np.split(np.arange(len(distance)), cuts[1:-1]) if len(distance) else []


def _best_weight(error: Array, bend: Array) -> float:
    """The weight that leaves the least error, as far as it is surely better than none."""
    left = lengths(error - _WEIGHTS[:, None, None] * bend)  # on (weight, hidden fix)
    best = left.sum(axis=1).argmin()
    gain = np.sort(left[0] - left[best])  # Or the sums' last digits would depend on the names.
    if not gain.any():
        return 0.0
    standard_errors = gain.sum() / np.sqrt(np.square(gain).sum())
    return float(np.interp(standard_errors, [_LIKELY, _SURE], [0, _WEIGHTS[best]]))


def moments_in(gaps: Gaps) -> Moments:
    """The ticks in these gaps."""
    gap, tick = ranges(gaps.first_tick, gaps.first_tick + gaps.n_ticks)
    return Moments(gaps.track[gap], gaps.fix[gap], gaps.fix[gap] + 1, tick.astype(float))


def move(frames: Frames, tick: Array, trajectory: Array, shift: Array) -> None:
    """Shift some of the frames' positions, in place."""
    moved = shift.any(axis=1)
    rows = frames.cells.searchsorted(key_of(tick[moved].astype(int), trajectory[moved]))
    xyz = to_cartesian(frames.points[rows], frames.geographic) + shift[moved]
    frames.points[rows] = from_cartesian(xyz, frames.geographic)[:, : frames.points.shape[1]]
