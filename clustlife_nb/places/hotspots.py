"""Hotspots: places where stopped clusters recur."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import to_cartesian, to_chord
from clustlife_nb.core.neighbours.dbscan import dbscan
from clustlife_nb.datamodel.arguments import Duration, positive, whole_number
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.checks import positioned, tracked
from clustlife_nb.datamodel.schema import axes_of, is_geographic
from clustlife_nb.datamodel.settings import rules_of, settings_of
from clustlife_nb.datamodel.time_axis import (
    has_datetimes,
    hours_text,
    local_time,
    speed_of,
    step_of,
)
from clustlife_nb.places.episodes import find_episodes
from clustlife_nb.tables.columns import as_table
from clustlife_nb.tables.means import mean_places
from clustlife_nb.words import counted


def visits(
    ds: xr.Dataset,
    radius: float | None = None,
    *,
    min_visits: int = 2,
    min_duration: Duration | None = None,
) -> pd.DataFrame:
    """List each time that a cluster stopped somewhere. Needs `motion`.

    A visit goes on through merges and splits, and through a drift of less than `cluster_radius`
    a tick.

    Parameters
    ----------
    radius
        Visits at most this far apart are to the same place. Default: `eps`.
    min_visits
        The visits within `radius` of one that make it a hotspot, itself included, as in DBSCAN.
    min_duration
        Shorter visits are left out.

    Returns
    -------
    pandas.DataFrame
        A row for each `visit`: its `hotspot` or -1, its `local_start` on the wall clock of
        ``ds.attrs["timezone"]`` where times are datetimes, and the columns of `congestion`.

    See Also
    --------
    hotspots : A row for each place.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50).clusters.motion(20)
    >>> visits = ds.clusters.visits(200)
    >>> int(visits.loc[visits["max_members"].idxmax(), "local_start"].hour)  # Before the match.
    17
    """
    return _visits(ds, radius, min_visits, min_duration)[0]


def hotspots(
    ds: xr.Dataset,
    radius: float | None = None,
    *,
    min_visits: int = 2,
    min_duration: Duration | None = None,
) -> pd.DataFrame:
    """Find the places where stopped clusters recur. Needs `motion`.

    Parameters
    ----------
    radius
        Visits at most this far apart are to the same place. Default: `eps`.
    min_visits
        The visits within `radius` of one that make it a hotspot, itself included, as in DBSCAN.
    min_duration
        Shorter visits are left out.

    Returns
    -------
    pandas.DataFrame
        A row for each `hotspot`, the busiest first: its centre, `n_visits`, the
        `total_duration` for which any visit was on, and the `mean_members` and `max_members`
        present at once in that time. Where times are datetimes, `busiest_hour` is the local hour
        with most members, and `hourly_members` the mean number present in each of the 24, or NaN
        for an hour without data. `attrs["hours"]` says which clock the hours are on. If there are
        no hotspots, `attrs["note"]` says why.

    See Also
    --------
    visits : A row for each visit.
    occupancy : Who is at each place, tick by tick.

    Examples
    --------
    >>> ds = cl.datasets.load("city").clusters.detect(50).clusters.motion(20)
    >>> int(ds.clusters.hotspots(200, min_visits=1).loc[0, "busiest_hour"])  # The match.
    18
    """
    table, stopped = _visits(ds, radius, min_visits, min_duration)
    attrs = {"radius": table.attrs["radius"]}  # For `occupancy`.
    if not (table["hotspot"] >= 0).any():
        attrs["note"] = _why_none(ds, len(table), min_visits, min_duration)
    table = table[table["hotspot"] >= 0]
    stopped = stopped[stopped["hotspot"] >= 0]
    # Visits may overlap in time, so a place is measured tick by tick.
    ticks = stopped.groupby(["hotspot", "tick"])["n_members"].sum().groupby("hotspot")
    places = table.groupby("hotspot")
    load = table["mean_members"] * (table["duration"] / step_of(ds))
    columns = {
        **mean_places(ds, table[list(axes_of(ds))], table["hotspot"], load),
        "n_visits": places.size(),
        "total_duration": ticks.size() * step_of(ds),
        "mean_members": ticks.mean(),
        "max_members": ticks.max(),
    }
    index = places.size().index
    if has_datetimes(ds):
        present = np.zeros((len(index), 24))
        hour = local_time(ds, stopped["time"]).hour
        np.add.at(present, (stopped["hotspot"], hour), stopped["n_members"])
        with_data = ds["time"].values[collect(_ticks_with_data, ds, "Counting hours")["tick"]]
        n_watched = np.bincount(local_time(ds, with_data).hour, minlength=24)
        hourly = present / np.where(n_watched, n_watched, np.nan)
        columns["busiest_hour"] = np.nan_to_num(hourly).argmax(axis=1)
        columns["hourly_members"] = pd.Series(map(tuple, hourly.tolist()), index, object)
        attrs["hours"] = hours_text(ds)
    table = as_table(ds, columns, index)
    table.attrs |= attrs
    return table


def _why_none(ds: xr.Dataset, n_visits: int, min_visits: int, min_duration: Duration | None) -> str:
    if n_visits:
        return (
            f"Clusters stopped {counted(n_visits, 'time')}, but never {min_visits} times in one "
            "place. Try a larger radius, or min_visits=1."
        )
    if settings_of(ds).where == "moving":
        return (
            "A hotspot is where clusters stop, and these are only of moving trajectories. "
            "To see where they were, use plot.congestion_map(ds.clusters.lifetimes())."
        )
    if min_duration is not None:
        return f"No cluster stopped for {min_duration}. Try a shorter min_duration."
    return "No cluster stopped. Try a larger eps, or a larger error_radius in motion."


def _ticks_with_data(frames: Frames) -> Columns:
    return {"tick": np.flatnonzero(np.diff(frames.offsets))}


def _visits(
    ds: xr.Dataset, radius: float | None, min_visits: int, min_duration: Duration | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Find the visits, and their snapshots, each with its hotspot."""
    ds = tracked(positioned(ds))
    if "moving" not in ds:
        raise ValueError(
            "Hotspots need to know which clusters are stopped. "
            "First call ds = ds.clusters.motion(error_radius=...)."
        )
    reach = positive("radius", rules_of(ds).eps if radius is None else radius)
    needed = whole_number("min_visits", min_visits, 1)
    # A drift ends a stop for one tick. That must not make one long stay look like many visits.
    own = settings_of(ds)
    radii = np.full(ds.sizes["time"], own.cluster_radius or own.error_radius)
    limit = pd.Series(speed_of(ds, radii, np.arange(len(radii)))).bfill().to_numpy()
    table, stopped = find_episodes(ds, np.nextafter(limit, 0), 1, min_duration, stops=True)

    geographic = is_geographic(ds)
    xyz = to_cartesian(table[list(axes_of(ds))].to_numpy(), geographic)
    place = dbscan(xyz, np.array([0, len(xyz)]), float(to_chord(reach, geographic)), needed)[0]
    visit = stopped["episode"].to_numpy()
    load = stopped["n_members"].groupby(place[visit], sort=False).sum().drop(-1, errors="ignore")
    hotspot = load.sort_values(ascending=False, kind="stable").index.get_indexer(pd.Index(place))
    table.insert(0, "hotspot", hotspot)
    table.attrs["radius"] = reach
    if has_datetimes(ds):
        table = table.drop(columns="local_start", errors="ignore")
        table.insert(1, "local_start", local_time(ds, table["start"]))
    return table.rename_axis("visit"), stopped.assign(hotspot=hotspot[visit])
