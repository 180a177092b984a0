"""What is known of each cluster at each tick, from that tick and the one before."""

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import from_chord, ground_length, run_means, to_cartesian
from clustlife_nb.core.relations.flows import BACK, count_flows
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.core.spanning import longest_links
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.schema import axes_of, is_geographic
from clustlife_nb.datamodel.settings import by_names
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.datamodel.time_axis import has_datetimes, local_time, speed_of
from clustlife_nb.tables.columns import position_columns, sorted_by
from clustlife_nb.tables.snapshots import measure_snapshots


def feature_columns(ds: xr.Dataset) -> tuple[Columns, Columns]:
    """The features of each snapshot by tick and cluster, and what `with_attributes` needs."""
    found = collect(_measures, ds, Job("Measuring clusters", variables=by_names(ds)))
    tick, columns = found["tick"], {"n_members": found["n_members"]}
    if axes_of(ds):
        columns["extent"] = found["extent"]
        columns["speed"] = speed_of(ds, ground_length(found["shift"], is_geographic(ds)), tick)
        columns["longest_link"] = found["longest_link"]
        columns["spread"] = speed_of(ds, found["spread"], tick)
    if has_datetimes(ds):
        columns["hour"] = local_time(ds, ds["time"].values).hour.to_numpy(np.int64)[tick]
    return columns | position_columns(ds, found["centre"]), found


def _measures(frames: Frames) -> Columns:
    snapshots = find_snapshots(frames)
    back, own = count_flows(frames, snapshots, BACK), snapshots.of_member
    xyz, earlier = (
        to_cartesian(frames.points.take(rows, axis=0), frames.geographic)
        for rows in (snapshots.rows, back.other_row)
    )
    step = xyz - earlier
    step[back.other_row < 0] = np.nan
    squares = np.square(step - run_means(step, snapshots.offsets).take(own, axis=0))
    n_steps = np.bincount(own, ~np.isnan(step[:, 0]))
    variance = run_means(squares, snapshots.offsets).sum(axis=1)
    columns = {
        **measure_snapshots(frames, snapshots, back),
        "longest_link": from_chord(longest_links(xyz, snapshots.offsets), frames.geographic),
        "spread": np.sqrt(np.where(n_steps > 1, variance, np.nan)),
    }
    return sorted_by(columns, "tick", "cluster")
