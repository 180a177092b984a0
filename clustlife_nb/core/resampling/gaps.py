"""The gaps that are not bridged: the runs of fixes between them, and the fixes that they strand."""

from typing import NamedTuple

import numpy as np

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.resampling.intervals import USUAL_GAPS
from clustlife_nb.core.resampling.tracks import ROUNDING, TimedTracks


class Runs(NamedTuple):
    """Runs of one track's fixes with no unbridged gap among them, track by track."""

    track: Array
    first: Array  # fix
    last: Array


def runs_of(tracks: TimedTracks) -> Runs:
    """Cut each track at the gaps that are longer than its limit, unless it is parked in them."""
    before_gap = tracks.gaps_over(tracks.max_gaps + ROUNDING)
    last = np.sort(np.append(before_gap[~tracks.parked[before_gap]], tracks.offsets[1:] - 1))
    return Runs(tracks.track_of_rising(last), np.append(0, last[:-1] + 1), last)


def joined_within(tracks: TimedTracks, runs: Runs, longest: float) -> Runs:
    """Join the runs of a track that are at most this long apart."""
    gap = tracks.times[runs.first[1:]] - tracks.times[runs.last[:-1]]
    is_cut = (runs.track[1:] != runs.track[:-1]) | (gap > longest + ROUNDING)
    begins, ends = np.append(True, is_cut), np.append(is_cut, True)
    return Runs(runs.track[begins], runs.first[begins], runs.last[ends])


def served(tracks: TimedTracks, runs: Runs, method: str) -> tuple[Array, Array]:
    """From when to when each run gives positions. The methods that take a fix reach beyond it."""
    reach = tracks.max_gaps[runs.track]
    start = tracks.times[runs.first] - reach * (method in ("next", "nearest"))
    end = tracks.times[runs.last] + reach * (method in ("previous", "nearest"))
    return start, end


def unbridged(tracks: TimedTracks, runs: Runs, method: str) -> tuple[Array, Array]:
    """The stretches without a position between two runs: the fix before each; its start and end."""
    start, end = served(tracks, runs, method)
    before = np.flatnonzero((runs.track[1:] == runs.track[:-1]) & (end[:-1] < start[1:]))
    return runs.last[before], np.column_stack([end[before], start[before + 1]])


def stranded(tracks: TimedTracks, runs: Runs, method: str, n_ticks: int) -> Runs:
    """The runs whose track has no position at the tick before them, nor at the tick after.

    A run that spans a tick has a position there, so only those between two ticks can be stranded.
    """
    start, end = served(tracks, runs, method)
    first_tick = np.maximum(np.ceil(start - ROUNDING * (start < tracks.times[runs.first])), 0)
    last_tick = np.floor(end + ROUNDING * (end > tracks.times[runs.last])).clip(max=n_ticks - 1)
    has_tick = first_tick <= last_tick
    # Lay the tracks' ticks end to end, with room between, to look at the runs on either side.
    shift = runs.track * (n_ticks + 3.0)
    latest = np.maximum.accumulate(np.where(has_tick, last_tick + shift, -np.inf))
    soonest = np.minimum.accumulate(np.where(has_tick, first_tick + shift, np.inf)[::-1])[::-1]
    is_beside = latest >= np.floor(tracks.times[runs.first]) + shift
    is_beside |= soonest <= np.ceil(tracks.times[runs.last]) + shift
    return Runs(*(column[~(has_tick | is_beside)] for column in runs))


def breaks_between(recorded: Array, outage: float) -> Array:
    """The start and end of each break, given those of all the runs.

    In a break nobody is recorded, for longer than an outage and for far longer than the interval
    around it. So the even holes between lone fixes, as on a slower schedule, are no breaks.

    >>> lone = [[time, time] for time in (40, 44, 48, 90, 94, 98)]
    >>> breaks_between(np.array([[0, 5], [10, 15], *lone]), 3).tolist()
    [[5, 10], [15, 40], [48, 90]]
    """
    start, end = np.sort(recorded, axis=0).T
    is_hole = start[1:] - end[:-1] > outage + ROUNDING
    holes = np.column_stack([end[:-1][is_hole], start[1:][is_hole]])
    length = holes[:, 1] - holes[:, 0]
    # The holes cut time into stretches, each of which holds a real recording or only lone fixes.
    stretch = holes[:, 1].searchsorted(recorded[:, 0], "right")
    is_recording = np.bincount(stretch, recorded[:, 1] > recorded[:, 0], len(holes) + 1) > 0
    interval_before = np.where(is_recording[:-1], 0, np.append(np.inf, length)[:-1])
    interval_after = np.where(is_recording[1:], 0, np.append(length, np.inf)[1:])
    return np.asarray(holes[length > USUAL_GAPS * np.minimum(interval_before, interval_after)])
