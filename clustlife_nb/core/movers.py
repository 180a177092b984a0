"""Who moved when a group divided or came together, and how far apart its parties got."""

from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import from_chord, ground_length, to_cartesian
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.keys import key_of, number_pairs, parts_of
from clustlife_nb.core.runs import offsets_of

_TIE = 1e-6  # Distances that differ by less than this fraction are equal.


class Parting(NamedTuple):
    """The members of some events, event after event, followed from the tick of their being one."""

    row: Array  # of the frames, at that tick
    way: Array  # in time: +1 after a fission, -1 before a fusion
    event: Array  # rising
    party: Array  # the same for the members of one party, and for no others in the event


def find_movers(frames: Frames, parting: Parting, window: int) -> tuple[Array, Array]:
    """Tell for each member whether it is in its event's mover, and how far the farthest party went.

    The mover is the party whose members travel farthest on average, over the step and `window`
    more ticks. Its centre would not do: many members' steps cancel out, and one's do not.
    """
    moves, moved = np.zeros(len(parting.row), bool), np.full(len(parting.row), np.nan)
    cells, start = frames.cells, _places(frames, parting.row)
    undecided = np.arange(len(moves) if frames.points.shape[1] else 0)
    # At the data's edge, or if a party is lost, the latest tick that shows them all decides.
    for ticks in range(window + 1, 0, -1):
        if not len(undecided):
            break
        some = Parting(*(column[undecided] for column in parting))
        shift = _places_after(frames, cells, some, ticks) - start[undecided]
        leads, farthest = _farthest(ground_length(shift, frames.geographic), some)
        moves[undecided], moved[undecided] = leads, farthest
        undecided = undecided[np.isnan(farthest)]
    return moves, moved


def find_separations(frames: Frames, parting: Parting, window: int) -> Array:
    """Measure for each member how far apart its event's parties got, within the same ticks.

    At a tick, that is the widest gap between a party and the nearest member of another.
    """
    widest = np.full(parting.event.max(initial=-1) + 1, np.nan)
    party, cells = number_pairs(parting.event, parting.party), frames.cells
    order = np.argsort(party, kind="stable")
    offsets = offsets_of(np.bincount(parting.event))
    for ticks in range(1, window + 2 if frames.points.shape[1] else 0):
        xyz = _places_after(frames, cells, parting, ticks)[order]
        widest = np.fmax(widest, _widest_gaps(xyz, party[order], offsets))
    return from_chord(widest, frames.geographic)[parting.event]


def _places(frames: Frames, rows: Array) -> Array:
    return to_cartesian(frames.points[rows], frames.geographic)


def _places_after(frames: Frames, cells: Array, parting: Parting, ticks: int) -> Array:
    """Find where the members are so many ticks on, or NaN."""
    wanted = cells[parting.row] + key_of(parting.way * ticks, 0)
    rows = cells.searchsorted(wanted).clip(max=len(cells) - 1)
    return np.where((cells[rows] == wanted)[:, None], _places(frames, rows), np.nan)


def _farthest(lengths: Array, parting: Parting) -> tuple[Array, Array]:
    """Tell for each member whether its party alone went farthest, and how far; NaN if unknown.

    >>> event, party = np.array([0, 0, 0, 1, 1]), np.array([0, 0, 1, 0, 1])
    >>> _farthest(np.array([1.0, 3, 9, 4, 4]), Parting(event, event, event, party))
    (array([False, False,  True, False, False]), array([9., 9., 9., 4., 4.]))
    """
    keys, party = np.unique(key_of(parting.event, parting.party), return_inverse=True)
    event_of_party = parts_of(keys)[0]
    n_known = np.bincount(party, ~np.isnan(lengths))
    mean = np.bincount(party, np.nan_to_num(lengths)) / np.where(n_known, n_known, np.nan)
    longest = np.zeros(event_of_party.max() + 1)
    np.fmax.at(longest, event_of_party, mean)
    longest[event_of_party[n_known == 0]] = np.nan  # The lost party may have gone farther.
    leads = mean >= longest[event_of_party] * (1 - _TIE)
    has_one_leader = np.bincount(event_of_party, leads) == 1
    return leads[party] & has_one_leader[parting.event], longest[parting.event]


@kernel
def _widest_gaps(xyz: Array, party: Array, offsets: Array) -> Array:
    """For each run of members, which are sorted by party. NaN unless two parties have positions."""
    widest = np.full(len(offsets) - 1, np.nan)
    for run in range(len(widest)):
        first, most = offsets[run], -1.0
        while first < offsets[run + 1]:
            stop = first
            while stop < offsets[run + 1] and party[stop] == party[first]:
                stop += 1
            gap = np.inf
            for others in range(offsets[run], first), range(stop, offsets[run + 1]):
                for q in others:
                    if gap <= most:  # Then this party's gap is not the widest.
                        break
                    for p in range(first, stop):
                        square = 0.0
                        for axis in range(3):
                            square += np.square(xyz[p, axis] - xyz[q, axis])
                        if square < gap:  # Never with NaN.
                            gap = square
            if most < gap < np.inf:
                most, widest[run] = gap, np.sqrt(gap)
            first = stop
    return widest
