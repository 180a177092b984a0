"""One event: before and after."""

from numbers import Integral

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.relations.definitions import ARRIVING
from clustlife_nb.datamodel.blocks import between, frames_of
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import axes_of, names_of
from clustlife_nb.reporting.event_rows import event_row
from clustlife_nb.tables.events import relate
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.alluvial import alluvial
from clustlife_nb.viz.plots.backdrop import ground_layers
from clustlife_nb.viz.plots.charts import dots
from clustlife_nb.viz.plots.event_distance import event_distance
from clustlife_nb.viz.plots.map_axes import on_map
from clustlife_nb.viz.plots.maps import map_layers
from clustlife_nb.viz.shapes.backdrop import ground_of
from clustlife_nb.viz.shapes.herds import find_herds
from clustlife_nb.viz.shapes.life import event_text
from clustlife_nb.viz.shapes.map import cluster_labels, map_frame, names_among, trails_of
from clustlife_nb.viz.shapes.scales import time_text
from clustlife_nb.viz.shapes.view import following_views
from clustlife_nb.words import counted

_SIDE = 330
_KEYS = "Labels: cluster (members).", "Lines: where they came from."


def event(
    ds: xr.Dataset, row: int | pd.Series | pd.DataFrame, *, tiles: bool = False
) -> hv.Layout | hv.Overlay:
    """Draw maps of the ticks before and after an event, and the distance between its parties.

    Each of its members has a ring. A hollow dot is a bridged position, more than half a step from
    any fix. The third panel sets the distance against `eps` and `outer_eps`, for some ticks on
    either side. For a fission or a fusion, it also marks the row's `separation`.

    Parameters
    ----------
    row : pandas.Series or int
        A row of `relate()` or of `fission_fusion()`, or the number of a row of `relate()`.
    tiles : bool, default False
        Put map tiles from the web underneath, as in `map`.

    Returns
    -------
    holoviews.Layout
        Without positions, an alluvial diagram of the two ticks instead.

    See Also
    --------
    transition : The same two ticks as a diagram of the flows.
    explain : Why the event is what it is.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b")
    >>> ds = ds.clusters.detect(ds.attrs["suggested_eps"])
    >>> before, after, distance = ds.clusters.plot.event(ds.clusters.relate().iloc[0])
    >>> sorted(after.Labels.I["text"])
    ['1 (14)', '2 (13)', '3 (13)']
    """
    ds = tracked(ds)
    event = event_row(ds, _numbered(ds, int(row)) if isinstance(row, Integral) else row)
    pair, concerned, members = (
        between(ds, event.tick - 1, event.tick + 1),
        event.clusters,
        event.members,
    )
    told = event.title + (" (censored)" if event.row.censored else "")
    if event.is_relation:
        towards = "from" if event.row.relation in ARRIVING else "into"
        told = f"Cluster {event.row.cluster}: {event_text(event.row, towards)}"
    if not axes_of(ds):
        return theme.styled(alluvial(pair, concerned), title=told)

    frames = frames_of(pair)
    wanted = np.isin(frames.cluster, concerned) | np.isin(frames.trajectory, members)
    at_ticks = [frames.points[wanted & (frames.ticks == at)] for at in (0, 1)]
    views = following_views(ds, at_ticks, tiles=tiles, side=_SIDE)
    is_one_view = views[0] is views[1]
    ringed = names_among(ds, names_of(ds)[members])
    herds, maps = find_herds(ds), []
    backdrop = ground_layers(ground_of(ds, views[0]))
    for at, (when, view) in enumerate(zip(("Before", "After"), views, strict=True)):
        if view is not views[0]:
            backdrop = ground_layers(ground_of(ds, view))
        frame = map_frame(pair, at, view, trail=0, herds=herds)
        named = frame.clusters[frame.clusters["cluster"].isin(concerned)]
        texts = named["cluster"].astype(str) + " (" + named["n_members"].astype(str) + ")"
        points = frame.points[view.holds(frame.points[["x", "y"]].to_numpy())]
        frame = frame._replace(
            points=points,
            clusters=frame.clusters[frame.clusters["cluster"].isin(points["cluster"])],
            labels=cluster_labels(named, texts, view),
        )
        if at:
            after = frames.where((frames.ticks == 1) & np.isin(frames.trajectory, members))
            trails = trails_of(frames, after.trajectory, after.cluster, view, herds)
            frame = frame._replace(trails=trails)
        lost = len(members) - frame.points["trajectory"].isin(ringed).sum()
        note = f"Ringed: the event's {counted(len(members), 'member')}." if at else f"{told}."
        note += "\n" + (f"{lost:,} of its members without a position." if lost else _KEYS[at])
        title = f"{when}: {time_text(ds, pair['time'].values[at])}"
        layers = [*backdrop, *map_layers(frame, view, ringed)]
        if points["bridged"].any():
            bridged = points.loc[points["bridged"], ["x", "y"]].to_numpy()
            layers.append(dots(hv.Points(bridged, view.dims), "white", 3.5))
            note += " Hollow: bridged, with no fix near."
        if at and not is_one_view:
            note += " The map has moved with them."
        maps.append((layers, view, title, theme.note_lines(note, view.width)))
    # Under notes of unequal length, Bokeh would cut off the shorter plot's axis.
    longest = max(len(lines) for *_, lines in maps)
    panels = [
        on_map(layers, view, title, "\n".join([" "] * (longest - len(lines)) + lines))
        for layers, view, title, lines in maps
    ]
    distance = event_distance(ds, event.row, views[0].width)
    return theme.side_by_side([*panels, distance], 2, linked=is_one_view)


def _numbered(ds: xr.Dataset, number: int) -> pd.Series:
    events = relate(ds)
    if not -len(events) <= number < len(events):
        raise ValueError(f"There is no event {number}: ds.clusters.relate() has {len(events)}.")
    return events.iloc[number]
