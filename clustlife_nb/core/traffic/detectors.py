"""What roadside detectors would read, if they stood wherever vehicles drive.

A detector has a place and a heading, which it takes from one step. It sees the steps within the
radius that head its way. Detectors are set up until each step has one close by, so they trace the
roads, and their number does not grow with the length of the data.

The ground is cut into strips as wide as the radius, and each strip is swept from end to end. The
strips follow the data's own longest axis, so neither the origin, north nor the ids matter.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.kernel import Array, kernel, n_threads
from clustlife_nb.core.traffic.steps import VehicleSteps

# The cosine of 45 degrees, which is halfway between going along a road and crossing it.
SAME_WAY = math.sqrt(0.5)
# A step's own detector is within half of the radius, and half of that angle.
_CLOSE, _CLOSE_WAY = 0.5, math.cos(math.pi / 8)
_FREE_FLOW = 0.85  # The quantile of speed that traffic engineers take for a free road.
_PARCEL = 8  # Strips that a thread takes at a time. A detector serves only its own parcel.


class Readings(NamedTuple):
    """For each step, what its own detector read. Speeds are in lengths a step."""

    usual: Array  # the speed of the traffic when the road is free
    traffic: Array  # its speed now
    n_slow: Array  # the vehicles now that are `slowdown` times slower than usual
    usual_n_slow: Array  # their mean number while the traffic is not that slow
    n_free_before: Array  # the vehicles that were not slow, a step earlier
    n_free_after: Array  # and a step later
    is_detector: Array  # 1 if the step itself set up the detector


def read_detectors(steps: VehicleSteps, radius: float, slowdown: float, window: int) -> Readings:
    """Read the detectors. The speed of the traffic takes in `window` steps to either side.

    It is the time-mean speed, in which each vehicle counts by how far it goes, since a detector
    sees only those that pass it. Beside nine parked cars, one car at 10 m/s gives 10 m/s. A vehicle
    that is about to stop does not count: it joins the queue, and does not get past it.
    """
    readings = np.empty((len(steps.tick), len(Readings._fields)))
    if not len(readings):
        return Readings(*readings.T)
    along, across = _on_own_axes(steps.middle) / radius
    strip = np.floor(across + 0.5)
    # The strips are laid end to end, with room between them. Neighbours are within 1 on this line,
    # or within 1 of the same spot a `pitch` further back or on.
    pitch = np.ptp(along) + 3
    line = along + pitch * strip
    order = np.argsort(line)
    weight = np.where(steps.is_stopping, 0, steps.speed)
    # Ticks to spare at the start, so that each step has neighbours in time.
    columns = line, steps.middle.T, steps.heading.T, steps.speed, weight, steps.tick + window + 1
    line, middle, heading, speed, weight, tick = (each.take(order, axis=-1) for each in columns)
    rows, n_ticks = (line, middle, heading, speed, weight, tick), int(tick.max()) + window + 2

    def read(first: int, stop: int) -> None:
        _read(*rows, first, stop, n_ticks, pitch, radius, slowdown, window, order, readings)

    cuts = (np.flatnonzero(np.diff(strip[order] // _PARCEL)) + 1).tolist()
    with ThreadPoolExecutor(n_threads()) as pool:
        list(pool.map(read, [0, *cuts], [*cuts, len(order)]))
    return Readings(*readings.T)


def _on_own_axes(xyz: Array) -> Array:
    """Give the points' first two principal components, each pointing to its longer tail."""
    centred = np.array(xyz.T, order="C")
    centred -= centred.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(np.einsum("in,jn->ij", centred, centred))[1][:, :0:-1]
    flat = np.einsum("ik,in->kn", axes, centred)
    flat[np.einsum("kn,kn,kn->k", flat, flat, flat) < 0] *= -1
    return np.asarray(flat)


@kernel
def _read(
    line: Array,
    middle: Array,
    heading: Array,
    speed: Array,
    weight: Array,
    tick: Array,
    first: int,
    stop: int,
    n_ticks: int,
    pitch: float,
    radius: float,
    slowdown: float,
    window: int,
    step_of_row: Array,
    readings: Array,
) -> None:
    """Let each row from `first` up to `stop` set up a detector if it has none close by.

    `middle` and `heading` are on (axis, row), so that the processor can compare several at once.
    """
    best_misfit = np.full(stop - first, np.inf)
    in_reach = np.searchsorted(
        line, np.array([line[first] - pitch - 2, line[stop - 1] + pitch + 2])
    )
    seen = np.empty(in_reach[1] - in_reach[0] + 1, np.uint32)
    is_seen = np.empty(len(seen), np.bool_)
    # For the detector in hand, at each tick. They are wiped after use, where they were used.
    weights, weighted, traffic = np.zeros(n_ticks), np.zeros(n_ticks), np.zeros(n_ticks)
    n_all, n_slow = np.zeros(n_ticks, np.int64), np.zeros(n_ticks, np.int64)
    busy_ticks, series = np.empty(n_ticks + 1, np.int64), np.empty(n_ticks)
    for detector in range(first, stop):
        if best_misfit[detector - first] <= 1:
            continue
        n_seen = _look(line, middle, heading, detector, pitch, radius, is_seen, seen)
        rows, n_busy = seen[:n_seen], 0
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

        for row in rows:
            apart2, cosine = _compare(middle, heading, detector, row)
            misfit = max(apart2 / np.square(_CLOSE * radius), (1 - cosine) / (1 - _CLOSE_WAY))
            if misfit <= 1 and first <= row < stop and misfit < best_misfit[row - first]:
                best_misfit[row - first], now, step = misfit, tick[row], step_of_row[row]
                readings[step, 0], readings[step, 1] = usual, traffic[now]
                readings[step, 2], readings[step, 3] = n_slow[now], n_slow_then / n_free_ticks
                readings[step, 4] = n_all[now - 1] - n_slow[now - 1]
                readings[step, 5] = n_all[now + 1] - n_slow[now + 1]
                readings[step, 6] = row == detector
        for now in busy:
            weights[now] = weighted[now] = n_all[now] = n_slow[now] = 0


@kernel
def _look(
    line: Array,
    middle: Array,
    heading: Array,
    detector: int,
    pitch: float,
    radius: float,
    is_seen: Array,
    seen: Array,
) -> int:
    """List the rows that a detector sees, and count them."""
    n_seen = 0
    for strip in range(-1, 2):
        spot = line[detector] + strip * pitch
        first, stop = np.searchsorted(line, spot - 1), np.searchsorted(line, spot + 1)
        for k in range(stop - first):
            apart2, cosine = _compare(middle, heading, detector, first + k)
            is_seen[k] = (apart2 <= radius * radius) & (cosine >= SAME_WAY)
        for k in range(stop - first):
            seen[np.uint32(n_seen)] = first + k  # Written every time and kept if seen: no branch.
            n_seen += is_seen[k]
    return n_seen


@kernel
def _compare(middle: Array, heading: Array, one: int, other: int) -> tuple[float, float]:
    """Give the square of two rows' distance, and the cosine of the angle between their headings."""
    a, b = np.uint64(one), np.uint64(other)  # Unsigned, so that numba need not allow for -1.
    x, y, z = middle[0, a] - middle[0, b], middle[1, a] - middle[1, b], middle[2, a] - middle[2, b]
    cosine = heading[0, a] * heading[0, b] + heading[1, a] * heading[1, b]
    return x * x + y * y + z * z, cosine + heading[2, a] * heading[2, b]
