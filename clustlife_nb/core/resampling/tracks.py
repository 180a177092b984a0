"""Fixes on the clock, whose times are counted in ticks, and the straight lines between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core.geometry import EARTH_RADIUS, to_cartesian
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.runs import offsets_of, owners, ranges, select_runs

ROUNDING = 1e-7  # In ticks: so that a gap of exactly max_gap is not "more than" it.


class TimedTracks(NamedTuple):
    """The fixes of some trajectories, one after another, and the gaps that may be bridged."""

    trajectory: Array  # each one's place on the trajectory axis
    offsets: Array
    times: Array
    points: Array
    kept: Array  # a column of floats for each attribute
    max_gaps: Array  # for each trajectory
    intervals: Array  # for each trajectory: how often a fix is due
    parked: Array  # for each fix: whether the gap after it is bridged however long it is

    def gaps_over(self, limits: Array) -> Array:
        """The fixes after which there is a gap that is longer than their track's limit."""
        is_over = np.zeros(len(self.times), bool)
        _mark_gaps_over(self.times, self.offsets, limits, is_over)
        return np.flatnonzero(is_over)

    def track_of(self, fixes: Array) -> Array:
        """The place, among these tracks, of each fix's own."""
        return self.offsets.searchsorted(fixes, "right") - 1

    def track_of_rising(self, fixes: Array) -> Array:
        """As `track_of`, but quicker for many fixes that are in order."""
        return owners(fixes.searchsorted(self.offsets))

    def take(self, fixes: Array) -> TimedTracks:
        """Only these fixes. Those of one track are together, and in order."""
        track = self.track_of(fixes)
        starts = np.flatnonzero(np.diff(track, prepend=-1))
        which = track[starts]
        return TimedTracks(
            self.trajectory[which],
            np.append(starts, len(fixes)),
            self.times[fixes],
            self.points[fixes],
            self.kept[fixes],
            self.max_gaps[which],
            self.intervals[which],
            self.parked[fixes],
        )

    @staticmethod
    def joined(parts: Sequence[TimedTracks]) -> TimedTracks:
        """The tracks of all the parts, which share no trajectory, in the order of the axis."""
        if len(parts) == 1 and (np.diff(parts[0].trajectory) > 0).all():
            return parts[0]
        sized = [part._replace(offsets=np.diff(part.offsets)) for part in parts]
        tracks = TimedTracks(*map(np.concatenate, zip(*sized, strict=True)))
        tracks = tracks._replace(offsets=offsets_of(tracks.offsets))
        return tracks.take(select_runs(tracks.offsets, np.argsort(tracks.trajectory))[0])


@kernel
def _mark_gaps_over(times: Array, offsets: Array, limits: Array, is_over: Array) -> None:
    for track in range(len(limits)):
        own, marks = times[offsets[track] : offsets[track + 1]], is_over[offsets[track] :]
        for fix in range(len(own) - 1):
            marks[fix] = own[fix + 1] - own[fix] > limits[track]


class Lines:
    """Looks up where tracks were at any time, on the straight lines between their fixes."""

    def __init__(self, tracks: TimedTracks, geographic: bool) -> None:
        self.tracks, self.geographic = tracks, geographic

    def around(self, track: Array, time: Array) -> tuple[Array, Array]:
        """The fixes on either side of each time, or twice the one that is at it.

        Both are -1 outside the track, and in a gap that is longer than its `max_gap`.
        """
        tracks = self.tracks
        after = self._search(track, time)
        before = after - (tracks.times.take(after, mode="clip") != time)
        inside = (before >= tracks.offsets[track]) & (after < tracks.offsets[track + 1])
        gap = tracks.times.take(after, mode="clip") - tracks.times[before]
        known = inside & (gap <= tracks.max_gaps[track] + ROUNDING)
        return np.where(known, before, -1), np.where(known, after, -1)

    def time_to_fix(self, before: Array, after: Array, time: Array) -> Array:
        """The time to the nearer of two fixes."""
        times = self.tracks.times
        return np.asarray(np.minimum(time - times[before], times[after] - time))

    def first_from(self, track: Array, time: Array) -> Array:
        """The first fix at or after each time, or else the track's last."""
        return np.asarray(np.minimum(self._search(track, time), self.tracks.offsets[track + 1] - 1))

    def at_fixes(self, fixes: Array) -> Array:
        """Cartesian points."""
        return to_cartesian(self.tracks.points.take(fixes, axis=0), self.geographic)

    def between(self, before: Array, after: Array, time: Array) -> Array:
        """Cartesian points on the lines from some fixes to others; NaN where those are -1."""
        start, end = self.tracks.times[before], self.tracks.times[after]
        points = blend(self.at_fixes(before), self.at_fixes(after), start, end, time)
        points[before < 0] = np.nan
        if self.geographic:  # A chord runs below the ground.
            radius, heights = np.array(EARTH_RADIUS), self.tracks.points[:, 2:]
            if heights.size:
                radius = radius + blend(heights[before], heights[after], start, end, time)
            points *= radius / lengths(points)[:, None]
        return points

    def at(self, track: Array, time: Array) -> Array:
        """Cartesian points; NaN where a track has no position."""
        return self.between(*self.around(track, time), time)

    def _search(self, track: Array, time: Array) -> Array:
        """As `searchsorted`, within each track: all the ranges are halved together."""
        times, offsets = self.tracks.times, self.tracks.offsets
        first = offsets[track]
        size = offsets[track + 1] - first
        for _ in range(int(size.max(initial=0)).bit_length()):
            half = size >> 1
            first += half * (times.take(first + half) < time)
            size -= half
        return np.asarray(first + (times.take(first) < time))


def every_nth(offsets: Array, n: int) -> Array:
    """Every nth fix of each track: a sample that does not depend on the order of the tracks.

    >>> every_nth(np.array([0, 5, 7]), 2)
    array([0, 2, 4, 5])
    """
    n_taken = (np.diff(offsets) + n - 1) // n
    track, nth = ranges(np.zeros_like(n_taken), n_taken)
    return np.asarray(offsets[track] + nth * n)


def blend(first: Array, last: Array, start: Array, end: Array, time: Array) -> Array:
    """Rows that change evenly from `first` at `start` to `last` at `end`, at the given times."""
    along = np.divide(time - start, end - start, out=np.zeros(len(time)), where=end > start)
    return np.asarray(first + along[:, None] * (last - first))


def lengths(vectors: Array) -> Array:
    """The length of each Cartesian vector."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.asarray(np.sqrt(x * x + y * y + z * z))


def fingerprints(times: Array, numbers: Array) -> Array:
    """A well-mixed number for each time and row of numbers, to sample by."""
    mixed = times.view(np.uint64)
    for column in numbers.T:
        mixed = mixed * np.uint64(1_000_003) + column.view(np.uint64)
    return np.asarray(pd.util.hash_array(mixed))
