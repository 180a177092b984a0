"""Who is at a place, who comes and goes, and who is on the way."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import ground_length, to_cartesian
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.neighbours.pairs import rows_beside
from clustlife_nb.core.traffic.detectors import SAME_WAY
from clustlife_nb.datamodel.blocks import Columns, collect, without_clusters
from clustlife_nb.datamodel.checks import positioned
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.datamodel.time_axis import has_datetimes, speed_of, step_of
from clustlife_nb.places.areas import Area, Places, areas_of
from clustlife_nb.tables.columns import as_table, local_columns

_COUNTS = "present", "stopped", "arrived", "left", "approaching"
# One that is farther off than both of these may well be on its way to somewhere else.
_SOON, _SOON_STEPS = pd.Timedelta("10min"), 3


def occupancy(ds: xr.Dataset, places: Places, radius: float | None = None) -> pd.DataFrame:
    """Count the trajectories at each place and tick, and those that come and go.

    This counts single trajectories, whether or not they are in a cluster, so it needs no `detect`.

    Parameters
    ----------
    places
        A table of `hotspots` or `jams`, or your own table with `lon` and `lat` or `x` and `y`. Or a
        dict from names to points or Shapely polygons, or a GeoDataFrame. A table's column `place`
        or `name` gives the names, and otherwise its index does. Places may overlap.
    radius
        How far a place reaches from its point, or beyond its polygon. Default: the radius that
        `hotspots` or `jams` was given, or else `eps`; and nothing beyond a polygon.

    Returns
    -------
    pandas.DataFrame
        A row for each `place` and `time`, with these columns. They are missing at a tick at which
        no trajectory has a position anywhere, so that a gap in the data lowers no mean.

        - `present`: the trajectories that are there.
        - `stopped`: those of them that `motion` found to be stopped. It is missing without that.
        - `arrived`, `left`: those that crossed the edge since the tick before. One whose signal
          is lost or found there does neither.
        - `approaching`: those outside that head for the place, to within 45 degrees, and at their
          pace would be there in 10 minutes, or in three steps if that is longer.
        - `speed`: the mean speed of those present, since the tick before.
        - `local_time`: `time` on the wall clock, if the zone is known.

    See Also
    --------
    hotspots : The places where stopped clusters recur.
    plot.hours : The number present, by day and hour.

    Examples
    --------
    >>> town = cl.datasets.load("town")
    >>> airport = town.clusters.occupancy({"Airport": (2500, 1900)}, radius=100)
    >>> airport.groupby(airport["local_time"].dt.day_name())["present"].mean().round().to_dict()
    {'Friday': 14.0, 'Saturday': 3.0}
    """
    areas = areas_of(positioned(ds), places, radius)
    ds = without_clusters(positioned(ds))
    soon = max(_SOON / step_of(ds), _SOON_STEPS) if has_datetimes(ds) else _SOON_STEPS
    job = Job("Counting at places", variables=["moving"] if "moving" in ds else [])
    found = collect(partial(_count, areas=list(areas.values()), soon=soon), ds, job)
    ticks = np.tile(found.pop("tick"), len(areas))
    series = {name: by_tick.T.ravel() for name, by_tick in found.items()}
    names = pd.Index(list(areas), tupleize_cols=False) if areas else pd.RangeIndex(0)
    columns = {
        "place": names.repeat(ds.sizes["time"]),
        "time": ds["time"].values[ticks],
        **{name: series[name] for name in _COUNTS},
        "speed": speed_of(ds, series["travelled"], ticks),
        **local_columns(ds, "time", ticks),
    }
    return as_table(ds, columns)


def _count(frames: Frames, areas: Sequence[Area], soon: float) -> Columns:
    """Give arrays with a row for each tick and a column for each area."""
    points, geographic, ticks = frames.points[:, :2], frames.geographic, frames.ticks
    xyz, before = to_cartesian(points, geographic), rows_beside(frames)[0]
    has_step = before >= 0
    before = np.where(has_step, before, np.arange(len(before)))
    travelled = ground_length(xyz - xyz[before], geographic)
    reach = soon * travelled
    found = {
        name: np.full((frames.n_ticks, len(areas)), np.nan) for name in (*_COUNTS, "travelled")
    }

    for k, area in enumerate(areas):
        centre = to_cartesian(area.centre[None], geographic)[0]
        rows = np.flatnonzero(_could_reach(xyz, reach, centre, area.extent + area.margin))
        away, was_away = (area.outside(points[each], geographic) for each in (rows, before[rows]))
        is_in, was_in, closing = away <= 0, was_away <= 0, was_away - away
        is_coming = (closing >= SAME_WAY * travelled[rows]) & (away <= soon * closing)
        chosen = {
            "present": is_in,
            "arrived": is_in & ~was_in,
            "left": was_in & ~is_in,
            "approaching": is_coming & ~is_in,
        }
        if "moving" in frames.values:
            chosen["stopped"] = is_in & (frames.values["moving"][rows] == 0)
        for name, is_chosen in chosen.items():
            found[name][:, k] = np.bincount(ticks[rows[is_chosen]], minlength=frames.n_ticks)
        timed = rows[is_in & has_step[rows]]
        mean_step = pd.Series(travelled[timed]).groupby(ticks[timed]).mean()
        found["travelled"][mean_step.index, k] = mean_step

    for by_tick in found.values():
        by_tick[np.diff(frames.offsets) == 0] = np.nan
    return {"tick": np.arange(frames.n_ticks), **found}


@kernel
def _could_reach(xyz: Array, reach: Array, centre: Array, radius: float) -> Array:
    """Tell which points are within their own `reach` of a ball, with room for rounding."""
    could = np.empty(len(xyz), np.bool_)
    for row in range(len(xyz)):
        x, y, z = xyz[row, 0] - centre[0], xyz[row, 1] - centre[1], xyz[row, 2] - centre[2]
        could[row] = x * x + y * y + z * z <= 1.001 * np.square(radius + reach[row])
    return could
