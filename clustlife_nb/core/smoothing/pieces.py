"""Run the filter on small pieces, so that its time grows no faster than the data.

The filter is local in time, and never joins trajectories that are never together. So it can take
a stretch of ticks with a margin, and within that a few sets of companions at a time.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.graphs import components
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.core.smoothing.filter import Pass, filter_company, match
from clustlife_nb.core.snapshots import find_snapshots

_PIECE_ROWS = 2**16  # So that its sorts stay within the processor's cache.


def filtered(
    members: Frames,
    passes: list[Pass],
    min_cluster: int,
    pool: Executor,
    changed: Array | None = None,
) -> Frames:
    """Filter the members; with the sorted cells that `changed` since the last time, near those."""
    margin, n_ticks = sum(map(sum, passes)), members.n_ticks
    length = max(10 * margin, _PIECE_ROWS * n_ticks // max(len(members.cluster), 1))

    def stretch(start: int) -> Frames:
        first, stop = max(start - margin, 0), min(start + length, n_ticks)
        end = min(stop + margin, n_ticks)
        unsettled = None
        if changed is not None:
            unsettled = changed[slice(*changed.searchsorted([first << 32, end << 32]))] & 0xFFFFFFFF
        part = _by_companions(members.window(first, end), passes, min_cluster, unsettled)
        return part.window(start - first, stop - first)

    return join_members(list(pool.map(stretch, range(0, n_ticks, length))))


def changes(before: Frames, after: Frames) -> Array:
    """List the cells whose company differs, and those of their clusters' first members."""
    leaders = _first_members(before), _first_members(after)
    matched = match(before.cells, after.cells)
    same = leaders[0][matched[0]] == leaders[1][matched[1]]
    cells = []
    for members, leader, rows in zip((before, after), leaders, matched, strict=True):
        differs = np.ones(len(leader), bool)
        differs[rows[same]] = False
        changed = members.where(differs)
        cells += [changed.cells, replace(changed, trajectory=leader[differs]).cells]
    return np.concatenate(cells)


def join_members(parts: Sequence[Frames]) -> Frames:
    """Put the members at consecutive runs of ticks end to end."""
    return _members(
        np.concatenate([np.diff(part.offsets) for part in parts]),
        np.concatenate([part.trajectory for part in parts]),
        np.concatenate([part.cluster for part in parts]),
    )


def _by_companions(
    members: Frames, passes: list[Pass], min_cluster: int, unsettled: Array | None
) -> Frames:
    if not len(members.cluster):
        return members
    leader, ticks = _first_members(members), members.ticks
    companions = components([(members.trajectory, leader)], members.trajectory.max() + 1)
    sizes = np.bincount(companions[members.trajectory], minlength=len(companions))
    if unsettled is not None:
        is_unsettled = np.isin(np.arange(len(sizes)), companions[unsettled[unsettled < len(sizes)]])
        sizes[~is_unsettled] = 0
    # Piece 0 holds those who stay as they are.
    piece = np.where(sizes > 0, offsets_of(sizes)[:-1] // _PIECE_ROWS + 1, 0).astype(np.uint16)
    piece = piece[companions[members.trajectory]]
    settled, *pieces = np.split(np.argsort(piece, kind="stable"), np.bincount(piece).cumsum()[:-1])
    # A cluster is named after one of its members, so that no two pieces use one name.
    results = [(ticks[settled], members.trajectory[settled], leader[settled])]
    for rows in filter(len, pieces):
        given = ticks[rows], members.trajectory[rows], leader[rows]
        tick, trajectory, group = filter_company(*given, members.n_ticks, passes, min_cluster)
        name = np.zeros(group.max(initial=0) + 1, np.int32)
        name[group] = trajectory
        results.append((tick, trajectory, name[group]))
    tick, trajectory, cluster = map(np.concatenate, zip(*results, strict=True))
    order = np.argsort(tick << 32 | trajectory, kind="stable")
    return _members(np.bincount(tick, minlength=members.n_ticks), trajectory[order], cluster[order])


def _first_members(members: Frames) -> Array:
    snapshots = find_snapshots(members)
    return np.asarray(members.trajectory[snapshots.rows[snapshots.offsets[:-1]]][snapshots.of_row])


def _members(per_tick: Array, trajectory: Array, cluster: Array) -> Frames:
    no_points = np.empty((len(cluster), 0))
    columns = trajectory.astype(np.int32), no_points, cluster.astype(np.int32)
    return Frames(offsets_of(per_tick), *columns, geographic=False)
