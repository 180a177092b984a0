"""Identity: which cluster at one tick is which at the next, and the lasting ids that follow."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import ABSENT, NOISE, Frames
from clustlife_nb.core.geometry import distance
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.relations.flows import BACK, Flows, count_flows
from clustlife_nb.core.snapshots import Snapshots, centres, find_snapshots


@dataclass(frozen=True)
class Rules:
    """The settings that identity, the relations and censoring depend on."""

    min_cluster: int = 3
    min_shared: float = 0.8
    count_strays: bool = False
    max_dist_centroid: float | None = None
    eps: float | None = None


class Evidence(NamedTuple):
    """The numbers in the identity test, for each of some flows."""

    shared: Array
    own_size: Array  # |A*|
    other_size: Array  # |B*|
    rival: Array  # the largest other flow between either of the two and a cluster
    distance: Array  # between the centres; NaN if unknown or not asked for

    def same(self, rules: Rules) -> Array:
        """Whether each flow makes its two ends one cluster."""
        # Divide, because min_shared * size rounds wrongly: 0.55 * 100 > 55.
        share = self.shared / np.maximum(np.maximum(self.own_size, self.other_size), 1)
        same = (self.shared >= rules.min_cluster) & (self.shared > self.rival)
        if rules.max_dist_centroid is not None:
            same &= ~(self.distance > rules.max_dist_centroid)
        return np.asarray(same & (share >= rules.min_shared))


def weigh(
    frames: Frames, snapshots: Snapshots, flows: Flows, rules: Rules, which: Array
) -> Evidence:
    """The evidence on some of the flows, all of which must lead to a cluster."""
    own, other, shared = flows.own[which], flows.other[which], flows.n_members[which]
    sizes, rivals = [], []
    for end, chosen in ((flows.own, own), (flows.other, other)):
        in_large_flows, largest, second = _tally(
            end, flows.other, flows.n_members, len(snapshots.tick), rules.min_cluster
        )
        sizes.append((snapshots.n_members if rules.count_strays else in_large_flows)[chosen])
        rivals.append(np.where(shared == largest[chosen], second[chosen], largest[chosen]))
    apart = np.full(len(which), np.nan)
    if rules.max_dist_centroid is not None:
        ends = centres(frames, snapshots, own), centres(frames, snapshots, other)
        apart = distance(*ends, frames.geographic)
    return Evidence(shared, sizes[0], sizes[1], np.maximum(*rivals), apart)


@kernel
def _tally(
    end: Array, other: Array, n_members: Array, n_snapshots: int, min_cluster: int
) -> tuple[Array, Array, Array]:
    """For each snapshot, of its flows with clusters: the sum of the large ones, and the top two."""
    total = np.zeros(n_snapshots, np.int32)
    largest, second = np.zeros(n_snapshots, np.int32), np.zeros(n_snapshots, np.int32)
    for flow in range(len(end)):
        if other[flow] >= 0:
            snapshot, n = end[flow], n_members[flow]
            total[snapshot] += n if n >= min_cluster else 0
            second[snapshot] = max(second[snapshot], min(largest[snapshot], n))
            largest[snapshot] = max(largest[snapshot], n)
    return total, largest, second


class Seam(NamedTuple):
    """What it takes to carry ids from one block of ticks to the next."""

    n_ids: int
    last_ids: Array  # the ids at the block's last tick, by first member


def lasting_ids(frames: Frames, rules: Rules) -> tuple[Array, Seam]:
    """Each row's id, counted from 0 in order of birth, where the frames hold one-tick labels."""
    snapshots = find_snapshots(frames, rules.min_cluster)
    flows = count_flows(frames, snapshots, BACK)
    large = np.flatnonzero((flows.other >= 0) & (flows.n_members >= rules.min_cluster))
    same = large[weigh(frames, snapshots, flows, rules, large).same(rules)]
    before = np.full(len(snapshots.tick), -1, np.int32)
    before[flows.own[same]] = flows.other[same]
    ids, n_ids = _inherit(before)
    seam = Seam(n_ids, ids[snapshots.tick == frames.n_ticks - 1])
    return renumber(snapshots.of_row, ids), seam


@kernel
def _inherit(before: Array) -> tuple[Array, int]:
    ids = np.empty(len(before), np.int32)
    n_ids = 0
    for snapshot in range(len(before)):
        ids[snapshot] = n_ids if before[snapshot] < 0 else ids[before[snapshot]]
        n_ids += before[snapshot] < 0
    return ids, n_ids


def stitch(seams: Iterable[Seam]) -> list[Array]:
    """For blocks that each begin with the last tick of the one before: the run's id for each id.

    >>> stitch([Seam(3, np.array([2, 0])), Seam(3, np.array([1, 2]))])
    [array([0, 1, 2], dtype=int32), array([2, 0, 3], dtype=int32)]
    """
    tables = []
    carried, n_ids = np.empty(0, np.int32), 0
    for seam in seams:
        born = np.arange(n_ids, n_ids + seam.n_ids - len(carried), dtype=np.int32)
        tables.append(np.concatenate([carried, born]))
        carried, n_ids = tables[-1][seam.last_ids], n_ids + len(born)
    return tables


def renumber(ids: Array, table: Array) -> Array:
    """Look ids up in a table. NOISE and ABSENT stay."""
    return np.append(table, np.array([ABSENT, NOISE], np.int32)).take(ids)
