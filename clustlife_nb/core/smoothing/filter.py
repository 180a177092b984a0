"""A morphological filter in time, applied to who is with whom.

It never compares ids across ticks, so it is not misled where a blink gave one group two ids.
A company is a set of at least `min_cluster` trajectories. Two operations alternate:

- Closing. A company that is in one cluster at two ticks is kept together between them.
- Opening. Members count only as part of a company that stays in one cluster for long enough.

Both run at spans of 1, 2, 4... ticks, so the briefest changes go first, and chance meetings far
apart are not joined into one long one. Everything is decided by counting, so names, row order and
the direction of time play no part. Nothing lists pairs of trajectories, and each tick is settled
before the next, so the memory does not depend on the span.
"""

from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array, kernel

_CONTESTED = -2  # In place of a union; -1 is none.
_COUNT, _PLACE = 0, 1  # The rows of the scratch array. Counts are left at 0 after use.


class _Groups(NamedTuple):
    """Disjoint groups at each tick, numbered tick after tick."""

    ticks: Array  # tick t has the groups from ticks[t] up to ticks[t + 1]
    offsets: Array  # group g has the members who[offsets[g] : offsets[g + 1]]
    who: Array  # places on the trajectory axis


class Pass(NamedTuple):
    """Close the gaps of up to `closing` ticks, then open away company of up to `opening`."""

    closing: int
    opening: int


def widening_passes(window: int) -> list[Pass]:
    """Keep closing one span ahead, or a cluster that blinks often would be opened away.

    >>> [tuple(spans) for spans in widening_passes(6)]
    [(1, 0), (2, 1), (4, 2), (6, 6)]
    """
    spans = (2**i for i in range((window - 1).bit_length()))
    return [*(Pass(span, span // 2) for span in spans), Pass(window, window)]


def filter_company(members: Frames, passes: list[Pass], min_cluster: int) -> Frames:
    """Filter the members of clusters. In the result, each is labelled by its first member.

    With `Pass(1, 1)` and pairs, closing fills the gap and opening removes the visit of c:

        given     ab   ab   --   ab   abc  ab
        closed    ab   ab   ab   ab   abc  ab
        opened    ab   ab   ab   ab   ab   ab
    """
    window, width = max(map(max, passes)), int(members.trajectory.max(initial=0)) + 1
    rows, n_labels = (members.offsets, members.trajectory), int(members.cluster.max(initial=0)) + 1
    clusters = _Groups(*_padded(*rows, members.cluster, n_labels, window, min_cluster, width))
    nobody = _Groups(np.zeros_like(clusters.ticks), clusters.offsets[:1], clusters.who[:0])
    for closing, opening in passes:
        if closing:  # Clusters may gain members and unite, but lose nobody.
            bridges = _Groups(*_meet(clusters, closing + 1, min_cluster, width))
            clusters = _Groups(*_spread(bridges, 1, closing, clusters, min_cluster, width))
        if opening:  # Clusters may lose members and part, but gain nobody.
            lasting, covered = clusters, 0  # They stay together for `covered` more ticks.
            while covered < opening:
                shift = min(covered + 1, opening - covered)
                lasting = _Groups(*_meet(lasting, shift, min_cluster, width))
                covered += shift
            clusters = _Groups(*_spread(lasting, 0, opening, nobody, min_cluster, width))

    own = clusters._replace(ticks=clusters.ticks[window : window + members.n_ticks + 1])
    offsets, trajectory, labels = _as_rows(own, width)
    return Frames(offsets, trajectory, np.empty((len(labels), 0)), labels, geographic=False)


@kernel
def _padded(
    ticks: Array, who: Array, labels: Array, n_labels: int, window: int, least: int, width: int
) -> tuple[Array, Array, Array]:
    """What holds at the data's edge is not known to be undone, so it is repeated beyond it."""
    n_ticks = len(ticks) - 1
    n_rows = len(who) + window * (ticks[1] + ticks[-1] - ticks[-2])
    new_ticks, new_offsets = (
        np.zeros(len(ticks) + 2 * window, np.int64),
        np.zeros(n_rows + 1, np.int64),
    )
    new_who, zero = np.empty(n_rows, np.int32), new_ticks[0]
    label, scratch = np.full(width, -1), np.zeros((2, n_labels), np.int64)
    for padded in range(len(new_ticks) - 1):
        tick = min(max(padded - window, 0), n_ticks - 1)
        own = ticks[tick], ticks[tick + 1]
        for row in range(own[0], own[1]):
            label[who[row]] = labels[row]
        new_ticks[padded + 1] = _divide(
            who, own, label, zero, least, scratch, new_offsets, new_who, new_ticks[padded]
        )
    return new_ticks, new_offsets[: new_ticks[-1] + 1], new_who[: new_offsets[new_ticks[-1]]]


@kernel
def _as_rows(groups: _Groups, width: int) -> tuple[Array, Array, Array]:
    """Give the offsets, trajectories and labels of frames, by two counting sorts."""
    ticks, offsets, who = groups
    tick_rows, starts = np.zeros(len(ticks), np.int64), np.zeros(width + 1, np.int64)
    for row in range(offsets[ticks[0]], offsets[ticks[-1]]):
        starts[who[row] + 1] += 1
    for one in range(width):
        starts[one + 1] += starts[one]
    by_trajectory = np.empty((starts[-1], 3), np.int32)
    for tick in range(len(ticks) - 1):
        for group in range(ticks[tick], ticks[tick + 1]):
            for row in range(offsets[group], offsets[group + 1]):
                at, one = starts[who[row]], who[row]
                by_trajectory[at, 0], by_trajectory[at, 1], by_trajectory[at, 2] = tick, group, one
                starts[one] += 1
        tick_rows[tick + 1] = offsets[ticks[tick + 1]] - offsets[ticks[0]]
    trajectory, labels = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int32)
    free, first_member = tick_rows.copy(), np.full(len(offsets), -1, np.int32)
    for at in range(len(by_trajectory)):
        tick, group, one = by_trajectory[at, 0], by_trajectory[at, 1], by_trajectory[at, 2]
        if first_member[group] < 0:
            first_member[group] = one
        trajectory[free[tick]], labels[free[tick]] = one, first_member[group]
        free[tick] += 1
    return tick_rows, trajectory, labels


@kernel
def _meet(groups: _Groups, shift: int, least: int, width: int) -> tuple[Array, Array, Array]:
    """Find the companies that are in one group, and `shift` ticks later in one group again."""
    ticks, offsets, who = groups
    new_ticks, new_offsets = np.zeros(len(ticks), np.int64), np.zeros(len(who) + 1, np.int64)
    new_who, n_new = np.empty(len(who), np.int32), ticks[0]
    later, scratch = np.full(width, -1), np.zeros((2, len(offsets)), np.int64)
    for tick in range(len(ticks) - 1):
        if tick + shift < len(ticks) - 1:
            first = ticks[tick + shift]
            _mark(later, offsets, who, first, ticks[tick + shift + 1])
            for group in range(ticks[tick], ticks[tick + 1]):
                own = offsets[group], offsets[group + 1]
                n_new = _divide(who, own, later, first, least, scratch, new_offsets, new_who, n_new)
        new_ticks[tick + 1] = n_new
    return new_ticks, new_offsets[: n_new + 1], new_who[: new_offsets[n_new]]


@kernel
def _spread(
    companies: _Groups, soonest: int, latest: int, clusters: _Groups, least: int, width: int
) -> tuple[Array, Array, Array]:
    """Keep each company together from `soonest` to `latest` ticks after its own, beside `clusters`.

    At each tick, companies unite with the clusters that are much the same, and with such companies
    from a tick later. A trajectory in no cluster goes to the union that claims it most often.
    """
    ticks, offsets, who = companies
    n_companies, n_nodes = len(offsets) - 1, len(offsets) + len(clusters.offsets)
    new_ticks, new_offsets = np.zeros(len(ticks), np.int64), np.zeros(1, np.int64)
    new_who, n_new = np.empty(0, np.int32), ticks[0]
    zero = n_new  # A literal would have numba compile the helpers once more.
    parent, scratch = np.empty(n_nodes, np.int64), np.zeros((2, n_nodes), np.int64)
    label, present = np.full(width, -1), np.empty(width, np.int32)
    union, n_claims = np.full(width, -1), np.zeros(width, np.int64)
    links, n_links = np.empty((len(who), 2), np.int64), np.zeros(len(ticks), np.int64)
    joins, ballots = np.empty((len(who), 2), np.int64), np.empty(len(who), np.int64)
    for tick in range(len(ticks) - 2):
        _mark(label, offsets, who, ticks[tick + 1], ticks[tick + 2])
        some = ticks[tick], ticks[tick + 1]
        n_links[tick + 1] = _overlap(
            offsets, who, some, label, ticks[tick + 1], offsets, scratch, links, n_links[tick]
        )

    label[:] = -1
    for tick in range(len(ticks) - 1):
        start, stop = max(tick - latest, 0), tick - soonest + 1
        own = ticks[start], ticks[stop]
        first, last = clusters.ticks[tick], clusters.ticks[tick + 1]
        for node in range(own[0], own[1]):
            parent[node] = node
        for node in range(n_companies + first, n_companies + last):
            parent[node] = node
        for link in range(n_links[start], n_links[max(stop - 1, 0)]):
            parent[_root(parent, links[link, 0])] = _root(parent, links[link, 1])
        if first < last:
            _mark(label, clusters.offsets, clusters.who, first, last)
            n_joins = _overlap(
                offsets, who, own, label, first, clusters.offsets, scratch, joins, zero
            )
            for join in range(n_joins):
                parent[_root(parent, joins[join, 0])] = _root(parent, n_companies + joins[join, 1])

        n_present, is_contested = zero, False
        for cluster in range(first, last):
            root = _root(parent, n_companies + cluster)
            for row in range(clusters.offsets[cluster], clusters.offsets[cluster + 1]):
                present[n_present], union[clusters.who[row]] = clusters.who[row], root
                n_present += 1
        for company in range(own[0], own[1]):
            root = _root(parent, company)
            for row in range(offsets[company], offsets[company + 1]):
                one = who[row]
                if union[one] == -1:
                    present[n_present], union[one] = one, root
                    n_present += 1
                elif union[one] != root and label[one] < first:
                    union[one], is_contested = _CONTESTED, True
        if is_contested:  # Nearly everyone is claimed by one union or none.
            n_ballots = 0
            for company in range(own[0], own[1]):
                for row in range(offsets[company], offsets[company + 1]):
                    if union[who[row]] == _CONTESTED:
                        ballots[n_ballots] = np.int64(who[row]) * n_nodes + _root(parent, company)
                        n_ballots += 1
            _vote(np.sort(ballots[:n_ballots]), n_nodes, union, n_claims)

        if new_offsets[n_new] + n_present > len(new_who):
            more = len(new_who) + len(clusters.who) + len(who) + n_present
            new_who = np.concatenate((new_who, np.empty(more, np.int32)))
            new_offsets = np.concatenate((new_offsets, np.empty(more, np.int64)))
        some = zero, n_present
        n_new = _divide(present, some, union, zero, least, scratch, new_offsets, new_who, n_new)
        new_ticks[tick + 1] = n_new
        for row in range(n_present):
            union[present[row]], n_claims[present[row]] = -1, 0
    return new_ticks, new_offsets[: n_new + 1], new_who[: new_offsets[n_new]]


@kernel
def _mark(label: Array, offsets: Array, who: Array, first: int, last: int) -> None:
    """Label the members of some groups. Labels rise, so any below `first` is an old one."""
    for group in range(first, last):
        for row in range(offsets[group], offsets[group + 1]):
            label[who[row]] = group


@kernel
def _divide(
    who: Array,
    rows: tuple[int, int],
    label: Array,
    first: int,
    least: int,
    scratch: Array,
    new_offsets: Array,
    new_who: Array,
    n_new: int,
) -> int:
    """Add a new group for each label, from `first` on, that at least `least` of the rows have."""
    for row in range(rows[0], rows[1]):
        if label[who[row]] >= first:
            scratch[_COUNT, label[who[row]]] += 1
    for row in range(rows[0], rows[1]):
        own = label[who[row]]
        if own < first:
            continue
        count = scratch[_COUNT, own]
        if count:  # The first with this label.
            scratch[_COUNT, own], scratch[_PLACE, own] = 0, -1
            if count >= least:
                scratch[_PLACE, own] = new_offsets[n_new]
                new_offsets[n_new + 1] = new_offsets[n_new] + count
                n_new += 1
        if scratch[_PLACE, own] >= 0:
            new_who[scratch[_PLACE, own]] = who[row]
            scratch[_PLACE, own] += 1
    return n_new


@kernel
def _overlap(
    offsets: Array,
    who: Array,
    groups: tuple[int, int],
    label: Array,
    first: int,
    other_offsets: Array,
    scratch: Array,
    pairs: Array,
    n_pairs: int,
) -> int:
    """Pair groups with the labelled ones, where the two have most of the smaller in common.

    So a few go-betweens do not unite two groups.
    """
    for group in range(groups[0], groups[1]):
        for row in range(offsets[group], offsets[group + 1]):
            if label[who[row]] >= first:
                scratch[_COUNT, label[who[row]]] += 1
        size = offsets[group + 1] - offsets[group]
        for row in range(offsets[group], offsets[group + 1]):
            other = label[who[row]]
            if other >= first:
                other_size = other_offsets[other + 1] - other_offsets[other]
                if 2 * scratch[_COUNT, other] > min(size, other_size):
                    pairs[n_pairs, 0], pairs[n_pairs, 1] = group, other
                    n_pairs += 1
                scratch[_COUNT, other] = 0
    return n_pairs


@kernel
def _vote(ballots: Array, n_unions: int, union: Array, most: Array) -> None:
    """Give each trajectory to the union on most of its sorted ballots, and to none in a tie.

    A ballot is `trajectory * n_unions + union`.
    """
    votes = 0
    for k in range(len(ballots)):
        votes += 1
        if k + 1 == len(ballots) or ballots[k + 1] != ballots[k]:
            one, choice = divmod(ballots[k], n_unions)
            if votes >= most[one]:
                union[one] = choice if votes > most[one] else _CONTESTED
                most[one] = votes
            votes = 0


@kernel
def _root(parent: Array, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node
