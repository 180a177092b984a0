"""How the nearest companions' tracks bent while a trajectory was not seen."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import to_cartesian
from clustlife_nb.core.kernel import Array, n_threads
from clustlife_nb.core.resampling.tracks import Lines, blend, lengths

_CANDIDATES = 8  # Weights fall so fast with distance that more would change little.
_BATCH = 2**12  # moments, each of which has as many pairs as candidates


class Moments(NamedTuple):
    """Times at which a position is wanted, each in a gap from one fix of a track to another."""

    track: Array
    before: Array
    after: Array
    time: Array

    def take(self, rows: Array | slice) -> Moments:
        return Moments(*(column[rows] for column in self))


class Bends(NamedTuple):
    """For each moment: where its companions would put it, from its straight line."""

    bend: Array  # Cartesian; zero without a companion
    distance: Array  # of the nearest, at the end of the gap where it was farther; else infinite
    kept_pace: Array  # whether that one's move over the gap was within a half of the track's


def bends(
    lines: Lines,
    frames: Frames,
    first_tick: int,
    moments: Moments,
    straying: float,
    within: float = np.inf,
) -> Bends:
    """Follow the companions of each moment, unless all are farther off than `within`.

    `frames` has the straight lines' positions, and `straying` is how far a line is usually off for
    each tick that it is from a fix.
    """
    candidates = _candidates(lines, frames, first_tick, moments)

    def of_batch(start: int) -> Bends:
        batch = slice(start, start + _BATCH)
        some, others = moments.take(batch), candidates[batch]
        # A pair is a moment (its row) and one of its candidates (a slot in that row).
        row, slot = np.nonzero(others >= 0)
        # Among strangers, this first look rules out most moments.
        offset, _ = _offset(lines, some.take(row), others[row, slot], 0)
        has_near = np.bincount(row, lengths(offset) <= within, len(others)) > 0
        row, slot = row[has_near[row]], slot[has_near[row]]
        pair, each, to_fix = _follow(lines, some.take(row), others[row, slot])
        # A companion whose own position is a guess counts as that much farther off.
        doubt = each.distance + straying * to_fix
        return _averaged(each, doubt, (row[pair], slot[pair]), others.shape)

    with ThreadPoolExecutor(n_threads()) as pool:
        found = list(pool.map(of_batch, range(0, len(candidates) or 1, _BATCH)))
    return Bends(*map(np.concatenate, zip(*found, strict=True)))


def _averaged(
    each: Bends, doubt: Array, cells: tuple[Array, Array], shape: tuple[int, ...]
) -> Bends:
    """Average each moment's bends, and describe its surest companion.

    `each` and `doubt` have a row for each pair, and `cells` has the pairs' places in a table of
    moments by candidates. Two companions with doubts of 10 and 20 get weights of 1 and 1/8.
    """

    def table(values: Array, blank: float) -> Array:
        spread = np.full((*shape, *values.shape[1:]), blank, values.dtype)
        spread[cells] = values
        return spread

    least_doubt = table(doubt, np.inf).min(axis=1)[cells[0]]  # among the same moment's companions
    is_surest = doubt == least_doubt
    ratio = np.divide(least_doubt, doubt, out=np.ones(len(doubt)), where=doubt > 0)
    # By the inverse cube: over a plane, any lower power lets the many far outweigh the near.
    weight = (ratio * ratio * ratio)[:, None]
    # Sorted, since a sum's last digit would otherwise depend on the names.
    sums = np.sort(table(np.hstack([each.bend * weight, weight]), 0), axis=1).sum(axis=1)
    weighted_bends, total_weight = sums[:, :3], sums[:, 3:]
    return Bends(
        weighted_bends / np.maximum(total_weight, 1),  # The surest weighs 1, if there is any.
        table(np.where(is_surest, each.distance, np.inf), np.inf).min(axis=1),
        np.asarray(table(each.kept_pace & is_surest, False).any(axis=1)),
    )


def _candidates(lines: Lines, frames: Frames, first_tick: int, moments: Moments) -> Array:
    """The tracks that were nearest as each gap began, in rows that are filled up with -1."""
    tracks = lines.tracks
    # Moments in one gap have the same candidates. A complex number holds the gap's two fixes.
    _, first, gap = np.unique(
        moments.before + 1j * moments.after, return_index=True, return_inverse=True
    )
    track, fix = moments.track[first], moments.before[first]
    tick = (np.rint(tracks.times[fix]).astype(int) - first_tick).clip(0, frames.n_ticks - 1)
    own = lines.at(track, (tick + first_tick).astype(float))
    own = np.where(np.isnan(own), lines.at_fixes(fix), own)

    track_of = np.zeros(tracks.trajectory.max() + 1, np.int32)
    track_of[tracks.trajectory] = np.arange(len(tracks.trajectory))
    found = np.full((len(fix), _CANDIDATES + 1), -1, np.int32)
    for gaps, rows in _nearest_rows(frames, tick, own):
        gap_row, slot = np.nonzero(rows >= 0)
        found[gaps[gap_row], slot] = track_of[frames.trajectory[rows[gap_row, slot]]]
    found[found == track[:, None]] = -1
    return np.asarray(found[gap])


def _nearest_rows(frames: Frames, tick: Array, points: Array) -> Iterator[tuple[Array, Array]]:
    """Tick by tick: which of the points are at it, and the rows that are nearest to each."""
    from scipy.spatial import KDTree

    order = np.argsort(tick)
    ticks, starts = np.unique(tick[order], return_index=True)

    def at_tick(each: int, asking: Array) -> tuple[Array, Array]:
        first, last = frames.offsets[each : each + 2]
        there = to_cartesian(frames.points[first:last], frames.geographic)
        tree = KDTree(there, leafsize=32, balanced_tree=False, compact_nodes=False)
        # Itself, the candidates, and one more: any that tie with that one would be chosen by name.
        apart, rows = tree.query(points[asking], _CANDIDATES + 2)
        return asking, np.where(apart < apart[:, -1:], first + rows, -1)[:, :-1]

    with ThreadPoolExecutor(n_threads()) as pool:
        yield from pool.map(at_tick, ticks, np.split(order, starts[1:]))


def _offset(lines: Lines, moments: Moments, other: Array, side: int) -> tuple[Array, Array]:
    """From another track to each moment's own, at the start (0) or end (1) of its gap; and when."""
    times, fix = lines.tracks.times, (moments.before, moments.after)[side]
    time, length = times[fix], times[moments.after] - times[moments.before]
    around, own = lines.around(other, time), lines.at_fixes(fix)
    # If the other was lost just then, its own line is a guess, so go on to its fix.
    is_lost = (around[0] >= 0) & (lines.time_to_fix(*around, time) > length / 3)
    lost = np.flatnonzero(is_lost & (np.abs(times[around[side]] - time) <= length))
    time[lost] = times[around[side][lost]]
    own[lost] = lines.at(moments.track[lost], time[lost])
    return own - lines.between(*around, time), time


def _follow(lines: Lines, moments: Moments, other: Array) -> tuple[Array, Bends, Array]:
    """Keep each moment's track as far from another as it was at the two ends of its gap.

    If the track was 5 m north of the other as the gap began, and 7 m north as it ended, then half
    way through it is put 6 m north of the other. Its bend is the way there from its straight line.

    Gives the pairs in which that is possible, what each tells, and the other's time to a fix.
    """
    times = lines.tracks.times
    start, end = times[moments.before], times[moments.after]
    last, coming = lines.around(other, moments.time)
    # One that missed the same fixes knows no better, though jitter may put a fix inside the gap.
    unseen = np.minimum(times[coming], end) - np.maximum(times[last], start)
    pair = np.flatnonzero((last >= 0) & (unseen < (end - start) * 3 / 4))
    moments, other, start, end = moments.take(pair), other[pair], start[pair], end[pair]

    offsets, measured = zip(*(_offset(lines, moments, other, side) for side in (0, 1)), strict=True)

    def bend_at(fix: Array) -> Array:
        time = times[fix]
        beside = lines.at_fixes(fix) + blend(offsets[0], offsets[1], measured[0], measured[1], time)
        bend = beside - lines.between(moments.before, moments.after, time)
        return np.where(((start < time) & (time < end))[:, None], bend, 0)

    # The track bends at the other's fixes, and still runs through its own.
    last, coming = last[pair], coming[pair]
    span = np.maximum(times[last], start), np.minimum(times[coming], end)
    bend = blend(bend_at(last), bend_at(coming), *span, moments.time)
    distance = np.maximum(*map(lengths, offsets))
    known = ~np.isnan(distance)
    move = lengths(lines.at_fixes(moments.after) - lines.at_fixes(moments.before))
    kept_pace = lengths(offsets[1] - offsets[0]) < move / 2
    to_fix = lines.time_to_fix(last, coming, moments.time)
    return pair[known], Bends(bend[known], distance[known], kept_pace[known]), to_fix[known]
