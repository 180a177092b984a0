"""Smoothing, on frames that hold only the members of clusters, without their positions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clustlife_nb.core.flows import BACK, FORWARD, count_flows
from clustlife_nb.core.frames import NOISE, Frames
from clustlife_nb.core.identity import Rules, lasting_ids
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.core.smoothing_filter import Pass, filter_company, match, widening_passes
from clustlife_nb.core.snapshots import find_snapshots

_STRETCH_ROWS = 2**18
_MOST_ROUNDS = 8  # Real data settles in three or four; the limit keeps the cost linear.


def members_of(frames: Frames) -> Frames:
    """The rows that are in a cluster, without their positions."""
    return replace(frames, points=np.empty((len(frames.cluster), 0))).where(frames.cluster >= 0)


def join_members(parts: Sequence[Frames]) -> Frames:
    """Put the members at consecutive runs of ticks end to end."""
    return _members(
        np.concatenate([np.diff(part.offsets) for part in parts]),
        np.concatenate([part.trajectory for part in parts]),
        np.concatenate([part.cluster for part in parts]),
    )


def smooth_members(members: Frames, window: int, rules: Rules) -> Frames:
    """The members, less the changes that are undone within `window` ticks."""
    window = min(window, max(members.n_ticks - 2, 1))  # No longer state has both ends in the data.
    passes = widening_passes(window)
    # Removing one change can bare another: a member whose visit to another cluster was dropped is
    # now missing from its own.
    for _ in range(_MOST_ROUNDS):
        before = members
        members = _without_brief_clusters(_filtered(before, passes, rules), window, rules)
        if np.array_equal(cells_of(members), cells_of(before)) and np.array_equal(
            members.cluster, before.cluster
        ):
            break
        passes = [Pass(window, window)]
    return members


def with_members(frames: Frames, members: Frames) -> tuple[Frames, Array]:
    """The frames with these members' clusters, and for each row the one it was before, or -1.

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
    """A number for each row's tick and trajectory, rising with the rows."""
    return np.asarray(frames.ticks << 32 | frames.trajectory)


def _members(per_tick: Array, trajectory: Array, cluster: Array) -> Frames:
    no_points = np.empty((len(cluster), 0))
    columns = trajectory.astype(np.int32), no_points, cluster.astype(np.int32)
    return Frames(offsets_of(per_tick), *columns, geographic=False)


def _filtered(members: Frames, passes: list[Pass], rules: Rules) -> Frames:
    """The filter is local in time, so it can take a stretch of ticks at once, with a margin."""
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


def _without_brief_clusters(members: Frames, window: int, rules: Rules) -> Frames:
    """Dissolve the clusters that last `window` ticks or fewer, and begin or end as free members.

    The filter leaves these: a crowd that gathers, or scatters, in pieces. A brief cluster with
    other clusters at both its ends stays, since it is how members got from those to these.
    """
    rules = replace(rules, max_dist_centroid=None)
    while True:
        members = replace(members, cluster=lasting_ids(members, rules)[0])
        snapshots = find_snapshots(members)
        is_brief = np.bincount(snapshots.cluster) <= window
        is_brief[snapshots.cluster[np.isin(snapshots.tick, [0, members.n_ticks - 1])]] = False
        has_loose_end = np.zeros_like(is_brief)
        for direction in (BACK, FORWARD):
            flows = count_flows(members, snapshots, direction)
            tied = flows.own[(flows.other >= 0) & (flows.n_members >= rules.min_cluster)]
            has_loose_end[np.delete(snapshots.cluster, tied)] = True
        dissolved = (is_brief & has_loose_end)[members.cluster]
        if not dissolved.any():
            return members
        members = members.where(~dissolved)
