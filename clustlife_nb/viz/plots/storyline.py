"""The storyline."""

from collections.abc import Hashable, Iterable
from functools import partial

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr
from holoviews.plotting.plot import GenericElementPlot

from clustlife_nb.core.frames import ABSENT
from clustlife_nb.datamodel.arguments import as_list, whole_number
from clustlife_nb.datamodel.blocks import between
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.society.stays import places_of
from clustlife_nb.viz import narrow, theme
from clustlife_nb.viz.plots import parts
from clustlife_nb.viz.shapes.breaks import clock_for
from clustlife_nb.viz.shapes.scales import Clock
from clustlife_nb.viz.shapes.storyline import HALO_COLOUR, TITLE, storyline_shapes
from clustlife_nb.viz.shapes.storyline_lines import Attribute, by_tick, choose_lines, kinds_of

_DIMS = ["time", "storyline"]
_WIDTH, _WIDTH_WITH_LEGEND = 780, 660


def storyline(
    ds: xr.Dataset,
    trajectories: Iterable[Hashable] | None = None,
    *,
    cluster: int | None = None,
    colour: Attribute | None = None,
    highlight: Iterable[Hashable] = (),
    every: int | None = None,
) -> hv.Overlay:
    """Draw each individual as a named line, side by side with others while in one cluster.

    Clusters are shaded. A line is thin while it is in no cluster, and dotted while it has no
    position. Heights mean nothing: they are chosen so that few lines cross or bend.

    Parameters
    ----------
    trajectories
        The ids of up to 40, shown from their first position to their last. By default all are
        shown. If there are more than 40, it shows the highlighted ones with their companions, or
        else the members of the largest cluster.
    cluster
        Show this cluster's members instead, from before its birth to after its death.
    colour
        The name of an attribute, such as a kept column, or a dict or Series from id to value.
        By default each individual has a colour.
    highlight
        The ids of those to bring out. The other lines turn grey.
    every
        Show the most typical tick of every so many. By default long breaks in the data are closed
        up, and each change is drawn if there is room for it. Otherwise a note says how many ticks
        were taken as one.

    Returns
    -------
    holoviews.Overlay

    See Also
    --------
    alluvial : Clusters as bands, for any number of trajectories.
    follow : How many of some trajectories are still together.

    References
    ----------
    Tanahashi and Ma (2012). Design considerations for optimizing storyline visualizations. IEEE
    Transactions on Visualization and Computer Graphics 18(12), 2679-2688.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50)
    >>> plot = ds.clusters.plot.storyline(["lorry1", "lorry2", "lorry8"], highlight="lorry8")
    >>> sorted(plot.Labels.I["text"])
    ['lorry1', 'lorry2', 'lorry8']
    """
    ds = tracked(ds)
    every = None if every is None else whole_number("every, in ticks,", every, 1)
    highlight = as_list(highlight)  # It is read twice.
    selection = choose_lines(ds, trajectories, cluster, highlight)
    ds = between(ds, *selection.ticks)
    if trajectories is not None:  # Those named may be there for only a part of the time.
        seen = np.flatnonzero(
            (by_tick(ds, selection.places, "cluster", ABSENT) != ABSENT).any(axis=1)
        )
        ds = between(ds, seen[0], seen[-1] + 1) if len(seen) > 1 else ds
    kinds = None if colour is None else kinds_of(ds, selection.places, colour)
    width = _WIDTH if kinds is None else _WIDTH_WITH_LEGEND
    clock, highlighted = clock_for(ds) if every is None else Clock(ds), places_of(ds, highlight)
    shapes = storyline_shapes(
        ds, selection.places, width, every=every, kinds=kinds, highlighted=highlighted, clock=clock
    )
    xs = clock.numbers(clock.times(np.concatenate(shapes.lines["xs"].tolist())))
    ends = np.cumsum([len(each) for each in shapes.lines["xs"]])
    lines = shapes.lines.assign(xs=pd.Series(np.split(xs, ends[:-1]), shapes.lines.index))
    names = shapes.names.assign(x=clock.times(shapes.names["x"]))
    layers = [_lines(same, bool(dotted), clock) for dotted, same in lines.groupby("dotted")]
    layers += [parts.labels(same, _DIMS, str(align)) for align, same in names.groupby("align")]
    if len(shapes.halos):
        layers.insert(0, _shading(shapes.halos, clock))
    if kinds is not None:
        nowhere = clock.times([0]), [np.nan]
        for code in sorted(set(lines["kind"] % len(kinds.names))):
            key = hv.Curve(nowhere, *_DIMS, label=kinds.names[code])
            look = {"line_width": 3}, {"linewidth": 2}
            layers.append(theme.styled(key, *look, color=kinds.colours[code]))
    return theme.framed(
        hv.Overlay(
            [parts.time_axis(clock, _DIMS), *parts.breaks(clock, _DIMS, shapes.ylim), *layers]
        ),
        TITLE + (f", by {colour}" if isinstance(colour, str) else ""),
        note=f"{selection.note} {shapes.note}".strip() + parts.breaks_note(clock),
        width=width,
        height=shapes.height,
        **clock.axis(*shapes.xlim),
        ylim=shapes.ylim,
        yaxis=None,
        show_frame=False,
        legend_position="right",
        bokeh={"hooks": [partial(_keep_names, clock, shapes.margin)]},
    )


def _keep_names(clock: Clock, margin: float, plot: GenericElementPlot, _element: object) -> None:
    start, stop = clock.numbers(clock.times([-0.5, len(clock.shown) - 0.5])).tolist()
    narrow.keep_margins(plot.state, start, stop, margin)


def _shading(halos: pd.DataFrame, clock: Clock) -> hv.Element:
    strips = [
        (clock.times(np.split(xs, 2)[0]), np.split(ys, 2)[0], np.split(ys, 2)[1][::-1])
        for xs, ys in zip(halos["xs"], halos["ys"], strict=True)
    ]
    area = parts.areas(strips, _DIMS, HALO_COLOUR)
    return theme.styled(area, {"hooks": [partial(_fill_one_by_one, halos, clock)]})


def _fill_one_by_one(
    halos: pd.DataFrame, clock: Clock, plot: GenericElementPlot, _element: object
) -> None:
    """Bokeh fills an Area as one shape, with a hole wherever two of its strips overlap.

    Polygons would do instead, but HoloViews is slow with so many.
    """
    plot.handles["source"].data = {"x": [], "y": []}
    xs = [clock.numbers(clock.times(xs)) for xs in halos["xs"]]
    plot.state.patches(xs, list(halos["ys"]), color=HALO_COLOUR)


def _lines(pieces: pd.DataFrame, dotted: bool, clock: Clock) -> hv.Contours:
    """Their looks go to the backends directly, since HoloViews would take them piece by piece."""
    told, looks = pieces[["trajectory", "cluster", "from", "to"]], pieces[["colour", "thickness"]]
    dims = ["xs", "ys"]  # Numbers, since matplotlib gets no dates from HoloViews' paths.
    lines = hv.Contours(pieces[dims].to_dict("records"), dims)
    for_bokeh = {
        "line_color": {"field": "colour"},
        "line_width": {"field": "thickness"},
        "line_dash": "dotted" if dotted else "solid",
        "hover_line_color": theme.INK,
        **parts.shape_hover(told, looks),
    }
    for_matplotlib = {
        "linestyle": ":" if dotted else "-",
        "hooks": [partial(_set_looks, looks), *parts.as_times(clock)["hooks"]],
    }
    return theme.styled(lines, for_bokeh, for_matplotlib, show_legend=False, apply_ranges=False)


def _set_looks(looks: pd.DataFrame, plot: GenericElementPlot, _element: object) -> None:
    widths = 0.65 * looks["thickness"].to_numpy()
    plot.handles["artist"].set(edgecolor=looks["colour"].tolist(), linewidth=widths)
