"""Which of a cluster's members that are now in no cluster are still together."""

import numpy as np

from clustlife_nb.core.frames import CONTACT_GROUP, Frames
from clustlife_nb.core.geometry import to_cartesian, to_chord
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.dbscan import dbscan
from clustlife_nb.core.runs import offsets_of


def chains(frames: Frames, rows: Array, origin: Array, eps: float | None) -> Array:
    """Number the rows so that those from one `origin` that are chained within `eps` are alike.

    Without positions or `eps`, all from one origin are. Under rules for neighbours, a chain keeps
    to one contact group.
    """
    if CONTACT_GROUP in frames.values:
        origin = origin.astype(np.int64) << 32 | np.asarray(frames.values[CONTACT_GROUP])[rows]
    if eps is None or not frames.points.shape[1]:
        return origin
    order, party = np.argsort(origin, kind="stable"), np.empty(len(rows), np.int64)
    offsets = offsets_of(np.unique(origin, return_counts=True)[1])
    xyz = to_cartesian(frames.points[rows[order]], frames.geographic)
    party[order], _ = dbscan(xyz, offsets, float(to_chord(eps, frames.geographic)), 1)
    return party
