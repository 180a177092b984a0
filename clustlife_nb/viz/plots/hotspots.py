"""Hotspots on the map, and round the clock."""

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.dataset.blocks import between, frames_of
from clustlife_nb.dataset.checks import positioned
from clustlife_nb.dataset.schema import axes_of
from clustlife_nb.dataset.time_axis import has_datetimes
from clustlife_nb.io.zones import zone_label
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import dots, heat_map, table_with
from clustlife_nb.viz.plots.map_axes import on_map
from clustlife_nb.viz.plots.parts import hover, labels
from clustlife_nb.viz.shapes.labels import beside, place, text_boxes
from clustlife_nb.viz.shapes.scales import with_units
from clustlife_nb.viz.shapes.view import bulk, view_of
from clustlife_nb.words import counted

_MOST_ROWS = _MOST_LABELS = 20
_NONE = "There are no hotspots."


def hotspot_map(ds: xr.Dataset, hotspots: pd.DataFrame, *, tiles: bool = False) -> hv.Overlay:
    """Draw where the hotspots are.

    Parameters
    ----------
    hotspots : pandas.DataFrame
        Rows of `hotspots`.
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
    A disc's area is its max_members, up to 29. Grey: some positions.
    """
    told = ["max_members", "n_visits", "total_duration"]
    if table_with(hotspots, "hotspots", *told).empty:
        return theme.nothing(_NONE, "Hotspots")
    return discs_on_map(ds, hotspots, told, "hotspot", tiles)


def hotspot_hours(ds: xr.Dataset, hotspots: pd.DataFrame) -> hv.Overlay:
    """Draw how many members are at each of the first 20 hotspots, by local hour.

    Parameters
    ----------
    hotspots : pandas.DataFrame
        Rows of `hotspots`.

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
    shown = table_with(hotspots, "hotspots", "hourly_members")[:_MOST_ROWS][::-1]
    if shown.empty:
        return theme.nothing(_NONE, title)
    members = np.array(shown["hourly_members"].tolist())
    first, last = np.flatnonzero(np.isfinite(members[0]))[[0, -1]].tolist()
    hours, members = range(first, last + 2), members[:, first : last + 1]
    note = "Grey: the data has no such hour. " if np.isnan(members).any() else ""
    if len(shown) < len(hotspots):
        note += f"The first {len(shown)} of {len(hotspots):,}."
    return theme.framed(
        hv.Overlay([heat_map(members, ["column", "row"], "mean members", np.nanmax(members))]),
        title,
        note=note,
        width=560,
        height=max(18 * len(shown), 120),
        xlabel=with_units("hour", zone_label(ds.attrs.get("timezone", ""))),
        ylabel="hotspot",
        xticks=[(hour - first - 0.5, f"{hour:02}:00") for hour in hours[:: len(hours) // 9 + 1]],
        yticks=list(enumerate(shown.index.astype(str))),
    )


def discs_on_map(
    ds: xr.Dataset, table: pd.DataFrame, told: list[str], noun: str, tiles: bool
) -> hv.Overlay:
    """Draw a numbered disc for each row, with the first of `told` for its area."""
    places = table[list(axes_of(positioned(ds)))].to_numpy()
    ticks = np.unique(np.linspace(0, ds.sizes["time"] - 1, 40).astype(int))
    sample = np.vstack([frames_of(between(ds, tick, tick + 1)).points for tick in ticks])
    sample = sample[:: len(sample) // 6000 + 1]
    view = view_of(ds, np.vstack([bulk(ds, places), bulk(ds, sample)]), tiles=tiles)
    ground = view.project(sample)
    specks = theme.styled(
        hv.Points(ground[view.holds(ground)], view.dims),
        {"size": 2, "line_color": None},
        {"s": 2, "linewidth": 0},
        color=theme.NOISE_COLOUR,
        alpha=0.5,
    )
    xy, weight = view.project(places), table[told[0]].to_numpy()
    diameter = np.maximum(28 * np.sqrt(weight / weight.max()), 4)
    discs = table[told].rename_axis(noun).reset_index().astype(str)
    discs[view.dims], discs["diameter"] = xy, diameter
    points = hv.Points(discs, view.dims, [noun, *told, "diameter"])

    largest = np.argsort(-weight, kind="stable")
    largest = largest[view.holds(xy)[largest]]
    middles, sizes = xy[largest] / view.pixel, np.outer(diameter[largest], [1, 1])
    names = discs[noun].to_numpy()[largest[:_MOST_LABELS]]
    boxes, first = text_boxes(names), slice(len(names))
    at = place(beside(middles[first], sizes[first], boxes), boxes, (middles, 0.8 * sizes))
    texts = pd.DataFrame(at * view.pixel, columns=["x", "y"]).assign(text=names).dropna()
    layers = [
        specks,
        dots(points, "#D55E00", hv.dim("diameter"), 0.55, **hover(noun, *told)),
        labels(texts, view.dims),
    ]
    note = f"A disc's area is its {told[0]}, up to {weight.max():,}. Grey: some positions."
    if outside := int((~view.holds(xy)).sum()):
        note += f" Far outside the map: {outside:,}."
    return on_map(layers, view, counted(len(table), noun), note)
