"""The distance between an event's parties, before and after it."""

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import ABSENT
from clustlife_nb.core.relations.definitions import DEFINITIONS
from clustlife_nb.datamodel.blocks import between, frames_of
from clustlife_nb.datamodel.schema import names_of
from clustlife_nb.datamodel.settings import settings_of
from clustlife_nb.datamodel.time_axis import tick_of, whole_ticks
from clustlife_nb.reporting.evidence import fix_variables
from clustlife_nb.reporting.parties import Parties, longest_link, parties_of
from clustlife_nb.reporting.summary import settings
from clustlife_nb.society.stays import places_of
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
    """Draw the distance between the parties of a row of `relate`, against eps."""
    tick, own = tick_of(ds, row.time), settings_of(ds)
    # As far as the ticks that decided the event.
    deciding = sum(whole_ticks(ds, "window", each, 0) for each in (own.min_contact, *own.windows))
    span = int(np.clip(deciding, _FEWEST_TICKS, _MOST_TICKS))
    first = max(tick - span, 0)
    ds, tick = between(ds, first, min(tick + span, ds.sizes["time"])), tick - first
    table, parties = _distances(ds, tick, row)
    if table["distance"].isna().all():
        message = "No two parties have a position then."
        return theme.nothing(message, _TITLE, width=width, height=height)

    clock, eps = Clock(ds), own.eps or 0
    start, stop = -0.5, len(table) - 0.5
    # Far from the event the parties may be so far apart that eps would lie on the axis.
    at_event = np.nanmax(table["distance"][tick - 1 : tick + 1].to_numpy(), initial=0)
    highest = min(table["distance"].max(), max(5 * eps, 2 * at_event) or np.inf)
    top = 1.15 * max(highest, table["distance"].min(), eps) or 1
    step = clock.times([tick - 1, tick]), np.zeros(2), np.full(2, top)
    table["when"] = clock.tooltips(table["time"])
    layers = [
        parts.areas([step], _DIMS, theme.GRID_COLOUR),
        line(table["time"], table["distance"], _DIMS, SLATE, 1.5),
        dots(hv.Points(table, _DIMS), SLATE, 8, **parts.hover("when", "between", "distance")),
    ]
    note = "Between their nearest members." if parties.n_parties == 2 else ""
    note = (note or f"The longest link that joins all {parties.n_parties}.") + " Shaded: the event."
    if eps:
        look = {"line_dash": "dashed", "line_width": 1}, {"linestyle": "--", "linewidth": 0.7}
        layers.insert(1, theme.styled(hv.HLine(eps, kdims=_DIMS), *look, color=theme.INK))
        note += f" Dashed: eps, {settings(ds)['eps']}."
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


def _distances(ds: xr.Dataset, tick: int, row: pd.Series) -> tuple[pd.DataFrame, Parties]:
    """Give a row for each tick, with the two trajectories that the distance is between."""
    frames, names = frames_of(ds, fix_variables(ds), all_positions=True), names_of(ds)
    both = frames.window(tick - 1, tick + 1)
    ids = both.to_grid(both.cluster, len(names), ABSENT)
    members = places_of(ds, row.members).tolist()
    parties = parties_of(ids, DEFINITIONS[row.relation], row.cluster, row.others, members)
    frames = frames.where(np.isin(frames.trajectory, parties.places))
    bridged, rows = is_bridged(ds, frames), []
    for at in range(frames.n_ticks):
        if (link := longest_link(frames, at, parties)) is None:
            rows.append((np.nan, "", False))
            continue
        ends = (frames.ticks == at) & np.isin(frames.trajectory, [link.a, link.b])
        rows.append((link.length, f"{names[link.a]} and {names[link.b]}", bridged[ends].any()))
    table = pd.DataFrame(rows, columns=["distance", "between", "bridged"])
    return table.assign(time=ds["time"].values), parties
