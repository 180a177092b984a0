"""The table of memberships."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import kept_names
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.tables.attributes import member_values, with_attributes
from clustlife_nb.tables.columns import as_table, position_columns


def memberships(ds: xr.Dataset) -> pd.DataFrame:
    """List the members of each cluster at each tick.

    Returns
    -------
    pandas.DataFrame
        A row for each member and tick: `time`, `trajectory`, `cluster`, the position, and each
        attribute that was kept.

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
    return as_table(ds, with_attributes(columns | position_columns(ds, found["points"]), found))


def _memberships(frames: Frames) -> Columns:
    members = frames.where(frames.cluster >= 0)
    return {
        "tick": members.ticks,
        "trajectory": members.trajectory,
        "cluster": members.cluster.astype(np.int64),
        "points": members.points,
        **member_values(members),
    }
