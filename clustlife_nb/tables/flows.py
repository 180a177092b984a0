"""The table of flows."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.relations.flows import BACK, FORWARD, count_flows, other_ids
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.tables.columns import as_table, sorted_by


def flows(ds: xr.Dataset) -> pd.DataFrame:
    """Count who goes from which cluster to which, from each tick to the next.

    Returns
    -------
    pandas.DataFrame
        A row for each flow: `n_members` go from `source` at the tick before to `target` at `time`.
        A cluster's flow to itself is listed. So are flows from and to no cluster (-1) and no
        position (-2), so the flows of a snapshot add up to its members.

    See Also
    --------
    links : Only the large flows between clusters, with their relations.

    Examples
    --------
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
    return sorted_by(joined, "tick", "source", "target")
