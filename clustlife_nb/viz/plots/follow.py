"""A set of trajectories, followed through time."""

from collections.abc import Hashable, Iterable

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.dataset.checks import checked
from clustlife_nb.tables.stays import follow
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import line
from clustlife_nb.viz.plots.parts import areas, labels
from clustlife_nb.viz.shapes.labels import LETTER_WIDTH
from clustlife_nb.viz.shapes.palette import ink_on
from clustlife_nb.viz.shapes.scales import Clock
from clustlife_nb.words import counted

_DIMS = ["time", "trajectories"]


def followed(ds: xr.Dataset, trajectories: Iterable[Hashable]) -> hv.Overlay:
    """Draw how many of some trajectories are together, in the colour of their cluster.

    Parameters
    ----------
    trajectories : list
        Their ids.

    Returns
    -------
    holoviews.Overlay
        The plot.

    See Also
    --------
    membership : A row for each of them.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50)
    >>> plot = ds.clusters.plot.follow(["lorry1", "lorry2", "lorry8"])
    >>> print(plot.opts["title"])
    Following 3 trajectories
    Filled: those in the cluster that holds most of them, with its id. The whole cluster...
    """
    table, clock = follow(ds, trajectories), Clock(checked(ds))
    n_followed = int(table[["together", "elsewhere", "alone", "absent"]].iloc[0].sum())
    edges = np.append(clock.ticks, clock.ticks[-1] + 1)
    x = clock.times(edges).repeat(2)[1:-1]
    colours = theme.cluster_colours(table["cluster"])
    layers = []
    for colour in dict.fromkeys(colours):
        height = np.where(colours == colour, table["together"], 0.0).repeat(2)
        layers.append(areas([(x, 0 * height, height)], _DIMS, colour))
    sizes = {
        "with a position": (n_followed - table["absent"], theme.NOISE_COLOUR),
        "the whole cluster": (table["n_members"], theme.INK),
    }
    for name, (size, colour) in sizes.items():
        layers.append(line(x, size.repeat(2), _DIMS, colour, 1.2).relabel(name))

    top = 1.08 * np.clip(table["n_members"].max(), n_followed, 4 * n_followed)
    runs = table.groupby(table["cluster"].diff().ne(0).cumsum())["cluster"]
    first, last, ids = runs.head(1).index, runs.tail(1).index, runs.first().to_numpy()
    texts = pd.DataFrame(
        {
            "x": clock.times((edges[first] + edges[last + 1]) / 2),
            "y": 8 * top / theme.HEIGHT,
            "text": ids.astype(str),
            "ink": [ink_on(colour) for colour in colours[first]],
        }
    )
    room = (last - first + 1) / len(table) * theme.WIDTH
    fits = (ids >= 0) & (room > LETTER_WIDTH * texts["text"].str.len())
    peak = table["n_members"].max()
    cut = f" The whole cluster peaks at {peak:,}." if peak > top else ""
    return theme.framed(
        hv.Overlay([*layers, labels(texts[fits], _DIMS)]),
        f"Following {counted(n_followed, 'trajectory')}",
        note=f"Filled: those in the cluster that holds most of them, with its id.{cut}",
        ylabel="trajectories",
        ylim=(0, top),
        legend_position="right",
        **clock.axis(0, edges[-1]),
    )
