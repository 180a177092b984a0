"""Events by relation, over time and over space."""

from collections.abc import Iterable

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import RELATIONS
from clustlife_nb.dataset.arguments import duration_text
from clustlife_nb.dataset.checks import checked
from clustlife_nb.dataset.schema import axes_of
from clustlife_nb.dataset.time_axis import has_datetimes, step_of
from clustlife_nb.tables.events import relate
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots import parts
from clustlife_nb.viz.plots.backdrop import Backdrop, backdrop_layers
from clustlife_nb.viz.plots.map_axes import on_map
from clustlife_nb.viz.shapes.alluvial import REPEATS
from clustlife_nb.viz.shapes.scales import Clock
from clustlife_nb.viz.shapes.view import NO_POSITIONS, SIDE, View, bulk, view_of
from clustlife_nb.words import counted

_DIMS = ["time", "relation_row"]
_NO_EVENTS = "There are no events."
_ROW_HEIGHT, _MOST_BARS = 34, 120
_TICKS_PER_BAR = np.array([1, 2, 3, 5, 6, 10, 12, 15, 20, 30])
_PANEL, _CELL = 200, 13  # Pixels.


def events_over_time(
    ds: xr.Dataset,
    relations: str | Iterable[str] | None = None,
    *,
    events: pd.DataFrame | None = None,
) -> hv.Overlay:
    """Draw a row of bars for each relation: how many events there were, and when.

    Censored events are the hollow part of a bar.

    Parameters
    ----------
    relations : str or list of str, optional
        Those to show. The default is all that occur.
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
    ds, title = checked(ds), "Events over time"
    groups = _by_relation(ds, relations, events, ())
    if not groups:
        return theme.nothing(_NO_EVENTS, title)
    clock = Clock(ds)
    lengths = (_TICKS_PER_BAR * 60 ** np.arange(6)[:, None]).ravel()
    per_bar = int(lengths[(clock.ticks[-1] / lengths <= _MOST_BARS).argmax()])
    # The first tick has no events, so the bars begin after it.
    edges = 0.5 + per_bar * np.arange(np.ceil((clock.ticks[-1] - 0.5) / per_bar) + 1).clip(0)
    span = edges[-1] - edges[0]
    start, stop = edges[0] - 0.01 * span, edges[-1] + 0.09 * span
    # Few bars would be slabs, so they keep to a width.
    middle, half = edges[:-1] + per_bar / 2, min(0.4 * per_bar, 0.03 * span)
    names = list(reversed(groups))
    seen, censored = np.stack([_counts(groups[name], clock, edges) for name in names], axis=1)
    peaks = (seen + censored).max(axis=1)
    one_scale = peaks.max() <= 12
    row, bar = np.nonzero(seen + censored)
    unit = 0.82 / (peaks.max() if one_scale else peaks[row])
    bars = pd.DataFrame(
        {
            "left": clock.numbers(clock.times(middle[bar] - half)),
            "bottom": row.astype(float),
            "right": clock.numbers(clock.times(middle[bar] + half)),
            "top": row + (seen + censored)[row, bar] * unit,
            "relation": np.array(names)[row],
            "from": clock.texts(clock.times(edges[bar] + 0.5)),
            "seen": seen[row, bar],
            "censored": censored[row, bar],
        }
    )
    bars["fill"] = bars["edge"] = [theme.MARKS[name].colour for name in bars["relation"]]
    # A solid bar for those seen lies on a hollow one for all.
    hollow = bars[bars["censored"] > 0].assign(fill="#FFFFFF")
    bars = pd.concat([hollow, bars.assign(top=row + seen[row, bar] * unit)[bars["seen"] > 0]])
    columns = list(bars.columns)
    x = clock.times(edges[-1] + 0.01 * span)
    texts = {"x": x[()], "y": np.arange(len(peaks)) + 0.3, "text": [f"{n:,}" for n in peaks]}
    layers = [
        parts.time_axis(clock, _DIMS),
        theme.styled(
            hv.Rectangles(bars, columns[:4], columns[4:]),
            {"line_color": "edge", "line_width": 0.8, **parts.hover(*columns[4:8])},
            {"edgecolor": "edge", "linewidth": 0.5, **parts.as_times(clock)},
            color="fill",
            apply_ranges=False,
        ),
        parts.labels(pd.DataFrame(texts), _DIMS, "left"),
    ]

    ticks = "tick" if per_bar == 1 else f"{per_bar} ticks"
    note = f"Events per {duration_text(per_bar * step_of(ds)) if has_datetimes(ds) else ticks}. "
    note += "" if one_scale else "Each row has its own scale. "
    note += "The number on the right is the row's tallest bar."
    if any(rows["censored"].any() for rows in groups.values()):
        note += " Hollow: censored."
    return theme.framed(
        hv.Overlay(layers),
        title,
        note=note,
        height=max(_ROW_HEIGHT * len(groups), 150),
        **clock.axis(start, stop),
        ylim=(-0.3, len(groups)),
        yticks=list(enumerate(names)),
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
    ds, title = checked(ds), "Where events happened"
    axes = list(axes_of(ds))
    if not axes:
        return theme.nothing(NO_POSITIONS, title)
    events = relate(ds) if events is None else events
    groups = _by_relation(ds, relations, events, REPEATS)
    if not groups:
        return theme.nothing(_NO_EVENTS, title)
    alone = len(groups) == 1
    points = np.vstack([rows[axes].to_numpy() for rows in groups.values()])
    view = view_of(ds, bulk(ds, points), tiles=tiles, side=SIDE if alone else _PANEL)
    under = backdrop_layers(ds, view, backdrop)
    panels = [_panel(under, name, rows, axes, view, alone) for name, rows in groups.items()]
    return panels[0] if alone else theme.side_by_side(panels, 2 if len(panels) == 4 else 3)


def _by_relation(
    ds: xr.Dataset,
    relations: str | Iterable[str] | None,
    events: pd.DataFrame | None,
    unless_asked: tuple[str, ...],
) -> dict[str, pd.DataFrame]:
    """Give the events of each wanted relation that has some, in the order of a story."""
    if relations is None:
        relations = set(RELATIONS) - set(unless_asked)
    wanted = [relations] if isinstance(relations, str) else list(relations)
    for name in wanted:
        if name not in RELATIONS:
            raise ValueError(f"{name!r} is not a relation. Choose from {', '.join(RELATIONS)}.")
    events = relate(ds) if events is None else events
    events = events[events["relation"].isin(wanted) & events["time"].isin(ds["time"].values[1:])]
    return {str(relation): rows for relation, rows in events.groupby("relation")}


def _counts(events: pd.DataFrame, clock: Clock, edges: Array) -> Array:
    """Count the events between the edges that were seen, and under that the censored."""
    steps, lost = clock.steps(events["time"]), events["censored"].to_numpy()
    return np.array([np.histogram(steps[which], edges)[0] for which in (~lost, lost)])


def _cells(events: pd.DataFrame, axes: list[str], view: View, side: float) -> pd.DataFrame:
    """Give the mean place and the number of the events in each square of so many pixels."""
    xy = view.project(events[axes].to_numpy())
    table = pd.DataFrame(xy, columns=view.dims).assign(censored=events["censored"].to_numpy())
    inside = view.holds(xy)
    by_cell = table[inside].groupby(list(((xy[inside] - view.low) // (side * view.pixel)).T))
    cells = by_cell[view.dims].mean().assign(censored=by_cell["censored"].sum(), all=by_cell.size())
    return cells.assign(seen=cells["all"] - cells["censored"]).sort_values("all", ignore_index=True)


def _panel(
    under: list[hv.Element],
    relation: str,
    rows: pd.DataFrame,
    axes: list[str],
    view: View,
    alone: bool,
) -> hv.Overlay:
    side = _CELL if alone else 0.7 * _CELL
    cells = _cells(rows, axes, view, side)
    most = np.max(cells["all"].to_numpy(), initial=1)
    widest = np.clip(side * 0.8 * np.sqrt(most), 11, 1.6 * side)
    # A solid mark for those seen lies on a hollow one for all, like the bars of events_over_time.
    hollow = cells[cells["censored"] > 0].assign(hollow=1.0)
    marks = pd.concat([hollow, cells.assign(hollow=0.0, all=cells["seen"])[cells["seen"] > 0]])
    marks["diameter"] = np.maximum(np.sqrt(marks["all"] / most) * widest, 3.5)
    points = hv.Points(marks, view.dims, ["seen", "censored", "diameter", "hollow"])
    told = parts.hover("seen", "censored")
    layers = [*under, theme.marked(points, relation, hv.dim("diameter"), **told)]
    lost, outside = rows["censored"].sum(), len(rows) - cells["all"].sum()
    note = f"{len(rows) - lost:,} seen" + (f", {lost:,} censored" if lost else "") + "."
    off_map = f"\nOff the map: {outside:,}." if outside else ""
    note += f"\nLargest mark: {counted(most, 'event')}."
    if alone and lost:
        note += " Hollow: censored."
    if alone:
        return on_map(
            layers, view, f"Where {relation} happened", " ".join((note + off_map).split())
        )
    return on_map(layers, view, relation, note + off_map, scale_bar=False)
