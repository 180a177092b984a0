"""Moves: where each member of a cluster came from and went, and how fast the clusters go."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import ABSENT
from clustlife_nb.core.geometry import ground_length, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.flows import BACK, FORWARD
from clustlife_nb.core.seen.steps import Steps
from clustlife_nb.datamodel.blocks import Columns
from clustlife_nb.datamodel.schema import axes_of, is_geographic
from clustlife_nb.datamodel.steps import collect_steps
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.datamodel.time_axis import speed_of
from clustlife_nb.tables.snapshots import snapshots

_SHIFT = ["dx", "dy", "dz"]


def member_moves(ds: xr.Dataset) -> pd.DataFrame:
    """List the members at each tick, with their positions and their row of `snapshots`.

    A member was in `came_from` at the tick before and arrived at `speed`. It goes on at
    `next_speed`, and `went_to` is where it then is. Each of the two steps has its `Doubt`.
    """
    found = collect_steps(_moves, ds, Job("Measuring moves", after=1))
    points, shift, next_shift = found.pop("points"), found.pop("shift"), found.pop("next_shift")
    table, tick, geographic = pd.DataFrame(found), found["tick"], is_geographic(ds)
    table[list(axes_of(ds))], table[_SHIFT] = points, shift
    next_tick = (tick + 1) % ds.sizes["time"]
    return table.assign(
        snapshot=table.groupby(["tick", "cluster"]).ngroup(),
        speed=speed_of(ds, ground_length(shift, geographic), tick),
        next_speed=speed_of(ds, ground_length(next_shift, geographic), next_tick),
    )


def paced_snapshots(ds: xr.Dataset, moves: pd.DataFrame) -> pd.DataFrame:
    """List the snapshots with their `tick`, and with the speed by which to judge them slow.

    That is the lower of the cluster's own speed and its median member's, so neither jitter nor a
    few that pass through make a queue fast. At a cluster's first tick it is the lower of its
    next speed, and the speed of the members that came from clusters.
    """
    table = snapshots(ds).assign(tick=moves.groupby("snapshot")["tick"].first())

    def pace(moves: pd.DataFrame) -> Array:
        members = moves.groupby("snapshot")
        shift = members[_SHIFT].mean().reindex(table.index).to_numpy()
        own = speed_of(ds, ground_length(shift, is_geographic(ds)), table["tick"].to_numpy())
        return np.fmin(own, members["speed"].quantile(0.5, "lower").reindex(table.index).to_numpy())

    table["speed"] = pace(moves[moves["came_from"] == moves["cluster"]])
    following = table.groupby("cluster")["speed"].shift(-1)
    arriving = pace(moves[moves["came_from"] >= 0])
    speed = table["speed"].where(table["cluster"].duplicated(), np.fmin(following, arriving))
    # Where smoothing bridged all members, the cluster is as slow as it is on both sides.
    known = speed.groupby(table["cluster"])
    return table.assign(speed=np.fmax(known.ffill(), known.bfill()), bridged=speed.isna())


def _moves(steps: Steps) -> Columns:
    frames, order = steps.frames, np.argsort(steps.snapshots.rows, kind="stable")
    rows = steps.snapshots.rows[order]
    before, after = (steps.flows[way].other_row[order] for way in (BACK, FORWARD))

    def place(rows: Array) -> Array:
        xyz = to_cartesian(frames.points[rows], frames.geographic)
        return np.where(rows[:, None] >= 0, xyz, np.nan)

    return {
        "tick": frames.ticks[rows],
        "trajectory": frames.trajectory[rows],
        "cluster": frames.cluster[rows],
        "came_from": np.where(before >= 0, frames.cluster[before], ABSENT),
        "went_to": np.where(after >= 0, frames.cluster[after], ABSENT),
        "doubt_before": steps.doubt[BACK][order],
        "doubt_after": steps.doubt[FORWARD][order],
        "at_edge_before": steps.is_edge[frames.ticks[rows]],
        "at_edge_after": steps.is_edge[frames.ticks[rows] + 1],
        "points": frames.points[rows],
        "shift": place(rows) - place(before),
        "next_shift": place(after) - place(rows),
    }
