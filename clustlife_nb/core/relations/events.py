"""Events: where the relations hold, found for all the flows of many ticks at once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import DEFINITIONS, RELATIONS, Case, Per, Relation
from clustlife_nb.core.relations.flows import FORWARD, Flows
from clustlife_nb.core.runs import offsets_of, select_runs
from clustlife_nb.core.snapshots import Snapshots


class Events(NamedTuple):
    """Some events. `members` and `others` are flat, event after event."""

    tick: Array
    relation: Array  # place in RELATIONS
    snapshot: Array
    first_member: Array  # its place in `Snapshots.rows`
    n_members: Array
    members: Array  # places on the trajectory axis
    n_others: Array
    others: Array  # cluster ids


def find_events(
    frames: Frames, snapshots: Snapshots, sides: Iterable[Flows], min_cluster: int
) -> Events:
    """Find the events of the flows back and the flows forward, not yet in order."""
    parts = []
    for flows in sides:
        which, case = _cases(snapshots, flows, min_cluster)
        parts += [
            _events(relation, frames, snapshots, flows, which, case)
            for relation in DEFINITIONS.values()
            if relation.looks == flows.direction
        ]
    return Events(*map(np.concatenate, zip(*parts, strict=True)))


def count_events(snapshots: Snapshots, sides: Iterable[Flows], min_cluster: int) -> Array:
    """Count the events of each of `RELATIONS`, without listing their members."""
    counts = np.zeros(len(RELATIONS), np.int64)
    for flows in sides:
        which, case = _cases(snapshots, flows, min_cluster)
        for relation in (each for each in DEFINITIONS.values() if each.looks == flows.direction):
            listed = which[relation.holds(case) & relation.members.holds(case)]
            if relation.per == Per.CLUSTER:
                n_events = len(set(flows.own[listed].tolist()))
            else:
                n_events = (
                    len(listed) if relation.per == Per.FLOW else flows.n_members[listed].sum()
                )
            counts[RELATIONS.index(relation.name)] = n_events
    return counts


def _cases(snapshots: Snapshots, flows: Flows, min_cluster: int) -> tuple[Array, Case]:
    """Most flows are a cluster's own, and in no event. Give the others, and the facts on them."""
    which = np.flatnonzero(flows.changes(snapshots))
    own, other, large = flows.own[which], flows.other[which], flows.take(which).large(min_cluster)
    continues, clustered = snapshots.toward(flows.direction)[own] >= 0, other >= 0
    other_continues = clustered & (snapshots.toward(-flows.direction)[np.maximum(other, 0)] >= 0)
    always, leaving = np.ones(len(which), bool), flows.direction == FORWARD
    return which, Case(
        before=always if leaving else continues,
        after=continues if leaving else always,
        n_large=np.bincount(own, large)[own],
        moved=always,
        clustered=clustered,
        large=large,
        other_before=other_continues if leaving else clustered,
        other_after=clustered if leaving else other_continues,
    )


def _events(
    relation: Relation,
    frames: Frames,
    snapshots: Snapshots,
    flows: Flows,
    which: Array,
    case: Case,
) -> Events:
    holds = relation.holds(case)
    listed = which[np.flatnonzero(holds & relation.members.holds(case))]
    named = which[np.flatnonzero(holds & relation.others.holds(case))]
    is_listed, is_named = np.zeros((2, len(flows.own)), bool)
    is_listed[listed] = is_named[named] = True

    # `flow` is one flow of each event, to begin with of each cluster.
    flow = listed[np.flatnonzero(np.diff(flows.own[listed], prepend=-1))]
    member, offsets = select_runs(snapshots.offsets, flows.own[flow])
    in_event = is_listed[flows.of_member[member]]
    member = member[np.flatnonzero(in_event)]
    if relation.per == Per.CLUSTER:
        n_members = np.diff(offsets_of(in_event)[offsets])
        n_others = np.diff(np.searchsorted(named, flow), append=len(named))
        named = named[np.lexsort((snapshots.cluster[flows.other[named]], flows.own[named]))]
    elif relation.per == Per.FLOW:
        flow, member = listed, member[np.argsort(flows.of_member[member], kind="stable")]
        n_members, n_others = flows.n_members[flow], is_named[flow]
    else:
        flow = flows.of_member[member]
        n_members, n_others = np.ones(len(flow), np.int64), is_named[flow]
        named = flow[n_others]

    snapshot = flows.own[flow]
    return Events(
        snapshots.tick[snapshot] + (relation.looks == FORWARD),
        np.full(len(flow), RELATIONS.index(relation.name), np.int8),
        snapshot,
        member[offsets_of(n_members)[:-1]],
        n_members,
        frames.trajectory[snapshots.rows[member]],
        n_others,
        snapshots.cluster[flows.other[named]],
    )
