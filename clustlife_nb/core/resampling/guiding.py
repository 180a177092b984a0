"""Bridge missed fixes in company: hide fixes, learn whom to follow, and bend the lines."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import from_cartesian, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.resampling.companions import Bends, Moments
from clustlife_nb.core.resampling.tracks import ROUNDING, Lines, TimedTracks, fingerprints, lengths
from clustlife_nb.core.runs import ranges

_MISSED = 1.5  # intervals: a longer gap is nearer to two of them than to one
_MOST_HIDDEN = 4000
_SMALLEST_CLASS = 50  # hidden fixes
_SHARES = np.linspace(0, 1, 21)
_SURE = 3  # standard errors, so that among a dozen classes chance seldom passes one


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
    fingerprint: Array

    def take(self, rows: Array) -> Hidden:
        return Hidden(*(column[rows] for column in self))

    def straying(self) -> float:
        """How far a straight line is usually off, for each tick that it is from a fix."""
        to_fix = np.minimum(self.time - self.start, self.end - self.time)
        return float(np.median(lengths(self.error) / to_fix))

    def sample(self) -> Hidden:
        """Enough of them, whatever their order."""
        return self.take(np.argsort(self.fingerprint)[:_MOST_HIDDEN])


class Curve(NamedTuple):
    """The share of a bend that is taken, at some rising distances. The last share is 0."""

    distances: Array
    shares: Array


class Shares(NamedTuple):
    """How much of its companions' bend a track takes, by the distance of the nearest.

    Ships in convoy turn alike, and ships that pass one at anchor tell nothing, at the same
    distances. So companions that kept pace have a curve of their own.
    """

    keeping_pace: Curve
    others: Curve

    def within(self) -> float:
        """The distance from which on no share is taken."""
        return float(max(d[np.flatnonzero(shares).max(initial=-1) + 1] for d, shares in self))

    def of(self, found: Bends) -> Array:
        """How far to move each position."""
        share = np.where(found.kept_pace, *(np.interp(found.distance, *curve) for curve in self))
        return np.asarray(found.bend * share[:, None])


def missed_gaps(tracks: TimedTracks, first_tick: int, n_ticks: int) -> Gaps:
    """The gaps in which a fix was due, with their ticks from `first_tick` up to `n_ticks`."""
    gaps = tracks.gaps()
    fix = np.flatnonzero(gaps > np.repeat(_MISSED * tracks.intervals, np.diff(tracks.offsets)))
    track = tracks.track_of(fix)
    first = np.maximum(np.floor(tracks.times[fix]) + 1, first_tick).astype(int)
    count = np.minimum(np.ceil(tracks.times[fix + 1]), n_ticks).astype(int) - first
    bridged = gaps[fix] <= tracks.max_gaps[track] + ROUNDING
    return Gaps(fix, track, gaps[fix], first, count).take(np.flatnonzero(bridged & (count > 0)))


def hide(lines: Lines, length: float, share_of_ticks: float) -> Hidden:
    """Fixes in the middle of made-up gaps, like the real gaps of this length.

    The gaps begin at a share of the ticks, so that companions need be sought at only those.
    """
    tracks = lines.tracks
    tick = np.rint(tracks.times)
    is_first = np.append(True, tick[1:] != tick[:-1])  # One gap for each track and tick.
    is_first[tracks.offsets[:-1]] = True
    start = np.flatnonzero(is_first)
    # Multiples of the golden ratio are evenly spread, and keep time with no schedule.
    turns = tick[start] * ((5**0.5 - 1) / 2)
    start = start[turns - np.floor(turns) < share_of_ticks]
    track = tracks.track_of(start)
    # The middle of two thirds of a gap is about as far off as the average position in all of it.
    fix = lines.first_from(track, tracks.times[start] + length / 3)
    end = lines.first_from(track, tracks.times[fix] + length / 3)
    fits = (start < fix) & (fix < end) & (tracks.times[end] - tracks.times[start] <= 2 * length)
    track, start, fix, end = track[fits], start[fits], fix[fits], end[fits]
    times = tracks.times[start], tracks.times[fix], tracks.times[end]
    error = lines.at_fixes(fix) - lines.between(start, end, times[1])
    marks = fingerprints(times[0], tracks.points[start])
    return Hidden(tracks.trajectory[track], *times, error, marks).sample()


def moments_of(lines: Lines, hidden: Hidden) -> Moments:
    """The hidden fixes' times, as if their gaps were real."""
    track = lines.tracks.trajectory.searchsorted(hidden.trajectory)
    before, after = (lines.first_from(track, time) for time in (hidden.start, hidden.end))
    return Moments(track, before, after, hidden.time)


def learn(error: Array, found: Bends) -> Shares | None:
    """The shares that find the hidden fixes best; or None, if all are 0."""
    curves = []
    for of_kind in found.kept_pace, ~found.kept_pace:
        rows = np.flatnonzero(np.isfinite(found.distance))
        if of_kind[rows].sum() >= _SMALLEST_CLASS:  # Else it is too rare for its own curve.
            rows = rows[of_kind[rows]]
        rows = rows[np.argsort(found.distance[rows], kind="stable")]
        curves.append(_curve(found.distance[rows], error[rows], found.bend[rows]))
    return Shares(*curves) if any(curve.shares.any() for curve in curves) else None


def _curve(distance: Array, error: Array, bend: Array) -> Curve:
    classes = _classes(distance)
    distances = [np.median(distance[rows]) for rows in classes]
    shares = [_best(error[rows], bend[rows]) for rows in classes]
    # Nothing was learned of companions that are much farther off than any that were tried.
    tried = distance.max(initial=0)
    return Curve(
        np.array([*distances, tried, 2 * tried + ROUNDING]),
        np.array([*shares, *(shares[-1:] or [0]), 0]),
    )


def _classes(distance: Array) -> list[Array]:
    """Runs of the sorted distances that span a doubling, or more if that would be too few."""
    cuts = [0]
    while len(distance) - cuts[-1] >= _SMALLEST_CLASS:
        doubled = int(distance.searchsorted(2 * distance[cuts[-1]], "right"))
        cuts.append(max(cuts[-1] + _SMALLEST_CLASS, doubled))
    return np.split(np.arange(len(distance)), cuts[1:-1]) if len(distance) else []


def _best(error: Array, bend: Array) -> float:
    """The share that leaves the least error; or 0, unless it is surely better than that."""
    left = lengths(error - _SHARES[:, None, None] * bend)
    best = left.sum(axis=1).argmin()
    gain = left[0] - left[best]
    return float(_SHARES[best]) if gain.sum() > _SURE * np.sqrt(gain @ gain) else 0.0


def moments_in(gaps: Gaps) -> Moments:
    """The ticks in these gaps."""
    gap, tick = ranges(gaps.first_tick, gaps.first_tick + gaps.n_ticks)
    return Moments(gaps.track[gap], gaps.fix[gap], gaps.fix[gap] + 1, tick.astype(float))


def move(frames: Frames, tick: Array, trajectory: Array, shift: Array) -> None:
    """Shift some of the frames' positions, in place."""
    moved = shift.any(axis=1)
    wanted = tick[moved].astype(int) << 32 | trajectory[moved]
    rows = (frames.ticks << 32 | frames.trajectory).searchsorted(wanted)
    xyz = to_cartesian(frames.points[rows], frames.geographic) + shift[moved]
    frames.points[rows] = from_cartesian(xyz, frames.geographic)[:, : frames.points.shape[1]]
