"""Make the positions: learn from the whole fleet how to bridge gaps, then bridge any ticks."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.histogram import Histogram
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.resampling import guiding
from clustlife_nb.core.resampling.companions import Bends, bends
from clustlife_nb.core.resampling.guiding import Hidden, Weights
from clustlife_nb.core.resampling.interpolation import draws_lines, interpolate
from clustlife_nb.core.resampling.tracks import Lines, TimedTracks, lengths
from clustlife_nb.resampling.fleet import Parts
from clustlife_nb.resampling.timing import Timing

_SEARCHED_FIXES = 125_000  # Learning looks for companions among about so many,
_FEWEST_TICKS = 16  # but at no fewer times than this.


class Bridging(NamedTuple):
    """All that is needed to give any ticks their positions."""

    method: str
    n_ticks: int
    step: float  # in the unit of `time_to_fix`
    geographic: bool
    hidden: Hidden | None = None
    straying: float = 0.0
    margin: int = 0  # ticks either way whose fixes may guide a position
    weights: Weights | None = None
    errors: Array | None = None  # how far from each hidden fix it would be put

    @property
    def must_learn(self) -> bool:
        return self.margin > 0 and self.weights is None

    def positions(self, tracks: TimedTracks, start: int, stop: int) -> Frames:
        """The ticks from `start` up to `stop`, with the columns that `interpolate` gives."""
        first = max(start - self.margin, 0)
        frames = interpolate(tracks, self.method, stop, self.geographic, first)
        return self._finished(tracks, frames, first, start)

    def all_positions(self, tracks: TimedTracks) -> tuple[Frames, Bridging]:
        """Those of fixes in memory; and what was learned, from the same straight lines."""
        frames, plan = interpolate(tracks, self.method, self.n_ticks, self.geographic), self
        if self.must_learn:
            plan = self.learned([self._search(tracks, frames, 0)])
        return plan._finished(tracks, frames, 0, 0), plan

    def _finished(self, tracks: TimedTracks, frames: Frames, first: int, start: int) -> Frames:
        """Bend the straight lines, which begin at tick `first`, and give them from `start` on."""
        stop, to_fix = first + frames.n_ticks, frames.points[:, tracks.points.shape[1]]
        # So that 47 seconds are not 46.99999999, which is also slow to compress.
        scaled = to_fix * self.step
        to_fix[:] = scaled.round(8 - math.floor(math.log10(self.step)), out=scaled)
        if self.weights is not None:
            places, lines = _places(frames, tracks), Lines(tracks, self.geographic)
            moments = guiding.moments_in(guiding.missed_gaps(tracks, start, stop))
            found = bends(lines, places, first, moments, self.straying, self.weights.reach())
            shift = self.weights.of(found)
            guiding.move(places, moments.time - first, tracks.trajectory[moments.track], shift)
        return frames.window(start - first, stop - first)

    def search(self, tracks: TimedTracks, start: int, stop: int) -> tuple[Array, Bends]:
        """The hidden fixes whose gaps begin at these ticks, and where companions put them."""
        frames = interpolate(tracks, self.method, stop, self.geographic, start)
        return self._search(tracks, frames, start)

    def _search(self, tracks: TimedTracks, frames: Frames, start: int) -> tuple[Array, Bends]:
        assert self.hidden is not None
        tick = np.rint(self.hidden.start).clip(0, self.n_ticks - 1)
        rows = np.flatnonzero((start <= tick) & (tick < start + frames.n_ticks))
        lines = Lines(tracks, self.geographic)
        moments = guiding.moments_of(lines, self.hidden.take(rows))
        return rows, bends(lines, _places(frames, tracks), start, moments, self.straying)

    def learned(self, searches: list[tuple[Array, Bends]]) -> Bridging:
        """With the weights that the results of `search`, at all the ticks, call for."""
        assert self.hidden is not None
        order = np.argsort(np.concatenate([rows for rows, _ in searches]))
        columns = zip(*(found for _, found in searches), strict=True)
        found = Bends(*(np.concatenate(column)[order] for column in columns))
        weights = guiding.learn(self.hidden.error, found)
        if weights is None:
            return self._replace(margin=0)
        return self._replace(weights=weights, errors=lengths(self.hidden.error - weights.of(found)))


def plan_bridging(tracks: Parts[TimedTracks], timing: Timing, method: str) -> Bridging:
    """Measure the real gaps, and hide fixes in gaps like them."""
    n_ticks, geographic = timing.clock.n_ticks, timing.geographic
    plan = Bridging(method, n_ticks, timing.step, geographic)
    if not draws_lines(method):
        return plan

    def missed(part: TimedTracks) -> Histogram:
        gaps = guiding.missed_gaps(part, 0, n_ticks)
        return Histogram.of(np.repeat(gaps.length, gaps.n_ticks))

    gaps = Histogram.joined(tracks.map(missed).compute())
    length = gaps.median() or 2 * timing.interval
    share = max(_SEARCHED_FIXES / timing.n_fixes, _FEWEST_TICKS / n_ticks)
    parts = tracks.map(lambda part: guiding.hide(Lines(part, geographic), length, share)).compute()
    hidden = Hidden(*map(np.concatenate, zip(*parts, strict=True))).sample()
    if not len(hidden.time):
        return plan
    plan = plan._replace(hidden=hidden, straying=hidden.straying(), errors=lengths(hidden.error))
    if method != "guided" or not gaps.counts.any():
        return plan
    # A gap, and as much again in which to find a companion's fix.
    return plan._replace(margin=math.ceil(2 * max(gaps.values.max(), 2 * length)) + 1)


def _places(frames: Frames, tracks: TimedTracks) -> Frames:
    """A view of the frames with the coordinates alone."""
    return replace(frames, points=frames.points[:, : tracks.points.shape[1]])
