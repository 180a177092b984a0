"""Maximal convoys, in one sweep over the members of the clusters.

At each tick the members are kept in an order in which any set that has been together since some
earlier tick stands side by side. It is then enough to know since when each member has been with the
one before it, and a convoy is a range of that order. This is the positional Burrows-Wheeler
transform, by which geneticists find shared stretches of chromosomes, with ticks for their sites.
"""

import math
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import ABSENT, NOISE
from clustlife_nb.core.kernel import Array, kernel


class Convoys(NamedTuple):
    """In order of their last tick, and there a convoy comes after those that it contains."""

    order: Array  # the members' rows, tick after tick
    first: Array  # convoy c has the rows order[first[c] : stop[c]], which are at its last tick
    stop: Array
    n_ticks: Array


def find_convoys(
    ticks: Array, trajectory: Array, snapshot: Array, min_members: int, min_ticks: int
) -> Convoys:
    """The convoys among rows that are sorted by snapshot. `ticks` holds each tick's offset.

    For the clusters abc, abcd, abcd, abc:

    >>> who, snapshot = np.r_[0:3, 0:4, 0:4, 0:3], np.repeat(range(4), [3, 4, 4, 3])
    >>> found = find_convoys(np.array([0, 3, 7, 11, 14]), who, snapshot, 3, 2)
    >>> found.stop - found.first, found.n_ticks
    (array([4, 3]), array([2, 4]))
    """
    ticks = np.r_[0, ticks, ticks[-1]]  # With an empty tick at each end.
    starts = np.flatnonzero(np.diff(snapshot, prepend=-1))
    row_of = np.full(trajectory.max(initial=0) + 1, -1)
    order, found = _sweep(ticks, trajectory, snapshot, starts, row_of, min_members, min_ticks)
    return Convoys(order, *found.copy())


@kernel
def _sweep(
    ticks: Array,
    trajectory: Array,
    snapshot: Array,
    starts: Array,
    row_of: Array,
    min_members: int,
    min_ticks: int,
) -> tuple[Array, Array]:
    n_rows = len(trajectory)
    order = np.empty(n_rows, np.int64)
    since = np.empty(n_rows, np.int64)  # by place: since when it has been with the one before it
    clustered = np.full(n_rows, -1)  # by row: since when it has been in any cluster
    free, latest = starts.copy(), np.full(len(starts), -1)  # by snapshot: see below
    # A stack of the nested sets that hold the current member. The inner ones are the older.
    set_first, set_since = np.empty(len(row_of) + 1, np.int64), np.empty(len(row_of) + 1, np.int64)
    found, n_found = np.empty((3, 2 * n_rows), np.int64), 0

    for now in range(1, len(ticks) - 1):
        begin, middle, end = ticks[now - 1], ticks[now], ticks[now + 1]
        for row in range(middle, end):
            row_of[trajectory[row]] = row
        depth, last_target, stays_from = 0, -1, begin
        for place in range(begin, middle):  # The members at the tick before, in their order.
            old, row = order[place], row_of[trajectory[order[place]]]
            target = snapshot[row] if row >= middle else -1
            if target < 0:
                stays_from = place + 1
            else:
                if target != last_target:
                    stays_from = place  # The members from there to here are still together.
                # It takes the next free place in its new cluster, after the latest to go there.
                # Those two have been together as long as the innermost set that holds both.
                shared = np.searchsorted(set_first[:depth], latest[target], "right")
                order[free[target]], clustered[row] = row, clustered[old]
                since[free[target]] = set_since[shared - 1] if shared else now
                free[target] += 1
                latest[target] = place
            last_target = target

            if not depth or clustered[old] < set_since[depth - 1]:  # It is a set on its own.
                set_first[depth], set_since[depth] = place, clustered[old]
                depth += 1
            # The sets that do not hold the next member are complete.
            link, first = since[place + 1] if place + 1 < middle else now, place
            while depth and set_since[depth - 1] < link:
                depth -= 1
                first, n_ticks = set_first[depth], now - set_since[depth]
                if first < stays_from and place + 1 - first >= min_members and n_ticks >= min_ticks:
                    found[0, n_found], found[1, n_found] = first, place + 1
                    found[2, n_found] = n_ticks
                    n_found += 1
            if link < now and (not depth or link < set_since[depth - 1]):
                set_first[depth], set_since[depth] = first, link
                depth += 1

        for row in range(middle, end):
            if clustered[row] < 0:  # Newcomers go last.
                order[free[snapshot[row]]], since[free[snapshot[row]]] = row, now
                clustered[row] = now
                free[snapshot[row]] += 1
            since[starts[snapshot[row]]] = now + 1  # Not yet with the cluster before its own.
    return order, found[:, :n_found]


@kernel
def ends_in_doubt(convoys: Convoys, rows: Array, ids: Array, ticks_back: Array) -> Array:
    """Whether, at the tick beyond an end, all members that are not ABSENT have one cluster's id.

    `ids` are the `supposed_ids`, sorted by trajectory and tick, and `rows` gives each place's row
    in them. The end is `ticks_back` before the convoy's last tick.
    """
    in_doubt = np.ones(len(ticks_back), np.bool_)
    for convoy in range(len(in_doubt)):
        rest = ABSENT
        for row in rows[convoys.first[convoy] : convoys.stop[convoy]]:
            id = ids[row - ticks_back[convoy]]
            if rest == ABSENT:
                rest = id
            if id == NOISE or (id != ABSENT and id != rest):
                in_doubt[convoy] = False
                break
    return in_doubt


@kernel
def path_lengths(convoys: Convoys, rows: Array, moves: Array, radius: float) -> Array:
    """How far each convoy's centre went: on a sphere of this radius, or with 0 in a straight line.

    `moves` holds the Cartesian shift to each tick, or NaN. It is sorted by trajectory and tick, and
    `rows` gives each place's row in it. A convoy reuses the sums of those that it contains, or a
    depot would have its members added up once for each arrival.
    """
    lengths = np.zeros(len(convoys.first))
    done = [(-1, -1, np.zeros((0, 4)))]
    for convoy in range(len(lengths)):
        sums = np.zeros((convoys.n_ticks[convoy] - 1, 4))  # x, y, z and a count, back in time
        place = convoys.stop[convoy]
        while place > convoys.first[convoy]:
            if done[-1][1] == place:
                place, _, inner = done.pop()
                sums += inner[: len(sums)]
                continue
            place -= 1
            for back in range(len(sums)):
                if not math.isnan(moves[rows[place] - back, 0]):
                    for axis in range(3):
                        sums[back, axis] += moves[rows[place] - back, axis]
                    sums[back, 3] += 1
        done.append((convoys.first[convoy], convoys.stop[convoy], sums))
        for x, y, z, count in sums:
            chord = math.sqrt(x * x + y * y + z * z) / max(count, 1)
            lengths[convoy] += (
                2 * radius * math.asin(min(chord / (2 * radius), 1)) if radius else chord
            )
    return lengths
