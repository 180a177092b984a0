"""From each trajectory's fixes to its positions at the ticks. Times are counted in ticks."""

import math

import numpy as np

from clustlife_nb.core.frames import NOISE, Frames
from clustlife_nb.core.geometry import distance, from_cartesian, to_cartesian
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.resampling.tracks import ROUNDING, TimedTracks
from clustlife_nb.core.runs import offsets_of

_LINEAR, _NEXT, _PREVIOUS, _NEAREST = range(4)
# Guided positions start out on the straight line.
_RULES = {
    "guided": _LINEAR,
    "linear": _LINEAR,
    "next": _NEXT,
    "previous": _PREVIOUS,
    "nearest": _NEAREST,
}
METHODS = tuple(_RULES)

# Over fewer degrees of longitude, a straight line in degrees strays from the great circle by at
# most about 1% of the leg. Over more, as beside a pole, we follow the great circle.
_LONG_LEG = 5.0


def parked_gaps(points: Array, tracks: Array, radius: float, geographic: bool) -> Array:
    """For each fix, whether the next of its trajectory is within the radius."""
    parked = np.append(distance(points[:-1], points[1:], geographic) <= radius, False)
    parked[tracks[1:] - 1] = False
    return parked


def draws_lines(method: str) -> bool:
    """Whether a method makes positions between fixes, or only takes those of fixes."""
    return _RULES[method] == _LINEAR


def count_positions(tracks: TimedTracks, method: str, n_ticks: int) -> int:
    """How many positions there would be, found without making them."""
    served = np.empty((len(tracks.times), 2), np.int32)
    _find_ticks_served(tracks, _RULES[method], 0, n_ticks, served)
    return int((served[:, 1] - served[:, 0] + 1).sum())


def interpolate(
    tracks: TimedTracks, method: str, n_ticks: int, geographic: bool, first_tick: int = 0
) -> Frames:
    """The positions at ticks `first_tick` to `n_ticks - 1`.

    After the coordinates, the frames' points have the time to a fix, and that fix's kept columns,
    which are never interpolated. It is the fix that the method chose, or on a line, the nearer.
    """
    points, served = tracks.points, np.empty((len(tracks.times), 2), np.int32)
    _find_ticks_served(tracks, _RULES[method], first_tick, n_ticks, served)
    offsets = offsets_of(_count_by_tick(served, n_ticks - first_tick))
    trajectory = np.empty(offsets[-1], np.int32)
    positions = np.empty((offsets[-1], points.shape[1] + 1 + tracks.kept.shape[1]))
    long_legs = np.zeros(offsets[-1], np.bool_)
    rows = trajectory, positions, long_legs
    _place(tracks, served, offsets, first_tick, draws_lines(method), geographic, rows)
    if geographic:
        long = np.flatnonzero(long_legs)
        fix, along = positions[long, 0].astype(np.int64), positions[long, 1]
        positions[long, :2] = _on_great_circle(points[fix], points[fix + 1], along)
    return Frames(
        offsets, trajectory, positions, np.full(len(trajectory), NOISE, np.int32), geographic
    )


def _on_great_circle(start: Array, end: Array, along: Array) -> Array:
    a, b = to_cartesian(start[:, :2], True), to_cartesian(end[:, :2], True)
    angle = 2 * np.arctan2(np.linalg.norm(a - b, axis=1), np.linalg.norm(a + b, axis=1))
    weight_a, weight_b = (part * np.sinc(part * angle / np.pi) for part in (1 - along, along))
    return from_cartesian(a * weight_a[:, None] + b * weight_b[:, None], True)[:, :2]


@kernel
def _find_ticks_served(
    tracks: TimedTracks, method: int, first_tick: int, n_ticks: int, served: Array
) -> None:
    """Fill in the first and last tick whose position each fix gives, or begins the line to.

    They are counted from `first_tick`. Times are not, since shifting them would round them.
    """
    times, offsets = tracks.times, tracks.offsets
    for track in range(len(offsets) - 1):
        gap = max_gap = tracks.max_gaps[track] + ROUNDING
        done = first_tick - 1.0
        for fix in range(offsets[track], offsets[track + 1]):
            time, is_last = times[fix], fix + 1 == offsets[track + 1]
            following = math.inf if is_last else times[fix + 1]
            start = time - gap if method in (_NEXT, _NEAREST) else time
            # The limit for the gap after this fix, which is also the one before the next.
            gap = math.inf if tracks.parked[fix] and not is_last else max_gap
            end = time
            if method == _PREVIOUS or (method == _LINEAR and following - time <= gap):
                end = min(time + gap, np.ceil(following) - 1)
            elif method == _NEAREST:  # A tie goes to the earlier fix.
                end = min(time + gap, (time + following) / 2 + ROUNDING)
            start = min(max(np.ceil(start), done + 1), n_ticks)
            end = max(min(np.floor(end), n_ticks - 1), start - 1)
            served[fix, 0], served[fix, 1] = start - first_tick, end - first_tick
            done = end


@kernel
def _count_by_tick(served: Array, n_ticks: int) -> Array:
    change = np.zeros(n_ticks + 1, np.int64)
    for fix in range(len(served)):
        if served[fix, 0] <= served[fix, 1]:
            change[served[fix, 0]] += 1
            change[served[fix, 1] + 1] -= 1
    return np.cumsum(change)[:n_ticks]


@kernel
def _place(
    tracks: TimedTracks,
    served: Array,
    offsets: Array,
    first_tick: int,
    linear: bool,
    geographic: bool,
    rows: tuple[Array, Array, Array],
) -> None:
    """Fill the rows. On a long leg, one is left holding its fix and how far along the leg it is."""
    trajectory, positions, long_legs = rows
    times, points, kept, next_row = tracks.times, tracks.points, tracks.kept, offsets.copy()
    for track in range(len(tracks.trajectory)):
        for fix in range(tracks.offsets[track], tracks.offsets[track + 1]):
            for place in range(served[fix, 0], served[fix, 1] + 1):
                row, tick = next_row[place], first_tick + place
                next_row[place] += 1
                trajectory[row] = tracks.trajectory[track]
                to, along = fix, 0.0
                if linear and tick > times[fix]:
                    to, along = fix + 1, (tick - times[fix]) / (times[fix + 1] - times[fix])
                for axis in range(points.shape[1]):
                    change = points[to, axis] - points[fix, axis]
                    positions[row, axis] = points[fix, axis] + along * change
                nearer = to if tick > (times[fix] + times[to]) / 2 + ROUNDING else fix
                positions[row, points.shape[1]] = abs(tick - times[nearer])
                for column in range(kept.shape[1]):
                    positions[row, points.shape[1] + 1 + column] = kept[nearer, column]
                east = points[to, 0] - points[fix, 0]
                if geographic and abs(east) > _LONG_LEG:
                    east -= 360 * np.rint(east / 360)  # The short way round.
                    lon = points[fix, 0] + along * east
                    positions[row, 0] = lon - 360 * np.rint(lon / 360)
                    if abs(east) > _LONG_LEG:
                        long_legs[row] = True
                        positions[row, 0], positions[row, 1] = fix, along
