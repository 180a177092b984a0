"""Stop and move, for any series of positions: a trajectory's, or a cluster's path."""

import math
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.kernel import Array, kernel

_UNKNOWN = -1


class StopRule(NamedTuple):
    """The settings of `motion`."""

    error_radius: float  # If it varies, its median.
    cluster_radius: float
    min_ticks: int

    @property
    def margin(self) -> int:
        """The later ticks that it takes to tell whether a stop is long enough."""
        return self.min_ticks - 1


class Stops:
    """The rule of stop and move for many series, given their points in order of time.

    It remembers where each series was, so the points can come a block of ticks at a time.
    """

    def __init__(self, n_series: int, min_stop: int) -> None:
        self._min_stop = min_stop
        self._state = [np.zeros((n_series, 3)), np.full(n_series, -2), np.zeros(n_series, int)]

    def moving(self, xyz: Array, series: Array, tick: Array, radius: Array, n_rows: int) -> Array:
        """For the first `n_rows` Cartesian points: 1 moving, 0 stopped, NaN unknown.

        Stops of fewer than `min_stop` ticks count as moving. The later points only show how
        long a stop goes on, and are given again with the next block.
        """
        rows = xyz, series.astype(np.int32), tick.astype(np.int64), np.array(radius, float)
        ages = _ages(*[column[:n_rows] for column in rows] + self._state)
        if n_rows < len(xyz):
            ahead = _ages(*[column[n_rows:] for column in rows] + [a.copy() for a in self._state])
            ages = np.concatenate([ages, ahead])
        return _moving(ages, rows[1], len(self._state[0]), self._min_stop)[:n_rows]


@kernel
def _ages(
    xyz: Array, series: Array, tick: Array, radius: Array, anchor: Array, seen: Array, age: Array
) -> Array:
    """For each point, the ticks that its stop has lasted so far: 0 if it moves."""
    ages = np.empty(len(xyz), np.int64)
    for row, who in enumerate(series):
        gone2 = 0.0
        for axis in range(3):
            gone2 += np.square(xyz[row, axis] - anchor[who, axis])
        if seen[who] != tick[row] - 1 or math.isnan(gone2 + radius[row]):
            age[who] = _UNKNOWN
        else:
            age[who] = 0 if math.sqrt(gone2) >= radius[row] else max(age[who], 0) + 1
        if age[who] <= 1:  # The anchor stays where a stop began.
            for axis in range(3):
                anchor[who, axis] = xyz[row, axis]
        ages[row], seen[who] = age[who], tick[row]
    return ages


@kernel
def _moving(ages: Array, series: Array, n_series: int, min_stop: int) -> Array:
    moving = np.empty(len(ages), np.float32)
    length = np.zeros(n_series, np.int64)  # Of the stop that each is in, going back in time.
    for row in range(len(ages) - 1, -1, -1):
        who = series[row]
        length[who] = max(length[who], ages[row]) if ages[row] > 0 else 0
        moving[row] = np.nan if ages[row] == _UNKNOWN else length[who] < min_stop
    return moving
