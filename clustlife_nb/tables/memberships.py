"""The table of memberships."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import axes_of, kept_names
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.tables.attributes import member_values, with_attributes
from clustlife_nb.tables.columns import as_table, position_columns, snapshot_rows, sorted_by
from clustlife_nb.tables.formation import places_in_group
from clustlife_nb.tables.snapshots import snapshot_columns


def memberships(ds: xr.Dataset) -> pd.DataFrame:
    """List the members of each cluster at each tick.

    Returns
    -------
    pandas.DataFrame
        A row for each member and tick: `time`, `trajectory`, `cluster`, the position, the
        member's place in the group, and each attribute that was kept. `off_centre` is the member's
        distance from the cluster's centre. `ahead` is how far it is in front of the centre, along
        the cluster's `heading`, and is negative behind it. To be in front is not to lead.

    See Also
    --------
    stays : A row for each unbroken stay in a cluster.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> len(ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.memberships())
    80
    """
    ds = tracked(ds)
    found = collect(_memberships, ds, Job("Listing members", 0, variables=kept_names(ds)))
    columns = {
        "time": ds["time"].values[found["tick"]],
        "trajectory": ds.indexes["trajectory"].take(found["trajectory"]),
        "cluster": found["cluster"],
    }
    columns |= position_columns(ds, found["points"])
    if axes_of(ds):
        snapshots = snapshot_columns(ds)
        columns |= places_in_group(ds, found["points"], snapshots, snapshot_rows(snapshots, found))
    return as_table(ds, with_attributes(columns, found))


def members_by_snapshot(ds: xr.Dataset) -> tuple[Columns, Array, Array]:
    """Give the snapshots' sorted "tick" and "cluster", and their members' offsets and places."""

    def of_block(frames: Frames) -> Columns:
        members = frames.where(frames.cluster >= 0)
        columns = {"tick": members.ticks, "cluster": members.cluster, "who": members.trajectory}
        return sorted_by(columns, "tick", "cluster")

    rows = collect(of_block, ds, Job("Listing members", 0))
    starts = np.flatnonzero(np.diff(key_of(rows["tick"], rows["cluster"]), prepend=-1))
    snapshots = {name: rows[name][starts] for name in ("tick", "cluster")}
    return snapshots, np.append(starts, len(rows["who"])), rows["who"].astype(np.int64)


def _memberships(frames: Frames) -> Columns:
    members = frames.where(frames.cluster >= 0)
    return {
        "tick": members.ticks,
        "trajectory": members.trajectory,
        "cluster": members.cluster.astype(np.int64),
        "points": members.points,
        **member_values(members),
    }
