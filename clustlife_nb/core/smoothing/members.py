"""Smoothing, on frames that hold only the members of clusters, without their positions."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from clustlife_nb.core.frames import NOISE, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.flows import BACK, FORWARD, count_flows
from clustlife_nb.core.relations.identity import Rules, lasting_ids
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.core.smoothing.filter import Pass, filter_company, match, widening_passes
from clustlife_nb.core.snapshots import find_snapshots

_STRETCH_ROWS = 2**18
_MOST_ROUNDS = 8  # Real data settles in three or four; the limit keeps the cost linear.


def members_of(frames: Frames) -> Frames:
    """Keep the rows that are in a cluster, without their positions."""
    return replace(frames, points=np.empty((len(frames.cluster), 0))).where(frames.cluster >= 0)


def join_members(parts: Sequence[Frames]) -> Frames:
    """Put the members at consecutive runs of ticks end to end."""
    return _members(
        np.concatenate([np.diff(part.offsets) for part in parts]),
        np.concatenate([part.trajectory for part in parts]),
        np.concatenate([part.cluster for part in parts]),
    )


def smooth_members(
    members: Frames, window: int, rules: Rules, parties_of: Callable[[Frames], Frames]
) -> Frames:
    """Remove the changes that are undone within `window` ticks.

    `parties_of` divides clusters into the parties that are really near each other.
    """
    window = min(window, max(members.n_ticks - 2, 1))  # No longer state has both ends in the data.
    bridged = _filtered(members, widening_passes(window), rules)
    # Time spent far apart is no sign of company, so what does not last without it goes. Between
    # stretches that do last, the rounds below bridge it again: that is a bad fix, or an errand.
    parties = parties_of(bridged)
    members = _filtered(parties, [Pass(0, window), Pass(window, window)], rules)
    # Removing one change can bare another: a member whose visit to another cluster was dropped is
    # now missing from its own.
    lasting = _lasting_cells(bridged, window, rules)
    members = _without_brief_clusters(members, window, rules, lasting)
    for _ in range(_MOST_ROUNDS):
        before = members
        members = _filtered(before, [Pass(window, window)], rules)
        members = _without_brief_clusters(members, window, rules, lasting)
        if np.array_equal(cells_of(members), cells_of(before)) and np.array_equal(
            members.cluster, before.cluster
        ):
            break
    return members


def with_members(frames: Frames, members: Frames) -> tuple[Frames, Array]:
    """Give the frames these members' clusters; also say which row each was before, or -1.

    A member without a position gets a row of NaN, and such a row goes when it is no member.
    """
    old, new = cells_of(frames), cells_of(members)
    has_position = ~np.isnan(frames.points).any(axis=1)
    bridged = np.delete(new, match(new, old[has_position])[0])
    places = np.searchsorted(old[has_position], bridged)
    cell = np.insert(old[has_position], places, bridged)
    source = np.insert(np.flatnonzero(has_position), places, -1)
    cluster = np.full(len(cell), NOISE, np.int32)
    cluster[match(new, cell)[1]] = members.cluster
    offsets = np.searchsorted(cell, np.arange(frames.n_ticks + 1) << 32)
    points = np.insert(frames.points[has_position], places, np.nan, axis=0)
    trajectory = (cell & 0xFFFFFFFF).astype(np.int32)
    return Frames(offsets, trajectory, points, cluster, frames.geographic), source


def cells_of(frames: Frames) -> Array:
    """Give a number to each row's tick and trajectory, rising with the rows."""
    return np.asarray(frames.ticks << 32 | frames.trajectory)


def _members(per_tick: Array, trajectory: Array, cluster: Array) -> Frames:
    no_points = np.empty((len(cluster), 0))
    columns = trajectory.astype(np.int32), no_points, cluster.astype(np.int32)
    return Frames(offsets_of(per_tick), *columns, geographic=False)


def _filtered(members: Frames, passes: list[Pass], rules: Rules) -> Frames:
    """Filter a stretch of ticks at a time, with a margin: the filter is local in time."""
    margin = sum(map(sum, passes))
    length = max(8 * margin, _STRETCH_ROWS * members.n_ticks // max(len(members.cluster), 1))
    parts = []
    for start in range(0, members.n_ticks, length):
        first, stop = max(start - margin, 0), min(start + length, members.n_ticks)
        part = members.window(first, min(stop + margin, members.n_ticks))
        tick, trajectory, cluster = filter_company(
            part.ticks, part.trajectory, part.cluster, part.n_ticks, passes, rules.min_cluster
        )
        part = _members(np.bincount(tick, minlength=part.n_ticks), trajectory, cluster)
        parts.append(part.window(start - first, stop - first))
    return join_members(parts)


def _with_ids(members: Frames, rules: Rules) -> Frames:
    return replace(members, cluster=lasting_ids(members, replace(rules, max_dist_centroid=None))[0])


def _lasting_cells(members: Frames, window: int, rules: Rules) -> Array:
    """List the members' cells at the first and last ticks, in clusters that outlast the window."""
    members = _with_ids(members, rules)
    is_lasting = np.bincount(find_snapshots(members).cluster) > window
    at_edge = np.isin(members.ticks, [0, members.n_ticks - 1])
    return cells_of(members.where(at_edge & is_lasting[members.cluster]))


def _without_brief_clusters(members: Frames, window: int, rules: Rules, lasted: Array) -> Frames:
    """Dissolve the clusters that last `window` ticks or fewer, and begin or end as free members.

    The filter leaves these: a crowd that gathers, or scatters, in pieces. A brief cluster with
    other clusters at both its ends stays, since it is how members got from those to these. So
    does one at the data's edge, unless its cells are among those that `lasted` while bridged from
    afar: then it is one of a series of brief meetings.
    """
    while True:
        members = _with_ids(members, rules)
        snapshots = find_snapshots(members)
        is_brief = np.bincount(snapshots.cluster) <= window
        at_edge = np.isin(members.ticks, [0, members.n_ticks - 1])
        is_brief[members.cluster[at_edge][~np.isin(cells_of(members)[at_edge], lasted)]] = False
        has_loose_end = np.zeros_like(is_brief)
        for direction, edge in ((BACK, 0), (FORWARD, members.n_ticks - 1)):
            flows = count_flows(members, snapshots, direction)
            is_tied = snapshots.tick == edge
            is_tied[flows.own[flows.large(rules.min_cluster)]] = True
            has_loose_end[snapshots.cluster[~is_tied]] = True
        dissolved = (is_brief & has_loose_end)[members.cluster]
        if not dissolved.any():
            return members
        members = members.where(~dissolved)
