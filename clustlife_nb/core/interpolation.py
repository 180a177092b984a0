"""From each trajectory's fixes to its positions at the ticks. Times are counted in ticks."""

import math

import numpy as np

from clustlife_nb.core.frames import NOISE, Frames
from clustlife_nb.core.geometry import from_cartesian, to_cartesian
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.runs import offsets_of

METHODS = ("linear", "next", "previous", "nearest")
_LINEAR, _NEXT, _PREVIOUS, _NEAREST = range(4)

_ROUNDING = 1e-7  # In ticks: so that a gap of exactly max_gap is not "more than" it.
# Over fewer degrees of longitude, a straight line in degrees strays from the great circle by at
# most about 1% of the leg. Over more, as beside a pole, we follow the great circle.
_LONG_LEG = 5.0


def count_positions(
    times: Array, tracks: Array, max_gap: Array, method: str, n_ticks: int
) -> Array:
    """How many trajectories have a position at each tick, found without making the positions.

    `tracks` holds the offsets of the trajectories in `times`, and `max_gap` one limit for each.
    """
    served = np.empty((len(times), 2), np.int32)
    _find_ticks_served(times, tracks, max_gap, METHODS.index(method), 0, n_ticks, served)
    return _count_by_tick(served, n_ticks)


def interpolate(
    times: Array,
    points: Array,
    tracks: Array,
    max_gap: Array,
    method: str,
    n_ticks: int,
    geographic: bool,
    first_tick: int = 0,
) -> Frames:
    """The positions at ticks `first_tick` to `n_ticks - 1`."""
    served = np.empty((len(times), 2), np.int32)
    _find_ticks_served(times, tracks, max_gap, METHODS.index(method), first_tick, n_ticks, served)
    offsets = offsets_of(_count_by_tick(served, n_ticks - first_tick))
    trajectory = np.empty(offsets[-1], np.int32)
    positions = np.empty((offsets[-1], points.shape[1]))
    long_legs = np.zeros(offsets[-1], np.bool_)
    rows = trajectory, positions, long_legs
    _place(times, points, tracks, served, offsets, first_tick, method == "linear", geographic, rows)
    if geographic:
        long = np.flatnonzero(long_legs)
        fix, share = positions[long, 0].astype(np.int64), positions[long, 1]
        positions[long] = _on_great_circle(points[fix], points[fix + 1], share)
    return Frames(
        offsets, trajectory, positions, np.full(len(trajectory), NOISE, np.int32), geographic
    )


def _on_great_circle(start: Array, end: Array, share: Array) -> Array:
    a, b = to_cartesian(start, True), to_cartesian(end, True)
    angle = 2 * np.arctan2(np.linalg.norm(a - b, axis=1), np.linalg.norm(a + b, axis=1))
    weight_a, weight_b = (part * np.sinc(part * angle / np.pi) for part in (1 - share, share))
    return from_cartesian(a * weight_a[:, None] + b * weight_b[:, None], True)


@kernel
def _find_ticks_served(
    times: Array,
    tracks: Array,
    max_gap: Array,
    method: int,
    first_tick: int,
    n_ticks: int,
    served: Array,
) -> None:
    """Fill in the first and last tick whose position each fix gives, or begins the line to.

    They are counted from `first_tick`. Times are not, since shifting them would round them.
    """
    for track in range(len(tracks) - 1):
        gap = max_gap[track] + _ROUNDING
        done = first_tick - 1.0
        for fix in range(tracks[track], tracks[track + 1]):
            time = times[fix]
            following = times[fix + 1] if fix + 1 < tracks[track + 1] else math.inf
            start = time - gap if method in (_NEXT, _NEAREST) else time
            end = time
            if method == _PREVIOUS or (method == _LINEAR and following - time <= gap):
                end = min(time + gap, np.ceil(following) - 1)
                if method == _LINEAR and following == math.inf:  # With no limit on the gap.
                    end = time
            elif method == _NEAREST:  # A tie goes to the earlier fix.
                end = min(time + gap, (time + following) / 2 + _ROUNDING)
            start = min(max(np.ceil(start), done + 1), n_ticks)
            end = max(min(np.floor(end), n_ticks - 1), start - 1)
            served[fix, 0], served[fix, 1] = start - first_tick, end - first_tick
            done = end


@kernel
def _count_by_tick(served: Array, n_ticks: int) -> Array:
    counts = np.zeros(n_ticks + 1, np.int64)
    for fix in range(len(served)):
        counts[served[fix, 0]] += 1
        counts[served[fix, 1] + 1] -= 1
    for tick in range(n_ticks):
        counts[tick + 1] += counts[tick]
    return counts[:n_ticks]


@kernel
def _place(
    times: Array,
    points: Array,
    tracks: Array,
    served: Array,
    offsets: Array,
    first_tick: int,
    linear: bool,
    geographic: bool,
    rows: tuple[Array, Array, Array],
) -> None:
    """Fill the rows. On a long leg, one is left holding its fix and its share of the way."""
    trajectory, positions, long_legs = rows
    next_row = offsets.copy()
    for track in range(len(tracks) - 1):
        for fix in range(tracks[track], tracks[track + 1]):
            for place in range(served[fix, 0], served[fix, 1] + 1):
                row, tick = next_row[place], first_tick + place
                next_row[place] += 1
                trajectory[row] = track
                to, share = fix, 0.0
                if linear and tick > times[fix]:
                    to, share = fix + 1, (tick - times[fix]) / (times[fix + 1] - times[fix])
                for axis in range(points.shape[1]):
                    change = points[to, axis] - points[fix, axis]
                    positions[row, axis] = points[fix, axis] + share * change
                east = points[to, 0] - points[fix, 0]
                if geographic and abs(east) > _LONG_LEG:
                    east -= 360 * np.rint(east / 360)  # The short way round.
                    lon = points[fix, 0] + share * east
                    positions[row, 0] = lon - 360 * np.rint(lon / 360)
                    if abs(east) > _LONG_LEG:
                        long_legs[row] = True
                        positions[row, 0], positions[row, 1] = fix, share
