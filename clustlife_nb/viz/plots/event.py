"""One event: before and after."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.analysis.events import relate
from clustlife_nb.core.relations import ARRIVING
from clustlife_nb.model.blocks import frames_of
from clustlife_nb.model.dataset import axes_of, tick_of, tracked
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots import parts
from clustlife_nb.viz.plots.alluvial import alluvial
from clustlife_nb.viz.plots.frame import map_frame
from clustlife_nb.viz.plots.maps import map_layers
from clustlife_nb.viz.plots.view import on_map, view_of

_SIDE = 380


def event(ds: xr.Dataset, row: Any, *, tiles: bool = False) -> Any:
    """Maps of the ticks before and after an event, with a ring round each of its members.

    `row` is a row of `relate()`, or its place there. Without positions, the result is an
    alluvial diagram of the two ticks. `tiles` is as in `map`.

    >>> ds = cl.datasets.load("figure7b")
    >>> ds = ds.clusters.detect(ds.attrs["suggested_eps"])
    >>> plot = ds.clusters.plot.event(ds.clusters.relate().iloc[0])
    """
    ds = tracked(ds)
    row = _row(ds, row)
    tick = tick_of(ds, row.time)
    pair = parts.between(ds, max(tick - 1, 0), tick + 1)
    frames = frames_of(pair)
    concerned = [row.cluster, *row.others]
    if not tick or not np.isin(concerned, frames.cluster).all():
        raise ValueError("This event is not of this Dataset. Take a row of ds.clusters.relate().")
    towards = "from" if row.relation in ARRIVING else "into"
    told = f"Cluster {row.cluster}: {parts.event_text(row, towards)}"
    if not axes_of(ds):
        return theme.styled(alluvial(pair, concerned), title=told)

    members = parts.places_of(ds, row.members)
    wanted = np.isin(frames.cluster, concerned) | np.isin(frames.trajectory, members)
    view = view_of(ds, frames.points[wanted], tiles=tiles, side=_SIDE)
    ringed = ds.indexes["trajectory"].take(members).astype(str)
    panels = []
    for at, when in enumerate(("Before", "After")):
        frame = map_frame(pair, at, view, trail=1, sizes=True)
        lost = len(members) - frame.points["trajectory"].isin(ringed).sum()
        note = f"{told}. Ringed: {parts.counted(len(members), 'member')}"
        note += f", {lost:,} without a position." if lost else "."
        layers = map_layers(frame, view, ringed)
        panels.append(
            on_map(layers, view, f"{when}: {parts.time_text(ds, pair['time'].values[at])}", note)
        )
    return theme.side_by_side(panels, 2)


def _row(ds: xr.Dataset, row: Any) -> Any:
    if isinstance(row, Integral):
        events = relate(ds)
        if not -len(events) <= int(row) < len(events):
            raise ValueError(f"There is no event {row}: ds.clusters.relate() has {len(events)}.")
        return events.iloc[row]
    if isinstance(row, pd.DataFrame) and len(row) == 1:
        row = row.iloc[0]
    if isinstance(row, pd.DataFrame) or not hasattr(row, "members"):
        raise ValueError("Give one row of ds.clusters.relate(), such as events.iloc[0].")
    return row
