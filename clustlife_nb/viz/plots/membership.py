"""Who was where: trajectories by time, coloured by cluster."""

from collections.abc import Hashable, Iterable

import holoviews as hv
import numpy as np
import xarray as xr

from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots import parts
from clustlife_nb.viz.plots.charts import segments
from clustlife_nb.viz.shapes.breaks import clock_for
from clustlife_nb.viz.shapes.membership import Membership, membership_shapes

_TITLE = "Who was in which cluster"
_DIMS = ["time", "row"]
# No position, no cluster, and the clusters.
_COLOURS = ["#FFFFFF", "#E3E3E3", *theme.CLUSTER_COLOURS]


def membership(ds: xr.Dataset, trajectories: int | Iterable[Hashable] = 50) -> hv.Overlay:
    """Draw a row for each trajectory, coloured over time by its cluster.

    Parameters
    ----------
    trajectories : int or list, default 50
        Their ids, which keep their order, or how many to take of those that spent longest in
        clusters. These are ordered so that companions are neighbours.

    Returns
    -------
    holoviews.Overlay
        The plot.

    See Also
    --------
    alluvial : The same story, a band for each cluster.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b").clusters.detect(2.5)
    >>> plot = ds.clusters.plot.membership(12)
    >>> print(plot.opts["title"])
    Who was in which cluster
    Grey: in no cluster. The 12 of 40 trajectories longest in clusters. Dark stroke: a new id...
    """
    ds = tracked(ds)
    return draw_membership(membership_shapes(ds, clock_for(ds), trajectories))


def draw_membership(shapes: Membership | None) -> hv.Overlay:
    """Draw the shapes of `membership_shapes`."""
    if shapes is None:
        return theme.nothing("There are no trajectories to show.", _TITLE)
    ids, clock, ylim = shapes.ids, shapes.clock, (-0.5, len(shapes.ids) - 0.5)
    edges = clock.times(shapes.edges)
    image = hv.Image(
        np.dstack([shapes.shades + 2, ids])[::-1].astype(np.int32),
        _DIMS,
        ["shade", "cluster"],
        bounds=(edges[0], ylim[0], edges[-1], ylim[1]),
    )
    colours = {"cmap": _COLOURS, "clim": (-0.5, len(_COLOURS) - 0.5)}
    layers = [theme.styled(image, parts.hover("cluster"), {"interpolation": "nearest"}, **colours)]
    note = shapes.note
    if shapes.names:
        # A herd keeps its colour, so a stroke shows where its id changes.
        row, column = np.nonzero((np.diff(ids) != 0) & (np.diff(shapes.shades) == 0))
        at, between_rows = edges[column + 1], np.arange(len(ids)) + 0.5
        across = edges[0].repeat(len(ids)), edges[-1].repeat(len(ids))
        layers += [
            segments((at, at), (row - 0.5, row + 0.5), _DIMS, theme.INK, 0.6),
            segments(across, (between_rows, between_rows), _DIMS, "white", 0.5),
            parts.labels(shapes.labels, _DIMS),
        ]
        note += " Dark stroke: a new id in the same colour." if len(row) else ""
    return theme.framed(
        hv.Overlay([*layers, *parts.breaks(clock, _DIMS, ylim)]),
        _TITLE,
        note=note + parts.breaks_note(clock),
        height=shapes.height,
        **clock.axis(*shapes.edges[[0, -1]]),
        ylim=ylim,
        yticks=list(enumerate(shapes.names or [""])),
        ylabel="trajectory",
        show_frame=True,
    )
