"""Identity: which cluster at one tick is which at the next, and the lasting ids that follow."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import ABSENT, NOISE, Frames
from clustlife_nb.core.geometry import distance
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.relations.flows import BACK, Flows, count_flows, is_large
from clustlife_nb.core.snapshots import Snapshots, centres, find_snapshots


@dataclass(frozen=True)
class Rules:
    """The settings that identity, the relations and censoring depend on."""

    min_cluster: int = 3
    min_shared: float = 0.8
    count_strays: bool = False
    max_dist_centroid: float | None = None
    eps: float | None = None
    outer_eps: float | None = None

    @property
    def longest_link(self) -> float | None:
        """The farthest apart that two neighbours can be."""
        return self.outer_eps or self.eps


class IdentityTest(NamedTuple):
    """The conditions for the two ends of a flow to be one cluster (the paper, section IV)."""

    large: Array
    own_share: Array
    other_share: Array
    largest: Array  # follows from the shares where min_shared is over a half
    near: Array


class Evidence(NamedTuple):
    """The numbers in the identity test, for each of some flows."""

    shared: Array
    own_size: Array  # |A*|
    other_size: Array  # |B*|
    rival: Array  # the largest other flow between either of the two and a cluster
    distance: Array  # between the centres; NaN if unknown or not asked for

    def test(self, rules: Rules) -> IdentityTest:
        """Evaluate each condition of the identity test."""
        limit = np.inf if rules.max_dist_centroid is None else rules.max_dist_centroid
        return IdentityTest(
            large=is_large(self.shared, rules.min_cluster),
            # Divide, because min_shared * size rounds wrongly: 0.55 * 100 > 55.
            own_share=self.shared / np.maximum(self.own_size, 1) >= rules.min_shared,
            other_share=self.shared / np.maximum(self.other_size, 1) >= rules.min_shared,
            largest=self.shared > self.rival,
            near=~(self.distance > limit),
        )

    def same(self, rules: Rules) -> Array:
        """Tell whether each flow makes its two ends one cluster."""
        return np.asarray(np.logical_and.reduce(self.test(rules)))

    def joined_by(self, strays: Array, rules: Rules) -> "Evidence":
        """Give the evidence had so many of A's strays gone with each flow."""
        shared = self.shared + strays
        if rules.count_strays:
            return self._replace(shared=shared, other_size=self.other_size + strays)
        more = shared - np.where(is_large(self.shared, rules.min_cluster), self.shared, 0)
        return Evidence(shared, self.own_size + more, self.other_size + more, *self[3:])


def evidence_on(
    frames: Frames, snapshots: Snapshots, flows: Flows, rules: Rules, which: Array
) -> Evidence:
    """Gather the evidence on some of the flows, all of which must lead to a cluster."""
    own, other, shared = flows.own[which], flows.other[which], flows.n_members[which]
    sizes, rivals = [], []
    for end, chosen in ((flows.own, own), (flows.other, other)):
        size, largest, second = (column[chosen] for column in tally(snapshots, flows, end, rules))
        sizes.append(size)
        rivals.append(np.where(shared == largest, second, largest))
    apart = np.full(len(which), np.nan)
    if rules.max_dist_centroid is not None:
        ends = centres(frames, snapshots, own), centres(frames, snapshots, other)
        apart = distance(*ends, frames.geographic)
    return Evidence(shared, sizes[0], sizes[1], np.maximum(*rivals), apart)


def tally(snapshots: Snapshots, flows: Flows, end: Array, rules: Rules) -> tuple[Array, ...]:
    """Give each snapshot's size in the identity test, and its two largest flows with clusters.

    `end` is `flows.own` or `flows.other`.
    """
    to_cluster, n_snapshots = flows.other >= 0, len(snapshots.tick)
    end, n = end[to_cluster], flows.n_members[to_cluster]
    largest, second = np.zeros((2, n_snapshots), n.dtype)
    np.maximum.at(largest, end, n)
    is_largest = n == largest[end]
    ties = np.bincount(end[is_largest], minlength=n_snapshots) > 1
    np.maximum.at(second, end, n * (~is_largest | ties[end]))
    if rules.count_strays:
        return snapshots.n_members, largest, second
    in_large_flows = np.bincount(end, n * is_large(n, rules.min_cluster), n_snapshots)
    return in_large_flows.astype(n.dtype), largest, second


class Seam(NamedTuple):
    """What it takes to carry ids from one block of ticks to the next."""

    n_ids: int
    last_ids: Array  # the ids at the block's last tick, by first member


def lasting_ids(frames: Frames, rules: Rules) -> tuple[Array, Seam]:
    """Give each row an id, from 0 in order of birth, where the frames hold one-tick labels."""
    snapshots = find_snapshots(frames, rules.min_cluster)
    flows = count_flows(frames, snapshots, BACK)
    large = np.flatnonzero(flows.large(rules.min_cluster))
    same = large[evidence_on(frames, snapshots, flows, rules, large).same(rules)]
    founder = np.arange(len(snapshots.tick))
    founder[flows.own[same]] = flows.other[same]
    n_born = np.cumsum(founder == np.arange(len(founder)), dtype=np.int32)
    while not np.array_equal(further := founder[founder], founder):  # Each round doubles the reach.
        founder = further
    ids = n_born[founder] - 1
    seam = Seam(len(founder) - len(same), ids[snapshots.tick == frames.n_ticks - 1])
    return renumber(snapshots.of_row, ids), seam


def stitch(seams: Iterable[Seam]) -> list[Array]:
    """Give the run's id for each id of each block. Blocks overlap by one tick.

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
    table = np.append(table, [ABSENT, NOISE]).astype(np.int32)
    return _look_up(ids.ravel(), table, np.empty(ids.size, np.int32)).reshape(ids.shape)


@kernel
def _look_up(ids: Array, table: Array, found: Array) -> Array:
    for k, id in enumerate(ids):  # NumPy's `take` would first copy the ids into 64 bits.
        found[k] = table[id]
    return found
