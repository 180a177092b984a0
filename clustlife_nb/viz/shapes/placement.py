"""Who is shown in a picture of two ticks, and where each dot goes."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import ABSENT
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import Per
from clustlife_nb.core.relations.flows import BACK, FORWARD
from clustlife_nb.datasets.layout import Flow, transition
from clustlife_nb.reporting.working import Event, Working

ELSEWHERE = ABSENT - 1  # In a cluster that is not shown.
MOST_SINGLES = 6  # More trajectories than this share one arrow.
_MOST_CLUSTERS = 7
_MOST_DOTS = 120  # In one cluster.


class Placement(NamedTuple):
    """Dots at two ticks, in units of the distance between neighbours in a cluster."""

    working: Working
    events: list[Event]  # of the clusters that are shown
    points: Array  # (tick, dot, axis)
    ids: Array  # (tick, dot): a cluster, NOISE, ABSENT or ELSEWHERE
    members: list[list[int]]  # the trajectories that each dot stands for
    schematic: bool


def as_placed(working: Working) -> Placement:
    """Place a scene in which everyone has a position at both ticks, at those positions."""
    points = working.frames.points.reshape(2, -1, 2)
    members = [[place] for place in range(points.shape[1])]
    return Placement(working, working.events, points, working.ids.T, members, schematic=False)


def laid_out(working: Working, cluster: int | None = None) -> Placement:
    """Place any tick as the paper would: a disc for each cluster, facing its partners."""
    events = working.events
    shown = _chosen(working, events, cluster)
    ids = np.where((working.ids < 0) | np.isin(working.ids, shown), working.ids, ELSEWHERE)
    travellers = {ends: own for ends, own in grouped(*ids.T).items() if max(ends) >= 0}
    largest = max(max(Counter(tick[tick >= 0].tolist()).values(), default=1) for tick in ids.T)
    per_dot = math.ceil(largest / _MOST_DOTS)

    flows: list[Flow] = []
    members: list[list[int]] = []
    for (source, target), own in travellers.items():
        few = len(own) <= MOST_SINGLES
        step = 1 if few else per_dot
        dots = [own[first : first + step] for first in range(0, len(own), step)]
        members += dots
        flows.append((_group(source, target, few), _group(target, source, few), len(dots)))
    points = np.empty((2, 0, 2))
    if flows:
        points = (
            transition(flows)[["x", "y"]].to_dataarray().transpose("time", ..., "variable").data
        )
    events = [event for event in events if event.cluster in shown]
    return Placement(working, events, points, ids[[dot[0] for dot in members]].T, members, True)


def grouped(first: Array, second: Array) -> dict[tuple[int, int], list[int]]:
    """Give the places at which each pair of values stands, in order of their first."""
    groups: dict[tuple[int, int], list[int]] = {}
    for dot, key in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        groups.setdefault(key, []).append(dot)
    return groups


def _group(own: int, other: int, few: bool) -> str | None:
    """Say who stands together. A few in no cluster stand loosely, and many closely."""
    if own >= 0 or own == ELSEWHERE:
        return str(own)
    return None if few else f"{own} of {other}"


def _chosen(working: Working, events: list[Event], cluster: int | None) -> list[int]:
    """Choose as many clusters as a picture can hold, with those that they trade members with."""
    if cluster is not None:
        return _with_partners(working, cluster)[:_MOST_CLUSTERS]
    if len(working.clusters) <= _MOST_CLUSTERS:
        return working.clusters

    def interest(event: Event) -> tuple[bool, bool, bool, int]:
        of_groups = event.relation.per != Per.TRAJECTORY
        return not event.censored, of_groups, bool(event.others), len(event.members)

    ranked = [event.cluster for event in sorted(events, key=interest, reverse=True)]
    ranked = ranked or sorted(working.clusters, key=lambda id: -len(working.flows[BACK][id][id]))
    shown = _with_partners(working, ranked[0])[:_MOST_CLUSTERS]
    for candidate in dict.fromkeys(ranked):
        more = list(dict.fromkeys([*shown, *_with_partners(working, candidate)]))
        shown = more if len(more) <= _MOST_CLUSTERS else shown
    return shown


def _with_partners(working: Working, cluster: int) -> list[int]:
    """List a cluster, its partners from the largest flow down, theirs, and so on until too many."""
    found = [cluster]
    for own in found:
        traded: Counter[int] = Counter()
        for looks in BACK, FORWARD:
            flows = working.flows[looks].get(own, {})
            traded.update({id: len(flows[id]) for id in flows if id >= 0 and id not in found})
        found += [id for id, _ in traded.most_common()]
        if len(found) > _MOST_CLUSTERS:
            break
    return found
