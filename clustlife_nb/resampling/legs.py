"""Resample chunk by chunk: each chunk of ticks gets the fixes that bear on it, and no others."""

from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from clustlife_nb.core.interpolation import TimedTracks, interpolate
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of, owners
from clustlife_nb.dataset.arguments import whole_number
from clustlife_nb.dataset.dask.chunks import as_grid
from clustlife_nb.dataset.dask.exchange import exchange
from clustlife_nb.dataset.dask.running import CHUNK_CELLS
from clustlife_nb.dataset.dask.tasks import Tasks
from clustlife_nb.resampling.fleet import Fleet, Tracks
from clustlife_nb.resampling.timing import Timing

_NEARLY = 1e-6  # In ticks: more than interpolation allows for rounding.


def ticks_per_chunk(chunks: Any) -> int | None:
    """The number that `chunks=` gives, or None for "auto". xarray's {"time": ...} is taken too."""
    if isinstance(chunks, dict) and chunks.keys() == {"time"}:
        chunks = chunks["time"]
    if chunks == "auto":
        return None
    return whole_number("chunks, the ticks in a chunk, if not 'auto',", chunks, 1)


def lazy_grids(fleet: Fleet, timing: Timing, method: str, length: int | None) -> dict[str, Any]:
    """A Dask array for each axis, in chunks of `length` ticks.

    The fixes are sorted into chunks now. Positions are cheap, and made whenever they are needed.
    """
    n_ticks, width = timing.clock.n_ticks, len(fleet.names)
    length = length or max(1, CHUNK_CELLS // width)
    ends = [(start, min(start + length, n_ticks)) for start in range(0, n_ticks, length)]
    cut = partial(_cut, timing, length)
    if isinstance(fleet.parts, Tracks):
        found = cut(fleet.parts)
        own = [[found[chunk]] if chunk in found else [] for chunk in range(len(ends))]
        legs = Tasks.holding(own).persist("Sending fixes")
    else:
        legs = exchange(fleet.parts.map(cut, source=True), len(ends), "Sorting by time")
    grids = legs.map(partial(_resample_chunk, method, fleet.axes, width), ends, source=True)
    return {
        axis: as_grid(grids.map(itemgetter(place)), width, ends, np.float64)
        for place, axis in enumerate(fleet.axes)
    }


def _cut(timing: Timing, length: int, untimed: Tracks) -> dict[int, TimedTracks]:
    tracks = timing.apply(untimed)
    track = owners(tracks.offsets)
    fixes, chunk_offsets = _fixes_by_chunk(tracks, timing.clock.n_ticks, length)
    legs = {}
    for chunk in np.flatnonzero(np.diff(chunk_offsets)).tolist():
        own = fixes[chunk_offsets[chunk] : chunk_offsets[chunk + 1]]
        starts = np.flatnonzero(np.diff(track[own], prepend=-1))
        which, offsets = track[own[starts]], np.append(starts, len(own))
        legs[chunk] = TimedTracks(
            tracks.trajectory[which],
            offsets,
            tracks.times[own],
            tracks.points[own],
            tracks.max_gaps[which],
            tracks.parked[own],
        )
    return legs


def _fixes_by_chunk(tracks: TimedTracks, n_ticks: int, length: int) -> tuple[Array, Array]:
    """The fixes that each chunk needs, and the offsets of the chunks among them.

    By any method, a fix bears on no tick beyond its two neighbours, or, unless it is parked,
    beyond `max_gap`. So a chunk has at most a few fixes for each position, however often
    the devices report.
    """
    times, offsets = tracks.times, tracks.offsets
    before, after = np.roll(times, 1), np.roll(times, -1)
    before[offsets[:-1]], after[offsets[1:] - 1] = -np.inf, np.inf
    reach = np.repeat(tracks.max_gaps + 1, np.diff(offsets))
    earliest = np.floor(
        np.where(np.roll(tracks.parked, 1), before, np.maximum(before, times - reach))
    )
    latest = np.ceil(np.where(tracks.parked, after, np.minimum(after, times + reach)))
    first, last = (tick.clip(0, n_ticks - 1).astype(int) // length for tick in (earliest, latest))
    is_beside_a_tick = np.ceil(before - _NEARLY) <= after + _NEARLY
    copies = offsets_of((last - first + 1) * is_beside_a_tick)
    fix = owners(copies)
    chunk = (first - copies[:-1])[fix] + np.arange(len(fix))
    return fix[np.argsort(chunk, kind="stable")], offsets_of(np.bincount(chunk))


def _resample_chunk(
    method: str, axes: tuple[str, ...], width: int, legs: list[TimedTracks], ends: tuple[int, int]
) -> list[Array]:
    (start, stop), geographic = ends, axes == ("lon", "lat")
    grids = [np.full((stop - start, width), np.nan) for _ in axes]
    for tracks in legs:
        frames = interpolate(tracks, method, stop, geographic, start)
        cells = frames.ticks * width + frames.trajectory
        for grid, values in zip(grids, frames.points.T, strict=True):
            grid.ravel()[cells] = values
    return [grid.T for grid in grids]
