"""Find where a tracker swapped two ids: each leaps at once to where the other had been."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core.geometry import to_cartesian
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.resampling.fleet import Fleet, Tracks

_LEAP = 10  # times the track's mean move
_MISS = 5  # A swapped id lands on the other's track, to within one part in so many of its leap.


class _Leaps(NamedTuple):
    """Moves from one fix to the next that are far longer than their track's others."""

    trajectory: Array
    times: Array  # a row of the two times
    origin: Array  # Cartesian
    goal: Array


def find_swaps(fleet: Fleet) -> list[tuple[float, float, int, int]]:
    """The times before and after each swap, and the places of its two trajectories on the axis."""
    parts = fleet.each(partial(_leaps, "lon" in fleet.axes))
    leaps = _Leaps(*map(np.concatenate, zip(*parts, strict=True)))
    is_not_alone = pd.DataFrame(leaps.times).duplicated(keep=False).to_numpy()
    leaps = _Leaps(*(column[is_not_alone] for column in leaps))
    if not len(leaps.times):
        return []
    from scipy.spatial import KDTree

    lengths = np.linalg.norm(leaps.goal - leaps.origin, axis=1)
    # A further axis keeps the leaps of different times out of each other's reach.
    time = np.unique(leaps.times, axis=0, return_inverse=True)[1].reshape(-1, 1) * lengths.max()
    forward = KDTree(np.hstack([time, leaps.origin, leaps.goal]))
    miss, other = forward.query(np.hstack([time, leaps.goal, leaps.origin]))
    is_swap = (miss < lengths / _MISS) & (leaps.trajectory < leaps.trajectory[other])
    columns = *leaps.times.T, leaps.trajectory, leaps.trajectory[other]
    return sorted(zip(*(column[is_swap].tolist() for column in columns), strict=True))


def _leaps(geographic: bool, tracks: Tracks) -> _Leaps:
    # A flat map is exact enough to tell a leap.
    first_latitudes = tracks.points[tracks.offsets[:-1], 1] * geographic
    is_leap = np.zeros(len(tracks.times), bool)
    _mark_leaps(tracks.points, tracks.offsets, np.cos(np.radians(first_latitudes)), is_leap)
    fix = np.flatnonzero(is_leap)
    trajectory = tracks.trajectory[tracks.offsets.searchsorted(fix, "right") - 1]
    ends = (to_cartesian(tracks.points[end], geographic) for end in (fix, fix + 1))
    return _Leaps(trajectory, np.column_stack([tracks.times[fix], tracks.times[fix + 1]]), *ends)


@kernel
def _mark_leaps(points: Array, offsets: Array, x_scales: Array, is_leap: Array) -> None:
    moves = np.empty(len(points))
    for track in range(len(x_scales)):
        own, marks = points[offsets[track] : offsets[track + 1]], is_leap[offsets[track] :]
        total = 0.0
        for fix in range(len(own) - 1):
            x, y = (own[fix + 1, 0] - own[fix, 0]) * x_scales[track], own[fix + 1, 1] - own[fix, 1]
            moves[fix] = np.sqrt(x * x + y * y)
            total += moves[fix]
        for fix in range(len(own) - 1):
            marks[fix] = moves[fix] * (len(own) - 1) > _LEAP * total
