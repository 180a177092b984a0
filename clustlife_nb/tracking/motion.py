"""Say when each trajectory is stopped and when it moves."""

import math
from typing import Any

import numpy as np
import xarray as xr

from clustlife_nb.core.geometry import to_cartesian, to_chord
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.motion import stop_or_move
from clustlife_nb.dataset.arguments import Duration, duration, duration_text, positive
from clustlife_nb.dataset.blocks import frames_of
from clustlife_nb.dataset.checks import positioned
from clustlife_nb.dataset.dask.chunks import along_trajectories, is_chunked
from clustlife_nb.dataset.holes import with_every_tick
from clustlife_nb.dataset.schema import (
    GRID,
    RAGGED,
    axes_of,
    is_geographic,
    is_ragged,
    length_units,
)
from clustlife_nb.dataset.time_axis import has_datetimes, step_of


def motion(
    ds: xr.Dataset,
    error_radius: float | xr.DataArray,
    *,
    cluster_radius: float | None = None,
    min_stop: Duration | None = None,
) -> xr.Dataset:
    """Add `moving(trajectory, time)`: 1 moving, 0 stopped, NaN unknown.

    A trajectory stops when it is less than `error_radius` from its last position, and moves
    again when it is that far from where it stopped. Snapshots and events then say the same of
    their cluster, in a column `moving`.

    Parameters
    ----------
    error_radius
        In the units of `eps`. A DataArray over trajectory, time or both lets it vary.
    cluster_radius
        The same for clusters. Default: `error_radius`, or its median if it varies.
    min_stop
        Stops shorter than this, such as "3min", count as moving.

    Examples
    --------
    >>> import pandas as pd
    >>> fixes = cl.read(pd.DataFrame({"id": 1, "time": range(5), "x": [0, 9, 9, 9, 20], "y": 0}))
    >>> cl.resample(fixes).clusters.motion(5)["moving"].values
    array([[nan,  1.,  0.,  0.,  1.]], dtype=float32)
    """
    ds = with_every_tick(positioned(ds))
    radius = _checked_radius(ds, error_radius)
    usual = float(radius.median())
    shortest = 1
    if min_stop is not None:
        shortest = math.ceil(duration("min_stop", min_stop, has_datetimes(ds)) / step_of(ds) - 1e-9)
    settings = {
        "error_radius": usual,
        "cluster_radius": usual
        if cluster_radius is None
        else positive("cluster_radius", cluster_radius),
        "min_stop_ticks": max(shortest, 1),
    }
    moving = (_of_ragged if is_ragged(ds) else _of_grid)(ds, radius, max(shortest, 1))
    moving.attrs = {"long_name": "1: moving; 0: stopped; NaN: unknown"}
    return ds.assign(moving=moving).assign_attrs(settings)


def motion_summary(ds: xr.Dataset) -> str:
    """How much of the time is spent stopped, and the speed below which that mostly holds."""
    radius, step, unit = ds.attrs["error_radius"], step_of(ds), length_units(ds) or "units"
    if has_datetimes(ds):
        speed = f"{radius / step.total_seconds():.3g} {unit}/s"
    else:
        speed = f"{radius / step:.3g} {unit} per unit of time"
    return (
        f"Stopped at {1 - float(ds['moving'].mean()):.0%} of the positions with a known state. "
        f"With an error radius of {radius:g} {unit} and a step of {duration_text(step)}, "
        f"anything slower than {speed} is mostly stopped."
    )


def _checked_radius(ds: xr.Dataset, radius: Any) -> xr.DataArray:
    if not isinstance(radius, xr.DataArray):
        return xr.DataArray(positive("error_radius", radius))
    if not set(radius.dims) <= set(GRID):
        raise ValueError(f"error_radius may vary over {GRID}, but varies over {radius.dims}.")
    own: xr.DataArray = radius.reindex({dim: ds[dim] for dim in radius.indexes}).astype(float)
    own = own.compute()
    if (own <= 0).any() or own.isnull().all():
        raise ValueError("error_radius must be above 0, for the Dataset's trajectories and times.")
    return own.reset_coords(drop=True)


def _of_grid(ds: xr.Dataset, radius: xr.DataArray, min_stop: int) -> xr.Variable:
    geographic = is_geographic(ds)
    radii = radius.expand_dims([dim for dim in GRID if dim not in radius.dims])
    radii = radii.transpose(*GRID)

    def along_time(rows: slice, *grids: Array) -> Array:
        shape = grids[0].shape
        xyz = to_cartesian(np.stack(grids, axis=-1).reshape(-1, len(grids)), geographic)
        follows = np.tile(np.arange(shape[1]) > 0, shape[0])
        own = radii.values[rows] if len(radii) > 1 else radii.values
        chords = np.broadcast_to(to_chord(own, geographic), shape).flatten()
        return stop_or_move(xyz, follows, chords, min_stop).reshape(shape)

    positions = ds[list(axes_of(ds))].transpose(*GRID)
    if is_chunked(positions):  # A stop can last any time, so a task takes trajectories whole.
        moving = along_trajectories(along_time, positions, np.float32, "Finding stops")
    else:
        moving = along_time(slice(None), *(grid.values for grid in positions.values()))
    return xr.Variable(GRID, moving)


def _of_ragged(ds: xr.Dataset, radius: xr.DataArray, min_stop: int) -> xr.Variable:
    frames = frames_of(ds.drop_vars("cluster", errors="ignore"))
    order = np.argsort(frames.trajectory, kind="stable")
    places = {"trajectory": frames.trajectory[order], "time": frames.ticks[order]}
    follows = (np.diff(places["trajectory"], prepend=-1) == 0) & (
        np.diff(places["time"], prepend=0) == 1
    )
    radii = radius.values[tuple(places[str(dim)] for dim in radius.dims)]
    chords = np.broadcast_to(to_chord(radii, frames.geographic), len(order)).flatten()
    moving = np.empty(len(order), np.float32)
    xyz = to_cartesian(frames.points[order], frames.geographic)
    moving[order] = stop_or_move(xyz, follows, chords, min_stop)
    return xr.Variable(RAGGED, moving)
