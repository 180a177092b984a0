"""What "censored" means: a lost fix could explain the change. docs/censoring.md has the cases.

A *change* is that a trajectory's cluster id differs between two consecutive ticks. Each change has
one verdict, a `Doubt`, and every table reduces the verdicts of its members:

- A T_LEAVE, a T_ENTER, a flow between clusters, and an end of a stay have their members' verdict.
- A birth or a death, and so an end of a life: `of_fates`.
- A fission, fusion or shuffle: `of_regroupings`.
- An end of a convoy: `supposed_ids`.
- An end of an episode is its cluster's birth or death, or else `could_be_enough`. It is censored
  too if the cluster's next speed is unknown.
- A contact is a pair's, and needs no cluster and no link. So only LOST and EDGE apply to its ends.
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clustlife_nb.core.frames import ABSENT, Frames
from clustlife_nb.core.geometry import ground_length, run_means
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of, number_pairs, parts_of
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
        of_flow = np.where(side.other == ABSENT, Doubt.LOST, Doubt.NONE).astype(np.int8)
        is_at_edge = is_edge[snapshots.tick + (way == FORWARD)][side.own]
        of_flow[is_at_edge & side.changes(snapshots)] = Doubt.EDGE
        # At the frames' own edge a member has the flow -1, which picks the appended value.
        doubts[way] = doubt = np.append(of_flow, np.int8(Doubt.EDGE))[side.of_member]
        is_member = member >= 0
        doubt[member[is_member]] = np.maximum(doubt[member[is_member]], pictured[is_member])
    return doubts


def of_fates(snapshots: Snapshots, doubt: Array) -> Array:
    """Give each snapshot's verdict, should it be a cluster's last (or looking back, its first).

    It is in doubt if all its members are lost, or if the change of one that is not lost is.
    """
    starts = snapshots.offsets[:-1]
    most, least = np.maximum.reduceat(doubt, starts), np.minimum.reduceat(doubt, starts)
    only_some_are_lost = (most == Doubt.LOST) & (least == Doubt.NONE)
    return np.where(only_some_are_lost, least, most)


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


class _PartyFlows(NamedTuple):
    """The flows between pictured parties. Where there are two rows, they are earlier and later."""

    party: Array  # two rows: the party at each end
    n_seen: Array  # those in the flow, who have a position at both ends
    is_cluster: Array  # two rows: whether that party has members of a cluster
    n_lost: Array  # two rows: those of that party who have no position at the other end


def _in_picture(frames: Frames, snapshots: Snapshots, picture: Picture, rules: Rules) -> Array:
    """Give the `Doubt` of each pictured trajectory that has a position at both ends of its step.

    With clusters of at least three, where (d) is lost and pictured in its place:

        before           after                 verdict on a, b and c
        a-b-c-d-e-f-g    a-b-c (d) e-f-g       LOST_LINK: d would chain the two parts into one
        a-b-d            a-b (d)               LOST_FELLOWS: with d, the two would carry it on
        a-b-c-d          a    b    c (d)       NONE: they are seen to scatter
    """
    doubt = np.zeros(picture.row.shape[1], np.int8)
    seen = np.flatnonzero((picture.row >= 0).all(axis=0))
    if not len(seen):
        return doubt
    flow, flows = _party_flows(picture, seen)
    apart = _apart(frames, picture, flows.party, rules)
    id_before, id_after = other_ids(snapshots, picture.snapshot[:, seen])
    has_places = rules.eps is not None and frames.points.shape[1] > 0

    # Does the pictured party carry the cluster on by itself?
    some_keep_their_id = np.bincount(flow, id_before == id_after) > 0
    is_linked = some_keep_their_id | _keeps_identity(flows, flows.n_seen, apart, rules)
    if not has_places:  # Then nothing shows the free to be linked.
        is_linked &= flows.is_cluster.all(axis=0)

    # Would it, had the lost gone with it? They are lent only to the largest flow of their party.
    n_with_lost = flows.n_seen.copy()
    for party, n_lost in zip(flows.party, flows.n_lost, strict=True):
        is_largest = flows.n_seen == _largest(party, flows.n_seen)
        n_with_lost += n_lost * is_largest
    is_carried_on = _keeps_identity(flows, n_with_lost, apart, rules)
    earlier, later = picture.snapshot[:, seen]
    cluster_ends = (earlier >= 0) & (snapshots.after[earlier] < 0)
    cluster_begins = (later >= 0) & (snapshots.before[later] < 0)

    # Or is it chained to just the same others at both ends, and has not moved too far?
    is_too_far = apart > (rules.max_dist_centroid or np.inf)
    is_unmoved = has_places & _keeps_company(picture.chain[:, seen]) & ~is_too_far[flow]

    verdict = np.select(
        [is_linked[flow], is_carried_on[flow] & (cluster_ends | cluster_begins), is_unmoved],
        [Doubt.LOST_LINK, Doubt.LOST_FELLOWS, Doubt.LOST_LINK],
    )
    doubt[seen] = np.where(id_before != id_after, verdict, Doubt.NONE)
    return doubt


def _party_flows(picture: Picture, seen: Array) -> tuple[Array, _PartyFlows]:
    """Give the flow of each one that is seen at both ends, and those flows."""
    keys, flow = np.unique(key_of(*picture.party[:, seen]), return_inverse=True)
    party = np.stack(parts_of(keys))
    n_members, n_lost = np.zeros((2, *party.shape), np.int64)
    for end, other_end in (0, 1), (1, 0):
        n_members[end] = np.bincount(picture.party[end], picture.snapshot[end] >= 0)[party[end]]
        n_lost[end] = np.bincount(picture.party[end], picture.row[other_end] < 0)[party[end]]
    return flow, _PartyFlows(party, np.bincount(flow), n_members > 0, n_lost)


def _keeps_identity(flows: _PartyFlows, n_shared: Array, apart: Array, rules: Rules) -> Array:
    """Try the identity test on each flow as if it had `n_shared` members, and the rest their own.

    As in the test itself, only large flows with a cluster are rivals, or count for a party's size
    unless strays do.
    """
    sizes, rivals = [], []
    for end, other_end in (0, 1), (1, 0):
        party = flows.party[end]
        n_large = flows.n_seen * is_large(flows.n_seen, rules.min_cluster)
        n_large *= flows.is_cluster[other_end]
        n_counted = flows.n_seen if rules.count_strays else n_large
        in_other_flows = np.bincount(party, n_counted)[party] - n_counted
        sizes.append(n_shared + in_other_flows)
        rivals.append(_largest_other(party, n_large))
    return Evidence(n_shared, sizes[0], sizes[1], np.maximum(*rivals), apart).same(rules)


def _keeps_company(chain: Array) -> Array:
    """Tell who is chained to just the same others at both ends of the step.

    >>> _keeps_company(np.array([[0, 0, 2, 2], [0, 0, 2, 3]])).tolist()
    [True, True, False, False]
    """
    before, after = chain
    both = number_pairs(before, after)
    n_before, n_after, n_both = (np.bincount(each)[each] for each in (before, after, both))
    return np.asarray((n_before == n_both) & (n_after == n_both))


def _largest(party: Array, n: Array) -> Array:
    """For each flow, the size of its party's largest."""
    largest = np.zeros(party.max() + 1, n.dtype)
    np.maximum.at(largest, party, n)
    return np.asarray(largest[party])


def _largest_other(party: Array, n: Array) -> Array:
    """For each flow, the size of the largest of its party's other flows.

    >>> _largest_other(np.array([0, 0, 0, 1, 1, 2]), np.array([5, 3, 1, 4, 4, 2])).tolist()
    [3, 5, 5, 4, 4, 0]
    """
    largest = _largest(party, n)
    is_sole_largest = (n == largest) & (np.bincount(party, n == largest)[party] == 1)
    return np.where(is_sole_largest, _largest(party, n * ~is_sole_largest), largest)


def _apart(frames: Frames, picture: Picture, ends: Array, rules: Rules) -> Array:
    """Measure between the centres of each flow's two parties, if identity depends on that."""
    if rules.max_dist_centroid is None:
        return np.full(ends.shape[1], np.nan)
    centres = []
    for xyz, party, end in zip(picture.xyz, picture.party, ends, strict=True):
        by_party, offsets = np.argsort(party, kind="stable"), offsets_of(np.bincount(party))
        centres.append(run_means(xyz[by_party], offsets)[end])
    return ground_length(centres[1] - centres[0], frames.geographic)
