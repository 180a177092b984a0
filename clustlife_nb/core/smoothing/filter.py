"""A morphological filter in time, applied to who is with whom.

It never compares ids across ticks, so it is not misled where a blink gave one group two ids.
A company is a set of at least `min_cluster` trajectories. Two operations alternate:

- Closing. A company that is in one cluster at two ticks is kept together between them.
- Opening. Members count only as part of a company that stays in one cluster for long enough.

Both run at spans of 1, 2, 4... ticks, so the briefest changes go first, and chance meetings far
apart are not joined into one long one. Everything is decided by counting, so names, row order and
the direction of time play no part. No step lists pairs of trajectories.
"""

from typing import NamedTuple

import numpy as np

from clustlife_nb.core.graphs import components
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.runs import ranges


class _Groups(NamedTuple):
    """Disjoint groups at each tick. A cell is a trajectory at a tick; cell + 1 is its next tick."""

    cell: Array  # sorted
    group: Array  # from 0; no number serves two ticks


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


def filter_company(
    tick: Array,
    trajectory: Array,
    cluster: Array,
    n_ticks: int,
    passes: list[Pass],
    min_cluster: int,
) -> tuple[Array, Array, Array]:
    """Filter memberships, given and returned as (tick, trajectory, cluster), a row for each.

    The result is sorted by tick and trajectory. Its cluster numbers hold for one tick only.

    >>> tick, trajectory = np.array([0, 0, 2, 2]), np.array([7, 9, 7, 9])
    >>> filter_company(tick, trajectory, np.array([0, 0, 1, 1]), 3, [Pass(1, 1)], 2)[:2]
    (array([0, 0, 1, 1, 2, 2]), array([7, 9, 7, 9, 7, 9]))
    """
    window = max(map(max, passes))
    # What holds at the data's edge is not known to be undone, so it is repeated beyond the edge.
    last = tick + window + window * (tick == n_ticks - 1)
    row, padded_tick = ranges(np.where(tick == 0, 0, tick + window), last + 1)
    stride = n_ticks + 3 * window + 1  # No span reaches from one trajectory into the next.
    cell = trajectory[row].astype(np.int64) * stride + padded_tick
    order = np.argsort(cell)
    clusters = _companies(cell[order], padded_tick[order], cluster[row][order], min_cluster)

    for closing, opening in passes:
        if closing:
            clusters = _close(clusters, closing, min_cluster)
        if opening:
            clusters = _open(clusters, opening, min_cluster)

    trajectory, tick = np.divmod(clusters.cell, stride)
    tick = tick - window
    order = np.argsort(tick, kind="stable")
    order = order[(tick[order] >= 0) & (tick[order] < n_ticks)]
    return tick[order], trajectory[order], clusters.group[order]


def _close(clusters: _Groups, span: int, min_cluster: int) -> _Groups:
    """Fill gaps of up to `span` ticks. Clusters may gain members and unite, but lose nobody."""
    bridges = _meet(clusters, span + 1, min_cluster)
    offsets = range(1, span + 1)
    n_nodes = span * _count(bridges)
    links = _chain(bridges, offsets)
    cells, nodes = [], []
    for layer, offset in enumerate(offsets):
        first_node = layer * _count(bridges)
        here, there = match(bridges.cell + offset, clusters.cell)
        bridge, cluster = _overlapping(bridges, here, clusters, there)
        links.append((first_node + bridge, n_nodes + cluster))
        cells.append(np.delete(bridges.cell, here) + offset)
        nodes.append(np.delete(bridges.group, here) + first_node)
    component = components(links, n_nodes + _count(clusters))
    filled = _vote(np.concatenate(cells), component[np.concatenate(nodes)])
    cell = np.concatenate([clusters.cell, filled.cell])
    group = np.concatenate([component[n_nodes + clusters.group], filled.group])
    order = np.argsort(cell, kind="stable")
    return _large(cell[order], group[order], min_cluster)


def _open(clusters: _Groups, span: int, min_cluster: int) -> _Groups:
    """Drop company of up to `span` ticks. Clusters may lose members and part, but gain nobody."""
    lasting, covered = clusters, 0  # The companies that stay together for `covered` more ticks.
    while covered < span:
        shift = min(covered + 1, span - covered)
        lasting, covered = _meet(lasting, shift, min_cluster), covered + shift
    offsets = range(span + 1)
    component = components(_chain(lasting, offsets), len(offsets) * _count(lasting))
    layers = component.reshape(len(offsets), _count(lasting))
    first_row = match(lasting.cell, clusters.cell)[1]  # The next ticks are the next rows.

    # Nearly every cell is claimed by one group or none, so only the rest go to a vote.
    group = np.full(len(clusters.cell), -1)
    is_contested = np.zeros(len(group), bool)
    for offset in offsets:
        row, claim = first_row + offset, layers[offset, lasting.group]
        is_contested[row[(group[row] >= 0) & (group[row] != claim)]] = True
        group[row] = claim
    ballots = [np.flatnonzero(is_contested[first_row + offset]) for offset in offsets]
    won = _vote(
        np.concatenate([first_row[ballots[offset]] + offset for offset in offsets]),
        np.concatenate([layers[offset, lasting.group[ballots[offset]]] for offset in offsets]),
    )
    group[is_contested] = -1
    group[won.cell] = won.group
    return _large(clusters.cell[group >= 0], group[group >= 0], min_cluster)


def _meet(groups: _Groups, shift: int, min_cluster: int) -> _Groups:
    """Find the companies that are in one group, and `shift` ticks later in one group again."""
    here, there = match(groups.cell + shift, groups.cell)
    return _companies(groups.cell[here], groups.group[here], groups.group[there], min_cluster)


def _chain(companies: _Groups, offsets: range) -> list[tuple[Array, Array]]:
    """Link the companies that start a tick apart and are much the same, at every tick they share.

    A company has a node for each tick that it covers, in one layer of nodes for each offset.
    """
    here, there = match(companies.cell + 1, companies.cell)
    earlier, later = _overlapping(companies, here, companies, there)
    n = _count(companies)
    return [(layer * n + earlier, (layer - 1) * n + later) for layer in range(1, len(offsets))]


def _overlapping(a: _Groups, rows_a: Array, b: _Groups, rows_b: Array) -> tuple[Array, Array]:
    """Pair the groups that share most of the smaller one: a few go-betweens must not unite two."""
    pairs, shared = np.unique(a.group[rows_a] * _count(b) + b.group[rows_b], return_counts=True)
    in_a, in_b = np.divmod(pairs, _count(b))
    most = 2 * shared > np.minimum(np.bincount(a.group)[in_a], np.bincount(b.group)[in_b])
    return in_a[most], in_b[most]


def _vote(cell: Array, group: Array) -> _Groups:
    """Give each cell to the group that claims it most often, and to none if there is a tie."""
    order = np.lexsort((group, cell))
    cell, group = cell[order], group[order]
    first = np.flatnonzero(np.diff(cell, prepend=-1) | np.diff(group, prepend=-1))
    votes = np.diff(first, append=len(cell))
    cell, group = cell[first], group[first]
    ballot = np.cumsum(np.diff(cell, prepend=cell[:1]) > 0)
    most = np.zeros_like(votes)
    np.maximum.at(most, ballot, votes)
    leads = np.flatnonzero(votes == most[ballot])
    wins = leads[np.bincount(ballot[leads])[ballot[leads]] == 1]
    return _Groups(cell[wins], group[wins])


def _companies(cell: Array, a: Array, b: Array, min_cluster: int) -> _Groups:
    """Group the cells that agree in both labels, and keep the groups that are large enough."""
    pair = a * (int(b.max(initial=0)) + 1) + b
    return _large(cell, np.unique(pair, return_inverse=True)[1], min_cluster)


def _large(cell: Array, group: Array, min_cluster: int) -> _Groups:
    is_large = np.bincount(group) >= min_cluster
    kept = is_large[group]
    return _Groups(cell[kept], (np.cumsum(is_large) - 1)[group[kept]])


@kernel
def match(wanted: Array, cells: Array) -> tuple[Array, Array]:
    """Give the rows at which two sorted arrays of distinct cells hold the same cell."""
    here, there = np.empty(len(wanted), np.int64), np.empty(len(wanted), np.int64)
    i = j = found = 0
    while i < len(wanted) and j < len(cells):
        here[found], there[found] = i, j
        found += wanted[i] == cells[j]
        i, j = i + (wanted[i] <= cells[j]), j + (cells[j] <= wanted[i])
    return here[:found], there[:found]


def _count(groups: _Groups) -> int:
    return int(groups.group.max(initial=-1)) + 1
