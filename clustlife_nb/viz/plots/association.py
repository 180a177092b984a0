"""Who is with whom, as a matrix."""

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.society.association import ticks_both_present
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import cell_limits, heat_map
from clustlife_nb.viz.shapes.pairs import pairs_to_draw

_MOST = 32


def association_matrix(ds: xr.Dataset, pairs: pd.DataFrame | None = None) -> hv.Overlay:
    """Draw the share of each pair's time that it spent together, with companions side by side.

    Of more than 32 trajectories, it shows those in the pairs that were together longest. A pair
    that was never present at once is grey. The colours are scaled to the shares that occur.

    Parameters
    ----------
    pairs : pandas.DataFrame, optional
        Rows of `association` or of `null_test("share")`. The default is all of them.

    Returns
    -------
    holoviews.Overlay
        The plot.

    See Also
    --------
    membership : When they were together.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a").clusters.detect(2.5)
    >>> plot = ds.clusters.plot.association()
    >>> print(plot.opts["title"])
    How much time each pair spent together
    The 32 of 40 whose pairs were together longest.
    """
    from scipy.cluster.hierarchy import leaves_list, linkage

    title = "How much time each pair spent together"
    loners = ds.indexes["trajectory"] if pairs is None else ds.indexes["trajectory"][:0]
    pairs = pairs_to_draw(ds, pairs)
    if pairs.empty:
        return theme.nothing("No two trajectories were together.", title)
    longest = pairs.sort_values("together", ascending=False, kind="stable")
    everyone = pd.Index(pd.unique(longest[["a", "b"]].to_numpy().ravel()))
    everyone = everyone.append(loners.difference(everyone))
    names = everyone[:_MOST].sort_values()
    a, b = names.get_indexer(pairs["a"]), names.get_indexer(pairs["b"])
    both = (a >= 0) & (b >= 0)
    shares = np.zeros((len(names), len(names)))
    shares[a[both], b[both]] = shares[b[both], a[both]] = pairs.loc[both, "share"].fillna(0)
    apart = 1 - shares[np.triu_indices(len(names), 1)]
    order = leaves_list(linkage(apart, "average", optimal_ordering=True))
    np.fill_diagonal(shares, np.nan)
    places = ds.indexes["trajectory"].get_indexer(names)
    a, b = np.nonzero((shares == 0) & np.outer(places >= 0, places >= 0))
    unknown = ticks_both_present(tracked(ds), places[a], places[b]) == 0
    shares[a[unknown], b[unknown]] = np.nan
    ticks = names[order].astype(str)
    cells = shares[np.ix_(order[::-1], order)]
    notes = []
    if len(names) < len(everyone):
        notes.append(f"The {len(names)} of {len(everyone):,} whose pairs were together longest.")
    # A few very close pairs would leave all the others too pale to be told apart.
    met = cells[cells > 0]
    top = float(np.quantile(met, 0.95, method="higher")) if len(met) else 1
    if (met > top).any():
        notes.append(f"The darkest blue is {top:.2g} or more.")
    side = max(14 * len(names), 300)
    return theme.framed(
        hv.Overlay(heat_map(cells, ("one", ticks), ("other", ticks[::-1]), "share", top)),
        title,
        note=" ".join(notes),
        width=side,
        height=side,
        **cell_limits(cells),
        xlabel="",
        ylabel="",
        xticks=list(enumerate(ticks)),
        yticks=list(enumerate(ticks[::-1])),
        xrotation=90 if 7 * ticks.str.len().max() > side / len(names) else 0,
    )
