"""The parties of an event, and how far apart they are at any tick."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import from_chord, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import Per, Relation
from clustlife_nb.core.relations.flows import BACK
from clustlife_nb.datamodel.blocks import between, frames_of

_LONGEST_WINDOW = 60  # Ticks, in which a separation is sought.


class Parties(NamedTuple):
    """Trajectories that share a cluster at one of an event's ticks, and are apart at the other."""

    places: Array  # on the trajectory axis, sorted
    party: Array  # for each of them, from 0
    apart: int  # 0 if they are apart at t-1, and 1 if at t

    @property
    def n_parties(self) -> int:
        return int(self.party.max()) + 1

    @property
    def way(self) -> int:
        """The way in time that leads from their being together to their being apart."""
        return 1 if self.apart else -1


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


def frames_round(
    ds: xr.Dataset, tick: int, span: int, parties: Parties, variables: Sequence[str] = ()
) -> tuple[Frames, int]:
    """Give the parties' own frames for so many ticks either way, and the first tick of those."""
    first = max(tick - span, 0)
    near = between(ds, first, min(tick + span + 1, ds.sizes["time"]))
    frames = frames_of(near, variables, all_positions=True)
    return frames.where(np.isin(frames.trajectory, parties.places)), first


def longest_link(frames: Frames, tick: int, parties: Parties) -> Link | None:
    """Find the longest link that it takes to join the parties. None unless two have a position.

    Of two parties, that is the distance between them.
    """
    return max(links_between(frames, tick, parties), key=lambda link: link.length, default=None)


def widest_gap(frames: Frames, tick: int, parties: Parties) -> Link | None:
    """Find the widest gap between a party and the nearest other, as `separation` measures it.

    Of parties at 0, 1, 10 and 12, that is 2, while the longest link is 9.
    """
    nearest: dict[int, Link] = {}
    for link in sorted(links_between(frames, tick, parties), key=lambda link: link.length):
        for party in parties.party[parties.places.searchsorted([link.a, link.b])].tolist():
            nearest.setdefault(party, link)
    return max(nearest.values(), key=lambda link: link.length, default=None)


def when_widest(
    ds: xr.Dataset, tick: int, parties: Parties, separation: float
) -> tuple[int, Link] | None:
    """Find the tick at which the parties of an event are as far apart as its row says.

    A row does not tell which window `fission_fusion` was given, so the ticks are tried in turn.
    """
    start = tick - 1 + parties.apart
    for at in range(start, start + _LONGEST_WINDOW * parties.way, parties.way):
        if not 0 <= at < ds.sizes["time"]:
            break
        link = widest_gap(frames_of(between(ds, at, at + 1)), 0, parties)
        if link and np.isclose(link.length, separation, rtol=1e-6, atol=0):
            return at, link
    return None


def links_between(frames: Frames, tick: int, parties: Parties) -> list[Link]:
    """Find the shortest links that join all the parties with a position, by their members."""
    from scipy.spatial import KDTree

    now = frames.window(tick, tick + 1)
    now = now.where(np.isin(now.trajectory, parties.places) & np.isfinite(now.points).all(axis=1))
    party = parties.party[parties.places.searchsorted(now.trajectory)]
    if not now.points.shape[1] or (n_joined := len(set(party))) < 2:
        return []
    xyz = to_cartesian(now.points, now.geographic)
    # Prim's algorithm, with a whole party taken in at each round. Each row that is still out has
    # its gap to the nearest row that is in.
    gap, nearest, links = np.full(len(xyz), np.inf), np.zeros(len(xyz), int), []
    is_out, row = np.ones(len(xyz), bool), 0
    while (is_out := is_out & (party != party[row])).any():
        taken = np.flatnonzero(party == party[row])
        lengths, which = KDTree(xyz[taken]).query(xyz)
        nearest, gap = np.where(lengths < gap, taken[which], nearest), np.minimum(lengths, gap)
        row = int(np.where(is_out, gap, np.inf).argmin())
        a, b = sorted(now.trajectory[[nearest[row], row]].tolist())
        links.append(Link(a, b, float(from_chord(np.asarray(gap[row]), now.geographic)), n_joined))
    return links
