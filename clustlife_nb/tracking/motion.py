"""Say when each trajectory is stopped and when it moves."""

import json
from dataclasses import replace

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.geometry import to_cartesian, to_chord
from clustlife_nb.core.motion import Stops
from clustlife_nb.datamodel.arguments import Duration, duration_text, positive
from clustlife_nb.datamodel.checks import aligned, positioned
from clustlife_nb.datamodel.holes import with_every_tick, without_motion
from clustlife_nb.datamodel.schema import length_units
from clustlife_nb.datamodel.settings import WAS_MOVING, by_names
from clustlife_nb.datamodel.storage import Block, Job, Written, storage_of
from clustlife_nb.datamodel.time_axis import has_datetimes, step_of, ticks_lasting


def motion(
    ds: xr.Dataset,
    error_radius: float | xr.DataArray,
    *,
    cluster_radius: float | None = None,
    min_stop: Duration | None = None,
) -> xr.Dataset:
    """Say when each trajectory is stopped and when it moves.

    A trajectory stops when it is less than `error_radius` from its last position, and moves
    again when it is that far from where it stopped.

    Parameters
    ----------
    error_radius
        In the units of `eps`. A DataArray over trajectory, time or both lets it vary.
    cluster_radius
        The same for clusters. Default: `error_radius`, or its median if it varies.
    min_stop
        Stops shorter than this, such as "3min", count as moving.

    Returns
    -------
    xarray.Dataset
        With `moving(trajectory, time)`: 1 moving, 0 stopped, NaN unknown. Its snapshots and
        events say the same of their cluster, in a column `moving`. If the clusters were found with
        other stops, as with `where="moving"`, those are kept as `was_moving`.

    See Also
    --------
    hotspots : Where stopped clusters recur.

    References
    ----------
    *Cluster Lifecycle Analysis: Challenges, Techniques, and Framework.* Technical report.

    Examples
    --------
    >>> import pandas as pd
    >>> fixes = cl.read(pd.DataFrame({"id": 1, "time": range(5), "x": [0, 9, 9, 9, 20], "y": 0}))
    >>> cl.resample(fixes).clusters.motion(5)["moving"].values
    array([[nan,  1.,  0.,  0.,  1.]], dtype=float32)
    """
    ds, varies = positioned(ds), isinstance(error_radius, xr.DataArray)
    shortest, own = ticks_lasting(ds, "min_stop", min_stop), ds.attrs
    is_new = varies or "error_radius" in ds or error_radius != own.get("error_radius")
    if is_new or shortest != own.get("min_stop_ticks"):
        ds = _with_earlier_stops(ds)
    ds = with_every_tick(without_motion(ds))
    if isinstance(error_radius, xr.DataArray):
        radii = aligned(ds, "error_radius", error_radius).astype(float).compute()
        if (radii <= 0).any() or radii.isnull().all():
            raise ValueError(
                "error_radius must be above 0, for the Dataset's trajectories and times."
            )
        ds, error_radius = ds.assign(error_radius=radii), float(radii.median())
    usual = positive("error_radius", error_radius)
    for_clusters = usual if cluster_radius is None else positive("cluster_radius", cluster_radius)
    stops = Stops(ds.sizes["trajectory"], shortest)

    def of_block(frames: Frames, block: Block) -> Written:
        own, xyz = block.own(frames), to_cartesian(frames.points, frames.geographic)
        chords = to_chord(np.asarray(frames.values.get("error_radius", usual)), frames.geographic)
        chords, ticks = np.broadcast_to(chords, len(xyz)), frames.ticks + block.first
        moving = stops.moving(xyz, frames.trajectory, ticks, chords, len(own.points))
        return Written(replace(own, values={"moving": moving}))

    # A stop can last any time, so each block goes on from the last.
    job = Job("Finding stops", 0, shortest - 1, ["error_radius"] if varies else [], in_order=True)
    moving = storage_of(ds.drop_vars("cluster", errors="ignore")).write(of_block, job)["moving"]
    return ds.assign(moving=moving.variable).assign_attrs(
        error_radius=usual, cluster_radius=for_clusters, min_stop_ticks=shortest
    )


def _with_earlier_stops(ds: xr.Dataset) -> xr.Dataset:
    """If the stops decided who is a neighbour, keep them under another name, as the rule's own."""
    by, where = by_names(ds), ds.attrs.get("where")
    if "cluster" not in ds or "moving" not in ds or "moving" not in (*by, where):
        return ds
    made_with = {name: ds.attrs[name] for name in ("error_radius", "min_stop_ticks")}
    ds = ds.assign({WAS_MOVING: ds["moving"].assign_attrs(made_with).variable})
    if "moving" in by:
        ds = ds.assign_attrs(by=json.dumps([WAS_MOVING if k == "moving" else k for k in by]))
    return ds.assign_attrs(where=WAS_MOVING) if where == "moving" else ds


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
