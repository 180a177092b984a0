"""Signs in the sorted rows that they were misread: leaps, and clocks that are years out."""

from typing import TypedDict

import numpy as np
import pandas as pd

from clustlife_nb.core.geometry import distance
from clustlife_nb.core.kernel import Array
from clustlife_nb.io.options import FROM_FILE_NAME
from clustlife_nb.io.sources.gather import Raw

_PROBES, _PROBED_TRAJECTORIES = 8000, 500  # so the check costs the same for any size
_REACH = 16  # fixes either way, in which a leaping trajectory comes back
_FAR_METRES, _FAR_SHARE = 30, 0.02  # on the globe; of the extent of planar data
_WALKING, _FLYING = 1, 100  # metres a second
YEAR = 365 * 86_400 * 10**9


class Period(TypedDict):
    """A stretch of time, in nanoseconds, with no fix in the year before or after."""

    first: int
    last: int
    n_fixes: int
    ids: list[object]


class Signs(TypedDict):
    """Counts and lists that add up over the parts of a table."""

    n_ids: int
    n_lost: int  # ids with no usable row
    n_probed: int
    leaping: list[object]
    doubled: list[object]  # in two places for three frames in a row
    n_across_files: int  # trajectories that keep going from one file to another
    periods: list[Period]
    unused: list[str]  # the columns that an error can offer


def find_leaping(
    codes: Array, rows: Array, columns: dict[str, Array], raw: Raw
) -> tuple[int, Array, int]:
    """Find the trajectories that keep leaping between distant places, as two taken for one do.

    `rows` sorts the columns by `codes` and time. The result is how many trajectories were probed,
    the codes of those that leap, and how many of the probed keep changing files.
    """
    edges = np.flatnonzero(np.r_[True, codes[1:] != codes[:-1], True])
    probed = np.flatnonzero(np.diff(edges) > 3)
    probed = probed[:: len(probed) // _PROBED_TRAJECTORIES + 1]
    if not len(probed):
        return 0, codes[:0], 0
    n_steps = np.diff(edges)[probed] - 1
    n_probes = np.minimum(n_steps, _PROBES // len(probed))
    owner = np.repeat(np.arange(len(probed)), n_probes)
    nth = np.arange(len(owner)) - (np.cumsum(n_probes) - n_probes)[owner]
    start, stop = edges[probed][owner, None], edges[probed + 1][owner, None]
    # The golden ratio keeps the probes from falling in step with the turns that two movers take.
    step = ((nth + nth * 0.618 % 1) * (n_steps / n_probes)[owner]).astype(int)
    around = start + step[:, None] + np.arange(-_REACH, _REACH + 2)
    is_own = (around >= start) & (around < stop)
    window = rows[around.clip(start, stop - 1)]

    file = np.searchsorted(np.cumsum(raw.sizes), window[:, _REACH : _REACH + 2], "right")
    across = file[:, 0] != file[:, 1]
    ids_are_files = raw.names["trajectory"] == FROM_FILE_NAME
    leaps = _are_leaps(window, is_own, columns, across | ids_are_files)
    n_leaps = np.bincount(owner, leaps)
    is_leaping = (n_leaps >= 3) & (n_leaps >= n_probes / 5)
    by_file = np.bincount(owner, across) > n_probes / 5
    return len(probed), codes[edges[probed[is_leaping]]], int(by_file.sum())


def _are_leaps(window: Array, is_own: Array, columns: dict[str, Array], in_doubt: Array) -> Array:
    """Judge the step in the middle of each window of rows."""
    is_geographic = "lon" in columns
    axes = [values for name, values in columns.items() if name != "time"]

    def apart(one: Array, other: Array) -> Array:
        a, b = (np.stack([v[e.ravel()] for v in axes], 1) for e in np.broadcast_arrays(one, other))
        return distance(a, b, is_geographic).reshape(other.shape)

    length = apart(window[:, _REACH], window[:, _REACH + 1])
    extent = np.hypot(*(np.ptp(values[window[:, _REACH:]]) for values in axes[:2]))
    is_far = length > (_FAR_METRES if is_geographic else _FAR_SHARE * extent)
    window, is_own, length = window[is_far], is_own[is_far], length[is_far]
    time = columns["time"][window[:, _REACH : _REACH + 3]]
    is_dated = time.dtype.kind == "M"
    wait, next_wait = (np.diff(time) / (np.timedelta64(1, "s") if is_dated else 1)).T

    # Both ends of a leap are on tracks of their own: one goes on later, one came from earlier.
    later = np.where(is_own, apart(window[:, [_REACH]], window), np.inf)[:, _REACH + 2 :]
    earlier = np.where(is_own, apart(window[:, [_REACH + 1]], window), np.inf)[:, :_REACH]
    comes_back = np.maximum(later.min(axis=1), earlier.min(axis=1)) < length / 10
    # One mover may shuttle, but then on one even clock, and at a speed that is possible.
    is_doubtful = in_doubt[is_far] | ~np.isclose(wait, next_wait, rtol=0.01)
    leaps = comes_back & is_doubtful
    if is_geographic and is_dated:
        leaps |= comes_back & (later[:, 0] < length / 10)
        leaps |= (later[:, 0] < length) & (length > _FLYING * wait)
        leaps &= length > _WALKING * wait
    is_far[is_far] = leaps | (wait == 0)
    return is_far


def find_doubled(codes: Array, time: Array) -> Array:
    """Among fixes that conflict with another, find the trajectories that do so three frames on."""
    if time.dtype.kind == "M" or len(time) < 3:
        return codes[:0]
    frames = pd.DataFrame({"code": codes, "time": time}).drop_duplicates()
    is_third = (frames.diff(2) == [0, 2]).all(axis="columns")
    return np.unique(frames["code"][is_third])


def find_periods(trajectory: pd.Categorical, time: Array) -> list[Period]:
    """Split the fixes where a whole year has none."""
    if not len(time):
        return []
    time = time.view("int64") if time.dtype.kind == "M" else (time != time[0]).astype(int)
    first, last = int(time.min()), int(time.max())
    if last - first < YEAR:
        return [Period(first=first, last=last, n_fixes=len(time), ids=list(trajectory[:1]))]
    table = pd.DataFrame({"id": trajectory, "time": time})
    return [
        Period(
            first=int(part["time"].min()),
            last=int(part["time"].max()),
            n_fixes=len(part),
            ids=list(part["id"].unique()[:4]),
        )
        for _, part in table.groupby(time // YEAR)
    ]
