"""Hotspots on the map, and round the clock."""

from collections.abc import Sequence
from textwrap import fill

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.checks import positioned
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.time_axis import has_datetimes, hours_text, local_time, step_of
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.backdrop import ground_layers
from clustlife_nb.viz.plots.charts import (
    as_numbers,
    cell_limits,
    dots,
    heat_map,
    segments,
    table_with,
)
from clustlife_nb.viz.plots.map_axes import on_map
from clustlife_nb.viz.plots.parts import hover, labels
from clustlife_nb.viz.shapes.backdrop import Backdrop, ground_of
from clustlife_nb.viz.shapes.discs import disc_labels, piled_discs
from clustlife_nb.viz.shapes.view import bulk, sampled_positions, view_for, view_of
from clustlife_nb.words import counted

_MOST_ROWS, _MANY = 20, 40
_DISC = "#D55E00"


def hotspot_map(
    ds: xr.Dataset,
    hotspots: pd.DataFrame,
    *,
    bounds: Sequence[float] | None = None,
    backdrop: Backdrop = True,
    tiles: bool = False,
) -> hv.Overlay:
    """Draw where the hotspots are.

    Parameters
    ----------
    hotspots : pandas.DataFrame
        Rows of `hotspots`.
    bounds : tuple of float, optional
        The part of the map to show: (left, bottom, right, top).
    backdrop : bool or geopandas.GeoDataFrame, default True
        The data's own tracks lie faintly underneath, unless this is False. A GeoDataFrame
        adds its shapes, such as a coast or roads.
    tiles : bool, default False
        Put OpenStreetMap underneath. That needs Bokeh and the web.

    Returns
    -------
    holoviews.Overlay
        The plot.

    See Also
    --------
    hours : When they are busy.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50).clusters.motion(20)
    >>> plot = ds.clusters.plot.hotspots(ds.clusters.hotspots(200))
    >>> print(plot.opts["title"])
    8 hotspots
    A disc's area is its max_members, up to 29.
    """
    told = ["max_members", "n_visits", "total_duration"]
    if table_with(hotspots, "hotspots", *told).empty:
        return _no_hotspots(hotspots, "Hotspots")
    return discs_on_map(ds, hotspots, told, "hotspot", _MOST_ROWS, bounds, backdrop, tiles)


def hotspot_hours(ds: xr.Dataset, hotspots: pd.DataFrame) -> hv.Overlay:
    """Draw how many are at each place in each hour of the day.

    Parameters
    ----------
    hotspots : pandas.DataFrame
        Rows of `hotspots`, which are drawn with all days together. Or rows of `occupancy`, which
        are drawn day by day, with each day's mean. The picture has room for 20 rows.

    Returns
    -------
    holoviews.Overlay
        The plot.

    See Also
    --------
    hotspots : Where they are.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50).clusters.motion(20)
    >>> plot = ds.clusters.plot.hours(ds.clusters.hotspots(200))
    >>> print(plot.opts["title"])
    Hotspots round the clock
    """
    title = "Hotspots round the clock"
    if not has_datetimes(ds):
        return theme.nothing("The times are plain numbers, so there are no hours.", title)
    if isinstance(hotspots, pd.DataFrame) and {"place", "time", "present"} <= set(hotspots):
        title, noun, what = "Places round the clock", "place and day", "mean present"
        every = _by_day_and_hour(ds, hotspots)
    else:
        table_with(hotspots, "hotspots", "hourly_members")
        noun, what = "hotspot", "mean members"
        every = pd.DataFrame(hotspots["hourly_members"].tolist(), hotspots.index)
    if every.empty:
        return _no_hotspots(hotspots, title)
    shown = every[:_MOST_ROWS][::-1]
    # A tick holds until the next, so with a step of some hours it fills them all.
    later_hours = int(np.ceil(step_of(ds) / pd.Timedelta(hours=1))) - 1
    members = (shown.ffill(axis=1, limit=later_hours) if later_hours else shown).to_numpy()
    first, last = np.flatnonzero(np.isfinite(members).any(axis=0))[[0, -1]].tolist()
    hours, members = range(first, last + 2), members[:, first : last + 1]
    across, up = ("hour", [f"{hour:02}:00" for hour in hours]), (noun.split()[0], shown.index)
    note = "Grey: the data has no such hour. " if np.isnan(members).any() else ""
    if len(shown) < len(every):
        note += f"The first {len(shown)} of {len(every):,}."
    return theme.framed(
        hv.Overlay(heat_map(members, across, up, what, np.nanmax(members) or 1)),
        title,
        note=note,
        width=560 if noun == "hotspot" else 400,
        height=max(18 * len(shown), 120),
        **cell_limits(members),
        xlabel=hours_text(ds),
        ylabel=noun,
        xticks=[(hour - first - 0.5, f"{hour:02}:00") for hour in hours[:: len(hours) // 7 + 1]],
        yticks=list(enumerate(shown.index.astype(str))),
    )


def _by_day_and_hour(ds: xr.Dataset, occupancy: pd.DataFrame) -> pd.DataFrame:
    """Give the mean number present in each of the 24 hours, with a row for each place and day."""
    known = occupancy.dropna(subset="present")
    when = local_time(ds, known["time"])
    known = known.assign(day=when.normalize(), hour=when.hour)
    daily = known.groupby(["place", "day"], sort=False)["present"].mean()
    hourly = known.groupby(["place", "day", "hour"])["present"].mean().unstack()
    names = [
        theme.plain(f"{place}, {day:%a %d %b} (mean {mean:.1f})", "bokeh")
        for (place, day), mean in zip(daily.index, daily, strict=True)
    ]
    return hourly.reindex(daily.index).reindex(columns=range(24)).set_axis(names)


def _no_hotspots(table: pd.DataFrame, title: str) -> hv.Overlay:
    return theme.nothing(fill(f"There are no hotspots. {table.attrs.get('note', '')}", 75), title)


def discs_on_map(
    ds: xr.Dataset,
    table: pd.DataFrame,
    told: list[str],
    noun: str,
    n_main: int,
    bounds: Sequence[float] | None,
    backdrop: Backdrop,
    tiles: bool,
    label: str | None = None,
) -> hv.Overlay:
    """Draw a disc for each row, with the first of `told` for its area.

    The first rows are labelled with their ids, or with `label`, which is one of `told`.
    """
    places = table[list(axes_of(positioned(ds)))].to_numpy()
    view = view_for(ds, _to_show(ds, places) if bounds is None else None, bounds, tiles)
    xy, (weight, unit) = view.project(places), as_numbers(table[told[0]])
    if not view.holds(xy).any():
        return theme.nothing(f"No {noun} is within the bounds.", counted(len(table), noun))
    # Whole numbers that were read as floats, as routes may be, are written without a point.
    discs = table[told].convert_dtypes().rename_axis(noun).reset_index().astype(object).map(str)
    discs[view.dims], discs["diameter"] = xy, np.maximum(26 * np.sqrt(weight / weight.max()), 6)
    discs = piled_discs(discs[view.holds(xy)], label or noun, view, n_main)
    main = discs["text"] != ""
    texts = disc_labels(discs[main], view)
    columns, tips = [noun, *told, "others", "diameter"], hover(noun, *told, "others")
    layers = ground_layers(ground_of(ds, view, backdrop))
    for some, alpha in (discs[~main], 0.5), (discs[main], 0.9):
        points = hv.Points(some, view.dims, columns)
        layers += [dots(points, _DISC, hv.dim("diameter"), alpha, **tips)] if len(some) else []
    ends = (texts["x0"], texts["x1"]), (texts["y0"], texts["y1"])
    layers += [segments(*ends, view.dims, theme.INK, 0.7)]
    layers += [labels(same, view.dims, str(align)) for align, same in texts.groupby("align")]

    note = f"A disc's area is its {told[0]}, up to {weight.max():,.0f} {unit}".strip() + "."
    if discs["others"].any():
        note += " It also stands for the lesser ones at its spot."
    if not main.all():
        note += f" Pale: the lesser {noun}s."
    if outside := int((~view.holds(xy)).sum()):
        note += f" Outside the map: {outside:,}."
    return on_map(layers, view, counted(len(table), noun), note)


def _to_show(ds: xr.Dataset, places: Array) -> Array:
    """Give the usual positions, and the places unless they are very far from those.

    Many places outline the town by themselves, and need the room that its outskirts would take.
    """
    usual = bulk(ds, places if len(places) >= _MANY else sampled_positions(ds))
    view = view_of(ds, usual)
    near = (abs(view.project(places) - view.project(usual).mean(0)) < view.high - view.low).all(1)
    return np.vstack([usual, places[near] if near.any() else places])
