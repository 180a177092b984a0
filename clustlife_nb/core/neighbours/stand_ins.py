"""Who may be out of a cluster only because the member that linked them to it has no position.

Each lost fix gets a stand-in, on the straight line between the fixes around it. Stand-ins join no
result: they only cast doubt on what was found without them.
"""

import numpy as np

from clustlife_nb.core.frames import NOISE, Frames
from clustlife_nb.core.geometry import to_cartesian, to_chord
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.dbscan import dbscan
from clustlife_nb.core.neighbours.pairs import rows_beside
from clustlife_nb.core.runs import offsets_of, ranges


def in_doubt(frames: Frames, eps: float, min_samples: int, min_cluster: int, longest: int) -> Array:
    """Tell which rows would be in other company if gaps of up to `longest` ticks were filled.

    They are the free ones that would be in a cluster, and those of clusters that would unite.
    """
    xyz = to_cartesian(frames.points, frames.geographic)
    n_rows, (ticks, places) = len(xyz), _stand_ins(frames, xyz, longest)
    if not len(ticks):
        return np.zeros(n_rows, bool)
    ticks, xyz = np.append(frames.ticks, ticks), np.vstack([xyz, places])
    order, filled = np.argsort(ticks, kind="stable"), np.empty(len(ticks), np.int64)
    reach = float(to_chord(eps, frames.geographic))
    filled[order] = dbscan(xyz[order], offsets_of(np.bincount(ticks)), reach, min_samples)[0]
    filled += 1  # So that noise, too, is a place in the counts.

    is_affected = np.bincount(filled[n_rows:], minlength=filled.max() + 1) > 0
    is_affected &= np.bincount(filled) >= min_cluster
    is_affected[0] = False
    filled, is_free = filled[:n_rows], frames.cluster == NOISE
    members = is_affected[filled] & ~is_free
    pairs = np.unique(filled[members] << 32 | frames.cluster[members])
    n_clusters = np.bincount(pairs >> 32, minlength=len(is_affected))
    return np.asarray(is_affected[filled] & (is_free | (n_clusters[filled] > 1)))


def _stand_ins(frames: Frames, xyz: Array, longest: int) -> tuple[Array, Array]:
    """Give the ticks and places of the fixes that are lost in short gaps."""
    found, lost = (np.flatnonzero(row < 0) for row in rows_beside(frames))
    found, lost = (
        rows[np.argsort(frames.trajectory[rows], kind="stable")] for rows in (found, lost)
    )
    # Each run of a trajectory's fixes is found once and lost once, and a gap lies between two runs.
    before, after, ticks = lost[:-1], found[1:], frames.ticks
    n_steps = ticks[after] - ticks[before]
    is_short = (frames.trajectory[before] == frames.trajectory[after]) & (n_steps <= longest + 1)
    before, after, n_steps = before[is_short], after[is_short], n_steps[is_short]
    gap, step = ranges(np.ones_like(n_steps), n_steps)
    start, end = xyz[before[gap]], xyz[after[gap]]
    return ticks[before[gap]] + step, start + (end - start) * (step / n_steps[gap])[:, None]
