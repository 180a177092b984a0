"""Spikes: short runs of fixes that are reached and left too fast."""

from typing import NamedTuple

import numpy as np

from clustlife_nb.core.geometry import EARTH_RADIUS
from clustlife_nb.core.kernel import Array

LONGEST_SPIKE = 5  # fixes in a row
SPEED_OF_SOUND = 343  # metres a second. Nothing goes out and back faster.
_RECEIVER_ERROR = 100  # metres, which fixes may be apart however close their times are
_ROWS_AT_ONCE = 2**16


class _Runs(NamedTuple):
    """The stretches of fixes between two jumps, which are moves that are too fast."""

    firsts: Array  # rows
    lasts: Array
    sizes: Array
    entered: Array  # by a jump, and so not the start of a trajectory
    left: Array  # by a jump
    trajectory: Array

    def beside(self) -> Array:
        """The size of each run's larger neighbour in its trajectory."""
        before, after = np.r_[0, self.sizes[:-1]], np.r_[self.sizes[1:], 0]
        return np.asarray(np.maximum(before * self.entered, after * self.left))

    def excursions(self, n_runs: int, longest: int) -> tuple[Array, Array]:
        """The first and last of `n_runs` in a row that are short, and lie beside a longer run."""
        first = np.arange(1, len(self.sizes) - n_runs)
        last = first + n_runs - 1
        n_fixes = self.lasts[last] - self.firsts[first] + 1
        is_inside = self.trajectory[first - 1] == self.trajectory[last + 1]
        is_shorter = n_fixes < np.maximum(self.sizes[first - 1], self.sizes[last + 1])
        fits = is_inside & is_shorter & (n_fixes <= longest)
        return first[fits], last[fits]


def _runs(is_jump: Array, trajectory: Array) -> _Runs:
    """Cut rows after each jump, and between trajectories.

    >>> _runs(np.array([0, 1, 1, 0, 0, 0], bool), np.array([7, 7, 7, 7, 7, 8])).sizes.tolist()
    [2, 1, 2, 1]
    """
    cuts = np.flatnonzero(is_jump[:-1] | (np.diff(trajectory) != 0))
    firsts, lasts = np.r_[0, cuts + 1], np.r_[cuts, len(trajectory) - 1]
    entered, left = np.r_[False, is_jump[cuts]], is_jump[lasts]
    return _Runs(firsts, lasts, lasts - firsts + 1, entered, left, trajectory[firsts])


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

    def comes_back(previous: Array, first: Array, last: Array, following: Array) -> Array:
        """A supersonic track goes on, but a spike returns to where the track was."""
        leap = np.minimum(length(previous, first), length(last, following))
        return np.asarray((length(previous, following) < leap) & ~too_fast(previous, following))

    # Few moves are even suspect by this bound on their length, which takes no trigonometry.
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
        runs = _runs(is_jump, trajectory[rows])
        if max_speed:
            is_odd = (runs.entered & runs.left) | (runs.sizes < runs.beside())
            is_odd &= runs.sizes <= longest
        else:
            is_lone_end = (runs.sizes == 1) & (runs.beside() > LONGEST_SPIKE)
            is_odd = is_lone_end & ~(runs.entered & runs.left)
            # The fixes of one spike may be far from each other too, and so make several runs.
            for n_runs in range(1, longest + 1):
                first_run, last_run = runs.excursions(n_runs, longest)
                out, home = runs.firsts[first_run], runs.lasts[last_run]
                is_back = comes_back(*(rows[at] for at in (out - 1, out, home, home + 1)))
                is_odd[first_run[is_back, None] + np.arange(n_runs)] = True
        gone = np.repeat(is_odd, runs.sizes)
        is_spike[rows[gone]] = True
        is_cut = np.r_[gone[1:], False][~gone]
        rows, is_jump = rows[~gone], is_jump[~gone] & ~is_cut
        joins = np.flatnonzero(is_cut[:-1] & (np.diff(trajectory[rows]) == 0))
        is_jump[joins] = too_fast(rows[joins], rows[joins + 1])
    return is_spike
