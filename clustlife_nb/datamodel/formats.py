"""Bring a Dataset that an earlier release stored up to today's format.

| format | since | added |
|---|---|---|
| 2 | 0.2.0 | variables that were kept, the checksums of ids, `trajectory_number` |
| 3 | 0.3.0 | `time_to_fix`, `first_position`, `near_loss`; text is saved as text |
| 4 | 0.4.0 | `z` beside degrees, `outer_eps`, `schedule`, and a local clock "by longitude" |
"""

import xarray as xr

from clustlife_nb.datamodel.schema import FORMAT_VERSION, RAGGED, without_cf_feature
from clustlife_nb.datamodel.storage import storage_of
from clustlife_nb.io.zones import zone_by_longitude

_SAMPLED_LONGITUDES = 1_000_000


def upgraded(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset as if it had been made today. It has passed the other checks."""
    if ds.attrs.get("format_version", FORMAT_VERSION) >= FORMAT_VERSION:
        return ds
    ds = ds.assign_attrs(format_version=FORMAT_VERSION)
    if ds.attrs.get("timezone") == "UTC" and "lon" in ds:
        along = RAGGED if RAGGED in ds.dims else "time"
        some = ds["lon"].isel({along: slice(None, None, ds["lon"].size // _SAMPLED_LONGITUDES + 1)})
        ds.attrs["timezone"] = zone_by_longitude("UTC", some.to_numpy())
    return ds if storage_of(ds).is_grid else without_cf_feature(ds)
