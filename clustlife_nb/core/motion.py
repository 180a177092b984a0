"""Stop and move, for any series of positions: a trajectory's, or a cluster's path."""

import math

import numpy as np

from clustlife_nb.core.kernel import Array, kernel


@kernel
def stop_or_move(xyz: Array, follows: Array, radius: Array, min_stop: int) -> Array:
    """For each Cartesian point: 1 moving, 0 stopped, NaN unknown.

    `follows` says that a row is the tick after the row before it, in the same series. Stops of
    fewer than `min_stop` ticks count as moving.
    """
    moving = np.full(len(xyz), np.nan, np.float32)
    anchor = -1  # The row at which the present stop began.
    for row in range(1, len(xyz)):
        since = row - 1 if anchor < 0 else anchor
        gone2 = 0.0
        for axis in range(3):
            gone2 += (xyz[row, axis] - xyz[since, axis]) ** 2
        if not follows[row] or math.isnan(gone2 + radius[row]):
            anchor = -1
        elif math.sqrt(gone2) >= radius[row]:
            moving[row], anchor = 1, -1
        else:
            anchor = row if anchor < 0 else anchor
            lasted = row - anchor + 1
            moving[row] = lasted < min_stop
            if lasted == min_stop:
                moving[anchor:row] = 0
    return moving
