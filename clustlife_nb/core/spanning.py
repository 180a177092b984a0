"""The longest link that a set of points needs to hold together."""

import math

import numpy as np

from clustlife_nb.core.kernel import Array, kernel


@kernel
def longest_links(xyz: Array, offsets: Array) -> Array:
    """The longest edge of each run's minimum spanning tree. NaN rows are left out.

    This is Prim's algorithm, but every point within the longest link so far is taken in at once,
    since it cannot lengthen that. So a dense crowd is used up in a few rounds.

    >>> longest_links(np.array([[0.0, 0, 0], [5, 0, 0], [1, 0, 0]]), np.array([0, 3]))
    array([4.])
    """
    longest = np.full(len(offsets) - 1, np.nan)
    # The first `n_in` of `order` are in the tree. The others are `gap` from it, squared.
    order, gap = np.empty(len(xyz), np.int64), np.empty(len(xyz))
    for run in range(len(longest)):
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
