"""Several rows of one trajectory at one time, and which of them stays."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array
from clustlife_nb.io.options import AXES


def merge_repeats(
    rows: Array, codes: Array, columns: dict[str, Array], kept: Iterable[pd.Series]
) -> tuple[Array, Array, Array]:
    """Mark one row for each trajectory and time, reordering `rows` so that it comes first.

    It is the one with the lowest coordinates: a place that was really reported, and the same one
    in any order of rows. In degrees, a fix that moves on goes before one that is stale. Beside the
    marks come the places of the rows that conflict, and of those that are stale.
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
    is_stale = np.zeros(len(members), bool)
    if "lon" in columns and (conflicting := group[differs(axes)]).size:
        at = np.flatnonzero(np.isin(groups, conflicting))
        places = [codes[disputed[at]], *(axis[members[at]] for axis in axes)]
        is_stale[at] = _are_stale(pd.Series(groups[at]), places)
    order = np.lexsort([*(key[members] for key in reversed(keys)), is_stale, groups])
    rows[disputed] = members[order]
    return is_first, repeats[differs(axes)], disputed[is_stale[order]]


def _are_stale(moments: pd.Series, places: list[Array]) -> pd.Series:
    """Mark the conflicting fixes that stay exactly where they were, beside others that move on.

    So a feed goes on listing a bus at the end of its last trip, while it drives the next.
    """
    is_stuck = moments.groupby(places).transform("nunique") >= 3
    return is_stuck & ~is_stuck.groupby(moments).transform("all")
