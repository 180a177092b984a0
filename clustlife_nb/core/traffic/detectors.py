"""What roadside detectors would read, if they stood wherever vehicles drive.

A detector has a place and a heading, which it takes from one step. It sees the steps within the
radius that head its way. Detectors are set up until each step has one close by, so they trace the
roads, and their number does not grow with the length of the data. No grid decides where they are,
so neither the origin nor the north of the plane matters.
"""

import math
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.traffic.steps import VehicleSteps

# The cosine of 45 degrees, which is halfway between going along a road and crossing it.
SAME_WAY = math.sqrt(0.5)
# A step's own detector is within half of the radius, and half of that angle.
_CLOSE, _CLOSE_WAY = 0.5, math.cos(math.pi / 8)
_FREE_FLOW = 0.85  # The quantile of speed that traffic engineers take for a free road.
_STRIDE = 2**21  # Between the numbers of cubes that are side by side in y. Its square in z.


class Readings(NamedTuple):
    """For each step, what its own detector read. Speeds are in lengths a step."""

    usual: Array  # the speed of the traffic when the road is free
    traffic: Array  # its speed now
    n_slow: Array  # the vehicles now that are `slowdown` times slower than usual
    usual_n_slow: Array  # their mean number while the traffic is not that slow
    n_free_before: Array  # the vehicles that were not slow, a step earlier
    n_free_after: Array  # and a step later


def read_detectors(steps: VehicleSteps, radius: float, slowdown: float, window: int) -> Readings:
    """Read the detectors. The speed of the traffic takes in `window` steps to either side.

    It is the time-mean speed, in which each vehicle counts by how far it goes, since a detector
    sees only those that pass it. Beside nine parked cars, one car at 10 m/s gives 10 m/s. A vehicle
    that is about to stop does not count: it joins the queue, and does not get past it.
    """
    readings = np.empty((len(steps.tick), len(Readings._fields)))
    if not len(readings):
        return Readings(*readings.T)
    cubes = np.floor(steps.middle / radius).astype(np.int64) @ [1, _STRIDE, _STRIDE**2]
    by_cube = np.argsort(cubes)
    weight = np.where(steps.is_stopping, 0, steps.speed)
    # A tick to spare at the start, so that each step has neighbours in time.
    columns = cubes, steps.middle, steps.heading, steps.speed, weight, steps.tick + window + 1
    cubes, middle, heading, speed, weight, tick = (
        column.take(by_cube, axis=0) for column in columns
    )
    # From the centre outwards, which is an order that owes nothing to the axes or to the ids.
    outward = middle - middle.mean(axis=0)
    turns = np.argsort(np.einsum("ij,ij->i", outward, outward))
    rows = cubes, middle, heading, speed, weight, tick
    _read(*rows, turns, radius, slowdown, window, by_cube, readings)
    return Readings(*readings.T)


@kernel
def _read(
    cubes: Array,
    middle: Array,
    heading: Array,
    speed: Array,
    weight: Array,
    tick: Array,
    turns: Array,
    radius: float,
    slowdown: float,
    window: int,
    step_of_row: Array,
    readings: Array,
) -> None:
    """Let each step in turn set up a detector if it has none. The rows are sorted by cube."""
    best_misfit = np.full(len(cubes), np.inf)
    seen, misfits = np.empty(len(cubes), np.int64), np.empty(len(cubes))
    # For the detector in hand, at each tick. They are wiped after use, where they were used.
    n_ticks = tick.max() + window + 2
    weights, weighted, traffic = np.zeros(n_ticks), np.zeros(n_ticks), np.zeros(n_ticks)
    n_all, n_slow = np.zeros(n_ticks, np.int64), np.zeros(n_ticks, np.int64)
    busy_ticks, series = np.empty(n_ticks + 1, np.int64), np.empty(n_ticks)
    for detector in turns:
        if best_misfit[detector] <= 1:
            continue
        rows, n_busy = seen[: _look(cubes, middle, heading, detector, radius, seen, misfits)], 0
        for row in rows:
            now = busy_ticks[n_busy] = tick[row]
            n_busy += n_all[now] == 0
            n_all[now] += 1
            weights[now] += weight[row]
            weighted[now] += weight[row] * speed[row]
        busy = busy_ticks[:n_busy]
        for k, now in enumerate(busy):
            total = total_weighted = 0.0
            for beside in range(now - window, now + window + 1):
                total, total_weighted = total + weights[beside], total_weighted + weighted[beside]
            traffic[now] = series[k] = total_weighted / total if total else 0.0
        rank = math.ceil(_FREE_FLOW * (n_busy - 1))
        usual = np.partition(series[:n_busy], rank)[rank]

        for row in rows:
            n_slow[tick[row]] += speed[row] * slowdown <= usual
        n_free_ticks = n_slow_then = 0
        for now in busy:
            is_free = traffic[now] * slowdown >= usual
            n_free_ticks, n_slow_then = n_free_ticks + is_free, n_slow_then + is_free * n_slow[now]

        for k, row in enumerate(rows):
            if misfits[k] < best_misfit[row]:
                best_misfit[row], now, step = misfits[k], tick[row], step_of_row[row]
                readings[step, 0], readings[step, 1] = usual, traffic[now]
                readings[step, 2], readings[step, 3] = n_slow[now], n_slow_then / n_free_ticks
                readings[step, 4] = n_all[now - 1] - n_slow[now - 1]
                readings[step, 5] = n_all[now + 1] - n_slow[now + 1]
        for now in busy:
            weights[now] = weighted[now] = n_all[now] = n_slow[now] = 0


@kernel
def _look(
    cubes: Array,
    middle: Array,
    heading: Array,
    detector: int,
    radius: float,
    seen: Array,
    misfits: Array,
) -> int:
    """List the steps that a detector sees, and count them. A misfit of up to 1 is close."""
    n_seen = 0
    x, y, z = middle[detector, 0], middle[detector, 1], middle[detector, 2]
    u, v, w = heading[detector, 0], heading[detector, 1], heading[detector, 2]
    for dz in range(-1, 2):
        for dy in range(-1, 2):
            cube = cubes[detector] + (dz * _STRIDE + dy) * _STRIDE
            for row in range(np.searchsorted(cubes, cube - 1), np.searchsorted(cubes, cube + 2)):
                a, b, c = middle[row, 0] - x, middle[row, 1] - y, middle[row, 2] - z
                apart2 = (a * a + b * b + c * c) / (radius * radius)
                cosine = heading[row, 0] * u + heading[row, 1] * v + heading[row, 2] * w
                if apart2 <= 1 and cosine >= SAME_WAY:
                    misfit = max(apart2 / _CLOSE**2, (1 - cosine) / (1 - _CLOSE_WAY))
                    seen[n_seen], misfits[n_seen] = row, misfit if misfit <= 1 else np.inf
                    n_seen += 1
    return n_seen
