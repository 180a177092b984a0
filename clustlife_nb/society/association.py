"""Who is with whom, and for how long."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import ABSENT
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.memory import most_rows
from clustlife_nb.core.runs import offsets_of, ranges
from clustlife_nb.datamodel.blocks import Columns
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.tables.spells import list_spells

_BYTES_A_ROW = 100  # At the peak of making the table.
INDICES = "share", "sri", "hwi"


def association(ds: xr.Dataset, all_pairs: bool = False) -> pd.DataFrame:
    """Measure how much of its time each pair of trajectories spent in one cluster.

    A trajectory is present where it has a position, or a lost fix that `smooth` bridged. The work
    grows with the number of pairs of stays that overlap, however long they last. A row takes about
    100 bytes.

    Parameters
    ----------
    all_pairs
        Whether to list the pairs that never met too.

    Returns
    -------
    pandas.DataFrame
        A row for each pair, with `a` before `b`: the ticks `together`, the ticks `both_present`,
        and three indices, which are NaN if the two were never present at once.

        - `share`: `together` over `both_present`.
        - `sri`, the simple ratio index: `together` over the ticks at which either was present.
        - `hwi`, the half-weight index: the same, but a tick at which only one was present counts
          half.

    See Also
    --------
    network : The same as a graph.
    null_test : Whether a pair is together more than by chance.

    Examples
    --------
    >>> import pandas as pd
    >>> labels = pd.DataFrame([[0, 0, 0, 0], [0, 0, -1, None]], index=["ann", "bo"])
    >>> cl.from_labels(labels, min_cluster=2).clusters.association().round(2)
         a   b  together  both_present  share  sri   hwi
    0  ann  bo         2             3   0.67  0.5  0.57
    """
    return pair_table(tracked(ds), all_pairs, _BYTES_A_ROW)


def pair_table(ds: xr.Dataset, all_pairs: bool, bytes_each: int) -> pd.DataFrame:
    """Make the table, unless there is no room for so many bytes for each of its pairs."""
    columns, names = pair_columns(ds, all_pairs, bytes_each), ds.indexes["trajectory"]
    return pd.DataFrame(columns | {end: names.take(columns[end]) for end in "ab"}, copy=False)


def pair_columns(ds: xr.Dataset, all_pairs: bool, bytes_each: int = _BYTES_A_ROW) -> Columns:
    """Make the columns of `association`, with places on the trajectory axis for `a` and `b`."""
    n, most = ds.sizes["trajectory"], most_rows(bytes_each)
    if all_pairs and n * (n - 1) // 2 > most:
        raise ValueError(
            f"{n:,} trajectories make more than {most:,} pairs, too many for this machine's "
            "memory. Leave out all_pairs, to list only those that met."
        )
    spells = _spells(ds)
    a, b, together = _ticks_together(spells, n, most)
    if all_pairs:
        matrix = np.zeros((n, n), np.int64)
        matrix[a, b] = together
        a, b = np.triu_indices(n, 1)
        together = matrix[a, b]
    both_present = _both_present(spells, a, b, n)
    n_present = np.bincount(spells["trajectory"], spells["last"] - spells["first"] + 1, n)
    counts = {"a": a, "b": b, "together": together, "both_present": both_present}
    return counts | indices(together, both_present, n_present[a] + n_present[b])


def indices(together: Array, both_present: Array, summed_presence: Array) -> Columns:
    """Make the three indices from some pairs' ticks. The last counts each of the two's own."""
    # Of two that were never present at once, nothing is known.
    both = np.where(both_present, both_present, np.nan)
    one = summed_presence - 2 * both
    return {
        "share": together / both,
        "sri": together / (both + one),
        "hwi": together / (both + one / 2),
    }


def ticks_both_present(ds: xr.Dataset, a: Array, b: Array) -> Array:
    """Count the ticks at which both of each pair were present, whether or not they ever met."""
    return _both_present(_spells(ds), a, b, ds.sizes["trajectory"])


def _spells(ds: xr.Dataset) -> Columns:
    return list_spells(ds, Job("Finding companions"))


def _both_present(spells: Columns, a: Array, b: Array, n_trajectories: int) -> Array:
    arrives, departs = spells["came_from"] == ABSENT, spells["went_to"] == ABSENT
    offsets = offsets_of(np.bincount(spells["trajectory"][arrives], minlength=n_trajectories))
    return ticks_in_common(a, b, spells["first"][arrives], spells["last"][departs], offsets)


def _ticks_together(spells: Columns, n_trajectories: int, most: int) -> tuple[Array, Array, Array]:
    """Find the sorted pairs whose stays in one cluster overlap, and sum those overlaps."""
    stays = np.flatnonzero(spells["cluster"] >= 0)
    stays = stays[np.lexsort([spells["first"][stays], spells["cluster"][stays]])]
    who, cluster, first, last = (
        spells[name][stays] for name in ("trajectory", "cluster", "first", "last")
    )
    # A stay overlaps those that are under way at its first tick, and those that begin during it.
    begins = key_of(cluster, first)
    later, reach = (begins.searchsorted(key_of(cluster, tick), "right") for tick in (first, last))
    arrival = np.unique(begins, return_inverse=True)[1]
    stay, during = ranges(arrival, arrival[reach - 1] + 1)
    under_way, offsets = stay[np.argsort(during, kind="stable")], offsets_of(np.bincount(during))
    # For each stay, its partners are two runs of this list.
    partners = np.append(np.arange(len(stays)), under_way)
    runs = np.column_stack([later, reach, *(len(stays) + offsets[arrival + k] for k in (0, 1))])
    own = np.argsort(who, kind="stable"), offsets_of(np.bincount(who, minlength=n_trajectories))
    overlaps = who, first, last, *own, partners, runs

    n_pairs = _sum_overlaps(*overlaps, np.empty((3, 0), np.int64), most)
    if n_pairs > most:
        raise ValueError(
            f"More than {most:,} pairs were together, too many for this machine's memory. Use a "
            "smaller eps, or select some trajectories and call ds.clusters.track()."
        )
    pairs = np.empty((3, n_pairs), np.int64)
    _sum_overlaps(*overlaps, pairs, most)
    return pairs[0], pairs[1], pairs[2]


@kernel
def _sum_overlaps(
    who: Array,
    first: Array,
    last: Array,
    own: Array,
    offsets: Array,
    partners: Array,
    runs: Array,
    pairs: Array,
    most: int,
) -> int:
    """Count the pairs, giving up past `most`. Write them to `pairs` too, unless it is empty."""
    ticks, met = np.zeros(len(offsets), np.int64), np.empty(len(offsets), np.int64)
    n_pairs = 0
    for a in range(len(offsets) - 1):
        n_met = 0
        for stay in own[offsets[a] : offsets[a + 1]]:
            for run in (0, 2):
                for other in partners[runs[stay, run] : runs[stay, run + 1]]:
                    b = who[other]
                    if b > a:
                        met[n_met] = b
                        n_met += ticks[b] == 0
                        ticks[b] += (
                            min(last[stay], last[other]) - max(first[stay], first[other]) + 1
                        )
        if pairs.size:
            for row, b in enumerate(np.sort(met[:n_met]), n_pairs):
                pairs[0, row], pairs[1, row], pairs[2, row] = a, b, ticks[b]
        for b in met[:n_met]:
            ticks[b] = 0
        n_pairs += n_met
        if n_pairs > most:
            break
    return n_pairs


@kernel
def ticks_in_common(a: Array, b: Array, first: Array, last: Array, offsets: Array) -> Array:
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
