"""A set of trajectories, followed through time."""

from collections.abc import Hashable, Iterable

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.checks import checked
from clustlife_nb.society.stays import follow
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import line, segments
from clustlife_nb.viz.plots.parts import breaks, breaks_note, labels, patches, time_axis
from clustlife_nb.viz.shapes.breaks import clock_for
from clustlife_nb.viz.shapes.herds import find_herds
from clustlife_nb.viz.shapes.labels import text_boxes
from clustlife_nb.viz.shapes.palette import ink_on
from clustlife_nb.words import counted

_DIMS = ["time", "trajectories"]
_TOLD = ["cluster", "from", "to", "together"]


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
    table, clock = follow(ds, trajectories), clock_for(checked(ds))
    n_followed = int(table[["together", "elsewhere", "alone", "absent"]].iloc[0].sum())
    edges = np.append(clock.ticks, clock.ticks[-1] + 1)
    x = clock.times(edges).repeat(2)[1:-1]
    colours = find_herds(ds).colours(table["cluster"])
    runs = table.groupby(table["cluster"].diff().ne(0).cumsum())["cluster"]
    first, last, ids = runs.head(1).index, runs.tail(1).index, runs.first().to_numpy()
    together = table["together"].to_numpy()
    stays = pd.DataFrame(
        [
            (
                clock.times(edges[start : end + 2]).repeat(2),
                np.pad(together[start : end + 1].repeat(2), 1),
                colours[start],
                id,
                *clock.tooltips(table["time"].iloc[[start, end]]),
                together[start : end + 1].max(),
            )
            for start, end, id in zip(first, last, ids, strict=True)
            if id >= 0
        ],
        columns=["xs", "ys", "colour", *_TOLD],
    )
    layers = [time_axis(clock, _DIMS), *patches(stays, clock, _DIMS[1], _TOLD)]
    at = clock.times(edges[first[1:]])
    layers.append(segments((at, at), (np.zeros(len(at)), together[first[1:]]), _DIMS, "white", 1))
    peak, sizes = table["n_members"].max(), {}
    sizes["present"] = n_followed - table["absent"], theme.NOISE_COLOUR
    is_dwarfed = peak > 4 * n_followed  # On one scale with the cluster, they would be a sliver.
    if not is_dwarfed:
        sizes["cluster size"] = table["n_members"], theme.INK
    for name, (size, colour) in sizes.items():
        layers.append(line(x, size.repeat(2), _DIMS, colour, 1.2).relabel(name))

    top = 1.08 * (n_followed if is_dwarfed else max(peak, n_followed))
    texts = pd.DataFrame(
        {
            "x": clock.times((edges[first] + edges[last + 1]) / 2),
            "y": 8 * top / theme.HEIGHT,
            "text": ids.astype(str),
            "ink": [ink_on(colour) for colour in colours[first]],
        }
    )
    room = (edges[last + 1] - edges[first]) / edges[-1] * theme.WIDTH
    fits = (ids >= 0) & (room > text_boxes(texts["text"])[:, 0] + 2)
    cut = f" The whole cluster peaks at {peak:,}." if is_dwarfed else ""
    return theme.framed(
        hv.Overlay([*layers, *breaks(clock, _DIMS, (0, top)), labels(texts[fits], _DIMS)]),
        f"Following {counted(n_followed, 'trajectory')}",
        note=f"Filled: those in the cluster that holds most of them, with its id.{cut}"
        + breaks_note(clock),
        ylabel="trajectories",
        ylim=(0, top),
        legend_position="right",
        **clock.axis(0, edges[-1]),
    )
