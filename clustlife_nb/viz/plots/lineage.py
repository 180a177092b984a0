"""A cluster's family, on the time axis."""

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.checks import checked
from clustlife_nb.lives import lineage
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import segments
from clustlife_nb.viz.plots.parts import event_marks, patches, time_axis
from clustlife_nb.viz.shapes.palette import SLATE
from clustlife_nb.viz.shapes.scales import Clock
from clustlife_nb.words import counted

_MOST = 30
_DIMS = ["time", "row"]


def family_tree(ds: xr.Dataset, id: int) -> hv.Overlay:
    """Draw a cluster with its nearest 30 ancestors and descendants.

    Each life is a bar, and each link a line.

    Parameters
    ----------
    id : int
        The cluster.

    Returns
    -------
    holoviews.Overlay
        The plot.

    See Also
    --------
    alluvial : The flows between any clusters.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b").clusters.detect(2.5)
    >>> plot = ds.clusters.plot.lineage(0)
    >>> print(plot.opts["title"])
    The lineage of cluster 0
    0 ancestors and 3 descendants. A bar is thicker for a larger peak. A link's mark is...
    """
    import networkx as nx

    before, after, edges = lineage.family(ds, id)
    graph = nx.from_pandas_edgelist(edges)
    graph.add_node(id)
    by_nearness = list(nx.bfs_tree(graph.subgraph([id, *before, *after]), id))
    family = pd.Index(sorted(by_nearness[: _MOST + 1], reverse=True))
    ds = checked(ds)
    clock, lives = Clock(ds), _lives(ds, family)
    # Half a step is left free after each life, for the links to cross.
    first, last = clock.ticks[lives["first"]], clock.ticks[lives["last"]] + 0.5
    thick = 0.08 + 0.3 * (lives["max_members"] / lives["max_members"].max()).to_numpy()
    rectangle = np.array([[0, 1, 1, 0], [-1, -1, 1, 1]])
    bars = pd.DataFrame(
        {
            "xs": list(clock.times(np.column_stack([first, last])[:, rectangle[0]])),
            "ys": list(np.arange(len(family))[:, None] + np.outer(thick, rectangle[1])),
            "colour": np.where(family == id, SLATE, theme.NOISE_COLOUR),
            "cluster": family,
            "largest": lives["max_members"].to_numpy(),
        }
    )
    edges = edges[edges["source"].isin(family) & edges["target"].isin(family)]
    at, rows = (
        clock.steps(edges["time"]),
        [family.get_indexer(edges[end]) for end in ("source", "target")],
    )
    lines = segments(
        (clock.times(at - 0.5), clock.times(at)), (rows[0], rows[1]), _DIMS, theme.FAINT_INK, 1
    )
    marks = edges.assign(x=edges["time"], y=rows[1], cluster=edges["target"], censored=False)
    note = f"{counted(len(before), 'ancestor')} and {counted(len(after), 'descendant')}"
    if len(by_nearness) > len(family):
        note += f"; the nearest {_MOST} are shown"
    margin, n_rows = 0.02 * (last.max() - first.min()), max(len(family), 9)
    return theme.framed(
        hv.Overlay(
            [
                time_axis(clock, _DIMS),
                lines,
                *patches(bars, clock, "row", ["cluster", "largest"]),
                *event_marks(marks, clock, _DIMS),
            ]
        ),
        f"The lineage of cluster {id}",
        note=f"{note}. A bar is thicker for a larger peak. A link's mark is where it arrives.",
        height=16 * n_rows,
        ylabel="cluster",
        ylim=((len(family) - n_rows) / 2 - 0.7, (len(family) + n_rows) / 2 - 0.3),
        yticks=[
            (row, f"▶ {id}" if cluster == id else cluster) for row, cluster in enumerate(family)
        ],
        legend_position="right",
        **clock.axis(first.min() - margin, last.max() + margin),
    )


def _lives(ds: xr.Dataset, ids: pd.Index) -> pd.DataFrame:
    """Give the first and last tick and the peak of just these clusters."""

    def members(frames: Frames) -> Columns:
        own = frames.where(np.isin(frames.cluster, ids))
        return {"tick": own.ticks, "cluster": own.cluster}

    sizes = pd.DataFrame(collect(members, ds, "Counting members")).value_counts().reset_index()
    lives = sizes.groupby("cluster").agg(
        first=("tick", "min"), last=("tick", "max"), max_members=("count", "max")
    )
    return lives.loc[ids]
