"""Censoring: the events that lost signals could explain."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import ABSENT, NOISE, Frames
from clustlife_nb.core.geometry import distance
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import Per, Relation
from clustlife_nb.core.relations.flows import Flows
from clustlife_nb.core.relations.identity import Evidence, Rules, evidence_on, tally
from clustlife_nb.core.relations.links import severed_members
from clustlife_nb.core.relations.parties import chains
from clustlife_nb.core.runs import offsets_of, owners, select_runs
from clustlife_nb.core.snapshots import Snapshots, centres, mean_positions


class Doubts(NamedTuple):
    """What lost signals could explain, looking one way."""

    fate: Array  # for each snapshot: its birth or death, if it has one
    severed: Array  # for each of `Snapshots.rows`: that it parts from its cluster


def is_lost(other: Array) -> Array:
    """Tell whether a trajectory's coming or going is censored, from its id at the other tick."""
    return np.asarray(other == ABSENT)


def is_censored(relation: Relation, censored_fate: Array, other: Array, severed: Array) -> Array:
    """Tell which events are censored, from their clusters' fates, or their flows and members."""
    return censored_fate if relation.per == Per.CLUSTER else is_lost(other) | severed


def find_doubts(
    frames: Frames, snapshots: Snapshots, sides: Sequence[Flows], rules: Rules
) -> dict[int, Doubts]:
    """Find what lost signals could explain, looking each way."""
    fates, doubts = _censored_fates(frames, snapshots, sides, rules), {}
    for flows in sides:
        severed = severed_members(frames, snapshots, flows, rules)
        # A lost link can scatter a cluster or divide it, but cannot make it join another.
        which, large = flows.of_member[severed], flows.large(rules.min_cluster)
        n_large = np.bincount(flows.own, large)[flows.own[which]]
        fates[flows.direction][flows.own[which[n_large != 1]]] = True
        fates[-flows.direction][flows.other[which[large[which] & (n_large > 1)]]] = True
        doubts[flows.direction] = Doubts(fates[flows.direction], severed)
    return doubts


def _censored_fates(
    frames: Frames, snapshots: Snapshots, sides: Sequence[Flows], rules: Rules
) -> dict[int, Array]:
    """Tell for each snapshot whether its birth (BACK), or its death (FORWARD), is censored.

    Said of deaths; births are the mirror image. A death is censored if the members without a
    position, counted with the largest party of the rest, would have passed the identity test.
    So is the birth of the cluster that this party went to. Parties that tie are each tried.
    """
    censored = {flows.direction: np.zeros(len(snapshots.tick), bool) for flows in sides}
    for flows in sides:
        absent = is_lost(flows.other) & (snapshots.toward(flows.direction)[flows.own] < 0)
        if not absent.any():
            continue
        lost = np.zeros(len(snapshots.tick), np.int64)
        lost[flows.own[absent]] = flows.n_members[absent]
        which = np.flatnonzero((lost[flows.own] > 0) & (flows.other >= 0))
        size, largest_flow, _ = tally(snapshots, flows.take(which), flows.own[which], rules)
        free, n_free, apart = _free_parties(frames, snapshots, flows, rules, lost)
        largest_party = largest_flow.astype(np.int64)
        np.maximum.at(largest_party, free, n_free)

        which = which[flows.n_members[which] == largest_party[flows.own[which]]]
        seen = evidence_on(frames, snapshots, flows, rules, which)
        which = which[seen.joined_by(lost[flows.own[which]], rules).same(rules)]
        censored[flows.direction][flows.own[which]] = True
        censored[-flows.direction][flows.other[which]] = True

        # A party in no cluster would be a cluster of its own: a flow of none, which it joins.
        none = np.zeros_like(n_free)
        seen = Evidence(none, size[free], none, largest_flow[free], apart)
        same = seen.joined_by(n_free + lost[free], rules).same(rules)
        censored[flows.direction][free[same & (n_free == largest_party[free])]] = True
    return censored


def _free_parties(
    frames: Frames, snapshots: Snapshots, flows: Flows, rules: Rules, lost: Array
) -> tuple[Array, Array, Array]:
    """Members in no cluster that are still chained: their snapshot, number and distance from it.

    Each snapshot with lost members also gets an empty party, in case that there is no other.
    """
    bereft = np.flatnonzero(lost)
    members, offsets = select_runs(snapshots.offsets, bereft)
    free = flows.other[flows.of_member[members]] == NOISE
    rows, offsets = flows.other_row[members[free]], offsets_of(free)[offsets]
    run = owners(offsets)
    party = chains(frames, rows, run, rules.eps)
    _, first, sizes = np.unique(party, return_index=True, return_counts=True)
    own = bereft[run[first]]
    apart = np.full(len(own) + len(bereft), np.nan)
    if rules.max_dist_centroid is not None:
        there = mean_positions(frames, rows[np.argsort(party, kind="stable")], offsets_of(sizes))
        apart[: len(own)] = distance(centres(frames, snapshots, own), there, frames.geographic)
    return np.append(own, bereft), np.append(sizes, np.zeros_like(bereft)), apart
