"""Smoothing, on frames that hold only the members of clusters, without their positions."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from clustlife_nb.core.frames import NOISE, Frames
from clustlife_nb.core.kernel import Array, kernel, n_threads
from clustlife_nb.core.relations.flows import BACK, FORWARD, count_flows
from clustlife_nb.core.relations.identity import Rules, lasting_ids
from clustlife_nb.core.runs import offsets_of, select_runs
from clustlife_nb.core.smoothing.filter import Pass, filter_company, widening_passes
from clustlife_nb.core.snapshots import find_snapshots

_MOST_ROUNDS = 9  # Real data settles in three or four; the limit keeps the cost linear.
_STRETCH_ROWS = 2**16  # Fewer are not worth a thread.


def members_of(frames: Frames) -> Frames:
    """Keep the rows that are in a cluster, without their positions."""
    rows = np.flatnonzero(frames.cluster >= 0)
    offsets, no_points = rows.searchsorted(frames.offsets), np.empty((len(rows), 0))
    return Frames(offsets, frames.trajectory[rows], no_points, frames.cluster[rows], False)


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
    lasted = cache(lambda: _lasting_at_edges(bridged, window, rules))  # It is seldom needed.
    # Time spent far apart is no sign of company, so what does not last without it goes. Between
    # stretches that do last, the rounds below bridge it again: that is a bad fix, or an errand.
    members = _filtered(chains_of(bridged), [Pass(0, window)], rules)
    # Removing one change can bare another: a member whose visit to another cluster was dropped is
    # now missing from its own.
    passes = [Pass(window, window)]
    filtered = _filtered(members, passes, rules)
    for n_left in reversed(range(_MOST_ROUNDS)):
        before, (members, ids) = members, _without_brief_clusters(filtered, window, rules, lasted)
        if not n_left or not (is_changed := _changed_ticks(before, members)).any():
            break
        filtered = _filtered_again(members, is_changed, filtered, passes, rules)
        if not _changed_ticks(members, filtered).any():
            break
    return replace(members, cluster=ids)


def with_members(frames: Frames, members: Frames) -> Frames:
    """Give the frames these members' clusters.

    A member without a position gets a row of NaN, and such a row goes when it is no member.
    """
    has_position = np.asarray(~np.isnan(frames.points[:, :1]).any(axis=1))
    if not has_position.all():
        frames = frames.where(has_position)
    offsets, old, new = _merge(
        frames.offsets, frames.trajectory, members.offsets, members.trajectory
    )
    # A row that one of the two lacks is -1 there, which picks the appended blank.
    who_old, who_new = (
        np.append(frames.trajectory, np.int32(-1)),
        np.append(members.trajectory, np.int32(-1)),
    )
    points = np.vstack([frames.points, np.full(frames.points.shape[1], np.nan)])
    return Frames(
        offsets,
        np.maximum(who_old.take(old), who_new.take(new)),
        points.take(old, axis=0),
        np.append(members.cluster, np.int32(NOISE)).take(new),
        frames.geographic,
    )


def near_loss(frames: Frames, window: int) -> Array:
    """Give 1 for each row whose trajectory lacks a position within `window` ticks, and else 0."""
    width, has_position = int(frames.trajectory.max(initial=0)) + 1, ~np.isnan(frames.points[:, 0])
    return _near_loss(frames.offsets, frames.trajectory, has_position, window, width)


@kernel
def _near_loss(ticks: Array, who: Array, has_position: Array, window: int, width: int) -> Array:
    is_near, n_ticks = np.zeros(len(who), np.int8), len(ticks) - 1
    for backward in range(2):
        # When each last had a position, and since when without a break. Before the data it had.
        last, since = np.full(width, -1), np.full(width, -window)
        for now in range(n_ticks):
            tick = n_ticks - 1 - now if backward else now
            for row in range(ticks[tick], ticks[tick + 1]):
                one = who[row]
                if has_position[row]:
                    since[one], last[one] = since[one] if last[one] == now - 1 else now, now
                if last[one] != now or now - since[one] < window:
                    is_near[row] = 1
    return is_near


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


def _filtered_again(
    members: Frames, is_changed: Array, old: Frames, passes: list[Pass], rules: Rules
) -> Frames:
    """Run the filter only near the ticks that changed since it gave the `old` result."""
    margin = sum(map(sum, passes))
    is_new, is_needed = _widened(is_changed, margin), _widened(is_changed, 2 * margin)
    part = _filtered(_at_ticks(members, np.flatnonzero(is_needed)), passes, rules)
    # With the part's ticks put after the old ones, pick each tick from the one or the other.
    in_old, in_part = np.arange(old.n_ticks), old.n_ticks + is_needed.cumsum() - 1
    return _at_ticks(join_members([old, part]), np.where(is_new, in_part, in_old))


def _widened(flags: Array, margin: int) -> Array:
    """Flag the ticks within `margin` of a flagged one.

    >>> _widened(np.array([0, 0, 1, 0, 0]), 1).astype(int).tolist()
    [0, 1, 1, 1, 0]
    """
    n_before, ticks = offsets_of(flags), np.arange(len(flags))
    at_start = n_before.take(ticks - margin, mode="clip")
    return np.asarray(n_before.take(ticks + margin + 1, mode="clip") > at_start)


def _at_ticks(members: Frames, ticks: Array) -> Frames:
    rows, offsets = select_runs(members.offsets, ticks)
    no_points = np.empty((len(rows), 0))
    return Frames(offsets, members.trajectory[rows], no_points, members.cluster[rows], False)


def _changed_ticks(one: Frames, other: Frames) -> Array:
    """Tell where two results of the filter, which labels a cluster by its first member, differ."""
    return _differ(*((each.offsets, each.trajectory, each.cluster) for each in (one, other)))


@kernel
def _differ(one: tuple[Array, Array, Array], other: tuple[Array, Array, Array]) -> Array:
    (ticks_a, who_a, labels_a), (ticks_b, who_b, labels_b) = one, other
    differs = np.zeros(len(ticks_a) - 1, np.bool_)
    for tick in range(len(differs)):
        a, b, n = ticks_a[tick], ticks_b[tick], ticks_a[tick + 1] - ticks_a[tick]
        differs[tick] = n != ticks_b[tick + 1] - b
        for k in range(0 if differs[tick] else n):
            differs[tick] |= who_a[a + k] != who_b[b + k] or labels_a[a + k] != labels_b[b + k]
    return differs


def _lasting_at_edges(members: Frames, window: int, rules: Rules) -> Array:
    """List the members' cells at the first and last ticks, in clusters that outlast the window."""
    members = replace(members, cluster=lasting_ids(members, rules)[0])
    is_lasting = np.bincount(find_snapshots(members).cluster) > window
    return np.asarray(members.cells[_is_at_edge(members) & is_lasting[members.cluster]])


def _is_at_edge(members: Frames) -> Array:
    is_at_edge = np.ones(len(members.cluster), bool)
    is_at_edge[members.offsets[1] : members.offsets[-2]] = False
    return is_at_edge


def _without_brief_clusters(
    members: Frames, window: int, rules: Rules, lasted: Callable[[], Array]
) -> tuple[Frames, Array]:
    """Dissolve the clusters that last `window` ticks or fewer, and begin or end as free members.

    The filter leaves these: a crowd that gathers, or scatters, in pieces. A brief cluster with
    other clusters at both its ends stays, since it is how members got from those to these. So
    does one at the data's edge, unless its cells are among those that `lasted` while they were
    distant: then it is one of a series of brief meetings. Also gives the rest lasting ids.
    """
    while True:
        ids, at_edge = lasting_ids(members, rules)[0], _is_at_edge(members)
        tracked = replace(members, cluster=ids)
        snapshots = find_snapshots(tracked)
        is_brief = np.bincount(snapshots.cluster) <= window
        if is_brief[ids[at_edge]].any():
            is_brief[ids[at_edge][~np.isin(members.cells[at_edge], lasted())]] = False
        if not is_brief.any():
            return members, ids
        has_loose_end = np.zeros_like(is_brief)
        for direction, edge in (BACK, 0), (FORWARD, members.n_ticks - 1):
            flows = count_flows(tracked, snapshots, direction)
            is_tied = snapshots.tick == edge
            is_tied[flows.own[flows.large(rules.min_cluster)]] = True
            has_loose_end[snapshots.cluster[~is_tied]] = True
        dissolved = (is_brief & has_loose_end)[ids]
        if not dissolved.any():
            return members, ids
        members = members.where(~dissolved)
