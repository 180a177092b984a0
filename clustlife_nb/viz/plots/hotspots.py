"""Hotspots on the map, and round the clock."""

from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.dataset.blocks import between, frames_of
from clustlife_nb.dataset.checks import positioned
from clustlife_nb.dataset.schema import axes_of
from clustlife_nb.dataset.time_axis import has_datetimes
from clustlife_nb.io.zones import zone_label
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import dots, heat_map, table_with
from clustlife_nb.viz.plots.parts import hover, labels, text_boxes
from clustlife_nb.viz.plots.view import bulk, on_map, view_of
from clustlife_nb.words import counted

_MOST_ROWS = _MOST_LABELS = 20
_NONE = "There are no hotspots."


def hotspot_map(ds: xr.Dataset, hotspots: pd.DataFrame, *, tiles: bool = False) -> Any:
    """Where the places from `hotspots` are. `tiles` adds OpenStreetMap, from the web.

    >>> ds = cl.datasets.load("city").clusters.detect(50).clusters.motion(20)
    >>> plot = ds.clusters.plot.hotspots(ds.clusters.hotspots(200))
    """
    told = ["max_members", "n_visits", "total_duration"]
    if table_with(hotspots, "hotspots", *told).empty:
        return theme.nothing(_NONE, "Hotspots")
    return discs_on_map(ds, hotspots, told, "hotspot", tiles)


def hotspot_hours(ds: xr.Dataset, hotspots: pd.DataFrame) -> Any:
    """How many members are at each of the first 20 `hotspots`, by local hour.

    >>> ds = cl.datasets.load("city").clusters.detect(50).clusters.motion(20)
    >>> plot = ds.clusters.plot.hours(ds.clusters.hotspots(200))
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
    notes = ["Grey: the data has no such hour."] * bool(np.isnan(members).any())
    notes += [f"The first {len(shown)} of {len(hotspots):,}."] * (len(shown) < len(hotspots))
    return theme.framed(
        hv.Overlay([heat_map(members, ["column", "row"], "mean members", np.nanmax(members))]),
        title,
        note=" ".join(notes),
        width=560,
        height=max(18 * len(shown), 120),
        xlabel=theme.with_units("hour", zone_label(ds.attrs.get("timezone", ""))),
        ylabel="hotspot",
        xticks=[(hour - first - 0.5, f"{hour:02}:00") for hour in hours[:: len(hours) // 9 + 1]],
        yticks=list(enumerate(shown.index.astype(str))),
    )


def discs_on_map(
    ds: xr.Dataset, table: pd.DataFrame, told: list[str], noun: str, tiles: bool
) -> Any:
    """A numbered disc for each row, over a sample of positions. The first of `told` is its area."""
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
    texts = _beside(xy[largest] / view.pixel, diameter[largest], discs[noun].to_numpy()[largest])
    texts[["x", "y"]] *= view.pixel
    layers = [
        specks,
        dots(points, "#D55E00", hv.dim("diameter"), 0.55, **hover(noun, *told)),
        labels(texts, view.dims),
    ]
    note = f"A disc's area is its {told[0]}, up to {weight.max():,}. Grey: some positions."
    if outside := int((~view.holds(xy)).sum()):
        note += f" Far outside the map: {outside:,}."
    return on_map(layers, view, counted(len(table), noun), note)


def _beside(middles: Array, diameters: Array, texts: Array) -> pd.DataFrame:
    """Labels for the first discs, each on a side where it covers nothing. Lengths are pixels."""
    taken, sizes = middles, np.outer(0.8 * diameters, [1, 1])
    rows = []
    for k, box in enumerate(text_boxes(texts[:_MOST_LABELS])):
        sides = middles[k] + np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]) * (diameters[k] + box) / 2
        is_clear = (2 * abs(sides[:, None] - taken) >= sizes + box).any(axis=2).all(axis=1)
        for place in sides[is_clear][:1]:
            rows.append((*place, texts[k]))
            taken, sizes = np.vstack([taken, place]), np.vstack([sizes, box])
    return pd.DataFrame(rows, columns=["x", "y", "text"]).astype({"x": float, "y": float})
