"""Say when each trajectory is stopped and when it moves."""

import xarray as xr

from clustlife_nb.core.motion import StopRule
from clustlife_nb.datamodel.arguments import Duration, duration_text, positive
from clustlife_nb.datamodel.checks import aligned, positioned
from clustlife_nb.datamodel.holes import with_every_tick, without_motion
from clustlife_nb.datamodel.schema import length_units
from clustlife_nb.datamodel.settings import (
    settings_of,
    stop_rule_of,
    with_earlier_stops,
    with_stop_rule,
)
from clustlife_nb.datamodel.time_axis import has_datetimes, step_of, ticks_lasting
from clustlife_nb.tracking.blocks import Stored
from clustlife_nb.tracking.plan import with_stops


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
        events say the same of their cluster, in a column `moving`. If `detect` used an earlier
        `moving`, as with `where="moving"`, that one is kept as `was_moving`.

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
    shortest, own = ticks_lasting(ds, "min_stop", min_stop), stop_rule_of(ds)
    is_new = varies or "error_radius" in ds
    if own and (is_new or (error_radius, shortest) != (own.error_radius, own.min_ticks)):
        ds = with_earlier_stops(ds)
    ds = with_every_tick(without_motion(ds))
    if isinstance(error_radius, xr.DataArray):
        radii = aligned(ds, "error_radius", error_radius).astype(float).compute()
        if (radii <= 0).any() or radii.isnull().all():
            raise ValueError(
                "error_radius must be above 0, and must have values for the Dataset's "
                "trajectories and times."
            )
        ds, error_radius = ds.assign(error_radius=radii), float(radii.median())
    usual = positive("error_radius", error_radius)
    for_clusters = usual if cluster_radius is None else positive("cluster_radius", cluster_radius)
    rule = StopRule(usual, for_clusters, shortest)
    found = with_stops(Stored(ds.drop_vars("cluster", errors="ignore")), rule, varies).ds
    return with_stop_rule(ds.assign(moving=found["moving"].variable), rule)


def motion_summary(ds: xr.Dataset) -> str:
    """How much of the time is spent stopped, and the speed below which that mostly holds."""
    radius, step, unit = settings_of(ds).error_radius or 0, step_of(ds), length_units(ds) or "units"
    if has_datetimes(ds):
        speed = f"{radius / step.total_seconds():.3g} {unit}/s"
    else:
        speed = f"{radius / step:.3g} {unit} per unit of time"
    return (
        f"Stopped at {1 - float(ds['moving'].mean()):.0%} of the positions with a known state. "
        f"With an error radius of {radius:g} {unit} and a step of {duration_text(step)}, "
        f"anything slower than {speed} is mostly stopped."
    )
