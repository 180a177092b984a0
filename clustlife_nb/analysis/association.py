"""Who is with whom, and for how long."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.analysis.stays import spells
from clustlife_nb.core.frames import ABSENT
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.model.dataset import tracked

MOST_PAIRS = 50_000_000
_PAIRS_AT_ONCE = 2_000_000


def association(ds: xr.Dataset) -> pd.DataFrame:
    """A row for each pair of trajectories that was ever in one cluster, with `a` before `b`.

    `together` counts those ticks, `both_present` the ticks at which both had a position (or a
    lost fix that `smooth` bridged), and `share` is the one over the other. The cost follows the
    pairs of stays that overlap, however long they last.

    >>> import pandas as pd
    >>> labels = pd.DataFrame([[0, 0, 0, 0], [0, 0, -1, None]], index=["ann", "bo"])
    >>> cl.from_labels(labels, min_cluster=2).clusters.association()
         a   b  together  both_present     share
    0  ann  bo         2             3  0.666667
    """
    ds = tracked(ds)
    found, names = spells(ds), ds.indexes["trajectory"]
    pairs = _ticks_together(found[found["cluster"] >= 0], len(names))
    arrivals, departures = (found[found[side] == ABSENT] for side in ("came_from", "went_to"))
    offsets = offsets_of(np.bincount(arrivals["trajectory"], minlength=len(names)))
    presence = np.array(arrivals["first"]), np.array(departures["last"]), offsets
    both_present = _ticks_in_common(pairs.row, pairs.col, *presence)
    columns = {
        "a": names.take(pairs.row),
        "b": names.take(pairs.col),
        "together": pairs.data,
        "both_present": both_present,
        "share": pairs.data / both_present,
    }
    return pd.DataFrame(columns, copy=False)


def _ticks_together(stays: pd.DataFrame, n_trajectories: int) -> Any:
    """The overlaps of stays in one cluster, summed in a sparse upper triangle."""
    from scipy.sparse import csr_array

    stays = stays.sort_values(["cluster", "first"])
    who, cluster, first, last = stays[["trajectory", "cluster", "first", "last"]].to_numpy().T
    # Each stay overlaps the ones after it that begin before it ends.
    reach = (cluster << 32 | first).searchsorted(cluster << 32 | last, "right")
    n_later = reach - np.arange(len(stays)) - 1
    offsets = offsets_of(n_later)
    batches = np.flatnonzero(np.diff(offsets[:-1] // _PAIRS_AT_ONCE)) + 1
    total = csr_array((n_trajectories, n_trajectories), dtype=np.int64)
    for batch in np.split(np.arange(len(stays)), batches):
        one = np.repeat(batch, n_later[batch])
        other = one + 1 + np.arange(len(one)) + offsets[batch[:1]].sum() - offsets[one]
        pair = np.minimum(who[one], who[other]), np.maximum(who[one], who[other])
        total += csr_array(
            (np.minimum(last[one], last[other]) - first[other] + 1, pair), total.shape
        )
        if total.nnz > MOST_PAIRS:
            raise ValueError(
                f"More than {MOST_PAIRS:,} pairs were together, too many for a table. Use a "
                "smaller eps, or select some trajectories and call ds.clusters.track()."
            )
    total.sort_indices()
    return total.tocoo()


@kernel
def _ticks_in_common(a: Array, b: Array, first: Array, last: Array, offsets: Array) -> Array:
    """For each pair, the overlap of the two trajectories' sorted runs of ticks."""
    common = np.zeros(len(a), np.int64)
    for pair in range(len(a)):
        i, j = offsets[a[pair]], offsets[b[pair]]
        while i < offsets[a[pair] + 1] and j < offsets[b[pair] + 1]:
            common[pair] += max(min(last[i], last[j]) - max(first[i], first[j]) + 1, 0)
            if last[i] < last[j]:
                i += 1
            else:
                j += 1
    return common
