"""The clusters tick by tick: snapshots, flows and memberships."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.analysis.columns import as_table, position_columns
from clustlife_nb.core.flows import BACK, FORWARD, count_flows, other_ids
from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import (
    EARTH_RADIUS,
    from_cartesian,
    ground_length,
    run_means,
    to_cartesian,
    to_chord,
)
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.motion import stop_or_move
from clustlife_nb.core.runs import owners
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.model.blocks import Columns, collect
from clustlife_nb.model.dataset import axes_of, is_geographic, speed_of, tracked


def snapshots(ds: xr.Dataset) -> pd.DataFrame:
    """A row for each cluster at each tick.

    After `time`, `cluster`, `n_members` and the centre come `extent`, from the centre to the
    farthest member, and `speed`: the mean displacement of the members that the cluster also had
    at the tick before, per second (per unit where times are numbers). So a parked cluster that
    gains members has no speed.

    >>> ds = cl.datasets.load("figure7a")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.snapshots()["n_members"].tolist()
    [40, 32, 4, 4]
    """
    ds = tracked(ds)
    found = snapshot_columns(ds)
    times = ds["time"].values
    columns = {"time": times[found["tick"]], "cluster": found["cluster"]}
    columns["n_members"] = found["n_members"]
    if axes_of(ds):
        columns |= position_columns(ds, found["centre"])
        columns["extent"] = found["extent"]
        travelled = ground_length(found["shift"], is_geographic(ds))
        columns["speed"] = speed_of(ds, travelled, found["tick"])
        if "moving" in ds:
            columns["moving"] = cluster_motion(ds, found)
    return as_table(ds, columns)


def flows(ds: xr.Dataset) -> pd.DataFrame:
    """A row for each flow: `n_members` go from `source` at the tick before to `target` at `time`.

    A cluster's flow to itself is listed. So are flows from and to no cluster (-1) and no
    position (-2), so the flows of a snapshot add up to its members.

    >>> ds = cl.datasets.load("figure7a")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.flows()
       time  source  target  n_members
    0     1       0       0         32
    1     1       0       1          4
    2     1       0       2          4
    """
    ds = tracked(ds)
    found = collect(_flows, ds, "Counting flows")
    return as_table(ds, {"time": ds["time"].values[found.pop("tick")], **found})


def memberships(ds: xr.Dataset) -> pd.DataFrame:
    """A row for each member of a cluster at each tick: `time`, `trajectory`, `cluster`, position.

    >>> ds = cl.datasets.load("figure7a")
    >>> len(ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.memberships())
    80
    """
    ds = tracked(ds)
    found = collect(_memberships, ds, "Listing members")
    columns = {
        "time": ds["time"].values[found["tick"]],
        "trajectory": ds.indexes["trajectory"].take(found["trajectory"]),
        "cluster": found["cluster"],
    }
    return as_table(ds, columns | position_columns(ds, found["points"]))


def snapshot_columns(ds: xr.Dataset) -> Columns:
    """The snapshots as arrays, sorted by tick and cluster. `shift` is a Cartesian vector."""
    return collect(_snapshots, ds, "Measuring clusters")


def cluster_motion(ds: xr.Dataset, found: Columns) -> Array:
    """For each snapshot: 1 moving, 0 stopped, NaN unknown, along the path that its shifts trace."""
    order = np.argsort(found["cluster"], kind="stable")
    shifts = found["shift"][order]
    follows = ~np.isnan(shifts[:, 0])
    # Summed for each cluster on its own, so that the others' paths add no rounding.
    path = pd.DataFrame(np.nan_to_num(shifts)).groupby(found["cluster"][order]).cumsum()
    radius = np.full(len(order), to_chord(ds.attrs["cluster_radius"], is_geographic(ds)))
    moving = np.empty(len(order), np.float32)
    shortest = int(ds.attrs["min_stop_ticks"])
    moving[order] = stop_or_move(np.array(path, float, order="C"), follows, radius, shortest)
    return moving


def _snapshots(frames: Frames) -> Columns:
    found = find_snapshots(frames)
    snapshot = owners(found.offsets)
    xyz = to_cartesian(frames.points.take(found.rows, axis=0), frames.geographic)
    centre = run_means(xyz, found.offsets)
    if frames.geographic:
        centre *= EARTH_RADIUS / np.linalg.norm(centre, axis=1, keepdims=True)
    reach = ground_length(xyz - centre[snapshot], frames.geographic)

    back = count_flows(frames, found, BACK)
    stayed = np.flatnonzero(back.other_row >= 0)
    stayed = stayed[frames.cluster[back.other_row[stayed]] == found.cluster[snapshot[stayed]]]
    member_at = np.empty(len(frames.points), np.int64)
    member_at[found.rows] = np.arange(len(found.rows))
    moves = np.full_like(xyz, np.nan)
    moves[stayed] = xyz[stayed] - xyz[member_at[back.other_row[stayed]]]

    columns = {
        "tick": found.tick,
        "cluster": found.cluster.astype(np.int64),
        "n_members": found.n_members,
        "centre": from_cartesian(centre, frames.geographic)[:, : frames.points.shape[1]],
        "extent": np.fmax.reduceat(reach, found.offsets[:-1]),
        "shift": run_means(moves, found.offsets),
    }
    return _sorted(columns, "tick", "cluster")


def _flows(frames: Frames) -> Columns:
    found = find_snapshots(frames)
    out, back = count_flows(frames, found, FORWARD), count_flows(frames, found, BACK)
    into = back.other < 0  # The others are among the flows out.
    columns = {
        "tick": [found.tick[out.own] + 1, found.tick[back.own[into]]],
        "source": [found.cluster[out.own], back.other[into]],
        "target": [other_ids(found, out.other), found.cluster[back.own[into]]],
        "n_members": [out.n_members, back.n_members[into]],
    }
    joined = {name: np.concatenate(parts, dtype=np.int64) for name, parts in columns.items()}
    return _sorted(joined, "tick", "source", "target")


def _memberships(frames: Frames) -> Columns:
    members = frames.where(frames.cluster >= 0)
    return {
        "tick": members.ticks,
        "trajectory": members.trajectory,
        "cluster": members.cluster.astype(np.int64),
        "points": members.points,
    }


def _sorted(columns: Columns, *keys: str) -> Columns:
    order = np.lexsort([columns[key] for key in reversed(keys)])
    return {name: column[order] for name, column in columns.items()}
