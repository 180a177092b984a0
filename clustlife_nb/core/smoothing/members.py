"""Smoothing, on frames that hold only the members of clusters, without their positions."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np

from clustlife_nb.core.frames import NOISE, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.flows import BACK, FORWARD, count_flows
from clustlife_nb.core.relations.identity import Rules, lasting_ids
from clustlife_nb.core.smoothing.filter import Pass, match, widening_passes
from clustlife_nb.core.smoothing.pieces import changes, filtered
from clustlife_nb.core.snapshots import find_snapshots

_MOST_ROUNDS = 9  # Real data settles in three or four; the limit keeps the cost linear.


def members_of(frames: Frames) -> Frames:
    """Keep the rows that are in a cluster, without their positions."""
    return replace(frames, points=np.empty((len(frames.cluster), 0))).where(frames.cluster >= 0)


def smooth_members(
    members: Frames,
    window: int,
    rules: Rules,
    chains_of: Callable[[Frames], Frames],
    pool: Executor,
) -> Frames:
    """Remove the changes that are undone within `window` ticks.

    `chains_of` divides clusters into the chains of members that are really near each other.
    """
    window = min(window, max(members.n_ticks - 2, 1))  # No longer state has both ends in the data.
    run = partial(filtered, min_cluster=rules.min_cluster, pool=pool)
    bridged = run(members, widening_passes(window))
    lasting = _lasting_cells(bridged, window, rules)
    # Time spent far apart is no sign of company, so what does not last without it goes. Between
    # stretches that do last, the rounds below bridge it again: that is a bad fix, or an errand.
    members, changed = run(chains_of(bridged), [Pass(0, window)]), None
    # Removing one change can bare another: a member whose visit to another cluster was dropped is
    # now missing from its own.
    for _ in range(_MOST_ROUNDS):
        before, between = members, run(members, [Pass(window, window)], changed=changed)
        members = _without_brief_clusters(between, window, rules, lasting)
        if not len(changed := changes(before, members)):
            break
        dissolved = np.delete(between.cells, match(between.cells, members.cells)[0])
        changed = np.sort(np.append(changed, dissolved))
    return members


def with_members(frames: Frames, members: Frames) -> Frames:
    """Give the frames these members' clusters.

    A member without a position gets a row of NaN, and such a row goes when it is no member.
    """
    old, new = frames.cells, members.cells
    has_position = ~np.isnan(frames.points).any(axis=1)
    bridged = np.delete(new, match(new, old[has_position])[0])
    places = np.searchsorted(old[has_position], bridged)
    cell = np.insert(old[has_position], places, bridged)
    cluster = np.full(len(cell), NOISE, np.int32)
    cluster[match(new, cell)[1]] = members.cluster
    offsets = np.searchsorted(cell, np.arange(frames.n_ticks + 1) << 32)
    points = np.insert(frames.points[has_position], places, np.nan, axis=0)
    trajectory = (cell & 0xFFFFFFFF).astype(np.int32)
    return Frames(offsets, trajectory, points, cluster, frames.geographic)


def _with_ids(members: Frames, rules: Rules) -> Frames:
    return replace(members, cluster=lasting_ids(members, replace(rules, max_dist_centroid=None))[0])


def _lasting_cells(members: Frames, window: int, rules: Rules) -> Array:
    """List the members' cells at the first and last ticks, in clusters that outlast the window."""
    members = _with_ids(members, rules)
    is_lasting = np.bincount(find_snapshots(members).cluster) > window
    at_edge = np.isin(members.ticks, [0, members.n_ticks - 1])
    return members.where(at_edge & is_lasting[members.cluster]).cells


def _without_brief_clusters(members: Frames, window: int, rules: Rules, lasted: Array) -> Frames:
    """Dissolve the clusters that last `window` ticks or fewer, and begin or end as free members.

    The filter leaves these: a crowd that gathers, or scatters, in pieces. A brief cluster with
    other clusters at both its ends stays, since it is how members got from those to these. So
    does one at the data's edge, unless its cells are among those that `lasted` while they were
    distant: then it is one of a series of brief meetings.
    """
    while True:
        members = _with_ids(members, rules)
        snapshots = find_snapshots(members)
        is_brief = np.bincount(snapshots.cluster) <= window
        at_edge = np.isin(members.ticks, [0, members.n_ticks - 1])
        is_brief[members.cluster[at_edge][~np.isin(members.cells[at_edge], lasted)]] = False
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
