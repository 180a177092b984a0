"""Moves: how far each member of a cluster went in each step."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import ground_length, to_cartesian
from clustlife_nb.dataset.blocks import Columns, collect
from clustlife_nb.dataset.checks import positioned, tracked
from clustlife_nb.dataset.schema import is_geographic
from clustlife_nb.dataset.time_axis import speed_of

SHIFT = ["dx", "dy", "dz"]


def member_moves(ds: xr.Dataset) -> pd.DataFrame:
    """List each step between two positions of which at least one is in a cluster.

    `trajectory`, a place on its axis, goes from the cluster `source` to `target` at `tick`, by
    the Cartesian vector in the columns `SHIFT`, at `speed`.
    """
    ds = tracked(positioned(ds))
    found = collect(_moves, ds, "Measuring moves")
    shift = found.pop("shift")
    speed = speed_of(ds, ground_length(shift, is_geographic(ds)), found["tick"])
    return pd.DataFrame(found | dict(zip(SHIFT, shift.T, strict=True)) | {"speed": speed})


def _moves(frames: Frames) -> Columns:
    frames = frames.where(~np.isnan(frames.points[:, 0]))
    ticks = frames.ticks
    keys = ticks << 32 | frames.trajectory
    before = keys.searchsorted(keys - (1 << 32))
    clustered = (frames.cluster >= 0) | (frames.cluster[before] >= 0)
    now = np.flatnonzero(clustered & (keys[before] == keys - (1 << 32)))
    start, end = (
        to_cartesian(frames.points[rows], frames.geographic) for rows in (before[now], now)
    )
    return {
        "tick": ticks[now],
        "trajectory": frames.trajectory[now],
        "source": frames.cluster[before[now]],
        "target": frames.cluster[now],
        "shift": end - start,
    }
