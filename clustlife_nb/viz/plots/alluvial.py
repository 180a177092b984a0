"""The alluvial diagram."""

from collections.abc import Iterable
from functools import partial

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr
from holoviews.plotting.plot import GenericElementPlot

from clustlife_nb.viz import theme
from clustlife_nb.viz.plots import parts
from clustlife_nb.viz.shapes.alluvial import HEIGHT, alluvial_shapes
from clustlife_nb.viz.shapes.scales import Clock, round_below

_DIMS = ["time", "lane"]
_TITLE = "Clusters and the flows between them"
_TOOLTIP = 12  # Pixels.


def alluvial(
    ds: xr.Dataset,
    clusters: int | Iterable[int] | None = None,
    *,
    events: pd.DataFrame | None = None,
) -> hv.Overlay:
    """Draw a band for each cluster, with ribbons for flows and marks for events.

    A band is as thick as its cluster has members. Select a range of time first to see its detail.

    Parameters
    ----------
    clusters : int or list of int, optional
        Their ids, or how many to show of those with most members times ticks. The default is as
        many as can be told apart.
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
    The 2 of 4 clusters with most members times ticks: 68% of all time in clusters.
    """
    shapes = alluvial_shapes(ds, clusters, events=events)
    if shapes is None:
        return theme.nothing("There are no clusters.", _TITLE)
    n_steps = shapes.steps[1] - shapes.steps[0]
    layers = [
        # Over many ticks, ribbons are hairlines and need more ink.
        *_areas(shapes.ribbons, alpha=0.45 if n_steps < 80 else 0.8),
        *_areas(shapes.bands, alpha=1),
        _tooltips(shapes.bands, Clock(ds), n_steps),
        parts.labels(shapes.labels, _DIMS),
        *parts.event_marks(shapes.marks, _DIMS, size=12 if len(shapes.marks) < 30 else 8),
    ]
    # Heights mean nothing, but thicknesses do: the axis is cut down to a scale bar.
    bar = int(round_below(max(np.ptp(shapes.ylim) / 4, 1)))
    middle = float(np.mean(shapes.ylim))
    ends = middle - bar / 2, middle + bar / 2
    return theme.framed(
        hv.Overlay(layers),
        _TITLE,
        note=shapes.note,
        height=HEIGHT,
        bokeh={"hooks": [partial(_cut_bokeh_axis, ends)]},
        matplotlib={"hooks": [partial(_cut_matplotlib_axis, ends)]},
        **Clock(ds).axis(*shapes.steps),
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


def _areas(shapes: pd.DataFrame, alpha: float) -> list[hv.Element]:
    layers = []
    for colour, group in shapes.groupby("colour"):
        pieces = [
            (xs[: len(xs) // 2], ys[: len(xs) // 2], ys[len(xs) // 2 :][::-1])
            for xs, ys in zip(group["xs"], group["ys"], strict=True)
        ]
        layers.append(theme.styled(parts.areas(pieces, _DIMS, str(colour)), alpha=alpha))
    return layers


def _tooltips(bands: pd.DataFrame, clock: Clock, n_steps: float) -> hv.Element:
    """Draw a row of tooltips along each band."""
    start, end = clock.steps(bands["start"]), clock.steps(bands["end"])
    number = ((end - start) / n_steps * theme.WIDTH // _TOOLTIP).astype(int) + 1
    steps = np.concatenate([np.linspace(*each) for each in zip(start, end, number, strict=True)])
    rows = bands.iloc[np.repeat(np.arange(len(bands)), number)]
    told = {
        "cluster": rows["cluster"],
        "from": rows["start"].astype(str),
        "to": rows["end"].astype(str),
        "largest": rows["max_members"],
    }
    return parts.tooltips(clock.times(steps), rows["y"].to_numpy(), _DIMS, told, _TOOLTIP)
