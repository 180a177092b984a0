"""The alluvial diagram."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.viz import theme
from clustlife_nb.viz.plots import parts
from clustlife_nb.viz.plots.bands import HEIGHT, alluvial_shapes

_DIMS = ["time", "lane"]
_TITLE = "Clusters and the flows between them"
_TOOLTIP = 12  # Pixels.


def alluvial(
    ds: xr.Dataset,
    clusters: int | Iterable[int] | None = None,
    *,
    events: pd.DataFrame | None = None,
) -> Any:
    """A band for each cluster, as thick as its size, with ribbons for flows and marks for events.

    `clusters` is a list of ids, or how many of the largest to show, by members times ticks. The
    default is as many as can be told apart. Pass `events` if you already have them, or to mark
    only some. Select a range of time first to see its detail.

    >>> ds = cl.datasets.load("figure7b")
    >>> plot = ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.plot.alluvial()
    """
    shapes = alluvial_shapes(ds, clusters, events=events)
    if shapes is None:
        return theme.nothing("There are no clusters.", _TITLE)
    n_steps = shapes.steps[1] - shapes.steps[0]
    layers = [
        # Over many ticks, ribbons are hairlines and need more ink.
        *_areas(shapes.ribbons, alpha=0.45 if n_steps < 80 else 0.8),
        *_areas(shapes.bands, alpha=1),
        _tooltips(shapes.bands, parts.Clock(ds), n_steps),
        parts.labels(shapes.labels, _DIMS),
        *parts.event_marks(shapes.marks, _DIMS, size=12 if len(shapes.marks) < 30 else 8),
    ]
    # Heights mean nothing, but thicknesses do: the axis is cut down to a scale bar.
    bar = int(parts.round_below(max(np.ptp(shapes.ylim) / 4, 1)))
    middle = float(np.mean(shapes.ylim))
    ends = middle - bar / 2, middle + bar / 2
    return theme.framed(
        hv.Overlay(layers),
        _TITLE,
        note=shapes.note,
        height=HEIGHT,
        bokeh={"hooks": [partial(_cut_bokeh_axis, ends)]},
        matplotlib={"hooks": [partial(_cut_matplotlib_axis, ends)]},
        **parts.Clock(ds).axis(*shapes.steps),
        ylim=shapes.ylim,
        yticks=[(ends[0], "0"), (ends[1], str(bar))],
        ylabel="members",
        legend_position="right",
        show_frame=False,
    )


def _cut_bokeh_axis(ends: tuple[float, float], plot: Any, _element: Any) -> None:
    plot.state.yaxis.bounds = ends


def _cut_matplotlib_axis(ends: tuple[float, float], plot: Any, _element: Any) -> None:
    plot.handles["axis"].spines["left"].set_bounds(*ends)


def _areas(shapes: pd.DataFrame, alpha: float) -> list[Any]:
    layers = []
    for colour, group in shapes.groupby("colour"):
        pieces = [
            (xs[: len(xs) // 2], ys[: len(xs) // 2], ys[len(xs) // 2 :][::-1])
            for xs, ys in zip(group["xs"], group["ys"], strict=True)
        ]
        layers.append(theme.styled(parts.areas(pieces, _DIMS, colour), alpha=alpha))
    return layers


def _tooltips(bands: pd.DataFrame, clock: parts.Clock, n_steps: float) -> Any:
    """A row of tooltips along each band."""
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
