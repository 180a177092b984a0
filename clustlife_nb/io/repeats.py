"""Several rows of one trajectory at one time, and which of them stays."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array
from clustlife_nb.io.options import AXES


def stale(trajectory: Array, rows: Array, time: Array, lon: Array, lat: Array) -> Array:
    """Mark the sorted fixes that stay exactly where they were, beside others that move on.

    So a feed goes on listing a bus at the end of its last trip, while it drives the next.
    """
    is_stale, time = np.zeros(len(rows), bool), time[rows]
    is_repeat = (trajectory[1:] == trajectory[:-1]) & (time[1:] == time[:-1])
    at = np.flatnonzero(is_repeat)
    at = at[(lon[rows[at]] != lon[rows[at + 1]]) | (lat[rows[at]] != lat[rows[at + 1]])]
    if len(at):
        moment = np.cumsum(np.r_[False, ~is_repeat], dtype=np.int32)
        is_disputed = np.zeros(moment[-1] + 1, bool)
        is_disputed[moment[at]] = True
        at = np.flatnonzero(is_disputed[moment])
        moments = pd.Series(moment[at])
        places = moments.groupby([trajectory[at], lon[rows[at]], lat[rows[at]]])
        is_stuck = places.transform("nunique") >= 3
        is_stale[at] = is_stuck & ~is_stuck.groupby(moments).transform("all")
    return is_stale


def merge_repeats(
    rows: Array, codes: Array, columns: dict[str, Array], kept: Iterable[pd.Series]
) -> tuple[Array, Array]:
    """Mark one row for each trajectory and time, reordering `rows` so that it comes first.

    It is the one with the lowest coordinates: a place that was really reported, and the same one
    in any order of rows. The places of the rows that conflict with it come second.
    """
    time = columns["time"][rows]
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (codes[1:] != codes[:-1]) | (time[1:] != time[:-1])
    repeats = np.flatnonzero(~is_first)
    axes = [columns[axis] for axis in AXES if axis in columns]

    def differs(keys: list[Array]) -> Array:
        this, last = rows[repeats], rows[repeats - 1]
        return np.asarray(np.any([key[this] != key[last] for key in keys], axis=0))

    keys = axes + [pd.factorize(column, sort=True)[0] for column in kept]
    # Most repeats are exact, so only the groups that disagree are sorted.
    group = repeats - np.arange(len(repeats)) - 1  # counts the first rows up to each repeat
    in_dispute = np.isin(group, group[differs(keys)])
    disputed, at = np.unique(np.r_[repeats[in_dispute] - 1, repeats[in_dispute]], return_index=True)
    groups = np.tile(group[in_dispute], 2)[at]
    members = rows[disputed]
    rows[disputed] = members[np.lexsort([*(key[members] for key in reversed(keys)), groups])]
    return is_first, repeats[differs(axes)]
