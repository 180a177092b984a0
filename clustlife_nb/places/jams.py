"""Jams: stretches of road where the traffic is far slower than it usually is there."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import from_cartesian, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.memory import most_rows
from clustlife_nb.core.runs import ranges
from clustlife_nb.core.traffic.detectors import Readings, read_detectors
from clustlife_nb.core.traffic.jammed import held_up, label_jams, step_beside
from clustlife_nb.core.traffic.steps import VehicleSteps, vehicle_steps
from clustlife_nb.datamodel.arguments import Duration, duration_text, positive, whole_number
from clustlife_nb.datamodel.blocks import Columns, collect, map_blocks, without_clusters
from clustlife_nb.datamodel.checks import positioned
from clustlife_nb.datamodel.schema import axes_of, is_geographic, length_units
from clustlife_nb.datamodel.storage import storage_of
from clustlife_nb.datamodel.time_axis import clock_of, has_datetimes, step_of, ticks_lasting
from clustlife_nb.lives.fates import JAM_FATES
from clustlife_nb.places.episodes import episode_table
from clustlife_nb.tables.formation import headings
from clustlife_nb.tables.means import mean_places

_BYTES_EACH = 125  # Half of the peak for each position, as `most_rows` allows for twice that.
# In seconds:
_SHORTEST_STEP = 30  # Over less time, the error of GPS is as large as the advance of a queue.
_CYCLE = 120  # of a slow traffic light. A queue that outlasts two is more than a red light.
_PARKED = 1800  # A vehicle that stands for longer is not waiting for the road to clear.
_CROSSING = 10  # The time to drive a radius, as 150 m at 54 km/h. It scales numbered times.


class _Clock(NamedTuple):
    """The ticks that are used. With steps of 10 s it is every third, so a step spans three."""

    stride: int
    seconds: float  # of a step that is used
    slot: Array  # for each tick of the Dataset, the number of its steps since the first


def jams(
    ds: xr.Dataset,
    radius: float,
    *,
    min_members: int = 4,
    min_duration: Duration | None = None,
    slowdown: float = 3,
) -> pd.DataFrame:
    """Find the road jams: where the traffic going one way is far slower than it usually is there.

    This needs neither a map nor `detect`. The usual speed of each place is learned from the data,
    so the data must also hold times at which the road was free. Ranks and car parks are no jams,
    since other vehicles drive past them, or since they are never fast.

    Parameters
    ----------
    radius
        Vehicles this close are on the same stretch of road. Take 100 to 200 m for steps of 30 s,
        and 300 m for steps of some minutes. Keep it over ten times the error of a position.
    min_members
        The fewest slow vehicles within `radius` that make a jam.
    min_duration
        Shorter jams are left out. Default: 4 minutes, which is two cycles of a traffic light.
    slowdown
        How many times slower than usual a vehicle and the traffic around it must both be.

    Returns
    -------
    pandas.DataFrame
        A row for each `jam`, in order of start, with these columns.

        - `start`, `end`, `duration`: its first and last tick, and their difference plus a step.
        - `lon`, `lat` or `x`, `y`: the middle of the stretch of road.
        - `mean_members`, `max_members`, `peak_time`: how many it held at once.
        - `heading`: the way that they went, in degrees clockwise from north or from +y.
        - `length`: the most that they were spread out along that heading at one tick.
        - `n_trajectories`: how many were ever in it.
        - `speed`, `usual_speed`: their mean speed, and that of the road when it is free. Both are
          in m/s for lon/lat and datetimes.
        - `delay`: the time that they lost against the usual speed, all added up.
        - `fate`: "broke up" if it ended as several parts, and else "cleared".
        - `left_censored`, `right_censored`: that end is at the data's edge, or its vehicles
          were lost and no other showed that the road was free.
        - `sizes`: its vehicles at each tick.
        - `local_start`: `start` on the wall clock, if the zone is known.

        `attrs["methods"]` describes the method and its settings, for a paper.

    See Also
    --------
    congestion : Queues and crowds of any kind, on a road or not.
    survival : How long the jams last.
    plot.congestion_map : Where they were.

    Examples
    --------
    >>> jams = cl.datasets.load("town").clusters.jams(150)
    >>> jams.nlargest(2, "delay")[["duration", "fate"]]
               duration     fate
    jam
    10  0 days 02:10:30  cleared
    13  0 days 01:37:30  cleared
    """
    return find_jams(ds, radius, min_members, min_duration, slowdown)[0]


def find_jams(
    ds: xr.Dataset, radius: float, min_members: int, min_duration: Duration | None, slowdown: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the table of `jams`, and the `episode` of each jammed `trajectory` at each `tick`."""
    ds = without_clusters(positioned(ds))
    radius, min_members = positive("radius", radius), whole_number("min_members", min_members, 1)
    if positive("slowdown", slowdown) <= 1:
        raise ValueError(f"slowdown must be above 1, such as 3, but is {slowdown!r}.")
    _refuse_too_many(ds)
    found = collect(_positions, ds, "Reading positions")
    clock = _clock(ds, found, radius)
    min_ticks = math.ceil(2 * _CYCLE / clock.seconds * clock.stride - 1e-9)
    if min_duration is not None:
        min_ticks = ticks_lasting(ds, "min_duration", min_duration)

    slot, reach = clock.slot[found["tick"]], radius / 2
    used = slice(None) if clock.stride == 1 else slot % clock.stride == 0
    xyz, tick, trajectory = found["xyz"][used], slot[used] // clock.stride, found["who"][used]
    steps = vehicle_steps(xyz, tick, trajectory, reach, int(_PARKED / clock.seconds))
    # In a short step a light may be red throughout, so the steps beside it count too.
    read = read_detectors(steps, radius, float(slowdown), window=int(clock.seconds < _CYCLE))
    held, is_dense = held_up(steps, read, reach, slowdown, min_members)

    labels = label_jams(steps.take(held), radius, patience=int(_CYCLE / clock.seconds))
    members = _members(steps, held, is_dense, labels, min_members, min_ticks / clock.stride)
    points = from_cartesian(steps.middle[members["step"]], is_geographic(ds))
    axes = list(axes_of(ds))
    members[axes] = points[:, : len(axes)]
    own_columns = _measures(ds, clock, steps, read, members) | _ends(steps, read, held, members)
    jammed = _at_each_tick(clock, members)
    table = episode_table(ds, jammed, own_columns).rename_axis("jam")
    # The mean of a long jam on a bend lies off the road, so take that of its middle stretch.
    middle = members[_is_in_the_middle(steps, members, radius)]
    table = table.assign(**mean_places(ds, middle[axes], middle["episode"], np.ones(len(middle))))
    table.attrs["radius"] = radius  # For `occupancy`.
    table.attrs["methods"] = _methods(ds, clock, radius, slowdown, min_members, min_ticks)
    return table, jammed[["episode", "tick"]].assign(trajectory=steps.trajectory[jammed["step"]])


def _refuse_too_many(ds: xr.Dataset) -> None:
    """Usual speeds are taken over all the time, so all positions must fit in memory at once."""
    most = most_rows(_BYTES_EACH)
    if storage_of(ds).n_rows <= most:
        return
    counts = map_blocks(lambda frames, block: len(block.own(frames).points), ds, "Counting")
    if (n_positions := sum(counts)) > most:
        raise ValueError(
            f"jams holds all {n_positions:,} positions in memory, and there is room for {most:,}. "
            "Take fewer days at a time, or resample to a step of 30 s or more."
        )


def _positions(frames: Frames) -> Columns:
    xyz = to_cartesian(frames.points, frames.geographic)
    return {"tick": frames.ticks, "who": frames.trajectory, "xyz": xyz}


def _clock(ds: xr.Dataset, found: Columns, radius: float) -> _Clock:
    step = step_of(ds).total_seconds() if has_datetimes(ds) else step_of(ds)
    slot, seconds = np.round(clock_of(ds) / step).astype(np.int64), step
    if not has_datetimes(ds):
        # Numbers have no unit, so the speed of the fleet has to tell how long a step is.
        speed = vehicle_steps(found["xyz"], slot[found["tick"]], found["who"], radius, 2**62).speed
        seconds = _CROSSING * (speed @ speed / speed.sum() / radius if speed.any() else 1)
    stride = max(round(_SHORTEST_STEP / seconds), 1)
    return _Clock(stride, seconds * stride, slot)


def _members(
    steps: VehicleSteps,
    held: Array,
    is_dense: Array,
    labels: tuple[Array, Array],
    min_members: int,
    min_steps: float,
) -> pd.DataFrame:
    """List the steps in jams. A jam lasts from its first dense step to its last."""
    jam, part = labels
    columns = {
        "step": held,
        "tick": steps.tick[held],
        "jam": jam,
        "part": part,
        "is_dense": is_dense,
    }
    table = pd.DataFrame(columns)
    dense_ticks = table["tick"].where(is_dense).groupby(jam)
    first, last = dense_ticks.transform("min"), dense_ticks.transform("max")
    total_speed = pd.Series(steps.speed[held]).groupby(jam).transform("sum")
    table = table.assign(first=first, last=last, total_speed=total_speed)
    table = table[table["tick"].between(first, last) & (last - first + 1 >= min_steps)]
    sizes = table.groupby(["jam", "tick"])["step"].transform("size")
    table = table[sizes.groupby(table["jam"]).transform("max") >= min_members]
    # Jams that start together are told apart by what they are like, and never by their ids.
    order = table.groupby(["first", "last", "total_speed", "jam"]).ngroup()
    return table.assign(episode=order).reset_index(drop=True)


def _at_each_tick(clock: _Clock, members: pd.DataFrame) -> pd.DataFrame:
    """Repeat each member's row at the ticks of the Dataset that its step spans."""
    slot = members["tick"].to_numpy() * clock.stride
    row, tick = ranges(clock.slot.searchsorted(slot), clock.slot.searchsorted(slot + clock.stride))
    return members.take(row).assign(tick=tick, n_members=1)


def _is_in_the_middle(steps: VehicleSteps, members: pd.DataFrame, radius: float) -> pd.Series:
    """Tell which members are within a radius of being the nearest to their jam's mean place."""
    xyz = pd.DataFrame(steps.middle[members["step"]])
    away = pd.Series(
        np.linalg.norm(xyz - xyz.groupby(members["episode"]).transform("mean"), axis=1)
    )
    return away <= away.groupby(members["episode"]).transform("min") + radius


def _measures(
    ds: xr.Dataset, clock: _Clock, steps: VehicleSteps, read: Readings, members: pd.DataFrame
) -> dict[str, object]:
    """Measure the road and the traffic of each jam."""
    rows, jam = members["step"].to_numpy(), members["episode"].to_numpy()
    own, usual = steps.take(rows), read.usual[rows]
    step = step_of(ds) * clock.stride
    per_step = step.total_seconds() if has_datetimes(ds) else step

    def means(values: Array) -> Array:
        return pd.DataFrame(values).groupby(jam).mean().to_numpy()

    heading, centre = means(own.heading), from_cartesian(means(own.middle), is_geographic(ds))
    direction = heading / np.linalg.norm(heading, axis=1, keepdims=True)
    along = pd.Series(np.einsum("ij,ij->i", own.middle, direction[jam])).groupby([jam, own.tick])
    return {
        "heading": headings(ds, {"shift": heading, "centre": centre}),
        "length": (along.max() - along.min()).groupby(level=0).max(),
        "n_trajectories": pd.Series(own.trajectory).groupby(jam).nunique(),
        "speed": means(own.speed)[:, 0] / per_step,
        "usual_speed": means(usual)[:, 0] / per_step,
        "delay": _lasting(ds, pd.Series(1 - own.speed / usual).groupby(jam).sum() * per_step),
    }


def _lasting(ds: xr.Dataset, lengths: pd.Series) -> pd.Series:
    return pd.to_timedelta(lengths.round(), "s").dt.as_unit("ns") if has_datetimes(ds) else lengths


def _ends(
    steps: VehicleSteps, read: Readings, held: Array, members: pd.DataFrame
) -> dict[str, object]:
    """Tell how each jam ended, and whether its start and its end were seen."""
    first, last = (members[members["tick"] == members[end]] for end in ("first", "last"))
    n_parts = last[last["is_dense"]].groupby("episode")["part"].nunique()
    return {
        "fate": pd.Categorical(np.where(n_parts > 1, "broke up", "cleared"), list(JAM_FATES)),
        "left_censored": _is_censored(steps, held, first, -1, read.n_free_before),
        "right_censored": _is_censored(steps, held, last, 1, read.n_free_after),
    }


def _is_censored(
    steps: VehicleSteps, held: Array, members: pd.DataFrame, way: int, n_free: Array
) -> pd.Series:
    """A step beyond these members, some of them are lost and no vehicle shows a free road."""
    rows = members["step"].to_numpy()
    beyond = step_beside(steps, rows, way)
    is_lost = beyond < 0
    shows_free = (~is_lost & ~np.isin(beyond, held)) | (n_free[rows] > 0)
    any_of = pd.DataFrame({"lost": is_lost, "free": shows_free}).groupby(
        members["episode"].to_numpy()
    )
    return any_of["lost"].any() & ~any_of["free"].any()


def _methods(
    ds: xr.Dataset, clock: _Clock, radius: float, slowdown: float, min_members: int, min_ticks: int
) -> str:
    step, shortest = (duration_text(step_of(ds) * n) for n in (clock.stride, min_ticks))
    parked = duration_text(step_of(ds) * clock.stride * int(_PARKED / clock.seconds))
    return (
        f"Road jams were found with clustlife_nb, without a map, from each vehicle's steps of "
        f"{step}. The speed of the traffic at a place was the time-mean speed of the vehicles "
        f"within {radius:g} {length_units(ds) or 'units'} that headed the same way, to within 45 "
        "degrees. Its usual speed was the 85th percentile of that over time. A vehicle was jammed "
        f"if it and the traffic were both {slowdown:g} times slower than usual. A jam needed "
        f"{min_members} slow vehicles, and {slowdown:g} times as many as the place had while its "
        f"traffic was free, and had to last {shortest}. We left out vehicles that stood for over "
        f"{parked} or were overtaken as they stood, and places whose usual speed was under half "
        "of the fleet's."
    )
