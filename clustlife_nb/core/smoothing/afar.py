"""Members that smoothing bridged from afar: they keep their cluster's id, but are not with it.

A cluster's members fall into parties, each chained within a reach. A cluster that was detected
is one party, so only smoothing makes more. Ids and positions at one tick decide this.
"""

from dataclasses import replace

import numpy as np

from clustlife_nb.core.frames import ABSENT, NOISE, Frames
from clustlife_nb.core.geometry import run_means, to_cartesian, to_chord
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.dbscan import dbscan
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.core.snapshots import Snapshots, find_snapshots

# In units of eps. It spares flicker at the edge of eps, and is the most at which no member of a
# cluster of n can be farther from the centre than n - 1 times eps.
REACH = 2


def without_afar(frames: Frames, reach: float | None) -> Frames:
    """Put NaN for the position of each member that is not where its cluster is.

    A cluster is where its largest party is. If parties tie, or one fix is all that there is of
    several members, nothing says where that is. Without a reach, the frames stay as they are.
    """
    if reach is None:
        return frames
    snapshots = find_snapshots(frames)
    party, largest = _parties(frames, snapshots, reach)
    owner = snapshots.of_member
    is_placed = party == largest[owner]
    n_placed = np.bincount(owner, is_placed)
    is_placed &= (n_placed >= np.minimum(snapshots.n_members, 2))[owner]
    points = frames.points.copy()
    points[snapshots.rows[~is_placed]] = np.nan
    return replace(frames, points=points)


def as_parties(frames: Frames, reach: float) -> Frames:
    """Label each party. A member without a position goes with the largest."""
    snapshots = find_snapshots(frames)
    party, largest = _parties(frames, snapshots, reach)
    labels = np.full(len(frames.cluster), NOISE, np.int32)
    labels[snapshots.rows] = np.where(party >= 0, party, largest[snapshots.of_member])
    return replace(frames, cluster=labels)


def widest_span(frames: Frames) -> float:
    """Find a reach within which every cluster is one party, for those that no eps describes."""
    snapshots = find_snapshots(frames)
    xyz = to_cartesian(frames.points[snapshots.rows], frames.geographic)
    return 2 * float(np.fmax.reduce(_from_centre(xyz, snapshots), initial=0))


def _parties(frames: Frames, snapshots: Snapshots, reach: float) -> tuple[Array, Array]:
    """Each member's party (-2 without a position), and each snapshot's largest (-1 in a tie)."""
    chord = float(to_chord(reach, frames.geographic))
    xyz = to_cartesian(frames.points.take(snapshots.rows, axis=0), frames.geographic)
    owner, has_position = snapshots.of_member, ~np.isnan(xyz[:, 0])
    # A party is named after one of its members. Most clusters are too small to hold two parties.
    largest = snapshots.offsets[:-1].copy()
    party = np.where(has_position, largest[owner], ABSENT)
    is_wide = np.bincount(owner, _from_centre(xyz, snapshots) > chord / 2) > 0
    spread = np.flatnonzero(is_wide[owner] & has_position)
    offsets = offsets_of(np.bincount(owner[spread], minlength=len(largest))[is_wide])
    party[spread] = spread[dbscan(xyz[spread], offsets, chord, 1)[0]]

    names, sizes = np.unique(party[spread], return_counts=True)
    most = np.zeros_like(largest)
    np.maximum.at(most, owner[names], sizes)
    leaders = names[sizes == most[owner[names]]]
    largest[owner[leaders]] = leaders
    largest[np.flatnonzero(np.bincount(owner[leaders]) > 1)] = NOISE
    return party, largest


def _from_centre(xyz: Array, snapshots: Snapshots) -> Array:
    centres = np.repeat(run_means(xyz, snapshots.offsets), snapshots.n_members, axis=0)
    return np.asarray(np.linalg.norm(xyz - centres, axis=1))
