"""The distance between an event's parties, before and after it."""

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.blocks import between, frames_of
from clustlife_nb.datamodel.schema import names_of
from clustlife_nb.datamodel.settings import settings_of
from clustlife_nb.datamodel.time_axis import whole_ticks
from clustlife_nb.reporting.event_rows import EventRow, event_row
from clustlife_nb.reporting.evidence import fix_variables, length_text
from clustlife_nb.reporting.parties import longest_link, when_widest, widest_gap
from clustlife_nb.reporting.summary import settings
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots import parts
from clustlife_nb.viz.plots.charts import dots, line
from clustlife_nb.viz.shapes.map import is_bridged
from clustlife_nb.viz.shapes.palette import SLATE
from clustlife_nb.viz.shapes.scales import Clock, length_label

_TITLE = "Distance between the parties"
_DIMS = ["time", "distance"]
_FEWEST_TICKS, _MOST_TICKS = 6, 60  # On either side of the event.


def event_distance(
    ds: xr.Dataset, row: pd.Series, width: int = 330, height: int = 130
) -> hv.Overlay:
    """Draw the distance between the parties of a row of `relate` or `fission_fusion`.

    Of a shuffle, these are the parts of the largest party that divides.
    """
    event, own = event_row(ds, row), settings_of(ds)
    parties, has_separation = event.parties[0], not np.isnan(event.separation)
    widest = when_widest(ds, event.tick, parties, event.separation) if has_separation else None
    # As far as the ticks that decided the event, and its separation.
    deciding = sum(whole_ticks(ds, "window", each, 0) for each in (own.min_contact, *own.windows))
    span = int(np.clip(deciding, _FEWEST_TICKS, _MOST_TICKS))
    span = max(span, abs(widest[0] - event.tick) + 1) if widest else span
    first = max(event.tick - span, 0)
    ds, tick = between(ds, first, min(event.tick + span, ds.sizes["time"])), event.tick - first
    table = _distances(ds, event)
    if table["distance"].isna().all():
        message = "No two parties have a position then."
        return theme.nothing(message, _TITLE, width=width, height=height)

    clock, eps = Clock(ds), own.outer_eps or own.eps or 0
    start, stop = -0.5, len(table) - 0.5
    # Far from the event the parties may be so far apart that eps would lie on the axis.
    at_event = np.nanmax([*table["distance"][tick - 1 : tick + 1], event.separation, 0])
    highest = min(table["distance"].max(), max(5 * eps, 2 * at_event) or np.inf)
    top = 1.15 * max(highest, table["distance"].min(), eps) or 1
    step = clock.times([tick - 1, tick]), np.zeros(2), np.full(2, top)
    table["when"] = clock.tooltips(table["time"])
    layers = [
        parts.areas([step], _DIMS, theme.GRID_COLOUR),
        line(table["time"], table["distance"], _DIMS, SLATE, 1.5),
        dots(hv.Points(table, _DIMS), SLATE, 8, **parts.hover("when", "between", "distance")),
    ]
    note = f"The longest link that joins all {parties.n_parties}."
    if parties.n_parties == 2:
        note = "Between their nearest members."
    elif has_separation:
        note = f"The widest gap between one of the {parties.n_parties} and the others."
    note += " Shaded: the event."
    for name, radius, dash in ("eps", own.eps, "dashed"), ("outer_eps", own.outer_eps, "dotted"):
        if radius:
            look = {"line_dash": dash, "line_width": 1}, {"linestyle": dash, "linewidth": 0.7}
            layers.insert(1, theme.styled(hv.HLine(radius, kdims=_DIMS), *look, color=theme.INK))
            note += f" {dash.capitalize()}: {name}, {settings(ds)[name]}."
    if widest:
        mark = hv.Points(table.iloc[[widest[0] - first]], _DIMS, [])
        layers.append(dots(mark, theme.MARKS["SPLIT"].colour, 10))
    if has_separation:
        note += f" Separation{' (red)' if widest else ''}: {length_text(ds, event.separation)}."
    if table["bridged"].any():
        layers.append(dots(hv.Points(table[table["bridged"]], _DIMS, []), "white", 3.5))
        note += " Hollow: a bridged position."
    return theme.framed(
        hv.Overlay(layers),
        _TITLE,
        note=note,
        width=width,
        height=height,
        **clock.axis(start, stop),
        ylim=(0, top),
        ylabel=length_label(ds, "distance"),
        show_frame=False,
    )


def _distances(ds: xr.Dataset, event: EventRow) -> pd.DataFrame:
    """Give a row for each tick, with the two trajectories that the distance is between."""
    # A separation leaves out the places of those whom smoothing holds in a cluster from afar.
    as_separation, parties = not np.isnan(event.separation), event.parties[0]
    frames, names = frames_of(ds, fix_variables(ds), all_positions=not as_separation), names_of(ds)
    measure = widest_gap if as_separation else longest_link
    frames = frames.where(np.isin(frames.trajectory, parties.places))
    bridged, rows = is_bridged(ds, frames), []
    for at in range(frames.n_ticks):
        if (link := measure(frames, at, parties)) is None:
            rows.append((np.nan, "", False))
            continue
        ends = (frames.ticks == at) & np.isin(frames.trajectory, [link.a, link.b])
        rows.append((link.length, f"{names[link.a]} and {names[link.b]}", bridged[ends].any()))
    table = pd.DataFrame(rows, columns=["distance", "between", "bridged"])
    return table.assign(time=ds["time"].values)
