"""The evolution graph as files for other programs."""

import os
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import pandas as pd
import xarray as xr

from clustlife_nb.io.write import whole_file
from clustlife_nb.lives.lifetimes import lifetimes
from clustlife_nb.lives.lineage import links
from clustlife_nb.words import printable

_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double", "m": "double", "O": "string"}


def to_graphml(ds: xr.Dataset, path: str | os.PathLike[str]) -> None:
    """Write the lifetimes as nodes and every link as an edge, for Gephi, igraph or NetworkX.

    Datetimes become ISO 8601 text, and their durations seconds.

    Parameters
    ----------
    path
        The GraphML file to write.

    See Also
    --------
    lineage : The same graph in memory.
    to_neo4j : The same graph for a graph database.

    Examples
    --------
    >>> import networkx as nx
    >>> ds = cl.datasets.load("merge")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.to_graphml("lineage.graphml")
    >>> nx.read_graphml("lineage.graphml").nodes["2"]["birth"]
    'MERGE'
    """
    # NetworkX's writer makes an object of every value, which takes many times as long.
    nodes, edges = _plain(lifetimes(ds)), _plain(links(ds))
    sources, targets = edges.pop("source"), edges.pop("target")
    node_keys, node_data = _graphml(nodes, "node")
    edge_keys, edge_data = _graphml(edges, "edge")
    node, edge = '<node id="{}">{}</node>', '<edge id="{}" source="{}" target="{}">{}</edge>'
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *node_keys,
        *edge_keys,
        '<graph edgedefault="directed">',
        *map(node.format, nodes.index, node_data),
        *map(edge.format, edges.index, sources, targets, edge_data),
        "</graph></graphml>\n",
    ]
    with whole_file(path) as draft:
        Path(draft).write_text(printable("\n".join(lines)), "utf-8")


def _graphml(table: pd.DataFrame, kind: str) -> tuple[list[str], pd.Series]:
    """Give the declarations of the table's columns, and each row's values that are not missing."""
    keys, rows = [], pd.Series("", table.index, "string")
    for number, (name, column) in enumerate(table.items()):
        key, data_type = f"{kind}{number}", _TYPES.get(column.dtype.kind, "string")
        title = quoteattr(str(name))
        keys.append(f'<key id="{key}" for="{kind}" attr.name={title} attr.type="{data_type}"/>')
        text = column.astype("string")
        text = (
            text.map(escape, "ignore").astype("string")
            if data_type == "string"
            else text.str.lower()
        )
        rows += (f'<data key="{key}">' + text + "</data>").fillna("")
    return keys, rows


def to_neo4j(ds: xr.Dataset, folder: str | os.PathLike[str]) -> None:
    """Write `nodes.csv` and `edges.csv`, with the headers that `neo4j-admin` imports.

    Nodes are labelled Cluster, and an edge's type is its relation. Datetimes become ISO 8601
    text, and their durations seconds. Text that a spreadsheet would run as a formula gets a leading
    apostrophe.

    Parameters
    ----------
    folder
        Where to write the two files. It is made if need be.

    See Also
    --------
    to_graphml : The same graph in one file.

    Examples
    --------
    >>> from pathlib import Path
    >>> ds = cl.datasets.load("merge")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.to_neo4j("graph")
    >>> Path("graph/edges.csv").read_text().splitlines()[0]
    'time:long,:START_ID,:END_ID,n_members:long,:TYPE,leaving:string,arriving:string'
    """
    if Path(folder).expanduser().is_file():
        raise ValueError(f"{folder} is a file; give a folder for nodes.csv and edges.csv.")
    nodes = _headed(lifetimes(ds).reset_index(), cluster="cluster:ID")
    edges = _headed(links(ds), source=":START_ID", target=":END_ID", relation=":TYPE")
    # Neither replaces an older file until both are written.
    with whole_file(Path(folder, "nodes.csv")) as one, whole_file(Path(folder, "edges.csv")) as two:
        nodes.assign(**{":LABEL": "Cluster"}).to_csv(one, index=False)
        edges.to_csv(two, index=False)


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """The table in text, numbers and booleans alone."""
    table = table.drop(columns="local_start", errors="ignore")  # It would pass for UTC.
    zone = "Z" if table.attrs.get("timezone") else ""
    times = {
        str(name): column.map(lambda time: time.isoformat() + zone, "ignore").astype("string")
        for name, column in table.select_dtypes("datetime").items()
    }
    seconds = {
        str(name): column.dt.total_seconds()
        for name, column in table.select_dtypes("timedelta").items()
    }
    return table.assign(**times, **seconds)


def _headed(table: pd.DataFrame, **special: str) -> pd.DataFrame:
    types = _TYPES | {"M": "datetime" if table.attrs.get("timezone") else "localdatetime"}
    headers = {name: f"{name}:{types[dtype.kind]}" for name, dtype in table.dtypes.items()}
    # Neo4j reads anything but "true" as false.
    flags = {
        str(name): column.map({True: "true", False: "false"})
        for name, column in table.select_dtypes(bool).items()
    }
    texts = {
        str(name): _no_formula(column) for name, column in table.items() if column.dtype.kind == "O"
    }
    table = _plain(table).assign(**flags, **texts).rename(columns=headers | special)
    return table.set_axis(_no_formula(table.columns.to_series()), axis="columns")


def _no_formula(column: pd.Series) -> pd.Series:
    return column.astype("string").str.replace(r"^([=+\-@'\t\r])", r"'\1", regex=True)
