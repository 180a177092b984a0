"""What a Dataset of trajectories holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from clustlife_nb.core.frames import ABSENT, CONTACT_GROUP, NEAR_LOSS
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.checksums import CHECKSUM, RUN
from clustlife_nb.datamodel.time_axis import step_attribute, step_of

FORMAT_VERSION = 4  # formats.py says what each one added.
GRID = ("trajectory", "time")
# A ragged Dataset lists the positions that exist along this dimension, tick by tick.
RAGGED = "position"
TIME_TO_FIX = "time_to_fix"
# Our own variables. Any other is an attribute of the trajectories that the user kept.
OWN_NAMES = (
    *(*GRID, "lon", "lat", "x", "y", "z", "cluster", "moving", "error_radius", "tick"),
    *("first_position", TIME_TO_FIX),
    *(
        RUN,
        CHECKSUM,
        CONTACT_GROUP,
        NEAR_LOSS,
        "trajectory_index",
        "trajectory_number",
        "n_positions",
    ),
)

ATTRS = {
    "cluster": {"long_name": "cluster id", "comment": "-1: in no cluster; -2: no position"},
    CONTACT_GROUP: {"long_name": "shared by possible neighbours; -2: unknown"},
    NEAR_LOSS: {"long_name": "1: a position is lost within the window of smoothing"},
    "moving": {"long_name": "1: moving; 0: stopped; NaN: unknown"},
    TIME_TO_FIX: {"long_name": "time from the position to its nearest fix"},
    "trajectory_index": {"long_name": "whose position it is"},
    "trajectory_number": {"long_name": "the trajectory's number in trajectory_index"},
    "n_positions": {"long_name": "positions at the tick"},
    "first_position": {"long_name": "where the tick's positions start"},
    "lon": {"standard_name": "longitude", "long_name": "longitude", "units": "degrees_east"},
    "lat": {"standard_name": "latitude", "long_name": "latitude", "units": "degrees_north"},
    "x": {"long_name": "x"},
    "y": {"long_name": "y"},
    "z": {"long_name": "z"},
}
# CF allows these only with units.
_STANDARD_NAMES = {"x": "projection_x_coordinate", "y": "projection_y_coordinate", "z": "height"}


def make_dataset(
    trajectories: ArrayLike, times: ArrayLike, positions: Mapping[str, Array], **attrs: object
) -> xr.Dataset:
    """Wrap (trajectory, time) arrays of lon and lat or x and y, and perhaps z, with CF attributes.

    Flat arrays make a ragged Dataset, which `ragged_rows` completes.
    """
    names, times = np.asarray(trajectories), np.asarray(times)
    if names.dtype.kind == "U":  # Fixed-width text would be as wide as the longest id.
        names = names.astype(object)
    if times.dtype.kind == "M":
        times = times.astype("datetime64[ns]")
    described = {axis: dict(ATTRS[axis]) for axis in positions}
    if "lon" in described and "z" in described:  # CF's names would say above what.
        described["z"] = {"long_name": "height", "units": "m", "positive": "up"}
    elif units := attrs.get("length_units"):
        for axis in described.keys() & _STANDARD_NAMES:
            described[axis] |= {"standard_name": _STANDARD_NAMES[axis], "units": str(units)}
    if TIME_TO_FIX in described and times.dtype.kind == "M":
        described[TIME_TO_FIX]["units"] = "s"  # Not "seconds", which xarray may decode.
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
    return without_cf_feature(ds) if RAGGED in ds.dims else ds


def without_cf_feature(ds: xr.Dataset) -> xr.Dataset:
    """A ragged Dataset makes no claim to be one of CF's, which count by trajectory, not by tick."""
    ds = ds.copy()
    ds.attrs.pop("featureType", None)
    for variable in ds.variables.values():
        for claim in "cf_role", "instance_dimension", "sample_dimension":
            variable.attrs.pop(claim, None)
    return ds


def axes_of(ds: xr.Dataset) -> tuple[str, ...]:
    """The names of the coordinates of a position; none for clusterings made elsewhere."""
    choices = ("lon", "lat", "z"), ("lon", "lat"), ("x", "y", "z"), ("x", "y")
    return next((axes for axes in choices if all(axis in ds for axis in axes)), ())


def kept_names(ds: xr.Dataset) -> list[str]:
    """The attributes of the trajectories, constant or changing."""
    return [
        str(name)
        for name, values in ds.variables.items()
        if name not in OWN_NAMES and set(values.dims) in ({"trajectory"}, set(GRID), {RAGGED})
    ]


def is_geographic(ds: xr.Dataset) -> bool:
    return "lon" in axes_of(ds)


def blank_of(dtype: np.dtype[np.generic]) -> Any:
    """What a variable of this type holds where there is no position."""
    blanks = {"f": np.nan, "i": ABSENT, "O": "", "U": ""}
    return dtype.type("NaT") if dtype.kind in "Mm" else blanks.get(dtype.kind, False)


def length_units(ds: xr.Dataset) -> str:
    """The unit of `eps` and of all lengths: "m", or "" where the data did not say."""
    return "m" if is_geographic(ds) else str(ds.attrs.get("length_units", ""))


def names_of(ds: xr.Dataset) -> Array:
    """The trajectories' ids as Python objects."""
    return np.asarray(ds.indexes["trajectory"].to_numpy(dtype=object))
