"""The map of the clusters, at one time or animated."""

from collections.abc import Callable, Hashable, Iterable, Sequence

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.arguments import whole_number
from clustlife_nb.datamodel.checks import checked
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.time_axis import tick_of
from clustlife_nb.viz import theme
from clustlife_nb.viz.notebook import load_extensions
from clustlife_nb.viz.plots.backdrop import ground_layers
from clustlife_nb.viz.plots.map_axes import on_map
from clustlife_nb.viz.plots.parts import BY_SHADE, hover, labels, shades
from clustlife_nb.viz.shapes.backdrop import Backdrop, ground_of
from clustlife_nb.viz.shapes.herds import find_herds
from clustlife_nb.viz.shapes.map import TRAIL, Map, MapFrame, map_at, map_frame, names_among
from clustlife_nb.viz.shapes.scales import Clock
from clustlife_nb.viz.shapes.view import NO_POSITIONS, View, view_for


def cluster_map(
    ds: xr.Dataset,
    time: str | pd.Timestamp | np.datetime64 | float | None = None,
    *,
    trail: int = TRAIL,
    highlight: Iterable[Hashable] = (),
    bounds: Sequence[float] | None = None,
    backdrop: Backdrop = True,
    tiles: bool = False,
) -> hv.Overlay | hv.DynamicMap:
    """Draw the clusters on a map.

    Members have their cluster's colour and outline, and the others are grey. A new cluster that
    takes over most members of another keeps its colour, and the labels show the ids.

    Parameters
    ----------
    time : str, datetime or number, optional
        A tick. A time without a zone is UTC, as in the tables. Without it, the map has a slider.
    trail : int, default 3
        How many ticks the trails reach back.
    highlight : list, optional
        Trajectories that get a ring.
    bounds : (left, bottom, right, top), optional
        The area to show. The default leaves out only positions far from all the others.
    backdrop : bool or geopandas.GeoDataFrame, default True
        The data's own tracks lie faintly underneath, unless this is False. A GeoDataFrame
        adds its shapes, such as a coast or roads.
    tiles : bool, default False
        Put OpenStreetMap underneath. That needs Bokeh and the web.

    Returns
    -------
    holoviews.Overlay or holoviews.DynamicMap
        The map at that time, or at any time.

    See Also
    --------
    event : The ticks before and after an event.
    path : One cluster's whole way.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a").clusters.detect(2.5)
    >>> plot = ds.clusters.plot.map(1)
    >>> print(plot.opts["title"])
    Time 1
    3 clusters among 40 positions.
    """
    ds = checked(ds)
    if not axes_of(ds):
        return theme.nothing(NO_POSITIONS)
    if time is not None or ds.sizes["time"] == 1:
        tick = 0 if time is None else tick_of(ds, time)
        return draw_map(map_at(ds, tick, trail, highlight, bounds, backdrop, tiles))
    draw = map_through_time(ds, view_for(ds, None, bounds, tiles), trail, highlight, backdrop)
    load_extensions()
    slider = hv.Dimension("time", values=list(ds["time"].values), value_format=Clock(ds).text)
    return hv.DynamicMap(lambda time: draw(tick_of(ds, time)), kdims=[slider])


def draw_map(shapes: Map) -> hv.Overlay:
    """Draw the shapes of `map_at`."""
    ground, frame, ringed = shapes
    layers = [*ground_layers(ground), *map_layers(frame, ground.view, ringed)]
    return on_map(layers, ground.view, frame.title, frame.note)


def map_through_time(
    ds: xr.Dataset, view: View, trail: int, highlight: Iterable[Hashable], backdrop: Backdrop
) -> Callable[[int], hv.Overlay]:
    """Give a function that draws the map at any tick. What all ticks share is found once."""
    trail = whole_number("trail", trail, 0)
    ringed = names_among(ds, highlight)
    under, herds = ground_layers(ground_of(ds, view, backdrop)), find_herds(ds)

    def draw(tick: int) -> hv.Overlay:
        frame = map_frame(ds, tick, view, trail, herds)
        return on_map([*under, *map_layers(frame, view, ringed)], view, frame.title, frame.note)

    return draw


def map_layers(frame: MapFrame, view: View, ringed: pd.Index) -> list[hv.Element]:
    """Draw the same layers for every frame, so that an animation has only to change their data."""
    points = frame.points.rename(columns=dict(zip("xy", view.dims, strict=True)))
    points["shade"] = shades(points["colour"])
    # A rim lifts a few positions off the backdrop, but would blacken a crowd.
    rim = "#55555500" if len(points) > 500 else "#55555590"
    dots = theme.styled(
        hv.Points(points, view.dims, ["trajectory", "cluster", "shade", "diameter"]),
        {
            "size": "diameter",
            "line_color": rim,
            "line_width": 0.6,
            **hover("trajectory", "cluster"),
        },
        {"s": (hv.dim("diameter") * 0.72) ** 2, "edgecolors": rim, "linewidth": 0.4},
        **BY_SHADE,
    )
    wide = frame.points["diameter"].max() + 3 if len(points) else 1
    rings = theme.styled(
        hv.Points(points[points["trajectory"].isin(ringed)], view.dims, []),
        {"size": wide, "fill_color": None, "line_color": theme.INK},
        {"s": (wide * 0.72) ** 2, "facecolors": "none", "edgecolors": theme.INK, "linewidth": 0.7},
    )
    trails = _lines(frame.trails, view, width=1, alpha=0.45)
    return [
        trails,
        *outline_layers(frame.clusters, view),
        dots,
        rings,
        labels(frame.labels, view.dims),
    ]


def outline_layers(clusters: pd.DataFrame, view: View) -> list[hv.Element]:
    """Draw the outlines of `outlined`: their insides, their edges, and discs for small ones."""
    closed = clusters.copy()
    for axis in "xs", "ys":
        closed[axis] = clusters[axis].map(lambda ring: np.append(ring, [ring[0], np.nan]))
    # HoloViews' cost is per shape, so the edges of one colour are one broken line.
    edges = [
        (np.concatenate(same["xs"].tolist()), np.concatenate(same["ys"].tolist()), colour)
        for colour, same in closed.groupby("colour")
    ]
    insides = theme.styled(
        hv.Polygons(_geometries(clusters[clusters["diameter"] == 0], view), view.dims, ["shade"]),
        {"line_color": None},
        {"linewidth": 0},
        **BY_SHADE,
        alpha=0.18,
    )
    small = clusters[clusters["diameter"] > 0]
    small = small.assign(shade=shades(small["colour"]))
    columns = tuple(small[name].to_numpy() for name in ("x", "y", "shade", "diameter"))
    discs = theme.styled(
        hv.Points(columns, view.dims, ["shade", "diameter"]),
        {"size": "diameter", "line_color": None},
        {"s": (hv.dim("diameter") * 0.72) ** 2},
        **BY_SHADE,
        alpha=0.55,
    )
    return [
        insides,
        _lines(pd.DataFrame(edges, columns=["xs", "ys", "colour"]), view, width=1.3, alpha=1),
        discs,
    ]


def _lines(table: pd.DataFrame, view: View, width: float, alpha: float) -> hv.Contours:
    """Draw a line for each row of `xs`, `ys` and `colour`."""
    return theme.styled(
        hv.Contours(_geometries(table, view), view.dims, ["shade"]),
        {"line_width": width, "line_join": "round"},
        {"linewidth": 0.72 * width},
        **BY_SHADE,
        alpha=alpha,
        show_legend=False,
    )


def _geometries(table: pd.DataFrame, view: View) -> list[dict[str, Array]]:
    rows = zip(table["xs"], table["ys"], shades(table["colour"]), strict=True)
    return [dict(zip([*view.dims, "shade"], row, strict=True)) for row in rows]
