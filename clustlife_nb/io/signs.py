"""Signs in the sorted rows that they were misread: leaps, and clocks that are years out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core.geometry import EARTH_RADIUS
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.strays import Period

_PROBES, _PROBED_TRAJECTORIES = 8000, 500  # so the check costs the same for any size
_REACH = 16  # fixes either way, in which a leaping trajectory comes back
_FAR_METRES, _FAR_SHARE = 30, 0.02  # on the globe; of the extent of planar data
_WALKING, _FLYING = 1, 100  # metres a second
_MOST_WEARERS = 5  # of a device on average; a column with more values names days or trips
_SHORTEST_WEAR = 3  # fixes on average; a column that changes more often numbers the rows
YEAR = 365 * 86_400 * 10**9


class Signs(NamedTuple):
    """Counts and lists that add up over the parts of a table."""

    n_ids: int  # with a usable row
    n_placed: int  # rows with a position. Only these can show that another column is wrong.
    n_faulty: int  # those of them that lack a time, an id or a z
    n_unnamed: int  # those whose id is blank, "unknown" or the like
    n_unseen: int  # fixes of planar trajectories that are never anywhere but at (0, 0) or the like
    n_unzoned: int  # fixes whose times are dates in no known zone
    n_probed: int
    n_across_files: int  # probed trajectories that keep going from one file to another
    leaping: list[object]
    doubled: list[object]  # in two places for three frames in a row
    ends: list[object]  # the first time and the last
    periods: list[Period]
    frames: list[pd.DataFrame]  # the distinct pairs of frame and numbered time
    studies: list[str]
    sensors: list[str]  # that give positions
    zones: list[str]  # of UTM
    wearers: list[str]  # columns that show a device passing from one animal to another


def find_leaping(
    codes: Array, rows: Array, columns: dict[str, Array], sizes: Sequence[int], is_a_guess: bool
) -> tuple[int, int, Array]:
    """Find the trajectories that keep leaping between places, as two taken for one do.

    `rows` sorts the columns by `codes` and time, and `sizes` has the rows of each file. The result
    is how many trajectories were probed, how many of them keep changing files, and which leap.
    A leg is the way from a fix to the next, and a probe is a leg that is judged.

    Here trajectory 0 walks on, and trajectory 1 is two walkers who are 100 apart:

    >>> x = np.r_[1, 2, 3, 4, 5, 6, 1, 101, 2, 102, 3, 103].astype(float)
    >>> columns = {"time": np.tile([0, 1, 5, 6, 10, 11], 2), "x": x, "y": 0 * x}
    >>> find_leaping(np.repeat([0, 1], 6), np.arange(12), columns, [12], is_a_guess=False)
    (2, 0, array([1]))
    """
    edges = np.flatnonzero(np.r_[True, codes[1:] != codes[:-1], True])
    probed = np.flatnonzero(np.diff(edges) > 3)
    probed = probed[:: len(probed) // _PROBED_TRAJECTORIES + 1]
    if not len(probed):
        return 0, 0, codes[:0]
    n_legs = np.diff(edges)[probed] - 1
    n_probes = np.minimum(n_legs, _PROBES // len(probed))
    owner, firsts = np.repeat(np.arange(len(probed)), n_probes), np.cumsum(n_probes) - n_probes
    nth = np.arange(len(owner)) - firsts[owner]
    # The golden ratio keeps the probes from having the same rhythm as two devices that take turns.
    unevenly = nth + nth * 0.618 % 1
    leg = (unevenly * (n_legs / n_probes)[owner]).astype(int)
    # A row for each probe, with the fixes before it, its own two, and those after it.
    start, stop = edges[probed][owner, None], edges[probed + 1][owner, None]
    around = start + leg[:, None] + np.arange(-_REACH, _REACH + 2)
    window = rows[around.clip(start, stop - 1)]
    is_own = (around >= start) & (around < stop)

    file = np.searchsorted(np.cumsum(sizes), window[:, _REACH : _REACH + 2], "right")
    across = file[:, 0] != file[:, 1]
    verdicts = across, *_judge(window, is_own, columns, across | is_a_guess)
    n_across, n_far, n_near, n_turns = (np.add.reduceat(marks, firsts) for marks in verdicts)
    # A receiver's noise makes some short legs look like leaps, so it takes more of those.
    is_leaping = (n_far >= np.maximum(3, n_probes / 5)) | (n_near >= np.maximum(12, n_probes / 3))
    # Two that report in turn are back after a fixed number of fixes, more often than by chance.
    is_leaping |= n_turns.max(axis=1) >= np.maximum(9, n_probes / 2 + 1.5 * np.sqrt(n_probes))
    return len(probed), int((n_across > n_probes / 5).sum()), codes[edges[probed[is_leaping]]]


def _judge(
    window: Array, is_own: Array, columns: dict[str, Array], in_doubt: Array
) -> tuple[Array, Array, Array]:
    """Judge the leg in the middle of each window of rows.

    Is it a long leap? Is it a short one? And for each later fix: is that back near its start?
    """
    is_geographic, time = "lon" in columns, columns["time"][window[:, _REACH : _REACH + 3]]
    is_dated = time.dtype.kind == "M"
    wait, next_wait = (np.diff(time) / (np.timedelta64(1, "s") if is_dated else 1)).T
    x, y = (columns[axis][window] for axis in (("lon", "lat") if is_geographic else "xy"))
    east, north = x - x[:, [_REACH]], y - y[:, [_REACH]]
    far = _FAR_METRES if is_geographic else _FAR_SHARE * np.hypot(np.ptp(x), np.ptp(y))
    if is_geographic:  # A flat map around each leg is exact enough.
        east = (east - 360 * np.rint(east / 360)) * np.cos(np.radians(y[:, [_REACH]]))
    place = (east + 1j * north) * (np.radians(EARTH_RADIUS) if is_geographic else 1)
    length, later = np.abs(place[:, _REACH + 1]), np.abs(place[:, _REACH + 2 :])
    earlier = np.abs(place[:, :_REACH] - place[:, [_REACH + 1]])
    later[~is_own[:, _REACH + 2 :]] = earlier[~is_own[:, :_REACH]] = np.inf

    # Both ends of a leap are on tracks of their own: one goes on later, one came from earlier.
    back = np.maximum(later.min(axis=1), earlier.min(axis=1))
    # One trajectory may shuttle, but then on one even clock, and at a speed that is possible.
    in_doubt = in_doubt | ~np.isclose(wait, next_wait, rtol=0.01)
    leaps = (back < length / 10) & in_doubt
    if is_geographic and is_dated:
        leaps |= (back < length / 10) & (later[:, 0] < length / 10)
        leaps |= (later[:, 0] < length) & (length > _FLYING * wait)
        leaps &= length > _WALKING * wait
        in_doubt |= length <= far
    # A short leg that comes back exactly is a matter of rounding.
    is_short_leap = (back > 0) & (back < length / 8) & (length <= far) & in_doubt
    # Many long legs that come round again may be a ferry's.
    is_back = (later < 0.75 * length[:, None]) & (
        (length <= far)[:, None] | (np.arange(_REACH) < 2)
    )
    return (leaps | (wait == 0)) & (length > far), is_short_leap, is_back & in_doubt[:, None]


def find_doubled(codes: Array, time: Array) -> Array:
    """Among fixes that conflict with another, find the trajectories that do so three frames on."""
    if time.dtype.kind == "M":
        return codes[:0]
    frames = pd.DataFrame({"code": codes, "time": time}).drop_duplicates()
    return np.unique(frames["code"][(frames.diff(2) == [0, 2]).all(axis="columns")])


def changes_hands(devices: Array, wearers: Array) -> bool:
    """Tell whether some device's sorted fixes have one wearer for long, and then another."""
    pairs = pd.DataFrame({"device": devices, "wearer": wearers})[wearers >= 0]
    wearings = pairs[(pairs != pairs.shift()).any(axis="columns")]
    is_lasting = len(wearings) * _SHORTEST_WEAR <= len(pairs) and not wearings.duplicated().any()
    n_devices = wearings["device"].nunique()
    return is_lasting and n_devices < len(wearings) <= _MOST_WEARERS * n_devices


def find_periods(trajectory: pd.Categorical, time: Array) -> list[Period]:
    """Split dated fixes by year and trajectory, if they span more than a year."""
    if time.dtype.kind != "M" or not len(time):
        return []
    time = time.view("int64")
    if (last := int(time.max())) - (first := int(time.min())) < YEAR:
        return [(first, last, len(time), trajectory[0])]
    years = pd.Series(time).groupby([time // YEAR, trajectory.codes]).agg(["min", "max", "size"])
    return [(*year, trajectory.categories[code]) for (_, code), *year in years.itertuples()]
