"""What describes each cluster's step, apart from what happened in it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import from_chord, ground_length, run_means, to_cartesian
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.neighbours.pairs import rows_beside
from clustlife_nb.core.relations.flows import BACK, count_flows
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.core.spanning import longest_links
from clustlife_nb.core.sun import is_sun_up
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.schema import TIME_TO_FIX, axes_of, is_geographic
from clustlife_nb.datamodel.settings import by_names
from clustlife_nb.datamodel.storage import Job
from clustlife_nb.datamodel.time_axis import has_datetimes, local_time, speed_of
from clustlife_nb.tables.columns import position_columns, sorted_by
from clustlife_nb.tables.snapshots import measure_snapshots

_DAYLIGHT = pd.CategoricalDtype(["day", "night"])


def feature_columns(
    ds: xr.Dataset, shared: Sequence[str], longest_link: bool
) -> tuple[dict[str, Any], Columns]:
    """The features of each snapshot by tick and cluster, and all that was measured of it."""
    attributes = list(dict.fromkeys([*by_names(ds), *shared]))
    job = Job("Measuring clusters", after=1, variables=[*attributes, *fix_variables(ds)])
    found = collect(partial(_measures, attributes=attributes, longest_link=longest_link), ds, job)
    tick, columns = found["tick"], {"n_members": found["n_members"]}
    if axes_of(ds):
        columns["extent"] = found["extent"]
        columns["speed"] = speed_of(ds, ground_length(found["shift"], is_geographic(ds)), tick)
        if longest_link:
            columns["longest_link"] = found["longest_link"]
        columns["spread"] = speed_of(ds, found["spread"], tick)
    return columns | setting_columns(ds, tick, found["centre"], found[TIME_TO_FIX]), found


def setting_columns(ds: xr.Dataset, ticks: Array, points: Array, to_fix: Array) -> dict[str, Any]:
    """When and where some steps begin, and how well their positions are known."""
    columns: dict[str, Any] = {}
    if has_datetimes(ds):
        columns["hour"] = local_time(ds, ds["time"].values).hour.to_numpy(np.int64)[ticks]
        if is_geographic(ds) and "timezone" in ds.attrs:
            is_day = is_sun_up(ds["time"].values, ticks, points[:, 0], points[:, 1])
            codes = np.select([np.isnan(points[:, 0]), is_day], [-1, 0], 1)
            columns["daylight"] = pd.Categorical.from_codes(codes, dtype=_DAYLIGHT)
    if axes_of(ds):
        columns[TIME_TO_FIX] = to_fix
    return columns | position_columns(ds, points)


def fix_variables(ds: xr.Dataset) -> list[str]:
    """What `worst_time_to_fix` reads. Without it, every position is a fix."""
    return [TIME_TO_FIX] if TIME_TO_FIX in ds else []


def worst_time_to_fix(frames: Frames, rows: Array, later: Array) -> Array:
    """The larger time to a fix at the two ends of some steps. A negative row has no position."""
    if TIME_TO_FIX not in frames.values:
        return np.zeros(len(rows))
    to_fix = np.asarray(frames.values[TIME_TO_FIX], float)
    return np.asarray(np.fmax(to_fix[rows], to_fix[np.where(later < 0, rows, later)]))


def _measures(frames: Frames, attributes: Sequence[str], longest_link: bool) -> Columns:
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
    to_fix = worst_time_to_fix(frames, snapshots.rows, rows_beside(frames)[1][snapshots.rows])
    columns = {
        **measure_snapshots(frames, snapshots, back, attributes),
        "spread": np.sqrt(np.where(n_steps > 1, variance, np.nan)),
        TIME_TO_FIX: np.fmax.reduceat(to_fix, snapshots.offsets[:-1]),
    }
    if longest_link:
        links = longest_links(xyz, snapshots.offsets)
        columns["longest_link"] = from_chord(links, frames.geographic)
    return sorted_by(columns, "tick", "cluster")
