"""The table of snapshots: each cluster at each tick."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import (
    from_cartesian,
    ground_length,
    run_centres,
    run_means,
    to_cartesian,
    to_chord,
)
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.motion import Stops
from clustlife_nb.core.relations.flows import BACK, Flows, count_flows
from clustlife_nb.core.snapshots import Snapshots, find_snapshots
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import axes_of, is_geographic
from clustlife_nb.datamodel.settings import by_names, stop_rule_of
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.datamodel.time_axis import speed_of
from clustlife_nb.tables.attributes import shared_values, with_attributes
from clustlife_nb.tables.columns import as_table, position_columns, sorted_by
from clustlife_nb.tables.formation import headings, polarisations


def snapshots(ds: xr.Dataset) -> pd.DataFrame:
    """Measure each cluster at each tick.

    Returns
    -------
    pandas.DataFrame
        A row for each cluster and tick: `time`, `cluster`, `n_members` and the centre. `extent` is
        the distance from the centre to the farthest member. `speed` is the mean displacement of the
        members that the cluster also had at the tick before, per second (per unit where times are
        numbers), so a parked cluster that gains members has no speed. `heading` is the direction
        of that displacement, in degrees clockwise from north or from +y. `polarisation` is 1 if
        those members all moved in one direction, and near 0 if their directions cancel. After
        `motion` comes the state `moving`, and then the cluster's value of `by` if that was given.

    See Also
    --------
    memberships : Who the members are.
    lifetimes : A row for each cluster.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.snapshots()["n_members"].tolist()
    [40, 32, 4, 4]
    """
    ds = tracked(ds)
    found = snapshot_columns(ds)
    columns = {"time": ds["time"].values[found["tick"]], "cluster": found["cluster"]}
    columns["n_members"] = found["n_members"]
    if axes_of(ds):
        columns |= position_columns(ds, found["centre"])
        columns["extent"] = found["extent"]
        travelled = ground_length(found["shift"], is_geographic(ds))
        columns["speed"] = speed_of(ds, travelled, found["tick"])
        columns["heading"] = headings(ds, found)
        columns["polarisation"] = found["polarisation"]
        if "moving" in ds:
            columns["moving"] = cluster_motion(ds, found)
    return as_table(ds, with_attributes(columns, found))


def snapshot_columns(ds: xr.Dataset, only: ArrayLike | None = None) -> Columns:
    """The snapshots as arrays, sorted by tick and cluster. `shift` is a Cartesian vector."""
    by = by_names(ds)

    def of_block(frames: Frames) -> Columns:
        frames = frames if only is None else frames.where(np.isin(frames.cluster, only))
        found = find_snapshots(frames)
        columns = measure_snapshots(frames, found, count_flows(frames, found, BACK), by)
        return sorted_by(columns, "tick", "cluster")

    return collect(of_block, ds, Job("Measuring clusters", variables=by))


def cluster_motion(ds: xr.Dataset, found: Columns) -> Array:
    """For each snapshot: 1 moving, 0 stopped, NaN unknown, along the path that its shifts trace."""
    order = np.argsort(found["cluster"], kind="stable")
    shifts = found["shift"][order]
    follows = ~np.isnan(shifts[:, 0])
    # Summed for each cluster on its own, so that the others' paths add no rounding.
    path = pd.DataFrame(np.nan_to_num(shifts)).groupby(found["cluster"][order]).cumsum()
    if (rule := stop_rule_of(ds)) is None:
        raise ValueError(
            "The Dataset's attributes no longer hold the settings of motion. Call "
            "ds.clusters.motion(...) again."
        )
    radius = np.full(len(order), to_chord(rule.cluster_radius, is_geographic(ds)))
    # A path begins anew where the cluster's shift is unknown.
    stops, series = Stops(len(order) + 1, rule.min_ticks), np.cumsum(~follows)
    moving, xyz = np.empty(len(order), np.float32), np.array(path, float, order="C")
    moving[order] = stops.moving(xyz, series, np.arange(len(order)), radius, len(order))
    return moving


def measure_snapshots(
    frames: Frames, found: Snapshots, back: Flows, attributes: Sequence[str]
) -> Columns:
    """Measure a block's snapshots, in their own order, with each attribute's commonest value."""
    snapshot = found.of_member
    xyz = to_cartesian(frames.points.take(found.rows, axis=0), frames.geographic)
    centre = run_centres(xyz, found.offsets, frames.geographic)
    from_centre = ground_length(xyz - centre[snapshot], frames.geographic)

    stayed = np.flatnonzero(back.other_row >= 0)
    stayed = stayed[frames.cluster[back.other_row[stayed]] == found.cluster[snapshot[stayed]]]
    member_at = np.empty(len(frames.points), np.int64)
    member_at[found.rows] = np.arange(len(found.rows))
    moves = np.full_like(xyz, np.nan)
    moves[stayed] = xyz[stayed] - xyz[member_at[back.other_row[stayed]]]

    return {
        "tick": found.tick,
        "cluster": found.cluster.astype(np.int64),
        "n_members": found.n_members,
        "centre": from_cartesian(centre, frames.geographic)[:, : frames.points.shape[1]],
        "extent": np.fmax.reduceat(from_centre, found.offsets[:-1]),
        "shift": run_means(moves, found.offsets),
        "polarisation": polarisations(moves, found.offsets),
        **shared_values(frames, found, np.arange(len(found.tick)), attributes),
    }
