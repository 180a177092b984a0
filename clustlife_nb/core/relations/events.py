"""The 14 relations. They follow from the ids at two consecutive ticks and `min_cluster`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import ABSENT, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.censoring import censored_ends
from clustlife_nb.core.relations.definitions import RELATIONS
from clustlife_nb.core.relations.flows import BACK, FORWARD, Flows, count_flows
from clustlife_nb.core.relations.identity import Rules
from clustlife_nb.core.runs import offsets_of, select_runs
from clustlife_nb.core.snapshots import Snapshots

# Places in ARRIVING and LEAVING. A cluster's fate is _FATE plus its large flows: 0, 1, or more.
_EDGE, _FATE, _WITH_ONE_THAT_ENDS, _WITH_ONE_THAT_LASTS, _SINGLE = 0, 1, 4, 5, 6


class Events(NamedTuple):
    """Some events of one side. `members` and `others` are flat, event after event."""

    tick: Array
    relation: Array  # place in RELATIONS
    snapshot: Array
    censored: Array
    n_members: Array
    members: Array  # places on the trajectory axis
    n_others: Array
    others: Array  # cluster ids


def find_events(frames: Frames, snapshots: Snapshots, rules: Rules) -> Events:
    """The events between the frames' ticks, not yet in order."""
    sides = [count_flows(frames, snapshots, direction) for direction in (BACK, FORWARD)]
    doubts = [censored_ends(frames, snapshots, flows, rules) for flows in sides]
    parts: list[Events] = []
    for side, flows in enumerate(sides):
        in_doubt = np.zeros(len(snapshots.tick), bool)
        in_doubt[doubts[side][0]] = in_doubt[doubts[1 - side][1]] = True
        parts += _one_side(frames, snapshots, flows, rules.min_cluster, in_doubt)
    return Events(*map(np.concatenate, zip(*parts, strict=True)))


def _one_side(
    frames: Frames, snapshots: Snapshots, flows: Flows, min_cluster: int, in_doubt: Array
) -> Iterator[Events]:
    """Written for the leaving side. With flows that look back, it gives the arriving side."""
    leaving = flows.direction == FORWARD
    itself = snapshots.toward(flows.direction)

    def events(
        kind: Array | int,
        snapshot: Array,
        censored: Array,
        members: tuple[Array, Array],
        others: tuple[Array, Array],
    ) -> Events:
        relation = np.full(len(snapshot), len(RELATIONS) - 1 - kind if leaving else kind, np.int8)
        trajectories = frames.trajectory[snapshots.rows[members[1]]]
        tick = snapshots.tick[snapshot] + leaving
        return Events(tick, relation, snapshot, censored, members[0], trajectories, *others)

    # Most clusters just carry on, so go on with only those that change.
    changes = (flows.other != itself[flows.own]) | (flows.other < 0)
    changed = np.flatnonzero(np.bincount(flows.own[changes]))
    member, offsets = select_runs(snapshots.offsets, changed)
    sizes = np.diff(offsets)
    flow = flows.of_member[member]
    other = flows.other[flow]
    gone = itself[changed] < 0

    large_flow = changes & (flows.other >= 0) & (flows.n_members >= min_cluster)
    large = np.flatnonzero(large_flow)
    large = large[np.lexsort((snapshots.cluster[flows.other[large]], flows.own[large]))]
    n_large = np.bincount(flows.own[large], minlength=len(itself))[changed]
    from_gone = itself[flows.own[large]] < 0
    in_large = large_flow[flow]

    ended, in_ended = changed[gone], np.repeat(gone, sizes)
    nobody = np.zeros(len(ended), np.int64), snapshots.cluster[:0]
    yield events(_EDGE, ended, in_doubt[ended], (sizes[gone], member[in_ended]), nobody)

    fate = np.minimum(n_large, 2)
    fate_of_member = np.repeat(fate, sizes)
    in_fate = in_ended & ((fate_of_member == 0) | in_large | (fate_of_member == 2) & (other >= 0))
    yield events(
        _FATE + fate[gone],
        ended,
        in_doubt[ended],
        (np.diff(offsets_of(in_fate)[offsets])[gone], member[in_fate]),
        (n_large[gone], snapshots.cluster[flows.other[large[from_gone]]]),
    )

    traded, in_trade = np.sort(large[~from_gone]), in_large & ~in_ended
    partner = flows.other[traded]
    partner_lasts = snapshots.toward(-flows.direction)[partner] >= 0
    yield events(
        np.where(partner_lasts, _WITH_ONE_THAT_LASTS, _WITH_ONE_THAT_ENDS),
        flows.own[traded],
        np.zeros(len(traded), bool),
        (flows.n_members[traded], member[in_trade][np.argsort(flow[in_trade], kind="stable")]),
        (np.ones(len(traded), np.int64), snapshots.cluster[partner]),
    )

    single = np.flatnonzero(changes[flow] & ~in_fate & ~in_large)
    went_to = other[single]
    yield events(
        _SINGLE,
        flows.own[flow[single]],
        went_to == ABSENT,
        (np.ones(len(single), np.int64), member[single]),
        (went_to >= 0, snapshots.cluster[went_to[went_to >= 0]]),
    )
