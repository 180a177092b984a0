"""What a Dataset of trajectories holds, and the one place that checks it."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.identity import Rules
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of, owners
from clustlife_nb.io.zones import to_local
from clustlife_nb.model.checksums import CHECKSUM, RUN, mixes_runs, stale_ids
from clustlife_nb.model.parameters import duration_text, moment, whole_number
from clustlife_nb.words import no_such_cluster

FORMAT_VERSION = 1
GRID = ("trajectory", "time")
# A ragged Dataset lists the positions that exist along this dimension, tick by tick.
RAGGED = "position"
# Our own variables. Any other is an attribute of the trajectories that the user kept.
OWN_NAMES = (
    *(*GRID, "lon", "lat", "x", "y", "z", "cluster", "moving", "error_radius", "tick"),
    *(RUN, CHECKSUM, "trajectory_index", "trajectory_number", "n_positions"),
)

_AXIS_ATTRS = {
    "lon": {"standard_name": "longitude", "long_name": "longitude", "units": "degrees_east"},
    "lat": {"standard_name": "latitude", "long_name": "latitude", "units": "degrees_north"},
    "x": {"long_name": "x"},
    "y": {"long_name": "y"},
    "z": {"long_name": "z"},
}
# CF allows these only with units.
_STANDARD_NAMES = {"x": "projection_x_coordinate", "y": "projection_y_coordinate", "z": "height"}


def make_dataset(
    trajectories: Any, times: Any, positions: Mapping[str, Any], **attrs: Any
) -> xr.Dataset:
    """Wrap (trajectory, time) arrays of lon and lat, or of x, y and perhaps z, with CF attributes.

    Flat arrays make a ragged Dataset, which `model.blocks.with_frames` completes.
    """
    names, times = np.asarray(trajectories), np.asarray(times)
    if names.dtype.kind == "U":  # Fixed-width text would be as wide as the longest id.
        names = names.astype(object)
    if times.dtype.kind == "M":
        times = times.astype("datetime64[ns]")
    described = {axis: dict(_AXIS_ATTRS[axis]) for axis in positions}
    if units := attrs.get("length_units"):
        for axis in described.keys() & _STANDARD_NAMES:
            described[axis] |= {"standard_name": _STANDARD_NAMES[axis], "units": units}
    clock = {"standard_name": "time", "axis": "T"} if times.dtype.kind == "M" else {}
    ds = xr.Dataset(
        {
            axis: (GRID if values.ndim == 2 else RAGGED, values, described[axis])
            for axis, values in positions.items()
        },
        coords={
            "trajectory": ("trajectory", names, {"cf_role": "trajectory_id"}),
            "time": ("time", times, {"long_name": "time"} | clock),
        },
        attrs={
            "Conventions": "CF-1.11",
            "featureType": "trajectory",
            "format_version": FORMAT_VERSION,
            **{name: value for name, value in attrs.items() if value is not None},
        },
    )
    ds.attrs["step"] = step_attribute(step_of(ds))
    return ds


def axes_of(ds: xr.Dataset) -> tuple[str, ...]:
    """The names of the coordinates of a position; none for clusterings made elsewhere."""
    choices = ("lon", "lat"), ("x", "y", "z"), ("x", "y")
    return next((axes for axes in choices if all(axis in ds for axis in axes)), ())


def kept_names(ds: xr.Dataset) -> list[str]:
    """The attributes of the trajectories, constant or changing."""
    return [
        str(name)
        for name, values in ds.variables.items()
        if name not in OWN_NAMES and set(values.dims) in ({"trajectory"}, set(GRID), {RAGGED})
    ]


def is_geographic(ds: xr.Dataset) -> bool:
    return axes_of(ds) == ("lon", "lat")


def is_ragged(ds: xr.Dataset) -> bool:
    return "n_positions" in ds


def has_datetimes(ds: xr.Dataset) -> bool:
    return bool(ds["time"].dtype.kind == "M")


def length_units(ds: xr.Dataset) -> str:
    """The unit of `eps` and of all lengths: "m", or "" where the data did not say."""
    return "m" if is_geographic(ds) else str(ds.attrs.get("length_units", ""))


def step_of(ds: xr.Dataset) -> Any:
    """The time between ticks, as a Timedelta or a number; if that varies, its median."""
    # The attribute outlives selections and new coordinates, so it is only for what the axis
    # cannot tell: the step of a single tick, and the digits that subtraction loses.
    stated, gaps = ds.attrs.get("step"), np.diff(ds["time"].values)
    found = np.quantile(gaps, 0.5, method="lower") if len(gaps) else None
    if has_datetimes(ds):
        return pd.Timedelta(found or (stated if isinstance(stated, str) else "1s"))
    if isinstance(stated, Real) and (not found or math.isclose(found, stated, rel_tol=1e-4)):
        found = stated
    return (int if ds["time"].dtype.kind in "iu" else float)(found or 1)


def speed_of(ds: xr.Dataset, lengths: Array, ticks: Array) -> Array:
    """Lengths covered on the way to these ticks, per second or per unit of time. NaN at tick 0."""
    times = ds["time"].values
    elapsed = np.diff(times) / (np.timedelta64(1, "s") if has_datetimes(ds) else 1)
    return np.asarray(lengths / np.append(np.nan, elapsed)[ticks])


def step_attribute(step: Any) -> Any:
    """A step in a form that netCDF can hold."""
    return duration_text(step) if isinstance(step, pd.Timedelta) else step


def tick_of(ds: xr.Dataset, time: Any) -> int:
    """The place of a time on the axis. A datetime without a zone is UTC, as the axis is."""
    times = ds.indexes["time"]
    wanted = moment("time", time, has_datetimes(ds))
    tick = int(times.get_indexer([wanted], method="nearest")[0])
    if abs(times[tick] - wanted) > step_of(ds) * (0 if has_datetimes(ds) else 1e-6):
        raise ValueError(
            f"There is no tick at {time}. The nearest is {times[tick]}; "
            f"the ticks run from {times[0]} to {times[-1]}{clock_name(ds)}."
        )
    return tick


def clock_name(ds: xr.Dataset) -> str:
    """What to write after a time: " UTC" if the data came with a zone."""
    return " UTC" if "timezone" in ds.attrs else ""


def local_time(ds: xr.Dataset, times: Any) -> pd.DatetimeIndex:
    """Times as a wall clock showed them where the data was taken."""
    return to_local(times, ds.attrs.get("timezone", "UTC"))


def rules_of(ds: xr.Dataset) -> Rules:
    """The settings that the Dataset's clusters were tracked with."""
    default = Rules()
    limit, eps = ds.attrs.get("max_dist_centroid"), ds.attrs.get("eps")
    return Rules(
        int(ds.attrs.get("min_cluster", default.min_cluster)),
        float(ds.attrs.get("min_shared", default.min_shared)),
        bool(ds.attrs.get("count_strays", default.count_strays)),
        None if limit is None else float(limit),
        None if eps is None else float(eps),
    )


def checked(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset with both axes sorted, or an error if it is not one of trajectories."""
    # A saved file names the positions as coordinates, as CF wants.
    ds = ds.reset_coords([axis for axis in axes_of(ds) if axis in ds.coords])
    given = ds
    for dim in GRID:
        if dim not in ds.indexes:
            raise ValueError(
                f"The Dataset has no {dim} axis. Make it with cl.resample(cl.read(...)); "
                f"to select a single {dim}, give it in a list."
            )
        index = ds.indexes[dim]
        if not len(index):
            raise ValueError(f"The Dataset's {dim} axis is empty. Select a wider range.")
        if not index.is_unique:
            raise ValueError(
                f"The {dim} {index[index.duplicated()][0]} is on its axis twice. "
                f"Remove one, as with ds.drop_duplicates('{dim}')."
            )
        if not index.is_monotonic_increasing:
            ds = ds.sortby(dim)
    if ds["time"].dtype.kind not in "Miuf" or not isinstance(ds["time"].dtype, np.dtype):
        raise ValueError(
            f"Times must be numbers or datetimes without a zone, but are {ds['time'].dtype}. "
            "Pass the Dataset through cl.resample(cl.read(...))."
        )
    return _with_rows_in_order(ds, given) if is_ragged(ds) else ds


def _with_rows_in_order(ds: xr.Dataset, given: xr.Dataset) -> xr.Dataset:
    """A ragged Dataset whose rows follow its trajectories, which renaming may have sorted anew."""
    index, n_trajectories = ds["trajectory_index"], ds.sizes["trajectory"]
    places = np.arange(n_trajectories, dtype=np.int32)
    numbers = ds["trajectory_number"].values if "trajectory_number" in ds else None
    if (
        int(ds["n_positions"].sum()) != ds.sizes[RAGGED]
        or n_trajectories != index.attrs.get("n_trajectories", n_trajectories)
        or not given.indexes["time"].is_monotonic_increasing
        or (numbers is None and not given.indexes["trajectory"].is_monotonic_increasing)
    ):
        raise ValueError(
            "A ragged Dataset cannot be selected from or rearranged. Do that among the fixes."
        )
    if numbers is None or (numbers == places).all():
        return ds
    trajectory = np.argsort(numbers).astype(np.int32)[index.values]
    order = np.lexsort([trajectory, owners(offsets_of(ds["n_positions"].values))])
    return ds.assign(
        trajectory_index=index.copy(data=trajectory),
        trajectory_number=ds["trajectory_number"].copy(data=places),
    ).isel({RAGGED: order})


def positioned(ds: xr.Dataset) -> xr.Dataset:
    """As `checked`, for work that needs positions."""
    if not axes_of(ds):
        raise ValueError(
            "This needs positions, but the Dataset has neither lon and lat nor x and y. "
            "Make it with cl.resample(cl.read(...))."
        )
    return checked(ds)


def clustered(ds: xr.Dataset) -> xr.Dataset:
    """As `checked`, for work that needs clusters."""
    if "cluster" not in ds:
        raise ValueError(
            "The Dataset has no clusters yet. Find them with ds = ds.clusters.detect(eps=...)."
        )
    if not {"min_cluster", "min_shared", "tracked_trajectories"} <= ds.attrs.keys():
        remedy = "ds.clusters.detect(eps=...)" if axes_of(ds) else 'cl.from_labels(ds["cluster"])'
        raise ValueError(
            "The settings that the clusters were found with are gone from the Dataset's "
            f"attributes. Give them again, with ds = {remedy}."
        )
    return checked(ds)


def tracked(ds: xr.Dataset) -> xr.Dataset:
    """As `clustered`, for work that needs the ids to hold for just these trajectories and ticks."""
    ds = clustered(ds)
    refuse_mixed_runs(ds)
    if ds["cluster"].dtype.kind != "i":
        cause = "some were masked"
    elif ds.attrs.get("tracked_trajectories") != ds.sizes["trajectory"]:
        cause = "they were decided for other trajectories"
    elif "tick" not in ds.coords or ds["tick"].ndim > 1 or (np.diff(ds["tick"].values) != 1).any():
        cause = "these are not the consecutive ticks that they were decided for"
    else:
        return ds
    raise stale_ids(cause)


def refuse_mixed_runs(ds: xr.Dataset) -> None:
    """Tracking cannot mend these, since two clusters with one id would become one."""
    if mixes_runs(ds):
        remedy = (
            "Find them together, with ds = ds.clusters.detect(eps=...)."
            if axes_of(ds)
            else "Give cl.from_labels one table, with labels that differ between them."
        )
        raise ValueError(
            "The cluster ids are stale: these trajectories were clustered in separate runs, "
            f"which use the same ids. {remedy}"
        )


def checked_id(ds: xr.Dataset, id: int) -> int:
    """The id, if the Dataset has such a cluster."""
    if not (tracked(ds)["cluster"] == whole_number("A cluster's id", id, 0)).any():
        raise no_such_cluster(id)
    return int(id)


def names_of(ds: xr.Dataset) -> Array:
    """The trajectories' ids as Python objects."""
    return np.asarray(ds.indexes["trajectory"].to_numpy(dtype=object))
