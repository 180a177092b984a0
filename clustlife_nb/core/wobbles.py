"""Follow the parties of fissions, to tell those that really parted from those that only wobbled."""

from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import to_cartesian
from clustlife_nb.core.kernel import Array, kernel

OPEN, REJOINED, APART = range(3)


class Fissions(NamedTuple):
    """The members of some fissions, party after party and fission after fission."""

    tick: Array  # the first at which each fission's parties are apart
    parties: Array  # offsets of each fission's parties
    members: Array  # offsets of each party's members
    trajectory: Array


def follow(frames: Frames, first_tick: int, fissions: Fissions, reach: float, fate: Array) -> None:
    """Settle the fates that are still OPEN, as far as these frames can.

    A fission is APART once a party is beyond `reach` of all the others. It is REJOINED if, before
    that, one cluster holds a member of each party.
    """
    xyz = to_cartesian(frames.points, frames.geographic)
    rows = frames.offsets, frames.trajectory, frames.cluster, xyz
    _follow(rows, first_tick, fissions, reach, fate)


@kernel
def _follow(
    frames: tuple[Array, Array, Array, Array],
    first_tick: int,
    fissions: Fissions,
    reach: float,
    fate: Array,
) -> None:
    offsets, trajectory, cluster, xyz = frames
    ids, places = (
        np.empty(len(fissions.trajectory), np.int32),
        np.empty((len(fissions.trajectory), 3)),
    )
    for fission in range(len(fate)):
        parties = fissions.members[fissions.parties[fission] : fissions.parties[fission + 1] + 1]
        tick = max(fissions.tick[fission] - first_tick, 0)
        while fate[fission] == OPEN and tick < len(offsets) - 1:
            start, stop = offsets[tick], offsets[tick + 1]
            for member in range(parties[0], parties[-1]):
                who = fissions.trajectory[member]
                row = start + np.searchsorted(trajectory[start:stop], who)
                is_present = row < stop and trajectory[row] == who
                ids[member] = cluster[row] if is_present else -1
                for axis in range(3):
                    places[member, axis] = xyz[row, axis] if is_present else np.nan
            if _share_a_cluster(ids, parties):
                fate[fission] = REJOINED
            elif _one_is_beyond(places, parties, reach):
                fate[fission] = APART
            tick += 1


@kernel
def _share_a_cluster(ids: Array, parties: Array) -> bool:
    tried = -1  # A party's members are mostly in one cluster, which need be tried only once.
    for id in ids[parties[0] : parties[1]]:
        is_in_all, tried = id >= 0 and id != tried, id
        for party in range(1, len(parties) - 1):
            is_in_all = is_in_all and id in ids[parties[party] : parties[party + 1]]
        if is_in_all:
            return True
    return False


@kernel
def _one_is_beyond(places: Array, parties: Array, reach: float) -> bool:
    for party in range(len(parties) - 1):
        start, stop, nearest = parties[party], parties[party + 1], np.inf
        for other in range(parties[0], parties[-1]):
            if nearest <= reach * reach:
                break
            for own in range(start, start if start <= other < stop else stop):
                square = 0.0
                for axis in range(3):
                    square += np.square(places[own, axis] - places[other, axis])
                if square < nearest:  # Never with NaN.
                    nearest = square
        if reach * reach < nearest < np.inf:
            return True
    return False
