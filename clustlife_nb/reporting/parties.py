"""The parties of an event, and how far apart they are at any tick."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import from_chord, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import Per, Relation
from clustlife_nb.core.relations.flows import BACK


class Parties(NamedTuple):
    """Trajectories that share a cluster at one of an event's ticks, and are apart at the other."""

    places: Array  # on the trajectory axis, sorted
    party: Array  # for each of them, from 0
    apart: int  # 0 if they are apart at t-1, and 1 if at t

    @property
    def n_parties(self) -> int:
        return int(self.party.max()) + 1


class Link(NamedTuple):
    """Two trajectories, by their places, and the distance between them."""

    a: int
    b: int
    length: float
    n_joined: int  # how many parties have a position


def parties_of(
    ids: Array, relation: Relation, cluster: int, others: Sequence[int], members: Sequence[int]
) -> Parties:
    """Tell who parts or meets in an event, given the ids on (trajectory, its two ticks).

    In a birth or a death, each cluster and each free trajectory is a party. In any other event,
    those who come or go are one party, and the rest of the cluster is the other.
    """
    there = int(relation.looks != BACK)
    if relation.per != Per.CLUSTER:
        return _two(ids, cluster, members, there)
    # A JOIN or a DETACH is about the other cluster's members, if it has any more.
    if len(others) == 1 and (parties := _two(ids, others[0], members, 1 - there)).n_parties > 1:
        return parties
    places = np.flatnonzero(ids[:, 1 - there] == cluster) if len(others) < 2 else np.sort(members)
    label = np.where(ids[places, there] >= 0, ids[places, there], -1 - places)
    return Parties(places, np.unique(label, return_inverse=True)[1], there)


def _two(ids: Array, cluster: int, members: Sequence[int], apart: int) -> Parties:
    rest = np.setdiff1d(np.flatnonzero(ids[:, 1 - apart] == cluster), members)
    # Others may scatter in the same step. They are not what these members part from.
    if (is_clustered := ids[rest, apart] >= 0).any():
        rest = rest[is_clustered]
    places = np.union1d(rest, members).astype(np.intp)
    return Parties(places, np.isin(places, rest).astype(np.intp), apart)


def longest_link(frames: Frames, tick: int, parties: Parties) -> Link | None:
    """Find the longest link that it takes to join the parties, by their nearest members.

    Of two parties, that is the distance between them. None unless two have a position.
    """
    from scipy.spatial import KDTree

    now = frames.window(tick, tick + 1)
    now = now.where(np.isin(now.trajectory, parties.places) & np.isfinite(now.points).all(axis=1))
    party = parties.party[parties.places.searchsorted(now.trajectory)]
    if not now.points.shape[1] or len(set(party)) < 2:
        return None
    xyz = to_cartesian(now.points, now.geographic)
    # Prim's algorithm, with a whole party taken in at each round.
    gap, nearest, links = np.full(len(xyz), np.inf), np.zeros(len(xyz), int), []
    is_out, row = np.ones(len(xyz), bool), 0
    while (is_out := is_out & (party != party[row])).any():
        taken = np.flatnonzero(party == party[row])
        lengths, which = KDTree(xyz[taken]).query(xyz)
        nearest, gap = np.where(lengths < gap, taken[which], nearest), np.minimum(lengths, gap)
        row = int(np.where(is_out, gap, np.inf).argmin())
        links.append((gap[row], nearest[row], row))
    chord, *ends = max(links)
    a, b = sorted(now.trajectory[ends].tolist())
    return Link(a, b, float(from_chord(np.asarray(chord), now.geographic)), len(links) + 1)
