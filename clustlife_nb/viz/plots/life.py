"""One cluster's life: its size over time, and its path on the map."""

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import BIRTHS, DEATHS
from clustlife_nb.dataset.blocks import Columns, collect
from clustlife_nb.dataset.checks import around
from clustlife_nb.dataset.schema import axes_of
from clustlife_nb.tables.events import relate
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots import parts
from clustlife_nb.viz.plots.backdrop import Backdrop, backdrop_layers
from clustlife_nb.viz.plots.charts import line
from clustlife_nb.viz.plots.map_axes import on_map
from clustlife_nb.viz.plots.maps import outline_layers
from clustlife_nb.viz.shapes.alluvial import REPEATS, SINGLES
from clustlife_nb.viz.shapes.labels import NO_ROOM, place, uncrowded
from clustlife_nb.viz.shapes.map import broken_line, outlined
from clustlife_nb.viz.shapes.palette import SLATE
from clustlife_nb.viz.shapes.scales import Clock, round_below, time_text, zone_text
from clustlife_nb.viz.shapes.view import NO_POSITIONS, View, view_of

_DIMS = ["time", "members"]
_HEIGHT = 260
_MARK = 9  # Pixels.
_MOST_SINGLES = 150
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
    ds = around(ds, id)
    ticks, sizes = np.unique(_members(ds, id)["tick"], return_counts=True)
    story, clock = _story(ds, id, events), Clock(ds)
    # A size holds until the next tick, which is when a change is noticed.
    edges = np.append(clock.ticks, clock.ticks[-1] + 1)[ticks[0] : ticks[-1] + 2]
    changes = np.flatnonzero(np.diff(sizes, prepend=0, append=0))
    x, y = clock.times(edges[changes]).repeat(2)[1:-1], sizes[changes[:-1]].repeat(2)
    area = theme.styled(parts.areas([(x, 0.0 * y, y)], _DIMS, SLATE), alpha=0.3)
    curve = line(x, y, _DIMS, SLATE)

    margin = 0.03 * (edges[-1] - edges[0])
    marks, note = _merged(story), _ends(story)
    single = marks["relation"].isin(SINGLES)
    if single.sum() > _MOST_SINGLES:
        marks = marks[~single]
        note += " T_ENTER and T_LEAVE are too many to mark."
    tick = ds.indexes["time"].get_indexer(pd.Index(marks["time"]))
    padded = np.pad(sizes, 1)
    level = np.maximum(padded[tick - ticks[0]], padded[tick - ticks[0] + 1])
    member_height = 0.72 * _HEIGHT / sizes.max()
    across = (clock.ticks[tick] - edges[0]) / (edges[-1] - edges[0] + 2 * margin) * theme.WIDTH
    lowest = np.column_stack([across, level * member_height + _MARK])
    stacked = lowest[:, None] + [[0, k * (_MARK + 1)] for k in range(4)]
    stacked[stacked[..., 1] > _HEIGHT - _MARK / 2] = np.nan
    height = place(stacked, np.tile([_MARK - 2, _MARK], (len(marks), 1)))[:, 1]
    marks = marks.assign(x=marks["time"], y=height / member_height)
    note += NO_ROOM if marks["y"].isna().any() else ""
    every = int(round_below(max(sizes.max() / 2.5, 1)))
    return theme.framed(
        hv.Overlay(
            [area, curve, *parts.event_marks(marks.dropna(subset="y"), clock, _DIMS, _MARK + 1)]
        ),
        f"The life of cluster {id}",
        note=note,
        height=_HEIGHT,
        **clock.axis(edges[0] - margin, edges[-1] + margin),
        ylim=(0, _HEIGHT / member_height),
        yticks=[(n, f"{n:,}") for n in range(0, int(_HEIGHT / member_height) + 1, every)],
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
    members, title = _members(own, id), f"The path of cluster {id}"
    story = _story(own, id, events)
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

    marks = _merged(story)
    marks[["x", "y"]] = view.project(marks[list(axes_of(ds))].to_numpy())
    marks = marks[~marks["relation"].isin(SINGLES)]
    kept = uncrowded(marks[["x", "y"]].to_numpy() / view.pixel, np.full((len(marks), 2), 9))
    first, last = (time_text(ds, time) for time in own["time"].values[tick[[0, -1]]])
    note = f"From {first.removesuffix(zone_text(ds)).strip()} to {last}. {_ends(story)}"
    note += " Black: its centre. Thin lines: its members"
    note += "." if every == 1 else f", at one tick in {every}."
    layers = [
        *backdrop_layers(ds, view, backdrop),
        theme.styled(line(track_x, track_y, view.dims, SLATE, 1), alpha=0.45),
        *outline_layers(ends, view),
        line(centre_x, centre_y, view.dims, SLATE, 3.5),
        line(centre_x, centre_y, view.dims, theme.INK, 1),
        *parts.event_marks(marks.iloc[kept], Clock(ds), view.dims, 12),
        parts.labels(_end_labels(ends, view), view.dims),
    ]
    return on_map(layers, view, title, note + (NO_ROOM if len(kept) < len(marks) else ""))


def _members(ds: xr.Dataset, id: int) -> Columns:
    def own_rows(frames: Frames) -> Columns:
        own = frames.where(frames.cluster == id)
        return {"tick": own.ticks, "trajectory": own.trajectory, "points": own.points}

    return collect(own_rows, ds, "Listing members")


def _story(ds: xr.Dataset, id: int, events: pd.DataFrame | None) -> pd.DataFrame:
    events = relate(ds) if events is None else events
    return events[(events["cluster"] == id) & ~events["relation"].isin(REPEATS)]


def _merged(story: pd.DataFrame) -> pd.DataFrame:
    """One row for like events at a tick, the weightier relations first."""
    keys = ["time", "relation", "censored"]
    merged = story.assign(n_members=story.groupby(keys)["n_members"].transform("sum"))
    merged = merged.drop_duplicates(keys)
    relation = merged["relation"]
    return merged.iloc[np.lexsort([relation.isin(SINGLES), ~relation.isin(BIRTHS + DEATHS)])]


def _ends(story: pd.DataFrame) -> str:
    """How the cluster began and ended, in words."""
    told = []
    for relations, how, towards, edge in (
        (BIRTHS, "Born by", "from", "There from the first tick."),
        (DEATHS, "Ended by", "into", "Still there at the last tick."),
    ):
        rows = story[story["relation"].isin(relations)].itertuples()
        told += [f"{how} {parts.event_text(row, towards)}." for row in rows] or [edge]
    return " ".join(told)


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
    reach = [(way * (ys - y)).max() for way, ys, y in zip(side, ends["ys"], ends["y"], strict=True)]
    away = np.maximum(reach, 8 * view.pixel[1]) + 8 * view.pixel[1]
    return ends.assign(y=ends["y"] + side * away, text=["first", "last"])
