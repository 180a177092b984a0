"""Put fixes onto universal time."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.resampling.interpolation import METHODS, count_positions
from clustlife_nb.core.resampling.tracks import TimedTracks
from clustlife_nb.datamodel.arguments import Duration, duration
from clustlife_nb.datamodel.schema import TIME_TO_FIX, make_dataset
from clustlife_nb.datamodel.storage import ragged_rows
from clustlife_nb.datamodel.time_axis import step_attribute
from clustlife_nb.io.fixes import as_fixes
from clustlife_nb.io.options import Options
from clustlife_nb.io.read import read
from clustlife_nb.resampling.bridging import plan_bridging
from clustlife_nb.resampling.fleet import (
    Fleet,
    InMemory,
    Parts,
    fleet_of,
    split_off_constants,
)
from clustlife_nb.resampling.gap_report import ask_about_stranded, find_gaps, gap_report
from clustlife_nb.resampling.kept import as_variable
from clustlife_nb.resampling.legs import Chunks, lazy_grids, ticks_per_chunk
from clustlife_nb.resampling.limits import (
    refuse_large_grid,
    refuse_many_positions,
    refuse_sparse_grid,
)
from clustlife_nb.resampling.notes import take_notes
from clustlife_nb.resampling.partitions import fleet_of_partitions
from clustlife_nb.resampling.schedules import ask_about, find_schedules
from clustlife_nb.resampling.timing import Moment, as_duration, put_on_clock, time_axis

if TYPE_CHECKING:
    import dask.dataframe as dd


def resample(
    fixes: pd.DataFrame | dd.DataFrame | Fleet,
    step: Duration | None = None,
    *,
    method: str = "guided",
    max_gap: Duration | None = None,
    parked: float | None = None,
    origin: Moment | None = None,
    ragged: bool = False,
    chunks: Chunks | None = None,
    **reading: Any,
) -> xr.Dataset:
    """Give every trajectory a position at the same ticks: a Dataset on (trajectory, time).

    Parameters
    ----------
    fixes
        What `cl.read` returns; or a Dask DataFrame, which is cleaned as `cl.read` would.
    step
        The time between ticks, such as "5min", or a number where times are numbers. Fixes that
        already share a regular clock need none.
    method
        Between fixes, a position is "linear" between the two, or the "next", "previous" or
        "nearest" fix (in a tie, the earlier). "guided" is linear too, but where fixes were missed
        the line bends as the tracks of near companions do, by a weight that is learned from the
        data.
    max_gap
        There is no position (NaN) between fixes that are farther apart than this. For "next",
        "previous" and "nearest", it is the longest time from a tick to its fix. The default is
        three times the trajectory's usual interval, and at least two steps. A burst of fixes counts
        as one fix. A trajectory that reports far more slowly than the fleet is bridged only where
        it stands still or goes straight. If the default would leave over a tenth of the fixes
        without a position, you must give a value.
    parked
        A radius, in metres for lon and lat. A gap of any length is bridged if the fixes at its two
        ends are at most this far apart: for devices that fall silent when they stand still.
    origin
        The time of one tick, from which the others follow. By default the ticks lie on the round
        times at which most fixes come, such as 03:00 and 07:00. Without such times, they are
        counted from the Unix epoch or 0. Where the fleet keeps several schedules, such as odd and
        even hours, it must be given, and the Dataset gets the coordinate `schedule` for
        `detect(by=)`.
    ragged
        List only the positions that exist, in place of a grid: for many short trips.
    chunks
        Make the grid with Dask, this many ticks at a time. "auto", the default for a Dask
        DataFrame, takes about a million positions at a time.
    **reading
        Keywords of `cl.read` for raw columns, such as `tz=` or `trajectory=`.

    Returns
    -------
    xarray.Dataset
        The variables `lon` and `lat`, or `x`, `y` and perhaps `z`, which are NaN where there is no
        position; and `time_to_fix`, the time from each position to its nearest fix, or to the one
        that the method chose, in seconds or the unit of numbered times. A kept column that changes
        within a trajectory is a variable too, and has the value of that same fix. Any other kept
        column is a coordinate on `trajectory`. The settings are in the attributes.

    See Also
    --------
    read : Make the fixes from files or a table.
    quality : Which `max_gap` was used, what it left out, and how far off a bridged position is.

    References
    ----------
    Portugal, Alencar and Cowan, "Cluster Lifecycle Analysis: Challenges, Techniques, and
    Framework", whose universal time is `method="next"`.

    Examples
    --------
    >>> import pandas as pd
    >>> fixes = cl.read(pd.DataFrame({"id": "a", "time": [0, 4], "x": [0, 8], "y": 0}))
    >>> cl.resample(fixes, 1)["x"].values
    array([[0., 2., 4., 6., 8.]])
    >>> cl.resample(fixes, 1, max_gap=3)["x"].values
    array([[ 0., nan, nan, nan,  8.]])
    >>> cl.resample(fixes, 1, chunks=2)["x"].chunks
    ((1,), (2, 2, 1))
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, but is {method!r}.")
    if chunks is None and not ragged and not isinstance(fixes, pd.DataFrame):
        chunks = "auto"
    if ragged and chunks is not None:
        raise ValueError("A ragged Dataset is held in memory. Give ragged= or chunks=, not both.")
    length = None if chunks is None else ticks_per_chunk(chunks)
    fleet, constants = split_off_constants(_as_fleet(fixes, reading))
    notes = take_notes(fleet)
    tracks, timing = put_on_clock(fleet, step, origin, max_gap, parked)

    n_ticks = timing.clock.n_ticks
    count = partial(_n_positions, tracks, method, n_ticks)
    if ragged:
        refuse_many_positions(fleet, n_ticks, count)
    elif chunks is None:
        refuse_large_grid(fleet, n_ticks, count)
    elif length is None:
        refuse_sparse_grid(fleet, n_ticks, count)
    schedules = find_schedules(fleet, timing, [*fleet.kept, *constants])
    if schedules and origin is None:
        ask_about(schedules, fleet, tracks, timing)
    gaps = find_gaps(tracks, timing, method)
    if max_gap is None:
        ask_about_stranded(gaps, fleet, timing)
    if chunks is None and not isinstance(tracks, InMemory):  # Companions are in other parts.
        tracks = InMemory(TimedTracks.joined(tracks.compute()))
    bridging = plan_bridging(tracks, timing, method)
    if chunks is None and isinstance(tracks, InMemory):
        frames, bridging = bridging.all_positions(tracks.part)
        spread = partial(frames.to_grid, n_trajectories=len(fleet.names), fill=np.nan)
        arrays = frames.points.T if ragged else map(spread, frames.points.T)
        columns = dict(zip(fleet.variables, arrays, strict=True))
    else:
        columns, bridging = lazy_grids(fleet, tracks, timing, bridging, length)
    ds = make_dataset(
        fleet.names,
        time_axis(timing.clock, fleet.time_dtype),
        {name: columns[name] for name in (*fleet.axes, TIME_TO_FIX)},
        step=step_attribute(as_duration(timing.clock.step, fleet.datetimes)),
        method=method,
        max_gap=max_gap and step_attribute(duration("max_gap", max_gap, fleet.datetimes)),
        parked=timing.parked,
        gap_report=gap_report(fleet, gaps, timing, bridging),
        **notes(),
    )
    if ragged:
        ds = ds.assign(ragged_rows(ds, frames))
    for name, levels in fleet.kept.items():
        ds[name] = as_variable(ds[fleet.axes[0]].dims, columns[name], levels)
        ds[name].attrs["long_name"] = name
    for name, values in constants.items():
        ds.coords[name] = "trajectory", values, {"long_name": name}
    if schedules:
        described = {"long_name": "a time at which the trajectory's fixes are due"}
        ds.coords[schedules.name] = "trajectory", schedules.coordinate(), described
    return ds


def _as_fleet(fixes: pd.DataFrame | dd.DataFrame | Fleet, reading: dict[str, Any]) -> Fleet:
    if isinstance(fixes, Fleet):  # From `read_lazily`.
        return fixes
    if hasattr(type(fixes), "map_partitions") and hasattr(fixes, "columns"):
        return fleet_of_partitions(fixes, Options(**reading))
    if not isinstance(fixes, pd.DataFrame):
        raise ValueError(f"resample takes what cl.read returns, not a {type(fixes).__name__}.")
    return fleet_of(read(fixes, **reading) if reading else as_fixes(fixes))


def _n_positions(tracks: Parts[TimedTracks], method: str, n_ticks: int) -> int:
    return sum(tracks.map(lambda part: count_positions(part, method, n_ticks)).compute())
