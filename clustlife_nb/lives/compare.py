"""One cluster's life beside another's: in shape, and in time."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.datamodel.arguments import whole_number
from clustlife_nb.datamodel.checks import checked_id, life_span, tracked
from clustlife_nb.lives.lifetimes import lifetimes
from clustlife_nb.tables.snapshots import snapshot_columns

# For lifetimes that share a tick: rows say how a's start lies to b's, and columns a's end to b's.
_SHARING = (
    ("Overlaps", "FinishedBy", "Contains"),
    ("Starts", "Equals", "StartedBy"),
    ("During", "Finishes", "OverlappedBy"),
)


def similar(ds: xr.Dataset, id: int, n: int = 5) -> pd.DataFrame:
    """Find the clusters whose histories of size are most like this one's.

    Parameters
    ----------
    id
        A cluster's id.
    n
        How many to find.

    Returns
    -------
    pandas.DataFrame
        Their rows of `lifetimes`, the nearest first. `dtw` is the dynamic time warping distance
        between the two series of `n_members`: it is 0 if both go through the same sizes, at any
        pace. In a tie, the cluster whose duration is closer comes first.

    See Also
    --------
    allen : How two lifetimes lie in time.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.similar(2)["dtw"].to_dict()
    {3: 0.0, 1: 1.0, 0: 27.0}
    """
    id, n, lives = checked_id(ds, id), whole_number("n", n, 1), lifetimes(ds)
    found = snapshot_columns(tracked(ds))
    order = np.argsort(found["cluster"], kind="stable")
    sizes = found["n_members"][order].astype(float)
    offsets = offsets_of(np.unique_counts(found["cluster"]).counts)
    row = int(np.searchsorted(lives.index, id))
    own = sizes[offsets[row] : offsets[row + 1]]

    # Warping takes the product of two lengths, so it is tried only for those that could still win.
    bounds, mismatch = _lower_bounds(own, sizes, offsets), np.abs(np.diff(offsets) - len(own))
    best: list[tuple[float, int, int]] = []
    for other in np.lexsort([mismatch, bounds]):
        if len(best) == n and (bounds[other], mismatch[other], other) > best[-1]:
            break
        if other != row:
            history = sizes[offsets[other] : offsets[other + 1]]
            cost = round(_warping_cost(own, history))
            best = sorted([*best, (cost, mismatch[other], other)])[:n]
    nearest = lives.iloc[[other for *_, other in best]]
    nearest.insert(0, "dtw", np.sqrt([cost for cost, *_ in best]))
    return nearest


@kernel
def _warping_cost(a: Array, b: Array) -> float:
    """The least sum of squared differences over all ways to match two series in order."""
    # cost[j] is for the part of a so far, and the first j of b.
    cost = np.full(len(b) + 1, np.inf)
    cost[0] = 0.0
    for value in a:
        diagonal, cost[0] = cost[0], np.inf
        for j in range(len(b)):
            before = min(diagonal, cost[j], cost[j + 1])
            diagonal, cost[j + 1] = cost[j + 1], before + np.square(value - b[j])
    return float(cost[-1])


def _lower_bounds(own: Array, sizes: Array, offsets: Array) -> Array:
    """Bound each history's squared distance: each size is matched within the other's range."""
    starts = offsets[:-1]
    low, high = np.minimum.reduceat(sizes, starts), np.maximum.reduceat(sizes, starts)
    of_own = sum(
        n * (size - np.clip(size, low, high)) ** 2
        for size, n in zip(*np.unique_counts(own), strict=True)
    )
    of_others = np.add.reduceat((sizes - sizes.clip(own.min(), own.max())) ** 2, starts)
    return np.asarray(np.maximum(of_own, of_others))


def allen(ds: xr.Dataset, a: int, b: int) -> str:
    """Tell which of Allen's 13 relations holds between the lifetimes of two clusters.

    A lifetime runs to one step past its last tick, so a cluster meets those born as it dies.
    Censored ends count where they were seen.

    Parameters
    ----------
    a, b
        The clusters' ids.

    Returns
    -------
    str
        "Before", "Meets", "Overlaps", "Starts", "During", "Finishes", "Equals", or an inverse:
        "After", "MetBy", "OverlappedBy", "StartedBy", "Contains", "FinishedBy".

    See Also
    --------
    similar : The lifetimes that are alike in shape.

    References
    ----------
    Portugal, Alencar and Cowan, Spatial-Temporal Cluster Relations, arXiv:1911.02105, Table I.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.allen(0, 1)
    'Meets'
    """
    (a_first, a_last), (b_first, b_last) = life_span(ds, a), life_span(ds, b)
    if a_last < b_first:
        return "Meets" if a_last + 1 == b_first else "Before"
    if b_last < a_first:
        return "MetBy" if b_last + 1 == a_first else "After"
    return _SHARING[int(np.sign(a_first - b_first)) + 1][int(np.sign(a_last - b_last)) + 1]
