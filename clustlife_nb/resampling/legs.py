"""Resample chunk by chunk: each chunk of ticks gets the fixes that bear on it, and no others."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.resampling.tracks import TimedTracks
from clustlife_nb.core.runs import offsets_of, ranges
from clustlife_nb.datamodel.arguments import whole_number
from clustlife_nb.datamodel.dask.running import CHUNK_CELLS, persisted
from clustlife_nb.extras import require
from clustlife_nb.resampling.bridging import Bridging
from clustlife_nb.resampling.fleet import Fleet, InMemory, Parts
from clustlife_nb.resampling.timing import Timing

if TYPE_CHECKING:
    import dask.array as da

Chunks = int | str | Mapping[str, int | str]

_NEARLY = 1e-6  # In ticks: more than interpolation allows for rounding.


def ticks_per_chunk(chunks: Chunks) -> int | None:
    """The number that `chunks=` gives, or None for "auto". xarray's {"time": ...} is taken too."""
    if isinstance(chunks, Mapping) and chunks.keys() == {"time"}:
        chunks = chunks["time"]
    if chunks == "auto":
        return None
    return whole_number("chunks, the ticks in a chunk, if not 'auto',", chunks, 1)


def lazy_grids(
    fleet: Fleet, tracks: Parts[TimedTracks], timing: Timing, bridging: Bridging, length: int | None
) -> tuple[dict[str, da.Array], Bridging]:
    """A Dask array for each variable, in chunks of `length` ticks; and what was learned meanwhile.

    The fixes are sorted into chunks now. Positions are cheap, and made whenever they are needed.
    """
    arrays, width, n_ticks = require("dask.array", "dask"), len(fleet.names), bridging.n_ticks
    if isinstance(tracks, InMemory) and bridging.must_learn:
        bridging = bridging.learned([bridging.search(tracks.part, 0, n_ticks)])
    # Guiding needs every fix, and not only those beside a tick.
    per_tick = max(width, timing.n_fixes // n_ticks // 4 if bridging.margin else 0)
    length = length or max(1, CHUNK_CELLS // per_tick)
    ticks = arrays.arange(n_ticks, chunks=length)
    split = partial(_split_by_chunk, n_ticks, length, bridging.margin)
    if isinstance(tracks, InMemory):
        found, lists = split(tracks.part), np.empty(ticks.npartitions, object)
        for chunk in range(len(lists)):
            lists[chunk] = [found[chunk]] if chunk in found else []
        legs = persisted(arrays.from_array(lists, chunks=1, name=False), "Sending fixes")
    else:
        legs = tracks.shuffle(split, ticks.npartitions, "Sorting by time").to_array()
    if bridging.must_learn:
        search = partial(_search_chunk, bridging)
        searches = arrays.map_blocks(search, legs, ticks, chunks=(1,), meta=np.empty(0, object))
        searches = persisted(searches, "Finding hidden fixes").compute()
        bridging = bridging.learned([search for search in searches if search])
    grids = arrays.map_blocks(
        partial(
            _resample_chunk, bridging._replace(hidden=None, errors=None), fleet.variables, width
        ),
        legs,
        ticks,
        new_axis=[0, 1],
        chunks=(len(fleet.variables), width, ticks.chunks[0]),
        meta=np.empty((0, 0, 0)),
    )
    return {
        name: grids.map_blocks(itemgetter(place), drop_axis=0, meta=np.empty((0, 0)))
        for place, name in enumerate(fleet.variables)
    }, bridging


def _split_by_chunk(
    n_ticks: int, length: int, margin: int, tracks: TimedTracks
) -> dict[int, TimedTracks]:
    fixes, offsets = _fixes_by_chunk(tracks, n_ticks, length, margin)
    chunks = np.flatnonzero(np.diff(offsets)).tolist()
    return {chunk: tracks.take(fixes[offsets[chunk] : offsets[chunk + 1]]) for chunk in chunks}


def _fixes_by_chunk(
    tracks: TimedTracks, n_ticks: int, length: int, margin: int
) -> tuple[Array, Array]:
    """The fixes that each chunk needs, and the offsets of the chunks among them.

    By any method, a fix bears on no tick beyond its two neighbours, or, unless it is parked,
    beyond `max_gap`. So without a margin for guiding, a chunk has at most a few fixes for each
    position, however often the devices report.
    """
    times, offsets = tracks.times, tracks.offsets
    before, after = np.roll(times, 1), np.roll(times, -1)
    before[offsets[:-1]], after[offsets[1:] - 1] = -np.inf, np.inf
    reach = np.repeat(tracks.max_gaps + 1, np.diff(offsets))
    was_parked = np.roll(tracks.parked, 1)
    # The ticks that each fix bears on, and so its first chunk and its last.
    earliest = np.floor(np.where(was_parked, before, np.maximum(before, times - reach))) - margin
    latest = np.ceil(np.where(tracks.parked, after, np.minimum(after, times + reach))) + margin
    first, last = (tick.clip(0, n_ticks - 1).astype(int) // length for tick in (earliest, latest))
    # A fix at 3.5, between others at 3.2 and 3.7, is beside no tick.
    next_tick = np.ceil(before - _NEARLY)
    is_needed = next_tick <= after + _NEARLY + margin
    fix, chunk = ranges(first, np.where(is_needed, last + 1, first))
    return fix[np.argsort(chunk, kind="stable")], offsets_of(np.bincount(chunk))


def _search_chunk(bridging: Bridging, legs: Array, ticks: Array) -> Array:
    found = np.empty(1, object)
    if parts := legs.item():
        found[0] = bridging.search(TimedTracks.joined(parts), int(ticks[0]), int(ticks[-1]) + 1)
    return found


def _resample_chunk(
    bridging: Bridging, names: tuple[str, ...], width: int, legs: Array, ticks: Array
) -> Array:
    """A (variable, trajectory, time) array, in which each tick is contiguous."""
    grids = np.full((len(names), len(ticks), width), np.nan)
    if parts := legs.item():
        frames = bridging.positions(TimedTracks.joined(parts), int(ticks[0]), int(ticks[-1]) + 1)
        cells = frames.ticks * width + frames.trajectory
        for grid, values in zip(grids, frames.points.T, strict=True):
            grid.ravel()[cells] = values
    return grids.transpose(0, 2, 1)
