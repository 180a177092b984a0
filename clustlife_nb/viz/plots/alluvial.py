"""The alluvial diagram."""

from collections.abc import Iterable
from functools import partial

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr
from holoviews.plotting.plot import GenericElementPlot

from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots import parts
from clustlife_nb.viz.plots.charts import segments
from clustlife_nb.viz.shapes.alluvial import HEIGHT, Alluvial, alluvial_shapes
from clustlife_nb.viz.shapes.breaks import clock_for
from clustlife_nb.viz.shapes.scales import round_below

_DIMS = ["time", "lane"]
_TITLE = "Clusters and the flows between them"


def alluvial(
    ds: xr.Dataset,
    clusters: int | Iterable[int] | None = None,
    *,
    events: pd.DataFrame | None = None,
) -> hv.Overlay:
    """Draw a band for each cluster, with ribbons for flows and marks for events.

    A band is as thick as its cluster has members. A new cluster that takes over most members of
    another keeps its colour and its height. With up to 40 trajectories, the longest band of each
    colour is labelled with those who are in it for at least half of its time. Long breaks in the
    data are closed up. Select a range of time first to see its detail.

    Parameters
    ----------
    clusters : int or list of int, optional
        Their ids, or how many of the largest to show. Size here is members times ticks. The default
        is as many as can be told apart.
    events : pandas.DataFrame, optional
        Rows of `relate`, if you already have them or want only some.

    Returns
    -------
    holoviews.Overlay
        The plot.

    See Also
    --------
    membership : The same story, a row for each trajectory.
    life : One cluster.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b").clusters.detect(2.5)
    >>> plot = ds.clusters.plot.alluvial(2)
    >>> print(plot.opts["title"])
    Clusters and the flows between them
    A herd keeps its colour through each new id (white stroke). Coloured text: a band's...
    """
    return draw_alluvial(alluvial_shapes(ds, clusters, events=events, clock=clock_for(tracked(ds))))


def draw_alluvial(shapes: Alluvial | None) -> hv.Overlay:
    """Draw the shapes of `alluvial_shapes`."""
    if shapes is None:
        return theme.nothing("There are no clusters.", _TITLE)
    clock, seams, pauses = shapes.clock, shapes.seams, shapes.pauses
    bands = shapes.bands.rename(columns={"max_members": "largest"})
    bands["from"], bands["to"] = clock.tooltips(bands["start"]), clock.tooltips(bands["end"])
    told = ["cluster", "from", "to", "largest", *(["members"] if any(bands["members"]) else [])]
    # Over many ticks, ribbons are hairlines and need more ink.
    ink = 0.45 if np.ptp(shapes.steps) < 80 else 0.8
    across = (pauses["x0"], pauses["x1"]), (pauses["y"], pauses["y"])
    layers = [
        parts.time_axis(clock, _DIMS),
        *parts.breaks(clock, _DIMS, shapes.ylim),
        segments(*across, _DIMS, theme.NOISE_COLOUR, 1),
        *parts.patches(shapes.ribbons, clock, "lane", ["source", "target", "n_members"], ink),
        *parts.patches(bands, clock, "lane", told),
        segments((seams["x"], seams["x"]), (seams["y0"], seams["y1"]), _DIMS, "white", 1.2),
        parts.labels(shapes.labels, _DIMS),
        *parts.event_marks(shapes.marks, clock, _DIMS, size=12 if len(shapes.marks) < 30 else 8),
    ]
    keys = {
        "A herd keeps its colour through each new id (white stroke).": len(seams),
        "A grey line leads to a herd's return.": len(pauses),
        "Coloured text: a band's regular members.": any(bands["members"]),
    }
    note = " ".join([*(key for key, applies in keys.items() if applies), shapes.note]).strip()
    # Heights mean nothing, but thicknesses do: the axis is cut down to a scale bar.
    bar = int(round_below(max(np.ptp(shapes.ylim) / 4, 1)))
    middle = float(np.mean(shapes.ylim))
    ends = middle - bar / 2, middle + bar / 2
    return theme.framed(
        hv.Overlay(layers),
        _TITLE,
        note=(note + parts.breaks_note(clock)).strip(),
        height=HEIGHT,
        bokeh={"hooks": [partial(_cut_bokeh_axis, ends)]},
        matplotlib={"hooks": [partial(_cut_matplotlib_axis, ends)]},
        **clock.axis(*shapes.steps),
        ylim=shapes.ylim,
        yticks=[(ends[0], "0"), (ends[1], str(bar))],
        ylabel="members",
        legend_position="right",
        show_frame=False,
    )


def _cut_bokeh_axis(ends: tuple[float, float], plot: GenericElementPlot, _element: object) -> None:
    plot.state.yaxis.bounds = ends


def _cut_matplotlib_axis(
    ends: tuple[float, float], plot: GenericElementPlot, _element: object
) -> None:
    plot.handles["axis"].spines["left"].set_bounds(*ends)
