"""What "censored" means: a lost fix could explain the change. docs/censoring.md says the same.

A *change* is that a trajectory's cluster id differs between two consecutive ticks. Each change has
one verdict, a `Doubt`, and every table reduces the verdicts of its members:

- A T_LEAVE, a T_ENTER, a flow between clusters, and an end of a stay have their members' verdict.
- A birth or a death, and so an end of a life: `of_fates`.
- A fission, fusion or shuffle: `of_regroupings`.
- An end of a convoy: `supposed_ids`.
- An end of an episode is its cluster's birth or death, or else `could_be_enough`.
- A contact is a pair's, and needs no cluster and no link. So only LOST and EDGE apply to its ends.
"""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from clustlife_nb.core.frames import ABSENT, Frames
from clustlife_nb.core.geometry import ground_length, run_means
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.flows import BACK, FORWARD, Flows, is_large, other_ids
from clustlife_nb.core.relations.identity import Evidence, Rules
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.core.seen.picture import Picture
from clustlife_nb.core.snapshots import Snapshots


class Doubt(IntEnum):
    """Why a change is censored. Where several apply, the later one is given."""

    NONE = 0  # It was seen, or nothing changed.
    # It has no position at the other tick, or a rule for neighbours left it out or cannot tell.
    LOST = 1
    # A cluster ends or begins, but this one's party would have carried it on, had the lost members
    # gone with it. Only the largest party is tried; or each, if they tie.
    LOST_FELLOWS = 2
    # With the lost in their pictured places, its party carries the cluster on by itself, or it is
    # chained to just the same others at both ticks.
    LOST_LINK = 3
    # The data ends there, or so soon that smoothing cannot tell whether the change lasts.
    EDGE = 4


def find_doubts(
    frames: Frames,
    snapshots: Snapshots,
    flows: Mapping[int, Flows],
    picture: Picture,
    rules: Rules,
    is_edge: Array,
) -> dict[int, Array]:
    """Give the `Doubt` of each of `snapshots.rows`, over its step `FORWARD` and its step `BACK`.

    `is_edge` tells for each tick whether the step to it is at an edge.
    """
    pictured, doubts = _in_picture(frames, snapshots, picture, rules), {}
    for way, member in zip((FORWARD, BACK), picture.member, strict=True):
        side = flows[way]
        of_flow = np.full(len(side.own) + 1, Doubt.EDGE, np.int8)  # The last: members with no flow.
        of_flow[:-1] = (side.other == ABSENT) * Doubt.LOST
        at_edge = is_edge[snapshots.tick + (way == FORWARD)][side.own]
        of_flow[:-1][at_edge & side.changes(snapshots)] = Doubt.EDGE
        doubts[way] = doubt = of_flow[side.of_member]
        listed = member[member >= 0]
        doubt[listed] = np.maximum(doubt[listed], pictured[member >= 0])
    return doubts


def of_fates(snapshots: Snapshots, doubt: Array) -> Array:
    """Give each snapshot's verdict, should it be a cluster's last (or looking back, its first).

    It is in doubt if all its members are lost, or if the change of one that is not lost is.
    """
    most, least = (
        each.reduceat(doubt, snapshots.offsets[:-1]) for each in (np.maximum, np.minimum)
    )
    return np.where((most == Doubt.LOST) & (least == Doubt.NONE), least, most)


def of_regroupings(event: Array, changes: Array, doubt: Array) -> Array:
    """Tell which fissions, fusions and shuffles are censored: every change in them is in doubt."""
    return np.asarray(np.bincount(event, changes & (doubt == Doubt.NONE)) == 0)


def supposed_ids(snapshots: Snapshots, flows: Flows, doubt: Array) -> Array:
    """Give each member's id at the other tick, had no change in doubt happened; or ABSENT if lost.

    A set of members may still be together if all that are not lost have one cluster's id.
    """
    seen = np.append(other_ids(snapshots, flows.other), ABSENT)[flows.of_member]
    return np.where(doubt > Doubt.LOST, snapshots.cluster[snapshots.of_member], seen)


def could_be_enough(n_members: ArrayLike, n_in_doubt: ArrayLike, least: int) -> Array:
    """Tell whether a cluster that became too small would not have, but for changes in doubt."""
    return np.asarray(np.add(n_members, n_in_doubt) >= least)


def _in_picture(frames: Frames, snapshots: Snapshots, picture: Picture, rules: Rules) -> Array:
    """Try the identity test on the flows between pictured parties, with and without the lost."""
    doubt = np.zeros(picture.row.shape[1], np.int8)
    seen = np.flatnonzero((picture.row >= 0).all(axis=0))
    if not len(seen):
        return doubt
    flow, keys = pd.factorize(picture.party[0, seen] << 32 | picture.party[1, seen])
    ends, n = np.stack([keys >> 32, keys & 0xFFFFFFFF]), np.bincount(flow)
    is_cluster = _of_parties(picture, ends, picture.snapshot >= 0) > 0
    n_lost = _of_parties(picture, ends, picture.row[::-1] < 0)
    is_largest = np.stack([n == _largest(end, n) for end in ends])

    # As in the identity test itself, only flows with clusters are rivals or count as large.
    large = n * (is_large(n, rules.min_cluster) & is_cluster[::-1])
    counted = np.stack([n, n]) if rules.count_strays else large
    rest = [np.bincount(end, each)[end] - each for end, each in zip(ends, counted, strict=True)]
    rival = np.maximum(*map(_largest_other, ends, large))
    apart = _apart(frames, picture, ends, rules)

    def passes(shared: Array) -> Array:
        return Evidence(shared, shared + rest[0], shared + rest[1], rival, apart).same(rules)

    before, after = other_ids(snapshots, picture.snapshot[:, seen])
    is_linked = (np.bincount(flow, before == after) > 0) | passes(n)
    has_places = rules.eps is not None and frames.points.shape[1] > 0
    if not has_places:  # Then nothing shows the free to be linked.
        is_linked &= is_cluster.all(axis=0)
    is_carried_on = passes(n + (n_lost * is_largest).sum(axis=0))
    earlier, later = picture.snapshot[:, seen]
    has_fate = (earlier >= 0) & (snapshots.after[earlier] < 0)
    has_fate |= (later >= 0) & (snapshots.before[later] < 0)
    is_unmoved = (
        _keeps_company(picture.chain[:, seen])
        & ~(apart > (rules.max_dist_centroid or np.inf))[flow]
        & has_places
    )
    doubt[seen] = (before != after) * np.select(
        [is_linked[flow], is_carried_on[flow] & has_fate, is_unmoved],
        [Doubt.LOST_LINK, Doubt.LOST_FELLOWS, Doubt.LOST_LINK],
    )
    return doubt


def _keeps_company(chain: Array) -> Array:
    """Tell who is chained to just the same others at both ends of the step."""
    both = pd.factorize(chain[0] << 32 | chain[1])[0]
    n_before, n_after, n_both = (np.bincount(each)[each] for each in (*chain, both))
    return np.asarray((n_before == n_both) & (n_after == n_both))


def _of_parties(picture: Picture, ends: Array, flags: Array) -> Array:
    """Count those that are flagged in the parties at the two ends of each flow."""
    sides = zip(picture.party, flags, ends, strict=True)
    return np.stack([np.bincount(party, flag)[end] for party, flag, end in sides])


def _largest(end: Array, n: Array) -> Array:
    """For each flow, the size of the largest that shares this end with it."""
    largest = np.zeros(end.max() + 1, n.dtype)
    np.maximum.at(largest, end, n)
    return np.asarray(largest[end])


def _largest_other(end: Array, n: Array) -> Array:
    largest = _largest(end, n)
    is_sole = (n == largest) & (np.bincount(end, n == largest)[end] == 1)
    return np.where(is_sole, _largest(end, n * ~is_sole), largest)


def _apart(frames: Frames, picture: Picture, ends: Array, rules: Rules) -> Array:
    """Measure between the centres of each flow's two parties, if identity depends on that."""
    if rules.max_dist_centroid is None:
        return np.full(ends.shape[1], np.nan)
    here, there = (
        run_means(xyz[np.argsort(party, kind="stable")], offsets_of(np.bincount(party)))[end]
        for xyz, party, end in zip(picture.xyz, picture.party, ends, strict=True)
    )
    return ground_length(there - here, frames.geographic)
