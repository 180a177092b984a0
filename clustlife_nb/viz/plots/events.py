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
from clustlife_nb.viz.plots.charts import line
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
    start, stop = edges[0] - 0.035 * span, edges[-1] + 0.09 * span
    # Few bars would be slabs, so they keep to a width.
    middle, half = edges[:-1] + per_bar / 2, min(0.4 * per_bar, 0.03 * span)
    left, right = middle - half, middle + half
    x = clock.times(np.column_stack([left, right]).repeat(2))

    counts = {relation: _bars(rows, clock, edges) for relation, rows in groups.items()}
    tallest = max(bars.sum(axis=0).max() for bars in counts.values())
    one_scale = tallest <= 12

    layers, peaks = [parts.time_axis(clock, _DIMS)], []
    for row, (relation, (seen, censored)) in enumerate(reversed(counts.items())):
        peak = (seen + censored).max()
        unit = 0.82 / (tallest if one_scale else peak)
        solid, whole = (
            row + np.outer(n * unit, [0, 1, 1, 0]).ravel() for n in (seen, seen + censored)
        )
        colour = theme.MARKS[relation].colour
        if censored.any():
            layers.append(line(x, whole, _DIMS, colour, 0.8))
        layers.append(parts.areas([(x, np.full(len(x), float(row)), solid)], _DIMS, colour))
        key = hv.Points((clock.times([edges[0] - 0.018 * span]), [row + 0.3]), _DIMS)
        layers.append(theme.marked(key, relation, size=10))
        peaks.append((clock.times(edges[-1] + 0.01 * span)[()], row + 0.3, f"{peak:,}"))
    layers += _bar_tooltips(counts, clock, edges)
    layers.append(parts.labels(pd.DataFrame(peaks, columns=["x", "y", "text"]), _DIMS, "left"))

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
        ylim=(-0.15, len(groups)),
        yticks=[(row + 0.3, relation) for row, relation in enumerate(reversed(groups))],
        ylabel="",
        show_frame=False,
        show_legend=False,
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


def _bars(events: pd.DataFrame, clock: Clock, edges: Array) -> Array:
    """How many events between the edges were seen, and under that how many censored."""
    steps, lost = clock.steps(events["time"]), events["censored"].to_numpy()
    return np.array([np.histogram(steps[which], edges)[0] for which in (~lost, lost)])


def _bar_tooltips(counts: dict[str, Array], clock: Clock, edges: Array) -> list[hv.Element]:
    seen, censored = np.array(list(counts.values())).transpose(1, 0, 2)
    row, bar = np.nonzero(seen + censored)
    left, right = (clock.numbers(clock.times(edges[bar + side])) for side in (0, 1))
    bottom = len(counts) - 1.0 - row
    table = pd.DataFrame({"left": left, "bottom": bottom, "right": right, "top": bottom + 0.9})
    table["relation"] = np.array(list(counts))[row]
    table["from"] = clock.texts(clock.times(edges[bar] + 0.5))
    table["seen"], table["censored"] = seen[row, bar], censored[row, bar]
    return [parts.box_tooltips(table, ["left", "bottom"])]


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
    layers = list(under)
    # A solid mark for those seen lies on a hollow one for all, like the bars of events_over_time.
    for kind, number in ("censored", "all"), ("seen", "seen"):
        if cells[kind].any():
            sized = cells.assign(diameter=np.maximum(np.sqrt(cells[number] / most) * widest, 3.5))
            points = hv.Points(sized[cells[kind] > 0], view.dims, ["seen", "censored", "diameter"])
            size, told = hv.dim("diameter"), parts.hover("seen", "censored")
            layers.append(theme.marked(points, relation, kind == "censored", size, **told))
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
    return on_map(layers, view, relation, note + off_map)
