"""One cluster's life beside another's: in shape, and in time."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.dataset.arguments import whole_number
from clustlife_nb.dataset.checks import checked_id, life_span
from clustlife_nb.tables.lifetimes import lifetimes
from clustlife_nb.tables.snapshots import snapshots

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
        between the two series of `n_members`: 0 where one goes through the same sizes, at any
        pace. Of equals, the closer in duration comes first.

    See Also
    --------
    allen : How two lifetimes lie in time.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.similar(2)["dtw"].to_dict()
    {3: 0.0, 1: 1.0, 0: 27.0}
    """
    from dtaidistance import dtw

    id, lives = checked_id(ds, id), lifetimes(ds)
    sizes = snapshots(ds).sort_values("cluster", kind="stable")
    starts = np.flatnonzero(np.diff(sizes["cluster"])) + 1
    histories = np.split(np.array(sizes["n_members"], float), starts)
    own = histories[np.searchsorted(lives.index, id)]
    lives.insert(0, "dtw", [dtw.distance_fast(own, one, use_pruning=False) for one in histories])
    order = np.lexsort(([abs(len(one) - len(own)) for one in histories], lives["dtw"].tolist()))
    return lives.iloc[order].drop(id).head(whole_number("n", n, 1))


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
