"""The social network: who associates with whom, as a graph."""

from __future__ import annotations

from typing import TYPE_CHECKING

import xarray as xr

from clustlife_nb.datamodel.arguments import Duration
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import kept_names, names_of
from clustlife_nb.datamodel.time_axis import whole_ticks
from clustlife_nb.society.association import INDICES, pair_table

if TYPE_CHECKING:
    import networkx as nx

WEIGHTS = *INDICES, "together"
_BYTES_AN_EDGE = 800  # NetworkX keeps a dict of Python objects for each.


def network(ds: xr.Dataset, weight: str = "share", *, min_present: Duration = 1) -> nx.Graph:
    """Build the social network, in which an edge joins each pair that was ever in one cluster.

    Parameters
    ----------
    weight
        The column of `association` that becomes each edge's `weight`: "share", "sri", "hwi" or
        "together". Take "sri" where coming and going together is itself a sign of company.
    min_present
        Leave out the pairs that were both present for less than this: a number of ticks or, with
        datetimes, a length of time such as "14D". A few ticks can give a pair a very high share.

    Returns
    -------
    networkx.Graph
        A node for every trajectory, with those of its attributes that do not change. An edge has
        its `weight`, its row of `association`, and its `distance`, which is one over the weight.
        Give NetworkX `weight="distance"` for paths and betweenness, which need a length.

    See Also
    --------
    association : The same as a table.
    null_test : Whether a measure of the network beats chance.

    Examples
    --------
    >>> graph = cl.datasets.load("herd").clusters.detect(50, min_cluster=2).clusters.network()
    >>> graph.nodes["ada"]
    {'sex': 'female', 'friend': 'bea'}
    >>> max(graph["ada"], key=lambda other: graph["ada"][other]["weight"])
    'bea'
    """
    import networkx as nx

    ds, weight = tracked(ds), checked_weight(weight)
    fewest_ticks = whole_ticks(ds, "min_present", min_present)
    graph = nx.Graph()
    graph.add_nodes_from(names_of(ds).tolist())
    for name in kept_names(ds):
        if ds[name].dims == ("trajectory",):
            nx.set_node_attributes(graph, ds[name].to_series().to_dict(), name)
    pairs = pair_table(ds, False, _BYTES_AN_EDGE)
    pairs = pairs[pairs["both_present"] >= fewest_ticks]
    # Written out, since zipping names with values would make the whole a third slower.
    columns = (pairs[name].tolist() for name in ("together", "both_present", *INDICES, weight))
    edges = (
        {
            "together": n,
            "both_present": both,
            "share": share,
            "sri": sri,
            "hwi": hwi,
            "weight": own,
            "distance": 1 / own,
        }
        for n, both, share, sri, hwi, own in zip(*columns, strict=True)
    )
    graph.add_edges_from(zip(pairs["a"].tolist(), pairs["b"].tolist(), edges, strict=True))
    return graph


def checked_weight(weight: str) -> str:
    """Give the name of a column of `association` that can weigh an edge, or refuse it."""
    if weight not in WEIGHTS:
        raise ValueError(f"weight must be one of {', '.join(WEIGHTS)}, but is {weight!r}.")
    return weight
