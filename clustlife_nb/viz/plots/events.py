"""Events by relation, over time and over space."""

from collections.abc import Iterable

import holoviews as hv
import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.checks import checked
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots import parts
from clustlife_nb.viz.plots.backdrop import ground_layers
from clustlife_nb.viz.plots.map_axes import on_map
from clustlife_nb.viz.shapes.backdrop import Backdrop
from clustlife_nb.viz.shapes.breaks import clock_for
from clustlife_nb.viz.shapes.events import EventBars, EventMaps, event_bars, event_maps
from clustlife_nb.viz.shapes.view import NO_POSITIONS

_DIMS = ["time", "relation_row"]
_NO_EVENTS = "There are no events."
_WHERE = "Where events happened"
_ROW_HEIGHT = 34


def events_over_time(
    ds: xr.Dataset,
    relations: str | Iterable[str] | None = None,
    *,
    events: pd.DataFrame | None = None,
) -> hv.Overlay:
    """Draw a row of bars for each relation: how many events there were, and when.

    Censored events are the hollow part of a bar. Long breaks in the data are closed up.

    Parameters
    ----------
    relations : str or list of str, optional
        Those to show. The default is all that occur but START and END, which repeat the births
        and deaths.
    events : pandas.DataFrame, optional
        Rows of `relate`, if you already have them or want only some.

    Returns
    -------
    holoviews.Overlay
        The plot.

    See Also
    --------
    events_map : Where they happened.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50)
    >>> plot = ds.clusters.plot.events_over_time(["MERGE", "SPLIT"])
    >>> print(plot.opts["title"])
    Events over time
    Events per 3min. The number on the right is the row's tallest bar.
    """
    ds = checked(ds)
    return draw_event_bars(event_bars(ds, clock_for(ds), relations, events))


def draw_event_bars(shapes: EventBars | None) -> hv.Overlay:
    """Draw the shapes of `event_bars`."""
    title = "Events over time"
    if shapes is None:
        return theme.nothing(_NO_EVENTS, title)
    clock, columns = shapes.clock, list(shapes.bars.columns)
    bars = theme.styled(
        hv.Rectangles(shapes.bars, columns[:4], columns[4:]),
        {"line_color": "edge", "line_width": 0.8, **parts.hover(*columns[4:8])},
        {"edgecolor": "edge", "linewidth": 0.5, **parts.as_times(clock)},
        color="fill",
        apply_ranges=False,
    )
    ylim = -0.3, len(shapes.relations)
    under = [parts.time_axis(clock, _DIMS), *parts.breaks(clock, _DIMS, ylim)]
    return theme.framed(
        hv.Overlay([*under, bars, parts.labels(shapes.peaks, _DIMS, "left")]),
        title,
        note=shapes.note + parts.breaks_note(clock),
        height=max(_ROW_HEIGHT * len(shapes.relations), 150),
        **clock.axis(*shapes.steps),
        ylim=ylim,
        yticks=list(enumerate(shapes.relations)),
        ylabel="",
        show_frame=False,
        show_grid=True,
    )


def events_map(
    ds: xr.Dataset,
    relations: str | Iterable[str] | None = None,
    *,
    events: pd.DataFrame | None = None,
    backdrop: Backdrop = True,
    tiles: bool = False,
) -> hv.Overlay | hv.Layout:
    """Draw where events happened.

    Nearby events share a mark, whose area grows with their number. Censored events are hollow.

    Parameters
    ----------
    relations : str or list of str, optional
        Those to show. The default is all that occur but START and END, which repeat the births
        and deaths.
    events : pandas.DataFrame, optional
        Rows of `relate`, if you already have them or want only some.
    backdrop : bool or geopandas.GeoDataFrame, default True
        The data's own tracks lie faintly underneath, unless this is False. A GeoDataFrame
        adds its shapes, such as a coast or roads.
    tiles : bool, default False
        Put OpenStreetMap underneath. That needs Bokeh and the web.

    Returns
    -------
    holoviews.Layout or holoviews.Overlay
        A small map for each relation, or a large one for a single relation.

    See Also
    --------
    events_over_time : When they happened.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50)
    >>> plot = ds.clusters.plot.events_map("MERGE")
    >>> print(plot.opts["title"])
    Where MERGE happened
    21 seen. Largest mark: 6 events.
    """
    ds = checked(ds)
    if not axes_of(ds):
        return theme.nothing(NO_POSITIONS, _WHERE)
    return draw_event_maps(event_maps(ds, relations, events, backdrop, tiles))


def draw_event_maps(shapes: EventMaps | None) -> hv.Overlay | hv.Layout:
    """Draw the shapes of `event_maps`."""
    if shapes is None:
        return theme.nothing(_NO_EVENTS, _WHERE)
    view, under, alone = shapes.ground.view, ground_layers(shapes.ground), len(shapes.marks) == 1
    told, panels = parts.hover("seen", "censored"), []
    for relation, marks in shapes.marks.items():
        layer = theme.marked(hv.Points(marks, view.dims), relation, hv.dim("diameter"), **told)
        title = f"Where {relation} happened" if alone else relation
        panels.append(on_map([*under, layer], view, title, shapes.notes[relation], alone))
    return panels[0] if alone else theme.side_by_side(panels, 2 if len(panels) == 4 else 3)
