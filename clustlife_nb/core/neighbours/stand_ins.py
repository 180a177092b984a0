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
    ticks, places = _stand_ins(frames, xyz, longest)
    doubted = np.zeros(len(xyz), bool)
    if not len(ticks):
        return doubted
    # Each tick's stand-ins follow its own rows.
    order = np.argsort(ticks, kind="stable")
    at = frames.offsets[ticks[order] + 1]
    offsets = frames.offsets + offsets_of(np.bincount(ticks, minlength=frames.n_ticks))
    reach = float(to_chord(eps, frames.geographic))
    labels = dbscan(np.insert(xyz, at, places[order], axis=0), offsets, reach, min_samples)[0]
    stand_ins = at + np.arange(len(at))
    own = np.delete(labels, stand_ins)

    names, sizes = np.unique(labels[labels >= 0], return_counts=True)
    affected = np.intersect1d(names[sizes >= min_cluster], labels[stand_ins])
    rows = np.flatnonzero(np.isin(own, affected, kind="table"))
    filled, found = own[rows].astype(np.int64), frames.cluster[rows]
    parts = np.unique((filled << 32 | found)[found != NOISE]) >> 32
    united = parts[1:][np.diff(parts) == 0]
    doubted[rows] = (found == NOISE) | np.isin(filled, united)
    return doubted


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
