"""Distant members: smoothing bridged them, so they keep their cluster's id, but are not with it.

A cluster's members fall into chains, whose links are no longer than `beyond`. A cluster that was
detected is one chain, so only smoothing makes more. Ids and positions at one tick decide this.
"""

from dataclasses import replace

import numpy as np

from clustlife_nb.core.frames import ABSENT, NOISE, Frames
from clustlife_nb.core.geometry import ground_length, run_means, to_cartesian, to_chord
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.dbscan import dbscan
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.core.snapshots import Snapshots, find_snapshots

# In units of eps, or of outer_eps. It spares flicker at the edge of eps, and is the most at which
# no member of a cluster of n can be farther from the centre than n - 1 times eps.
DISTANT = 2


def without_distant(frames: Frames, beyond: float | None) -> Frames:
    """Put NaN for the position of each member that is not where its cluster is.

    A cluster is where its largest chain is. If chains tie, or one fix is all that there is of
    several members, nothing says where that is. Without `beyond`, the frames stay as they are.

    >>> points = np.array([[0.0, 0], [1, 0], [50, 0]])
    >>> trio = Frames(np.array([0, 3]), np.arange(3, dtype="i4"), points, np.zeros(3, "i4"), False)
    >>> without_distant(trio, beyond=4).points[:, 0]
    array([ 0.,  1., nan])
    """
    if beyond is None:
        return frames
    snapshots = find_snapshots(frames)
    chain, largest = _chains(frames, snapshots, beyond)
    owner = snapshots.of_member
    is_placed = chain == largest[owner]
    n_placed = np.bincount(owner, is_placed)
    is_placed &= (n_placed >= np.minimum(snapshots.n_members, 2))[owner]
    points = frames.points.copy()
    points[snapshots.rows[~is_placed]] = np.nan
    return replace(frames, points=points)


def as_chains(frames: Frames, beyond: float) -> Frames:
    """Label each chain. A member without a position goes with the largest."""
    snapshots = find_snapshots(frames)
    chain, largest = _chains(frames, snapshots, beyond)
    labels = np.full(len(frames.cluster), NOISE, np.int32)
    labels[snapshots.rows] = np.where(chain >= 0, chain, largest[snapshots.of_member])
    return replace(frames, cluster=labels)


def widest_span(frames: Frames) -> float:
    """Find a length of link at which every cluster is one chain, where there is no eps."""
    snapshots = find_snapshots(frames)
    xyz = to_cartesian(frames.points[snapshots.rows], frames.geographic)
    return 2 * float(np.fmax.reduce(_from_centre(xyz, snapshots), initial=0))


def _chains(frames: Frames, snapshots: Snapshots, beyond: float) -> tuple[Array, Array]:
    """Each member's chain (-2 without a position), and each snapshot's largest (-1 in a tie)."""
    chord = float(to_chord(beyond, frames.geographic))
    xyz = to_cartesian(frames.points.take(snapshots.rows, axis=0), frames.geographic)
    owner, has_position = snapshots.of_member, ~np.isnan(xyz[:, 0])
    # A chain is named after one of its members. Most clusters are too small to hold two chains.
    largest = snapshots.offsets[:-1].copy()
    chain = np.where(has_position, largest[owner], ABSENT)
    is_wide = np.bincount(owner, _from_centre(xyz, snapshots) > chord / 2) > 0
    spread = np.flatnonzero(is_wide[owner] & has_position)
    offsets = offsets_of(np.bincount(owner[spread], minlength=len(largest))[is_wide])
    chain[spread] = spread[dbscan(xyz[spread], offsets, chord, 1)[0]]

    names, sizes = np.unique(chain[spread], return_counts=True)
    most = np.zeros_like(largest)  # For each snapshot, the size of its largest chain.
    np.maximum.at(most, owner[names], sizes)
    of_most = names[sizes == most[owner[names]]]
    largest[owner[of_most]] = of_most
    with_tie = np.flatnonzero(np.bincount(owner[of_most]) > 1)
    largest[with_tie] = NOISE
    return chain, largest


def _from_centre(xyz: Array, snapshots: Snapshots) -> Array:
    centres = np.repeat(run_means(xyz, snapshots.offsets), snapshots.n_members, axis=0)
    return ground_length(xyz - centres, False)
