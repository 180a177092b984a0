"""Smoothing, on frames that hold only the members of clusters, without their positions."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np

from clustlife_nb.core.frames import NOISE, Frames
from clustlife_nb.core.kernel import Array, kernel, n_threads
from clustlife_nb.core.relations.flows import BACK, FORWARD, count_flows
from clustlife_nb.core.relations.identity import Rules, lasting_ids
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.core.smoothing.filter import Pass, filter_company, widening_passes
from clustlife_nb.core.snapshots import find_snapshots

_MOST_ROUNDS = 9  # Real data settles in three or four; the limit keeps the cost linear.
_STRETCH_ROWS = 2**16  # Fewer are not worth a thread.


def members_of(frames: Frames) -> Frames:
    """Keep the rows that are in a cluster, without their positions."""
    return replace(frames, points=np.empty((len(frames.cluster), 0))).where(frames.cluster >= 0)


def join_members(parts: Sequence[Frames]) -> Frames:
    """Put the members at consecutive runs of ticks end to end."""
    if len(parts) == 1:
        return parts[0]
    offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
    trajectory = np.concatenate([part.trajectory for part in parts])
    cluster = np.concatenate([part.cluster for part in parts])
    return Frames(offsets, trajectory, np.empty((len(cluster), 0)), cluster, geographic=False)


def smooth_members(
    members: Frames, window: int, rules: Rules, chains_of: Callable[[Frames], Frames]
) -> Frames:
    """Remove the changes that are undone within `window` ticks, and give lasting ids.

    `chains_of` divides clusters into the chains of members that are really near each other. The
    ids take no account of `max_dist_centroid`.
    """
    window = min(window, max(members.n_ticks - 2, 1))  # No longer state has both ends in the data.
    rules = replace(rules, max_dist_centroid=None)
    bridged = _filtered(members, widening_passes(window), rules)
    with_ids, n_ticks = _with_ids(bridged, rules)
    lasted = bridged.cells[_is_at_edge(bridged) & (n_ticks > window)[with_ids.cluster]]
    # Time spent far apart is no sign of company, so what does not last without it goes. Between
    # stretches that do last, the rounds below bridge it again: that is a bad fix, or an errand.
    members = _filtered(chains_of(bridged), [Pass(0, window)], rules)
    # Removing one change can bare another: a member whose visit to another cluster was dropped is
    # now missing from its own.
    for n_done in range(_MOST_ROUNDS):
        before, members = members, _filtered(members, [Pass(window, window)], rules)
        if n_done and _are_alike(before, members):  # Its brief clusters have gone already.
            return before
        members = _without_brief_clusters(members, window, rules, lasted)
        if _are_alike(before, members):
            break
    return members


def with_members(frames: Frames, members: Frames) -> Frames:
    """Give the frames these members' clusters.

    A member without a position gets a row of NaN, and such a row goes when it is no member.
    """
    has_position = ~np.isnan(frames.points[:, :1]).any(axis=1)
    if not has_position.all():
        frames = frames.where(has_position)
    offsets, old, new = _merge(
        frames.offsets, frames.trajectory, members.offsets, members.trajectory
    )
    trajectory = np.append(frames.trajectory, members.trajectory)
    points = np.vstack([frames.points, np.full(frames.points.shape[1], np.nan)])
    return Frames(
        offsets,
        trajectory.take(np.where(old >= 0, old, len(frames.trajectory) + new)),
        points.take(old, axis=0),
        np.append(members.cluster, np.int32(NOISE)).take(new),
        frames.geographic,
    )


def count_shared(one: Frames, other: Frames) -> int:
    """Count the rows that two frames have for the same trajectory and tick."""
    n_either = _merge(one.offsets, one.trajectory, other.offsets, other.trajectory)[0][-1]
    return len(one.trajectory) + len(other.trajectory) - int(n_either)


@kernel
def _merge(ticks_a: Array, a: Array, ticks_b: Array, b: Array) -> tuple[Array, Array, Array]:
    """Merge two frames' rows. Gives the new offsets, and each new row's row in either, or -1."""
    offsets = np.zeros(len(ticks_a), np.int64)
    in_a, in_b = np.full(len(a) + len(b), -1), np.full(len(a) + len(b), -1)
    i = j = row = 0
    for tick in range(1, len(offsets)):
        while i < ticks_a[tick] or j < ticks_b[tick]:
            takes_a = j == ticks_b[tick] or (i < ticks_a[tick] and a[i] <= b[j])
            takes_b = i == ticks_a[tick] or (j < ticks_b[tick] and b[j] <= a[i])
            if takes_a:
                in_a[row], i = i, i + 1
            if takes_b:
                in_b[row], j = j, j + 1
            row += 1
        offsets[tick] = row
    return offsets, in_a[:row], in_b[:row]


def _filtered(members: Frames, passes: list[Pass], rules: Rules) -> Frames:
    """Run the filter. It is local in time, so threads can take stretches of ticks with margins."""
    margin, n_ticks = sum(map(sum, passes)), members.n_ticks
    n_stretches = min(len(members.cluster) // _STRETCH_ROWS, n_ticks // (10 * margin))
    if n_stretches < 2:
        return filter_company(members, passes, rules.min_cluster)

    def stretch(ends: tuple[int, int]) -> Frames:
        first, end = max(ends[0] - margin, 0), min(ends[1] + margin, n_ticks)
        part = filter_company(members.window(first, end), passes, rules.min_cluster)
        return part.window(ends[0] - first, ends[1] - first)

    cuts = (n_ticks * k // n_stretches for k in range(n_stretches + 1))
    with ThreadPoolExecutor(n_threads()) as pool:
        return join_members(list(pool.map(stretch, pairwise(cuts))))


def _are_alike(one: Frames, other: Frames) -> bool:
    """Tell whether the same members are in the same company, whatever the clusters' numbers."""
    return (
        np.array_equal(one.offsets, other.offsets)
        and np.array_equal(one.trajectory, other.trajectory)
        and np.array_equal(find_snapshots(one).of_row, find_snapshots(other).of_row)
    )


def _with_ids(members: Frames, rules: Rules) -> tuple[Frames, Array]:
    """Give the members lasting ids, and count each cluster's ticks."""
    members = replace(members, cluster=lasting_ids(members, rules)[0])
    return members, np.bincount(find_snapshots(members).cluster)


def _is_at_edge(members: Frames) -> Array:
    is_at_edge = np.ones(len(members.cluster), bool)
    is_at_edge[members.offsets[1] : members.offsets[-2]] = False
    return is_at_edge


def _without_brief_clusters(members: Frames, window: int, rules: Rules, lasted: Array) -> Frames:
    """Dissolve the clusters that last `window` ticks or fewer, and begin or end as free members.

    The filter leaves these: a crowd that gathers, or scatters, in pieces. A brief cluster with
    other clusters at both its ends stays, since it is how members got from those to these. So
    does one at the data's edge, unless its cells are among those that `lasted` while they were
    distant: then it is one of a series of brief meetings.
    """
    while True:
        members, n_ticks = _with_ids(members, rules)
        is_brief, at_edge = n_ticks <= window, _is_at_edge(members)
        is_brief[members.cluster[at_edge][~np.isin(members.cells[at_edge], lasted)]] = False
        if not is_brief.any():
            return members
        snapshots, has_loose_end = find_snapshots(members), np.zeros_like(is_brief)
        for direction, edge in ((BACK, 0), (FORWARD, members.n_ticks - 1)):
            flows = count_flows(members, snapshots, direction)
            is_tied = snapshots.tick == edge
            is_tied[flows.own[flows.large(rules.min_cluster)]] = True
            has_loose_end[snapshots.cluster[~is_tied]] = True
        dissolved = (is_brief & has_loose_end)[members.cluster]
        if not dissolved.any():
            return members
        members = members.where(~dissolved)
