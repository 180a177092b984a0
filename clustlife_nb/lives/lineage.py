"""The evolution graph: which clusters came from which."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.relations.definitions import ARRIVING, LEAVING
from clustlife_nb.core.relations.flows import BACK, FORWARD, is_large
from clustlife_nb.datamodel.blocks import between
from clustlife_nb.datamodel.checks import life_span, tracked
from clustlife_nb.datamodel.settings import rules_of
from clustlife_nb.lives.lifetimes import lifetimes
from clustlife_nb.tables.columns import RELATION, records
from clustlife_nb.tables.events import events_of, relate
from clustlife_nb.tables.flows import flows

if TYPE_CHECKING:
    import networkx as nx


def links(ds: xr.Dataset) -> pd.DataFrame:
    """List the large flows from one cluster to another: the edges of the evolution graph.

    Returns
    -------
    pandas.DataFrame
        A row for each flow: `time`, `source`, `target` and `n_members`. `leaving` is the source's
        relation and `arriving` the target's. `relation` is the one that says more: the arriving
        one where the source merely has a JOIN, else the leaving one.

    See Also
    --------
    lineage : The same as a graph.
    flows : All flows, large or small.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.links()
       time  source  target  n_members relation  leaving arriving
    0     1       0       1          4  C_LEAVE  C_LEAVE   DETACH
    1     1       0       2          4  C_LEAVE  C_LEAVE   DETACH
    """
    return _links(ds, relate(ds))


def _links(ds: xr.Dataset, events: pd.DataFrame) -> pd.DataFrame:
    """List the links that have one of these events at each end."""
    moves = _large_flows(ds)
    table = moves[moves["source"] != moves["target"]]
    sides = ("leaving", LEAVING, "source", "target"), ("arriving", ARRIVING, "target", "source")
    for side, relations, own, other in sides:
        rows = events[events["relation"].isin(relations[2:-1])].explode("others")
        named = {"time": "time", "cluster": own, "others": other, "relation": side}
        table = table.merge(rows[list(named)].rename(columns=named).astype({other: np.int64}))
    relation = table["leaving"].mask(table["leaving"] == "JOIN", table["arriving"])
    table.insert(4, "relation", relation.astype(RELATION))
    table.attrs = moves.attrs
    return table


def lineage(ds: xr.Dataset) -> nx.DiGraph:
    """Build the evolution graph, which tells what came from what.

    Returns
    -------
    networkx.DiGraph
        A node for each cluster, with its row of `lifetimes`. An edge has the row of `links` in
        which members first went that way, and `relations` lists every time that they did.
        Clusters that trade members both ways make a cycle.

    See Also
    --------
    ancestors, descendants : Paths through the graph that keep to the order of time.

    Examples
    --------
    >>> ds = cl.datasets.load("merge")
    >>> graph = ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.lineage()
    >>> list(graph.edges(data="relation"))
    [(0, 2, 'MERGE'), (1, 2, 'MERGE')]
    """
    import networkx as nx

    graph, lives = nx.DiGraph(), lifetimes(ds)
    graph.add_nodes_from(zip(lives.index.tolist(), records(lives), strict=True))
    for link in records(links(ds)):
        edge = link.pop("source"), link.pop("target")
        if not graph.has_edge(*edge):
            graph.add_edges_from([(*edge, link | {"relations": ()})])
        graph.edges[edge]["relations"] += (link["relation"],)
    return graph


def ancestors(ds: xr.Dataset, id: int) -> list[int]:
    """Find the clusters that led to this one, by a chain of links each later than the last.

    Parameters
    ----------
    id
        A cluster's id.

    Returns
    -------
    list of int
        Their ids, sorted.

    See Also
    --------
    descendants : The clusters that came from one.
    links : The links themselves.

    Examples
    --------
    >>> ds = cl.datasets.load("merge")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.ancestors(2)
    [0, 1]
    """
    return _reached(ds, id, BACK)[0]


def descendants(ds: xr.Dataset, id: int) -> list[int]:
    """Find the clusters that this one led to, by a chain of links each later than the last.

    Parameters
    ----------
    id
        A cluster's id.

    Returns
    -------
    list of int
        Their ids, sorted.

    See Also
    --------
    ancestors : The clusters that one came from.
    links : The links themselves.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.descendants(0)
    [1, 2, 3]
    """
    return _reached(ds, id, FORWARD)[0]


def family(ds: xr.Dataset, id: int) -> tuple[list[int], list[int], pd.DataFrame]:
    """Find a cluster's ancestors, its descendants, and their links from first to last."""
    (older, first), (younger, last) = _reached(ds, id, BACK), _reached(ds, id, FORWARD)
    window = between(tracked(ds), first, last + 1)
    return older, younger, _links(window, events_of(window, [*older, id, *younger]))


def _large_flows(ds: xr.Dataset) -> pd.DataFrame:
    moves = flows(ds).query("source >= 0 and target >= 0")
    return moves.loc[is_large(moves["n_members"].to_numpy(), rules_of(ds).min_cluster)]


def _reached(ds: xr.Dataset, id: int, way: int) -> tuple[list[int], int]:
    """Find where a cluster's large flows lead, at most one a tick, and the last tick to read.

    Ever longer windows are read, until no cluster that was reached goes on.
    """
    first, last = life_span(ds, id)
    ds, since = tracked(ds), {id: -math.inf}
    near, length = first if way == FORWARD else last, last - first + 2
    while True:
        far = min(max(near + way * length, 0), ds.sizes["time"] - 1)
        window = between(ds, min(near, far), max(near, far) + 1)
        moves = _large_flows(window)[::way]
        # The tick that each flow leads to, signed so that it rises along the way.
        ticks = way * (ds.indexes["time"].get_indexer(pd.Index(moves["time"])) - (way == BACK))
        here, there = (moves[end].tolist() for end in ("source", "target")[::way])
        goes_on = False
        for one, other, tick in zip(here, there, ticks.tolist(), strict=True):
            if since.get(one, math.inf) < tick:
                since.setdefault(other, tick)
            goes_on |= tick == way * far and other in since
        if not goes_on:
            return sorted(since.keys() - {id}), far
        near, length = far, 2 * length
