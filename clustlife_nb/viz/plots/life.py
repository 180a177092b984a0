"""One cluster's life: its size over time, and its path on the map."""

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.checks import around
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots import parts
from clustlife_nb.viz.plots.backdrop import ground_layers
from clustlife_nb.viz.plots.charts import line
from clustlife_nb.viz.plots.map_axes import on_map
from clustlife_nb.viz.plots.maps import outline_layers
from clustlife_nb.viz.shapes.alluvial import SINGLES
from clustlife_nb.viz.shapes.backdrop import Backdrop, ground_of
from clustlife_nb.viz.shapes.labels import NO_ROOM, uncrowded
from clustlife_nb.viz.shapes.life import (
    HEIGHT,
    MARK,
    Life,
    birth_and_death,
    life_shapes,
    members_of,
    merged,
    story_of,
)
from clustlife_nb.viz.shapes.map import broken_line, outlined
from clustlife_nb.viz.shapes.palette import SLATE
from clustlife_nb.viz.shapes.scales import Clock, round_below, time_text, zone_text
from clustlife_nb.viz.shapes.view import NO_POSITIONS, View, view_of

_DIMS = ["time", "members"]
_MOST_TRACK_POINTS = 30_000


def life(ds: xr.Dataset, id: int, *, events: pd.DataFrame | None = None) -> hv.Overlay:
    """Draw a cluster's size over time, with a mark for each of its events.

    Parameters
    ----------
    id : int
        The cluster.
    events : pandas.DataFrame, optional
        Rows of `relate`, if you already have them or want only some.

    Returns
    -------
    holoviews.Overlay
        The plot.

    See Also
    --------
    path : Where it went.
    lineage : What it came from and became.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b").clusters.detect(2.5)
    >>> plot = ds.clusters.plot.life(0)
    >>> print(plot.opts["title"])
    The life of cluster 0
    There from the first tick. Ended by SPLIT into 1, 2, 3.
    """
    return draw_life(life_shapes(ds, id, events))


def draw_life(shapes: Life) -> hv.Overlay:
    """Draw the shapes of `life_shapes`."""
    x, y, clock = shapes.times, shapes.sizes, shapes.clock
    area = theme.styled(parts.areas([(x, 0.0 * y, y)], _DIMS, SLATE), alpha=0.3)
    marks = parts.event_marks(shapes.marks, clock, _DIMS, MARK + 1)
    every = int(round_below(max(y.max() / 2.5, 1)))
    return theme.framed(
        hv.Overlay([area, line(x, y, _DIMS, SLATE), *marks]),
        f"The life of cluster {shapes.id}",
        note=shapes.note,
        height=HEIGHT,
        **clock.axis(*shapes.steps),
        ylim=(0, shapes.top),
        yticks=[(n, f"{n:,}") for n in range(0, int(shapes.top) + 1, every)],
        ylabel="members",
        show_grid=True,
        show_frame=False,
        legend_position="right",
    )


def path(
    ds: xr.Dataset,
    id: int,
    *,
    events: pd.DataFrame | None = None,
    backdrop: Backdrop = True,
    tiles: bool = False,
) -> hv.Overlay:
    """Draw the path of a cluster's centre, with its events and its members' tracks.

    The cluster is outlined at its first and last tick.

    Parameters
    ----------
    id : int
        The cluster.
    events : pandas.DataFrame, optional
        Rows of `relate`, if you already have them or want only some.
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
    life : Its size over time.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a").clusters.detect(2.5)
    >>> plot = ds.clusters.plot.path(0)
    >>> print(plot.opts["title"])
    The path of cluster 0
    From 0 to 1. There from the first tick. Still there at the last tick. Black: its...
    """
    own = around(ds, id)
    members, title = members_of(own, id), f"The path of cluster {id}"
    story = story_of(own, id, events)
    known = np.isfinite(members["points"]).all(axis=1)
    if not axes_of(ds) or not known.any():
        return theme.nothing(NO_POSITIONS, title)
    tick, points = members["tick"][known], members["points"][known]
    view = view_of(ds, points, tiles=tiles)
    xy = view.project(points)

    tracks, every = _tracks(tick, members["trajectory"][known], xy)
    centre_x, centre_y = broken_line(pd.DataFrame(xy).groupby(tick).mean().to_numpy()[None], view).T
    track_x, track_y = broken_line(tracks, view).T
    at_ends = np.isin(tick, tick[[0, -1]])
    ends = outlined(ds, xy[at_ends], tick[at_ends], view).assign(colour=theme.NOISE_COLOUR)

    marks = merged(story)
    marks[["x", "y"]] = view.project(marks[list(axes_of(ds))].to_numpy())
    marks = marks[~marks["relation"].isin(SINGLES)]
    kept = uncrowded(marks[["x", "y"]].to_numpy() / view.pixel, np.full((len(marks), 2), 9))
    first, last = (time_text(ds, time) for time in own["time"].values[tick[[0, -1]]])
    note = f"From {first.removesuffix(zone_text(ds)).strip()} to {last}. {birth_and_death(story)}"
    note += " Black: its centre. Thin lines: its members"
    note += "." if every == 1 else f", at one tick in {every}."
    ink = float(np.clip(15 / np.sqrt(len(track_x)), 0.15, 0.45))  # Many tracks would hide the rest.
    layers = [
        *ground_layers(ground_of(ds, view, backdrop)),
        theme.styled(line(track_x, track_y, view.dims, SLATE, 1), alpha=ink),
        *outline_layers(ends, view),
        line(centre_x, centre_y, view.dims, SLATE, 3.5),
        line(centre_x, centre_y, view.dims, theme.INK, 1),
        *parts.event_marks(marks.iloc[kept], Clock(ds), view.dims, 12),
        parts.labels(_end_labels(ends, view), view.dims),
    ]
    return on_map(layers, view, title, note + (NO_ROOM if len(kept) < len(marks) else ""))


def _tracks(tick: Array, trajectory: Array, xy: Array) -> tuple[Array, int]:
    """All members' positions as one track with gaps, and one tick in how many it keeps."""
    every = -(-len(tick) // _MOST_TRACK_POINTS)
    rows = np.flatnonzero((tick - tick[0]) % every == 0)
    rows = rows[np.argsort(trajectory[rows], kind="stable")]
    gaps = (np.diff(trajectory[rows]) != 0) | (np.diff(tick[rows]) != every)
    return np.insert(xy[rows], np.flatnonzero(gaps) + 1, np.nan, axis=0)[None], every


def _end_labels(ends: pd.DataFrame, view: View) -> pd.DataFrame:
    """One above and one below, facing apart, so that they never meet."""
    if len(ends) < 2:
        return ends[:0].assign(text="")
    side = np.array([1, -1]) * (1 if ends["y"].iloc[0] >= ends["y"].iloc[1] else -1)
    overhang = [
        (way * (ys - y)).max() for way, ys, y in zip(side, ends["ys"], ends["y"], strict=True)
    ]
    away = np.maximum(overhang, 8 * view.pixel[1]) + 8 * view.pixel[1]
    return ends.assign(y=ends["y"] + side * away, text=["first", "last"])
