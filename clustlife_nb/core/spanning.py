"""The longest link that a set of points needs to hold together."""

import math

import numpy as np

from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.neighbours.dbscan import dbscan

_CROWD = 2000  # Up to so many points, comparing every pair is quicker than building search trees.


def longest_links(xyz: Array, offsets: Array) -> Array:
    """The longest edge of each run's minimum spanning tree. NaN rows are left out.

    >>> longest_links(np.array([[0.0, 0, 0], [5, 0, 0], [1, 0, 0]]), np.array([0, 3]))
    array([4.])
    """
    longest = _of_small_runs(xyz, offsets, _CROWD)
    for run in np.flatnonzero(np.diff(offsets) > _CROWD):
        longest[run] = _of_a_crowd(xyz[offsets[run] : offsets[run + 1]])
    return longest


def _of_a_crowd(xyz: Array) -> float:
    """Lengthen the link until it chains all the points, as in Boruvka's algorithm.

    Every piece must reach another, so the link is at least the longest of those gaps. Chaining the
    points at that length at least halves the number of pieces.
    """
    from scipy.spatial import KDTree

    xyz = np.unique(xyz[~np.isnan(xyz[:, 0])], axis=0)
    if len(xyz) < 2:
        return 0 if len(xyz) else np.nan
    link = float(KDTree(xyz).query(xyz, [2])[0].max())
    while True:
        # A little more than the link, so that rounding cannot keep its own two ends apart.
        labels = dbscan(xyz, np.array([0, len(xyz)]), link * (1 + 1e-9), 1)[0]
        distinct, piece = np.unique(labels, return_inverse=True)
        if len(distinct) == 1:
            return link
        # Any two pieces differ in some bit of their numbers, and that bit puts them on two sides.
        gaps = np.full(len(distinct), np.inf)
        for bit in range((len(distinct) - 1).bit_length()):
            has_bit = (piece >> bit) % 2 == 1
            for side in has_bit, ~has_bit:
                np.minimum.at(gaps, piece[side], KDTree(xyz[~side]).query(xyz[side])[0])
        link = float(gaps.max())


@kernel
def _of_small_runs(xyz: Array, offsets: Array, most: int) -> Array:
    """Prim's algorithm, for the runs of at most so many points.

    Every point within the longest link so far is taken in at once, since it cannot lengthen that.
    """
    longest = np.full(len(offsets) - 1, np.nan)
    # The first `n_in` of `order` are in the tree. The others are `gap` from it, squared.
    order, gap = np.empty(len(xyz), np.int64), np.empty(len(xyz))
    for run in range(len(longest)):
        if offsets[run + 1] - offsets[run] > most:
            continue
        n = 0
        for row in range(offsets[run], offsets[run + 1]):
            order[n], gap[n] = row, np.inf
            n += not math.isnan(xyz[row, 0])
        n_in, link = 1, 0.0
        for done in range(n):
            p, nearest = order[done], np.inf
            for k in range(n_in, n):
                q = order[k]
                x, y, z = xyz[p, 0] - xyz[q, 0], xyz[p, 1] - xyz[q, 1], xyz[p, 2] - xyz[q, 2]
                gap[k] = min(gap[k], x * x + y * y + z * z)
                nearest = min(nearest, gap[k])
            if n_in == done + 1 and n_in < n:  # Nothing else in the tree is left to try.
                link = max(link, nearest)
            for k in range(n_in, n if nearest <= link else 0):
                if gap[k] <= link:
                    order[k], order[n_in], gap[k] = order[n_in], order[k], gap[n_in]
                    n_in += 1
        if n:
            longest[run] = math.sqrt(link)
    return longest
