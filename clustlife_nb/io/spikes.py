"""Spikes: short runs of fixes that are reached and left too fast."""

import numpy as np

from clustlife_nb.core.geometry import EARTH_RADIUS
from clustlife_nb.core.kernel import Array

LONGEST_SPIKE = 5  # fixes in a row
SPEED_OF_SOUND = 343  # metres a second. Nothing goes out and back faster.
_RECEIVER_ERROR = 100  # metres, which fixes may be apart however close their times are
_ROWS_AT_ONCE = 2**16


def spikes(trajectory: Array, columns: dict[str, Array], max_speed: float | None) -> Array:
    """Mark the sorted fixes in short runs that are reached and left too fast.

    Shorter runs go first, so that good fixes between two spikes join up again and stay. At the
    end of a trajectory a run has one neighbour, and goes if it is the shorter of the two.

    Without `max_speed`, only what nothing could do goes, and only from dated fixes in degrees.
    """
    time, *axes = columns.values()
    is_geographic, is_dated = "lon" in columns, time.dtype.kind == "M"
    is_spike = np.zeros(len(time), bool)
    if max_speed is None and not (is_geographic and is_dated):
        return is_spike
    time, per_second = (time.view("int64"), 1e9) if is_dated else (time, 1)

    def length(a: Array, b: Array) -> Array:
        start, end = (np.array([axis[rows] for axis in axes]) for rows in (a, b))
        if not is_geographic:
            return np.asarray(np.linalg.norm(end - start, axis=0))
        # The haversine, and not the core's kernel: reading should not wait for a compiler.
        east, north = np.sin(np.radians(end[:2] - start[:2]) / 2) ** 2
        squared = north + east * np.cos(np.radians(start[1])) * np.cos(np.radians(end[1]))
        ground = 2 * EARTH_RADIUS * np.arcsin(np.sqrt(squared.clip(max=1)))
        return np.asarray(np.hypot(ground, end[2] - start[2]) if len(axes) > 2 else ground)

    def reach(waits: Array) -> Array:
        speed, error = (max_speed, 0) if max_speed else (SPEED_OF_SOUND, _RECEIVER_ERROR)
        return speed * (waits / per_second) + error

    def too_fast(a: Array, b: Array) -> Array:
        return np.asarray(length(a, b) > reach(time[b] - time[a]))

    # Few steps are even suspect by this bound on their length, which takes no trigonometry.
    scales = [np.radians(EARTH_RADIUS) if name in ("lon", "lat") else 1 for name in columns][1:]
    found = [np.arange(0)]
    for first in range(0, len(time), _ROWS_AT_ONCE):
        some = slice(first, first + _ROWS_AT_ONCE + 1)
        bound = sum(s * np.abs(np.diff(axis[some])) for s, axis in zip(scales, axes, strict=True))
        is_suspect = (np.diff(trajectory[some]) == 0) & (bound > reach(np.diff(time[some])))
        found.append(first + np.flatnonzero(is_suspect))
    suspects = np.concatenate(found)
    jumps = suspects[too_fast(suspects, suspects + 1)]
    rows = np.flatnonzero(np.isin(trajectory, trajectory[jumps], kind="table"))
    is_jump = np.isin(rows, jumps)  # from each row to the next
    for longest in range(1, LONGEST_SPIKE + 1):
        if not is_jump.any():
            break
        cuts = np.flatnonzero(is_jump[:-1] | (np.diff(trajectory[rows]) != 0))
        firsts, lasts = np.r_[0, cuts + 1], np.r_[cuts, len(rows) - 1]
        sizes, entered, left = lasts - firsts + 1, np.r_[False, is_jump[cuts]], is_jump[lasts]
        beside = np.maximum(np.r_[0, sizes[:-1]] * entered, np.r_[sizes[1:], 0] * left)
        previous, following = rows[firsts - 1], rows[(lasts + 1) % len(rows)]
        if max_speed:
            is_odd = (entered & left) | (sizes < beside)
        else:
            # A supersonic track goes on, but a spike comes back to a longer run.
            leap = np.minimum(length(previous, rows[firsts]), length(rows[lasts], following))
            is_back = (length(previous, following) < leap) & ~too_fast(previous, following)
            is_lone_end = (sizes == 1) & (beside > LONGEST_SPIKE)
            is_odd = np.where(entered & left, is_back & (sizes < beside), is_lone_end)
        gone = np.repeat(is_odd & (sizes <= longest), sizes)
        is_spike[rows[gone]] = True
        is_cut = np.r_[gone[1:], False][~gone]
        rows, is_jump = rows[~gone], is_jump[~gone] & ~is_cut
        joins = np.flatnonzero(is_cut[:-1] & (np.diff(trajectory[rows]) == 0))
        is_jump[joins] = too_fast(rows[joins], rows[joins + 1])
    return is_spike
