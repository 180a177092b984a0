"""Censoring: the births and deaths that lost signals could explain."""

import numpy as np

from clustlife_nb.core.frames import ABSENT, NOISE, Frames
from clustlife_nb.core.geometry import distance, to_cartesian, to_chord
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.dbscan import dbscan
from clustlife_nb.core.relations.flows import Flows
from clustlife_nb.core.relations.identity import Evidence, Rules, weigh
from clustlife_nb.core.runs import offsets_of, owners, select_runs
from clustlife_nb.core.snapshots import Snapshots, centres, mean_positions


def censored_ends(
    frames: Frames, snapshots: Snapshots, flows: Flows, rules: Rules
) -> tuple[Array, Array]:
    """The snapshots whose cluster may have gone on, and the clusters that it may have gone on as.

    Said of deaths, which look forward; births are the mirror image. A death is in doubt if the
    members without a position, counted with the largest party of the rest, would have passed
    the identity test. Where parties tie for largest, each is tried.
    """
    lost = np.zeros(len(snapshots.tick), np.int64)
    absent = (flows.other == ABSENT) & (snapshots.toward(flows.direction)[flows.own] < 0)
    lost[flows.own[absent]] = flows.n_members[absent]

    which = np.flatnonzero((lost[flows.own] > 0) & (flows.other >= 0))
    own, other = flows.own[which], flows.other[which]
    seen = weigh(frames, snapshots, flows, rules, which)
    largest_flow, in_large_flows = np.zeros_like(lost), np.zeros_like(lost)
    large = np.where(seen.shared >= rules.min_cluster, seen.shared, 0)
    np.maximum.at(largest_flow, own, seen.shared)
    np.add.at(in_large_flows, own, large)

    # A party in no cluster would be a cluster of its own. An empty one stands for "no rest".
    free_own, free_size, free_distance = _free_parties(frames, snapshots, flows, rules, lost)
    largest_party = largest_flow.copy()
    np.maximum.at(largest_party, free_own, free_size)

    shared, free_shared = seen.shared + lost[own], free_size + lost[free_own]
    if rules.count_strays:
        own_size, other_size = seen.own_size, seen.other_size + lost[own]
        free_own_size = snapshots.n_members[free_own]
    else:
        own_size, other_size = seen.own_size - large + shared, seen.other_size - large + shared
        free_own_size = in_large_flows[free_own] + free_shared
    by_flow = Evidence(shared, own_size, other_size, seen.rival, seen.distance).same(rules)
    by_flow &= seen.shared == largest_party[own]
    free = Evidence(free_shared, free_own_size, free_shared, largest_flow[free_own], free_distance)
    by_free = free.same(rules) & (free_size == largest_party[free_own])
    return np.concatenate([own[by_flow], free_own[by_free]]), other[by_flow]


def _free_parties(
    frames: Frames, snapshots: Snapshots, flows: Flows, rules: Rules, lost: Array
) -> tuple[Array, Array, Array]:
    """Members in no cluster that are still chained: their snapshot, number and distance from it."""
    doubted = np.flatnonzero(lost)
    members, offsets = select_runs(snapshots.offsets, doubted)
    free = flows.other[flows.of_member[members]] == NOISE
    rows, offsets = flows.other_row[members[free]], offsets_of(free)[offsets]
    party = run = owners(offsets)
    if rules.eps is not None and frames.points.shape[1]:
        xyz = to_cartesian(frames.points[rows], frames.geographic)
        party, _ = dbscan(xyz, offsets, float(to_chord(rules.eps, frames.geographic)), 1)
    _, first, sizes = np.unique(party, return_index=True, return_counts=True)
    own = doubted[run[first]]
    apart = np.full(len(own), np.nan)
    if rules.max_dist_centroid is not None:
        there = mean_positions(frames, rows[np.argsort(party, kind="stable")], offsets_of(sizes))
        apart = distance(centres(frames, snapshots, own), there, frames.geographic)
    nobody = np.zeros(len(doubted), np.int64)
    return np.append(own, doubted), np.append(sizes, nobody), np.append(apart, nobody * np.nan)
